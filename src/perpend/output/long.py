"""A long table as a file, written a frame at a time."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from perpend.blocks.long import Long
from perpend.errors import InputError
from perpend.output.cells import arrow_columns, flat_frame
from perpend.output.csv import write_csv
from perpend.summary import Table

LONG_SUFFIXES = (".parquet", ".csv", ".tsv")


def write_long(table: Long, suffix: str, stream: BinaryIO) -> list[str]:
    """Write `table`, and return notes."""
    if suffix == ".parquet":
        _write_parquet(_flat_frames(table, "index"), stream)
        return []
    separator, header, changed = "\t" if suffix == ".tsv" else ",", io.BytesIO(), False
    for frame in _flat_frames(table, ""):
        text, skipped = io.BytesIO(), header.tell()
        if not skipped:
            write_csv(frame.iloc[:0], header, separator)
        changed |= bool(write_csv(frame, text, separator))
        stream.write(text.getbuffer()[skipped:])
    return ["An apostrophe was put before cells that a spreadsheet would run."] * changed


def _flat_frames(table: Long, unnamed: str) -> Iterator[pd.DataFrame]:
    """Yield the frames that have rows, or else one that has none."""

    def flat(frame: pd.DataFrame) -> pd.DataFrame:
        return flat_frame(
            Table("", "", lambda: frame, keep_index=table.keep_index), unnamed=unnamed
        )

    written = False
    for frame in table.frames():
        if len(frame):
            written = True
            yield flat(frame)
    if not written:
        yield flat(frame)


def _write_parquet(frames: Iterator[pd.DataFrame], stream: BinaryIO) -> None:
    import pyarrow.parquet as pq

    tables = (pa.table(arrow_columns(frame), names=list(frame.columns)) for frame in frames)
    first = next(tables)
    schema = pa.schema([(field.name, _roomy(field.type)) for field in first.schema])
    words = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(stream, schema, use_dictionary=words) as writer:
        for table in chain([first], tables):
            try:
                writer.write_table(table.cast(schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise InputError(
                    f"A column changes its type part of the way down ({error}). "
                    "Give it one type throughout, or write a .csv file."
                ) from error


def _roomy(kind: Any) -> Any:
    """Return a type that later frames fit too, with more categories or with values at all."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _roomy(kind.value_type), kind.ordered)
    return pa.large_string() if pa.types.is_null(kind) else kind
