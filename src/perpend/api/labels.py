"""Which column names the rows, and which columns are variables."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from perpend.api.inputs import Names, as_list, find_column, find_columns
from perpend.arrays import Bools
from perpend.errors import InputError
from perpend.phrases import listed

_UNNAMED = re.compile(r"\s*|Unnamed: 0")
_IDENTIFIER = re.compile(
    r"(?i:label|name|row_?(names?)?|index|key|code|case|obs|subject|sample|respondent|record"
    r"|no\.?|nr\.?|#|№|uuid|(.*[\W_])?id|id[\W_].*)|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class Labelled:
    """All columns of a table, indexed by the row labels.

    `variables` are the columns that are neither the `label` nor ignored, in the table's order.
    """

    frame: pd.DataFrame
    variables: list[Hashable]
    label: Hashable | None
    notes: tuple[str, ...]


def label_rows(
    frame: pd.DataFrame,
    *,
    label: Hashable | None = None,
    ignore: Names = None,
    in_use: Collection[Hashable] = (),
) -> Labelled:
    """Settle the `label=` and `ignore=` options of a verb.

    Without `label`, a first column of unique values is the label if it is unnamed, is named like
    an identifier, or is text, unless the call names it as a variable (`in_use`). `label=False`
    keeps every column as a variable.
    """
    notes: tuple[str, ...] = ()
    if label is False:
        label = None
    elif label is not None:
        label = find_column(label, frame.columns)
        _check_labels(frame[label])
    elif frame.shape[1] > 1 and frame.columns[0] not in in_use and _labels_rows(frame.iloc[:, 0]):
        label = frame.columns[0]
        which = "The first column" if _UNNAMED.fullmatch(str(label)) else f"Column {label}"
        notes = (f"{which} labels the rows and is not used as a variable.",)

    aside = {label, *find_columns(ignore, frame.columns)}
    if label is not None:
        name = None if _UNNAMED.fullmatch(str(label)) else label
        frame = frame.set_axis(pd.Index(frame[label]).rename(name))
    return Labelled(frame, [name for name in frame.columns if name not in aside], label, notes)


def rows_named(option: str, given: Names, labels: pd.Index) -> Bools:
    """Mark the rows with the `given` labels, which may be typed as text."""
    named, texts = np.zeros(len(labels), dtype=bool), cache(lambda: labels.map(str))
    for label in as_list(given):
        rows = labels.isin([label])
        if not rows.any() and not (rows := texts() == str(label).strip()).any():
            raise InputError(
                f"{option} names {label!r}, which is not a row. The rows are {listed(labels, 5)}."
            )
        named |= rows
    return named


def named_like_identifier(name: Hashable) -> bool:
    """Tell whether a header reads like "id", "case", "sample_id" or "patientID"."""
    return _IDENTIFIER.fullmatch(str(name).strip()) is not None


def _labels_rows(column: pd.Series) -> bool:
    if _UNNAMED.fullmatch(str(column.name)):
        suits = True
    elif pd.api.types.is_float_dtype(column):  # A price "index" is a measurement.
        suits = named_like_identifier(column.name) and bool((column % 1 == 0).all())
    else:
        suits = named_like_identifier(column.name) or pd.api.types.is_string_dtype(column)
    return suits and not column.hasnans and column.is_unique


def _check_labels(column: pd.Series) -> None:
    if column.hasnans:
        problem = f"is empty in row {column.index[column.isna()][0]}"
    elif not column.is_unique:
        problem = f"repeats {listed(column[column.duplicated()].unique(), 3)}"
    else:
        return
    raise InputError(
        f"Column {column.name} cannot label the rows: it {problem}. "
        "Choose a column with one value for each row, or name this one under ignore."
    )
