"""A least-squares fit as a projection. With weights, A and y stand for √w·A and √w·y."""

import math
from dataclasses import dataclass
from functools import cached_property
from operator import add

import numpy as np
from numpy.typing import ArrayLike

from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.linear.factor import Factor
from perpend.linear.moments import Block, shifted
from perpend.parallel import serial_blas
from perpend.regression.rows import HeldRows

# An n × n matrix of this many rows takes 200 MB.
MOST_MATRIX_ROWS = 5000


@dataclass(frozen=True)
class Split:
    """Pythagoras: the squared lengths total = explained + residual."""

    total: float
    explained: float
    residual: float


@dataclass(frozen=True, repr=False, eq=False)
class Projector:
    """P = QQᵀ, or I − P if `complement`. `projector @ v` applies it without forming n × n."""

    _geometry: "Geometry"
    complement: bool

    __array_ufunc__ = None  # Makes NumPy leave `v @ projector` to `__rmatmul__`.

    @property
    def shape(self) -> tuple[int, int]:
        return self._geometry.count, self._geometry.count

    @property
    def trace(self) -> int:
        """The dimension of the space projected on."""
        rank = self._geometry.rank
        return self._geometry.count - rank if self.complement else rank

    def __matmul__(self, vectors: ArrayLike) -> Floats:
        v = np.asarray(vectors, dtype=np.float64)
        if v.ndim not in (1, 2) or len(v) != self.shape[0]:
            raise InputError(f"The projector needs {self.shape[0]:,} rows, not shape {v.shape}.")
        inside = self._geometry.vectors(self._geometry.coordinates(v))
        return v - inside if self.complement else inside

    def __rmatmul__(self, vectors: ArrayLike) -> Floats:
        return (self @ np.asarray(vectors).T).T

    def matrix(self) -> Floats:
        """Return the n × n matrix, if it is small."""
        _check_small(self.shape[0], "Apply the projector to vectors with @ instead.")
        q = self._geometry.column_space
        return np.eye(len(q)) - q @ q.T if self.complement else q @ q.T

    def __array__(self, dtype: None = None, copy: None = None) -> Floats:
        return self.matrix()

    def __repr__(self) -> str:
        return f"Projector on {self.trace:,} of {self.shape[0]:,} dimensions"


@dataclass(frozen=True, repr=False, eq=False)
class Geometry:
    """ŷ = Aθ̂ is the point of A's column space nearest to y. Bases are orthonormal columns."""

    _rows: HeldRows
    _factor: Factor

    @property
    def count(self) -> int:
        return self._rows.count

    @property
    def rank(self) -> int:
        return self._factor.rank

    @property
    def projector(self) -> Projector:
        """The hat matrix P, which gives ŷ."""
        return Projector(self, complement=False)

    @property
    def residual_projector(self) -> Projector:
        """I − P, which gives r."""
        return Projector(self, complement=True)

    @cached_property
    def design(self) -> Floats:
        """A, (n, k), aliased columns included."""
        zero, columns = np.zeros(self._rows.width), self._columns
        return self._rows.gather(lambda block: shifted(block, zero)[columns], len(zero[columns])).T

    @cached_property
    def response(self) -> Floats:
        """y, (n,)."""
        zero = np.zeros(self._rows.width)
        return self._rows.gather(lambda block: shifted(block, zero)[-1], 1).ravel()

    @property
    def pythagoras(self) -> Split:
        """|y|² = |ŷ|² + |r|²."""
        return _split(self._triangle[:, -1], self._factor.residual_length)

    @property
    def centred(self) -> Split:
        """The split about the mean of y that R² uses; about 0 without an intercept."""
        return _split(self._factor.triangle[1:-1, -1], self._factor.residual_length)

    @property
    def angle(self) -> float:
        """φ in radians between centred y and ŷ, so that R² = cos²φ."""
        split = self.centred
        if not split.total:
            return math.nan
        return math.atan2(math.sqrt(split.residual), math.sqrt(split.explained))

    @cached_property
    def column_space(self) -> Floats:
        """Q, (n, rank): the fitted values that the model can give."""
        return self._rows.gather(self._q, self.rank).T

    @cached_property
    def left_null_space(self) -> Floats:
        """(n, n − rank): the possible residuals. Each column is a condition equation, bᵀA = 0."""
        _check_small(self.count, "Apply residual_projector to vectors with @ instead.")
        return np.linalg.qr(self.column_space, mode="complete")[0][:, self.rank :]

    @property
    def row_space(self) -> Floats:
        """(k, rank): the combinations of coefficients that the data determines."""
        return self._coefficient_axes[:, len(self._factor.aliased) :]

    @property
    def null_space(self) -> Floats:
        """(k, k − rank): the changes of coefficients that leave ŷ as it is."""
        return self._coefficient_axes[:, : len(self._factor.aliased)]

    @property
    def shortest(self) -> Floats:
        """A⁺y: the shortest of all coefficient vectors that give ŷ."""
        estimates = self._factor.estimates[self._columns.start :]
        return estimates - self.null_space @ (estimates @ self.null_space)

    def bowl(self, coefficients: ArrayLike) -> Floats:
        """Return S(θ) = S_min + |R(θ − θ̂)|² for one θ, or for each along the last axis."""
        theta = np.asarray(coefficients, dtype=np.float64)
        estimates = self._factor.estimates[self._columns.start :]
        if theta.shape[-1:] != estimates.shape:
            raise InputError(f"The bowl needs {len(estimates)} coefficients, not {theta.shape}.")
        rise = (theta - estimates) @ self._triangle[:, self._columns].T
        total: Floats = np.add(self._factor.residual_length**2, (rise**2).sum(axis=-1))
        return total

    @serial_blas()
    def coordinates(self, vectors: Floats) -> Floats:
        """Return Qᵀv for one vector of n rows, or for each column of several."""
        return self._rows.fold(lambda block: self._q(block) @ vectors[block.span], add)

    @serial_blas()
    def vectors(self, coordinates: Floats) -> Floats:
        """Return Qc: the vectors of the column space that have these coordinates."""
        return np.concatenate(list(self._rows.each(lambda block: self._q(block).T @ coordinates)))

    def __repr__(self) -> str:
        return (
            f"A projection from {self.count:,} dimensions on {self.rank:,}, "
            f"at an angle of {math.degrees(self.angle):.3g}°"
        )

    def _q(self, block: Block) -> Floats:
        return self._factor.whitener @ shifted(block, self._factor.shift)

    @property
    def _columns(self) -> slice:
        return slice(0 if self._factor.intercept else 1, -1)

    @property
    def _triangle(self) -> Floats:
        """Qᵀ[1 X y] for the columns as given, of which only the constant's line feels the shift."""
        factor = self._factor
        return factor.triangle[:-1] + np.outer(factor.triangle[:-1, 0], factor.shift)

    @cached_property
    def _coefficient_axes(self) -> Floats:
        relations = self._factor.unshifted[self._factor.aliased][:, self._columns]
        return np.linalg.qr(relations.T, mode="complete")[0]


def _split(effects: Floats, residual_length: float) -> Split:
    explained, residual = float(effects @ effects), residual_length * residual_length
    return Split(explained + residual, explained, residual)


def _check_small(count: int, remedy: str) -> None:
    if count > MOST_MATRIX_ROWS:
        raise InputError(
            f"That matrix would have about {count:,} × {count:,} entries, and the limit is "
            f"{MOST_MATRIX_ROWS:,} rows. {remedy}"
        )
