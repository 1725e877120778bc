"""A file given back as it came, with only its gaps filled and any new columns added."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Ints
from perpend.formats.delimited import split_text
from perpend.formats.dialect import find_dialect
from perpend.formats.grid import Cells, Grid, pick, stacked
from perpend.formats.table import Origin, TableFile
from perpend.formats.workbook import is_workbook, is_xlsx
from perpend.output.cells import arrow_columns, as_text, is_number, plain
from perpend.output.csv import csv_cells, formula_notes, runs_as_formula
from perpend.output.spliced import spliced
from perpend.parallel import map_blocks, spans

_BLOCK_CELLS = 200_000


@dataclass(frozen=True)
class Patch:
    """A file's table as it was read (`before`), and as it is to be written (`after`)."""

    origin: Origin
    before: pd.DataFrame
    after: pd.DataFrame
    decimal: str

    @property
    def for_workbook(self) -> bool:
        """Tell whether the file is one that `patched_workbook` can give back."""
        return is_xlsx(self.origin.source)

    def suits(self, suffix: str) -> bool:
        """Tell whether a text file with this suffix may have the original's separator."""
        usual = {".csv": (",", ";"), ".tsv": ("\t",)}[suffix]
        named_so = suffix in map(str.lower, self.origin.source.path.suffixes)
        return not is_workbook(self.origin.source) and (named_so or self.origin.separator in usual)

    @property
    def added(self) -> pd.DataFrame:
        """Return the columns that the file does not have."""
        return self.after.drop(columns=self.before.columns).rename(columns=str)

    def filled(self) -> Iterator[tuple[int, str, Ints]]:
        """Yield the grid position, the name and the filled rows of each column that has any."""
        gained = self.before.isna().to_numpy() & self.after[self.before.columns].notna().to_numpy()
        for j, name, rows in zip(self.origin.layout.columns, self.before, gained.T, strict=True):
            if rows.any():
                yield j, str(name), np.flatnonzero(rows)

    def examples(self, name: str, rows: Ints) -> Ints:
        """Return for each filled row one in which the file spells the same value, or else −1."""
        if self.origin.types[name].levels:  # Then the file's first spelling may be a slip.
            return np.full(len(rows), -1)
        codes, values = self.after[name].array.factorize()
        observed = np.delete(np.arange(len(codes)), rows)[::-1]  # The last write is the first row.
        example = np.full(len(values) + 1, -1)
        example[codes[observed]] = observed
        return np.asarray(example[codes[rows]])


def patch_of(source: object, after: pd.DataFrame) -> Patch | None:
    """Return the changes to a file, if `after` is row for row a copy of that file's table."""
    if not isinstance(source, TableFile) or source.origin is None:
        return None
    if len(after) != len(source.frame) or not source.frame.columns.isin(after.columns).all():
        return None
    return Patch(source.origin, source.frame, after, source.decimal)


def patched_text(patch: Patch) -> tuple[bytes, list[str]]:
    """Return the text file with its changes, in its own encoding, and notes."""
    source, options = patch.origin.source, patch.origin.options
    decoded = source.decode(options.encoding)
    dialect = find_dialect(decoded.text, options.separator_character)
    grid = split_text(source.name, decoded.text, dialect)
    records, columns, cells = zip(*_edits(patch, grid), strict=True)
    new = stacked(cells)
    formulas = runs_as_formula(new).sum()
    new = pc.fill_null(csv_cells(new, grid.separator), "NA" * (grid.separator == " "))
    places = np.concatenate([np.full(len(r), j) for r, j in zip(records, columns, strict=True)])
    text = spliced(decoded.text, grid, dialect, np.concatenate(records), places, new)
    return decoded.encode(text), formula_notes(formulas)


def _edits(patch: Patch, grid: Grid) -> Iterator[tuple[Ints, Ints | int, Cells]]:
    """Yield records, columns and cells: the formulas to neutralise, the filled and the added."""
    layout, height = patch.origin.layout, len(grid.lines)

    def formulas(part: slice) -> tuple[Ints, Ints, Cells]:
        cells = stacked(grid.columns[part])
        found = runs_as_formula(cells)
        columns, records = np.divmod(np.flatnonzero(found), height)
        return records, part.start + columns, cells.filter(found)

    yield from map_blocks(formulas, spans(len(grid.columns), 1 + _BLOCK_CELLS // height))
    for j, name, rows in patch.filled():
        yield layout.rows[rows], j, _as_typed(patch, name, rows, pick(grid.columns[j], layout.rows))
    for j, (heading, column) in enumerate(patch.added.items(), grid.widths[layout.rows[0]]):
        yield layout.rows, j, _spelled(column, patch.decimal)
        if layout.header is not None:
            yield np.array([layout.header]), j - layout.header_shortfall, pa.array([heading])


def _as_typed(patch: Patch, name: str, rows: Ints, typed: Cells) -> Cells:
    """Spell each filled value as the file does where that value was observed."""
    examples = patch.examples(name, rows)
    spellings = typed.take(pa.array(examples, mask=examples < 0)).combine_chunks()
    if not spellings.null_count:
        return spellings
    return pc.coalesce(spellings, _spelled(patch.after[name].iloc[rows], patch.decimal))


def _spelled(column: pd.Series, decimal: str) -> Cells:
    values = plain(arrow_columns(column.to_frame())[0])
    cells = as_text(values)
    return pc.replace_substring(cells, ".", decimal) if is_number(values) else cells
