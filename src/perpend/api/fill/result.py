"""The result of `fill`."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from perpend.api.fill import notes
from perpend.api.fill.donors import Donors
from perpend.api.fill.tables import Flags, Given, Patches
from perpend.api.inputs import Data, find_column, is_dask
from perpend.api.result import Result
from perpend.errors import InputError
from perpend.filling.check import check_filling, outlying_gaps
from perpend.filling.rules import EMPTY_ROW, NO_GROUP, RULES, Cells, find_donors
from perpend.parallel import serial_blas
from perpend.summary import Figure, Summary, Table

_CHECK_SPECS = [
    (prefix + name, ".3f")
    for name in ("error", "spread", "correlation_shift")
    for prefix in ("", "mean_")
]


def _index(names: list[Hashable]) -> pd.Index:
    return pd.Index(names, name="column", tupleize_cols=False)


def flag_name(name: Hashable, taken: pd.Index) -> str:
    """Return the name of the column that flags the filled cells of `name`."""
    if (flag := f"{name}_filled") in taken:
        raise InputError(f"The table has a column {flag} already. Rename it, or do not set flag.")
    return flag


@dataclass(frozen=True, repr=False, eq=False)
class Filling(Result):
    """A filled table, with the source of each filled cell.

    `check` is the comparison with mean filling, if it was asked for: see `run_check`.
    """

    _donors: Donors
    _given: Given
    _labels: pd.Index
    _cells: Cells
    _drawn: tuple[Cells, ...] = ()
    _label_notes: tuple[str, ...] = ()
    check: pd.DataFrame | None = None

    @cached_property
    def table(self) -> Data:
        """The filled table, of the kind that was given; pandas for a path."""
        return self._filled(self._given, self._cells, self._flags())

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The filled table in pandas, whatever kind was given."""
        return cast(pd.DataFrame, self._filled(self._in_pandas, self._cells, self._flags()))

    @cached_property
    def tables(self) -> tuple[Data, ...]:
        """One filled table for each of the `draws`, of the kind that was given."""
        return tuple(self._filled(self._given, cells, self._flags()) for cells in self._drawn)

    def drawn_frames(self) -> Iterator[pd.DataFrame]:
        """Yield the table of each draw in pandas, one at a time and without flags."""
        return (self._filled(self._in_pandas, cells, {}) for cells in self._drawn)

    @cached_property
    def donors(self) -> pd.DataFrame:
        """Each filled cell: its row and column, the donor, their distance, and the rule."""
        cells, found = self._cells, self._cells.donor >= 0
        columns = {
            "row": self._labels.to_flat_index().take(cells.row[found]),
            "column": self._names.take(cells.column[found]),
            "donor": self._donors.labels.to_flat_index().take(cells.donor[found]),
            "distance": cells.distance[found],
            "rule": pd.Index(RULES).take(cells.rule[found]),
        }
        return pd.DataFrame(columns)

    @cached_property
    def unfilled(self) -> pd.DataFrame:
        """Each gap that should have been filled and was not: its row and column, and the reason."""
        cells, frame, lost = self._cells, self._given.frame, self._cells.donor < 0
        rule = cells.rule[lost]
        why = np.select(
            [rule == EMPTY_ROW, rule == NO_GROUP], ["empty row", "no group"], "no donor"
        )
        parts = [(cells.row[lost], self._names.take(cells.column[lost]), why)]
        kinds = self._donors.columns
        for name in self._donors.wanted:
            if name not in self._names and name in frame:
                rows = np.flatnonzero(frame[name].isna())
                reason = (
                    notes.UNUSABLE[kinds.left_out[name]] if name in kinds.left_out else "no group"
                )
                parts.append((rows, _index([name]).repeat(len(rows)), np.full(len(rows), reason)))
        positions, names, reasons = zip(*parts, strict=True)
        order = np.argsort(rows := np.concatenate(positions), kind="stable")
        columns = {
            "row": self._labels.to_flat_index().take(rows[order]),
            "column": names[0].append(list(names[1:])).take(order),
            "reason": np.concatenate(reasons)[order],
        }
        return pd.DataFrame(columns)

    @cached_property
    def columns(self) -> pd.DataFrame:
        """Each column in use: its kind, its weight in the match, its gaps, and those filled."""
        cells, used = self._cells, self._donors.columns.used
        columns = {
            "kind": [column.kind for column in used],
            "weight": self._donors.plan.metric.weights,
            "gaps": self.gaps.sum().to_numpy()[self._given.frame.columns.get_indexer(self._names)],
            "filled": np.bincount(cells.column[cells.donor >= 0], minlength=len(used)),
        }
        return pd.DataFrame(columns, self._names)

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """True where the given table has a gap."""
        return self._given.frame.isna().set_axis(self._labels)

    @cached_property
    def filled(self) -> pd.DataFrame:
        """True where a cell was filled."""
        cells, frame, found = self._cells, self._given.frame, self._cells.donor >= 0
        filled = np.zeros(frame.shape, dtype=bool)
        filled[cells.row[found], frame.columns.get_indexer(self._names)[cells.column[found]]] = True
        return pd.DataFrame(filled, self._labels, frame.columns)

    @cached_property
    def outlying(self) -> pd.DataFrame:
        """The columns in which many gaps belong to rows unlike any that has the column.

        For each: how many such `gaps`, and the matched column in which they lie `beyond` donors.
        """
        donors = self._donors
        rows = (
            donors.rows if self._given.frame is donors.frame else donors.measure(self._given.frame)
        )
        columns, others, counts = outlying_gaps(donors.rows, rows, donors.plan, self._cells)
        return pd.DataFrame({"gaps": counts, "beyond": self._names[others]}, self._names[columns])

    @property
    def rule(self) -> str:
        """The rule that was asked for. `donors` has the one that filled each cell."""
        return self._donors.plan.rule

    @property
    def neighbours(self) -> int:
        """Among how many nearest rows each donor was chosen."""
        return self._donors.plan.neighbours

    @property
    def draws(self) -> int:
        """How many `tables` were drawn."""
        return len(self._drawn)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data and what deserves a look, the most important first."""
        return (
            *notes.on_unfilled(self.unfilled),
            *notes.on_thin_evidence(
                self._cells, self._donors.labels, self.columns, len(self._labels)
            ),
            *notes.on_outlying(self.outlying),
            *notes.on_codes(self._given.frame, self._names[self.columns["kind"] == "number"]),
            *notes.on_check(self.check),
            *self._given.notes,
            *self._donors.columns.notes("neither matched on nor filled"),
            *self._label_notes,
            *notes.on_method(self._cells, self.rule, self.draws),
        )

    def apply(self, new: Data) -> Data:
        """Return `new` rows filled from the same donors, as the kind of table that they are.

        New rows never donate. A row's ties are settled by its pandas index or, in a table without
        one, by its values and by how many identical rows precede it. `trace` tells what was done.
        """
        if is_dask(new):
            from perpend.api.fill.lazy import applied

            return applied(self, new)
        return self.trace(new).table

    @serial_blas()
    def trace(self, new: Data) -> "Filling":
        """Fill `new` rows as `apply` does, and return the whole result with donors and notes."""
        donors, given = self._donors, self._named_like_donors(Given.of(new)).kept()
        frame = given.frame
        labels = pd.Index(frame[donors.label]) if donors.label in frame else frame.index
        rows = donors.measure(frame.set_axis(labels))
        cells = find_donors(donors.rows, rows, donors.plan, donors.luck_of_new(given, rows))
        return Filling(donors, given, labels, cells)

    @serial_blas()
    def run_check(self) -> pd.DataFrame:
        """Hide known cells, fill them from other rows, and compare with mean filling.

        For each column with gaps: how many cells were `hidden`; their `error`, in standard
        deviations or as the share of wrong categories; and, at the column's own share of gaps, its
        `spread` as a ratio to the true one and the largest `correlation_shift`. The `mean_`
        columns give the same for the mean or the commonest category.
        """
        donors = self._donors
        columns, figures = check_filling(donors.rows, donors.plan, donors.seed)
        names = _index(donors.columns.names).take(columns)
        return pd.DataFrame(figures, names)

    def summary(self) -> Summary:
        """Return the verdict, notes, figures and tables that every output is made from."""
        file = self._given.file
        labelled = file is None and not isinstance(self._given.frame.index, pd.RangeIndex)
        tables = [
            Table("table", "Filled table", lambda: self.frame, keep_index=labelled, source=file),
            Table("columns", "Columns", lambda: self.columns, brief_rows=20),
            Table("donors", "Donors", lambda: self.donors, keep_index=False),
            Table("unfilled", "Gaps that remain", lambda: self.unfilled, keep_index=False),
        ]
        if (check := self.check) is not None:
            title = "Check on known cells, against mean filling"
            tables.insert(2, Table("check", title, lambda: check, 20, specs=_CHECK_SPECS))
        if self.draws:
            tables.append(Table("tables", "Drawn tables, one under another", self._stacked_draws))
        figures = [
            Figure("rule", "Rule", self.rule),
            Figure("neighbours", "Neighbours", self.neighbours, brief=self.neighbours > 1),
            Figure("draws", "Draws", self.draws, brief=self.draws > 0),
        ]
        verdict = notes.verdict(self._cells, self.unfilled, len(self._labels))
        inputs = [file.path] if file else []
        return Summary("fill", "Local filling", verdict, self.notes, figures, tables, inputs)

    @cached_property
    def _names(self) -> pd.Index:
        """What the given table calls the donors' columns."""
        have = self._given.frame.columns
        names = self._donors.columns.names
        return _index([name if name in have else find_column(name, have) for name in names])

    @property
    def _in_pandas(self) -> Given:
        return replace(self._given, native=None)

    def _filled(self, given: Given, cells: Cells, flags: Flags) -> Data:
        source = self._donors.frame
        if flags or not given.holds_floats_like(source):
            return given.as_given(self._patches(cells), flags)
        # One array is filled in one step, where going by column would take longer than the search.
        found = cells.donor >= 0
        column = cells.column[found]
        here = given.frame.columns.get_indexer(self._names)[column]
        there = source.columns.get_indexer(_index(self._donors.columns.names))[column]
        return given.with_floats(
            cells.row[found], here, source.to_numpy()[cells.donor[found], there]
        )

    def _patches(self, cells: Cells) -> Patches:
        found, patches = np.flatnonzero(cells.donor >= 0), {}
        found = found[np.argsort(cells.column[found], kind="stable")]
        parts = np.split(found, np.searchsorted(cells.column[found], range(1, len(self._names))))
        for name, source, here in zip(self._names, self._donors.columns.names, parts, strict=False):
            if len(here):
                patches[name] = cells.row[here], self._donors.frame[source].take(cells.donor[here])
        return patches

    def _flags(self) -> Flags:
        if self._donors.flagged is None:
            return {}
        sources, taken = self._donors.columns.names, self._given.frame.columns
        return {
            flag_name(name, taken): self.filled[name].to_numpy()
            for name, source in zip(self._names, sources, strict=True)
            if source in self._donors.flagged or self.filled[name].any()
        }

    def _stacked_draws(self) -> pd.DataFrame:
        frames = list(self.drawn_frames())
        draws = pd.RangeIndex(1, self.draws + 1, name="draw").repeat(len(self._labels))
        return pd.concat(frames).set_axis(draws)

    def _named_like_donors(self, new: Given) -> Given:
        """Name the columns of an array, which has only their order, as the donors' are named."""
        names = self._donors.frame.columns
        if not isinstance(new.native, np.ndarray) or new.native.dtype.names:
            return new
        if new.frame.shape[1] != len(names):
            raise InputError(
                f"The new array has {new.frame.shape[1]} columns, and the first table has "
                f"{len(names)}. Give the same columns in the same order, in two dimensions."
            )
        return replace(new, frame=new.frame.set_axis(names, axis=1))
