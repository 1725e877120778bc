"""A table file as it was read: bytes, then a grid of text, its layout, and typed columns."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from perpend.arrays import Ints
from perpend.errors import InputError
from perpend.formats.columns import ColumnType
from perpend.formats.decide import grid_numbers, type_columns
from perpend.formats.delimited import split_text
from perpend.formats.dialect import find_dialect
from perpend.formats.grid import Grid
from perpend.formats.layout import Layout, find_layout
from perpend.formats.options import ReadOptions
from perpend.formats.parquet import is_parquet, read_parquet
from perpend.formats.source import Location, Source, load
from perpend.formats.workbook import is_workbook, read_sheet

__all__ = [
    "Location",
    "Origin",
    "ReadOptions",
    "TableFile",
    "grid_numbers",
    "read_file",
    "read_grid",
]

_SHORT = 1000  # With fewer rows, copying the columns into one block is quicker than a block each.


@dataclass(frozen=True)
class Origin:
    """All that is needed to find a table's cells in its file again, and how they were typed."""

    source: Source
    options: ReadOptions
    layout: Layout
    types: dict[str, ColumnType]
    separator: str


@dataclass(frozen=True)
class TableFile:
    """The typed columns of a file, and notes on whatever about it was not the plain case.

    Row i starts on line `lines[i]` of the file that messages call `name`. A Parquet file has no
    `origin`, and its rows count as lines. `faults` say why some columns could not be read.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...]
    path: Path
    name: str
    lines: Ints = field(repr=False)
    decimal: str = "."
    origin: Origin | None = field(default=None, repr=False)
    faults: Mapping[str, str] = field(default_factory=dict)

    def check(self, columns: Iterable[Hashable]) -> None:
        """Refuse the first of `columns` that could not be read."""
        for name in columns if self.faults else ():
            if name in self.faults:
                raise InputError(self.faults[str(name)])

    def place(self, position: int) -> str:
        """Return where the row at `position` is, for a message."""
        return f"{self.name}, {'line' if self.origin else 'row'} {self.lines[position]}"


def read_file(
    path: Location | Source,
    options: ReadOptions | None = None,
    *,
    text: Callable[[str], object] | None = None,
    tolerant: bool = False,
) -> TableFile:
    """Read the table at `path`. Columns whose header satisfies `text` stay as they were typed.

    If `tolerant`, so do those that cannot be read, and the caller must `check` those that it uses.
    """
    source, options = load(path), options or ReadOptions()
    if is_parquet(source):
        frame, notes = read_parquet(source)
        if options != ReadOptions():
            notes += (f"{source.name} is Parquet, so the options for reading do not apply to it.",)
        return TableFile(frame, notes, source.path, source.name, np.arange(1, len(frame) + 1))
    grid = read_grid(source, options)
    layout = find_layout(grid, options)
    typed = type_columns(grid, layout, options, text, tolerant=tolerant)
    return TableFile(
        pd.DataFrame(typed.values, copy=len(layout.rows) < _SHORT),
        (*grid.notes, *layout.notes, *typed.notes),
        source.path,
        grid.name,
        grid.lines[layout.rows],
        typed.decimal,
        Origin(source, options, layout, typed.types, grid.separator),
        typed.faults,
    )


def read_grid(path: Location | Source, options: ReadOptions | None = None) -> Grid:
    """Return every record of a text file or a sheet as text. Rows may be ragged."""
    source, options = load(path), options or ReadOptions()
    if is_workbook(source):
        return read_sheet(source, options)
    if is_parquet(source):
        raise InputError(f"{source.name} is a Parquet file; this needs a text file or a workbook.")
    decoded = source.decode(options.encoding)
    if "\0" in decoded.text[:16]:
        raise InputError(
            f"{source.name} is not a text table, a workbook or a Parquet file. "
            "If it is UTF-16 without a byte-order mark, set encoding to utf-16-le."
        )
    dialect = find_dialect(decoded.text, options.separator_character)
    return split_text(source.name, decoded.text, dialect, decoded.notes)
