"""The classic level book: a row for each staff position, with the readings taken on it."""

from collections.abc import Hashable, Mapping
from math import isnan, nan

import numpy as np

from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.formats.survey.book import UNNAMED, Book, Line, Reading, Station
from perpend.formats.survey.levelling import SPELLINGS, lengths_km
from perpend.formats.survey.matching import is_counter, likeness
from perpend.formats.survey.part import MM
from perpend.formats.survey.rises import (
    DH,
    READINGS,
    SIGHT_LENGTHS,
    feet_notes,
    staff_readings,
)
from perpend.formats.survey.sheet import POINT, SAMPLE, TO, Sheet, spelled
from perpend.formats.survey.values import number

_SPELLINGS = {
    "back": READINGS["back"] | {"back"},
    "fore": READINGS["fore"] | {"fore"},
    "between": spelled("is|ifs|ss|int|inter|intermediate|zwischenblick", "|sight|reading"),
    "point": POINT | spelled("staff", "station|position|point|at"),
    "height": spelled("rl|reducedlevel|level|elevation|elev|height"),
    "chainage": spelled("chainage|ch") | spelled("cum|cumulative|total", "dist|distance"),
    "length": SPELLINGS["length"],
    **SIGHT_LENGTHS,
    # What follows from the readings.
    "rise": SPELLINGS["rise"],
    "fall": SPELLINGS["fall"],
    "collimation": spelled("hi|hc|hoc|hpc|collimation")
    | spelled("heightof|htof", "collimation|instrument|planeofcollimation")
    | spelled("collimation|instrument", "height|level"),
}
_REMARKS = spelled("remark|description|note|comment|location", "|s")
_ANY_CHANGE_POINT = spelled("cp|tp|changepoint|turningpoint")
# So many lengths of set-ups would rise throughout once in 120 books.
_RISING_BY_DESIGN = 5


def is_field_book(sheet: Sheet) -> bool:
    """Tell whether a table has staff readings, and no column for the point that a row leads to.

    Backsight and Foresight may head numbered points instead. Those have no gaps, and show at most
    one of three signs: decimals, another column of names, and no other source for the rises.
    """
    if sheet.has(TO - _SPELLINGS["fore"]) or not all(sheet.has(_SPELLINGS[k]) for k in READINGS):
        return False
    found = sheet.columns({"dh": DH} | {key: _SPELLINGS[key] for key in READINGS})
    if not all(sheet.holds_numbers(found[key]) for key in READINGS):
        return False
    back, fore, dh = (_first_numbers(sheet, found.get(key)) for key in (*READINGS, "dh"))
    if isnan(fore[0]) and not isnan(back[0]):
        return True
    decimals = bool((np.append(back, fore) % 1 > 0).any())
    only_source = np.mean(np.abs(back - fore - dh) > 2 * MM) < 0.5
    return sum([decimals, sheet.has(_SPELLINGS["point"]), bool(only_source)]) >= 2


def _first_numbers(sheet: Sheet, header: Hashable | None) -> Floats:
    """Return the top of a column, with NaN for whatever is no number."""
    top = sheet.frame.head(SAMPLE)
    cells = [""] * len(top) if header is None else top[header]
    return np.array([number(str(cell)) for cell in cells], float)


def read_field_book(sheet: Sheet) -> tuple[list[Line], tuple[str, ...]]:
    """Return the lines in a level book, and notes."""
    found = sheet.columns(_SPELLINGS)
    notes = feet_notes(sheet, found["back"])
    if "point" not in found and (remarks := sheet.columns({"point": _REMARKS})):
        notes.append(f"{sheet.name}: the points were named from column {remarks['point']}.")
        found |= remarks
    if "point" not in found:
        raise InputError(
            f"{sheet.name} has staff readings, but no names for their points. Add a column "
            "station, or the columns from and to."
        )
    if (end := _row_of_sums(sheet, found)) is not None:
        notes.append(f"{sheet.place(end)} sums up the readings, so the book ends above it.")
        sheet = Sheet(sheet.name, sheet.frame.iloc[:end], sheet.place)
    book = Book(sheet.name)
    _enter(book, sheet, found)
    lines, unused = book.finished()
    _measure(lines, sheet, found, notes)
    return lines, (*notes, *unused, *sheet.unused(found))


