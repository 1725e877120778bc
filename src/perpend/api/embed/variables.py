"""Reading a map by its variables: a second table joined by label, and each column's arrow."""

from collections.abc import Container, Hashable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from perpend.api.columns import Column, sort_columns
from perpend.api.embed.alignment import axis_names
from perpend.api.embed.prepared import Prepared
from perpend.api.embed.tables import column_if_any
from perpend.api.inputs import Data, as_table
from perpend.api.labels import label_rows
from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.phrases import listed, named

# A column with more categories than this is not summed up level by level.
_MOST_LEVELS = 30

# An axis shorter than this share of the longest is rounding error, and no arrow follows it.
_FLAT = 1e-12


def with_variables(prepared: Prepared, data: Data) -> Prepared:
    """Return `prepared` with the columns of a second table, whose rows are matched by label."""
    table, labels = as_table(data), prepared.labels
    frame, names = _by_label(table.frame, labels)
    if isinstance(frame.index, pd.RangeIndex) and isinstance(labels, pd.RangeIndex):
        if len(frame) != len(labels):
            raise InputError(
                f"The table of variables has {len(frame):,} rows and the map {len(labels):,}, with "
                "no labels to match them by. Start both with a column of labels."
            )
        order = np.arange(len(labels))
    elif not frame.index.is_unique:
        repeated = frame.index[frame.index.duplicated()][0]
        raise InputError(f"The table of variables has two rows labelled {repeated}. Remove one.")
    else:
        order = frame.index.astype(str).get_indexer(labels.astype(str))
    if (order < 0).all():
        raise InputError(
            f"No label of the table of variables ({listed(frame.index, 3)}) is one of the map's "
            f"({listed(labels, 3)}). Put the same labels in its first column."
        )

    taken = {*prepared.columns.columns, *prepared.variables}
    joined = frame[names].reset_index(drop=True).reindex(order).set_axis(labels).copy(deep=True)
    joined.columns = pd.Index([f"{name} (2)" if name in taken else name for name in names])
    notes = []
    if len(lacking := labels[order < 0]):
        notes.append(f"The table of variables has no row for {named(prepared.noun, lacking)}.")
    own = {name: cells.array for name, cells in prepared.columns.items()}
    return replace(
        prepared,
        columns=pd.DataFrame(own | {k: v.array for k, v in joined.items()}, index=labels),
        variables=(*prepared.variables, *joined.columns),
        notes=(*prepared.notes, *notes, *table.notes),
        inputs=(*prepared.inputs, *([table.file.path] if table.file else [])),
    )


def _by_label(frame: pd.DataFrame, labels: pd.Index) -> tuple[pd.DataFrame, list[Hashable]]:
    """Index a table by the column that is named like `labels`, or starts it and holds them."""
    label = column_if_any(labels.name, frame.columns)
    if label is None and frame.shape[1] > 1 and not isinstance(labels, pd.RangeIndex):
        first = frame.iloc[:, 0]
        if first.is_unique and labels.astype(str).isin(first.astype(str)).all():
            label = frame.columns[0]
    labelled = label_rows(frame, label=label)
    return labelled.frame, labelled.variables


def all_columns(prepared: Prepared) -> pd.DataFrame:
    """Return the table's columns and the second table's, with a large table's numbers rebuilt."""
    columns = {name: cells.array for name, cells in prepared.columns.items()}
    rebuilt = {}
    if (measure := prepared.measure) and prepared.rows is not None:
        for j, column in enumerate(measure.columns.used):
            if column.name not in columns:
                scaled = prepared.for_all(prepared.rows[:, j])
                values = scaled * measure.scaling.spread[j] + measure.scaling.centre[j]
                rebuilt[column.name] = values + (column.origin or 0)
    return pd.DataFrame({**rebuilt, **columns}, index=prepared.labels, copy=False)


def arrows(
    frame: pd.DataFrame, names: Sequence[Hashable], last: Container[Hashable], y: Floats
) -> pd.DataFrame:
    """Return an arrow for each numeric column, and a centre for each level of a category.

    A column is regressed on the coordinates `y`. Its arrow points where it grows fastest, and has
    the length √R². A category's R² is the share of the map's scatter that lies between its levels.
    The best fits come first, but the columns in `last` after all others.
    """
    placed = ~np.isnan(y[:, 0])
    complete = _Regression(y[placed])
    fits: list[tuple[bool, float, dict[Hashable, list[Any]]]] = []
    for column in sort_columns(frame, names).used:
        values = column.encode(frame[column.name])
        known = placed & ~np.isnan(values)
        if not known.any():
            continue
        if column.categorical:
            found = _centres(column, values[known].astype(np.intp), y[known])
        else:
            regression = complete if np.array_equal(known, placed) else _Regression(y[known])
            found = {column.name: regression.arrow(values[known])}
        fit = max((row[-2] for row in found.values() if row[-2] > 0), default=0.0)
        fits.append((column.name in last, -fit, found))
    rows = dict(row for *_, found in sorted(fits, key=itemgetter(0, 1)) for row in found.items())
    headers = [*axis_names(y.shape[1]), "r_squared", "kind"]
    index = pd.Index(list(rows), name="variable", tupleize_cols=False)
    return pd.DataFrame(list(rows.values()), columns=headers).set_axis(index)


class _Regression:
    """Least squares on the coordinates `y`, factored once for all columns."""

    def __init__(self, y: Floats) -> None:
        self._y = y - y.mean(axis=0)
        self._inverse = np.linalg.pinv(self._y, rtol=_FLAT)

    def arrow(self, values: Floats) -> list[Any]:
        if values.min() == values.max():
            return [*[np.nan] * (self._y.shape[1] + 1), "arrow"]
        values = values - values.mean()
        values /= np.abs(values).max()
        slopes = self._inverse @ values
        r_squared = np.sum((self._y @ slopes) ** 2) / (values @ values)
        return [*(slopes * np.sqrt(r_squared) / (np.linalg.norm(slopes) or 1)), r_squared, "arrow"]


def _centres(column: Column, codes: np.ndarray, y: Floats) -> dict[Hashable, list[Any]]:
    sizes = np.bincount(codes)
    present = np.flatnonzero(sizes)
    if column.levels is None or not 1 < len(present) <= _MOST_LEVELS:
        return {}
    sums = np.column_stack([np.bincount(codes, axis) for axis in y.T])
    centres, middle = sums[present] / sizes[present, None], y.mean(axis=0)
    scatter = np.sum((y - middle) ** 2)
    between = sizes[present] @ np.sum((centres - middle) ** 2, axis=1)
    r_squared = between / scatter if scatter else np.nan
    return {
        f"{column.name}: {column.levels[int(code)]}": [*centre, r_squared, "centre"]
        for code, centre in zip(present, centres, strict=True)
    }
