"""A fit's data as a matrix X and a vector y."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from perpend.api.fit.columns import Kind, read_column, refuse_infinite
from perpend.api.fit.source import COPIED_CELLS, HeldSource, PerRow, Values, per_row, screen
from perpend.api.inputs import Data
from perpend.arrays import Bools, Floats
from perpend.errors import InputError
from perpend.parallel import spans
from perpend.phrases import counted
from perpend.regression.anova import Term
from perpend.regression.formula.design import INTERCEPT
from perpend.regression.formula.terms import MOST_COLUMNS
from perpend.regression.formula.values import Columns
from perpend.regression.rows import HeldRows, Matrix


@dataclass(frozen=True, kw_only=True)
class ArraySource(HeldSource):
    """Columns are named x0, x1, … after their positions."""

    matrix: Matrix

    @property
    def title(self) -> str:
        return f"y on {counted(self.rows.width - 2, 'column')}"

    @property
    def response(self) -> str:
        return "y"

    @property
    def names(self) -> tuple[str, ...]:
        return _names(self.rows.width - 2)

    @property
    def terms(self) -> Sequence[Term]:
        alone = ((j, name, frozenset([name])) for j, name in enumerate(self.names) if j)
        return [Term(name, range(j, j + 1), own, own) for j, name, own in alone]

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return dict.fromkeys(self.names[1:], "number")

    def predictors(self) -> Columns:
        x = self.matrix.x if self.used is None else self.matrix.x[self.used]
        return dict(zip(self.names[1:], np.asarray(x, dtype=np.float64).T, strict=True))

    def predictor_table(self) -> pd.DataFrame:
        return pd.DataFrame(self.predictors(), index=self.labels)

    @property
    def values(self) -> Values:
        return _side_by_side


def _side_by_side(columns: Columns, count: int, labels: object) -> Floats:
    return np.array([np.ones(count), *columns.values(), np.zeros(count)])


@lru_cache(maxsize=16)
def _names(columns: int) -> tuple[str, ...]:
    return (INTERCEPT, *(f"x{j}" for j in range(columns)))


def from_arrays(
    x: NDArray[Any], y: Data, intercept: bool, weights: PerRow, cluster: PerRow, *, search: bool
) -> ArraySource:
    """Return the source for a numeric X, which is copied only if small.

    Looking for gaps would read X once more, so it is done only with `search`: when a fit that
    assumed there were none has come out undefined.
    """
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or not len(x) or not (x.shape[1] or intercept):
        raise InputError(f"X must have rows and columns, but its shape is {x.shape}.")
    if x.shape[1] > MOST_COLUMNS:
        raise InputError(f"X has {x.shape[1]:,} columns, and the limit is {MOST_COLUMNS:,}.")
    count, labels = len(x), y.index if isinstance(y, pd.Series) else None
    if not (type(y) is np.ndarray and y.shape == (count,) and y.dtype.kind in "fiub"):
        y = read_column(per_row("y", y, count, labels), "number")
    y = np.array(y, dtype=np.float64)
    used, left_out, precisions, clusters = screen(
        _gaps(x, y) if search else {},
        None if weights is None else per_row("weights", weights, count, labels),
        None if cluster is None else per_row("cluster", cluster, count, labels),
    )
    small = x.size <= COPIED_CELLS
    matrix = Matrix(x.copy() if small else x, y, used)
    count = count if used is None else len(used)
    rows = HeldRows(matrix, count, x.shape[1] + 2, precisions, None if small else {})
    source = ArraySource(
        intercept=intercept,
        positional=True,
        weighted=weights is not None,
        rows=rows,
        given_labels=labels,
        used=used,
        left_out=left_out,
        clusters=clusters,
        matrix=matrix,
    )
    if search:
        _refuse_infinite(source)
    return source


def _gaps(x: NDArray[Any], y: Floats) -> dict[str, Bools]:
    suspect = np.zeros(x.shape[1], dtype=bool)
    for span in spans(len(x), COPIED_CELLS // max(x.shape[1], 1)):
        suspect |= np.isnan(x[span]).any(axis=0)
    return {"y": np.isnan(y)} | {f"x{j}": np.isnan(x[:, j]) for j in np.flatnonzero(suspect)}


def _refuse_infinite(source: ArraySource) -> None:
    labels, names = source.labels, [*source.names, "y"]
    for span in spans(source.rows.count, COPIED_CELLS // source.rows.width):
        values = source.matrix(span)
        for j in np.flatnonzero(np.isinf(values).any(axis=1)):
            refuse_infinite(names[j], values[j], labels[span])
