"""Euclidean distances between complete numeric rows, at the speed of a matrix product."""

import numpy as np

from perpend.arrays import Floats
from perpend.kernels import vector_kernel

# Where δ² is below this share of |a|² + |b|², the expansion has lost four digits or more.
_CANCELLED = 1e-4


def distances(these: Floats, those: Floats) -> Floats:
    """Return the distance from each row of `these` to each row of `those`."""
    return distances_by_lengths(these, those, squared_lengths(these), squared_lengths(those))


def squared_lengths(rows: Floats) -> Floats:
    """Return |a|² for each row a."""
    squares: Floats = np.einsum("ij,ij->i", rows, rows)
    return squares


def distances_by_lengths(a: Floats, b: Floats, a_squares: Floats, b_squares: Floats) -> Floats:
    """Return the `distances` between rows whose `squared_lengths` are known."""
    block = a @ b.T
    _from_products(block, np.ascontiguousarray(a), np.ascontiguousarray(b), a_squares, b_squares)
    return block


@vector_kernel
def _from_products(block: Floats, a: Floats, b: Floats, aa: Floats, bb: Floats) -> None:
    """Turn a·b into δ = √(|a|² + |b|² − 2a·b), or where that cancels, into √Σ(a − b)²."""
    for i in range(len(block)):
        row, own = block[i], aa[i]
        doubtful = 0
        for j in range(len(row)):
            square = own + bb[j] - 2 * row[j]
            cancelled = square < _CANCELLED * (own + bb[j])
            doubtful += cancelled
            row[j] = -1.0 if cancelled else np.sqrt(square)
        for j in range(len(row) if doubtful else 0):
            if row[j] < 0:
                square = 0.0
                for k in range(a.shape[1]):
                    square += (a[i, k] - b[j, k]) * (a[i, k] - b[j, k])
                row[j] = np.sqrt(square)
