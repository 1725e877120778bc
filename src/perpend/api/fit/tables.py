"""A fit's data as a table, with a formula or with all its columns as X."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from perpend.api.fit.columns import (
    Kind,
    gaps_in,
    kind_of,
    read_column,
    refuse_false_category,
    refuse_infinite,
)
from perpend.api.fit.source import COPIED_CELLS, PerRow, Source, is_name, paths_of, per_row, screen
from perpend.api.inputs import Data, Names, as_table, find_column
from perpend.api.labels import label_rows
from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.phrases import agreeing, listed
from perpend.regression.anova import Term
from perpend.regression.formula.design import Design, declared_categories, settle
from perpend.regression.formula.syntax import Node, column, parse
from perpend.regression.formula.terms import expand
from perpend.regression.formula.values import Category, Columns
from perpend.regression.rows import HeldRows


@dataclass(frozen=True)
class Roles:
    """The options of `fit` that give columns a part to play."""

    weights: PerRow
    cluster: PerRow
    baseline: Mapping[Hashable, object] | None
    label: Hashable | None
    ignore: Names


@dataclass(frozen=True)
class Designed:
    """Loads blocks from the columns that a design uses."""

    design: Design
    columns: Columns
    count: int

    def __call__(self, span: slice) -> Floats:
        columns = {name: values[span] for name, values in self.columns.items()}
        return self.design.values(columns, len(range(self.count)[span]))


@dataclass(frozen=True)
class TableSource(Source):
    """`cells` holds the model's columns as they were given, in all rows."""

    designed: Designed
    text: str
    cells: Mapping[str, pd.Series]
    read_as: Mapping[str, Kind]

    @property
    def title(self) -> str:
        return self.text

    @property
    def response(self) -> str:
        node = self.designed.design.formula.response
        return node.value if node.kind == "column" else node.text

    @property
    def names(self) -> tuple[str, ...]:
        return self.designed.design.names

    @property
    def terms(self) -> Sequence[Term]:
        return self.designed.design.terms

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return self.read_as

    def predictors(self) -> Columns:
        return {name: self.designed.columns[name] for name in self.read_as}

    def predictor_table(self) -> pd.DataFrame:
        rows = slice(None) if self.used is None else self.used
        arrays = {name: self.cells[name].array[rows] for name in self.read_as}
        return pd.DataFrame(arrays, index=self.labels, copy=True)

    def values(self, columns: Columns, count: int, labels: pd.Index | None = None) -> Floats:
        return self.designed.design.values(columns, count, cast("Sequence[object] | None", labels))


