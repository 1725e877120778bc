"""Columns of any pandas type as the numbers and categories that a formula works on."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.phrases import listed
from perpend.regression.formula.values import BOOLEAN, Category, level_name

Kind = Literal["number", "boolean", "category", "days", "seconds"]

_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
_TIMES = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta")
# Text is a column of numbers with mistakes in it if more than this share of its cells are numbers.
_MOSTLY = 0.6
# Text that is all numbers may still be a few codes, and a few rows may each have their own level.
_FEW_LEVELS = 12


def kind_of(cells: pd.Series) -> Kind:
    """Return how a column is read. As in R, dates count in days and times of day in seconds."""
    if cells.dtype.kind in "fiu":
        return "number"
    contents = pd.api.types.infer_dtype(cells.dropna() if cells.dtype == object else cells)
    if contents in _TIMES:
        return "seconds" if np.nan_to_num(_seconds(cells) % 86_400).any() else "days"
    if contents == "complex":
        raise InputError(f"Column {cells.name} holds complex numbers. Fit their parts separately.")
    return "number" if contents in _NUMBERS else "boolean" if contents == "boolean" else "category"


def read_column(cells: pd.Series, kind: Kind, *, sort: bool = False) -> Floats | Category:
    """Return the cells as `kind`. Floats may be a view of them.

    Levels are sorted, but a pandas categorical keeps its own order unless `sort` is set.
    """
    if kind == "category":
        return _category(cells, sort)
    if kind == "number" and cells.dtype == np.float64:
        return np.asarray(cells.array)
    found = kind_of(cells) if cells.count() else "number"
    if found in ("days", "seconds") or (found == "category" and kind in ("days", "seconds")):
        if kind in ("number", "boolean"):
            raise InputError(f"Column {cells.name} holds dates or times, but must hold numbers.")
        return _seconds(cells) / (86_400 if kind == "days" else 1)
    if kind in ("days", "seconds") and cells.count():
        raise InputError(f"Column {cells.name} must hold dates or times, as it did in the fit.")
    numbers = _numbers(cells) if found == "category" else cells.to_numpy(float, na_value=np.nan)
    if kind != "boolean":
        return numbers
    if (odd := (numbers != 0) & (numbers != 1) & ~np.isnan(numbers)).any():
        raise InputError(f"Column {cells.name} is not true or false in row {cells.index[odd][0]}.")
    return Category(np.nan_to_num(numbers, nan=-1).astype(np.intp), BOOLEAN)


def gaps_in(column: Floats | Category) -> Bools:
    """Return which rows are empty."""
    return column.codes < 0 if isinstance(column, Category) else np.isnan(column)


def refuse_infinite(name: Hashable, column: Floats, labels: pd.Index) -> None:
    """Refuse a column that has an infinite value."""
    if (infinite := np.isinf(column)).any():
        raise InputError(
            f"Column {name} is infinite in row {labels[int(infinite.argmax())]}. "
            "Correct the value, or empty the cell to leave the row out."
        )


def refuse_false_category(
    name: str, column: Category, labels: pd.Index, counts: Ints | None = None
) -> None:
    """Refuse text that is really numbers with a typo among them, or that names each row.

    With the `counts` of its levels, `column` need hold only an example of each.
    """
    if counts is None:
        counts = np.bincount(column.codes, minlength=len(column.levels))
    used, rows = int((counts > 0).sum()), int(counts.sum())
    texts = pd.Series(column.levels, dtype=object).str.replace(r"[\s,]", "", regex=True)
    numeric = pd.to_numeric(texts.str.replace("−", "-"), errors="coerce").notna().to_numpy()
    declare = f"If it does hold categories, write C({name}) in the formula."
    if counts[numeric].sum() > _MOSTLY * rows:
        if len(stray := np.flatnonzero(~numeric[column.codes])):
            cells = [f"{column.levels[column.codes[i]]!r} in row {labels[i]}" for i in stray[:3]]
            raise InputError(
                f"Column {name} holds numbers, but also text: {listed(cells)}. "
                f"Correct or empty such cells. {declare}"
            )
        if used > _FEW_LEVELS:
            raise InputError(f"Column {name} holds numbers stored as text. Convert it. {declare}")
    if used > max(_FEW_LEVELS, 0.9 * rows):
        raise InputError(
            f"Column {name} has {used:,} different values in {rows:,} rows, so it names "
            f"rows and cannot explain them. Leave it out, or list it under ignore. {declare}"
        )


def _category(cells: pd.Series, sort: bool) -> Category:
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = pd.Series(cells.array.__arrow_array__().to_pandas(), name=cells.name)
    if isinstance(cells.dtype, pd.CategoricalDtype) and (cells.dtype.ordered or not sort):
        codes, values = cells.cat.codes.to_numpy(), list(cells.dtype.categories)
        order: list[Any] = values
    else:
        try:
            codes, uniques = pd.factorize(cells)
        except (TypeError, NotImplementedError) as error:
            raise InputError(
                f"Column {cells.name} holds neither numbers nor categories."
            ) from error
        values = uniques.tolist()
        order = sorted(values, key=str if uniques.dtype == object else None)
    levels = tuple(dict.fromkeys(name for name in map(level_name, order) if name.strip()))
    place = {level: i for i, level in enumerate(levels)}
    places = np.array([*(place.get(level_name(value), -1) for value in values), -1], np.intp)
    return Category(places[codes], levels)


def _numbers(cells: pd.Series) -> Floats:
    numbers = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    if (stray := np.isnan(numbers) & cells.notna().to_numpy()).any():
        row = int(stray.argmax())
        raise InputError(
            f"Column {cells.name} must hold numbers, but has {cells.iloc[row]!r} in row "
            f"{cells.index[row]}. Correct or empty that cell."
        )
    return numbers


def _seconds(cells: pd.Series) -> Floats:
    """Return durations in seconds, and moments in seconds since 1970 began in UTC."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    try:
        if pd.api.types.infer_dtype(cells).startswith("timedelta"):
            spans = pd.to_timedelta(cells.to_numpy()).to_numpy()
        else:
            moments = pd.DatetimeIndex(pd.to_datetime(cells, utc=True, format="ISO8601"))
            spans = moments.tz_localize(None).to_numpy() - np.datetime64(0, "s")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Column {cells.name} must hold dates like 2024-01-31: {error}") from error
    return np.asarray(spans / np.timedelta64(1, "s"))
