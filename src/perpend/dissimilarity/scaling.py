"""Bringing columns of different units to one scale. NaN is a gap, and stays one."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from perpend.arrays import Bools, Floats
from perpend.parallel import map_blocks, spans

Scale = Literal["standard", "none", "range", "robust"]
SCALES: tuple[Scale, ...] = get_args(Scale)

# A block of this many cells, with its temporaries, stays in the second-level cache.
_BLOCK_CELLS = 1 << 16


@dataclass(frozen=True)
class Scaling:
    """z = (x − centre) / spread, for each column. A `constant` column has spread 1."""

    centre: Floats
    spread: Floats
    constant: Bools

    def apply(self, values: Floats) -> Floats:
        """Return the scaled rows in C order: a new array, unless nothing would change."""
        if not self.centre.any() and (self.spread == 1).all():
            return np.ascontiguousarray(values)
        scaled = np.empty(values.shape)

        def work(rows: slice) -> None:
            np.subtract(values[rows], self.centre, out=scaled[rows])
            scaled[rows] /= self.spread

        map_blocks(work, _row_blocks(values))
        return scaled


def fit_scaling(values: Floats, scale: Scale, categorical: Bools | None = None) -> Scaling:
    """Measure each column of `values` (n, p) over its present cells.

    | scale    | centre  | spread                                                    |
    | standard | mean    | standard deviation, with n − 1                            |
    | range    | minimum | maximum − minimum                                         |
    | robust   | median  | interquartile range, or the deviation where that is zero  |
    | none     | 0       | 1                                                         |

    `categorical` columns hold codes, which are left as they are. Every column has a value.
    """
    low, high = _extremes(values)
    constant = low == high
    if scale == "standard":
        centre, spread = _mean_and_deviation(values, low, high)
    elif scale == "robust":
        first, centre, third = np.array(map_blocks(_quartiles, list(values.T))).T
        spread = third - first
        if not spread.all():
            spread = np.where(spread > 0, spread, _mean_and_deviation(values, low, high)[1])
    elif scale == "range":
        centre, spread = low, high - low
    else:
        centre, spread = np.zeros_like(low), np.ones_like(low)
    codes = np.zeros_like(constant) if categorical is None else categorical
    return Scaling(np.where(codes, 0.0, centre), np.where(codes | constant, 1.0, spread), constant)


def _row_blocks(values: Floats) -> list[slice]:
    return spans(len(values), max(16, _BLOCK_CELLS // max(1, values.shape[1])))


def _extremes(values: Floats) -> tuple[Floats, Floats]:
    def work(rows: slice) -> tuple[Floats, Floats]:
        columns = np.ascontiguousarray(values[rows].T)
        return np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)

    lows, highs = zip(*map_blocks(work, _row_blocks(values)), strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


def _mean_and_deviation(values: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Merge the blocks' means and sums of squares, in units where no square can overflow."""
    unit = np.where(high > low, high / 2 - low / 2, 1.0)

    def work(rows: slice) -> tuple[Floats, Floats, Floats]:
        columns = np.subtract(values[rows].T, low[:, None], order="C")
        columns /= unit[:, None]
        present = columns == columns
        np.fmax(columns, 0.0, out=columns)  # Only the gaps change: no value is below the minimum.
        count = np.count_nonzero(present, axis=1)
        mean = columns.sum(axis=1) / np.maximum(count, 1)
        columns -= mean[:, None]
        columns *= present
        return count, mean, np.einsum("ij,ij->i", columns, columns)

    counts, means, squares = np.array(map_blocks(work, _row_blocks(values))).swapaxes(0, 1)
    count = counts.sum(axis=0)
    mean = (counts * means).sum(axis=0) / count
    square = (squares + counts * (means - mean) ** 2).sum(axis=0)
    return low + unit * mean, unit * np.sqrt(square / np.maximum(count - 1, 1))


def _quartiles(column: Floats) -> Floats:
    return np.quantile(column[~np.isnan(column)], [0.25, 0.5, 0.75])
