"""A drawing of the network in one frame, which grows a point at a time, best-tied points first."""

from cmath import exp, phase
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count
from math import exp as real_exp
from math import pi
from random import Random
from typing import Any, Self

import numpy as np

from perpend.arrays import Ints
from perpend.network.approximate.loci import NOISE, Circle, Fix, Line, Locus, arc, judge, locate
from perpend.network.approximate.refine import Patch
from perpend.network.approximate.sights import DISTANCE, NORTH, Link, Sights, middle_angle

# Each time this many points are placed, they and as many before them are adjusted together.
BATCH = 250
_VOTES_FOR_A_ZERO = 5
_REFINING_STEPS = 3
_tickets = count()  # Among equals, the point that has waited longest goes first.


class Survey:
    """The sights, and the lists that lead from a point or a group to them.

    `tosses` counts the choices that nothing nearby decided. With `chance`, some go the other way.
    """

    def __init__(self, sights: Sights, chance: Random | None) -> None:
        self.chance, self.tosses = chance, 0
        self.sights = sights.with_groups_joined()
        self.links = self.sights.links()
        self.neighbours = {
            point: list(dict.fromkeys(link.other for link in links))
            for point, links in self.links.items()
        }
        self.rays: dict[int, list[tuple[int, Link]]] = defaultdict(list)
        for point, links in self.links.items():
            for link in links:
                if link.outward and link.group != DISTANCE:
                    self.rays[link.group].append((point, link))


