"""What the cells of one column, taken alone, say about its type."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Bools, Ints
from perpend.formats import numbers
from perpend.formats.columns import BOOLEAN, ColumnType
from perpend.formats.dates import DATE, date_formats
from perpend.formats.grid import Cells, flags, matching, stacked
from perpend.formats.header import NAMING
from perpend.formats.options import ReadOptions
from perpend.formats.plain import Plain, plain_numbers

# A scale such as 1, 2, 3, "4 or more" has no more levels than this; a typo has no more kinds.
_FEW = 10
_GLANCE = 1000
_ZERO_PADDED = r"0\d+"
_MOST_LEVELS = 1000
_TYPED = f"{numbers.MEASURE}|{DATE}|{BOOLEAN}"


@dataclass(frozen=True)
class Evidence:
    """A column's likely `type`, and what the rest of the file may have to settle.

    `marks` are the decimal marks that its numbers allow, and `example` is a cell whose value
    depends on the choice, or on the choice among `date_formats`. `values` are the converted cells,
    where finding the type has already produced them. `kept` is a cell that looks like a number
    but made the column text. `levels` counts each spelling, in a column of few.
    """

    type: ColumnType
    marks: str = ""
    date_formats: tuple[str, ...] = ()
    example: str = ""
    values: Any = None
    kept: str = ""
    levels: dict[str, int] | None = None


def examine(
    columns: Mapping[str, Cells], options: ReadOptions, *, numeric: Collection[str], first: str = ""
) -> list[Evidence]:
    """Look at `columns` of one length. The user says that the `numeric` ones hold numbers."""
    plain = plain_numbers(list(columns.values()), options)
    padded = _zero_padded(columns, plain)
    found = []
    for (name, cells), read in zip(columns.items(), plain, strict=True):
        names_things = name not in numeric and NAMING.fullmatch(name) is not None
        if read:
            evidence = _of_plain(cells, read)
        else:
            evidence = _by_spelling(cells, options, name in numeric, names_things)
        if evidence.type.kind == "number" and name not in numeric:
            kept = _padded_name(cells, evidence) if name in padded or not read else ""
            if not kept and (names_things or (name == first and _numbered_in_parts(cells))):
                kept = _respelled_name(cells, evidence)
            evidence = Evidence(ColumnType("text"), kept=kept) if kept else evidence
        found.append(evidence)
    return found


def spelled_gaps(cells: Cells, options: ReadOptions) -> tuple[str, ...]:
    """Return the distinct `cells` that would be gaps among numbers."""
    return tuple(cells.filter(numbers.gaps(cells, options.gap)).unique().to_pylist())


def _of_plain(cells: Cells, read: Plain) -> Evidence:
    type_ = ColumnType("number", read.gaps)
    if read.pointed:
        return Evidence(type_, ".", values=read.values)
    example = _marked(cells[:_FEW]) or _marked(cells) if read.values.dtype.kind == "f" else ""
    return Evidence(type_, ".,", example=example, values=read.values)


def _levels(cells: Cells) -> dict[str, int] | None:
    """Count each spelling, unless there are too many for categories."""
    if len(cells) > 2 * _MOST_LEVELS and len(cells[: 2 * _MOST_LEVELS].unique()) > _MOST_LEVELS:
        return None
    spellings, counts = cells.value_counts().flatten()
    if len(spellings) > _MOST_LEVELS:
        return None
    levels = zip(spellings.to_pylist(), counts.to_pylist(), strict=True)
    return {spelling: count for spelling, count in levels if spelling is not None}


def _plainly_words(cells: Cells, levels: dict[str, int] | None) -> bool:
    """Tell from its levels, or from a sample of a long column, that a column is text."""
    if levels is not None:  # Python keeps a pattern compiled, and Arrow does not.
        return not any(map(re.compile(_TYPED).fullmatch, levels))
    if len(cells) < _FEW * _GLANCE:
        return False
    sample = stacked([cells[i : i + _FEW] for i in range(0, len(cells), len(cells) // 100)])
    return not matching(sample, _TYPED).any() and len(sample.unique()) > 2 * _FEW


def _by_spelling(cells: Cells, options: ReadOptions, numeric: bool, names_things: bool) -> Evidence:
    levels = _levels(cells)
    text = Evidence(ColumnType("text"), levels=levels)
    if not numeric and _plainly_words(cells, levels):
        return text
    tally = pc.value_counts(cells.drop_null())
    gaps = spelled_gaps(tally.field("values"), options)
    tally = tally.filter(~numbers.among(tally.field("values"), gaps))
    spellings, counts = tally.field("values"), np.asarray(tally.field("counts"))
    if not len(spellings):
        return Evidence(ColumnType("number", gaps)) if numeric else text
    if matching(spellings, BOOLEAN).all() and not numeric:
        return Evidence(ColumnType("boolean", gaps))

    # Among many measurements, a word is a stray and says nothing of their unit.
    measures = (
        spellings.filter(matching(spellings, numbers.MEASURE))
        if len(spellings) > _FEW
        else spellings
    )
    unit = "" if names_things or not len(measures) else numbers.shared_unit(measures)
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
    return text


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


def _zero_padded(columns: Mapping[str, Cells], plain: list[Plain | None]) -> set[str]:
    """Return the columns of plain whole numbers in which one starts with a needless zero."""
    pairs = zip(columns, plain, strict=True)
    names = [name for name, read in pairs if read and read.values.dtype.kind != "f"]
    if not names:
        return set()
    cells = stacked([columns[name] for name in names])
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
    return {names[j] for j in np.flatnonzero(flags(padded).reshape(len(names), -1).any(axis=1))}


def _padded_name(cells: Cells, evidence: Evidence) -> str:
    """Return a cell such as 007, which would not survive as a number."""
    starts = cells.filter(flags(pc.starts_with(cells, "0")))
    padded = _first(starts, matching(starts, _ZERO_PADDED))
    fractions = padded and _marked(cells.filter(~numbers.among(cells, evidence.type.gaps)))
    return "" if fractions else padded


def _respelled_name(cells: Cells, evidence: Evidence) -> str:
    """Return a name such as 1.10, which as a number would be spelled otherwise."""
    values = evidence.values
    values = evidence.type.convert(cells)[0] if values is None else pd.Series(values)
    present = values.notna().to_numpy()
    shown = values.astype("str") if values.dtype.kind == "f" else values
    return _first(
        cells, present & flags(pc.not_equal(cells, pc.cast(pa.array(shown), pa.string())))
    )
