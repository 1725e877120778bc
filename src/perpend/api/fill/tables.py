"""The user's table: read exactly, and given back in its own kind with donated cells in its gaps."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from perpend.api.inputs import Data, as_table
from perpend.arrays import Bools, Floats, Ints
from perpend.formats.table import TableFile
from perpend.parallel import map_blocks, spans

# For each column, the positions of the rows that are filled, and their values.
Patches = Mapping[Hashable, tuple[Ints, pd.Series]]
Flags = Mapping[str, Bools]


@dataclass(frozen=True, eq=False)
class Given:
    """A table as a `frame`. `native` is the NumPy, polars or Arrow original, if it was one."""

    frame: pd.DataFrame
    notes: tuple[str, ...]
    file: TableFile | None
    native: Any

    @classmethod
    def of(cls, data: Data, *, tolerant: bool = False) -> Self:
        """Read `data`, with which the result may share memory. `tolerant` is as for `as_table`."""
        table = as_table(data, tolerant=tolerant)
        if isinstance(data, np.ndarray):
            return cls(table.frame, table.notes, None, data)
        if _is_polars(data) or type(data).__module__.startswith("pyarrow"):
            return cls(_with_exact_integers(table.frame, data), table.notes, None, data)
        return cls(table.frame, table.notes, table.file, None)

    def kept(self) -> Self:
        """Return a copy that later changes to the user's table cannot reach."""
        if isinstance(self.native, np.ndarray):
            array = _copied(self.native)
            frame = as_table(array).frame.set_axis(self.frame.columns, axis=1)
            return replace(self, frame=frame, native=array)
        if self.native is not None:  # A polars or Arrow table may lie in a NumPy array's memory.
            return replace(self, frame=self.frame.copy(), native=_copied_table(self.native))
        return self if self.file else replace(self, frame=self.frame.copy())

    def as_pandas(self, patches: Patches, flags: Flags) -> pd.DataFrame:
        """Return the table with `patches` in its gaps and `flags` as last columns."""
        frame = self.frame.copy(deep=False)
        for name, (rows, values) in patches.items():
            frame[name] = _patched(frame[name], rows, values)
        return pd.concat([frame, pd.DataFrame(flags, frame.index)], axis=1) if flags else frame

    def as_given(self, patches: Patches, flags: Flags) -> Data:
        """Return the same as `as_pandas`, in the kind of table that was given."""
        if self.native is None:
            return self.as_pandas(patches, flags)
        if isinstance(self.native, np.ndarray):
            return self._as_array(patches, flags)
        if _is_polars(self.native):
            return _as_polars(self.native, patches, flags)
        return _as_arrow(self.native, patches, flags)

    def holds_floats_like(self, other: pd.DataFrame) -> bool:
        """Tell whether this is a frame or a plain array, with one type of float as `other` has."""
        dtype, *more = {*self.frame.dtypes, *other.dtypes}
        plain = self.native is None or (
            type(self.native) is np.ndarray and self.native.dtype == dtype
        )
        return plain and not more and isinstance(dtype, np.dtype) and dtype.kind == "f"

    def with_floats(self, rows: Ints, columns: Ints, values: Floats) -> Data:
        """Return a table of floats with `values` in these cells."""
        filled = self.frame.to_numpy(copy=True) if self.native is None else _copied(self.native)
        filled.reshape(self.frame.shape)[rows, columns] = values
        if self.native is None:
            return pd.DataFrame(filled, self.frame.index, self.frame.columns, copy=False)
        return filled

    def _as_array(self, patches: Patches, flags: Flags) -> Any:
        array = self.native
        if array.dtype.names:
            return self.as_pandas(patches, flags).to_records(index=False).view(np.ndarray)
        numeric = all(pd.api.types.is_numeric_dtype(values) for _, values in patches.values())
        filled = array.copy() if numeric or array.dtype.kind != "f" else array.astype(object)
        cells = filled.reshape(self.frame.shape)
        for name, (rows, values) in patches.items():
            cells[rows, self.frame.columns.get_loc(name)] = values.to_numpy()
        return np.column_stack([filled, *flags.values()]) if flags else filled


