"""First coordinates for a descent."""

from collections.abc import Callable
from functools import partial

import numpy as np

from perpend import progress
from perpend.arrays import Floats, Ints
from perpend.embedding.classical import classical_scaling
from perpend.embedding.links import Links
from perpend.embedding.pairs import AllPairs
from perpend.embedding.sources import Condensed, Square

# Shortest paths are found from this many objects at most, and fewer where the pairs are many.
_MOST_PIVOTS = 50
_PIVOT_PAIRS = 3e7

# A matrix with few gaps needs no search for paths: one of this many near partners bridges each.
_STOPS = 64

# A start needs the principal axes only roughly, but for a few objects all are found sooner.
_ROUGHLY, _FULLY_DECOMPOSED = 1e-2, 100

# Gaps are filled this many times, from axes precise enough to show a faint one.
_COMPLETIONS, _CLOSELY = 15, 1e-7

# Coincident points and flat axes are shaken by this share of the map's size.
_SHAKE = 1e-4


def principal_start(pairs: AllPairs, dims: int) -> Floats:
    """Return the classical map, or where there are gaps, that of the shortest paths."""
    if pairs.complete:
        return _classical(pairs.delta, dims, _ROUGHLY)
    delta = Condensed(pairs.delta.values, pairs.count)
    pivots, paths = _far_apart(
        partial(_by_one_stop, delta), delta.count, max(_MOST_PIVOTS, 4 * dims + 4)
    )
    if np.isnan(paths).any():
        return path_start(Links.measured(delta, None), dims)
    return _projected(pivots, paths, dims)


def completed_start(pairs: AllPairs, y: Floats) -> Floats:
    """Fill the gaps with the distances on the map `y`, take the classical map, and repeat.

    A descent cannot carry points across the long axis of a thin map; an eigenvector can.
    """
    values = pairs.delta.values.astype(float)
    gaps = np.flatnonzero(np.isnan(values))
    first, second = pairs.delta.ends(gaps)
    for _ in range(_COMPLETIONS):
        values[gaps] = np.linalg.norm(y[first] - y[second], axis=1)
        y = _classical(Condensed(values, pairs.count), y.shape[1], _CLOSELY)
    return y


def _classical(delta: Condensed, dims: int, tolerance: float) -> Floats:
    whole = delta.count <= _FULLY_DECOMPOSED
    return classical_scaling(delta, dims, whole_spectrum=whole, tolerance=tolerance).coordinates


def path_start(links: Links, dims: int) -> Floats:
    """Return a classical map of the shortest paths from a few pivots that lie far apart."""
    from scipy.sparse.csgraph import dijkstra

    affordable = min(_MOST_PIVOTS, int(_PIVOT_PAIRS / max(len(links.delta), 1)))
    pivots, paths = _far_apart(
        lambda i: dijkstra(links.graph, indices=i), links.count, max(affordable, 4 * dims + 4)
    )
    paths = np.minimum(paths, paths.max(where=np.isfinite(paths), initial=0.0))  # In a sample.
    y = _projected(pivots, paths, dims)
    d = links.lengths(y)
    return y * float(d @ links.delta / (d @ d) if d.any() else 1.0)


def _by_one_stop(delta: Condensed, i: int) -> Floats:
    """Return δ from object `i`, with each gap bridged by way of a near partner if one can."""
    row: Floats = delta.between(np.array([i]), slice(None))[0]
    stops, gaps = np.argsort(row)[:_STOPS], np.flatnonzero(np.isnan(row))
    row[gaps] = np.fmin.reduce(row[stops, None] + delta.between(stops, gaps))
    return row


def _far_apart(paths_from: Callable[[int], Floats], count: int, most: int) -> tuple[Ints, Floats]:
    """Return pivots, each the furthest from those before it, and their paths to all objects."""
    paths = np.empty((min(count, most), count))
    pivots, remoteness = np.empty(len(paths), np.intp), np.full(count, np.inf)
    for k, row in enumerate(paths):
        progress.report("Finding shortest paths", k, len(paths))
        pivots[k] = remoteness.argmax()
        row[:] = paths_from(pivots[k])
        np.minimum(remoteness, row, out=remoteness)
    return pivots, paths


def _projected(pivots: Ints, paths: Floats, dims: int) -> Floats:
    among = Square(paths[:, pivots]).condensed(np.float64)
    return classical_scaling(among, dims, whole_spectrum=True).projection.apply(paths.T**2)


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
