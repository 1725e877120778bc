"""A table as CSV, in which the user's text stays text."""

import re
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Bools
from perpend.formats.grid import Cells, matching
from perpend.output.cells import arrow_columns, as_text, is_text, joined, plain, text_blocks
from perpend.phrases import counted

# What a spreadsheet would run: anything after "=", and after a sign or "@" a call, a link to a
# program or sheet, a cell reference or arithmetic. "+44 (0)20", "-control" and "@name" are not.
_FORMULA = (
    r"(?s)\s*(?:=.+|[-+@](?:.*[^\W\d][\w.]*\(.*|.*[^[:ascii:]]\(.*|.*\|.*!.*|.*!\$?[A-Za-z]+\$?\d.*|=.+)"
    r"|[-+]\$?[A-Z]{1,3}\$?\d+(?:[-+*/^&:].*)?|[-+][\d.]+\s*[+*^&].+)"
)


def write_csv(frame: pd.DataFrame, stream: BinaryIO, separator: str = ",") -> list[str]:
    """Write `frame` as UTF-8, and return notes on what had to be changed."""
    names = pa.array(list(frame.columns), pa.string())
    columns = [plain(column) for column in arrow_columns(frame)]
    columns = [as_text(column) if is_text(column) else column for column in columns]
    formulas = sum(runs_as_formula(each).sum() for each in (names, *columns) if is_text(each))
    empty = '""' if len(columns) == 1 else ""  # An empty line would not count as a row.

    def lines(block: list[Any]) -> Cells:
        cells = (pc.fill_null(csv_cells(each, separator), empty) for each in block)
        return joined(joined(*cells, separator=separator), "\n")

    stream.write((separator.join(csv_cells(names, separator).to_pylist()) + "\n").encode())
    stream.writelines(text_blocks(columns, lines, task="Writing"))
    return formula_notes(formulas)


def csv_cells(values: Any, separator: str) -> Cells:
    """Return `values` as they go between separators."""
    cells = as_text(values)
    if not is_text(values):
        return cells
    if (formulas := runs_as_formula(cells)).any():
        cells = pc.if_else(formulas, joined("'", cells), cells)
    return quoted(cells, separator)


def quoted(cells: Cells, separator: str) -> Cells:
    """Put quotation marks around the `cells` that need them."""
    special = pc.match_substring_regex(cells, f'[{re.escape(separator)}"\r\n]')
    if not pc.any(special).as_py():
        return cells
    return pc.if_else(special, joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)


def runs_as_formula(cells: Cells) -> Bools:
    """Tell which `cells` a spreadsheet would run on opening the file."""
    return matching(cells, _FORMULA)


def formula_notes(count: int) -> list[str]:
    """Return the note that says how many cells were neutralised, if any were."""
    note = f"An apostrophe was put before {counted(count, 'cell')} that a spreadsheet would run."
    return [note] if count else []
