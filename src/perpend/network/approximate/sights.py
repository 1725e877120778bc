"""The plane part of a network, reduced to two kinds of sight.

A place is the complex number w = x + i·sense·y. Then log(w_end − w_start) has the logarithm of the
distance as its real part and the bearing as its imaginary part, so a misfit of either kind is a
fraction of the sight's length.
"""

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from math import remainder, tau
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from perpend.arrays import Bools, Floats, Ints
from perpend.network.model import Kind, Network, Observations

DISTANCE = -1  # The group of a sight that is no ray.
NORTH = 0  # The group whose readings are bearings already.

_SHORTEST = 1e-4  # Metres. It keeps a vertical sight's logarithm finite.
_STEEP = 0.05  # From this cosine, a zenith angle and a rise give a useful distance.


class Link(NamedTuple):
    """A sight as one of its ends sees it. `outward` says that it starts there."""

    other: int
    group: int
    value: float
    sigma: float
    outward: bool
    sight: int


@dataclass(frozen=True)
class Sights:
    """Rays, whose bearing is `value` plus their group's zero, and distances, as logarithms.

    `sigma` is the deviation of `value`, and `source` the observation that it comes from.
    """

    start: Ints
    end: Ints
    group: Ints
    value: Floats
    sigma: Floats
    source: Ints

    def take(self, rows: Ints | Bools) -> Self:
        """Return the sights in `rows`."""
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def bearing_on(self, wanted: Bools) -> Self:
        """Return the sights that touch a `wanted` point, and those that can orient them."""
        touching = wanted[self.start] | wanted[self.end]
        at_station = np.isin(self.start, self.start[touching & (self.group > NORTH)])
        return self.take(touching | (at_station & (self.group > NORTH)))

    def links(self) -> dict[int, list[Link]]:
        """Return the sights at each point."""
        links: dict[int, list[Link]] = defaultdict(list)
        columns = (self.start, self.end, self.group, self.value, self.sigma)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for sight, (start, end, group, value, sigma) in enumerate(rows):
            links[start].append(Link(end, group, value, sigma, True, sight))
            links[end].append(Link(start, group, value, sigma, False, sight))
        return dict(links)

    def with_groups_joined(self) -> Self:
        """Give one zero to the sets and angles at a station that have targets in common."""
        rays = np.flatnonzero(self.group > NORTH)
        _, line = np.unique(line_keys(self.start[rays], self.end[rays]), return_inverse=True)
        shared = np.bincount(line)[line] > 1
        readings: dict[int, dict[int, float]] = defaultdict(dict)
        groups_on: dict[int, list[int]] = defaultdict(list)
        columns = self.group[rays[shared]], line[shared], self.value[rays[shared]]
        for group, on, value in zip(*(column.tolist() for column in columns), strict=True):
            readings[group][on] = value
            groups_on[on].append(group)

        leader = np.arange(self.group.max(initial=0) + 2)
        leader[DISTANCE], shift = DISTANCE, np.zeros(len(leader))
        while readings:
            first, joint = readings.popitem()
            lines = list(joint)
            for group in (g for on in lines for g in groups_on[on] if g in readings):
                own = readings.pop(group)
                turn = middle_angle([joint[on] - own[on] for on in own if on in joint])
                leader[group], shift[group] = first, turn
                new = {on: value + turn for on, value in own.items() if on not in joint}
                joint.update(new)
                lines.extend(new)
        return replace(self, group=leader[self.group], value=self.value + shift[self.group])


def middle_angle(angles: list[float] | tuple[float, ...]) -> float:
    """Return the angle, among the first few, that is nearest to the others."""
    few = angles[:7]
    if len(few) < 3:
        return few[0]
    return min(few, key=lambda one: sum([abs(remainder(one - other, tau)) for other in few]))


def partner(observations: Observations, rows: Ints, kind: Kind, *, either_way: bool) -> Ints:
    """Return for each of `rows` the nearest observation of `kind` on the same line, or −1."""
    start, end = observations.start, observations.end
    if either_way:
        start, end = np.minimum(start, end), np.maximum(start, end)
    others = np.flatnonzero(observations.kind == kind)
    if not len(others):
        return np.full(len(rows), -1)
    _, line = np.unique(line_keys(start, end), return_inverse=True)
    key = line * len(line) + np.arange(len(line))
    others = others[np.argsort(key[others])]
    after = np.searchsorted(key[others], key[rows])
    either = others[np.clip([after - 1, after], 0, len(others) - 1)]
    gap = np.where(line[either] == line[rows], abs(either - rows), len(line))
    nearest: Ints = np.where(gap[0] <= gap[1], either[0], either[1])
    return np.where(line[nearest] == line[rows], nearest, -1)


