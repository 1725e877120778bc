"""The data of a fit, whichever way it was given: its rows, their labels, and what was left out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perpend.api.fit.columns import Kind, read_column
from perpend.api.inputs import Data, Input, as_table, find_column
from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.phrases import listed
from perpend.regression.anova import Term
from perpend.regression.formula.values import Columns
from perpend.regression.rows import HeldRows

# Inputs of up to this many cells (4 MB) are copied. Larger ones are watched for changes.
COPIED_CELLS = 500_000
ZERO_WEIGHT = "weight 0"

# A column's name, or one value for each row.
PerRow = Any
# From columns without gaps, their length, and perhaps labels that make undefined values an error.
Values = Callable[[Columns, int, Any], Floats]


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """What a fit knows of its data without a look at the rows.

    If the data came as X and y, it is `positional`: unnamed new columns are taken in X's order.
    """

    intercept: bool
    positional: bool
    weighted: bool
    weight_column: Hashable | None = None
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()

    @property
    def has_products(self) -> bool:
        """Whether any number enters the model through several columns, or multiplied by another."""
        kinds, terms = self.kinds, self.terms
        numbers = [[n for n in t.inputs if kinds[n] not in ("category", "boolean")] for t in terms]
        uses = sum(len(t.columns) * len(each) for t, each in zip(terms, numbers, strict=True))
        crossed = any(len(each) > 1 for each in numbers)
        return crossed or uses > len({name for each in numbers for name in each})

    @property
    @abstractmethod
    def title(self) -> str:
        """The model in a few words."""

    @property
    @abstractmethod
    def response(self) -> str:
        """The name of the left side."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The names of a block's columns but the response."""

    @property
    @abstractmethod
    def terms(self) -> Sequence[Term]:
        """The terms that those columns make up."""

    @property
    @abstractmethod
    def kinds(self) -> Mapping[str, Kind]:
        """How each predictor is read."""

    @property
    @abstractmethod
    def values(self) -> Values:
        """What makes a block of new rows. It pickles, and holds none of the data."""

    @abstractmethod
    def omissions(self) -> "Omissions":
        """Return the rows that were left out."""

    def new_table(self, new: Data) -> Input:
        """Return new rows as a table. Single values, by name or in order, make one row."""
        names = list(self.kinds)
        if isinstance(new, Mapping) and not any(np.ndim(value) for value in new.values()):
            new = [dict(new)]
        elif isinstance(new, pd.Series) and names and set(names) <= set(new.index):
            new = new.to_frame().T.infer_objects()
        table = as_table([new] if isinstance(new, Real) else new)
        frame = table.frame
        if not self.positional or not pd.api.types.is_integer_dtype(frame.columns):
            return table
        if frame.shape == (len(names), 1) and np.ndim(new) == 1:
            frame = frame.T
        if frame.shape[1] != len(names):
            raise InputError(f"New rows need {len(names)} columns like X, not {frame.shape[1]}.")
        return replace(table, frame=frame.set_axis(names, axis="columns"))


@dataclass(frozen=True)
class Omissions:
    """The labels of the rows left out, by their reasons, and the `count` of all such rows."""

    count: int
    rows: Mapping[tuple[str, ...], Collection[object]]


@dataclass(frozen=True, kw_only=True)
class HeldSource(Source):
    """`rows` are those at the positions `used` of the input, or all of them if that is `None`.

    `left_out` gives the positions of the others by reason, and `clusters` numbers the groups.
    """

    rows: HeldRows
    given_labels: pd.Index | None
    used: Ints | None
    left_out: Mapping[str, Ints]
    clusters: Ints | None

    @property
    def all_labels(self) -> pd.Index:
        """The labels of the input's rows."""
        if self.given_labels is not None:
            return self.given_labels
        left = [int(rows[-1]) for rows in self.left_out.values()]
        last = self.rows.count - 1 if self.used is None else int(self.used[-1])
        return pd.RangeIndex(max([last, *left]) + 1)

    @property
    def labels(self) -> pd.Index:
        """The labels of the rows used."""
        return self.all_labels.copy() if self.used is None else self.all_labels[self.used]

    def omissions(self) -> Omissions:
        by_rows: dict[bytes, list[str]] = {}
        for why, positions in self.left_out.items():
            by_rows.setdefault(positions.tobytes(), []).append(why)
        labels = self.all_labels
        rows = {tuple(whys): labels[self.left_out[whys[0]]] for whys in by_rows.values()}
        return Omissions(len(labels) - self.rows.count, rows)

    @abstractmethod
    def predictors(self) -> Columns:
        """Return the predictors in the rows used. They may be views of the caller's data."""

    @abstractmethod
    def predictor_table(self) -> pd.DataFrame:
        """Return a copy of the predictors as they were given, in the rows used."""


