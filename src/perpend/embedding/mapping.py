"""One map from start to finish: the choice of route, and the result in the unit of δ."""

from dataclasses import replace

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.embedding.classical import Classical, Projection, classical_scaling
from perpend.embedding.components import has_components, principal_components
from perpend.embedding.curve import Curve
from perpend.embedding.descent import Groups
from perpend.embedding.estimate import estimated_stress
from perpend.embedding.geometry import canonical, upright
from perpend.embedding.identical import identical
from perpend.embedding.limits import (
    MOST_BY_DEFAULT,
    MOST_RANKED_BY_DEFAULT,
    SMALL,
    TINY_MAP,
    check_room,
)
from perpend.embedding.links import Links, ListedPairs
from perpend.embedding.nonmetric import RankedSolver
from perpend.embedding.ordinal import RankedPairs
from perpend.embedding.pairs import AllPairs
from perpend.embedding.placing import Anchors
from perpend.embedding.records import DisconnectedError, GapError, Map, Problem, Settings
from perpend.embedding.sample import representatives
from perpend.embedding.solving import Held, Solver
from perpend.embedding.sources import Condensed, Reals, Source, Subset, products

# More landmarks lower the stress by less than a thousandth. Ranking their pairs costs more.
_LANDMARKS, _RANKED_LANDMARKS = 1500, 1000

# Unless it is tiny, a matrix with a smaller share of its pairs measured is worked as a list.
_SPARSE = 0.1

# Bytes for each pair while ranking, and while finding every eigenvalue.
_RANKING_BYTES, _SPECTRUM_BYTES = 130, 80

# An object with this many times the mean stress gets a second look when it is placed.
_DOUBTFUL = 2.0


def draw(problem: Problem, settings: Settings) -> Map:
    """Return the map of `problem`, in its canonical orientation."""
    given = problem.given
    rng = np.random.default_rng(settings.seed)
    if isinstance(given, Source) and _by_landmarks(problem, settings):
        return _from_landmarks(given, settings, rng)
    return _of_all_pairs(problem, settings, rng)


def _by_landmarks(problem: Problem, settings: Settings) -> bool:
    given = problem.given
    if settings.exact is not None:
        return not settings.exact and problem.weights is None and given.count > _LANDMARKS
    ranked = settings.method == "nonmetric"
    if isinstance(given, Condensed):  # Its pairs are in memory already.
        ranked = ranked and problem.weights is None and not np.isnan(given.values.max())
        return ranked and given.count > MOST_RANKED_BY_DEFAULT
    return given.count > (MOST_RANKED_BY_DEFAULT if ranked else MOST_BY_DEFAULT)


def _hold(problem: Problem, settings: Settings) -> tuple[Held, float]:
    """Return the pairs in the form that suits their number, in a unit that comes second."""
    given, n = problem.given, problem.given.count
    sammon, dtype = settings.method == "sammon", settings.precision(n)
    dense_from = 0 if n <= TINY_MAP else _SPARSE * n * (n - 1) / 2
    if isinstance(given, Links):
        unit = float(given.delta.max()) or 1.0
        links = replace(given, delta=given.delta / unit, weight=given.weight / given.weight.max())
        sparse = len(links.delta) < dense_from
        return ListedPairs(links, sammon) if sparse else links.as_matrix(sammon, dtype), unit

    if settings.method == "nonmetric":
        check_room(n, _RANKING_BYTES)
        dtype = dtype if isinstance(given, Condensed) else np.float64
    unit, weights = given.largest() or 1.0, problem.weights
    weight: Reals | None = None if weights is None else weights.values.astype(dtype, copy=False)
    held = AllPairs(given.condensed(dtype, unit), sammon, weight)
    if not held.complete and _partners(held).sum() / 2 < dense_from:
        return ListedPairs(Links.measured(held.delta, weight), sammon), unit
    return held, unit