def plane_sights(network: Network, rise: Floats) -> Sights:
    """Collect the sights. `rise` is each observation's height difference, NaN if unknown."""
    seen, frame = network.observations, network.frame
    parts: list[tuple[np.ndarray, ...]] = []

    def add(rows: Ints, end: Ints, group: ArrayLike, value: ArrayLike, sigma: Floats) -> None:
        parts.append(np.broadcast_arrays(seen.start[rows], end[rows], group, value, sigma, rows))

    def add_distances(rows: Ints, lengths: Floats, sigma: Floats) -> None:
        known = ~np.isnan(lengths)
        lengths = np.maximum(lengths[known], _SHORTEST)
        add(rows[known], seen.end, DISTANCE, np.log(lengths), sigma[known] / lengths)

    rows = np.flatnonzero(seen.kind == Kind.DIRECTION)
    _, sets = np.unique(seen.direction_set[rows], return_inverse=True)
    add(rows, seen.end, 1 + sets, seen.value[rows], seen.sigma[rows])
    rows = np.flatnonzero(seen.kind == Kind.ANGLE)
    groups = 1 + len(sets) + np.arange(len(rows))
    add(rows, seen.backsight, groups, 0.0, seen.sigma[rows])
    add(rows, seen.end, groups, seen.value[rows], seen.sigma[rows])
    rows = np.flatnonzero(seen.kind == Kind.AZIMUTH)
    add(rows, seen.end, NORTH, seen.value[rows] + frame.north, seen.sigma[rows])

    rows = np.flatnonzero(seen.kind == Kind.DX)
    across = partner(seen, rows, Kind.DY, either_way=False)
    rows, across = rows[across >= 0], across[across >= 0]
    vectors = seen.value[rows] + 1j * frame.sense * seen.value[across]
    lengths = np.maximum(abs(vectors), _SHORTEST)
    add(rows, seen.end, NORTH, np.angle(vectors), seen.sigma[rows] / lengths)
    add_distances(rows, lengths, seen.sigma[rows])
    rows = np.flatnonzero(seen.kind == Kind.DISTANCE)
    add_distances(rows, seen.value[rows], seen.sigma[rows])
    add_distances(*_slopes_reduced(seen, rise))
    add_distances(*_distances_from_zenith_angles(seen, rise))
    return Sights(*map(np.concatenate, zip(*parts, strict=True)))


def _slopes_reduced(seen: Observations, rise: Floats) -> tuple[Ints, Floats, Floats]:
    """Reduce slope distances to the horizontal, by a zenith angle or else by the rise."""
    rows = np.flatnonzero(seen.kind == Kind.SLOPE_DISTANCE)
    slope, climb = seen.value[rows], (rise + seen.target_height - seen.instrument_height)[rows]
    zenith = partner(seen, rows, Kind.ZENITH_ANGLE, either_way=True)
    by_rise = np.sqrt(np.maximum(slope**2 - climb**2, 0))
    lengths = np.where(zenith >= 0, slope * abs(np.sin(seen.value[zenith])), by_rise)
    return rows, lengths, seen.sigma[rows]


def _distances_from_zenith_angles(seen: Observations, rise: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the lengths of steep sights that have a known rise and no measured distance."""
    steep = abs(np.cos(seen.value)) > _STEEP
    rows = np.flatnonzero((seen.kind == Kind.ZENITH_ANGLE) & steep)
    for kind in (Kind.SLOPE_DISTANCE, Kind.DISTANCE):
        rows = rows[partner(seen, rows, kind, either_way=True) < 0]
    climb = (rise + seen.target_height - seen.instrument_height)[rows]
    zenith = seen.value[rows]
    return rows, abs(climb * np.tan(zenith)), abs(climb) * seen.sigma[rows] / np.cos(zenith) ** 2


def line_keys(start: Ints, end: Ints) -> Ints:
    """Return one number for each ordered pair of points."""
    return (start.astype(np.int64) << 32) + end
