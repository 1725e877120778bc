"""Delimited text to a grid, block by block.

Arrow's reader splits a block whose lines are all alike. Any other block is cut at each separator
or, if it has quotation marks, goes to the standard library's reader, which is slower but allows
ragged rows and tells on which line each record starts.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from perpend.arrays import Ints
from perpend.errors import InputError
from perpend.formats.dialect import COMMENT, QUOTED, Dialect
from perpend.formats.grid import (
    MOST_COLUMNS,
    Cells,
    Grid,
    as_columns,
    check_shape,
    matching,
    text_bytes,
    trimmed,
)
from perpend.parallel import map_blocks

_BLOCK_CHARACTERS = 2**21
_BLOCK_LINES = 500  # Each column of each block has a fixed cost, so long lines get larger blocks.
_LARGEST_BLOCK = 2**25
_LINE_END = re.compile(r"\r\n|\r|\n")
_ASCII_BLANKS = set(" \t\v\f\x1c\x1d\x1e\x1f")


@dataclass(frozen=True)
class _Block:
    columns: list[Cells]
    widths: Ints
    heights: Ints  # The lines that each record takes up.


class _BadRecordError(Exception):
    """The record after this many lines of a block cannot be split."""


def split_text(name: str, text: str, dialect: Dialect, notes: tuple[str, ...] = ()) -> Grid:
    """Return every record of `text`."""

    def split(span: slice) -> _Block:
        block = text[span]
        try:
            return _split_regular(block, dialect) or _split_any(name, block, dialect)
        except _BadRecordError as error:
            line = _count_lines(text[: span.start]) + error.args[0] + 1
            raise InputError(
                f"{name}, line {line}: a quotation mark opens a cell and is never closed, or the "
                f"cell has over {csv.field_size_limit():,} characters. Close it, or remove it."
            ) from error

    blocks = map_blocks(split, list(_spans(text)), task="Reading")
    widths = np.concatenate([block.widths for block in blocks])
    heights = np.concatenate([block.heights for block in blocks])
    width = max(len(block.columns) for block in blocks)
    check_shape(name, len(widths), width, len(text))
    columns = [
        pa.chunked_array([_column(block, j) for block in blocks], pa.string()) for j in range(width)
    ]
    return Grid(name, columns, np.cumsum(heights) - heights + 1, widths, dialect.separator, notes)


def _column(block: _Block, j: int) -> Cells:
    return block.columns[j] if j < len(block.columns) else pa.nulls(len(block.widths), pa.string())


def _spans(text: str) -> Iterator[slice]:
    """Cut `text` at line ends that are outside quotation marks."""
    start = stop = quotes = 0
    line = _BLOCK_CHARACTERS // 8 // (_count_lines(text[: _BLOCK_CHARACTERS // 8]) + 1)
    size = min(max(_BLOCK_CHARACTERS, _BLOCK_LINES * line), _LARGEST_BLOCK)
    while end := _LINE_END.search(text, stop + (0 if quotes % 2 else size)):
        if text.find('"', stop, end.end()) >= 0:
            quotes += text.count('"', stop, end.end())
        stop = end.end()
        # No cell is as long as a block, so an odd mark that lasts so long is an inch sign.
        if quotes % 2 == 0 or stop - start > 2 * size:
            yield slice(start, stop)
            start, quotes = stop, 0
    yield slice(start, len(text))


def _count_lines(text: str) -> int:
    return text.count("\n") + ("\r" in text and text.count("\r") - text.count("\r\n"))


def _split_regular(text: str, dialect: Dialect) -> _Block | None:
    """Split a block that has one record on each line, all of one width, or return None."""
    mark, quoted = dialect.separator, '"' in text
    first = _LINE_END.search(text)
    if mark == " " or not first or text.startswith("\ufeff"):
        return None
    names = [str(j) for j in range(len(dialect.typed_cells(text[: first.start()])))]
    if len(names) > MOST_COLUMNS or len(names) * 200 * (1 if quoted else 20) > len(text):
        return None  # With few rows, setting Arrow up costs more than it saves.
    data = text.encode()
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
            pyarrow.csv.ParseOptions(delimiter=mark, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        columns = [column.chunk(0) for column in table.combine_chunks().columns]
        if quoted or not text.isascii() or any(each in text for each in _ASCII_BLANKS - {mark}):
            columns = [_cleaned(cells, quoted) for cells in columns]
        if all(column is not None for column in columns):
            ones = np.ones(len(table), np.intp)
            return _Block(columns, ones * len(names), ones)
    return None


def _cleaned(cells: Cells, quoted: bool) -> Cells | None:
    """Return a column trimmed, or None where its quotation marks need the slower reader."""
    (text,) = text_bytes(cells)
    if not len(text) or text.view(np.int8).min() > ord(" "):  # Neither blank nor beyond ASCII.
        return cells
    if quoted and ((text == ord("\n")).any() or (text == ord("\r")).any()):
        return None
    # Arrow takes a quotation mark after padding for part of the cell.
    if quoted and (text == ord('"')).any() and matching(cells, ' +".*').any():
        return None
    return trimmed(cells)


def _split_any(name: str, text: str, dialect: Dialect) -> _Block:
    lines = [line.decode() for line in text.encode().splitlines(keepends=True)]
    if dialect.separator == " ":
        rows = [_spaced_cells(line.rstrip("\r\n"), dialect) for line in lines]
        return _Block(*as_columns(name, rows, len(text)), np.ones(len(rows), np.intp))
    if '"' not in text:
        bare = pa.array([line.rstrip("\r\n") or None for line in lines], pa.string())
        split = pc.split_pattern(bare, dialect.separator)
        return _Block(*as_columns(name, split, len(text)), np.ones(len(lines), np.intp))
    rows, ends = [], [0]
    mark = re.escape(dialect.separator)
    cell = rf' *+(?:{QUOTED} *|(?!")[^{mark}\r\n]*)'
    well_quoted = re.compile(rf"{cell}(?:{mark}{cell})*[\r\n]*")
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)
    try:
        for row in reader:
            # A stray quotation mark would swallow the rows after it.
            start, stop = ends[-1], reader.line_num
            if stop - start > 1 and not well_quoted.fullmatch("".join(lines[start:stop])):
                raise _BadRecordError(start)
            rows.append(row)
            ends.append(stop)
    except csv.Error as error:
        raise _BadRecordError(ends[-1]) from error
    return _Block(*as_columns(name, rows, len(text)), np.diff(ends))


def _spaced_cells(line: str, dialect: Dialect) -> list[str]:
    if COMMENT.match(line):
        return [line]
    cells = dialect.typed_cells(line)
    return [_unquoted(cell.strip()) for cell in cells] if '"' in line else cells


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(QUOTED, cell) else cell
