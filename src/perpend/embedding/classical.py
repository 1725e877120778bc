"""Torgerson's classical scaling: the leading eigenvectors of B = −½·J·Δ²·J, with J the centring."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from perpend import progress
from perpend.arrays import Floats
from perpend.embedding.pairs import row_blocks
from perpend.embedding.sources import Condensed, Reals, row_start
from perpend.kernels import vector_kernel
from perpend.parallel import map_blocks

# An eigenvalue below this share of the largest is rounding error, and its axis is left flat.
_ROUNDING = 1e-13

# Lanczos stops when |Bv − λv| is this share of the largest λ, or after this many blocks.
_RESIDUAL = 1e-10
_MOST_KRYLOV_BLOCKS = 150


@dataclass(frozen=True)
class Projection:
    """y = (x − `origin`)·`axes` + `shift`, which places new objects on a classical map.

    x is a row of the table if `of_rows`, and otherwise its squared δ to the map's objects.
    """

    origin: Floats
    axes: Floats
    of_rows: bool = False
    shift: Floats | float = 0.0

    def apply(self, x: Floats) -> Floats:
        """Return the coordinates of the rows of `x`."""
        y: Floats = np.einsum("ij,kj->ik", x - self.origin, np.ascontiguousarray(self.axes.T))
        return y + self.shift


@dataclass(frozen=True)
class Classical:
    """A classical map. `eigenvalues` are in falling order: all n, or those of its axes only.

    `total` is the sum of the positive eigenvalues, or of all where they were not computed.
    `lowest` is the most negative one that was found.
    """

    coordinates: Floats
    projection: Projection
    eigenvalues: Floats
    total: float
    lowest: float
    converged: bool = True

    @property
    def stopped(self) -> str:
        """Why the work ended."""
        if self.converged:
            return "the eigenvectors were found"
        return "the leading eigenvalues lie too close together to be told apart"

    def times(self, unit: float) -> "Classical":
        """Return the map of dissimilarities `unit` times as large."""
        gower = Projection(self.projection.origin * unit**2, self.projection.axes / unit)
        eigenvalues, total, lowest = (
            self.eigenvalues * unit**2,
            self.total * unit**2,
            self.lowest * unit**2,
        )
        return Classical(self.coordinates * unit, gower, eigenvalues, total, lowest, self.converged)

    def flipped(self, signs: Floats) -> "Classical":
        """Return the map with its axes multiplied by `signs`."""
        projection = replace(self.projection, axes=self.projection.axes * signs)
        return replace(self, coordinates=self.coordinates * signs, projection=projection)


def classical_scaling(
    delta: Condensed, dims: int, *, whole_spectrum: bool, tolerance: float = _RESIDUAL
) -> Classical:
    """Return the map whose axes are the leading eigenvectors of B, times √λ.

    `delta` has no gaps. The map is in the unit of its values.
    """
    n = delta.count
    converged = True
    if whole_spectrum or n <= 10 * (dims + 2):
        squares = Condensed(delta.values, n).between(slice(None), slice(None))
        squares *= squares
        means = squares.mean(axis=0)
        squares -= means
        squares -= (means - means.mean())[:, None]
        squares *= -0.5
        eigenvalues, vectors = (part[..., ::-1] for part in np.linalg.eigh(squares))
        total, lowest = eigenvalues[eigenvalues > 0].sum(), eigenvalues[-1]
    else:
        means = _squares_times(delta, np.full((1, n), 1 / n))[0]
        found, vectors, converged = leading_eigenvectors(
            lambda v: -0.5 * _centred(_squares_times(delta, _centred(v))), n, dims, tolerance
        )
        eigenvalues, total, lowest = found[:dims], means.sum() / 2, found[-1]

    leading = np.pad(eigenvalues, (0, dims))[:dims]
    roots = np.sqrt(np.where(leading > _ROUNDING * leading[0], leading, 0.0))
    inverse_roots = np.divide(1, roots, out=np.zeros_like(roots), where=roots > 0)
    vectors = _centred(np.pad(vectors[:, :dims], ((0, 0), (0, max(dims - n, 0)))).T).T
    gower = Projection(means, -0.5 * vectors * inverse_roots)
    return Classical(vectors * roots, gower, eigenvalues, float(total), float(lowest), converged)


def _centred(vectors: Floats) -> Floats:
    return np.ascontiguousarray(vectors - vectors.mean(axis=1, keepdims=True))


def leading_eigenvectors(
    times: Callable[[Floats], Floats], n: int, count: int, tolerance: float = _RESIDUAL
) -> tuple[Floats, Floats, bool]:
    """Return Ritz values in falling order and the first `count` vectors, by block Lanczos.

    `times` multiplies row vectors by a symmetric matrix. A block finds an eigenvalue as often as
    it is repeated, which a single vector does not, and reads the matrix once for several products.
    """
    width = count + 2
    block = np.random.default_rng(0).normal(size=(width, n))
    basis, images, projected = np.empty((0, n)), np.empty((0, n)), np.empty((0, 0))
    for step in range(min(_MOST_KRYLOV_BLOCKS, n // width)):
        progress.report("Finding the principal axes", step)
        for _ in range(2):  # The second round removes what rounding left of the first.
            block = np.linalg.qr((block - block @ basis.T @ basis).T)[0].T
        basis = np.vstack([basis, block])
        block = times(block)
        images = np.vstack([images, block])
        projected = np.vstack([np.pad(projected, ((0, 0), (0, width))), block @ basis.T])
        values, mixtures = (part[..., ::-1] for part in np.linalg.eigh(projected))
        vectors = basis.T @ mixtures[:, :count]
        residuals = images.T @ mixtures[:, :count] - vectors * values[:count]
        if np.linalg.norm(residuals, axis=0).max() <= tolerance * values[0]:
            return values, vectors, True
    return values, vectors, False


def _squares_times(delta: Condensed, vectors: Floats) -> Floats:
    """Return each row of `vectors` times the matrix of δ²."""

    def block(rows: tuple[int, int]) -> Floats:
        product = np.zeros_like(vectors)
        _add_products(delta.values, vectors, *rows, product)
        return product

    parts = map_blocks(block, row_blocks(delta.count, 2 * len(vectors)))
    return sum(parts[1:], parts[0])


@vector_kernel
def _add_products(delta: Reals, vectors: Floats, first: int, last: int, product: Floats) -> None:
    n = vectors.shape[1]
    for i in range(first, last):
        row = delta[row_start(i, n) : row_start(i + 1, n)]
        for k in range(len(vectors)):
            own, others, sums = vectors[k, i], vectors[k, i + 1 :], product[k, i + 1 :]
            total = 0.0
            for j in range(len(row)):
                square = np.float64(row[j]) * row[j]
                total += square * others[j]
                sums[j] += square * own
            product[k, i] += total
