"""Groups of points that are determined together and not one at a time, as in Marek's problem.

Whatever is not known yet is chosen at random, the drawing goes on regardless, and Gauss-Newton
steps pull it together. Enough such starts find every solution.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from perpend.network.approximate.loci import DECISIVE, GROSS, NOISE, locate
from perpend.network.approximate.sketch import Sketch

_STARTS = (3, 40, 120)
_MOST_POINTS = 60  # In one start.
_MOST_STEPS = 25
_MOST_FAILURES = 3  # Groups that nothing closes, after which the others are not tried.
_DIFFERENT = 0.01  # Two places are different from this share of the shortest sight.


class _Start(NamedTuple):
    cost: float
    closes: bool
    blunders: int
    places: dict[int, complex]  # Of the determined points.
    shortest: float


def place_groups(world: Sketch) -> set[int]:
    """Place the groups of points that close. Return those that close in several places."""
    ambiguous: set[int] = set()
    failures = 0
    for group in list(_groups(world)):
        starts = _starts(world, group)
        best = min(starts, key=lambda start: (not start.places, start.cost))
        if not best.places or best.blunders > 1:
            if (failures := failures + bool(best.places)) == _MOST_FAILURES:
                break
            continue
        for rival in (start for start in starts if start.cost < best.cost + DECISIVE):
            common = rival.places.keys() & best.places.keys()
            apart = _DIFFERENT * best.shortest
            ambiguous |= {p for p in common if abs(rival.places[p] - best.places[p]) > apart}
        world.adopt(best.places)
    world.grow()
    return ambiguous


def _starts(world: Sketch, group: list[int]) -> list[_Start]:
    """Make a few starts if they determine no point, more if one closes, and most if none does."""
    chance, starts = Random(0), list[_Start]()
    for enough in _STARTS:
        starts += [_started(world, group, chance) for _ in range(enough - len(starts))]
        closed = enough > _STARTS[0] and any(start.closes for start in starts)
        if closed or not any(start.places for start in starts):
            break
    return starts


def _groups(world: Sketch) -> Iterator[list[int]]:
    """Yield the unplaced points that hang together and on a placed point, nearest first."""
    seen: set[int] = set()
    for first in world.ties:
        if first not in world.places and first not in seen:
            group = [first]
            seen.add(first)
            for point in group:
                near = world.survey.neighbours[point]
                new = [other for other in near if other not in world.places and other not in seen]
                seen.update(new)
                group += new
            if len(group) > 1:
                yield group[:_MOST_POINTS]


@np.errstate(over="ignore", invalid="ignore")  # A step that flings points afar is not taken.
def _started(world: Sketch, group: list[int], chance: Random) -> _Start:
    """Draw the `group` from one set of random choices, and adjust it."""
    trial = world.branch()
    while waiting := [point for point in group if point not in trial.places]:
        options = {point: trial.loci(point) for point in waiting if point in trial.ties}
        point = max(options, key=lambda point: min(len(options[point]), 3) + chance.random())
        trial.adopt({point: _any_place(trial, point, chance)})
    patch, points, _ = trial.patch(group)
    patch = patch.refined(_MOST_STEPS, robust=False).refined(_MOST_STEPS)
    sights, misfits = patch.sights, abs(patch.misfits())
    scaled, kept = misfits / (NOISE + 3 * sights.sigma), patch.determined()
    places = dict(zip(points[kept].tolist(), patch.places[kept].tolist(), strict=True))
    return _Start(
        float(np.log1p(scaled**2).sum()),
        bool(scaled.max() < 1),
        len(set(sights.source[misfits > GROSS + 10 * sights.sigma].tolist())),
        {point: places[point] for point in trial.found if point in places},
        float(abs(patch.places[sights.end] - patch.places[sights.start]).min()),
    )


def _any_place(sketch: Sketch, point: int, chance: Random) -> complex:
    """Return a crossing of the point's loci, or a place on one, or a place near a neighbour."""
    loci = sketch.loci(point)
    if fix := locate(loci):
        return fix.place if fix.rival is None else chance.choice([fix.place, fix.rival])
    if loci:
        return loci[0].at(chance.uniform(0.05, 0.95))
    near = next(other for other in sketch.survey.neighbours[point] if other in sketch.places)
    return sketch.places[near] + complex(chance.gauss(0, 100), chance.gauss(0, 100))
