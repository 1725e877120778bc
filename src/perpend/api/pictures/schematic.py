"""Places for the points of a network that has no coordinates."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import dijkstra

from perpend.api.embed import embed
from perpend.arrays import Floats, Ints

# Up to here, all pairs of points are mapped. Beyond, each point's steps to a few pivots are.
_MOST_EXACT = 600
_PIVOTS = 8


def schematic(count: int, pairs: Ints) -> Floats:
    """Return places, (count, 2), about as far apart as the number of sections between them."""
    ends = np.concatenate([pairs, pairs[:, ::-1]]).T
    graph = coo_array((np.ones(2 * len(pairs)), tuple(ends)), shape=(count, count)).tocsr()
    if count < 3:
        return np.column_stack([np.arange(count, dtype=float), np.zeros(count)])
    if count <= _MOST_EXACT:
        return embed(dissimilarities=_bridged(dijkstra(graph))).coordinates
    return embed(_bridged(_to_pivots(graph)), method="classical", scale="none").coordinates


def _to_pivots(graph: csr_array) -> Floats:
    """Return the steps from every point to pivots that lie as far as can be from each other."""
    steps = [dijkstra(graph, indices=0)]
    nearest = steps[0]
    while len(steps) <= _PIVOTS:
        steps.append(dijkstra(graph, indices=nearest.argmax()))
        nearest = np.minimum(nearest, steps[-1])
    return np.column_stack(steps)


def _bridged(steps: Floats) -> Floats:
    """Put parts that nothing joins a little farther apart than any two points of one part."""
    joined = np.isfinite(steps)
    return np.where(joined, steps, steps[joined].max() + 1)
