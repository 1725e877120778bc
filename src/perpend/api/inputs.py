"""Any table that a user may pass, as a pandas frame."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from perpend.blocks.base import Blocks
from perpend.blocks.files import FileSet, names_files
from perpend.blocks.local import numbered
from perpend.errors import InputError
from perpend.formats.source import Source
from perpend.formats.table import Location, ReadOptions, TableFile, read_file
from perpend.phrases import listed

# A pandas, polars or Arrow table, a NumPy array, a mapping of columns, a list of rows, or a path.
Data = Any
Names = Hashable | Iterable[Hashable] | None


@dataclass(frozen=True)
class Input:
    """A user's table. `frame` may share memory with it, so it must not be written to."""

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    file: TableFile | None = None


def as_table(data: Data, *, tolerant: bool = False) -> Input:
    """Return `data` as a frame. The columns of an array are named by position, from 0.

    If `tolerant`, a column of a file that cannot be read is an error only once the caller has the
    `file` check it, so that a column which is not used does not stop the job.
    """
    if isinstance(data, str | os.PathLike):
        data = _read_one(data, ReadOptions(), None)
    if isinstance(data, TableFile):
        data.check(() if tolerant else data.frame.columns)
        return Input(data.frame, data.notes, data)
    frame = _as_frame(data)
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"More than one column is named {listed(repeated)}. Rename them.")
    return Input(frame, tuple(frame.attrs.get("perpend_notes", ())))


def is_dask(data: Data) -> bool:
    """Tell whether `data` is a Dask frame, series or array, without importing Dask."""
    return type(data).__module__.startswith("dask.") and hasattr(data, "npartitions")


def is_spread(data: Data) -> bool:
    """Tell whether Dask is to work on `data`: its own, or files that were given to its workers."""
    return isinstance(data, Blocks) or is_dask(data)


def is_large(data: Data) -> bool:
    """Tell whether `data` is to be read in blocks: a large file or several, or blocks already."""
    if isinstance(data, FileSet | Blocks):
        return True
    return names_files(data) and FileSet.find(data).streams


def read_numbered(
    path: Location | Source,
    options: ReadOptions,
    first: int,
    text: Callable[[str], object] | None = None,
) -> TableFile:
    """Read a file whole, with its rows numbered from `first`."""
    file = _read_one(path, options, text)
    return replace(file, frame=file.frame.set_axis(numbered(first, len(file.frame), first)))


def _read_one(
    path: Location | Source, options: ReadOptions, text: Callable[[str], object] | None
) -> TableFile:
    if not isinstance(path, Source) and (
        os.path.isdir(path) or ("*" in str(path) and not os.path.lexists(path))
    ):
        raise InputError(
            f"{path} is a folder or a pattern, and one file is needed here. For embed and fill "
            "to take several as one table, set scheduler, or in Python pass a Dask frame."
        )
    return read_file(path, options, text=text, tolerant=True)


def _as_frame(data: Data) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if is_dask(data):
        raise InputError("This takes a table in memory, not one of Dask's. Call its compute first.")
    if isinstance(data, np.ndarray | pd.Series | Mapping | list | tuple):
        try:
            return pd.DataFrame(data, copy=False).infer_objects()
        except (TypeError, ValueError) as error:
            raise InputError(f"The data does not form rows and columns: {error}") from error

    import narwhals.stable.v2 as nw

    table = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        raise InputError(
            f"A {type(data).__name__} is not a table. "
            "Pass a pandas, polars or Arrow table, a NumPy array or a path."
        )
    if table.implementation in (nw.Implementation.POLARS, nw.Implementation.PYARROW):
        shared: pd.DataFrame = data.to_pandas(split_blocks=True)  # Numbers are not copied.
        return shared
    return table.to_pandas()


def find_column(name: Hashable, columns: Iterable[Hashable]) -> Hashable:
    """Return the column that `name` asks for: itself, or its only match in other letter case."""
    columns = list(columns)
    if name in columns:
        return name
    folded = [column for column in columns if _folded(column) == _folded(name)]
    if len(folded) == 1:
        return folded[0]
    close = folded or get_close_matches(str(name), [str(column) for column in columns], n=1)
    hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    if "," in str(name) and {*map(_folded, str(name).split(","))} <= {*map(_folded, columns)}:
        hint = " To name several, repeat the option, or in Python give a list."
    raise InputError(f"There is no column {name!r}.{hint} The columns are {listed(columns, 20)}.")


def find_columns(names: Names, columns: Iterable[Hashable]) -> list[Hashable]:
    """Return the columns that one name, several or `None` ask for, each once."""
    columns = list(columns)
    return list(dict.fromkeys(find_column(name, columns) for name in as_list(names)))


def as_list(given: object) -> list[Any]:
    """Return an option that takes one value, several or `None` as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _folded(name: Hashable) -> str:
    return str(name).strip().casefold()
