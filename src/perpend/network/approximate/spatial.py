"""Trilateration in space, for points that only slope distances can place."""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from perpend.arrays import Floats
from perpend.network.approximate.loci import DECISIVE, GROSS, NOISE
from perpend.network.model import Kind, Observations

# For each point and neighbour: the slope distance, its deviation, and how much higher above its
# mark the neighbour's end of the sight is than the point's.
Ranges = dict[int, dict[int, tuple[float, float, float]]]

_DISTINCT = 0.1  # Metres, between solutions that count as different.
_MOST_SUBSETS = 20
# Every way to make the first few choices is tried, as far as drawing this many points allows.
_MOST_CHOICES = 6
_SEARCH_POINTS = 1000


def trilaterate(seen: Observations, coordinates: Floats, *, free: bool) -> set[int]:
    """Fill in `coordinates` from slope distances. Return the points whose mirror images fit too.

    With `free`, a network that has no known point is drawn in a frame of its own.
    """
    ranges: Ranges = defaultdict(dict)
    for row in np.flatnonzero(seen.kind == Kind.SLOPE_DISTANCE):
        start, end = int(seen.start[row]), int(seen.end[row])
        lift = seen.target_height[row] - seen.instrument_height[row]
        ranges[start][end] = seen.value[row], seen.sigma[row], lift
        ranges[end][start] = seen.value[row], seen.sigma[row], -lift
    missing = np.isnan(coordinates).sum()
    mirrored = _grow(ranges, coordinates)
    if np.isnan(coordinates).sum() == missing:
        return _from_local_frame(ranges, coordinates, free)
    return mirrored


class _Attempt(NamedTuple):
    coordinates: Floats
    cost: float
    guessed: list[int]  # The points that had two places, in order.


