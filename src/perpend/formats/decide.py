"""The types of a file's columns. One column's evidence settles what another leaves open."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.formats import numbers
from perpend.formats.columns import ColumnType
from perpend.formats.evidence import Evidence, examine
from perpend.formats.grid import Cells, Grid, blanked, flags, matching, pick_all
from perpend.formats.header import NAMING
from perpend.formats.layout import Layout
from perpend.formats.options import ReadOptions
from perpend.formats.twins import twin_notes, usual_spellings
from perpend.parallel import map_blocks, spans
from perpend.phrases import agreeing, counted, listed, named

_PLAIN_GAPS = {"NA", "NaN", "nan"}
_SAMPLE_CELLS = 100_000
_BLOCK_CELLS = 500_000
_LONG = 20_000  # Rows, from which columns gain nothing by being looked at together.
_SHEET_ERROR = re.compile(numbers.SHEET_ERROR)
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Typed:
    """The `values` of a table's columns, the `types` that gave them, and its `decimal` mark."""

    values: dict[str, Any]
    types: dict[str, ColumnType]
    decimal: str
    notes: tuple[str, ...]
    faults: dict[str, str]


def type_columns(
    grid: Grid,
    layout: Layout,
    options: ReadOptions,
    as_text: Callable[[str], object] | None,
    *,
    tolerant: bool = False,
) -> Typed:
    """Decide each column's type and convert it. Headers that satisfy `as_text` stay text.

    If `tolerant`, a column that cannot be read stays text too, and its error is kept in `faults`.
    """
    names = layout.names
    picked = pick_all([grid.columns[j] for j in layout.columns], layout.rows)
    cells = dict(zip(names, picked, strict=True))
    text = _chosen("text", options.text, names) | set(filter(as_text, names) if as_text else ())
    numeric = _chosen("numeric", options.numeric, names)

    def look(part: slice) -> dict[str, Evidence]:
        open_ = {name: cells[name] for name in names[part] if name not in text}
        found = examine(open_, options, numeric=numeric, first=names[0]) if open_ else []
        return dict(zip(open_, found, strict=True))

    parts = spans(
        len(names), _BLOCK_CELLS // len(layout.rows) + 1 if len(layout.rows) < _LONG else 1
    )
    evidence = dict.fromkeys(names, Evidence(ColumnType("text")))
    for part in map_blocks(look, parts, task="Reading columns"):
        evidence |= part
    file_gaps = {gap for each in evidence.values() for gap in each.type.gaps}
    shown = {each.marks for each in evidence.values() if len(each.marks) == 1}
    stored = {name for name, j in zip(names, layout.columns, strict=True) if j in grid.stored}

    def convert(name: str) -> tuple[ColumnType, Any]:
        found = evidence[name]
        type_ = found.type
        if type_.kind == "text":
            type_ = _text_type(name, cells[name], found, file_gaps, options, insisted=name in text)
        elif found.example and type_.kind == "number":
            sure = {"."} if name in stored else shown
            mark = _settle_mark(grid, f"column {name}", cells[name], found.example, sure, options)
            type_ = replace(type_, decimal=mark)
        elif len(found.date_formats) > 1:
            type_ = replace(type_, date_format=_settle_order(grid, name, evidence))
        if found.values is not None and type_.decimal == found.type.decimal:
            return type_, found.values
        values, misfits = type_.convert(cells[name])
        if len(misfits):
            place = grid.place(layout.rows[misfits[0]])
            raise stray_error(place, name, type_, cells[name][misfits[0]].as_py(), misfits)
        return type_, values.array

    faults: dict[str, str] = {}
    attempt = partial(_or_text, convert, cells, faults) if tolerant else convert
    blocks = map_blocks(lambda part: list(map(attempt, names[part])), parts)
    converted = [each for block in blocks for each in block]
    types = {name: type_ for name, (type_, _) in zip(names, converted, strict=True)}
    values = {name: column for name, (_, column) in zip(names, converted, strict=True)}
    commas = any(each.decimal == "," for each in types.values())
    notes = (
        *_number_notes(types, evidence),
        *_gap_notes(types, options),
        *twin_notes({name: (evidence[name].levels, types[name].levels) for name in names}),
    )
    return Typed(values, types, options.decimal_mark or ("," if commas else "."), notes, faults)


