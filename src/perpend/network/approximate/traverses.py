"""All the points of a total station's survey at once, by three linear problems.

A line sighted from both ends ties the zeros of two sets together. A ray with a distance is then a
leg: a vector, known but for a turn that all those sets share. Legs that meet form a rigid body,
and placed points tell its turn. Last, the turned legs give the places.
"""

import numpy as np

from perpend.arrays import Bools, Floats, Ints
from perpend.network.approximate.loci import GROSS, NOISE
from perpend.network.approximate.potentials import potentials
from perpend.network.approximate.refine import Places, misfits
from perpend.network.approximate.sights import DISTANCE, NORTH, Sights, line_keys
from perpend.network.graph import both_ways, breadth_first, carry, graph_of, heads
from perpend.network.links import parts_of

_SMALL_TURN = 5 * NOISE  # Radians.
_SMALL_SHIFT = 0.01  # Metres.
# A point's gross misfits are taken for blunders if it has this many sound sights for each.
_OUTVOTING = 5


def traversed(sights: Sights, places: Places, *, free: bool) -> Places:
    """Return `places` with those that legs lead to, or unchanged if the sights contradict them.

    With `free`, the largest body of a part that has no placed point is put down anyhow.
    """
    sights = sights.with_groups_joined()
    rays, taped = (sights.take(kept) for kept in (sights.group >= NORTH, sights.group == DISTANCE))
    bearing, family = _bearings(rays)
    distance = _among(_undirected(rays), _undirected(taped))
    is_leg, placed = distance >= 0, ~np.isnan(places)
    if not is_leg.any():
        return places
    start, end = rays.start[is_leg], rays.end[is_leg]
    legs = np.exp(taped.value[distance[is_leg]] + 1j * bearing[is_leg])

    # A point has a node in each family of sets whose legs reach it.
    nodes, ends = np.unique(family[is_leg] * len(places) + [start, end], return_inverse=True)
    node_family, point = np.divmod(nodes, len(places))
    body, loose = parts_of(ends[0], ends[1], len(nodes)), np.zeros(len(nodes), np.bool_)
    local = potentials(ends[0], ends[1], legs, np.zeros(len(nodes), complex), loose, _SMALL_SHIFT)

    # Each term has the turn as its argument, and a squared length as its weight.
    tied, apart = placed[point], np.nan_to_num(places[rays.end] - places[rays.start])
    count = np.bincount(body, tied)
    u, w = (_centred(values, body, tied) for values in (local, places[point]))
    turn = _sums(body, u.conj() * w)
    turn[body] += _sums(family, apart * abs(apart) * np.exp(-1j * bearing))[node_family]
    turn[count == 0] = 0
    if free and not (sights.group == NORTH).any():
        part = parts_of(sights.start, sights.end, len(places))
        order = np.argsort(-np.bincount(body)[body], kind="stable")
        largest = order[np.unique(part[point[order]], return_index=True)[1]]
        turn[body[largest[np.bincount(part, placed)[part[point[largest]]] == 0]]] = 1

    turn = turn[body[ends[0]]]
    start, end, legs = (
        each[turn != 0] for each in (start, end, legs * np.exp(1j * np.angle(turn)))
    )
    found = potentials(start, end, legs, np.nan_to_num(places), placed, _SMALL_SHIFT)
    placed[start] = placed[end] = True
    found[~placed] = np.nan
    return found if confirmed(sights, found) else places


def confirmed(sights: Sights, places: Places) -> bool:
    """Tell whether the sights between placed points agree with them, but for outvoted blunders."""
    sights = sights.take(~np.isnan(places[sights.start] + places[sights.end]))
    rays = sights.take(sights.group > NORTH)
    votes = np.exp(1j * (np.angle(places[rays.end] - places[rays.start]) - rays.value))
    order = np.lexsort((np.angle(votes * _sums(rays.group, votes)[rays.group].conj()), rays.group))
    groups, first, size = np.unique(rays.group[order], return_index=True, return_counts=True)
    zeros = np.zeros(sights.group.max(initial=0) + 1)
    zeros[groups] = np.angle(votes[order[first + size // 2]])  # The median of each group.
    gross = abs(misfits(sights, places, zeros)) > GROSS + 10 * sights.sigma
    score = np.tile(np.where(gross, -_OUTVOTING, 1), 2)
    return bool((np.bincount(np.append(sights.start, sights.end), score) >= 0).all())


def _bearings(rays: Sights) -> tuple[Floats, Ints]:
    """Return each ray's bearing, less a turn that is the same for its whole family of sets."""
    size = rays.group.max(initial=0) + 1
    back = _among(line_keys(rays.end, rays.start), line_keys(rays.start, rays.end))
    out = np.flatnonzero((back >= 0) & (rays.start < rays.end))
    one, other = rays.group[out], rays.group[back[out]]
    turn = rays.value[out] - rays.value[back[out]] + np.pi

    # Zeros carried along a tree tell how many full turns each of the other lines is off.
    head, zeros = heads(one, other), np.zeros(size)
    carry(
        head, *breadth_first(graph_of(head, np.arange(len(out)), size), one), both_ways(turn), zeros
    )
    turn -= 2 * np.pi * np.rint((turn - zeros[other] + zeros[one]) / (2 * np.pi))
    zeros = potentials(one, other, turn, zeros, np.zeros(size, np.bool_), _SMALL_TURN)
    return zeros[rays.group] + rays.value, parts_of(one, other, size)[rays.group]


def _undirected(sights: Sights) -> Ints:
    return line_keys(np.minimum(sights.start, sights.end), np.maximum(sights.start, sights.end))


def _among(wanted: Ints, keys: Ints) -> Ints:
    """Return a position of each of `wanted` in `keys`, or −1."""
    order = np.append(np.argsort(keys, kind="stable"), -1)
    at = order[np.searchsorted(keys[order[:-1]], wanted)]
    return np.where(np.append(keys, -1)[at] == wanted, at, -1)


def _sums(group: Ints, values: Places) -> Places:
    return np.asarray(np.bincount(group, values.real) + 1j * np.bincount(group, values.imag))


def _centred(values: Places, body: Ints, counted: Bools) -> Places:
    """Return the `counted` values less their mean in each body, and 0 for the others."""
    values = np.where(counted, values, 0)
    mean = _sums(body, values) / np.maximum(np.bincount(body, counted), 1)
    return np.where(counted, values - mean[body], 0)
