"""Blocks of rows, and the summaries of them that merge into one least-squares problem.

A block holds p = k + 2 columns: the constant 1, the k columns of the model, and the response.
Its summary is the weighted cross-product of those columns. The constant is there whether or not
the model has an intercept, so that every model is indexed alike.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from perpend.arrays import Floats
from perpend.kernels import kernel
from perpend.linear.extended import add_cross_product

# Columns whose size is beyond this, or below its inverse, are rescaled before they are squared.
_EXTREME = 1e60
_UNWEIGHTED = np.empty(0)


@dataclass(frozen=True)
class Block:
    """Consecutive rows, stored by column: `values` is (p, m), and may be overwritten.

    `weights` are positive, or `None` for all 1. `span` places the rows among all that are used.
    """

    values: Floats
    weights: Floats | None
    span: slice


@dataclass(frozen=True)
class Origin:
    """Columns are summarised as (x − shift)·scale. Summaries merge only if they share this."""

    shift: Floats
    scale: Floats


@dataclass(frozen=True)
class Precision:
    """Bounds on the relative error that a way of summarising adds to `columns` and `products`."""

    columns: float
    products: float


# Measured errors are at least ten times smaller than these. Every precision allows for a rounding
# or two of each value, which reading and transforming the input has already made.
PLAIN = Precision(columns=2.0**-51, products=1e-14)
EXTENDED = Precision(columns=2.0**-51, products=1e-27)
ORTHOGONAL = Precision(columns=2.0**-48, products=1e-27)


@dataclass(frozen=True)
class Moments:
    """All that a fit needs of some rows: the upper triangle of ZᵀWZ, as `high` + `low`."""

    origin: Origin
    precision: Precision
    count: int
    log_weights: float
    high: Floats
    low: Floats

    def merge(self, other: "Moments") -> "Moments":
        """Return the summary of both sets of rows. No digit is lost, however many are merged."""
        with np.errstate(invalid="ignore", over="ignore"):
            high = self.high + other.high
            part = high - self.high
            low = (self.high - (high - part)) + (other.high - part) + (self.low + other.low)
        count, log_weights = self.count + other.count, self.log_weights + other.log_weights
        return Moments(self.origin, self.precision, count, log_weights, high, low)

    def select(self, columns: list[int]) -> "Moments":
        """Return the summary of `columns`, in that order."""
        high, low = (
            np.triu((part + np.triu(part, 1).T)[np.ix_(columns, columns)])
            for part in (self.high, self.low)
        )
        origin = Origin(self.origin.shift[columns], self.origin.scale[columns])
        return replace(self, origin=origin, high=high, low=low)


def choose_origin(sample: Block, *, intercept: bool, exact: bool) -> Origin:
    """Return an origin among the `sample`'s values, or 0 where no intercept could absorb a shift.

    With `exact`, a column is shifted only if that rounds nothing. By Sterbenz's lemma this holds
    for values within a factor of 2 of the shift, and other columns are near enough to 0 already.
    """
    shift, scale = np.zeros(len(sample.values)), np.empty(len(sample.values))
    _find_origin(sample.values, intercept, exact, shift, scale)
    return Origin(shift, scale)


@kernel
def _find_origin(
    values: Floats, intercept: bool, exact: bool, shift: Floats, scale: Floats
) -> None:
    rows = values.shape[1]
    for j in range(len(values)):
        mean = largest = 0.0
        smallest = np.inf
        for i in range(rows):
            size = abs(values[j, i])
            mean += values[j, i] / rows
            largest = size if size > largest else largest
            smallest = size if size < smallest else smallest
        extreme = largest > _EXTREME or 1e-300 < largest < 1 / _EXTREME
        scale[j] = 2.0 ** -np.floor(np.log2(largest)) if extreme else 1.0
        if j and rows and intercept and (not exact or largest <= 2 * smallest <= 2.5 * abs(mean)):
            shift[j] = values[j, 0]
            for i in range(rows):
                if abs(values[j, i] - mean) < abs(shift[j] - mean):
                    shift[j] = values[j, i]


def shifted(block: Block, shift: Floats) -> Floats:
    """Overwrite the block's values with √w·(x − shift), and return them."""
    return _standardised(block, Origin(shift, np.ones(len(shift))))


def _standardised(block: Block, origin: Origin) -> Floats:
    roots = _UNWEIGHTED if block.weights is None else np.sqrt(block.weights)
    _standardise(block.values, origin.shift, origin.scale, roots)
    return block.values


@kernel
def _standardise(values: Floats, shift: Floats, scale: Floats, roots: Floats) -> None:
    for j in range(len(values)):
        column, centre, factor = values[j], shift[j], scale[j]
        for i in range(len(column)):
            column[i] = (column[i] - centre) * factor
        for i in range(len(roots)):
            column[i] *= roots[i]


def summarise(block: Block, origin: Origin, precision: Precision) -> Moments:
    """Return the block's cross-product, in PLAIN or EXTENDED precision."""
    z = _standardised(block, origin)
    return Moments(origin, precision, z.shape[1], _log_weights(block), *_product(z, precision))


def _product(z: Floats, precision: Precision) -> tuple[Floats, Floats]:
    high, low = np.zeros((len(z), len(z))), np.zeros((len(z), len(z)))
    if precision == PLAIN:
        with np.errstate(invalid="ignore", over="ignore"):
            np.matmul(z, z.T, out=high)
    else:
        add_cross_product(z, high, low, np.empty(len(z)))
    return high, low


def _log_weights(block: Block) -> float:
    return 0.0 if block.weights is None else float(np.log(block.weights).sum())


@dataclass(frozen=True)
class Rotated:
    """Rows reduced by orthogonal transformations to at most p `rows` with the same ZᵀWZ.

    They are the R of a Householder QR or, with `by_svd`, the ΣVᵀ of an SVD.
    """

    origin: Origin
    by_svd: bool
    count: int
    log_weights: float
    rows: Floats

    def merge(self, other: "Rotated") -> "Rotated":
        """Return the reduction of both sets of rows."""
        rows = _reduced(np.vstack([self.rows, other.rows]), self.by_svd)
        count, log_weights = self.count + other.count, self.log_weights + other.log_weights
        return Rotated(self.origin, self.by_svd, count, log_weights, rows)

    def moments(self) -> Moments:
        """Square the reduced rows in extended precision, which adds no error to theirs."""
        product = _product(np.ascontiguousarray(self.rows.T), EXTENDED)
        return Moments(self.origin, ORTHOGONAL, self.count, self.log_weights, *product)


def rotate(block: Block, origin: Origin, by_svd: bool) -> Rotated:
    """Return the block's orthogonal reduction."""
    z = _standardised(block, origin)
    return Rotated(origin, by_svd, z.shape[1], _log_weights(block), _reduced(z.T, by_svd))


def _reduced(rows: Floats, by_svd: bool) -> Floats:
    if not math.isfinite(np.abs(rows).max(initial=0.0)):
        return np.full((1, rows.shape[1]), np.nan)
    if not by_svd:
        return np.asarray(np.linalg.qr(rows, mode="r"), dtype=np.float64)
    # An SVD is accurate only relative to the largest column, so all are given one length first.
    lengths = np.linalg.norm(rows, axis=0)
    _, sizes, directions = np.linalg.svd(rows / np.where(lengths, lengths, 1), full_matrices=False)
    return np.asarray(sizes[:, None] * directions * lengths, dtype=np.float64)
