"""Heights, plane places and spatial trilateration in turn, since each can help the others."""

from dataclasses import dataclass

import numpy as np

from perpend.arrays import Bools, Floats, Ints
from perpend.network.approximate.heights import relative_heights
from perpend.network.approximate.plane import Drawing, draw
from perpend.network.approximate.refine import Places
from perpend.network.approximate.sights import Sights, plane_sights
from perpend.network.approximate.sketch import BATCH
from perpend.network.approximate.spatial import trilaterate
from perpend.network.approximate.traverses import confirmed, traversed
from perpend.network.links import read_by
from perpend.network.model import Kind, Network, Role


@dataclass(frozen=True)
class Approximation:
    """`coordinates` (n, 3) has the given values unchanged, and NaN where none was found.

    `unplaced` are the points that still lack a coordinate on which an observation depends.
    For the points in `mirrored`, another place fits the observations as well.
    """

    coordinates: Floats
    unplaced: Ints
    mirrored: Ints


def approximate(network: Network) -> Approximation:
    """Find the missing coordinates from the measured observations.

    Where nothing is fixed or observed directly, a part with no coordinates gets its own frame.
    """
    needed = read_by(network)
    network = network.keeping(~np.isnan(network.observations.value))
    seen, coordinates = network.observations, network.points.coordinates.copy()
    anchored = (network.points.roles == Role.FIXED).any(axis=0)
    for axis, kind in enumerate((Kind.X, Kind.Y, Kind.Z)):
        rows = np.flatnonzero((seen.kind == kind) & np.isnan(coordinates[seen.start, axis]))
        coordinates[seen.start[rows], axis] = seen.value[rows]
        anchored[axis] |= kind in seen.kind

    mirrored: set[int] = set()
    stages = (_heights, _plane, _free_heights, _spatial)
    stage, lacking = 0, (needed & np.isnan(coordinates)).sum()
    while lacking and stage < len(stages):
        mirrored |= stages[stage](network, coordinates, anchored)
        before, lacking = lacking, (needed & np.isnan(coordinates)).sum()
        stage = 0 if stage and lacking < before else stage + 1

    coordinates = np.where(needed, coordinates, network.points.coordinates)
    unplaced = np.flatnonzero((needed & np.isnan(coordinates)).any(axis=1))
    return Approximation(coordinates, unplaced, np.array(sorted(mirrored), np.intp))


def _heights(network: Network, coordinates: Floats, anchored: Bools) -> set[int]:
    heights, part = relative_heights(network.observations, coordinates)
    coordinates[part < 0, 2] = heights[part < 0]
    return set()


def _free_heights(network: Network, coordinates: Floats, anchored: Bools) -> set[int]:
    """Keep the relative heights of the parts that no slope distance could tie to a known one."""
    seen = network.observations
    heights, part = relative_heights(seen, coordinates)
    slopes = seen.kind == Kind.SLOPE_DISTANCE
    start, end = part[seen.start[slopes]], part[seen.end[slopes]]
    sizes = np.bincount(part + 1, minlength=2)[1:]
    chosen = sizes > 1
    tied = np.append(start[start != end], end[start != end])
    chosen[tied[tied >= 0]] = False
    if not chosen.any() and part.min() >= 0:
        chosen[sizes.argmax()] = sizes.max() > 1
    rows = (part >= 0) & chosen[part] & ~anchored[2]
    coordinates[rows, 2] = heights[rows]
    return set()


def is_confirmed(network: Network, coordinates: Floats) -> bool:
    """Tell whether the plane sights agree with `coordinates`, but for outvoted blunders."""
    seen = network.observations
    sights = plane_sights(network, coordinates[seen.end, 2] - coordinates[seen.start, 2])
    return confirmed(sights, _places(network, coordinates))


def _places(network: Network, coordinates: Floats) -> Places:
    return np.asarray(coordinates[:, 0] + 1j * network.frame.sense * coordinates[:, 1])


def _plane(network: Network, coordinates: Floats, anchored: Bools) -> set[int]:
    given = _places(network, coordinates)
    unknown, free = np.isnan(given), not anchored[:2].any()
    if not unknown.any():
        return set()
    seen = network.observations
    heights, part = relative_heights(seen, coordinates)
    rise = np.where(
        part[seen.start] == part[seen.end], heights[seen.end] - heights[seen.start], np.nan
    )
    sights, fixed = plane_sights(network, rise), (network.points.roles[:, :2] == Role.FIXED)
    # Point by point is slow, but better at finding the blunders of a small network.
    places = traversed(sights, given, free=free) if unknown.sum() > BATCH else given
    drawing = _drawing(sights, places, fixed.all(axis=1), free=free)
    if drawing.world.conflicts and places is not given:
        places, drawing = given, _drawing(sights, given, fixed.all(axis=1), free=free)
    found = [point for point in drawing.world.found if unknown[point]]
    places[found] = [drawing.world.places[point] for point in found]
    new = np.column_stack([places.real, network.frame.sense * places.imag])
    np.copyto(
        coordinates[:, :2], new, where=np.isnan(coordinates[:, :2]) & ~np.isnan(places)[:, None]
    )
    return drawing.mirrored.intersection(found)


def _drawing(sights: Sights, places: Places, fixed: Bools, *, free: bool) -> Drawing:
    """Draw the points that have no place yet, one by one."""
    unknown, sighted = np.isnan(places), np.zeros(len(places), np.bool_)
    sighted[sights.start] = sighted[sights.end] = True
    given = np.flatnonzero(sighted & ~unknown)
    known = dict(zip(given.tolist(), places[given].tolist(), strict=True))
    drawing = draw(sights.bearing_on(unknown), known, free=free)
    found, conflicts = drawing.world.found, drawing.world.conflicts
    if len(conflicts) > len(found) / 4 and not fixed[given].all():
        # The given approximations are too rough to build on, so start from as few as will do.
        trusted = given[_spread(places[given], fixed[given])].tolist()
        afresh = draw(sights, {point: known[point] for point in trusted}, free=free)
        fewer = sum(unknown[point] for point in afresh.world.conflicts) < len(conflicts)
        complete = all(point in afresh.world.places for point in found)
        if complete and fewer and _agrees(afresh, known):
            return afresh
    return drawing


def _spread(places: Places, chosen: Bools) -> Bools:
    """Add to the `chosen` places those farthest from them, until there are three."""
    chosen = chosen.copy()
    while chosen.sum() < min(3, len(places)):
        anchors = places[chosen] if chosen.any() else places.mean(keepdims=True)
        chosen[np.where(chosen, -1, abs(places[:, None] - anchors).min(axis=1)).argmax()] = True
    return chosen


def _agrees(drawing: Drawing, known: dict[int, complex]) -> bool:
    """Whether a drawing puts the `known` points roughly where they were given."""
    given = np.array(list(known.values()))
    drawn = np.array([drawing.world.places.get(point, place) for point, place in known.items()])
    return bool(abs(drawn - given).mean() < 0.1 * given.std())


def _spatial(network: Network, coordinates: Floats, anchored: Bools) -> set[int]:
    return trilaterate(network.observations, coordinates, free=not anchored.any())
