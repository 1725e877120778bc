"""Principal components: the classical map of Euclidean distances, found without any pairs."""

from itertools import combinations_with_replacement
from typing import TypeGuard

import numpy as np

from perpend.arrays import Floats
from perpend.embedding.classical import Classical, Projection, leading_eigenvectors
from perpend.embedding.limits import SMALL
from perpend.embedding.sources import BLOCK_CELLS, Euclidean
from perpend.parallel import map_blocks, spans

# With up to this many rows or columns, QR costs little. Beyond, it is many times slower than XᵀX.
_FEW = 64

# XᵀX leaves an axis whose variance is below this share of the largest with under eight digits.
_FAINT = 1e-8

_PANEL = 128  # Columns in a block of XᵀX.


def has_components(given: object, *, pairs_held: bool) -> TypeGuard[Euclidean]:
    """Tell whether `given` is a numeric table whose columns are cheaper to work than its pairs."""
    if not isinstance(given, Euclidean):
        return False
    n, p = given.values.shape
    return bool(n <= _FEW or p <= (min(n, SMALL) if pairs_held else n))


def principal_components(rows: Floats, dims: int, spectrum: bool) -> Classical:
    """Return the projection of `rows`, (n, p), on the leading eigenvectors of their centred XᵀX.

    Above a thousand columns, only the axes' eigenvalues are found, unless `spectrum` asks for all.
    """
    n, p = rows.shape
    origin = rows.mean(axis=0)
    blocks = spans(n, max(p, 4 * BLOCK_CELLS // p))
    whole, converged = True, True
    if trusted := min(n, p) > _FEW:
        scatter = _cross_product(rows) - n * np.outer(origin, origin)
        if whole := spectrum or p <= max(SMALL, 10 * (dims + 2)):
            variances, directions = (part[..., ::-1] for part in np.linalg.eigh(scatter))
        else:
            variances, directions, converged = leading_eigenvectors(lambda v: v @ scatter, p, dims)
        total, trusted = np.trace(scatter), variances[:dims][-1] > _FAINT * variances[0]
    if not trusted:
        # The triangles of a blockwise QR have the singular values and right vectors of the whole.
        triangles = map_blocks(lambda at: np.linalg.qr(rows[at] - origin, mode="r"), blocks)
        _, lengths, right = np.linalg.svd(np.vstack(triangles), full_matrices=False)
        variances, directions, total = lengths**2, right.T, lengths @ lengths

    eigenvalues = np.pad(variances.clip(min=0), (0, n))[: n if whole else dims]
    axes = np.pad(directions[:, :dims], ((0, 0), (0, dims)))[:, :dims]
    projection = Projection(origin, axes, of_rows=True)
    coordinates = np.vstack(map_blocks(lambda at: projection.apply(rows[at]), blocks))
    return Classical(coordinates, projection, eigenvalues, float(total), 0.0, converged)


def _cross_product(rows: Floats) -> Floats:
    """Return XᵀX."""
    product = np.empty((rows.shape[1], rows.shape[1]))

    def block(panels: tuple[slice, slice]) -> None:
        a, b = panels
        product[a, b] = rows[:, a].T @ rows[:, b]
        product[b, a] = product[a, b].T

    blocks = list(combinations_with_replacement(spans(len(product), _PANEL), 2))
    map_blocks(block, blocks, task="Finding the principal axes")
    return product
