"""A table of variables as the input of a map."""

import shlex
from collections.abc import Hashable
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from perpend.api.columns import Columns, sort_columns
from perpend.api.embed.lists import is_pair_list
from perpend.api.embed.measure import LARGEST, Measure
from perpend.api.embed.prepared import Prepared
from perpend.api.inputs import Data, Input, Names, as_table, find_column
from perpend.api.labels import label_rows
from perpend.arrays import Floats
from perpend.dissimilarity.mixed import Metric
from perpend.dissimilarity.named import NAMES, Named, usual_name
from perpend.dissimilarity.scaling import SCALES, Scale, Scaling, fit_scaling
from perpend.embedding.records import Problem
from perpend.errors import InputError, check_choice
from perpend.phrases import agreeing, counted, listed, named

# The numbers of a larger table are not copied a second time: the scaled rows give them back.
_MOST_CELLS_COPIED = 20_000

_CELLS_SAMPLED = 100_000

_SCALINGS: dict[Scale, str] = {
    "standard": "standardized (mean 0, deviation 1)",
    "range": "scaled to run from 0 to 1",
    "robust": "scaled by their medians and interquartile ranges",
}


def from_table(
    data: Data,
    *,
    metric: str,
    scale: str,
    label: Hashable | None,
    ignore: Names,
    color: Hashable | None,
) -> Prepared:
    """Return the rows of `data` as objects. A `color` column stays out of the distances."""
    metric = usual_name(metric) if isinstance(metric, str) else metric
    check_choice("metric", metric, NAMES)
    check_choice("scale", scale, ("auto", *SCALES))
    table = as_table(data, tolerant=True)
    if len(table.frame) < 2:
        raise InputError(
            f"A map needs at least 2 rows, and the table has {counted(len(table.frame), 'row')}."
        )
    labelled = label_rows(table.frame, label=label, ignore=ignore)
    frame, aside = labelled.frame, column_if_any(color, table.frame.columns)
    if table.file:
        table.file.check([*labelled.variables, aside])
    columns = sort_columns(frame, [name for name in labelled.variables if name != aside])
    _check_columns(columns, metric)
    values = columns.encode(frame)

    automatic: Scale = "standard" if metric == "euclidean" else "none"
    chosen = next((each for each in SCALES if each == scale), automatic)
    scaling = _scaling(values, chosen, columns, centred=metric == "euclidean")
    # Where gaps scale a distance up, a constant column must not count as shared.
    gappy = bool(np.isnan(values.max()))
    counts = ~(scaling.constant & (gappy and not scaling.constant.all()))
    mixed = Metric.of(columns.categorical, counts.astype(float))
    by_name = None if metric == "euclidean" else Named(metric)
    measure = Measure(columns, scaling, by_name, mixed, frame.shape[1])
    rows = measure.rows(values, frame.index)
    if measure.by_name:
        measure = replace(measure, by_name=Named.of(metric, rows))

    gaps = np.isnan(rows)[:, counts] if gappy else np.zeros((0, 1), bool)
    empty = np.asarray(gaps.all(axis=1))
    if empty.sum() > len(rows) - 2:
        raise InputError("A map needs at least 2 rows with values, and the table has fewer.")
    rows = rows[~empty] if empty.any() else rows
    numbers = [column.name for column in columns.used if column.kind == "number"]
    own = frame.drop(columns=numbers) if values.size > _MOST_CELLS_COPIED else frame
    return Prepared(
        problem=Problem(measure.source(rows)),
        labels=frame.index.copy(deep=True),
        warnings=_mistaken_kind(frame, values, columns.names)
        or _mostly_zero(table, values, columns, metric),
        notes=(
            *_gap_notes(gaps, frame.index),
            *_column_notes(columns, scaling, chosen, asked=scale != "auto"),
            *columns.notes(),
            *labelled.notes,
            *table.notes,
        ),
        inputs=(table.file.path,) if table.file else (),
        measure=measure,
        rows=rows,
        columns=own.copy(deep=True),
        variables=tuple(columns.names),
        empty=empty if empty.any() else None,
    )


def column_if_any(name: Hashable | None, columns: pd.Index) -> Hashable | None:
    """Return the column that `name` asks for, or None: it may belong to another table."""
    try:
        return None if name is None else find_column(name, columns)
    except InputError:
        return None


def _check_columns(columns: Columns, metric: str) -> None:
    if not columns.used:
        raise InputError(
            " ".join(["No column is left to measure distances with.", *columns.notes("left out")])
            + " A map needs a column of numbers, dates or categories."
        )
    words = [column.name for column in columns.used if column.kind == "category"]
    if words and metric not in ("euclidean", "hamming"):
        raise InputError(
            f"{named('Column', words)} {agreeing(words, 'holds', 'hold')} categories, which metric "
            f"{metric} cannot measure. Name {agreeing(words, 'it', 'them')} under ignore or color, "
            "or set metric to euclidean."
        )


