"""A file given back as it came, with only its gaps filled and any new columns added."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Ints
from perpend.formats.delimited import split_text
from perpend.formats.dialect import Dialect, find_dialect
from perpend.formats.grid import Cells, Grid, pick
from perpend.formats.table import Origin, TableFile
from perpend.formats.workbook import is_workbook, is_xlsx
from perpend.output.cells import arrow_columns, as_text, is_number, plain
from perpend.output.csv import csv_cells, formula_notes, runs_as_formula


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
        for j, name in zip(self.origin.layout.columns, self.before, strict=True):
            gained = self.before[name].isna().to_numpy() & self.after[name].notna().to_numpy()
            if gained.any():
                yield j, str(name), np.flatnonzero(gained)

    def examples(self, name: str, rows: Ints) -> Ints:
        """Return for each filled row one in which the file spells the same value, or else −1."""
        if self.origin.types[name].levels:  # Then the file's first spelling may be a slip.
            return np.full(len(rows), -1)
        observed = self.before[name].reset_index(drop=True).dropna().drop_duplicates()
        found = pd.Index(observed).get_indexer(pd.Index(self.after[name].iloc[rows]))
        return np.asarray(np.append(observed.index, -1)[found])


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
    edits, formulas = _edits(patch, grid)
    lines = io.StringIO(decoded.text, newline="").readlines()
    starts = [*(grid.lines - 1).tolist(), len(lines)]
    for record, changes in edits.items():
        span = slice(starts[record], starts[record + 1])
        edited = _edited("".join(lines[span]), changes, dialect)
        lines[span] = [edited] + [""] * (span.stop - span.start - 1)
    text = "".join(lines)
    try:
        return decoded.encode(text), formula_notes(formulas)
    except UnicodeEncodeError:
        note = (
            f"The file is written as UTF-8, because {decoded.encoding} lacks some of its letters."
        )
        return text.encode("utf-8-sig"), [note, *formula_notes(formulas)]


def _edits(patch: Patch, grid: Grid) -> tuple[dict[int, list[tuple[int, str]]], int]:
    """Return the new cells of each record that changes, and how many formulas were neutralised."""
    layout = patch.origin.layout
    edits: dict[int, list[tuple[int, str]]] = defaultdict(list)
    formulas = 0

    def put(j: int, records: Ints, cells: Cells) -> None:
        nonlocal formulas
        formulas += runs_as_formula(cells).sum()
        spelled = pc.fill_null(csv_cells(cells, grid.separator), "NA" * (grid.separator == " "))
        for record, cell in zip(records.tolist(), spelled.to_pylist(), strict=True):
            edits[record].append((j, cell))

    for j, cells in enumerate(grid.columns):
        records = np.flatnonzero(runs_as_formula(cells))
        put(j, records, cells.take(records))
    for j, name, rows in patch.filled():
        put(j, layout.rows[rows], _as_typed(patch, name, rows, pick(grid.columns[j], layout.rows)))
    for j, (heading, column) in enumerate(patch.added.items(), grid.widths[layout.rows[0]]):
        put(j, layout.rows, _spelled(column, patch.decimal))
        if layout.header is not None:
            put(j - layout.header_shortfall, np.array([layout.header]), pa.array([heading]))
    return edits, formulas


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


def _edited(record: str, changes: list[tuple[int, str]], dialect: Dialect) -> str:
    body = record.rstrip("\r\n")
    cells = dialect.typed_cells(body)
    for j, cell in changes:
        if j >= len(cells):
            cells += [""] * (j + 1 - len(cells))
        if dialect.separator == " ":
            cell = (" " * dialect.run * (j > 0) + cell).rjust(len(cells[j]))
        cells[j] = cell
    return dialect.join(cells) + record[len(body) :]
