"""The commonest case, settled for many columns at once: numbers as programs write them.

A call to Arrow costs as much as a thousand cells, so the columns of a wide table are stacked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend.arrays import Bools, Floats, Ints
from perpend.formats import numbers
from perpend.formats.grid import Cells, blanked, flags, matching, stacked
from perpend.formats.options import ReadOptions

_GLANCE_CELLS = 1000
_GLANCE_ROWS = 4
_PLAIN = r"[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|(?i:inf.*))"
_THREE_DECIMALS = r"[-+]?(?:[1-9]\d{0,2}\.\d{3}|\d+|(?i:inf.*))"  # 1.234 may be 1234.


@dataclass(frozen=True)
class Plain:
    """A column's `values`, and the spellings that stood for `gaps`.

    It is `pointed` if some point in it can only be a decimal mark.
    """

    values: Any
    gaps: tuple[str, ...]
    pointed: bool


def plain_numbers(columns: Sequence[Cells], options: ReadOptions) -> list[Plain | None]:
    """Read those of `columns`, all of one length, that hold only plain numbers and gaps."""
    found: list[Plain | None] = [None] * len(columns)
    if options.decimal_mark == "," or not len(columns[0]):
        return found
    rows = max(_GLANCE_ROWS, _GLANCE_CELLS // len(columns))
    glance = stacked([cells.slice(0, rows) for cells in columns]).combine_chunks()
    is_gap = numbers.gaps(glance, options.gap)
    spellings = sorted({*options.gap, *glance.filter(is_gap).to_pylist()})
    is_gap |= flags(glance.is_null())
    likely = np.flatnonzero(_all_of(matching(glance, _PLAIN) | is_gap, len(columns)))
    doubtful = _all_of(matching(glance, _THREE_DECIMALS) | is_gap, len(columns))[likely]
    chosen = [columns[j] for j in likely.tolist()]
    read = _read(chosen, spellings, doubtful) if chosen else []
    if read is None:  # Some column has a surprise further down.
        halves = (chosen[: len(chosen) // 2], chosen[len(chosen) // 2 :]) if chosen[1:] else ()
        read = [each for half in halves for each in plain_numbers(half, options)] or [None]
    for j, each in zip(likely, read, strict=True):
        found[j] = each
    return found


def _all_of(truths: Bools, count: int) -> Bools:
    """Tell for each of `count` stacked columns whether all of its `truths` hold."""
    return np.asarray(truths.reshape(count, -1).all(axis=1))


def _read(columns: list[Cells], spellings: list[str], doubtful: Bools) -> list[Plain | None] | None:
    """Read all of `columns`, or none. The `doubtful` ones start like 1.234."""
    cells, count = stacked(columns), len(columns)
    used = np.zeros((count, len(spellings)), bool)
    if spellings:
        codes = np.asarray(pc.index_in(cells, pa.array(spellings)).fill_null(-1))
        for code in range(len(spellings)):
            used[:, code] = ~_all_of(codes != code, count)
        cells = blanked(cells, codes >= 0)
    floats = numbers.cast(cells, pa.float64())
    if floats is None:
        return None
    values = np.require(np.asarray(floats), requirements="W").reshape(count, -1)
    missing = np.isnan(values)
    if np.count_nonzero(missing) > cells.null_count:  # NaN is a spelling that was not seen.
        return None

    empty = missing.all(axis=1)
    arrays = _with_wholes(cells, values, missing, doubtful & ~empty)
    pointed = ~doubtful
    fractions = np.flatnonzero(doubtful & ~empty & [each.dtype.kind == "f" for each in arrays])
    if len(fractions):
        fit = matching(_some(cells, fractions, count), _THREE_DECIMALS) | missing[fractions].ravel()
        pointed[fractions] = ~_all_of(fit, len(fractions))
    gaps = [tuple(compress(spellings, row)) for row in used.tolist()]
    return [
        None if empty[j] and gaps[j] else Plain(arrays[j], gaps[j], pointed[j])
        for j in range(count)
    ]


def _some(cells: Cells, chosen: Ints, count: int) -> Cells:
    """Return the `chosen` of `count` stacked columns."""
    height = len(cells) // count
    if len(chosen) == count:
        return cells
    return stacked([cells.slice(j * height, height) for j in chosen])


def _with_wholes(cells: Cells, values: Floats, missing: Bools, possible: Bools) -> list[Any]:
    """Return each column of `values`, as whole numbers if all are written without a point."""
    arrays: list[Any] = list(values)
    chosen = np.flatnonzero(possible)
    chosen = chosen[~(values[chosen] > np.floor(values[chosen])).any(axis=1)]
    waiting = [chosen] if len(chosen) else []
    while waiting:
        chosen = waiting.pop()
        wholes = numbers.cast(_some(cells, chosen, len(values)), pa.int64())
        if wholes is None:
            waiting += np.array_split(chosen, 2) if len(chosen) > 1 else []
            continue
        block = np.asarray(wholes.fill_null(0)).copy().reshape(len(chosen), -1)
        for j, column, gappy in zip(
            chosen, block, np.count_nonzero(missing[chosen], axis=1), strict=True
        ):
            arrays[j] = pd.arrays.IntegerArray(column, missing[j]) if gappy else column
    return arrays