def _or_text(
    convert: Callable[[str], tuple[ColumnType, Any]],
    cells: dict[str, Cells],
    faults: dict[str, str],
    name: str,
) -> tuple[ColumnType, Any]:
    try:
        return convert(name)
    except InputError as error:
        faults[name] = str(error)
        return ColumnType("text"), ColumnType("text").convert(cells[name])[0].array


def grid_numbers(
    grid: Grid, options: ReadOptions | None = None
) -> tuple[Floats, Bools, tuple[str, ...]]:
    """Read a whole grid as numbers with one decimal mark, as suits a matrix.

    Returns the values, which are NaN for gaps and words; where the words are; and notes.
    """
    options = options or ReadOptions()
    records = np.arange(len(grid.lines))
    shape = len(grid.columns), len(records)
    # The first column and row may be labels such as 1.10, which say nothing of the numbers.
    inner = replace(grid, columns=grid.columns[1:] or grid.columns)
    sample = inner.stacked(records[1:][-max(_SAMPLE_CELLS // max(shape[0], 1), 2) :])
    sample = sample.filter(matching(sample, numbers.ANY_NUMBER))
    (found,) = examine({"": sample}, options, numeric=[""])
    decimal = options.decimal_mark or found.type.decimal
    if found.example:
        shown = {"."} if grid.stored else set()
        decimal = _settle_mark(grid, "the matrix", sample, found.example, shown, options)
    values, words = np.empty(shape), np.zeros(shape, bool)

    def read(span: slice) -> None:
        cells = replace(grid, columns=grid.columns[span]).stacked(records)
        cells = blanked(cells, numbers.among(cells, options.gap))
        floats = np.asarray(numbers.respelled(cells, decimal).cast(pa.float64()))
        other = np.isnan(floats) & flags(cells.is_valid())
        other[other] = ~numbers.gaps(cells.filter(other))
        values[span], words[span] = floats.reshape(-1, shape[1]), other.reshape(-1, shape[1])

    map_blocks(read, spans(shape[0], _BLOCK_CELLS // max(shape[1], 1) + 1), task="Reading numbers")
    return values.T, words.T, ("Numbers have a decimal comma.",) if decimal == "," else ()


def _chosen(option: str, wanted: Sequence[str], names: list[str]) -> set[str]:
    chosen = set()
    for each in wanted:
        alike = [name for name in names if name.casefold() == each.strip().casefold()]
        if not alike:
            raise InputError(
                f"{option} names {each!r}, which is not a column. "
                f"The columns are {listed(names, 20)}."
            )
        chosen.update([each] if each in alike else alike)
    return chosen


def _text_type(
    name: str,
    cells: Cells,
    found: Evidence,
    file_gaps: set[str],
    options: ReadOptions,
    *,
    insisted: bool,
) -> ColumnType:
    """Among words, NA is a gap only if the file's numbers use it so."""
    spellings = {*options.gap, *(() if insisted else file_gaps)}
    levels = found.levels
    if levels is None:  # Of many distinct cells, only the possible gaps are counted.
        may_be_gap = numbers.among(cells, spellings) if spellings else np.zeros(len(cells), bool)
        if not insisted:
            may_be_gap = may_be_gap | flags(
                pc.or_(*(pc.starts_with(cells, s) for s in ("#", "Err")))
            )
        levels = Counter(cells.filter(may_be_gap).to_pylist())
    gaps = {
        word: count
        for word, count in levels.items()
        if word in spellings or (not insisted and _SHEET_ERROR.fullmatch(word))
    }
    if not insisted and sum(gaps.values()) + cells.null_count == len(cells):
        return ColumnType("number", tuple(gaps))
    words = {word: count for word, count in levels.items() if word not in gaps}
    usual = () if found.levels is None or NAMING.fullmatch(name) else usual_spellings(words)
    return ColumnType("text", tuple(gaps), levels=usual)


def _settle_mark(
    grid: Grid, what: str, cells: Cells, example: str, shown: set[str], options: ReadOptions
) -> str:
    """Return the decimal mark of `cells` that could be read with either: 1,234 throughout.

    `shown` are the marks that the file's other columns leave in no doubt.
    """
    typed = "," if "," in example else "."
    if options.decimal_mark:
        return options.decimal_mark
    if typed in shown or (typed == "." and grid.separator == ","):
        return typed
    # Semicolons go with decimal commas, whatever some other column may hold.
    if shown and not (typed == "," and grid.separator == ";"):
        return min(shown)
    if typed == "." and grid.separator != ";" and not matching(cells, r"-?[1-9]\d\d").any():
        return typed
    raise InputError(
        f"In {grid.name}, {what} has numbers such as {example}, where the "
        f"{_MARK_NAMES[typed]} could mark decimals or thousands. Set decimal to point or comma."
    )


def _settle_order(grid: Grid, name: str, evidence: dict[str, Evidence]) -> str:
    """Return the format of dates such as 01/02/2024, if another column shows which it is."""
    found = evidence[name]
    shown = {each.date_formats[0] for each in evidence.values() if len(each.date_formats) == 1}
    if len(agreed := shown.intersection(found.date_formats)) == 1:
        return agreed.pop()
    raise InputError(
        f"In {grid.name}, column {name} has dates such as {found.example}, where the day or the "
        "month could come first. Set dates to day-first or month-first."
    )


def stray_error(place: str, name: str, type_: ColumnType, cell: str, misfits: Ints) -> InputError:
    kind = "dates"
    if type_.kind == "number":
        clash = re.fullmatch(r"-?[0-9.,]+", cell)
        kind = f"numbers with a decimal {_MARK_NAMES[type_.decimal]}" if clash else "numbers"
    others = f", nor {counted(len(misfits) - 1, 'other cell')}" if len(misfits) > 1 else ""
    heading = "" if misfits[0] else " If this line is the header, set skip."
    return InputError(
        f"{place}: column {name} holds {kind}, but {cell[:60]!r} is not one{others}. Correct it; "
        f"or set gap to {cell[:60]!r} if it means no value; or set text to {name} if the column "
        f"holds names or categories.{heading}"
    )


def _number_notes(types: dict[str, ColumnType], evidence: dict[str, Evidence]) -> list[str]:
    notes = []
    if commas := [name for name, each in types.items() if each.decimal == ","]:
        notes.append(f"Numbers have a decimal comma in {named('column', commas, 3)}.")
    for name, type_ in types.items():
        found = evidence[name]
        if type_.kind == "number" and found.example and type_.decimal not in found.example:
            notes.append(
                f"In column {name}, the mark in {found.example} is read as parting thousands. "
                "If it marks decimals, set decimal."
            )
        if type_.unit:
            notes.append(f"Column {name} is read as numbers, without the unit {type_.unit}.")
        if type_.date_format[:5] in ("%d/%m", "%d-%m", "%m/%d", "%m-%d"):
            first = "day" if type_.date_format[1] == "d" else "month"
            notes.append(f"The dates in column {name} are read with the {first} first.")
    if kept := [name for name, found in evidence.items() if found.kept]:
        notes.append(
            f"{named('Column', kept)} {agreeing(kept, 'is', 'are')} kept as text, to preserve "
            f"names such as {evidence[kept[0]].kept}. To read numbers, set numeric."
        )
    return notes


def _gap_notes(types: dict[str, ColumnType], options: ReadOptions) -> list[str]:
    """Name the gap spellings, except those that programs write among numbers."""
    found = {
        name: set(each.gaps) - {*options.gap, *(() if each.kind == "text" else _PLAIN_GAPS)}
        for name, each in types.items()
        if each.gaps
    }
    spellings = [repr(gap) for gap in sorted(set().union(*found.values()))]
    if not spellings:
        return []
    columns = named("column", [name for name in found if found[name]])
    return [f"{listed(spellings)} {agreeing(spellings, 'is', 'are')} read as a gap in {columns}."]
