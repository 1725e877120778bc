"""SciPy's distances between complete numeric rows, by name."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from perpend.arrays import Bools, Floats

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

# What rounding leaves of a distance that should be zero, where SciPy finds it by subtraction.
_ROUNDING = {"cosine": 1e-14, "correlation": 1e-14, "jensenshannon": 1e-7}


def usual_name(name: str) -> str:
    """Return SciPy's spelling of a name such as "Bray-Curtis"."""
    letters = "".join(filter(str.isalpha, name.lower()))
    return _OTHER_NAMES.get(letters, letters)


@dataclass(frozen=True)
class Named:
    """One of `NAMES`. What it learns from a table is fixed, so it also suits new rows."""

    name: str
    parameters: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, rows: Floats) -> Self:
        """Return the distance `name` for the table `rows`."""
        if name == "seuclidean":
            variances = rows.var(axis=0, ddof=1)
            return cls(name, {"V": np.where(variances > 0, variances, 1.0)})
        if name == "mahalanobis":
            spread = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1.0)
            correlation = np.atleast_2d(np.cov(rows / spread, rowvar=False))
            inverse = np.linalg.pinv(correlation, rtol=1e-12, hermitian=True)
            return cls(name, {"VI": inverse / np.outer(spread, spread)})
        return cls(name)

    def undefined(self, rows: Floats) -> tuple[Bools, str]:
        """Return the rows for which the distance would divide by zero, and what they are."""
        if self.name == "correlation":
            return np.ptp(rows, axis=1) == 0, "the same in every column"
        if self.name in (*NEEDS_AMOUNTS, "cosine", "dice", "sokalsneath"):
            return ~np.asarray(rows.any(axis=1)), "all zero"
        return np.zeros(len(rows), bool), ""

    def between(self, these: Floats, those: Floats) -> Floats:
        """Return the distance from each row of `these` to each row of `those`."""
        from scipy.spatial.distance import cdist

        rows = (these != 0, those != 0) if self.name in _PRESENCE else (these, those)
        distances: Floats = cdist(*rows, self.name, **self.parameters)
        distances[~(distances > _ROUNDING.get(self.name, 0.0))] = 0
        return distances