def read_predictors(frame: pd.DataFrame, kinds: Mapping[str, Kind]) -> Columns:
    """Return the predictors in `frame`, found by name and read as they were for the fit."""
    return {
        name: read_column(frame[name if name in frame else find_column(name, frame)], kind)
        for name, kind in kinds.items()
    }


def reasons(left_out: Mapping[str, Ints], labels: pd.Index) -> pd.Series:
    """Return why each row that was left out was, by its label among those of all rows."""
    positions = np.unique(np.concatenate([np.empty(0, dtype=np.intp), *left_out.values()]))
    texts = np.full(len(positions), "", dtype=object)
    for why, rows in left_out.items():
        texts[positions.searchsorted(rows)] += f", {why}"
    return pd.Series([text[2:] for text in texts], labels[positions], name="reason", dtype=str)


def paths_of(table: Input) -> tuple[Path, ...]:
    """Return the file that a table came from, if any."""
    return () if table.file is None else (table.file.path,)


def is_name(option: PerRow) -> bool:
    """Tell whether an option names a column, and does not hold values."""
    return isinstance(option, str | int | np.integer)


def per_row(option: str, given: PerRow, count: int, index: pd.Index | None) -> pd.Series:
    """Return `given` as one value for each row. A Series must carry the table's own labels."""
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if is_name(given):
        raise InputError(f"With arrays, {option} must be one value for each row, not {given!r}.")
    frame = as_table(given if isinstance(given, pd.Series | list) else np.asanyarray(given)).frame
    if frame.shape != (count, 1):
        raise InputError(
            f"{option} must have one value for each of the {count:,} rows, "
            f"not {len(frame):,} × {frame.shape[1]:,}."
        )
    if isinstance(given, pd.Series) and index is not None and not index.equals(given.index):
        raise InputError(
            f"{option} has other row labels than the table, or has them in another order. "
            "Reindex it, or pass its values alone."
        )
    cells = frame.iloc[:, 0].rename(option)
    return cells if index is None else cells.set_axis(index)


def screen(
    gaps: Mapping[str, Bools],
    weights: pd.Series | None,
    cluster: pd.Series | None,
    excluded: Bools | None = None,
) -> tuple[Ints | None, dict[str, Ints], Floats | None, Ints | None]:
    """Return what `sift` does for a whole table, and the numbers of the used rows' clusters."""
    used, left_out, precisions = sift(gaps, weights, cluster, excluded)
    if used is not None and not len(used):
        raise no_row_left({why: len(rows) for why, rows in left_out.items()})
    groups = None
    if cluster is not None:
        groups, names = pd.factorize(cluster if used is None else cluster.iloc[used])
        check_clusters(len(names))
    return used, left_out, precisions, groups


def sift(
    gaps: Mapping[str, Bools],
    weights: pd.Series | None,
    cluster: pd.Series | None,
    excluded: Bools | None = None,
) -> tuple[Ints | None, dict[str, Ints], Floats | None]:
    """Return the rows to use or `None` for all, the others by reason, and the first's weights.

    `gaps` marks the empty cells of each column that has any.
    """
    marks = {f"no {name}": empty for name, empty in gaps.items()}
    if excluded is not None:
        marks["a label under exclude"] = excluded
    values = None
    if weights is not None:
        values = _weights(weights)
        marks |= {"no weight": np.isnan(values), ZERO_WEIGHT: values == 0}
    if cluster is not None:
        marks[f"no {cluster.name}"] = cluster.isna().to_numpy()
    left_out = {why: np.flatnonzero(rows) for why, rows in marks.items() if rows.any()}
    used = np.flatnonzero(~np.logical_or.reduce(list(marks.values()))) if left_out else None
    rows = slice(None) if used is None else used
    return used, left_out, None if values is None else values[rows].copy()


def no_row_left(counts: Mapping[str, int]) -> InputError:
    """Return the error for data of which so many rows were left out for each reason."""
    causes = [f"{count:,} with {why}" for why, count in counts.items()]
    return InputError(f"No row is left to fit: {listed(causes)}. Leave out or fill a column.")


def check_clusters(count: int) -> None:
    """Refuse a lone cluster."""
    if count < 2:
        raise InputError("Clustered errors need at least two clusters, and there is only one.")


def _weights(cells: pd.Series) -> Floats:
    weights = np.asarray(read_column(cells, "number"))
    if (bad := np.isinf(weights) | (weights < 0)).any():
        row = int(bad.argmax())
        raise InputError(
            f"The weight of row {cells.index[row]} is {weights[row]:g}. Weights are precisions, "
            "1/variance, so each must be finite and 0 or more."
        )
    return weights
