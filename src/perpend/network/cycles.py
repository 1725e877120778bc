"""A basis of short cycles for a graph, in nearly linear time.

Repeated edges are paired off, spurs are cut, and each chain of edges between two junctions
becomes one edge. The junctions are then taken breadth first, and every edge back to an earlier
junction is closed by the shortest path over the edges taken so far. Each cycle has an edge that no
earlier one has, so they are independent.
"""

from heapq import heappop, heappush

import numpy as np

from perpend.arrays import Bools, Floats, Ints
from perpend.kernels import kernel
from perpend.network.graph import Graph, Walks, breadth_first, graph_of, heads, joined

# Arcs that the searches may look at: for each cycle, and in reserve. What one search leaves, the
# next may use. The allowance runs out only around hubs and in graphs unlike any map, where the
# path through the breadth-first tree is short anyway.
ARCS_FOR_A_CYCLE = 200
ARCS_IN_RESERVE = 1_000_000


def shortest_of_repeats(graph: Graph, lengths: Floats) -> tuple[Ints, Walks]:
    """Return the shortest edge between each two neighbours, and a cycle for each other edge."""
    edges = graph.arcs[graph.arcs % 2 == 0] // 2
    twin = _twins(graph, lengths)[edges]
    repeated = twin != 2 * edges
    pairs = np.column_stack([2 * edges[repeated], twin[repeated] ^ 1]).ravel()
    return np.sort(edges[~repeated]), Walks(np.arange(0, len(pairs) + 1, 2), pairs)


