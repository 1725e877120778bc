"""First coordinates for a descent."""

import numpy as np

from perpend import progress
from perpend.arrays import Floats, Ints
from perpend.embedding.classical import classical_scaling
from perpend.embedding.links import Links
from perpend.embedding.pairs import AllPairs
from perpend.embedding.sources import Square

# Shortest paths are found from this many objects at most, and fewer where the pairs are many.
_MOST_PIVOTS = 50
_PIVOT_PAIRS = 3e7

# A start needs the principal axes only roughly.
_ROUGHLY = 1e-2

# Coincident points and flat axes are shaken by this share of the map's size.
_SHAKE = 1e-4


def principal_start(pairs: AllPairs, dims: int) -> Floats:
    """Return the classical map, or where there are gaps, that of the shortest paths."""
    if not pairs.complete:
        return path_start(Links.measured(pairs.delta, None), dims)
    small = pairs.count <= 100
    return classical_scaling(
        pairs.delta, dims, whole_spectrum=small, tolerance=_ROUGHLY
    ).coordinates


def path_start(links: Links, dims: int) -> Floats:
    """Return a classical map of the shortest paths from a few pivots that lie far apart."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    n = links.count
    graph = coo_array((links.delta + 1e-30, (links.first, links.second)), shape=(n, n))
    graph = (graph + graph.T).tocsr()
    affordable = min(_MOST_PIVOTS, int(_PIVOT_PAIRS / max(len(links.delta), 1)))
    paths = np.empty((min(n, max(affordable, 4 * dims + 4)), n))
    pivots: list[int] = []
    remoteness = np.full(n, np.inf)
    for row in paths:
        progress.report("Finding shortest paths", len(pivots), len(paths))
        pivots.append(int(remoteness.argmax()))
        row[:] = dijkstra(graph, indices=pivots[-1])
        np.minimum(remoteness, row, out=remoteness)
    paths = np.minimum(paths, paths.max(where=np.isfinite(paths), initial=0.0))  # In a sample.
    among = Square(paths[:, pivots]).condensed(np.float64)
    y = classical_scaling(among, dims, whole_spectrum=True).projection.apply(paths.T**2)
    d = links.lengths(y)
    return y * float(d @ links.delta / (d @ d) if d.any() else 1.0)


def shaken(y: Floats, distinct: Ints, rng: np.random.Generator) -> Floats:
    """Return a start in which no two `distinct` points coincide and no axis is flat.

    The gradient cannot part two points on one spot, nor lift a map out of a subspace.
    """
    y = y.copy()
    y -= y.mean(axis=0)
    size = _SHAKE * (float(np.abs(y).max()) or 1.0)
    along = y @ rng.normal(size=y.shape[1])
    order = distinct[np.argsort(along[distinct])]
    stuck = np.zeros(len(y), bool)
    stuck[order[1:]] = np.diff(along[order]) <= 1e-8 * size
    if np.linalg.svd(y, compute_uv=False)[-1] < 1e-3 * size:
        stuck[:] = True
    y[stuck] += size * rng.normal(size=(stuck.sum(), y.shape[1]))
    return y