def _row_of_sums(sheet: Sheet, found: Mapping[str, Hashable]) -> int | None:
    """Return the row of the arithmetic check, which holds the sums of both columns above it."""
    readings = np.column_stack([sheet.metres(found[key], "m") for key in READINGS])
    read = ~np.isnan(readings)
    above = np.nancumsum(readings, axis=0) - np.nan_to_num(readings)
    sums = (np.abs(readings - above) < MM / 2) & (np.cumsum(read, axis=0) > 2)
    rows = np.flatnonzero(sums.all(axis=1))
    return int(rows[0]) if len(rows) else None


def _enter(book: Book, sheet: Sheet, found: Mapping[str, Hashable]) -> None:
    """Enter the readings. On one row, the foresight comes before the next set-up's backsight."""
    back, between, fore = (
        staff_readings(sheet, found.get(key)) for key in ("back", "between", "fore")
    )
    sheet.refuse(
        ~np.isnan(between) & ~(np.isnan(back) & np.isnan(fore)),
        "an intermediate sight needs a row of its own.",
    )
    behind, ahead = (sheet.metres(found.get(key), "m") for key in SIGHT_LENGTHS)
    heights = sheet.metres(found.get("height"), "m")
    names, (points,) = sheet.names(found["point"])
    labels = [*map(str, names), UNNAMED]  # A gap is −1.
    for row in np.flatnonzero(~np.isnan([back, between, fore]).all(axis=0)).tolist():
        name, line = labels[points[row]], book.line
        if not isnan(fore[row] + back[row]) and likeness(name) in _ANY_CHANGE_POINT:
            name = UNNAMED
        if not isnan(fore[row]) or not isnan(between[row]):
            if line is None or line.stations[-1].fore:
                raise InputError(
                    f"{sheet.place(row)}: no backsight stands above this row's "
                    f"{'intermediate sight' if isnan(fore[row]) else 'foresight'}. "
                    "Put each reading on the row of the point that the staff stood on, so that a "
                    "line starts with a backsight alone. Or give each set-up one row, with the "
                    "columns from and to."
                )
            if isnan(fore[row]):
                book.intermediate(Reading(name, between[row], nan, MM, row))
                continue
            book.sight(Reading(name, fore[row], ahead[row], MM, row), back=False)
            line.recorded = heights[row] - line.start_height
        elif line is not None and _continues(line.stations[-1], name):
            name = line.stations[-1].points[-1]
        elif name == UNNAMED or (line is not None and _unfinished(line.stations[-1])):
            raise InputError(
                f"{sheet.place(row)}: this backsight has no foresight beside it, so it starts a "
                "line. That needs a named point, and a foresight to end the line before it."
            )
        else:
            book.start(method="BF").start_height = heights[row]
        if not isnan(back[row]):
            book.sight(Reading(name, back[row], behind[row], MM, row), back=True)
    if book.line and _unfinished(last := book.line.stations[-1]):
        raise InputError(
            f"{sheet.place(last.back[0].row)}: no foresight follows this backsight. "
            "Add it, or remove the backsight."
        )


def _continues(last: Station, name: str) -> bool:
    """Tell whether a lone backsight is the second row of a change point."""
    return bool(last.fore) and (name == UNNAMED or (name == last.points[-1] and is_counter(name)))


def _unfinished(station: Station) -> bool:
    return not station.fore and not station.intermediates


def _measure(
    lines: list[Line], sheet: Sheet, found: Mapping[str, Hashable], notes: list[str]
) -> None:
    """Give each set-up its length, from a column of lengths or of distances along the line."""
    header = found.get("length", found.get("chainage"))
    if header is None:
        return
    metres = 1000 * lengths_km(sheet, header, notes, of_setups=True)
    for line in filter(lambda line: line.measured, lines):
        rows = np.array([(s.back[0].row, s.fore[0].row) for s in line.measured])
        at_back, at_fore = metres[rows.T]
        if "length" not in found or _runs_on(at_back[0], at_fore):
            at_back[0] = np.nan_to_num(at_back[0])
            lengths, meaning = np.abs(at_fore - at_back), "the distance along the line"
        elif at_back[0] > 0 and isnan(at_fore[-1]):
            lengths, meaning = at_back, "the length of the set-up that starts on its row"
        else:
            lengths, meaning = at_fore, "the length of the set-up that ends on its row"
        for station, length in zip(line.measured, lengths.tolist(), strict=True):
            station.length = length
        if (note := f"{sheet.name}: column {header} was taken as {meaning}.") not in notes:
            notes.append(note)


def _runs_on(start: float, ends: Floats) -> bool:
    """Tell whether distances are counted along the line, and not for each set-up."""
    rising = bool((np.diff(ends, prepend=np.nan_to_num(start)) > 0).all())
    return rising and (not isnan(start) or len(ends) >= _RISING_BY_DESIGN)
