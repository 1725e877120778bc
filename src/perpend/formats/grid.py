"""A file's cells as text, before anything is known of headers or types."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Bools, Ints
from perpend.errors import InputError

# An Arrow array or chunked array of strings, in which an empty cell is null.
Cells = Any

MOST_COLUMNS = 100_000


@dataclass(frozen=True)
class Grid:
    """Every record of a file, with its cells trimmed and short records padded with nulls.

    Record i starts on line `lines[i]`, from 1, and was typed with `widths[i]` cells. `separator`
    is empty for a workbook, whose `stored` columns hold fractions as numbers and not as text.
    """

    name: str
    columns: Sequence[Cells]
    lines: Ints
    widths: Ints
    separator: str = ""
    notes: tuple[str, ...] = ()
    stored: frozenset[int] = frozenset()

    @cached_property
    def filled(self) -> Ints:
        """Return how many cells of each record hold something."""
        filled = np.full(len(self.lines), len(self.columns), np.intp)
        for column in self.columns:
            if column.null_count:
                filled -= flags(column.is_null())
        return filled

    def row(self, record: int) -> list[str | None]:
        """Return the cells of one record."""
        return [column[record].as_py() for column in self.columns[: self.widths[record]]]

    def place(self, record: int) -> str:
        """Return where a record is, for a message."""
        return f"{self.name}, line {self.lines[record]}"

    def stacked(self, records: Ints) -> Cells:
        """Return the cells of `records`, which ascend, as one array: column after column."""
        chunks = (pick(column, records).chunks for column in self.columns)
        return pa.chunked_array(chain.from_iterable(chunks), pa.string()).combine_chunks()


def flags(truths: Any) -> Bools:
    """Return Arrow booleans as NumPy's, with null as false."""
    return np.asarray(pc.fill_null(truths, False), dtype=bool)


def matching(cells: Cells, pattern: str) -> Bools:
    """Tell which `cells` match `pattern` from end to end."""
    return flags(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def blanked(cells: Cells, where: Any) -> Cells:
    """Return `cells` with nulls `where` a mask is true."""
    return pc.if_else(where, pa.scalar(None, cells.type), cells)


def trimmed(cells: Cells) -> Cells:
    """Return `cells` without the blanks around them, and null where nothing is left."""
    cells = pc.utf8_trim_whitespace(cells)
    empty = pc.equal(cells, "")
    return blanked(cells, empty) if empty.true_count else cells


def pick(cells: Cells, records: Ints) -> Cells:
    """Return the cells of `records`, which ascend. A run of them is not copied."""
    start, stop = (records[0], records[-1] + 1) if len(records) else (0, 0)
    run = cells.slice(start, stop - start)
    return run if len(run) == len(records) else run.take(records - start)


def check_shape(name: str, height: int, width: int, characters: int) -> None:
    """Refuse a grid that is too wide, or that a few long records would pad beyond all reason."""
    if width > MOST_COLUMNS:
        raise InputError(f"{name} has {width:,} columns; the limit is {MOST_COLUMNS:,}.")
    if height * width > 2 * characters + 10**7:
        raise InputError(
            f"{name} spans {height:,} rows and {width:,} columns, nearly all empty. "
            "Delete the stray cells far from the table."
        )


def as_columns(
    name: str, rows: Sequence[Sequence[str]], characters: int
) -> tuple[list[Cells], Ints]:
    """Return the columns of ragged `rows`, and the width of each row."""
    widths = np.fromiter(map(len, rows), np.intp, len(rows))
    width = int(widths.max(initial=0))
    check_shape(name, len(rows), width, characters)
    cells = trimmed(pa.array(list(chain.from_iterable(rows)), pa.string()))
    starts = np.cumsum(widths) - widths
    return [cells.take(pa.array(starts + j, mask=widths <= j)) for j in range(width)], widths
