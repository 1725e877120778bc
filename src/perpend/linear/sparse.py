"""Sparse normal equations: the factor N = AᵀWA = LDLᵀ, solves, and chosen entries of N⁻¹.

A singular N is no error here. An unknown that depends on those eliminated before it is held at
zero, so Q below is the inverse of N without those unknowns, bordered with zeros. It is a
generalised inverse (NQN = N), and leverages do not depend on which unknowns were held.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from perpend.arrays import Bools, Floats, Ints
from perpend.linear import sparse_kernels as kernels
from perpend.linear.sparse_pattern import Pattern, analyse
from perpend.parallel import map_blocks, spans

_ROWS_IN_A_BLOCK = 50_000


@dataclass(frozen=True, repr=False, eq=False)
class SparseFactor:
    """N = LDLᵀ for n unknowns. Made by `factorize`; the selected inverse waits until needed."""

    pattern: Pattern
    values: Floats  # The panels of L.
    reciprocal: Floats  # 1/D in the order of elimination, with 0 for the dependent unknowns.

    @cached_property
    def dependent(self) -> Ints:
        """The unknowns that are held at zero, ascending: by request, or for a singular pivot."""
        return np.sort(self.pattern.order[self.reciprocal == 0])

    def solve(self, right: Floats) -> Floats:
        """Return Q·right, for a right side of shape (n,) or several of shape (n, k)."""
        if right.ndim == 2:
            solutions = map_blocks(self.solve, list(right.T))
            return np.array(solutions).reshape(right.shape[::-1]).T
        x = right[self.pattern.order].astype(np.float64, copy=False)
        kernels.forward(self.pattern, self.values, x)
        x *= self.reciprocal
        kernels.backward(self.pattern, self.values, x, 0, len(x))
        return x[self.pattern.place]

    def null_space(self) -> csc_array:
        """Return G, of shape (n, dependent): how the others follow each dependent unknown.

        Column k is L⁻ᵀeₖ: 1 at `dependent[k]` and 0 at the other dependent unknowns. NG = 0,
        unless an unknown was held that the observations do determine.
        """
        pattern, size = self.pattern, len(self.reciprocal)
        stops = pattern.place[self.dependent] + 1
        starts = kernels.subtree_starts(pattern)[pattern.node[stops - 1]]
        x, entries, rows = np.zeros(size), [np.empty(0)], [np.empty(0, np.intp)]
        for start, stop in zip(starts, stops, strict=True):
            x[stop - 1] = 1.0
            kernels.backward(pattern, self.values, x, start, stop)
            moving = start + np.flatnonzero(x[start:stop])
            entries.append(x[moving])
            rows.append(pattern.order[moving])
            x[moving] = 0.0
        ends = np.cumsum([len(column) for column in rows])
        parts = np.concatenate(entries), np.concatenate(rows), ends
        return csc_array(parts, shape=(size, len(stops)))

    def inverse_entries(self, rows: Ints, columns: Ints) -> Floats:
        """Return Q[rows, columns], pair by pair.

        Two unknowns that share an observation, or a block of weights, always have their entry.
        Other pairs may give NaN: use `solve` for those.
        """
        place, inverse = self.pattern.place, self._selected_inverse
        return kernels.entries_at(self.pattern, inverse, place[rows], place[columns])

    def row_images(self, design: csr_array) -> Floats:
        """Return AQ at the stored entries of the `design` A, in the order of `design.data`.

        Row i is Qaᵢᵀ: how observation i moves its own unknowns. Its product with aᵢ is the
        cofactor of the adjusted observation, which times the weight is the leverage.
        """
        inverse, images = self._selected_inverse, np.zeros(design.nnz)
        starts, places = design.indptr.astype(np.intp), self.pattern.place[design.indices]
        entries = design.data.astype(np.float64, copy=False)

        def fill(span: slice) -> None:
            rows = starts[span.start : span.stop + 1]
            kernels.row_images(self.pattern, inverse, rows, places, entries, images)

        map_blocks(fill, spans(design.shape[0], _ROWS_IN_A_BLOCK))
        return images

    @cached_property
    def _selected_inverse(self) -> Floats:
        inverse = np.zeros(len(self.values))
        kernels.invert(self.pattern, self.values, self.reciprocal, inverse, _tallest(self.pattern))
        return inverse


def factorize(
    design: csr_array,
    weights: Floats | csr_array,
    *,
    pattern: Pattern | None = None,
    held: Bools | None = None,
) -> SparseFactor:
    """Factor N = AᵀWA for the (m, n) `design` A.

    `weights` is W's diagonal, or all of a symmetric sparse W. Stored zeros count as entries, so
    the `pattern` of an earlier factor serves any design and weights that store the same entries,
    and saves ordering them again. The unknowns marked in `held` are held at zero.
    """
    transposed = design.T.tocsr()
    if pattern is None:
        pattern = analyse(_normal_structure(design, transposed, weights))
    normal = _normal_matrix(design, transposed, weights)
    values = np.zeros(pattern.panel_start[-1])
    structure = normal.indptr.astype(np.intp), normal.indices.astype(np.intp)
    kernels.scatter(pattern, *structure, normal.data.astype(np.float64, copy=False), values)
    order = pattern.order
    held = np.zeros(len(order), np.bool_) if held is None else held[order]
    diagonal = normal.diagonal()[order].astype(np.float64, copy=False)
    reciprocal = kernels.factor(pattern, values, diagonal, held, _tallest(pattern))
    return SparseFactor(pattern, values, reciprocal)


def _normal_matrix(
    design: csr_array, transposed: csr_array, weights: Floats | csr_array
) -> csr_array:
    if isinstance(weights, np.ndarray):
        return refilled(transposed, transposed.data * weights[transposed.indices]) @ design
    return transposed @ (weights @ design)


def _normal_structure(
    design: csr_array, transposed: csr_array, weights: Floats | csr_array
) -> csr_array:
    """Return a matrix with every entry that N can have. SciPy's products leave out exact zeros."""

    def marks(matrix: csr_array) -> csr_array:
        return refilled(matrix, np.ones(matrix.nnz))

    if isinstance(weights, np.ndarray):
        return marks(transposed) @ marks(design)
    linked = marks(csr_array(weights))
    return marks(transposed) @ ((linked + linked.T) @ marks(design))


def refilled(matrix: csr_array, entries: Floats) -> csr_array:
    """Return a matrix with the structure of `matrix` and other `entries`."""
    return csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def _tallest(pattern: Pattern) -> int:
    return int(np.diff(pattern.row_start).max(initial=0))
