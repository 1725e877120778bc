"""Parquet files, whose columns come typed."""

import pandas as pd
import pyarrow as pa

from perpend.errors import InputError
from perpend.formats.columns import series
from perpend.formats.layout import UNNAMED
from perpend.formats.source import MOST_BYTES, Source, check_size
from perpend.phrases import agreeing, named


def is_parquet(source: Source) -> bool:
    """Tell by its first bytes whether a file is Parquet, and not text headed PAR1."""
    return source.data.startswith(b"PAR1\x15")


def read_parquet(source: Source) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return the table in a Parquet file, and notes."""
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(source.data))
        about = file.metadata
        stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        check_size(max(stored, 8 * about.num_rows * about.num_columns), source.name, MOST_BYTES)
        return arrow_frame(file.read())
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"{source.name} cannot be read as Parquet: {error}") from error


def arrow_frame(table: pa.Table) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return an Arrow table with the column types that a text file would get, and notes."""
    nested = [field.name for field in table.schema if pa.types.is_nested(field.type)]
    stored_index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    labels = [name for name in stored_index if isinstance(name, str)]
    names = [name for name in dict.fromkeys(labels + table.column_names) if name not in nested]
    columns = {
        UNNAMED if name == "__index_level_0__" else name: _values(table[name]) for name in names
    }
    verb = agreeing(nested, "holds lists or records and is", "hold lists or records and are")
    notes = (f"{named('Column', nested)} {verb} left out.",) if nested else ()
    return pd.DataFrame(columns, copy=False), notes


def _values(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # Through text, it rounds correctly.
    return series(column)
