"""How the rows of a table, and new rows like them, are measured against each other."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from perpend.api.columns import Columns
from perpend.arrays import Floats
from perpend.dissimilarity.euclidean import distances
from perpend.dissimilarity.mixed import Metric, cross_distances
from perpend.dissimilarity.named import NEEDS_AMOUNTS, Named
from perpend.dissimilarity.scaling import Scaling
from perpend.embedding.sources import Euclidean, Rows, Source
from perpend.errors import InputError
from perpend.phrases import agreeing, named

# Squares of sizes outside 1/this to this leave the range of floating point.
LARGEST = 1e140


@dataclass(frozen=True)
class Measure:
    """Columns, their scaling, and a distance: one of SciPy's, or else the mixed-row one.

    `width` is the number of columns in the first table, used or not.
    """

    columns: Columns
    scaling: Scaling
    by_name: Named | None
    mixed: Metric
    width: int

    def rows(self, values: Floats, labels: pd.Index) -> Floats:
        """Return a scaled copy of encoded rows, or refuse those that cannot be measured."""
        rows = self.scaling.apply(values)
        if np.may_share_memory(rows, values):
            rows = rows.copy()
        top = max(np.fmax.reduce(rows, axis=None), -np.fmin.reduce(rows, axis=None))
        if top > LARGEST:
            i, j = np.argwhere(np.abs(rows) == top)[0]
            raise InputError(
                f"Column {self.columns.names[j]} is {values[i, j]:g} in row {labels[i]}, too large "
                "to be squared. Correct the value, or change the column's unit."
            )
        if self.by_name:
            self._check_for_named(rows, labels, self.by_name)
        return rows

    def source(self, rows: Floats) -> Source:
        """Return the dissimilarities among `rows`."""
        if self.by_name:
            return Rows(self.by_name.coded(rows), self.by_name.between)
        if self.columns.categorical.any() or np.isnan(rows.max()):
            return Rows(rows, partial(cross_distances, metric=self.mixed))
        return Euclidean(rows)

    def between(self, these: Floats, those: Floats) -> Floats:
        """Return the dissimilarity from each row of `these` to each row of `those`."""
        if self.by_name:
            return self.by_name.between(self.by_name.coded(these), self.by_name.coded(those))
        if self.columns.categorical.any() or np.isnan(those.max()):
            return cross_distances(these, those, self.mixed)
        found = distances(these, those)
        if (gappy := np.isnan(these).any(axis=1)).any():
            found[gappy] = cross_distances(these[gappy], those, self.mixed)
        return found

    def _check_for_named(self, rows: Floats, labels: pd.Index, metric: Named) -> None:
        def first(wrong: np.ndarray) -> tuple[object, object]:
            i, j = np.argwhere(wrong)[0]
            return self.columns.names[j], labels[i]

        if np.isnan(rows).any():
            column, row = first(np.isnan(rows))
            raise InputError(
                f"Column {column} has a gap in row {row}, and metric {metric.name} needs complete "
                "rows. Type 0 if that is meant, fill the gaps first, or set metric to euclidean."
            )
        if metric.name in NEEDS_AMOUNTS and rows.min() < 0:
            column, row = first(rows < 0)
            raise InputError(
                f"Column {column} is negative in row {row}, and metric {metric.name} compares "
                "amounts. Correct the value, or if scaling made it so, set scale to none or range."
            )
        undefined, why = metric.undefined(rows)
        if undefined.any():
            which = labels[undefined]
            raise InputError(
                f"{named('Row', which)} {agreeing(which, 'is', 'are')} {why}, so metric "
                f"{metric.name} is undefined there. Remove {agreeing(which, 'it', 'them')}, "
                "or choose another metric."
            )