def _partners(held: Held) -> Floats:
    """Return how many measured pairs each object has."""
    if isinstance(held, ListedPairs):
        return held.links.at_ends(np.ones(len(held.links.delta)))
    if held.complete:
        return np.full(held.count, held.count - 1.0)
    return AllPairs(held.delta, sammon=False).totals.holds


def _of_all_pairs(
    problem: Problem, settings: Settings, rng: np.random.Generator, masses: Floats | None = None
) -> Map:
    """Map every object against every other. With `masses`, the objects are landmarks."""
    n = problem.given.count
    held, unit = _hold(problem, settings)
    partners = _partners(held)
    gaps = n * (n - 1) // 2 - round(partners.sum() / 2)
    if gaps and (leader := held.leaders(np.inf)).any():
        raise DisconnectedError(leader)
    leader = identical(held)
    groups = Groups(leader)
    anchors = Anchors(
        members=np.arange(n),
        coordinates=np.zeros((n, settings.dims)),
        masses=np.ones(n) if masses is None else masses,
        sammon=held.sammon,
        unit=unit,
    )
    blank = Map(
        coordinates=anchors.coordinates,
        stress=0.0,
        stresses=np.zeros(n),
        history=np.zeros(1),
        stopped="all objects are identical",
        converged=True,
        anchors=anchors,
        leader=leader,
        loose=np.flatnonzero(partners < min(settings.dims + 1, n - 1)),
        gaps=gaps,
    )
    if settings.method == "classical":
        return _classical(problem, held, settings, blank)
    if len(groups.leaders) == 1 or not held.totals.norm:
        return blank

    # n objects never need more than n − 1 dimensions; the other axes stay flat.
    start = settings.start
    if isinstance(start, np.ndarray):
        settings = replace(settings, start=start / unit)
    else:
        settings = replace(settings, dims=min(settings.dims, len(groups.leaders) - 1))
    solver = RankedSolver if settings.method == "nonmetric" else Solver
    return _iterated(solver(held, groups, settings, rng, sampled=masses is not None), blank)


def _iterated(solver: Solver, blank: Map) -> Map:
    found, pairs, tally = solver.solve()
    anchors, unit = blank.anchors, blank.anchors.unit
    stress, history, stretch = tally.stress, found.values, 1.0
    if isinstance(pairs, RankedPairs):
        # Ranks leave the size of the map open: give it that of the dissimilarities.
        links = pairs.links
        stretch = float(np.sqrt(links.weight @ links.delta**2 / tally.norm))
        stress, history = np.sqrt(stress), np.sqrt(history)
        knots, fitted = pairs.curve(found.x)
        anchors = replace(anchors, curve=Curve(knots * unit, fitted * stretch * unit))

    motion = canonical(found.x)._replace(scale=stretch * unit)
    flat = anchors.coordinates.shape[1] - found.x.shape[1]
    path = np.pad(motion.apply(found.path), ((0, 0), (0, 0), (0, flat)))
    coordinates = path[-1][blank.leader]
    doubtful = max(_DOUBTFUL * tally.stresses.mean() * stretch**2 / pairs.count, 1e-12)
    return replace(
        blank,
        coordinates=coordinates,
        stress=float(stress),
        stresses=tally.stresses,
        history=np.append(np.maximum(history[:-1], stress), stress),
        stopped=found.stopped,
        converged=found.converged,
        anchors=replace(anchors, coordinates=coordinates, doubtful=doubtful),
        path=path if len(path) == len(history) else None,
    )