@dataclass
class Sketch:
    """The places found so far.

    A local sketch has a frame of its own, and `control` holds the true places that it may reach.
    If no distance set its scale, it is not `scaled` and uses none.
    """

    survey: Survey
    control: Mapping[int, complex] | None = None
    scaled: bool = True
    places: MutableMapping[int, complex] = field(default_factory=dict)
    zeros: MutableMapping[int, float] = field(default_factory=dict)
    votes: MutableMapping[int, tuple[float, ...]] = field(default_factory=dict)
    ties: MutableMapping[int, int] = field(default_factory=dict)  # Placed neighbours.
    common: tuple[int, ...] = ()  # The first few control points that it has reached.
    found: list[int] = field(default_factory=list)  # In order, without the given points.
    queue: list[tuple[int, int, int]] = field(default_factory=list)
    postponed: dict[int, None] = field(default_factory=dict)
    conflicts: list[int] = field(default_factory=list)  # Points that a locus missed grossly.
    cost: float = 0.0

    def branch(self) -> Self:
        """Return a sketch on which to try something, leaving this one as it is."""
        layers: dict[str, Any] = {
            name: ChainMap({}, getattr(self, name)) for name in ("places", "zeros", "votes", "ties")
        }
        return replace(self, **layers, found=[], queue=[], postponed={}, conflicts=[], cost=0.0)

    def grow(self, most: float = np.inf) -> None:
        """Place every point whose place is sure, up to `most` in all. Postpone the others."""
        tried = set()
        while self.queue and len(self.found) < most:
            point = heappop(self.queue)[2]
            if point in self.places or (state := (point, len(self.found))) in tried:
                continue
            tried.add(state)
            fix = locate(self.loci(point))
            if fix and fix.sure:
                self.accept(point, fix)
            elif fix:
                self.postponed[point] = None

    def accept(self, point: int, fix: Fix) -> None:
        """Place `point`, and now and then adjust the latest points or all of them."""
        self._record(point, fix)
        if len(self.found) % BATCH == 0:
            batches = len(self.found) // BATCH
            self.refine(self.found if batches.bit_count() == 1 else self.found[-2 * BATCH :])

    def adopt(self, places: Mapping[int, complex]) -> None:
        """Take over places that were found together."""
        for point, place in places.items():
            self._record(point, self.fix_at(point, place))

    def _record(self, point: int, fix: Fix) -> None:
        self.cost += fix.cost
        if fix.misfits:
            self.conflicts.append(point)
        self.put(point, fix.place)
        self.found.append(point)

    def fix_at(self, point: int, place: complex) -> Fix:
        """Return the fix that puts `point` at `place`."""
        loci = self.loci(point)
        cost, agreeing = judge(loci, place)
        return Fix(place, cost, len(loci) - len(agreeing), None, sure=True)

    def loci(self, point: int) -> list[Locus]:
        """Return what the placed points say about `point`."""
        loci: list[Locus] = []
        bundles: dict[int, list[tuple[complex, Link]]] = {}
        for link in self.survey.links[point]:
            anchor = self.places.get(link.other)
            if anchor is None:
                continue
            if link.group == DISTANCE:
                if self.scaled:
                    loci.append(Circle(anchor, link.sigma, real_exp(link.value)))
            elif link.group in self.zeros:
                bearing = self.zeros[link.group] + link.value + pi * link.outward
                loci.append(Line(anchor, link.sigma, exp(1j * bearing)))
            elif link.outward:
                bundles.setdefault(link.group, []).append((anchor, link))
        for rays in bundles.values():
            for k in range(len(rays) < 3, len(rays)):
                (one, back), (two, fore) = rays[k - 1], rays[k]
                loci += arc(one, two, fore.value - back.value, back.sigma + fore.sigma)
        return loci + self._circles_of_control(point)

    def _circles_of_control(self, point: int) -> list[Locus]:
        """Control points are a known distance apart, whatever the frame."""
        if not (self.scaled and self.control and point in self.control):
            return []
        radii = {other: abs(self.control[point] - self.control[other]) for other in self.common}
        return [Circle(self.places[other], NOISE, r) for other, r in radii.items() if r]

    def put(self, point: int, place: complex) -> None:
        """Record a place, orient the rays that it completes, and queue the points that it helps."""
        self.places[point] = place
        self.postponed.pop(point, None)
        self._orient(point)
        # A local sketch does not spread from control to control, which would redraw it all.
        control = self.control if self.control and point in self.control else {}
        if control and len(self.common) < 3:
            self.common += (point,)
        for other in self.survey.neighbours[point]:
            self.ties[other] = self.ties.get(other, 0) + 1
            if other not in control:
                self._call(other)

    def _call(self, point: int) -> None:
        if point not in self.places:
            heappush(self.queue, (-self.ties.get(point, 0), next(_tickets), point))

    def _orient(self, point: int) -> None:
        """Vote on the zeros of the rays between `point` and the placed points.

        A line that is sighted from both ends passes on its bearing. Taken from the places, their
        errors would turn the next sights and grow from point to point.
        """
        rays = [
            link
            for link in self.survey.links[point]
            if link.group != DISTANCE and link.other in self.places
        ]
        bearings = {
            link.other: self.zeros[link.group] + link.value + pi
            for link in rays
            if not link.outward and link.group in self.zeros
        }
        for link in rays:
            votes = self.votes.get(link.group, ())
            if len(votes) == _VOTES_FOR_A_ZERO or (link.group == NORTH and self.control is None):
                continue
            outward = phase(self.places[link.other] - self.places[point])
            bearing = bearings.get(link.other, outward) if link.outward else outward + pi
            self.votes[link.group] = (*votes, bearing - link.value)
            self.zeros[link.group] = middle_angle(self.votes[link.group])
            if not votes:
                self._call_targets(link.group, point)

    def _call_targets(self, group: int, placed: int) -> None:
        for station, ray in self.survey.rays[group]:
            if station != placed and station in self.places:
                self._call(ray.other)
            elif ray.other in self.places:
                self._call(station)

    def refine(self, moving: Iterable[int]) -> None:
        """Adjust the `moving` points, and the zeros of their rays, to the sights among all."""
        patch, points, groups = self.patch(moving)
        patch = patch.refined(_REFINING_STEPS)
        self.places.update(zip(points.tolist(), patch.places.tolist(), strict=True))
        for number, zero in zip(groups.tolist(), patch.zeros.tolist(), strict=True):
            self.zeros[number], self.votes[number] = zero, (zero,) * _VOTES_FOR_A_ZERO

    def patch(self, moving: Iterable[int]) -> tuple[Patch, Ints, Ints]:
        """Return the sights that bear on the `moving` points, with their points and groups."""
        survey, places, moving = self.survey, self.places, list(moving)
        near = [link for point in moving for link in survey.links[point] if link.other in places]
        rows = {link.sight for link in near if self.scaled or link.group != DISTANCE}
        for number in {link.group for link in near} - {DISTANCE, NORTH}:
            rows.update(ray.sight for _, ray in survey.rays[number] if ray.other in places)
        sights = survey.sights.take(np.fromiter(rows, np.intp))
        points, ends = np.unique([sights.start, sights.end], return_inverse=True)
        groups, group = np.unique(np.append(DISTANCE, sights.group), return_inverse=True)
        groups = groups[1:]
        sights = replace(sights, start=ends[0], end=ends[1], group=group[1:] - 1)

        free, turning = np.isin(points, moving), (groups != NORTH) | (self.control is not None)
        now = np.array([places[point] for point in points.tolist()], np.complex128)
        zeros = np.array([self.zeros[number] for number in groups.tolist()])
        return Patch(sights, now, zeros, ~np.append(np.repeat(free, 2), turning)), points, groups
