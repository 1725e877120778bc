"""The triangular factor of a least-squares problem, found from its moments alone."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from perpend import progress
from perpend.arrays import Bools, Floats, Ints
from perpend.kernels import kernel
from perpend.linear.extended import eliminate, unpack
from perpend.linear.moments import PLAIN, Moments

# Pivots times p² for one call of the kernel: a fraction of a second, so that Ctrl-C is heard.
_WORK_AT_ONCE = 200_000_000
# From this many columns on, LAPACK's blocked Cholesky is worth trying before the kernel.
_WIDE = 150
# `hypot` is much slower than squaring, which matters from about this many cells.
_FEW_TO_SQUARE = 1000
# A part of a relation this much smaller than the rest is rounding: half of float64's digits.
_NEGLIGIBLE = 1e-8


class NotFiniteError(ArithmeticError):
    """The rows hold a gap, an infinity, or a number too large to square."""


@dataclass(frozen=True)
class Factor:
    """√W·[1 X y] = QR, over the columns that do not depend on earlier ones.

    Columns are numbered as in a block, and `basis` lists the model's independent ones. For those,
    row j of `combinations` turns a shifted row of data into its entry of Q. For a dependent
    column it gives the relation that is zero, and for y, the last, it gives the residual.
    `unshifted` does the same for rows as given. `triangle` is the R of the shifted columns.
    """

    moments: Moments
    intercept: bool
    basis: Ints
    combinations: Floats
    unshifted: Floats
    triangle: Floats

    @property
    def rank(self) -> int:
        return len(self.basis)

    @property
    def shift(self) -> Floats:
        return self.moments.origin.shift

    @property
    def aliased(self) -> Ints:
        """The model's columns that depend on earlier ones."""
        return np.setdiff1d(np.arange(0 if self.intercept else 1, len(self.shift) - 1), self.basis)

    @property
    def whitener(self) -> Floats:
        """R⁻ᵀ, (rank, p): its product with shifted rows is Qᵀ."""
        return self.combinations.take(self.basis, axis=0)

    @property
    def root(self) -> Floats:
        """B, (rank, p − 1), with BᵀB = (AᵀWA)⁻¹ and θ̂ = Bᵀ·effects."""
        return self.unshifted.take(self.basis, axis=0)[:, :-1]

    @property
    def effects(self) -> Floats:
        """Qᵀy. The square of each is what its column adds to the explained sum of squares."""
        return self.triangle[:, -1].take(self.basis)

    @property
    def estimates(self) -> Floats:
        """θ̂, (p − 1,), with 0 for each column outside the basis."""
        return 0.0 - self.unshifted[-1, :-1]

    @property
    def residual_length(self) -> float:
        """|r|, which is exactly 0 where rounding alone could have left it."""
        return float(self.triangle[-1, -1])

    def lengths(self) -> tuple[Floats, Floats]:
        """Return the length of each weighted column: as shifted, and as given."""
        shifted, given = _lengths(self.moments)
        return shifted / self.moments.origin.scale, given / self.moments.origin.scale

    def spreads(self) -> Floats:
        """Return each column's length about its mean, or about 0 without an intercept."""
        return lengths_of(self.triangle[1:])

    def leverage(self, values: Floats) -> Floats:
        """Return aᵀ(AᵀWA)⁻¹a for each row a of a block's values: its leverage per unit weight."""
        q = self.whitener @ (values - self.shift[:, None])
        return np.asarray(np.einsum("ji,ji->i", q, q))

    def relation(self, column: int) -> Floats:
        """Return the multiples of earlier columns that add up to an aliased `column`."""
        multipliers = np.append(-self.unshifted[column, :column], 0.0)
        spreads, given = self.spreads(), self.lengths()[1]
        sizes = np.abs(multipliers) * spreads[: column + 1]
        multipliers[1:][sizes[1:] <= _NEGLIGIBLE * sizes.max()] = 0.0
        if spreads[column] <= self.moments.precision.columns * given[column]:
            multipliers[1:] = 0.0
            multipliers[0] = self.shift[column] + self.triangle[0, column] / given[0]
        terms = np.abs(multipliers) * given[: column + 1]
        return np.where(terms > 1e-4 * _NEGLIGIBLE * terms.max(), multipliers, 0.0) + 0.0

    def breaks_relations(self, values: Floats) -> Bools:
        """Tell which rows of a block's values depart from a relation among the fitted columns."""
        relations, z = self.combinations[self.aliased], values - self.shift[:, None]
        typical = self.lengths()[0] / math.sqrt(self.moments.high[0, 0])
        slack = _NEGLIGIBLE * (np.abs(z) + typical[:, None]) + 1e-14 * np.abs(values)
        return np.asarray((np.abs(relations @ z) > np.abs(relations) @ slack).any(axis=0))

    def centred_lengths(self) -> Floats:
        """Return each column's length about its mean, whether or not there is an intercept."""
        high = self.moments.high
        squares = np.maximum(high.diagonal() - high[0] / high[0, 0] * high[0], 0.0)
        return np.asarray(np.sqrt(squares) / self.moments.origin.scale)

    def growth(self) -> Floats:
        """Return, for each basis column and then y, how much elimination magnifies errors in G.

        It is Σᵢ Tⱼᵢ²Gᵢᵢ / Dⱼ: the size of the terms that cancel, over what is left of them.
        """
        rows = self.combinations[[*self.basis, -1]] * self.lengths()[0]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            rows[-1] /= self.residual_length
            return np.asarray((rows**2).sum(axis=1))

    def digits(self) -> float:
        """Return a low estimate of the correct digits in the least accurate coefficient.

        To first order δθ = A⁺(δy − δA·θ) + (AᵀA)⁻¹δAᵀr from rounding the columns, plus
        (AᵀA)⁻¹δG·θ from rounding their products. A coefficient that is 0 to within a negligible
        error has no digits to count, and is passed over.
        """
        precision, (shifted, given) = self.moments.precision, self.lengths()
        root = self.root * given[:-1]
        sizes = np.abs(self.unshifted[-1]) * given
        error = precision.columns * (
            lengths_of(root) * sizes.sum()
            + np.abs(root.T @ root).sum(axis=1) * self.residual_length
        ) + precision.products * (
            np.abs(root.T @ (self.whitener * shifted)).sum(axis=1)
            * (np.abs(self.combinations[-1]) @ shifted)
        )
        counts = (error > 0) & ((sizes[:-1] > error) | (error > 1e-10 * given[-1]))
        correct = (sizes[:-1][counts] / error[counts]).min(initial=1e14)
        return math.floor(10 * math.log10(max(correct, 1.0))) / 10