def _classical(problem: Problem, held: Held, settings: Settings, blank: Map) -> Map:
    given, unit = problem.given, blank.anchors.unit
    if blank.gaps or not isinstance(held, AllPairs):
        raise GapError(*_first_gap(held))
    if has_components(given, pairs_held=True):
        found = principal_components(given.values, settings.dims, settings.spectrum)
    else:
        whole = settings.spectrum or held.count <= SMALL
        if whole:
            check_room(held.count, _SPECTRUM_BYTES)
        found = classical_scaling(held.delta, settings.dims, whole_spectrum=whole).times(unit)
    found = found.flipped(upright(found.coordinates))
    coordinates = found.coordinates[blank.leader]
    tally = held.tally(coordinates / unit)
    return replace(
        blank,
        coordinates=coordinates,
        stress=tally.stress,
        stresses=tally.stresses,
        history=np.array([tally.stress]),
        stopped=found.stopped,
        converged=found.converged,
        anchors=replace(blank.anchors, coordinates=coordinates, doubtful=0.0),
        classical=found,
    )


def _first_gap(held: Held) -> tuple[int, int]:
    i = int(_partners(held).argmin())
    if isinstance(held, AllPairs):
        return i, int(np.isnan(held.delta.between(np.array([i]), slice(None))).argmax())
    links = held.links
    known = np.concatenate([[i], links.first[links.second == i], links.second[links.first == i]])
    return i, int(np.setdiff1d(np.arange(held.count), known)[0])


def _from_landmarks(source: Source, settings: Settings, rng: np.random.Generator) -> Map:
    """Map a weighted sample exactly, and place every other object against it."""
    size = _RANKED_LANDMARKS if settings.method in ("nonmetric", "classical") else _LANDMARKS
    members, masses = representatives(source, size, rng)
    masses /= masses.mean()
    if isinstance(settings.start, np.ndarray):
        settings = replace(settings, start=settings.start[members])
    weights = None if settings.method == "classical" else Condensed(products(masses), len(members))
    try:
        core = _of_all_pairs(Problem(Subset(source, members), weights), settings, rng, masses)
    except GapError as error:
        raise GapError(*members[list(error.pair)]) from None
    except DisconnectedError as error:
        raise DisconnectedError(error.leader, members) from None
    anchors = replace(core.anchors, members=members)

    classical = None
    if core.classical is None:
        y, stresses = anchors.place_all(source, 1e-6)
        if (lost := np.isnan(y[:, 0])).any():
            raise DisconnectedError(np.where(lost, np.arange(len(y)), lost.argmin()))
        motion = canonical(y)
        y = motion.apply(y)
    else:
        classical = _classical_of_many(source, core.classical, members, settings.spectrum)
        y = classical.coordinates
        anchors = replace(anchors, coordinates=y[members])
        stresses = anchors.stresses_at(source, y)
    stress, stress_error = estimated_stress(source, y, settings.method, anchors.unit, rng)
    return replace(
        core,
        coordinates=y,
        stress=stress,
        stress_error=stress_error,
        stresses=stresses,
        anchors=replace(anchors, coordinates=y[members]),
        leader=np.arange(len(y)),
        loose=np.empty(0, np.intp),
        gaps=0,
        path=None,
        classical=classical,
    )


def _classical_of_many(source: Source, core: Classical, members: Ints, spectrum: bool) -> Classical:
    """Return principal components, or project every object onto the landmarks' classical map."""
    if has_components(source, pairs_held=False):
        found = principal_components(source.values, core.coordinates.shape[1], spectrum)
        return found.flipped(upright(found.coordinates))
    y = np.vstack(source.each_block(members, lambda _, delta: core.projection.apply(delta**2)))
    if (lost := np.flatnonzero(np.isnan(y[:, 0]))).size:
        raise GapError(lost[0], members[np.isnan(source.between(lost[:1], members)).argmax()])
    motion = canonical(y)
    axes = core.projection.axes @ motion.rotation
    projection = Projection(core.projection.origin, axes, shift=-motion.origin @ motion.rotation)
    y = motion.apply(y)
    eigenvalues = np.sum(y**2, axis=0)
    growth = eigenvalues.sum() / (np.sum(core.coordinates**2) or 1)
    return Classical(y, projection, eigenvalues, core.total * growth, core.lowest * growth)