def _grow(ranges: Ranges, coordinates: Floats) -> set[int]:
    """Fill in `coordinates` with the best of the ways to choose between mirror images.

    Return the points that lie elsewhere in an equally good way, or whose choice was not tried.
    """
    attempts = [_attempt(ranges, coordinates.copy(), 0)]
    affordable = min(_MOST_CHOICES, (_SEARCH_POINTS // max(len(ranges), 1)).bit_length())
    choices = min(len(attempts[0].guessed), affordable)
    attempts += [_attempt(ranges, coordinates.copy(), lower) for lower in range(1, 2**choices)]
    least = min(attempt.cost for attempt in attempts)
    best, *rivals = (attempt for attempt in attempts if attempt.cost < least + DECISIVE)
    coordinates[:] = best.coordinates
    mirrored = set(best.guessed[choices:])
    for rival in rivals:
        elsewhere = (abs(rival.coordinates - coordinates) > _DISTINCT).any(axis=1)
        mirrored.update(np.flatnonzero(elsewhere).tolist())
    return mirrored


def _attempt(ranges: Ranges, coordinates: Floats, lower: int) -> _Attempt:
    """Place points, best-tied first. Guess k takes the lower place if bit k of `lower` is set."""
    placed = {point for point in ranges if not np.isnan(coordinates[point]).any()}
    queue: list[tuple[int, int]] = []
    guessed: list[int] = []
    total = 0.0

    def call(point: int) -> None:
        if point not in placed:
            spare = len(placed & ranges[point].keys()) - int(np.isnan(coordinates[point]).sum())
            if spare >= 0:
                heappush(queue, (-spare, point))

    for point in ranges:
        call(point)
    while queue:
        point = heappop(queue)[1]
        anchors = [other for other in ranges[point] if other in placed]
        if point in placed or not (places := _places(ranges, coordinates, point, anchors)):
            continue
        cost, coordinates[point] = places[(lower >> len(guessed)) % len(places)]
        total += cost
        if len(places) > 1:
            guessed.append(point)
        placed.add(point)
        for other in ranges[point]:
            call(other)
    return _Attempt(coordinates, total, guessed)


def _places(
    ranges: Ranges, coordinates: Floats, point: int, anchors: list[int]
) -> list[tuple[float, Floats]]:
    """Return the spheres' best meeting point with its cost, or the two best, the higher first."""
    radii, sigma, lift = np.array([ranges[point][other] for other in anchors]).T
    centres = coordinates[anchors] + np.outer(lift, [0, 0, 1])
    given, unknown = coordinates[point], np.isnan(coordinates[point])
    squares = radii**2 - ((centres - given)[:, ~unknown] ** 2).sum(axis=1)
    found = []
    for subset in islice(combinations(range(len(anchors)), unknown.sum()), _MOST_SUBSETS):
        for meeting in _meetings(centres[list(subset)][:, unknown], squares[list(subset)]):
            place = given.copy()
            place[unknown] = meeting
            misfit = np.linalg.norm(centres - place, axis=1) - radii
            found.append((np.log1p((misfit / (NOISE * radii + 3 * sigma)) ** 2).sum(), place))
    if not found:
        return []
    least, best = min(found, key=lambda candidate: candidate[0])
    rivals = [
        (cost, place)
        for cost, place in found
        if cost < least + DECISIVE and np.linalg.norm(place - best) > 10 * GROSS * radii.min()
    ]
    return sorted([(least, best), *rivals[:1]], key=lambda candidate: -candidate[1][2])


def _meetings(centres: Floats, squares: Floats) -> list[Floats]:
    """Return the two points where k spheres meet in k dimensions, given their squared radii."""
    sides = centres[1:] - centres[0]
    left, singular, axes = np.linalg.svd(sides)
    if len(singular) and singular[-1] <= GROSS * singular[0]:
        return []
    foot = (((sides**2).sum(axis=1) + squares[0] - squares[1:]) / 2 @ left / singular) @ axes[:-1]
    off = np.sqrt(max(squares[0] - foot @ foot, 0.0)) * axes[-1]
    return [centres[0] + foot + off, centres[0] + foot - off]


def _from_local_frame(ranges: Ranges, coordinates: Floats, free: bool) -> set[int]:
    """Grow a body from a triangle of ranges, and move it onto the known points (Procrustes)."""
    known = ~np.isnan(coordinates).any(axis=1)
    local = _first_triangle(ranges, coordinates)
    doubtful = _grow(ranges, local)
    drawn = ~np.isnan(local[:, 0])
    common, new = drawn & known, drawn & np.isnan(coordinates).any(axis=1)
    if not new.any() or not (common.any() or free) or common.sum() < min(3, known.sum()):
        return set()
    spread = np.zeros(3)
    if common.any():
        local -= local[common].mean(axis=0)
        centre = coordinates[common].mean(axis=0)
        left, spread, right = np.linalg.svd(local[common].T @ (coordinates[common] - centre))
        local = local @ left @ right + centre
    coordinates[new] = np.where(np.isnan(coordinates[new]), local[new], coordinates[new])
    # Known points that are not in one plane tell the body from its mirror image.
    solid = spread[2] > GROSS**2 * spread[0]
    return set() if solid else doubtful.intersection(np.flatnonzero(new).tolist())


def _first_triangle(ranges: Ranges, coordinates: Floats) -> Floats:
    """Return coordinates for one well-shaped triangle of ranges at an unplaced point, else NaN."""
    local = np.full_like(coordinates, np.nan)
    unplaced = (point for point in ranges if np.isnan(coordinates[point]).any())
    for a in sorted(unplaced, key=lambda point: -len(ranges[point])):
        for b in ranges[a]:
            for c in ranges[a].keys() & ranges[b].keys():
                base, left, right = ranges[a][b][0], ranges[a][c][0], ranges[b][c][0]
                along = (base**2 + left**2 - right**2) / (2 * base)
                if abs(along) < 0.98 * left:
                    across = np.sqrt(left**2 - along**2)
                    local[[a, b, c]] = [0, 0, 0], [base, 0, 0], [along, across, 0]
                    return local
    return local
