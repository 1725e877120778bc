"""One text file, cut into blocks of lines. Its first block settles how all are read."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from perpend.arrays import Ints
from perpend.blocks.base import CannotStreamError
from perpend.errors import InputError
from perpend.formats import numbers
from perpend.formats.columns import ColumnType
from perpend.formats.decide import Typed, stray_error, type_columns
from perpend.formats.delimited import split_text
from perpend.formats.dialect import Dialect, find_dialect
from perpend.formats.evidence import spelled_gaps
from perpend.formats.grid import Cells, Grid, flags, pick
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


def unit_error(name: Hashable, first: str, then: str, where: str) -> InputError:
    """Return the error for a column of numbers whose unit changes."""
    first, then = (f"the unit {unit}" if unit else "no unit" for unit in (first, then))
    return InputError(
        f"Column {name} has {first} at first, but {then} {where}. Give it one form throughout."
    )


@dataclass(frozen=True)
class TextFile:
    """A file whose rows start on `first_line` and have `width` cells.

    `plain` has the columns of bare numbers, each with its decimal mark if that is known. `blank`
    has those that have shown no value so far, and are read as gaps. `faults` say why columns
    cannot be read, which matters only if they are wanted.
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
    faults: Mapping[Hashable, str]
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
        typed = type_columns(grid, layout, options, None, tolerant=True)
        start = layout.rows[0]
        untyped = cls(
            str(path),
            path.absolute(),
            options,
            decoded.encoding if options.encoding or not data.isascii() else "utf-8",
            dialect,
            replace(layout, rows=layout.rows[:0]),
            int(grid.lines[start]),
            int(grid.widths[start]),
            {},
            {},
            frozenset(typed.types),
            dict(typed.faults.items()),
            (*decoded.notes, *layout.notes, *typed.notes),
        )
        return untyped._with_types(typed, grid, layout.rows)

    def kind(self, name: Hashable) -> str | None:
        """Return what a column holds, unless the file lacks it or it is blank so far."""
        return self.types[name].kind if name in self.types and name not in self.blank else None

    def looked_ahead(self, wanted: Collection[Hashable]) -> "TextFile":
        """Give each `wanted` column that starts blank the type of its first block with a value."""
        for name in filter(self.faults.__contains__, wanted):
            raise InputError(self.faults[name])
        file, blocks = self, islice(cut(self.path), 1, None)
        while (names := [n for n in wanted if n in file.blank]) and (block := next(blocks, None)):
            grid, rows, _ = self.split(block)
            if len(rows):
                numeric = {name.strip().casefold() for name in self.options.numeric}
                chosen = [str(name) for name in names if str(name).casefold() in numeric]
                file = file._with_types(self._typed(grid, rows, names, chosen), grid, rows)
        return file

    def as_text(self, names: Collection[Hashable]) -> "TextFile":
        """Return this file with the columns `names` read as they were typed."""
        names = [name for name in names if self.kind(name) != "text"]
        return replace(
            self,
            types={n: ColumnType("text") if n in names else each for n, each in self.types.items()},
            plain={name: mark for name, mark in self.plain.items() if name not in names},
            blank=self.blank.difference(names),
        )

    def _with_types(self, typed: Typed, grid: Grid, rows: Ints) -> "TextFile":
        """Take over what some rows show of blank columns. NA alone shows nothing."""
        frame = pd.DataFrame(typed.values, copy=False)
        given = {name.strip().casefold() for name in self.options.text}

        def shows(name: str) -> bool:
            if typed.types[name].kind != "text":
                return bool(frame[name].count())
            words = self.cells(grid, rows, name).drop_null()
            return name.casefold() in given or not numbers.gaps(words, self.options.gap).all()

        types = {name: each for name, each in typed.types.items() if shows(name)}
        marks = {name: types[name].decimal for name in types if frame[name].dtype == float}
        shown = set(marks.values())
        usual = self.options.decimal_mark or (shown.pop() if len(shown) == 1 else None)
        bare = [name for name, each in types.items() if each.kind == "number" and not each.unit]
        return replace(
            self,
            types=dict(self.types) | dict(typed.types.items()),
            plain=dict(self.plain) | {name: marks.get(name, usual) for name in bare},
            blank=self.blank.difference(types),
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
            if name in self.blank:
                values[name] = np.full(len(rows), np.nan)
            elif name in self.plain:
                alike[self.plain[name]].append(str(name))
            else:
                values[name] = self._converted(grid, rows, name, words.get(name, self.types[name]))
        for mark, names in alike.items():
            typed = self._typed(grid, rows, names, names, mark)
            for name, type_ in typed.types.items():
                values[name] = typed.values[name]
                if type_.unit:
                    raise unit_error(name, "", type_.unit, f"from {grid.place(rows[0])} on")
        columns = {name: values[name] for name in wanted}
        return pd.DataFrame(columns, pd.RangeIndex(len(rows)), copy=False)

    def _converted(self, grid: Grid, rows: Ints, name: Hashable, type_: ColumnType) -> pd.Series:
        cells = self.cells(grid, rows, name)
        if type_.kind != "text":
            type_ = replace(type_, gaps=spelled_gaps(cells.unique(), self.options))
        values, misfits = type_.convert(cells)
        if len(misfits):
            place, cell = grid.place(rows[misfits[0]]), cells[misfits[0]].as_py()
            raise stray_error(place, str(name), type_, cell, misfits)
        if type_.unit:
            bare = values.notna().to_numpy() & ~flags(pc.match_substring(cells, type_.unit))
            if bare.any():
                raise unit_error(name, type_.unit, "", f"in {grid.place(rows[bare.argmax()])}")
        return values

    def _typed(
        self,
        grid: Grid,
        rows: Ints,
        names: Sequence[Hashable],
        numeric: Sequence[str],
        mark: str | None = None,
    ) -> Typed:
        """Read some columns of a block as those of a small file."""
        places = list(map(self._place, names))
        layout = replace(self.layout, rows=rows, columns=places, names=list(map(str, names)))
        decimal = mark or self.options.decimal
        options = replace(self.options, text=(), numeric=numeric, decimal=decimal)
        return type_columns(grid, layout, options, None)

    def _place(self, name: Hashable) -> int:
        return self.layout.columns[self.layout.names.index(str(name))]
