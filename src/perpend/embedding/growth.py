"""A start for few pairs: the map grown point by point, as a surveyor trilaterates.

The classical map of shortest paths flattens a long, narrow list into a line, from which a descent
unfolds it with twists that it can never undo. Growing sees each neighbourhood at its own scale.
"""

import numpy as np

from perpend import progress
from perpend.arrays import Bools, Floats, Ints
from perpend.embedding.links import Links, ListedPairs
from perpend.embedding.sweeps import TINY
from perpend.kernels import kernel
from perpend.parallel import spans

# A point is tried on both sides of its nearest placed partner, along one direction more than the
# map has dimensions, for this many steps each. Then it and its partners give way this many times.
_STEPS, _EASINGS = 30, 3

# Guttman's step, lengthened. Up to 2, it always descends.
_STRIDE = 1.5

# The work for an object is the square of its partners' number. With more than this, on average,
# or with hubs that are measured against all, the shortest paths are good enough.
_MOST_PARTNERS = 80

# The whole is grown only if a first patch of this many objects holds this share of its members'
# pairs, and fits better than the rival map by that factor.
_PATCH, _CLOSED, _BETTER = 500, 0.5, 1.2


def grown_start(links: Links, rival: Floats, rng: np.random.Generator) -> Floats | None:
    """Return a map in which each object was put where it best fits those before it.

    Return None if that promises nothing over the map `rival`. `links` must be connected.
    """
    n, dims = rival.shape
    degrees = links.at_ends(np.ones(len(links.delta)))
    if degrees @ degrees > _MOST_PARTNERS**2 * n:
        return None
    graph = links.graph
    bounds, partners = graph.indptr.astype(np.intp), graph.indices.astype(np.intp)
    directions = rng.normal(size=(dims + 1, dims))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    directions = np.vstack([directions, -directions])

    def grown(count: int) -> tuple[Floats, Bools]:
        order, stacks = np.empty(count, np.intp), np.empty((len(partners) + 1, 2), np.intp)
        ties, tops = np.zeros((2, n), np.intp)
        _most_tied_first(bounds, partners, ties, tops, stacks, order)
        y, placed = np.zeros((n + 2, dims)), np.zeros(n, bool)
        for at in spans(count, _PATCH):
            progress.report("Growing the map", at.start, count)
            _grow(bounds, partners, graph.data, order[at], directions, placed, y)
        return y[:n], placed

    y, placed = grown(min(n, _PATCH))
    if placed.all():
        return y
    patch = links.taken(placed[links.first] & placed[links.second])
    if 2 * len(patch.delta) < _CLOSED * degrees[placed].sum():
        return None
    own, other = ListedPairs(patch, False).stress(y)[0], ListedPairs(links, False).stress(rival)[0]
    return grown(n)[0] if _BETTER * own < other else None


@kernel
def _most_tied_first(
    bounds: Ints, partners: Ints, ties: Ints, tops: Ints, stacks: Ints, order: Ints
) -> None:
    """Order connected objects so that each has the most partners among those before it.

    `ties` counts those partners, and is −1 once an object is taken. For each count, `tops` points
    into `stacks`, whose rows are an object and the row below it; row 0 ends every stack.
    """
    i, most, rows = 0, 0, 1
    for place in range(len(order)):
        while ties[i] != most:
            while tops[most] == 0 and most:
                most -= 1
            i, tops[most] = stacks[tops[most], 0], stacks[tops[most], 1]
        order[place], ties[i] = i, -1
        for j in partners[bounds[i] : bounds[i + 1]]:
            if ties[j] >= 0:
                ties[j] += 1
                stacks[rows, 0], stacks[rows, 1] = j, tops[ties[j]]
                tops[ties[j]], most, rows = rows, max(most, ties[j]), rows + 1


@kernel
def _grow(
    bounds: Ints,
    partners: Ints,
    delta: Floats,
    order: Ints,
    directions: Floats,
    placed: Bools,
    y: Floats,
) -> None:
    """Place the objects in `order`. After each, its partners give way, which stops errors growing.

    `y` has two spare rows: a trial spot, and the scratch of `_step`.
    """
    trial, dims = len(placed), y.shape[1]
    for i in order:
        first, last = bounds[i], bounds[i + 1]
        nearest, reach, lowest = i, np.inf, np.inf
        for k in range(first, last):
            if placed[partners[k]] and delta[k] < reach:
                nearest, reach = partners[k], delta[k]
        placed[i] = True
        if nearest == i:  # The very first object stays at the origin.
            continue
        for direction in directions:
            for axis in range(dims):
                y[trial, axis] = y[nearest, axis] + reach * direction[axis]
            for _ in range(_STEPS):
                stress = _step(partners[first:last], delta[first:last], placed, y, trial)
            if stress < lowest:
                lowest = stress
                for axis in range(dims):
                    y[i, axis] = y[trial, axis]
        _ease(bounds, partners, delta, placed, y, i)


@kernel
def _ease(bounds: Ints, partners: Ints, delta: Floats, placed: Bools, y: Floats, i: int) -> None:
    """Let point `i` and its placed partners give way to each other."""
    for _ in range(_EASINGS):
        for k in range(bounds[i], bounds[i + 1] + 1):
            j = partners[k] if k < bounds[i + 1] else i
            if placed[j]:
                own = slice(bounds[j], bounds[j + 1])
                _step(partners[own], delta[own], placed, y, j)


@kernel
def _step(partners: Ints, delta: Floats, placed: Bools, y: Floats, i: int) -> float:
    """Move point `i` by Guttman's transform against placed partners; return its old stress."""
    dims, stress, count = y.shape[1], 0.0, 0
    for k in range(len(partners)):
        j = partners[k]
        if placed[j]:
            square = 0.0
            for axis in range(dims):
                square += (y[i, axis] - y[j, axis]) * (y[i, axis] - y[j, axis])
            d = np.sqrt(square) + TINY
            stress, count = stress + (d - delta[k]) * (d - delta[k]), count + 1
            for axis in range(dims):
                y[-1, axis] += (1 - delta[k] / d) * (y[i, axis] - y[j, axis])
    for axis in range(dims):
        y[i, axis] -= _STRIDE * y[-1, axis] / count
        y[-1, axis] = 0
    return stress
