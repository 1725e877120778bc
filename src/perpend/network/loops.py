"""The conditions of a levelling network: short independent loops, and lines between known heights.

A known height, fixed or observed, is an edge from one extra point, the ground, whose height is 0.
A line between two known heights is then a loop through the ground, and every condition says that
the rises around a loop sum to zero.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from perpend.arrays import Bools, Floats, Ints
from perpend.kernels import kernel
from perpend.network.cycles import short_cycles, shortest_of_repeats
from perpend.network.graph import Graph, Walks, both_ways, graph_of, heads, joined
from perpend.network.model import Kind, Network, Role

_SHORTEST = 1e-30  # SciPy's graphs take a length of 0 for no edge.


@dataclass(frozen=True)
class Loops:
    """As many independent conditions as the network has degrees of freedom, the loops first.

    Row k of `conditions` (r × m) has +1 for each observation that route k follows and −1 for each
    that it runs against, stored in the route's order. A route runs the way of its earliest
    observation, and a loop starts there. `misclosure` (m) is the sum along the route, less the
    difference of the known heights for a line. `length_km` is NaN if a section has no length.
    Route k passes `points[point_start[k] : point_start[k + 1]]`; a loop ends where it began.
    """

    conditions: csr_array
    misclosure: Floats
    length_km: Floats
    closed: Bools
    points: Ints
    point_start: Ints

    def routes(self, names: pd.Index) -> pd.Index:
        """Return each route as text, such as "A → B → C → A"."""
        words = pa.table({"name": names.astype(str)})["name"].cast(pa.large_string())
        passed = words.combine_chunks().take(self.points)
        routes = pa.LargeListArray.from_arrays(self.point_start, passed)
        text = pc.binary_join(routes, pa.scalar(" → ", pa.large_string()))
        index: pd.Index = pd.Index(text, dtype="str")
        return index

    def __len__(self) -> int:
        return len(self.misclosure)


def height_edges(network: Network, values: Floats) -> tuple[Ints, Floats]:
    """Return `head` and each edge's rise: the observations' `values`, then the fixed heights.

    The ground is the point after the last. Every observation is a height difference or a height.
    """
    points, observations = network.points, network.observations
    fixed, ground = np.flatnonzero(points.roles[:, 2] == Role.FIXED), len(points)
    levelled = observations.kind == Kind.DH
    start = np.append(np.where(levelled, observations.start, ground), np.full(len(fixed), ground))
    end = np.append(np.where(levelled, observations.end, observations.start), fixed)
    return heads(start, end), np.append(values, points.coordinates[fixed, 2])


def find_loops(network: Network) -> Loops:
    """Find the conditions of a network of height differences and observed heights."""
    observations, ground = network.observations, len(network.points)
    head, rise = height_edges(network, observations.value)
    sections, known = np.flatnonzero(head[1::2] != ground), np.flatnonzero(head[1::2] == ground)
    length_km = np.zeros(len(rise))
    length_km[sections] = observations.length_km[sections]
    # Without all the lengths, variances stand in for them.
    lengths = observations.sigma**2 if np.isnan(length_km).any() else length_km
    lengths = np.maximum(lengths, _SHORTEST)

    single, repeats = shortest_of_repeats(graph_of(head, sections, ground), lengths)
    graph = graph_of(head, single, ground)
    loops = _tidy(joined(repeats, short_cycles(graph, lengths)), turn=True)
    lines = _tidy(_lines(graph, single, lengths, known), turn=False)
    offsets, arcs = joined(loops, lines)

    def kept_offsets(kept: Bools) -> Ints:
        return np.append(0, np.cumsum(kept))[offsets]

    observed, on_points = arcs < 2 * len(observations), head[arcs] != ground
    closed = np.arange(len(offsets) - 1) < len(loops.offsets) - 1
    entries = 1.0 - 2 * (arcs[observed] % 2), arcs[observed] // 2, kept_offsets(observed)
    beginnings = loops.offsets[:-1]
    return Loops(
        conditions=csr_array(entries, shape=(len(closed), len(observations))),
        misclosure=np.add.reduceat(both_ways(rise)[arcs], offsets[:-1]),
        length_km=np.add.reduceat(length_km[arcs // 2], offsets[:-1]),
        closed=closed,
        points=np.insert(head[arcs[on_points]], beginnings, head[arcs[beginnings] ^ 1]),
        point_start=kept_offsets(on_points) + np.append(0, np.cumsum(closed)),
    )


def _lines(graph: Graph, edges: Ints, lengths: Floats, known: Ints) -> Walks:
    """Return the shortest lines that tie the `known` heights of each part together.

    Each point belongs to its nearest known height. An edge between two such regions gives a line,
    and the shortest lines that form no ring are kept (Mehlhorn's construction).
    """
    if len(known) < 2:
        return Walks(np.zeros(1, np.intp), np.empty(0, np.intp))
    from scipy.sparse.csgraph import dijkstra

    head, offsets, arcs = graph
    size = len(offsets) - 1
    sources, first = np.unique(head[2 * known], return_index=True)
    neighbours = csr_array((lengths[arcs // 2], head[arcs], offsets), shape=(size, size))
    distance, before, region = dijkstra(
        neighbours, indices=sources, min_only=True, return_predecessors=True
    )
    via = np.full(size + 1, -1)
    in_tree = arcs[before[head[arcs]] == head[arcs ^ 1]]
    via[head[in_tree]], via[sources] = in_tree, 2 * known[first]

    edges = edges[region[head[2 * edges]] != region[head[2 * edges + 1]]]
    through = distance[head[2 * edges]] + lengths[edges] + distance[head[2 * edges + 1]]
    edges = edges[np.argsort(through, kind="stable")]
    bridges = edges[_forest(region[head[2 * edges]], region[head[2 * edges + 1]], size)]
    # A second known height of one point is compared with its first.
    return Walks(*_through_ground(head, via, 2 * np.append(bridges, np.delete(known, first))))


@kernel
def _forest(start: Ints, end: Ints, size: int) -> Bools:
    """Mark the edges that join what earlier edges have not joined (Kruskal)."""
    leader, kept = np.arange(size), np.zeros(len(start), np.bool_)
    for edge in range(len(start)):
        one, other = start[edge], end[edge]
        while leader[one] != one:
            leader[one] = one = leader[leader[one]]
        while leader[other] != other:
            leader[other] = other = leader[leader[other]]
        leader[one], kept[edge] = other, one != other
    return kept


@kernel
def _through_ground(head: Ints, via: Ints, bridges: Ints) -> tuple[Ints, Ints]:
    """Return for each arc the walk from the ground along `via` to it, and from it back."""
    ends, walks = [0], [0]
    for bridge in bridges:
        outward = [bridge]
        while via[head[outward[-1] ^ 1]] >= 0:
            outward.append(via[head[outward[-1] ^ 1]])
        while outward:
            walks.append(outward.pop())
        while via[head[walks[-1]]] >= 0:
            walks.append(via[head[walks[-1]]] ^ 1)
        ends.append(len(walks) - 1)
    return np.array(ends), np.array(walks)[1:]


def _tidy(walks: Walks, *, turn: bool) -> Walks:
    """Sort walks by their earliest edge and run them its way. With `turn`, start them there."""
    earliest = np.minimum.reduceat(walks.arcs, walks.offsets[:-1])
    order = np.argsort(earliest // 2, kind="stable")
    return Walks(*_rearranged(walks, earliest, order, turn))


@kernel
def _rearranged(walks: Walks, earliest: Ints, order: Ints, turn: bool) -> tuple[Ints, Ints]:
    offsets, arcs = np.zeros(len(order) + 1, np.intp), np.zeros(len(walks.arcs), np.intp)
    for position in range(len(order)):
        walk = order[position]
        start, size = walks.offsets[walk], walks.offsets[walk + 1] - walks.offsets[walk]
        backwards = earliest[walk] % 2
        step, at = 1 - 2 * backwards, backwards * (size - 1)
        while turn and walks.arcs[start + at] != earliest[walk]:
            at += step
        for k in range(size):
            arcs[offsets[position] + k] = walks.arcs[start + (at + k * step) % size] ^ backwards
        offsets[position + 1] = offsets[position] + size
    return offsets, arcs
