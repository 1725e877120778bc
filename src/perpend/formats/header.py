"""Which of a file's first records is the header: the one with words above the numbers."""

import re
from dataclasses import dataclass

import numpy as np

from perpend.arrays import Bools, Ints
from perpend.formats.dates import DATE
from perpend.formats.dialect import COMMENT
from perpend.formats.grid import Grid, flags, matching, pick
from perpend.formats.numbers import MEASURE, gaps
from perpend.formats.options import ReadOptions
from perpend.phrases import agreeing, named

_HEAD_CELLS = 50_000
_HEAD_ROWS = 500
_SYMBOL = (
    r"[kcdmµμunкм]?(?:m|g|l|L|s|Hz|V|W|Wh|N|Pa|mol|J|A|gon|rad|м|г)[23²³]?"
    r"|min|h|t|ha|ft|in|lbs?|deg"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|(?:{_SYMBOL})(?:/(?:{_SYMBOL}))?|[-–%‰$€£]|°[CF]?|cc|years?")
_RULE = re.compile(r":?[-=]{3}[-=+: ]*")
# Headers of columns that name things, such as survey points.
NAMING = re.compile(
    r"(?i:from|to|(back|fore)_?sight|point|pt|station|benchmark|names?|labels?"
    r"|id|code|key|no\.|nr\.?|#|№|zip|postcode|phone|Unnamed: 0|von|nach|punkt|от|до|пункт|точка"
    r"|(from|to)[\W_]?(point|pt|station)|.*[\W_](id|name|code|nr)\.?|id[\W_].*)|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class _Head:
    """What the cells of the first records hold. Each mask is (records, columns in use)."""

    present: Bools
    values: Bools
    words: Bools
    comments: Bools
    numeric: Bools  # The columns that hold mostly numbers or dates.
    usual: int  # How many cells a row of the table fills.
    used: Ints

    @property
    def breadth(self) -> Ints:
        """Count each record's cells beyond the first column, which a header may leave blank."""
        return np.asarray(self.present[:, 1:].sum(axis=1))

    @property
    def broad(self) -> Bools:
        """Tell which records are too wide to be titles."""
        return (2 * self.breadth >= self.usual - 1) & ~self.comments


def find_header(
    grid: Grid, records: Ints, options: ReadOptions
) -> tuple[int | None, int, list[str]]:
    """Return the header's record, the position in `records` of the first row, and notes."""
    head = _look(grid, records, options)
    top = 0 if options.skip is not None else _top(head, records)
    is_header, notes = options.header, []
    if is_header is None:
        is_header = _is_header(grid, head, records, top)
        if not is_header and top and head.comments[top - 1] and head.present[top - 1].all():
            top, is_header = top - 1, True  # NumPy writes its header as a comment.
        elif not is_header:
            notes.append(
                f"Line {grid.lines[records[top]]} holds data, so the file has no header and its "
                "columns are named V1, V2 and so on. If it is the header, set header."
            )
        elif head.values[top, head.numeric].any():
            notes.append(
                f"Line {grid.lines[records[top]]} is the header, although it holds numbers. "
                "If it is data, turn header off."
            )
    if top:
        above = grid.lines[records[:top]]
        verb = agreeing(above, "stands", "stand")
        notes.append(
            f"{named('Line', above, 3)} {verb} above the table and {agreeing(above, 'is', 'are')} "
            "left out. To say where the table starts, set skip."
        )
    if not is_header:
        return None, top, notes
    if top + 2 < len(head.present) and _holds_units(grid, head, records, top + 1):
        notes.append(f"Line {grid.lines[records[top + 1]]} gives units or a rule, and is left out.")
        return records[top], top + 2, notes
    return records[top], top + 1, notes


def _look(grid: Grid, records: Ints, options: ReadOptions) -> _Head:
    records = records[: np.clip(_HEAD_CELLS // len(grid.columns), 10, _HEAD_ROWS)]
    cells = grid.stacked(records)
    is_gap = gaps(cells, options.gap)
    masks = flags(cells.is_valid()), matching(cells, f"{MEASURE}|{DATE}") & ~is_gap, is_gap
    present, values, is_gap = (mask.reshape(-1, len(records)).T for mask in masks)
    comments = matching(pick(grid.columns[0], records), f"(?:{COMMENT.pattern}).*")
    comments &= ~comments.all()

    filled = present.sum(axis=1)
    body = np.flatnonzero(~comments)
    # Titles may outnumber the rows of a short table, so the last rows count as well.
    usual = int(max(np.quantile(filled[body], 0.7, method="lower"), filled[body[-3:]].min()))
    body = body[2 * filled[body] > usual]
    used = np.flatnonzero(present[body].any(axis=0))
    words = present & ~values & ~is_gap
    below = body[1:] if len(body) > 1 else body
    numeric = values[below].sum(axis=0) >= np.maximum(words[below].sum(axis=0), 1)
    present, values, words = (mask[:, used] for mask in (present, values, words))
    return _Head(present, values, words, comments, numeric[used], usual, used)


def _top(head: _Head, records: Ints) -> int:
    """Return the position of the table's first record, be it the header or data."""
    has_values = head.values[:, head.numeric].any(axis=1)
    has_words = head.words[:, head.numeric].any(axis=1)
    is_data = has_values & ~has_words & (head.present.sum(axis=1) >= head.usual) & ~head.comments
    wordy = np.flatnonzero((has_words & ~has_values & head.broad)[: np.argmax(is_data)])
    if not len(wordy):
        return int(np.argmax(head.broad))
    best = wordy[0]
    for later in wordy[1:]:
        set_off = records[later] - records[best] > later - best  # An empty line lies between.
        if head.breadth[later] + set_off > head.breadth[best]:
            best = later
    return int(best)


def _is_header(grid: Grid, head: _Head, records: Ints, top: int) -> bool:
    if head.words[top, head.numeric].any() or not head.values[top].any():
        return True
    if (head.values[top] & ~head.numeric).any() and not head.values[top, head.numeric].any():
        return True
    # Numbers may head columns too: years, wavelengths, or the labels of a matrix.
    cells = [grid.columns[j][records[top]].as_py() or "" for j in head.used]
    numbers = [int(cell) for cell in cells[1:] if cell.isdecimal() and len(cell) < 10]
    if len(numbers) < max(2, len(cells) - 1) or numbers != sorted(set(numbers)):
        return False
    below = [
        grid.columns[j][records[top + 1]].as_py() or ""
        for j in head.used[1:]
        if top + 1 < len(records)
    ]
    years = re.compile(r"(1[89]|20)\d\d")
    return (
        not cells[0]
        or NAMING.fullmatch(cells[0]) is not None
        or (all(map(years.fullmatch, cells[1:])) and not all(map(years.fullmatch, below)))
        or (cells == [str(j) for j in range(len(cells))] and not all(map(str.isdecimal, below)))
    )


def _holds_units(grid: Grid, head: _Head, records: Ints, position: int) -> bool:
    cells = [cell for cell in grid.row(records[position]) if cell]
    if all(map(_RULE.fullmatch, cells)):
        return True
    return bool(
        head.present[position, head.numeric].any()
        and not head.values[position, head.numeric].all()
        and all(map(_UNIT.fullmatch, cells))
        and (head.words[position, head.numeric].any() or not head.present[position].all())
    )