def _copied(array: Any) -> Any:
    """Copy by blocks on all threads: a large copy spends its time on getting fresh memory."""
    if type(array) is not np.ndarray:
        return array.copy()
    copy = np.empty(array.shape, array.dtype)
    map_blocks(lambda rows: np.copyto(copy[rows], array[rows]), spans(len(array), 1 << 16))
    return copy


def _is_polars(data: Data) -> bool:
    return type(data).__module__.startswith("polars")


def _with_exact_integers(frame: pd.DataFrame, data: Data) -> pd.DataFrame:
    """Undo pandas' way of reading integers with nulls as floats, which rounds long ones."""
    import pyarrow as pa

    table = data.to_arrow() if _is_polars(data) else data
    for name in frame.columns[frame.dtypes == np.float64]:
        if pa.types.is_integer((column := table[str(name)]).type):
            frame[name] = pd.arrays.ArrowExtensionArray(column)
    return frame


def _places(count: int, rows: Ints) -> Ints:
    """Return where each cell of a filled column is, in the column followed by its patch."""
    places = np.arange(count)
    places[rows] = count + np.arange(len(rows))
    return places


def _patched(column: pd.Series, rows: Ints, values: pd.Series) -> pd.Series:
    if column.dtype != values.dtype:
        column, values = _in_one_type(column, values)
    if column.dtype == values.dtype and not isinstance(
        column.dtype, pd.ArrowDtype | pd.SparseDtype | pd.StringDtype
    ):
        cells = column.array.copy()
        cells[rows] = values.array
        return pd.Series(cells, column.index, column.dtype, copy=False)
    whole = pd.concat([column, values], ignore_index=True)
    return whole.take(_places(len(column), rows)).set_axis(column.index)


def _in_one_type(column: pd.Series, values: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Give donated values the type of the new rows' column, if it can hold them unchanged."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = column.dtype.categories
        column = column.cat.add_categories([each for each in values.unique() if each not in known])
    elif not column.count():  # The type of an empty column is an accident.
        return values.iloc[:0].reindex(range(len(column))).set_axis(column.index), values
    with suppress(TypeError, ValueError):
        if (cast := values.astype(object).astype(column.dtype)).tolist() == values.tolist():
            return column, cast
    return column, values


def _copied_table(table: Any) -> Any:
    if _is_polars(table):
        return table[np.arange(len(table))]

    import pyarrow as pa

    columns = [pa.concat_arrays(each.chunks) if each.chunks else each for each in table.columns]
    return pa.table(columns, schema=table.schema)


def _as_arrow(table: Any, patches: Patches, flags: Flags) -> Any:
    import pyarrow as pa

    for name, (rows, values) in patches.items():
        place = table.schema.get_field_index(str(name))
        column, donated = table.column(place), pa.array(values)
        try:
            donated = donated.cast(column.type)
        except pa.ArrowException:  # New rows whose column is empty, or whole where donors are not.
            column = column.cast(donated.type)
        parts = [*column.chunks, *getattr(donated, "chunks", [donated])]
        whole = pa.concat_arrays(parts)
        plain = whole.cast(pa.large_string()) if pa.types.is_string_view(whole.type) else whole
        whole = plain.take(_places(len(column), rows)).cast(whole.type)  # A view cannot be taken.
        table = table.set_column(place, table.field(place).with_type(whole.type), whole)
    for name, filled in flags.items():
        table = table.append_column(name, pa.array(filled))
    return table


def _as_polars(table: Any, patches: Patches, flags: Flags) -> Any:
    import polars as pl

    columns = []
    for name, (rows, values) in patches.items():
        column, donated = table[name], pl.from_pandas(values)
        fractions = column.dtype.is_integer() and donated.dtype.is_float() and (donated % 1).sum()
        dtype = donated.dtype if fractions or column.dtype == pl.Null else column.dtype
        whole = pl.concat([column.cast(dtype), donated.cast(dtype)])
        columns.append(whole.gather(_places(len(column), rows)))
    return table.with_columns(*columns, *(pl.Series(*flag) for flag in flags.items()))
