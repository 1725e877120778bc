"""A fit's data as a table, with a formula or with all its columns as X."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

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
from perpend.api.fit.source import (
    COPIED_CELLS,
    HeldSource,
    PerRow,
    Source,
    Values,
    is_name,
    paths_of,
    per_row,
    screen,
)
from perpend.api.inputs import Data, Names, as_table, find_column
from perpend.api.labels import Labelled, label_rows, rows_named
from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.parallel import map_blocks
from perpend.phrases import agreeing, listed
from perpend.regression.anova import Term
from perpend.regression.formula.design import Design, declared_categories, settle
from perpend.regression.formula.syntax import Node, column, parse
from perpend.regression.formula.terms import Formula, expand
from perpend.regression.formula.values import Category, Columns
from perpend.regression.rows import HeldRows


@dataclass(frozen=True)
class Roles:
    """The options of `fit` that give columns and rows a part to play."""

    weights: PerRow
    cluster: PerRow
    baseline: Mapping[Hashable, object] | None
    label: Hashable | None
    ignore: Names
    exclude: Names


@dataclass(frozen=True)
class Designed:
    """Loads blocks from the columns that a design uses. `labels` make undefined an error."""

    design: Design
    columns: Columns
    count: int
    labels: Any = None

    def __call__(self, span: slice) -> Floats:
        columns = {name: values[span] for name, values in self.columns.items()}
        labels = None if self.labels is None else self.labels[span]
        return self.design.values(columns, len(range(self.count)[span]), labels)


@dataclass(frozen=True, kw_only=True)
class FormulaSource(Source):
    """Data that a formula, typed as `text`, turns into columns."""

    design: Design
    text: str
    read_as: Mapping[str, Kind]

    @property
    def title(self) -> str:
        return self.text

    @property
    def response(self) -> str:
        node = self.design.formula.response
        return node.value if node.kind == "column" else node.text

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.names

    @property
    def terms(self) -> Sequence[Term]:
        return self.design.terms

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return self.read_as

    @property
    def values(self) -> Values:
        return self.design.values


@dataclass(frozen=True, kw_only=True)
class TableSource(FormulaSource, HeldSource):
    """The model's `columns` in the rows used, and its `cells` as they were given in all rows."""

    columns: Columns
    cells: Mapping[str, pd.Series]

    def predictors(self) -> Columns:
        return {name: self.columns[name] for name in self.read_as}

    def predictor_table(self) -> pd.DataFrame:
        rows = slice(None) if self.used is None else self.used
        arrays = {name: self.cells[name].array[rows] for name in self.read_as}
        return pd.DataFrame(arrays, index=self.labels, copy=True)


def read_formula(
    text: str, frame: pd.DataFrame, intercept: bool, roles: Roles
) -> tuple[Formula, Labelled, list[Hashable | None]]:
    """Return the formula, the labelled table, and the columns of the weights and the clusters."""
    keys = {str(name): name for name in frame.columns}
    sides = parse(text, "~", keys, lambda name: str(find_column(name, keys.values())))
    aside = [find_column(o, frame) if is_name(o) else None for o in (roles.weights, roles.cluster)]
    in_use = [keys[name] for side in sides for name in side.columns()]
    labelled = label_rows(frame, label=roles.label, ignore=roles.ignore, in_use=in_use + aside)
    if not intercept:
        sides[-1] = Node("chain", "", "", (sides[-1], Node("number", "1", "1")), ("", "-"))
    others = [str(name) for name in labelled.variables if name not in aside]
    return expand(sides, others), labelled, aside


