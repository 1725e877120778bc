"""A file of dissimilarities: square or one triangle, with or without labels and diagonal."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.formats.dialect import COMMENT
from perpend.formats.grid import Grid, flags
from perpend.formats.layout import without_totals
from perpend.formats.parquet import is_parquet
from perpend.formats.source import Location, load
from perpend.formats.table import ReadOptions, grid_numbers, read_file, read_grid
from perpend.phrases import counted, named

# A file with more objects is gigabytes of text. A list of pairs, or an array, has no such limit.
MOST_OBJECTS = 15_000

_OTHER_KINDS = (
    "For a table of variables, leave out dissimilarities; for a list of pairs, use pairs."
)


@dataclass(frozen=True)
class MatrixFile:
    """A square frame with NaN where the file has no value, and notes on how it was read."""

    frame: pd.DataFrame
    notes: tuple[str, ...]
    path: Path


@dataclass(frozen=True)
class _Cells:
    """The `records` and `columns` of a grid that are in use: as numbers, and which are words."""

    grid: Grid
    records: Ints
    columns: Ints
    values: Floats
    words: Bools
    filled: Bools

    def part(self, rows: slice, columns: slice | Bools) -> "_Cells":
        at = rows, columns
        parts = self.values[at], self.words[at], self.filled[at]
        return _Cells(self.grid, self.records[rows], self.columns[columns], *parts)

    def first_row(self) -> list[str | None]:
        return [self.grid.columns[j][self.records[0]].as_py() for j in self.columns]

    def first_column(self) -> list[str | None]:
        texts: list[str | None] = self.grid.columns[self.columns[0]].take(self.records).to_pylist()
        return texts


def read_matrix(path: Location, options: ReadOptions | None = None) -> MatrixFile:
    """Read the matrix at `path`. Labels stay as typed; without any, objects count from 1."""
    source, options = load(path), options or ReadOptions()
    if is_parquet(source):
        table = read_file(source, options)
        return MatrixFile(table.frame, table.notes, table.path)
    grid = read_grid(source, options)
    if len(grid.columns) > MOST_OBJECTS + 1:
        raise InputError(
            f"{grid.name} has {len(grid.columns):,} columns, and the limit for a matrix file is "
            f"{MOST_OBJECTS:,} objects. Map the table that it came from, or a list of some pairs."
        )
    cells, notes = _in_use(grid, options)
    header = _has_header(cells) if options.header is None else options.header
    if len(cells.records) <= header:
        raise InputError(f"{grid.name} holds no dissimilarities.")
    top = cells.first_row() if header else []
    cells = cells.part(slice(header, None), slice(None))
    side = cells.first_column() if _has_labels(cells, top) else []
    cells = cells.part(slice(None), slice(bool(side), None))
    if side and len(top) > len(side) + 1 and top[-1]:
        # Columns of remarks name no object and hold no number.
        known = set(side)
        used = np.array([name in known for name in top[1:]]) | ~np.isnan(cells.values).all(axis=0)
        if remarks := list(compress(top[1:], ~used)):
            notes = (*notes, f"Left out, for lack of numbers: {named('column', remarks)}.")
            cells, top = cells.part(slice(None), used), [top[0], *compress(top[1:], used)]
    _check_numbers(cells)

    columns = [name for name in top if name]
    if side and top and top[0] and (len(columns) > len(side) or (top[0] != side[0] and top[-1])):
        del columns[0]  # The corner names the labels.
    values, labels = _squared(cells, columns, side)
    index = pd.Index(labels) if labels else pd.RangeIndex(1, len(values) + 1)
    frame = pd.DataFrame(
        values, index, columns if len(columns) == len(index) else index, copy=False
    )
    return MatrixFile(frame, (*grid.notes, *notes), source.path)


def _in_use(grid: Grid, options: ReadOptions) -> tuple[_Cells, tuple[str, ...]]:
    """Return the cells without titles, totals, and empty rows and columns."""
    records = np.flatnonzero((grid.filled > 0) & (grid.lines > (options.skip or 0)))
    lone = (k for k in records[grid.filled[records] == 1] if grid.widths[k] == 1)
    records = np.setdiff1d(records, [k for k in lone if COMMENT.match(grid.row(k)[0] or "")])
    if not len(records):
        raise InputError(f"{grid.name} is empty. It should hold a matrix of dissimilarities.")
    values, words, notes = grid_numbers(grid, options)
    filled = np.column_stack([flags(column.is_valid()) for column in grid.columns])
    titles = _count_titles(grid.filled[records], values[records[:20]])
    said = list(notes)
    if titles and options.skip is None:
        records = records[titles:]
        said.append(f"The matrix starts on line {grid.lines[records[0]]}, below a title.")
    last_label = next(filter(None, grid.row(records[-1])))
    if len(records) > 2 and last_label not in grid.row(records[0]):
        records = without_totals(grid, records, said)
    columns = np.flatnonzero(filled[records].any(axis=0))
    if words[records[0]].sum() < 2 and len(columns) < len(records) + 1:
        # With no header to tell, an empty column may be an upper triangle's diagonal.
        columns = np.arange(columns[0], columns[-1] + 1)
    at = np.ix_(records, columns)
    return _Cells(grid, records, columns, values[at], words[at], filled[at]), tuple(said)


def _count_titles(sizes: Ints, values: Floats) -> int:
    """Count the short lines at the top, unless they are the tip of a lower triangle."""
    titles = 0
    for row in range(min(len(values), len(sizes) - 2)):
        numbers = values[row][~np.isnan(values[row])]
        if sizes[row] > 2 or (len(numbers) and (sizes[row] > 1 or numbers[0] == 0)):
            break
        below = [each[~np.isnan(each)] for each in values[row + 1 :]]
        above_diagonal = all(len(each) and each[-1] == 0 for each in below)
        if sizes[row + 1] != sizes[row] + 1 or sizes[row + 2] != sizes[row] + 2 or above_diagonal:
            titles = row + 1
        else:
            break
    return titles


def _has_header(cells: _Cells) -> bool:
    """Tell whether the first row holds labels, which may be numbers."""
    rows, width = cells.values.shape
    if rows < 2 or 2 * cells.words[0, 1:].sum() > cells.filled[0, 1:].sum():
        return bool(cells.words[0, 1:].any() or (rows == 1 and cells.words[0].all()))
    top, side = cells.first_row(), cells.first_column()[1:]
    if top[: len(side)] == side or (rows == width + 1 and cells.filled[0].all()):
        return True
    if not np.isnan(cells.values[0, 0]) or len(set(top[1:]) & set(side)) < max(len(side) - 1, 1):
        return False
    # The first row repeats the first column, as labels do, but so does any symmetric matrix.
    inner = cells.filled[1:, 1:]
    if cells.words[0, 0] or inner.diagonal().any() or not np.array_equal(inner, inner.T):
        return True
    if (np.diff(cells.values[0, 1:]) == 1).all() and rows > 3:
        return True
    if (cells.values[0, 1:] % 1 != 0).any() or len(set(side)) < len(side):
        return False
    raise InputError(
        f"The first row of {cells.grid.name} could be labels or dissimilarities. "
        "Say which with header or no-header, or type zeros on the diagonal."
    )


def _has_labels(cells: _Cells, top: list[str | None]) -> bool:
    """Tell whether the first column, below any header, holds labels."""
    rows, width = cells.values.shape
    spare = width == rows + 1 and (cells.filled[:, 0].all() or not cells.filled[:, 0].any())
    if spare or 2 * cells.words[:, 0].sum() > rows:
        return True
    return bool(rows > 2 and len(set(cells.first_column()) & set(top) - {None}) >= rows - 1)


def _check_numbers(cells: _Cells) -> None:
    # A dash or an x on the diagonal is a usual way to leave it out.
    stray = cells.words.copy()
    if stray.diagonal().all():
        stray[np.diag_indices(min(stray.shape))] = False
    if stray.any():
        i, j = np.argwhere(stray)[0]
        record, column = cells.records[i], cells.columns[j]
        raise InputError(
            f"{cells.grid.place(record)} has {cells.grid.columns[column][record].as_py()!r} in "
            f"cell {column + 1}, where a dissimilarity should be. Correct it, or empty the cell. "
            + _OTHER_KINDS
        )


def _squared(
    cells: _Cells, top: list[str], side: list[str | None]
) -> tuple[Floats, list[str | None]]:
    """Return the numbers as a square matrix, and its labels."""
    values, filled = cells.values, cells.filled
    if None in side:
        place = cells.grid.place(cells.records[side.index(None)])
        raise InputError(f"{place} has no label in the column of labels. Type it in.")
    rows = len(values)
    lengths = np.max(filled * np.arange(1, filled.shape[1] + 1), axis=1, initial=0)
    width = max(int(lengths.max()), len(top))
    pushed_left = rows > 1 and lengths[-1] <= 1 and (np.diff(lengths) == -1).all()
    if pushed_left:  # An upper triangle, without the blanks that would align it.
        width = max(width, rows)
        values = np.pad(values, ((0, 0), (0, width)), constant_values=np.nan)[:, :width]
        values = np.array([np.roll(row, width - k) for row, k in zip(values, lengths, strict=True)])
    elif width <= rows + 1:
        _check_lengths(cells, lengths)
    triangle = pushed_left or not (np.triu(filled, 1).any() and np.tril(filled, -1).any())
    if abs(width - rows) > triangle:
        raise InputError(
            f"{cells.grid.name} has {counted(rows, 'row')} and {counted(width, 'column')} of "
            f"numbers, so it is not a square matrix or a triangle. {_OTHER_KINDS}"
        )
    n = max(rows, width)
    square = np.full((n + 1, n + 1), np.nan)
    square[:rows, : min(width, values.shape[1])] = values[:, :width]
    return _with_diagonal(square, rows, width, top, side)


def _check_lengths(cells: _Cells, lengths: Ints) -> None:
    """Refuse a short line in a full matrix: which of its cells is missing cannot be told."""
    typed = cells.grid.widths[cells.records]
    if np.median(lengths) == lengths.max() > 2 and (short := typed < np.median(typed)).any():
        raise InputError(
            f"{cells.grid.place(cells.records[short.argmax()])} has fewer cells than the other "
            "lines. Type NA for a dissimilarity that was not measured."
        )


def _with_diagonal(
    square: Floats, rows: int, width: int, top: list[str], side: list[str | None]
) -> tuple[Floats, list[str | None]]:
    """Cut the padded `square` to size. A triangle without its diagonal lacks a row or a column."""
    n = len(square) - 1
    labels: list[str | None] = [*top] if len(side) < n or not side else side
    diagonal = square.diagonal()[:rows]
    known = ~np.isnan(square)
    lower, upper = not np.triu(known, 1).any(), not np.tril(known, -1).any()
    # A diagonal that is the same throughout, such as ones, is a true one: of similarities.
    shifted = top and side and top[:rows] != side
    if not np.nan_to_num(diagonal).any() or (rows > 1 and np.ptp(diagonal) == 0 and not shifted):
        return square[:n, :n], labels
    if lower and (not side or (top and top[0] != side[0])) and len(top) in (0, rows, rows + 1):
        labels = [top[0], *side] if side else [*top] if len(top) > rows else []
        return np.roll(square, 1, axis=0)[: rows + 1, : rows + 1], labels
    if upper and width == rows and (not side or (top and top[-1] != side[-1])):
        labels = [*side, top[-1]] if side else []
        return np.roll(square, 1, axis=1), labels
    return square[:n, :n], labels
