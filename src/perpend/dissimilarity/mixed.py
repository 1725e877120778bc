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

from perpend.arrays import Bools, Floats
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
def _tile_squares(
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
    distances = np.empty((len(rows), len(others)), dtype)
    tiles = as_tiles(np.asarray(others, np.float64))

    def work(block: slice) -> None:
        # The kernel is compiled for this one type of array.
        plain = np.require(rows[block], np.float64, ["C", "W"])
        _block(plain, tiles, metric.weights, metric.caps, distances[block])

    map_blocks(work, spans(len(rows), max(16, _BLOCK_TERMS // max(1, tiles.size))))
    return distances


@vector_kernel
def _block(rows: Floats, tiles: Floats, weights: Floats, caps: Floats, distances: Reals) -> None:
    wanted = 0.0
    for weight in weights:
        wanted += weight
    totals, shared = np.empty(_TILE), np.empty(_TILE)
    for t in range(len(tiles)):
        for i in range(len(rows)):
            _tile_squares(rows[i], tiles[t], weights, caps, totals, shared)
            for k in range(_TILE):
                totals[k] = np.sqrt(totals[k] * wanted / shared[k])
            target = distances[i, t * _TILE : (t + 1) * _TILE]
            for k in range(len(target)):
                target[k] = totals[k]
