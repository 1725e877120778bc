"""A file's cells as text, before anything is known of headers or types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from perpend.arrays import Bools, Ints
from perpend.errors import InputError
from perpend.parallel import spans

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
        gappy = [column for column in self.columns if column.null_count]
        filled = np.full(len(self.lines), len(self.columns), np.intp)
        for part in spans(len(gappy), 255):  # So many gaps can be counted in a byte.
            gaps = np.zeros(len(filled), np.uint8)
            for column in gappy[part]:
                gaps += flags(column.is_null())
            filled -= gaps
        return filled

    def row(self, record: int) -> list[str | None]:
        """Return the cells of one record."""
        return [column[record].as_py() for column in self.columns[: self.widths[record]]]

    def place(self, record: int) -> str:
        """Return where a record is, for a message."""
        return f"{self.name}, line {self.lines[record]}"

    def stacked(self, records: Ints) -> Cells:
        """Return the cells of `records`, which ascend, as one array: column after column."""
        return stacked(pick_all(self.columns, records)).combine_chunks()


def stacked(columns: Sequence[Cells]) -> Cells:
    """Return `columns` end to end. Short ones are copied, which makes later calls cheaper."""
    if len(columns) == 1 and isinstance(columns[0], pa.ChunkedArray):
        return columns[0]
    chunks = chain.from_iterable(map(_chunks, columns))
    return pa.chunked_array([pa.concat_arrays([pa.array([], pa.string()), *chunks])])


def _chunks(cells: Cells) -> list[Cells]:
    if isinstance(cells, pa.Array):
        return [cells]
    return [cells.chunk(0)] if cells.num_chunks == 1 else list(cells.chunks)


def text_bytes(cells: Cells) -> Iterator[NDArray[np.uint8]]:
    """Yield the UTF-8 of all `cells`, run together. A scan of it is far quicker than of cells."""
    for chunk in _chunks(cells):
        if len(chunk):
            _, offsets, data = chunk.buffers()
            ends = np.frombuffer(offsets, np.int32)[chunk.offset :]
            yield np.frombuffer(data or b"", np.uint8)[ends[0] : ends[len(chunk)]]


def flags(truths: Any) -> Bools:
    """Return Arrow booleans as NumPy's, with null as false."""
    return np.asarray(truths.fill_null(False) if truths.null_count else truths, dtype=bool)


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
    return pick_all([cells], records)[0]


def pick_all(columns: Sequence[Cells], records: Ints) -> list[Cells]:
    """Return what `pick` does for each of `columns`."""
    start, stop = (int(records[0]), int(records[-1]) + 1) if len(records) else (0, 0)
    runs = [cells.slice(start, stop - start) for cells in columns]
    return runs if stop - start == len(records) else [run.take(records - start) for run in runs]


def check_shape(name: str, height: int, width: int, characters: int) -> None:
    """Refuse a grid that is too wide, or that a few long records would pad beyond all reason."""
    if width > MOST_COLUMNS:
        raise InputError(f"{name} has {width:,} columns; the limit is {MOST_COLUMNS:,}.")
    if height * width > 2 * characters + 10**7:
        raise InputError(
            f"{name} spans {height:,} rows and {width:,} columns, nearly all empty. "
            "Delete the stray cells far from the table."
        )


def as_columns(name: str, rows: Any, characters: int) -> tuple[list[Cells], Ints]:
    """Return the columns of ragged `rows`, lists of Python or Arrow, and the width of each row."""
    rows = rows if isinstance(rows, pa.Array) else pa.array(rows, pa.list_(pa.string()))
    widths = np.asarray(rows.value_lengths().fill_null(0), np.intp)
    width = int(widths.max(initial=0))
    check_shape(name, len(rows), width, characters)
    cells = trimmed(rows.flatten())
    starts = np.cumsum(widths) - widths
    places = np.arange(width)[:, None]
    beyond = None if (widths == width).all() else (widths <= places).ravel()
    cells = cells.take(pa.array((starts + places).ravel(), mask=beyond))
    return [cells.slice(j * len(rows), len(rows)) for j in range(width)], widths