def short_cycles(graph: Graph, lengths: Floats) -> Walks:
    """Return a cycle basis of a `graph` that has no repeated edges."""
    chains = Walks(*_chains(graph, _core_degrees(graph)))
    start = graph.head[chains.arcs[chains.offsets[:-1]] ^ 1]
    end = graph.head[chains.arcs[chains.offsets[1:] - 1]]
    rings = np.flatnonzero(start == end)
    junctions = graph_of(heads(start, end), np.flatnonzero(start != end), len(graph.offsets) - 1)
    # With √length, a route through more junctions must be much shorter to be preferred. So a
    # cell with one long side stays a cell, and is not closed around its neighbour.
    costs = np.sqrt(np.add.reduceat(lengths[chains.arcs // 2], chains.offsets[:-1]))
    cycles = Walks(*_close_cycles(junctions, costs, *breadth_first(junctions, start)))
    return _spelled_out(joined(Walks(np.arange(len(rings) + 1), 2 * rings), cycles), chains)


def _spelled_out(walks: Walks, chains: Walks) -> Walks:
    """Replace each arc of `walks`, which stands for a chain, by that chain's arcs."""
    chain, backwards = walks.arcs // 2, walks.arcs % 2
    sizes = np.diff(chains.offsets)[chain]
    offsets = np.append(0, np.cumsum(sizes))
    step, first = 1 - 2 * backwards, chains.offsets[chain + backwards] - backwards
    places = np.repeat(first - step * offsets[:-1], sizes)
    places += np.repeat(step, sizes) * np.arange(offsets[-1])
    return Walks(offsets[walks.offsets], chains.arcs[places] ^ np.repeat(backwards, sizes))


@kernel
def _twins(graph: Graph, lengths: Floats) -> Ints:
    """Return for each edge the shortest arc with the same start and end, the first among equals."""
    head, offsets, arcs = graph
    twin, best = np.zeros(len(lengths), np.intp), np.zeros(len(offsets), np.intp)
    for point in range(len(offsets) - 1):
        for slot in range(offsets[point + 1] - 1, offsets[point] - 1, -1):
            best[head[arcs[slot]]] = arcs[slot]
        for slot in range(offsets[point], offsets[point + 1]):
            if lengths[arcs[slot] // 2] < lengths[best[head[arcs[slot]]] // 2]:
                best[head[arcs[slot]]] = arcs[slot]
        for slot in range(offsets[point], offsets[point + 1]):
            if arcs[slot] % 2 == 0:
                twin[arcs[slot] // 2] = best[head[arcs[slot]]]
    return twin


@kernel
def _core_degrees(graph: Graph) -> Ints:
    """Return how many edges each point has once the spurs are cut off."""
    head, offsets, arcs = graph
    degrees = np.zeros(len(offsets) - 1, np.intp)
    for point in range(len(degrees)):
        degrees[point] = offsets[point + 1] - offsets[point]
    for tip in range(len(degrees)):
        while degrees[tip] == 1:
            degrees[tip], slot = 0, offsets[tip]
            while degrees[head[arcs[slot]]] == 0:
                slot += 1
            tip = head[arcs[slot]]
            degrees[tip] -= 1
    return degrees


@kernel
def _chains(graph: Graph, degrees: Ints) -> tuple[Ints, Ints]:
    """Return the walks from junction to junction, and then the rings that have no junction."""
    head, offsets, arcs = graph
    ends, walked = np.zeros(len(arcs) // 2 + 1, np.intp), np.zeros(len(arcs) // 2, np.intp)
    used, chains, count = np.zeros(len(head) // 2, np.bool_), 0, 0
    for least in (3, 2):
        for origin in range(len(degrees)):
            point, slot = origin, offsets[origin]
            resume = slot
            while degrees[origin] >= least and slot < offsets[point + 1]:
                arc, slot = arcs[slot], slot + 1
                if used[arc // 2] or degrees[head[arc]] == 0:
                    continue
                if point == origin:
                    resume = slot
                used[arc // 2], walked[count] = True, arc
                point, slot, count = head[arc], offsets[head[arc]], count + 1
                if point == origin or degrees[point] > 2:
                    point, slot, chains = origin, resume, chains + 1
                    ends[chains] = count
    return ends[: chains + 1], walked[:count]


@kernel
def _close_cycles(graph: Graph, costs: Floats, order: Ints, via: Ints) -> tuple[Ints, Ints]:
    head, offsets, arcs = graph
    rank, taken = np.zeros(len(via), np.intp), np.zeros(len(costs), np.bool_)
    for position in range(len(order)):
        rank[order[position]] = position
    # The arcs from the current point that still wait for a cycle, as a list for each end.
    waiting, behind = np.zeros(len(via), np.intp) - 1, np.zeros(len(head), np.intp)
    reached_in, reached_by = np.zeros(len(via), np.intp), np.zeros(len(via), np.intp)
    distance = np.zeros(len(via))
    ends, cycles, allowance = [0], [0], ARCS_IN_RESERVE
    for point in order:
        for slot in range(offsets[point], offsets[point + 1]):
            arc = arcs[slot]
            if arc ^ 1 == via[point]:
                taken[arc // 2] = True
            elif rank[head[arc]] < rank[point]:
                behind[arc], waiting[head[arc]] = waiting[head[arc]], arc
        for slot in range(offsets[point], offsets[point + 1]):
            while waiting[head[arcs[slot]]] >= 0:
                goal, allowance = _nearest_waiting(
                    graph, costs, taken, waiting, (reached_in, reached_by, distance),
                    len(ends), point, allowance + ARCS_FOR_A_CYCLE,
                )  # fmt: skip
                if goal < 0:
                    goal = head[arcs[slot]]
                    _path_in_tree(head, via, rank, point, goal, reached_by)
                closing = waiting[goal]
                waiting[goal], taken[closing // 2] = behind[closing], True
                cycles.append(closing)
                while goal != point:
                    cycles.append(reached_by[goal] ^ 1)
                    goal = head[cycles[-1]]
                ends.append(len(cycles) - 1)
    return np.array(ends), np.array(cycles)[1:]


@kernel
def _nearest_waiting(
    graph: Graph,
    costs: Floats,
    taken: Bools,
    waiting: Ints,
    labels: tuple[Ints, Ints, Floats],
    search: int,
    origin: int,
    allowance: int,
) -> tuple[int, int]:
    """Run Dijkstra's search over the taken edges until it meets a waiting point.

    Return that point, or −1 if the allowance runs out first, and what is left of the allowance.
    """
    head, offsets, arcs = graph
    reached_in, reached_by, distance = labels
    reached_in[origin], distance[origin] = search, 0.0
    queue = [(0.0, origin)]
    while True:
        far, point = heappop(queue)
        if waiting[point] >= 0:
            return point, allowance
        if offsets[point + 1] - offsets[point] > allowance:
            return -1, allowance
        allowance -= offsets[point + 1] - offsets[point]
        for slot in range(offsets[point], offsets[point + 1]):
            arc = arcs[slot]
            further, to = far + costs[arc // 2], head[arc]
            if taken[arc // 2] and (reached_in[to] != search or further < distance[to]):
                reached_in[to], reached_by[to], distance[to] = search, arc, further
                heappush(queue, (further, to))


@kernel
def _path_in_tree(head: Ints, via: Ints, rank: Ints, start: int, end: int, path: Ints) -> None:
    """Set `path[p]` to the arc that reaches p on the tree's path from `start` to `end`."""
    while start != end:
        if rank[end] > rank[start]:
            path[end], end = via[end], head[via[end] ^ 1]
        else:
            back = via[start] ^ 1
            path[head[back]], start = back, head[back]
