"""Parquet files, whose columns come typed."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from perpend.errors import InputError
from perpend.formats.columns import series
from perpend.formats.layout import UNNAMED
from perpend.formats.source import MOST_BYTES, Source, check_size
from perpend.phrases import agreeing, named

# What pandas and Dask call an index that has no name.
_NAMELESS = ("__index_level_0__", "__null_dask_index__")


def is_parquet(source: Source) -> bool:
    """Tell by its first bytes whether a file is Parquet, and not text headed PAR1."""
    return source.data.startswith(b"PAR1\x15")


def read_parquet(source: Source) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return the table in a Parquet file, and notes."""
    import pyarrow.parquet as pq

    with explained(source.name):
        file = pq.ParquetFile(pa.BufferReader(source.data))
        check_size(unpacked_size(file.metadata), source.name, MOST_BYTES)
        table = file.read()
        names, notes = stored_names(table.schema)
        columns = {name: column_values(table[stored]) for name, stored in names.items()}
        return pd.DataFrame(columns, copy=False), notes


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Report Arrow's failure to read the file `name` as bad input."""
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"{name} cannot be read as Parquet: {error}") from error


def unpacked_size(metadata: Any) -> int:
    """Return about how many bytes a file's table takes in memory."""
    stored = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
    return int(max(stored, 8 * metadata.num_rows * metadata.num_columns))


def stored_names(schema: pa.Schema) -> tuple[dict[Hashable, str], tuple[str, ...]]:
    """Return the file's name for each column of the table, a stored index first, and notes."""
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    stored_index = (schema.pandas_metadata or {}).get("index_columns", [])
    labels = [name for name in stored_index if isinstance(name, str)]
    names = [name for name in dict.fromkeys(labels + schema.names) if name not in nested]
    verb = agreeing(nested, "holds lists or records and is", "hold lists or records and are")
    notes = (f"{named('Column', nested)} {verb} left out.",) if nested else ()
    return {UNNAMED if name in _NAMELESS else name: name for name in names}, notes


def column_values(column: Any) -> pd.Series:
    """Return an Arrow column with the type that it would get from a text file."""
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # Through text, it rounds correctly.
    return series(column)
