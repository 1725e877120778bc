"""The part of a table that a page shows, as text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from perpend.arrays import Bools, Ints
from perpend.output.pictures.style import short
from perpend.output.pictures.thinning import MOST_FLAGGED
from perpend.output.values import table_text
from perpend.phrases import counted
from perpend.summary import Table

# Beyond these a page is slow to make and to open, and a .csv file serves better.
_MOST_ROWS = 5_000
_MOST_COLUMNS = 60
_MOST_CELLS = 40_000
_WIDEST_CELL = 240
_HALF_WIDTH = 60  # In characters.


@dataclass(frozen=True)
class Sheet:
    """Rows of text under `headers`. `flagged` holds positions in `rows`.

    With `labelled`, the first column is the rows' labels. `cut` says what was left out.
    """

    key: str
    title: str
    headers: Sequence[str]
    numeric: Sequence[bool]
    labelled: bool
    rows: Sequence[Sequence[str]]
    flagged: Sequence[int]
    total: int
    cut: str

    @property
    def narrow(self) -> bool:
        """Whether half of a page's width holds the table."""
        columns = zip([f"{each}  " for each in self.headers], *self.rows[:100], strict=True)
        return sum(max(map(len, cells)) + 3 for cells in columns) <= _HALF_WIDTH


def page_sheet(table: Table, flagged: Bools | None, share: float) -> Sheet:
    """Return every flagged row and the first of the others, within `share` of the limits."""
    whole = table.load()
    count, across = whole.shape
    flagged = np.zeros(count, bool) if flagged is None else flagged
    shown = min(across, _MOST_COLUMNS)
    most = int(share * min(_MOST_ROWS, _MOST_CELLS / max(shown, 1)))
    marked = np.flatnonzero(flagged)[: int(share * MOST_FLAGGED)]
    others = np.flatnonzero(~flagged)[:most]
    rows = np.union1d(marked, others)
    cuts = [_rows_cut(flagged, marked, others)] if len(rows) < count else []
    if shown < across:
        cuts.append(f"These are the first {shown} of {across:,} columns.")
    if cuts:
        cuts.append("A .csv, .parquet or .json file holds the whole table.")
    if len(marked) and len(rows) < count:  # With rows left out between, only a label tells which.
        table = replace(table, keep_index=True)
    return _sheet(table, whole.iloc[rows, :shown], flagged[rows], count, " ".join(cuts))


def brief_sheet(table: Table) -> Sheet:
    """Return the rows and columns that the short summary shows."""
    whole = table.load()
    head = whole.head(table.brief_rows)
    if table.brief_columns:
        head = head[[name for name in table.brief_columns if name in head]]
    more = len(whole) - len(head)
    cut = f"… and {counted(more, 'more row')}" if more else ""
    return _sheet(table, head, np.zeros(len(head), bool), len(whole), cut)


def _rows_cut(flagged: Bools, marked: Ints, others: Ints) -> str:
    start = f"Thinned to {len(marked) + len(others):,} of {len(flagged):,} rows:"
    if not len(marked):
        return f"{start} the first ones."
    total = int(flagged.sum())
    which = f"all {total:,}" if len(marked) == total else f"the first {len(marked):,} of {total:,}"
    return f"{start} {which} flagged, and the first {len(others):,} of the others."


def _sheet(table: Table, frame: pd.DataFrame, flagged: Bools, total: int, cut: str) -> Sheet:
    headers = list(frame.columns)
    numeric = [pd.api.types.is_numeric_dtype(each) for each in frame.dtypes]
    columns = [cells.tolist() for _, cells in table_text(frame, table.specs).items()]
    if table.keep_index:
        headers.insert(0, str(frame.index.name or ""))
        numeric.insert(0, False)
        columns.insert(0, frame.index.tolist())
    texts = [
        cells if is_number else [short(cell, _WIDEST_CELL) for cell in cells]
        for cells, is_number in zip(columns, numeric, strict=True)
    ]
    return Sheet(
        table.key,
        table.title,
        [short(header, 60) for header in headers],
        numeric,
        table.keep_index,
        list(zip(*texts, strict=True)),
        np.flatnonzero(flagged).tolist(),
        total,
        cut,
    )