def from_table(model: str | Data, data: Data, intercept: bool, roles: Roles) -> TableSource:
    """Return the source for a formula and a table, or for a table X and its response."""
    given = model if not isinstance(model, str) else data
    table = as_table(given)
    frame = table.frame
    if frame.empty:
        raise InputError("The table has no rows or no columns, so there is nothing to fit.")
    if not isinstance(model, str):
        frame, model = _with_response(frame, data)
    keys = {str(name): name for name in frame.columns}
    sides = parse(model, "~", keys, lambda name: str(find_column(name, keys.values())))
    aside = [find_column(o, frame) if is_name(o) else None for o in (roles.weights, roles.cluster)]
    in_use = [keys[name] for side in sides for name in side.columns()]
    labelled = label_rows(frame, label=roles.label, ignore=roles.ignore, in_use=in_use + aside)
    if not intercept:
        sides[-1] = Node("chain", "", "", (sides[-1], Node("number", "1", "1")), ("", "-"))
    formula = expand(sides, [str(name) for name in labelled.variables if name not in aside])

    index, predictors = labelled.frame.index, formula.predictors()
    cells = {name: labelled.frame[keys[name]] for name in formula.response.columns() + predictors}
    kinds = {name: kind_of(each) for name, each in cells.items()}
    # Other libraries' unordered categories come in order of appearance, which means nothing.
    sort = not isinstance(given, pd.DataFrame)
    columns = {name: read_column(cells[name], kinds[name], sort=sort) for name in cells}
    weights = _role("weights", roles.weights, labelled.frame, frame.index)
    cluster = _role("cluster", roles.cluster, labelled.frame, frame.index)
    suspects = [name for name, values in columns.items() if not _surely_finite(values)]
    gaps = {name: gaps_in(columns[name]) for name in suspects}
    used, left_out, precisions, clusters = screen(gaps, weights, cluster)

    labels = index if used is None else index[used]
    small = len(frame) * len(cells) <= COPIED_CELLS
    if used is not None or small:
        rows = np.arange(len(frame)) if used is None else used
        columns = {name: values[rows] for name, values in columns.items()}
    _refuse_bad_columns(columns, suspects, cells, declared_categories(formula), labels)
    design = settle(formula, columns, cast(Sequence[object], labels), _baselines(roles, frame))
    designed = Designed(design, columns, len(labels))
    return TableSource(
        HeldRows(designed, len(labels), len(design.names) + 1, precisions, None if small else {}),
        formula.intercept,
        given is not data,
        index,
        used,
        left_out,
        clusters,
        aside[0],
        (*table.notes, *labelled.notes, *_time_notes(cells, kinds)),
        paths_of(table),
        designed,
        model.strip(),
        {name: each.copy(deep=small) for name, each in cells.items()},
        {name: kinds[name] for name in predictors},
    )


def _with_response(frame: pd.DataFrame, y: Data) -> tuple[pd.DataFrame, str]:
    """Return X with y as one more column, and the formula that fits y to all the others."""
    if isinstance(y, str) and "~" in y:
        raise InputError(f"The formula comes before the table: fit({y!r}, table).")
    name = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else "y"
    while name in frame.columns:
        name += "_"
    if pd.api.types.is_integer_dtype(frame.columns):
        frame = frame.add_prefix("x")
    response = per_row("y", y, len(frame), frame.index).array
    return frame.assign(**{name: response}), f"{column(name).text} ~ ."


def _role(option: str, given: PerRow, frame: pd.DataFrame, index: pd.Index) -> pd.Series | None:
    """Return the column that an option names, or its own values if they suit the `index` given."""
    if given is None:
        return None
    if is_name(given):
        return frame[find_column(given, frame)]
    return per_row(option, given, len(frame), index).set_axis(frame.index)


def _surely_finite(values: Floats | Category) -> bool:
    if isinstance(values, Category):
        return bool(values.codes.min() >= 0)
    with np.errstate(all="ignore"):
        return math.isfinite(values.sum())


def _refuse_bad_columns(
    columns: Columns,
    suspects: list[str],
    cells: Mapping[str, pd.Series],
    declared: set[str],
    labels: pd.Index,
) -> None:
    for name, values in columns.items():
        if not isinstance(values, Category):
            if name in suspects:
                refuse_infinite(name, values, labels)
        elif name not in declared and not isinstance(cells[name].dtype, pd.CategoricalDtype):
            refuse_false_category(name, values, labels)


def _baselines(roles: Roles, frame: pd.DataFrame) -> dict[str, object]:
    if not isinstance(roles.baseline, Mapping | None):
        raise InputError('baseline must map columns to levels, like {"group": "control"}.')
    return {str(find_column(name, frame)): level for name, level in (roles.baseline or {}).items()}


def _time_notes(cells: Mapping[str, pd.Series], kinds: Mapping[str, Kind]) -> list[str]:
    notes = []
    for unit in ("days", "seconds"):
        if names := [name for name in cells if kinds[name] == unit]:
            since = "" if all(cells[name].dtype.kind == "m" for name in names) else " since 1970"
            notes.append(f"{listed(names)} {agreeing(names, 'is', 'are')} in {unit}{since}.")
    return notes
