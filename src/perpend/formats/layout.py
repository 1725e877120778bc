"""Where the table is in a grid: its header, its rows and its columns."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np

from perpend.arrays import Ints
from perpend.errors import InputError
from perpend.formats.dialect import COMMENT, Dialect
from perpend.formats.grid import Grid, matching, pick
from perpend.formats.header import find_header
from perpend.formats.options import ReadOptions
from perpend.phrases import agreeing, counted, listed, named

UNNAMED = "Unnamed: 0"
_TOTAL = (
    r"(?i:(?:grand )?totals?|totale|sum|summe|somme|suma|gesamt|mean|average|итого|всего|сумма"
    r"|total (?:all|g[eé]n[eé]ral)|Σ|∑)(?: \(.*\))? ?:?"
)
_FOOTNOTE = re.compile(r"```|# |\*+ ?\w|(?i:sources?|notes?)\b.*:|\(\d+ rows?\)|\x1a")


@dataclass(frozen=True)
class Layout:
    """The records and columns of a grid that hold the table, and the columns' `names`.

    `header_shortfall` is 1 where the header has no cell above the first column, as R writes it.
    """

    header: int | None
    header_shortfall: int
    rows: Ints
    columns: list[int]
    names: list[str]
    notes: tuple[str, ...]


def find_layout(grid: Grid, options: ReadOptions) -> Layout:
    """Tell the table from the titles, units, totals and empty rows around it."""
    records = np.flatnonzero((grid.filled > 0) & (grid.lines > (options.skip or 0)))
    if not len(records):
        where = " below the skipped lines" if options.skip else ""
        raise InputError(f"{grid.name} is empty{where}.")
    header, start, notes = find_header(grid, records, options)
    rows = records[start:]
    if len(rows) and grid.filled[rows[0] if header is None else header] > 1:
        rows = without_remarks(grid, rows, notes)
        rows = without_totals(grid, rows, notes)
    if not len(rows):
        raise InputError(f"{grid.name} has a header but no rows.")
    empty = np.flatnonzero(grid.filled[rows[0] : rows[-1]] == 0) + rows[0]
    if len(empty):
        notes.append(f"{_lines(grid, empty)} {agreeing(empty, 'is', 'are')} empty and left out.")

    headings = [] if header is None else [_tidied(cell) for cell in grid.row(header)]
    if shortfall := int(_has_row_names(grid, rows, headings)):
        headings.insert(0, "")
        notes.append("The header is one cell short, so the first column is taken to be unnamed.")
    columns = [
        j
        for j, cells in enumerate(grid.columns)
        if any(headings[j : j + 1]) or pick(cells, rows).null_count < len(rows)
    ]
    check_widths(grid, rows, len(headings), needed=columns[-1] + 1)
    names = _names(grid, headings, columns, notes)
    return Layout(header, shortfall, rows, columns, names, tuple(notes))


def _lines(grid: Grid, records: Ints) -> str:
    return named("Line", grid.lines[records])


def _first_cell(grid: Grid, record: int) -> tuple[int, str]:
    return next((j, cell) for j, cell in enumerate(grid.row(record)) if cell)


def without_remarks(grid: Grid, rows: Ints, notes: list[str]) -> Ints:
    """Drop comment lines, and lone sentences that are set off below the table."""
    lone = grid.filled[rows] == 1
    remark = np.zeros(len(rows), bool)
    remark[lone] = matching(pick(grid.columns[0], rows[lone]), f"(?:{COMMENT.pattern}).*")
    tail = len(rows) - int(np.argmin(lone[::-1]))
    for i in range(tail, min(tail + 20, len(rows))):
        text = _first_cell(grid, rows[i])[1]
        if _FOOTNOTE.match(text) or (rows[i] > rows[i - 1] + 1 and re.search(r"[^\W\d]{2} ", text)):
            remark[i:] = True
    if remark.any():
        dropped = rows[remark]
        verb = agreeing(dropped, "is a remark", "are remarks")
        notes.append(f"{_lines(grid, dropped)} {verb} and left out.")
    return rows[~remark]


def without_totals(grid: Grid, rows: Ints, notes: list[str]) -> Ints:
    """Drop closing Total rows, unless that word is an ordinary value of its column."""
    while len(rows) > 2:
        j, word = _first_cell(grid, rows[-1])
        cells = pick(grid.columns[j], rows)
        if not matching(cells[-1:], _TOTAL)[0] or cells.index(word).as_py() < len(rows) - 1:
            break
        if matching(cells, _TOTAL).all():
            break
        notes.append(f"{_lines(grid, rows[-1:])} ({word}) sums up the others and is left out.")
        rows = rows[:-1]
    return rows


def _has_row_names(grid: Grid, rows: Ints, headings: list[str]) -> bool:
    """Tell whether this is R's layout, in which the row names have no heading."""
    width = len(headings) + 1
    return (
        grid.separator in ("\t", " ", ";")
        and bool(headings and all(headings) and (grid.widths[rows] == width).all())
        and pick(grid.columns[width - 1], rows).null_count < len(rows)
        and len(pick(grid.columns[0], rows).drop_null().unique()) == len(rows)
    )


def check_widths(grid: Grid, rows: Ints, headings: int, *, needed: int) -> None:
    """Refuse ragged rows: a cell too many or too few moves the others to the wrong columns."""
    widths = grid.widths[rows]
    usual = int(np.bincount(widths).argmax())
    expected = usual if not headings or (needed <= min(usual, headings)) else headings
    if (widths == expected).all():
        return
    ragged = rows[widths != expected]
    others = f" ({counted(len(ragged) - 1, 'more line')} too)" if len(ragged) > 1 else ""
    raise InputError(
        f"{grid.place(ragged[0])} has {counted(grid.widths[ragged[0]], 'cell')} where "
        f"{expected} {'is' if expected == 1 else 'are'} expected{others}, with "
        f"{Dialect(grid.separator).name} between cells. Put quotation marks around a cell that "
        "holds a separator, and write NA for a missing one. "
        "If the separator or the header is mistaken, set separator or skip."
    )


def _tidied(heading: str | None) -> str:
    words = unicodedata.normalize("NFC", heading or "").removeprefix("# ").split()
    return " ".join(words)


def _names(grid: Grid, headings: list[str], columns: list[int], notes: list[str]) -> list[str]:
    """Return each column's heading, or else V1, V2 and so on by position."""
    if not headings:
        return [f"V{position}" for position in range(1, len(columns) + 1)]
    names = [
        headings[j] or (f"V{position + 1}" if position else UNNAMED)
        for position, j in enumerate(columns)
    ]
    if invented := [
        name for name, j in zip(names[1:], columns[1:], strict=True) if not headings[j]
    ]:
        notes.append(f"Columns with no heading are named by position: {listed(invented)}.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{grid.name} has more than one column headed {listed(repeated)}. Rename them, "
            "or set skip to pass over the header and read the columns as V1, V2 and so on."
        )
    return names
