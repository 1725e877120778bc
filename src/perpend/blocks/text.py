"""One text file, cut into blocks of lines. Its first block settles how all are read."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perpend.arrays import Ints
from perpend.blocks.base import CannotStreamError
from perpend.errors import InputError
from perpend.formats.columns import ColumnType
from perpend.formats.decide import stray_error, type_columns
from perpend.formats.delimited import split_text
from perpend.formats.dialect import Dialect, find_dialect
from perpend.formats.evidence import spelled_gaps
from perpend.formats.grid import Cells, Grid, pick
from perpend.formats.layout import (
    Layout,
    check_widths,
    find_layout,
    without_remarks,
    without_totals,
)
from perpend.formats.options import ReadOptions
from perpend.formats.source import Source

_GZIP = b"\x1f\x8b"
BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Block:
    """Whole records, which follow `offset` bytes and `line` lines of the unpacked file."""

    data: bytes = field(repr=False)
    offset: int
    line: int
    last: bool = False


def cut(path: Path, offset: int = 0, line: int = 0) -> Iterator[Block]:
    """Yield the blocks from the one at `offset` on. The last is never just a closing line."""
    held = None
    for data in _pieces(path, offset):
        if held is not None and len(data) < BLOCK_BYTES:
            held = replace(held, data=held.data + data)
            continue
        if held is not None:
            yield held
        held = Block(data, offset, line)
        offset += len(data)
        line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    yield replace(held or Block(b"", offset, line), last=True)


def is_packed(path: Path) -> bool:
    """Tell by its first bytes whether a file is gzip."""
    with path.open("rb") as stream:
        return stream.read(len(_GZIP)) == _GZIP


def _pieces(path: Path, offset: int) -> Iterator[bytes]:
    """Cut at line ends outside quotation marks. An odd mark that lasts a block is an inch sign."""
    try:
        with gzip.open(path) if is_packed(path) else path.open("rb") as stream:
            stream.seek(offset)
            while data := stream.read(BLOCK_BYTES):
                lines, quotes, more = [data], b'"' in data and data.count(b'"'), 0
                while end := stream.readline(BLOCK_BYTES):
                    if len(end) == BLOCK_BYTES:
                        raise CannotStreamError(
                            f"{path} cannot be read in blocks: it goes on for {BLOCK_BYTES:,} "
                            "bytes without a line feed. Save it as CSV or Parquet."
                        )
                    lines.append(end)
                    quotes, more = quotes + end.count(b'"'), more + len(end)
                    if quotes % 2 == 0 or more > BLOCK_BYTES:
                        break
                yield b"".join(lines)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


@dataclass(frozen=True)
class TextFile:
    """A file whose rows start on `first_line` and have `width` cells.

    `plain` has the columns of bare numbers, each with its decimal mark if that is known. `blank`
    has those without a value in the first block, which each block types for itself.
    """

    name: str
    path: Path
    options: ReadOptions
    encoding: str
    dialect: Dialect
    layout: Layout
    first_line: int
    width: int
    types: Mapping[Hashable, ColumnType]
    plain: Mapping[Hashable, str | None]
    blank: frozenset[Hashable]
    notes: tuple[str, ...]

    @classmethod
    def open(cls, path: Path, options: ReadOptions) -> "TextFile":
        """Read the first block as a small file would be read."""
        data = next(cut(path)).data
        if b"\0" in data[:64]:
            raise CannotStreamError(
                f"{path} cannot be read in blocks, as only Parquet and text in UTF-8 or a one-byte "
                "encoding can. Save it as one of those."
            )
        decoded = Source(path, data).decode(options.encoding)
        dialect = find_dialect(decoded.text, options.separator_character)
        grid = split_text(str(path), decoded.text, dialect)
        layout = find_layout(grid, options)
        typed = type_columns(grid, layout, options, None)
        frame = pd.DataFrame(typed.values, copy=False)
        given = {name.strip().casefold() for name in options.text}
        blank = [n for n in typed.types if not frame[n].count() and n.casefold() not in given]
        shown = {
            n: typed.types[n].decimal for n in frame.select_dtypes(float).columns if n not in blank
        }
        marks = set(shown.values())
        usual = options.decimal_mark or (marks.pop() if len(marks) == 1 else None)
        bare = [n for n, each in typed.types.items() if each.kind == "number" and not each.unit]
        start = layout.rows[0]
        return cls(
            str(path),
            path.absolute(),
            options,
            decoded.encoding if options.encoding or not data.isascii() else "utf-8",
            dialect,
            replace(layout, rows=layout.rows[:0]),
            int(grid.lines[start]),
            int(grid.widths[start]),
            dict(typed.types.items()),
            {name: shown.get(name, usual) for name in bare if name not in blank},
            frozenset(blank),
            (*decoded.notes, *layout.notes, *typed.notes),
        )

    def split(self, block: Block) -> tuple[Grid, Ints, list[str]]:
        """Return the block's records, which of them are rows of the table, and notes."""
        try:
            text = block.data.decode(self.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = block.line + block.data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self.name}, line {line}, is not text in {self.encoding} as the lines before it "
                "are. Set encoding to the one that it was saved in, such as cp1252."
            ) from None
        grid = split_text(f"{self.name}, counting from line {block.line + 1}", text, self.dialect)
        grid = replace(grid, name=self.name, lines=grid.lines + block.line)
        rows = np.flatnonzero((grid.filled > 0) & (grid.lines >= self.first_line))
        notes: list[str] = []
        if len(rows) and len(self.types) > 1:
            rows = without_remarks(grid, rows, notes)
            rows = without_totals(grid, rows, notes) if block.last else rows
        if len(rows):
            check_widths(grid, rows, self.width, needed=self.width + 1)
        return grid, rows, notes

    def cells(self, grid: Grid, rows: Ints, name: Hashable) -> Cells:
        """Return one column of a block as text."""
        return pick(grid.columns[self._place(name)], rows)

    def convert(
        self, grid: Grid, rows: Ints, wanted: list[Hashable], words: Mapping[Hashable, ColumnType]
    ) -> pd.DataFrame:
        """Return the `wanted` columns of a block. Those of text have the types in `words`."""
        values: dict[Hashable, Any] = {}
        alike = defaultdict(list)
        for name in wanted:
            if name in self.plain or name in self.blank:
                alike[name in self.plain, self.plain.get(name)].append(str(name))
                continue
            type_, cells = self.types[name], self.cells(grid, rows, name)
            if type_.kind == "text":
                type_ = words.get(name, type_)
            else:
                type_ = replace(type_, gaps=spelled_gaps(cells.unique(), self.options))
            values[name], misfits = type_.convert(cells)
            if len(misfits):
                place, cell = grid.place(rows[misfits[0]]), cells[misfits[0]].as_py()
                raise stray_error(place, str(name), type_, cell, misfits)
        for (numeric, mark), names in alike.items():
            layout = replace(self.layout, rows=rows, columns=list(map(self._place, names)))
            options = replace(
                self.options,
                text=(),
                numeric=names if numeric else (),
                decimal=mark or self.options.decimal,
            )
            typed = type_columns(grid, replace(layout, names=names), options, None)
            for name, type_ in typed.types.items():
                values[name] = typed.values[name]
                if numeric and type_.unit:
                    raise InputError(
                        f"From {grid.place(rows[0])} on, column {name} is in {type_.unit}, and "
                        "before that it has no unit. Give it one form throughout."
                    )
        columns = {name: values[name] for name in wanted}
        return pd.DataFrame(columns, pd.RangeIndex(len(rows)), copy=False)

    def _place(self, name: Hashable) -> int:
        return self.layout.columns[self.layout.names.index(str(name))]