def from_table(model: str | Data, data: Data, intercept: bool, roles: Roles) -> TableSource:
    """Return the source for a formula and a table, or for a table X and its response."""
    given = model if not isinstance(model, str) else data
    table = as_table(given, tolerant=True)
    frame = table.frame
    if frame.empty:
        raise InputError("The table has no rows or no columns, so there is nothing to fit.")
    if not isinstance(model, str):
        frame, model = _with_response(frame, data)
    formula, labelled, aside = read_formula(model, frame, intercept, roles)

    keys = {str(name): name for name in frame.columns}
    index, predictors = labelled.frame.index, formula.predictors()
    names = dict.fromkeys(formula.response.columns() + predictors)
    if table.file:
        table.file.check([*names, *aside])
    small = len(frame) * len(names) <= COPIED_CELLS
    cells = {name: labelled.frame[keys[name]].copy(deep=small) for name in names}
    kinds = {name: kind_of(each) for name, each in cells.items()}
    # Other libraries' unordered categories come in order of appearance, which means nothing.
    sort = not isinstance(given, pd.DataFrame)
    columns = {name: read_column(cells[name], kinds[name], sort=sort) for name in cells}
    weights = _role("weights", roles.weights, labelled.frame, frame.index)
    cluster = _role("cluster", roles.cluster, labelled.frame, frame.index)
    finite = (map if small else map_blocks)(surely_finite, list(columns.values()))
    suspects = [name for name, sure in zip(columns, finite, strict=True) if not sure]
    gaps = {name: gaps_in(columns[name]) for name in suspects}
    excluded = None if roles.exclude is None else rows_named("exclude", roles.exclude, index)
    used, left_out, precisions, clusters = screen(gaps, weights, cluster, excluded)

    labels = index if used is None else index[used]
    if used is not None:
        columns = {name: values[used] for name, values in columns.items()}
    _refuse_bad_columns(columns, suspects, cells, declared_categories(formula), labels)
    design = settle(formula, columns, cast(Sequence[object], labels), baselines(roles, frame))
    designed, width = Designed(design, columns, len(labels)), len(design.names) + 1
    return TableSource(
        intercept=formula.intercept,
        positional=given is not data,
        weighted=weights is not None,
        weight_column=aside[0],
        notes=(*table.notes, *labelled.notes, *time_notes(cells, kinds)),
        paths=paths_of(table),
        rows=HeldRows(designed, len(labels), width, precisions, None if small else {}),
        given_labels=index,
        used=used,
        left_out=left_out,
        clusters=clusters,
        design=design,
        text=model.strip(),
        read_as={name: kinds[name] for name in predictors},
        columns=columns,
        cells=cells,
    )


def _with_response(frame: pd.DataFrame, y: Data) -> tuple[pd.DataFrame, str]:
    """Return X with y as one more column, and the formula that fits y to all the others."""
    name = response_name(y, frame.columns)
    if pd.api.types.is_integer_dtype(frame.columns):
        frame = frame.add_prefix("x")
    response = per_row("y", y, len(frame), frame.index).array
    return frame.assign(**{name: response}), f"{column(name).text} ~ ."


def response_name(y: Data, taken: pd.Index) -> str:
    """Return a name for the response `y` that no column of X has."""
    if isinstance(y, str) and "~" in y:
        raise InputError(f"The formula comes before the table: fit({y!r}, table).")
    name = y.name if isinstance(y, pd.Series) else None
    name = name if isinstance(name, str) else "y"
    while name in taken:
        name += "_"
    return name


def _role(option: str, given: PerRow, frame: pd.DataFrame, index: pd.Index) -> pd.Series | None:
    """Return the column that an option names, or its own values if they suit the `index` given."""
    if given is None:
        return None
    if is_name(given):
        return frame[find_column(given, frame)]
    return per_row(option, given, len(frame), index).set_axis(frame.index)


def surely_finite(values: Floats | Category) -> bool:
    """Tell quickly that a column has no gap and no infinity. It may have none all the same."""
    if isinstance(values, Category):
        return bool(values.codes.min(initial=0) >= 0)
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


def baselines(roles: Roles, frame: pd.DataFrame) -> dict[str, object]:
    """Return the baseline that the user chose for each column."""
    if not isinstance(roles.baseline, Mapping | None):
        raise InputError('baseline must map columns to levels, like {"group": "control"}.')
    return {str(find_column(name, frame)): level for name, level in (roles.baseline or {}).items()}


def time_notes(cells: Mapping[str, pd.Series], kinds: Mapping[str, Kind]) -> list[str]:
    """Say in which unit dates and durations are counted."""
    notes = []
    for unit in ("days", "seconds"):
        if names := [name for name in cells if kinds[name] == unit]:
            since = "" if all(cells[name].dtype.kind == "m" for name in names) else " since 1970"
            notes.append(f"{listed(names)} {agreeing(names, 'is', 'are')} in {unit}{since}.")
    return notes
