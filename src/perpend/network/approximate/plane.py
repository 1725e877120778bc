"""Plane places for a whole network: from the known points outward, then by local sketches."""

from cmath import exp, phase
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import exp as real_exp
from random import Random
from statistics import median
from typing import Self

import numpy as np

from perpend.network.approximate.guesses import Guesses
from perpend.network.approximate.loci import DECISIVE, GROSS, Circle
from perpend.network.approximate.refine import Places
from perpend.network.approximate.restarts import place_groups
from perpend.network.approximate.sights import DISTANCE, NORTH, Link, Sights, middle_angle
from perpend.network.approximate.sketch import BATCH, Sketch, Survey

# The search for a blunder redraws this many points around it, once for each suspect, until it has
# drawn `_SEARCH_POINTS` in all.
_NEIGHBOURHOOD = 40
_SEARCH_POINTS = 4000
_MOST_BLUNDERS = 3
_MOST_TRIES = 40  # With other guesses.
_SKETCHES_FROM_A_POINT = 20  # In one round, so that a hub is not gone through once for each sight.
_ANY_LENGTH = 100.0  # Metres, for the first side of a sketch that has no distance.


@dataclass
class Local:
    """A local sketch. It is `reflectable` if its first triangle could as well be turned over."""

    sketch: Sketch
    reflectable: bool
    mirrored: set[int]


@dataclass
class Drawing:
    """The sketch in the true frame, and the points whose mirror images fit as well."""

    world: Sketch
    mirrored: set[int] = field(default_factory=set)

    def mends(self, other: Self) -> bool:
        """Whether this has no conflict, and as many points as the `other`."""
        return not self.world.conflicts and len(self.world.found) >= len(other.world.found)