def lengths_of(columns: Floats) -> Floats:
    """Return the length of each column, without the overflow that squaring could cause."""
    if columns.size > _FEW_TO_SQUARE:
        squares = np.einsum("ij,ij->j", columns, columns)
        if squares.min() > 1e-280 and squares.max() < 1e280:
            return np.asarray(np.sqrt(squares))
    return np.asarray(np.hypot.reduce(columns, axis=0, initial=0.0))


def factorise(moments: Moments, *, intercept: bool, penalised: bool = False) -> Factor:
    """Factor the merged summary, taking the columns in order and skipping dependent ones.

    No more columns are kept than there are rows, unless the moments are `penalised`.
    """
    size = len(moments.high)
    shifted, given = _lengths(moments)
    if not math.isfinite(given.sum()):
        raise NotFiniteError
    noise = moments.precision.columns * given + math.sqrt(moments.precision.products) * shifted
    most = size if penalised else moments.count
    wide = size >= _WIDE and moments.precision == PLAIN and size <= most
    high, low, kept = (wide and _by_lapack(moments, noise, intercept)) or _by_kernel(
        moments, noise, intercept, most
    )
    parts = np.zeros((3, size, size))
    unpack(high, low, kept, moments.origin.shift, moments.origin.scale, parts)
    return Factor(moments, intercept, kept[:-1].nonzero()[0], parts[0], parts[1], parts[2])


def _by_kernel(
    moments: Moments, noise: Floats, intercept: bool, most: int
) -> tuple[Floats, Floats, Bools]:
    size = len(noise)
    high, low = np.zeros((size, size)), np.zeros((size, size))
    _copy_upper(moments.high, moments.low, high, low)
    kept = np.zeros(size, dtype=np.bool_)
    step = max(1, _WORK_AT_ONCE // size**2)
    for start in range(0 if intercept else 1, size, step):
        eliminate(high, low, noise, kept, most, start, min(start + step, size))
        if step < size:
            progress.report("Factoring", min(start + step, size), size)
    return high, low, kept


def _by_lapack(
    moments: Moments, noise: Floats, intercept: bool
) -> tuple[Floats, Floats, Bools] | None:
    """Return what `eliminate` would, in plain precision, unless a column might be dependent."""
    first = 0 if intercept else 1
    triangle, failed = lapack.dpotrf((moments.high + moments.low)[first:, first:])
    if failed:
        return None
    inverse, _ = lapack.dtrtri(triangle)
    if (noise[first:] @ np.abs(inverse)).max() >= 1:
        return None
    high = np.zeros_like(moments.high)
    high[first:, first:] = np.diag(triangle)[:, None] * (triangle + np.tril(inverse.T, -1))
    return high, np.zeros_like(high), np.arange(len(high)) >= first


@kernel
def _copy_upper(from_high: Floats, from_low: Floats, high: Floats, low: Floats) -> None:
    for i in range(len(high)):
        for j in range(i, len(high)):
            high[i, j] = from_high[i, j] + from_low[i, j]
            low[i, j] = from_low[i, j] - (high[i, j] - from_high[i, j])


def _lengths(moments: Moments) -> tuple[Floats, Floats]:
    """Return the scaled columns' lengths as shifted, and a close upper bound on them as given."""
    shifted = np.sqrt(moments.high.diagonal())
    return shifted, shifted + np.abs(moments.origin.shift * moments.origin.scale) * float(
        shifted[0]
    )
