"""How a column of cells becomes values, once its type has been decided."""

import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend.formats import numbers
from perpend.formats.dates import parse_dates
from perpend.formats.grid import Cells, blanked, flags, matching, stacked, text_bytes

Kind = Literal["number", "boolean", "date", "text"]
_STR = pd.StringDtype("pyarrow", np.nan)
BOOLEAN = "(?i:true|false)"
_FIRST_ACCENT = 0xCC  # The first byte of U+0300. No character before it changes under NFC.


@dataclass(frozen=True)
class ColumnType:
    """How a column's cells become values. `gaps` are the spellings that stand for no value.

    A word that differs from one of `levels` only as "male" does from "Male" is read as that level.
    """

    kind: Kind
    gaps: tuple[str, ...] = ()
    decimal: str = "."
    unit: str = ""
    date_format: str = ""
    levels: tuple[str, ...] = ()

    def convert(self, cells: Cells) -> tuple[pd.Series, Any]:
        """Return the values of `cells`, and the positions of those that do not fit this type."""
        if self.gaps:
            cells = blanked(cells, numbers.among(cells, self.gaps))
        if self.kind == "number":
            plain = numbers.respelled(numbers.without_unit(cells, self.unit), self.decimal)
            values = number_series(plain, numbers.cast(plain, pa.float64()))
        elif self.kind == "date":
            spellings, places = _distinct(cells)
            dates = parse_dates(spellings, self.date_format).array
            values = pd.Series(dates.take(np.asarray(places.fill_null(-1)), allow_fill=True))
        elif self.kind == "boolean":
            truths = pc.equal(pc.utf8_lower(cells), "true")
            values = series(blanked(truths, ~matching(cells, BOOLEAN)))
        else:
            words = _unified(_tidied(cells), self.levels).cast(pa.large_string())
            return pd.Series(words, dtype=_STR), np.empty(0, np.intp)
        return values, np.flatnonzero(values.isna().to_numpy() & flags(cells.is_valid()))


def series(values: Any) -> pd.Series:
    """Return an Arrow column for pandas. Whole numbers and booleans stay so despite gaps."""
    nullable = values.null_count and (pa.types.is_integer(values.type) or values.type == pa.bool_())
    if nullable:
        dtype = pd.array(np.zeros(0, values.type.to_pandas_dtype())).dtype
        return pd.Series(values.to_pandas(types_mapper=lambda _: dtype))
    column = pd.Series(values.to_pandas(date_as_object=False), copy=False)
    return column.copy() if values.type != pa.string() else column  # Arrow's memory is read-only.


def number_series(plain: Cells, floats: Any) -> pd.Series:
    """Return plainly spelled numbers, as whole numbers if all are written without a point."""
    values = np.asarray(floats)
    may_be_whole = (
        plain.null_count < len(plain) and not (values[:100] > np.floor(values[:100])).any()
    )
    wholes = numbers.cast(plain, pa.int64()) if may_be_whole else None
    if wholes is None:
        return pd.Series(values, copy=not values.flags.writeable)
    return series(wholes)


def _tidied(cells: Cells) -> Cells:
    """Give one spelling to text that looks alike: accents as one character, spaces as spaces."""
    texts = list(text_bytes(cells))
    highest = max((text.max(initial=0) for text in texts), default=0)
    if highest >= _FIRST_ACCENT:
        cells = pc.utf8_normalize(cells, "NFC")
    hard = highest > 0xA0 and any((text == 0xA0).any() for text in texts)
    return pc.replace_substring(cells, "\u00a0", " ") if hard else cells


def folded(word: str) -> str:
    """Return what is left of a word without its letter case, letter width and final full stop."""
    return unicodedata.normalize("NFKC", word).casefold().rstrip(".")


def _unified(cells: Cells, levels: tuple[str, ...]) -> Cells:
    if not levels:
        return cells
    usual, (spellings, places) = {folded(level): level for level in levels}, _distinct(cells)
    words = [usual.get(folded(each), each) for each in spellings.to_pylist()]
    return pa.array(words, pa.string()).take(places)


def _distinct(cells: Cells) -> tuple[Cells, Any]:
    """Return the distinct spellings, and each cell's place among them."""
    encoded = stacked([cells]).dictionary_encode().combine_chunks()
    return encoded.dictionary, encoded.indices