def draw(sights: Sights, known: dict[int, complex], *, free: bool) -> Drawing:
    """Place all the points that can be placed, leaving out observations found to be blunders.

    With `free`, a part of the network that has no known point is drawn in a frame of its own.
    """
    drawing = _drawn(sights, known, free, restarts=True)
    if drawing.world.conflicts and drawing.world.survey.tosses:
        tries = min(_MOST_TRIES, _SEARCH_POINTS // (4 * len(drawing.world.places)))
        others = (_drawn(sights, known, free, Random(seed)) for seed in range(tries))
        drawing = next((other for other in others if other.mends(drawing)), drawing)
    for _ in range(_MOST_BLUNDERS):
        blunder = _blunder(drawing.world, sights, known) if drawing.world.conflicts else None
        if blunder is None:
            break
        sights = sights.take(sights.source != blunder)
        drawing = _drawn(sights, known, free, restarts=True)
    if len(drawing.world.found) > BATCH:
        drawing.world.refine(drawing.world.found)
    return drawing


def _blunder(world: Sketch, sights: Sights, known: dict[int, complex]) -> int | None:
    """Return an observation without which the points around the first conflict all agree."""
    around: dict[int, int] = {}
    unknown = 0
    for point in _spreading(world.survey, world.conflicts[0]):
        around[point], unknown = len(around), unknown + (point not in known)
        if unknown == _NEIGHBOURHOOD or len(around) == 3 * _NEIGHBOURHOOD:
            break
    sights = sights.take(np.isin(sights.start, list(around)) & np.isin(sights.end, list(around)))
    whole = _drawn(sights, known, free=True)
    if not 0 < len(set(whole.world.conflicts)) <= _NEIGHBOURHOOD * 3 / 4:
        return None
    remoteness = np.vectorize(around.get)([sights.start, sights.end]).sum(axis=0)
    suspects = list(dict.fromkeys(sights.source[np.argsort(remoteness, kind="stable")].tolist()))
    for suspect in suspects[: _SEARCH_POINTS // len(around)]:
        rest = _drawn(sights.take(sights.source != suspect), known, free=True)
        if rest.mends(whole) and rest.mirrored <= whole.mirrored:
            return int(suspect)
    return None


def _spreading(survey: Survey, start: int) -> Iterator[int]:
    """Yield the points linked to `start`, breadth first."""
    order, seen = [start], {start}
    for point in order:
        yield point
        order += [other for other in survey.neighbours[point] if other not in seen]
        seen.update(survey.neighbours[point])


def _drawn(
    sights: Sights,
    known: dict[int, complex],
    free: bool,
    chance: Random | None = None,
    *,
    restarts: bool = False,
) -> Drawing:
    """Draw once. Random restarts are too slow for the many drawings of a search."""
    survey = Survey(sights, chance)
    world = Sketch(survey, zeros={NORTH: 0.0})
    for point in survey.links:
        if point in known:
            world.put(point, known[point])
    world.grow()
    drawing, guesses = Drawing(world), Guesses(world)
    while len(world.places) < len(survey.links):
        before, loose = len(world.places), []
        for local in _local_sketches(world):
            if not _attach(drawing, local, anyhow=False):
                loose.append(local)
        if len(world.places) == before and (free or len(known) < 2):
            _set_down_free_parts(drawing, loose, free)
        if len(world.places) == before:
            guesses.guess_all()
        if len(world.places) == before and restarts:
            drawing.mirrored |= place_groups(world)
        if len(world.places) == before:
            break
    drawing.mirrored |= guesses.mirrored()
    return drawing


def _local_sketches(world: Sketch) -> Iterator[Local]:
    """Yield sketches that start from a sight at an unplaced point and cover all such sights."""
    survey = world.survey
    seeds = [
        (point, link)
        for point, links in survey.links.items()
        if point not in world.places
        for link in links
    ]

    def merit(seed: tuple[int, Link]) -> tuple[bool, bool, int]:
        point, link = seed
        ends = len(survey.links[point]), len(survey.links[link.other])
        return link.group == DISTANCE, (point, link.other) in sighted, min(ends)

    sighted = {(point, link.other) for point, link in seeds if link.group != DISTANCE}
    within: dict[int, set[int]] = {point: set() for point in survey.links}
    uses: Counter[int] = Counter()
    for number, (point, link) in enumerate(sorted(seeds, key=merit, reverse=True)):
        covered = within[point] & within[link.other] or uses[link.other] == _SKETCHES_FROM_A_POINT
        if point not in world.places and not covered:
            uses[link.other] += 1
            local = _local_sketch(world, point, link)
            if len(local.sketch.places) > 2:
                for member in local.sketch.places:
                    within[member].add(number)
            yield local


def _local_sketch(world: Sketch, point: int, link: Link) -> Local:
    sketch = Sketch(world.survey, control=world.places, scaled=link.group == DISTANCE)
    sketch.put(point, 0j)
    sketch.put(link.other, complex(real_exp(link.value) if sketch.scaled else _ANY_LENGTH))
    sketch.grow()
    guesses = Guesses(sketch)
    reflectable = False
    if len(sketch.places) == 2 and guesses.guess() and guesses.doubtful:
        reflectable = all(isinstance(locus, Circle) for locus in sketch.loci(guesses.doubtful[0]))
    if reflectable:
        guesses.doubtful.clear()
    guesses.guess_all()
    mirrored = guesses.mirrored()
    # If a control point has two places in this frame, the whole sketch has two in the true one.
    if any(member in world.places for member in mirrored):
        mirrored = set(sketch.places)
    return Local(sketch, reflectable, mirrored)


def _set_down_free_parts(drawing: Drawing, loose: list[Local], free: bool) -> None:
    """In each part that has at most one placed point, put the largest sketch down anyhow."""
    world, settled = drawing.world, set()
    for local in sorted(loose, key=lambda local: -len(local.sketch.places)):
        start = next(iter(local.sketch.places))
        if start not in settled:
            part = set(_spreading(world.survey, start))
            settled |= part
            placed = [point for point in part if point in world.places]
            if (free and not placed) or (len(placed) == 1 and placed[0] in local.sketch.places):
                _attach(drawing, local, anyhow=True)


def _attach(drawing: Drawing, local: Local, *, anyhow: bool) -> bool:
    """Carry a local sketch into the true frame. Return False if too little ties it there."""
    world, places = drawing.world, local.sketch.places
    images = [dict(places)]
    if local.reflectable:
        images.append({point: place.conjugate() for point, place in places.items()})
    options = [_transformed(world, image, local.sketch.scaled, anyhow) for image in images]
    if not options[0]:
        return False
    mirrored = local.mirrored
    if local.reflectable:
        costs = [_cost_in(world, option) for option in options]
        if abs(costs[0] - costs[1]) < DECISIVE:
            mirrored = set(places)
        elif costs[1] < costs[0]:
            options.reverse()
    new = {point: place for point, place in options[0].items() if point not in world.places}
    if new.keys() <= mirrored and any(point in world.postponed for point in new):
        return False  # A guess in the true frame can use more sights.
    drawing.mirrored |= mirrored & new.keys()
    world.conflicts += local.sketch.conflicts
    world.adopt(new)
    world.grow()
    return True


def _cost_in(world: Sketch, places: dict[int, complex]) -> float:
    trial = world.branch()
    trial.adopt({point: place for point, place in places.items() if point not in world.places})
    return trial.cost


def _transformed(
    world: Sketch, places: dict[int, complex], scaled: bool, anyhow: bool
) -> dict[int, complex]:
    """Return `places` in the true frame, by w = a·u + b; nothing if a and b are not determined.

    Two common points determine both. With one, the turn comes from oriented rays and the scale
    from distances.
    """
    common = [point for point in places if point in world.places]
    u = np.array([places[point] for point in common], np.complex128)
    w = np.array([world.places[point] for point in common], np.complex128)
    if len(set(w.tolist())) > 1:
        a, b = _similarity(u, w, rigid=scaled)
    else:
        turns, scales = _turns_and_scales(world, places)
        if not (anyhow or (common and turns and scales)):
            return {}
        a = exp(1j * middle_angle(turns or [0.0])) * median(scales or [1.0])
        b = complex(w[0] - a * u[0]) if common else 0j
    return {point: a * place + b for point, place in places.items()}


def _turns_and_scales(world: Sketch, places: dict[int, complex]) -> tuple[list[float], list[float]]:
    turns, scales = [], []
    for point, place in places.items():
        for link in world.survey.links[point]:
            if link.outward and (side := places.get(link.other, place) - place):
                if link.group == DISTANCE:
                    scales.append(real_exp(link.value) / abs(side))
                elif link.group in world.zeros:
                    turns.append(world.zeros[link.group] + link.value - phase(side))
    return turns, scales


def _similarity(u: Places, w: Places, *, rigid: bool) -> tuple[complex, complex]:
    """Fit w = a·u + b by Helmert's formulas, again without the worst point if it is far out."""
    kept = np.ones(len(u), np.bool_)
    for _ in range(2):
        centred, target = u[kept] - u[kept].mean(), w[kept] - w[kept].mean()
        a = complex(np.vdot(centred, target) / max(np.vdot(centred, centred).real, 1e-300))
        a = exp(1j * phase(a)) if rigid else a
        b = complex(w[kept].mean() - a * u[kept].mean())
        off = abs(a * u + b - w)
        if len(u) < 4 or off.max() < GROSS * abs(target).mean():
            break
        kept[off.argmax()] = False
    return a, b
