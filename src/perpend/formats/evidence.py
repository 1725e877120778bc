"""What the cells of one column, taken alone, say about its type."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Bools, Ints
from perpend.formats import numbers
from perpend.formats.columns import BOOLEAN, ColumnType, number_series
from perpend.formats.dates import DATE, date_formats
from perpend.formats.grid import Cells, blanked, flags, matching
from perpend.formats.header import NAMING
from perpend.formats.options import ReadOptions

# A scale such as 1, 2, 3, "4 or more" has no more levels than this; a typo has no more kinds.
_FEW = 10
_GLANCE = 1000
_ZERO_PADDED = r"0\d+"
_THREE_DECIMALS = r"[-+]?(?:[1-9]\d{0,2}\.\d{3}|\d+|(?i:inf.*))"  # 1.234 may be 1234.


@dataclass(frozen=True)
class Evidence:
    """A column's likely `type`, and what the rest of the file may have to settle.

    `marks` are the decimal marks that its numbers allow, and `example` is a cell whose value
    depends on the choice, or on the choice among `date_formats`. `values` are the converted cells,
    where finding the type has already produced them. `kept` is a cell that looks like a number
    but made the column text.
    """

    type: ColumnType
    marks: str = ""
    date_formats: tuple[str, ...] = ()
    example: str = ""
    values: pd.Series | None = None
    kept: str = ""


def examine(
    name: str, cells: Cells, options: ReadOptions, *, numeric: bool, first: bool = False
) -> Evidence:
    """Look at a column, perhaps the `first`. With `numeric`, the user says it holds numbers."""
    names_things = not numeric and NAMING.fullmatch(name) is not None
    evidence = _plain_numbers(cells, options) or _by_spelling(cells, options, numeric, names_things)
    if evidence.type.kind != "number" or numeric:
        return evidence
    kept = _spelling_at_risk(cells, evidence, names_things or (first and _numbered_in_parts(cells)))
    return Evidence(ColumnType("text"), kept=kept) if kept else evidence


def spelled_gaps(cells: Cells, options: ReadOptions) -> tuple[str, ...]:
    """Return the distinct `cells` that would be gaps among numbers."""
    return tuple(cells.filter(numbers.gaps(cells, options.gap)).unique().to_pylist())


def _plain_numbers(cells: Cells, options: ReadOptions) -> Evidence | None:
    """Settle the commonest case in one pass: numbers as programs write them."""
    if options.decimal_mark == ",":
        return None
    spellings: tuple[str, ...] = ()
    floats = None if options.gap else _floats(cells)
    if floats is None and (found := {*options.gap, *spelled_gaps(cells[:_GLANCE], options)}):
        spellings = tuple(each for each in found if pc.index(cells, each).as_py() >= 0)
        cells = blanked(cells, numbers.among(cells, spellings))
        floats = _floats(cells) if cells.null_count < len(cells) else None
    if floats is None:
        return None
    values = number_series(cells, floats)
    if values.dtype.kind != "f" or cells.null_count == len(cells):
        return Evidence(ColumnType("number", spellings), ".,", values=values)
    first = filter(None, cells.slice(0, _FEW).to_pylist())
    in_doubt = all(re.fullmatch(_THREE_DECIMALS, cell) for cell in first)
    if not (in_doubt and matching(cells.drop_null(), _THREE_DECIMALS).all()):
        return Evidence(ColumnType("number", spellings), ".", values=values)
    return Evidence(ColumnType("number", spellings), ".,", example=_marked(cells), values=values)


def _floats(cells: Cells) -> Any:
    floats = numbers.cast(cells, pa.float64())
    return None if floats is None or pc.any(pc.is_nan(floats)).as_py() else floats


def _plainly_words(cells: Cells) -> bool:
    """Tell from a sample of a long column that it is text, which saves a look at every cell."""
    if len(cells) < _FEW * _GLANCE:
        return False
    sample = cells.take(np.linspace(0, len(cells) - 1, _GLANCE, dtype=np.intp)).drop_null()
    typed = matching(sample, f"{numbers.MEASURE}|{DATE}|{BOOLEAN}")
    return not typed.any() and len(sample.unique()) > 2 * _FEW


def _by_spelling(cells: Cells, options: ReadOptions, numeric: bool, names_things: bool) -> Evidence:
    if not numeric and _plainly_words(cells):
        return Evidence(ColumnType("text"))
    tally = pc.value_counts(cells.drop_null())
    gaps = spelled_gaps(tally.field("values"), options)
    tally = tally.filter(~numbers.among(tally.field("values"), gaps))
    spellings, counts = tally.field("values"), np.asarray(tally.field("counts"))
    if not len(spellings):
        return Evidence(ColumnType("number", gaps) if numeric else ColumnType("text"))
    if matching(spellings, BOOLEAN).all() and not numeric:
        return Evidence(ColumnType("boolean", gaps))

    unit = "" if names_things else numbers.shared_unit(spellings)
    bare = numbers.without_unit(spellings, unit)
    fits = {mark: matching(bare, numbers.NUMBER[mark]) for mark in options.decimal_mark or ".,"}
    is_number = matching(bare, numbers.ANY_NUMBER)
    if len(spellings) > _FEW and not (names_things or is_number.all()):
        is_number = matching(bare, numbers.MEASURE)  # Units that vary are strays too.
    if numeric or is_number.all() or (not names_things and _prevail(is_number, counts)):
        most = max(counts[fit].sum() for fit in fits.values())
        marks = "".join(mark for mark, fit in fits.items() if counts[fit].sum() == most)
        example = _marked(bare.filter(fits[marks[0]])) if len(marks) > 1 else ""
        return Evidence(ColumnType("number", gaps, marks[0], unit), marks, example=example)
    if not names_things and _prevail(matching(spellings, DATE), counts):
        return _dates(spellings, counts, ColumnType("date", gaps), options)
    return Evidence(ColumnType("text"))


def _dates(spellings: Cells, counts: Ints, undated: ColumnType, options: ReadOptions) -> Evidence:
    formats = date_formats(spellings, options.dates)
    dated = replace(undated, date_format=formats[0])
    if not options.dates and not _prevail(dated.convert(spellings)[0].notna().to_numpy(), counts):
        return Evidence(ColumnType("text"))  # Codes such as 45.30.10 only look like dates.
    return Evidence(dated, date_formats=tuple(formats), example=spellings[0].as_py())


def _prevail(fit: Bools, counts: Ints) -> bool:
    """Tell whether the spellings that `fit` are the rule, so that any other is a stray."""
    values, words = int(fit.sum()), int((~fit).sum())
    share = counts[fit].sum() / counts.sum()
    if words > _FEW:
        return bool(share > 0.9)  # Otherwise these are codes, some of which have letters.
    if values > _FEW:
        return True
    # Few levels, each of which recurs, are a scale with a named step.
    is_scale = words > 0 and counts[~fit].min() > 1 and counts[fit].sum() >= 2 * values
    return bool(share > 0.5) and not is_scale


def _marked(cells: Cells) -> str:
    """Return the first of `cells` that has a point or a comma."""
    return _first(cells, matching(cells, ".*[.,].*"))


def _first(cells: Cells, where: Bools) -> str:
    return str(cells[int(where.argmax())].as_py()) if where.any() else ""


def _numbered_in_parts(cells: Cells) -> bool:
    """Tell whether `cells` are distinct labels that run like 1.1, 1.2, ... 1.10."""
    head = cells[:_GLANCE].to_pylist()
    labels = set(head)
    return len(labels) == len(head) and any(
        re.fullmatch(r"\d+\.[1-9]", each or "") and each + "0" in labels for each in labels
    )


def _spelling_at_risk(cells: Cells, evidence: Evidence, names_things: bool) -> str:
    """Return a cell such as 007, or 1.10 among names, that would not survive as a number."""
    values = evidence.values
    if values is None or values.dtype.kind != "f":
        starts = cells.filter(flags(pc.starts_with(cells, "0")))
        padded = _first(starts, matching(starts, _ZERO_PADDED))
        if padded and not _marked(cells.filter(~numbers.among(cells, evidence.type.gaps))):
            return padded
    if not names_things:
        return ""
    values = evidence.type.convert(cells)[0] if values is None else values
    present = values.notna().to_numpy()
    shown = values.astype("str") if values.dtype.kind == "f" else values
    return _first(
        cells, present & flags(pc.not_equal(cells, pc.cast(pa.array(shown), pa.string())))
    )
