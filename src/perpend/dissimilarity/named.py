"""SciPy's distances between complete numeric rows, by name."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from perpend.arrays import Bools, Floats
from perpend.dissimilarity.euclidean import distances, squared_lengths
from perpend.kernels import vector_kernel

# These compare only which cells are not zero.
_PRESENCE = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
NAMES = tuple(
    sorted(
        [
            *_PRESENCE,
            *("braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine"),
            *("euclidean", "hamming", "jensenshannon", "mahalanobis", "minkowski"),
            *("seuclidean", "sqeuclidean"),
        ]
    )
)
NEEDS_AMOUNTS = ("braycurtis", "jensenshannon")  # No cell may be negative.

_OTHER_NAMES = {"bray": "braycurtis", "manhattan": "cityblock", "sorensen": "dice"}

# What rounding leaves of a distance that should be zero.
_ROUNDING = {"braycurtis": 1e-14, "cosine": 1e-14, "correlation": 1e-14, "jensenshannon": 1e-7}

# A direction with less than this share of the largest variance is a dependence among the columns.
_DEPENDENT = 1e-12


def usual_name(name: str) -> str:
    """Return SciPy's spelling of a name such as "Bray-Curtis"."""
    letters = "".join(filter(str.isalpha, name.lower()))
    return _OTHER_NAMES.get(letters, letters)


@dataclass(frozen=True)
class Named:
    """One of `NAMES`. What it learns from a table is fixed, so it also suits new rows."""

    name: str
    origin: Floats | float = 0.0
    whitening: Floats | None = None  # To uncorrelated columns, or a factor for each column.

    @classmethod
    def of(cls, name: str, rows: Floats) -> Self:
        """Return the distance `name` for the table `rows`."""
        if name not in ("mahalanobis", "seuclidean"):
            return cls(name)
        whitening = 1 / np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0, ddof=1), 1.0)
        if name == "mahalanobis":
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows * whitening, rowvar=False)))
            kept = variances > _DEPENDENT * variances[-1]
            whitening = (axes * kept / np.sqrt(np.where(kept, variances, 1))).T * whitening
        return cls(name, rows.mean(axis=0), whitening)

    def undefined(self, rows: Floats) -> tuple[Bools, str]:
        """Return the rows for which the distance would divide by zero, and what they are."""
        if self.name == "correlation":
            return np.ptp(rows, axis=1) == 0, "the same in every column"
        if self.name in (*NEEDS_AMOUNTS, "cosine", "dice", "sokalsneath"):
            return ~np.asarray(rows.any(axis=1)), "all zero"
        return np.zeros(len(rows), bool), ""

    def coded(self, rows: Floats) -> Floats:
        """Return `rows` as `between` takes them. Equal rows stay equal to the last bit."""
        if self.name in _PRESENCE:
            return np.array(rows != 0, float)
        if self.whitening is not None:
            product = "ij,kj->ik" if self.whitening.ndim == 2 else "ij,j->ij"
            return np.asarray(np.einsum(product, rows - self.origin, self.whitening))
        if self.name == "correlation":
            rows = rows - rows.mean(axis=1, keepdims=True)
        if self.name in ("correlation", "cosine"):
            rows = rows / np.sqrt(squared_lengths(rows))[:, None]
        return rows

    def between(self, these: Floats, those: Floats) -> Floats:
        """Return the distance from each `coded` row of `these` to each of `those`.

        The most used have shortcuts that are several times faster than SciPy's loops.
        """
        if self.whitening is not None:
            return distances(these, those)
        if self.name in ("correlation", "cosine"):  # For unit vectors, 1 − a·b = |a − b|²/2.
            found = distances(these, those)
            found *= found / 2
        elif self.name in ("braycurtis", "dice", "jaccard"):
            found = np.zeros((len(these), len(those)))
            columns = np.ascontiguousarray(those.T)
            by_union = self.name == "jaccard"
            _unshared(np.ascontiguousarray(these), columns, columns.sum(axis=0), by_union, found)
        else:
            from scipy.spatial.distance import cdist

            kind = bool if self.name in _PRESENCE else float
            found = cdist(np.asarray(these, kind), np.asarray(those, kind), self.name)
        found[~(found > _ROUNDING.get(self.name, 0.0))] = 0
        return found


@vector_kernel
def _unshared(rows: Floats, columns: Floats, sums: Floats, by_union: bool, found: Floats) -> None:
    """Set (A + B − 2J) ÷ (A + B), or `by_union` ÷ (A + B − J), in `found`, which starts as zeros.

    A and B are the sums of two rows of amounts, and J = Σ min(a, b). The zeros of a are skipped.
    `columns` holds the other rows transposed, and `sums` their B.
    """
    for i in range(len(rows)):
        shared, own = found[i], 0.0
        for k in range(len(columns)):
            amount, others = rows[i, k], columns[k]
            own += amount
            for j in range(len(others) if amount else 0):
                shared[j] += others[j] if others[j] < amount else amount
        for j in range(len(shared)):
            both = own + sums[j]
            shared[j] = (both - 2 * shared[j]) / (both - by_union * shared[j])
