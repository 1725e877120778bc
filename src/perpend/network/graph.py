"""Walks over a graph whose edge e is the two arcs 2e (as observed) and 2e + 1 (backwards).

`head[a]` is the point at which arc a ends, so `head[a ^ 1]` is where it starts.
"""

from typing import NamedTuple

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.kernels import kernel


class Graph(NamedTuple):
    """The arcs that leave point p are `arcs[offsets[p] : offsets[p + 1]]`."""

    head: Ints
    offsets: Ints
    arcs: Ints


class Walks(NamedTuple):
    """Sequences of arcs. Walk k is `arcs[offsets[k] : offsets[k + 1]]`."""

    offsets: Ints
    arcs: Ints


def heads(start: Ints, end: Ints) -> Ints:
    """Return `head` for the edges from `start` to `end`."""
    return np.column_stack([end, start]).ravel()


def both_ways(rise: Floats) -> Floats:
    """Return the rise along each arc from that along each edge."""
    return np.column_stack([rise, -rise]).ravel()


def graph_of(head: Ints, edges: Ints, points: int) -> Graph:
    """Return the graph of the chosen `edges`."""
    return Graph(head, *_adjacency(head, edges, points))


def joined(*several: Walks) -> Walks:
    """Return all the walks, in the order given."""
    sizes = np.concatenate([np.diff(walks.offsets) for walks in several])
    return Walks(np.append(0, np.cumsum(sizes)), np.concatenate([walks.arcs for walks in several]))


@kernel
def _adjacency(head: Ints, edges: Ints, points: int) -> tuple[Ints, Ints]:
    offsets, arcs = np.zeros(points + 2, np.intp), np.zeros(2 * len(edges), np.intp)
    for edge in edges:
        offsets[head[2 * edge] + 2] += 1
        offsets[head[2 * edge + 1] + 2] += 1
    for point in range(2, points + 2):
        offsets[point] += offsets[point - 1]
    for edge in edges:
        for arc in (2 * edge, 2 * edge + 1):
            arcs[offsets[head[arc ^ 1] + 1]] = arc
            offsets[head[arc ^ 1] + 1] += 1
    return offsets[:-1], arcs


@kernel
def breadth_first(graph: Graph, roots: Ints) -> tuple[Ints, Ints]:
    """Return the points in the order reached, and the arc that reaches each (−1 at a root).

    The search starts from each of `roots` in turn that it has not yet reached.
    """
    head, offsets, arcs = graph
    order, via = np.zeros(len(offsets) - 1, np.intp), np.zeros(len(offsets) - 1, np.intp)
    seen, done, found = np.zeros(len(order), np.bool_), 0, 0
    for root in roots:
        if not seen[root]:
            order[found], via[root], seen[root] = root, -1, True
            found += 1
        while done < found:
            for slot in range(offsets[order[done]], offsets[order[done] + 1]):
                point = head[arcs[slot]]
                if not seen[point]:
                    order[found], via[point], seen[point] = point, arcs[slot], True
                    found += 1
            done += 1
    return order[:found], via


@kernel
def carry(head: Ints, order: Ints, via: Ints, rise: Floats, heights: Floats) -> None:
    """Set zᵢ = z_parent(i) + rise along the trees of `breadth_first`. Roots keep their heights."""
    for point in order:
        if via[point] >= 0:
            heights[point] = heights[head[via[point] ^ 1]] + rise[via[point]]
