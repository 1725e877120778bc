"""The distance between rows of numbers and categories, with gaps and column weights.

    d²(a, b) = (wanted / shared) · Σⱼ wⱼ · min((aⱼ − bⱼ)², capⱼ)

The sum runs over the columns that both rows have, and `shared` is their total weight. Categories
are whole-number codes with a cap of 1, so any mismatch adds wⱼ; numbers have no cap. Between the
rows of a map, `wanted` is the weight of all columns. From a row to its donors, it is the weight
of the columns that the row has. Rows that share no column have no distance: NaN.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from perpend.arrays import Bools, Floats, Ints
from perpend.kernels import inline_kernel, vector_kernel
from perpend.parallel import map_blocks, spans

Reals = NDArray[Any]  # float64 or float32.

_TILE = 256  # Rows that are measured at once; their running sums stay in the first-level cache.
_BLOCK_TERMS = 1 << 23  # A few milliseconds of work.


@dataclass(frozen=True)
class Metric:
    """How each column counts: its weight, and the cap on its squared difference."""

    weights: Floats
    caps: Floats

    @classmethod
    def of(cls, categorical: Bools, weights: Floats | None = None) -> Self:
        """Return the metric of columns that are `categorical` or not. Weights default to 1."""
        weights = np.ones(len(categorical)) if weights is None else np.array(weights, dtype=float)
        return cls(weights, np.where(categorical, 1.0, np.inf))


@inline_kernel
def term(difference: float, weight: float, cap: float) -> tuple[float, float]:
    """Return what one column adds to the sum and to the shared weight. A gap adds nothing."""
    square, present = difference * difference, difference == difference
    added = weight * (square if square < cap else cap)
    return added if present else 0.0, weight if present else 0.0


@inline_kernel
def shared_squares(
    a: Floats, i: int, b: Floats, k: int, weights: Floats, caps: Floats
) -> tuple[float, float]:
    """Return the sum, and the shared weight, between row `i` of `a` and row `k` of `b`."""
    total = shared = 0.0
    for j in range(len(weights)):
        square, weight = term(a[i, j] - b[k, j], weights[j], caps[j])
        total += square
        shared += weight
    return total, shared


@inline_kernel
def tile_squares(
    row: Floats, tile: Floats, weights: Floats, caps: Floats, totals: Floats, shared: Floats
) -> None:
    """Write the sums and shared weights between `row` (p,) and the rows of `tile` (p, m)."""
    for k in range(tile.shape[1]):
        totals[k] = shared[k] = 0.0
    for j in range(len(row)):
        value, weight, cap = row[j], weights[j], caps[j]
        if value == value and weight:
            for k in range(tile.shape[1]):
                square, counted = term(value - tile[j, k], weight, cap)
                totals[k] += square
                shared[k] += counted


def as_tiles(rows: Reals, size: int = _TILE) -> Reals:
    """Return `rows` (n, p) as tiles (⌈n / size⌉, p, size), padded with empty rows."""
    tiles = np.full((-(-len(rows) // size), rows.shape[1], size), np.nan, rows.dtype)
    whole, rest = divmod(len(rows), size)
    tiles[:whole] = rows[: whole * size].reshape(whole, size, rows.shape[1]).swapaxes(1, 2)
    tiles[whole:, :, :rest] = rows[whole * size :].T
    return tiles


def cross_distances(
    rows: Floats, others: Floats, metric: Metric, dtype: DTypeLike = np.float64
) -> Reals:
    """Return the distances (n, m) from each of `rows` (n, p) to each of `others` (m, p).

    A distance depends on its two rows alone, to the last bit.
    """
    n, m = len(rows), len(others)
    distances = np.empty(n * m, dtype)
    _measure(rows, others, metric, np.zeros(n, np.intp), np.arange(n) * m, distances)
    return distances.reshape(n, m)


def condensed_distances(rows: Floats, metric: Metric, dtype: DTypeLike = np.float64) -> Reals:
    """Return the distances of all pairs i < k, in the order of SciPy's `pdist`.

    The arithmetic is float64 whatever the `dtype` of the result.
    """
    n = len(rows)
    i = np.arange(n)
    distances = np.empty(n * (n - 1) // 2, dtype)
    _measure(rows, rows, metric, i + 1, i * n - (i + 1) * (i + 2) // 2, distances)
    return distances


def _plain(rows: Floats) -> Floats:
    """Return `rows` as the one array type for which the kernels are compiled."""
    return np.require(rows, np.float64, ["C", "W"])


def _measure(
    rows: Floats,
    others: Floats,
    metric: Metric,
    firsts: Ints,
    offsets: Ints,
    distances: Reals,
) -> None:
    """Set `distances[offsets[i] + k]` for each row i and each other row k from `firsts[i]` on."""
    tiles = as_tiles(np.asarray(others, np.float64))

    def work(block: slice) -> None:
        _block(
            _plain(rows[block]),
            tiles,
            len(others),
            metric.weights,
            metric.caps,
            firsts[block],
            offsets[block],
            distances,
        )

    map_blocks(work, spans(len(rows), max(16, _BLOCK_TERMS // max(1, tiles.size))))


@vector_kernel
def _block(
    rows: Floats,
    tiles: Floats,
    count: int,
    weights: Floats,
    caps: Floats,
    firsts: Ints,
    offsets: Ints,
    distances: Reals,
) -> None:
    wanted = 0.0
    for weight in weights:
        wanted += weight
    totals, shared = np.empty(_TILE), np.empty(_TILE)
    for t in range(firsts[0] // _TILE, len(tiles)):
        start = t * _TILE
        for i in range(len(rows)):
            tile_squares(rows[i], tiles[t], weights, caps, totals, shared)
            for k in range(_TILE):
                totals[k] = np.sqrt(totals[k] * wanted / shared[k])
            first, last = max(firsts[i], start), min(count, start + _TILE)
            source, target = totals[first - start :], distances[offsets[i] + first :]
            for k in range(last - first):
                target[k] = source[k]