def _scaling(values: Floats, scale: Scale, columns: Columns, *, centred: bool) -> Scaling:
    """Return the scaling. Even unscaled rows are `centred`, so that distances keep their digits."""
    if scale != "none" or not centred:
        return fit_scaling(values, scale, columns.categorical)
    standard = fit_scaling(values, "standard", columns.categorical)
    spread = standard.spread[~standard.constant]
    if len(spread) and spread.max() < 1 / LARGEST:
        raise InputError(
            f"The columns vary by only {spread.max():g}, too little to be squared. "
            "Change their unit, or set scale to standard."
        )
    # A value of the column, not its mean: whole numbers stay whole, and their distances tied.
    first = values[np.isfinite(values[:1000]).argmax(axis=0), np.arange(values.shape[1])]
    off_centre = np.abs(standard.centre) > standard.spread
    centre = np.where(off_centre, np.where(np.isnan(first), standard.centre, first), 0.0)
    return Scaling(centre, np.ones_like(centre), standard.constant)


def _mistaken_kind(frame: pd.DataFrame, values: Floats, names: list[Hashable]) -> tuple[str, ...]:
    """Return a note where the table looks like a matrix of dissimilarities, or a list of pairs."""
    n, p = values.shape
    if is_pair_list(frame):
        kind, option = "a list of pairs", "pairs"
    elif abs(n - p) <= 1 < p and (_is_symmetric(values) or _names_rows(names, frame.index)):
        kind, option = "a matrix of dissimilarities", "dissimilarities"
    else:
        return ()
    return (
        f"The table looks like {kind}, but its columns were taken as variables. If it is one, "
        f"pass it as {option} (--{option}).",
    )


def _is_symmetric(values: Floats) -> bool:
    if not len(values) == values.shape[1] > 2 or np.nan_to_num(values.diagonal()).any():
        return False
    both = ~np.isnan(values + values.T)
    return np.allclose(values[both], values.T[both])


def _names_rows(names: list[Hashable], labels: pd.Index) -> bool:
    """Tell whether the columns are named for the rows, of which a triangle may lack one."""
    shared = len(set(names) & set(labels))
    return not isinstance(labels, pd.RangeIndex) and shared >= max(len(names) - 1, 2)


def _mostly_zero(table: Input, values: Floats, columns: Columns, metric: str) -> tuple[str, ...]:
    """Return a note where the table looks like species counts."""
    numbers = np.array([column.kind == "number" for column in columns.used])
    if metric != "euclidean" or numbers.sum() < 3:
        return ()
    some = values[:: 1 + values.size // _CELLS_SAMPLED][:, numbers]
    zeros = np.mean(some == 0)
    if zeros <= 0.5 or (some < 0).any():
        return ()
    file = shlex.quote(str(table.file.path)) if table.file else "FILE"
    words = [c.name for c in columns.used if c.kind == "category"]
    command = f"perpend embed {file} --metric braycurtis"
    command += "".join(f" --ignore {shlex.quote(str(name))}" for name in words)
    return (
        f"{zeros:.0%} of the values are zero and none is negative, as in species counts. Euclidean "
        f"distance takes shared absences for likeness; Bray-Curtis does not: {command}",
    )


def _gap_notes(gaps: np.ndarray, labels: pd.Index) -> list[str]:
    if not len(gaps):
        return []
    empty, notes = np.asarray(gaps.all(axis=1)), []
    if len(left := labels[empty]):
        notes.append(
            f"{named('Row', left)} {agreeing(left, 'has', 'have')} no value in the columns used, "
            "and so no place on the map."
        )
    if len(partial := labels[gaps.any(axis=1) & ~empty]):
        thin = labels[(gaps.mean(axis=1) >= 0.5) & ~empty]
        notes.append(
            f"{counted(len(partial), 'row')} {agreeing(partial, 'has', 'have')} gaps: their "
            "distances use the columns that both rows have, scaled up to all."
        )
        if len(thin):
            notes[-1] += f" Half or more is missing from {named('row', thin)}."
    return notes


def _column_notes(columns: Columns, scaling: Scaling, scale: Scale, *, asked: bool) -> list[str]:
    notes = []
    if scale != "none" and not columns.categorical.all():
        advice = (
            "" if asked else ", so that each counts equally. To keep their units, set scale to none"
        )
        notes.append(f"The columns were {_SCALINGS[scale]}{advice}.")
    varying = compress(columns.used, ~scaling.constant)
    if words := [column.name for column in varying if column.categorical]:
        notes.append(f"A mismatch in {listed(words)} adds 1 to the squared distance.")
    if fixed := [name for name, same in zip(columns.names, scaling.constant, strict=True) if same]:
        notes.append(f"{named('Column', fixed)} {agreeing(fixed, 'is', 'are')} constant.")
    return notes
