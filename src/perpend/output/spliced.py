"""Delimited text with some cells replaced or added, and every other byte as it was."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from perpend.arrays import Bools, Ints
from perpend.formats.dialect import Dialect
from perpend.formats.grid import Cells, Grid

Bytes = NDArray[np.uint8]

_QUOTE, _CR, _LF = b'"\r\n'


def spliced(
    text: str, grid: Grid, dialect: Dialect, records: Ints, columns: Ints, cells: Cells
) -> str:
    """Return the `text` of `grid` with each of `cells` in its record and column."""
    data = np.frombuffer(text.encode() + b"\n", np.uint8)
    starts, ends = _record_bounds(data, grid.lines)
    marks, irregular = _separators(data, starts, ord(dialect.separator))
    order = np.argsort(records * (columns.max(initial=0) + 1) + columns)
    records, columns, cells = records[order], columns[order], cells.take(order)

    # A new cell must follow the record's last one, or the new one before it.
    added = columns >= grid.widths[records]
    follows = np.append(False, (np.diff(records) == 0) & (np.diff(columns) == 1))
    irregular[records[(columns > grid.widths[records]) & ~follows]] = True
    slow = irregular[records] | (dialect.separator == " ")
    changes = defaultdict(list)
    for record, j, cell in zip(
        records[slow].tolist(), columns[slow].tolist(), cells.filter(slow).to_pylist(), strict=True
    ):
        changes[record].append((j, cell))
    whole = [_edited(data[starts[r] : ends[r]], each, dialect) for r, each in changes.items()]

    records, columns, redone = records[~slow], columns[~slow], list(changes)
    after = np.searchsorted(marks, starts[records]) + columns  # The separator that ends the cell.
    first = np.where(columns, marks.take(after - 1, mode="clip") + 1, starts[records])
    first, last = (np.minimum(at, ends[records]) for at in (first, marks.take(after, mode="clip")))
    cells = pc.binary_join_element_wise(
        pc.if_else(added[~slow], dialect.separator, ""), cells.filter(~slow), ""
    )
    new = pa.chunked_array([*cells.chunks, pa.array(whole, pa.string())], pa.string())
    spans = np.append(first, starts[redone]), np.append(last, ends[redone])
    return _replaced(data[:-1], *spans, new)


def _record_bounds(data: Bytes, lines: Ints) -> tuple[Ints, Ints]:
    """Return where each record starts, and where its line end does. `data` ends a line."""
    returns = np.flatnonzero(data == _CR)
    breaks = np.flatnonzero(data == _LF)
    if len(lone := returns[data[returns + 1] != _LF]):
        breaks = np.sort(np.append(breaks, lone))
    starts = np.append(0, breaks + 1)[lines - 1]
    last = breaks[-2] if len(breaks) > 1 and breaks[-2] == breaks[-1] - 1 else breaks[-1]
    ends = np.append(starts[1:] - 1, last)
    return starts, ends - ((data[ends] == _LF) & (data[ends - 1] == _CR))


def _separators(data: Bytes, starts: Ints, separator: int) -> tuple[Ints, Bools]:
    """Return the separators outside quotation marks, and the records of which that is unsure.

    Those have a mark that does not open its cell, such as an inch sign.
    """
    marks, quotes = np.flatnonzero(data == separator), np.flatnonzero(data == _QUOTE)
    owner = np.searchsorted(starts, quotes, "right") - 1
    opening = (np.arange(len(quotes)) - np.searchsorted(quotes, starts)[owner]) % 2 == 0
    irregular = np.bincount(owner, minlength=len(starts)) % 2 == 1
    inner = (quotes != starts[owner]) & ~np.isin(data[quotes - 1], [separator, _QUOTE])
    irregular[owner[opening & inner]] = True
    if len(quotes):
        marks = marks[np.searchsorted(quotes[~irregular[owner]], marks) % 2 == 0]
    return np.append(marks, len(data)), irregular


def _edited(record: Bytes, changes: list[tuple[int, str]], dialect: Dialect) -> str:
    cells = dialect.typed_cells(record.tobytes().decode())
    for j, cell in changes:
        cells += [""] * (j + 1 - len(cells))
        if dialect.separator == " ":
            cell = (" " * dialect.run * (j > 0) + cell).rjust(len(cells[j]))
        cells[j] = cell
    return dialect.join(cells)


def _replaced(data: Bytes, first: Ints, last: Ints, new: Cells) -> str:
    """Return `data` with `new[i]` in place of each `data[first[i] : last[i]]`."""
    order = np.argsort(first, kind="stable")
    cuts = np.concatenate([[0], np.column_stack([first, last])[order].ravel(), [len(data)]])
    old = pa.LargeStringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), pa.py_buffer(data))
    pieces = np.arange(len(old))
    pieces[1::2] = len(old) + order
    both = pa.concat_arrays([old, *new.cast(pa.large_string()).chunks])
    return str(both.take(pieces).buffers()[2], "utf-8")
