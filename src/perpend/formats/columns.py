"""How a column of cells becomes values, once its type has been decided."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend.formats import numbers
from perpend.formats.dates import parse_dates
from perpend.formats.grid import Cells, blanked, flags, matching

Kind = Literal["number", "boolean", "date", "text"]


@dataclass(frozen=True)
class ColumnType:
    """How a column's cells become values. `gaps` are the spellings that stand for no value."""

    kind: Kind
    gaps: tuple[str, ...] = ()
    decimal: str = "."
    unit: str = ""
    date_format: str = ""

    def convert(self, cells: Cells) -> tuple[pd.Series, Any]:
        """Return the values of `cells`, and the positions of those that do not fit this type."""
        if self.gaps:
            cells = blanked(cells, numbers.among(cells, self.gaps))
        if self.kind == "number":
            plain = numbers.respelled(numbers.without_unit(cells, self.unit), self.decimal)
            values = number_series(plain, numbers.cast(plain, pa.float64()))
        elif self.kind == "date":
            values = parse_dates(cells, self.date_format)
        elif self.kind == "boolean":
            truths = pc.equal(pc.utf8_lower(cells), "true")
            values = series(blanked(truths, ~matching(cells, BOOLEAN)))
        else:
            values = series(_tidied(cells))
        return values, np.flatnonzero(values.isna().to_numpy() & flags(cells.is_valid()))


BOOLEAN = "(?i:true|false)"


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
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    return pc.replace_substring(pc.utf8_normalize(cells, "NFC"), "\u00a0", " ")
