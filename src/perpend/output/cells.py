"""A table as Arrow columns, and those as lines of text. CSV, JSON and Parquet share this."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from perpend import progress
from perpend.formats.grid import Cells, text_bytes
from perpend.parallel import map_blocks, spans
from perpend.summary import Table

_BLOCK_CELLS = 200_000
_BLOCKS_AT_ONCE = 16


def flat_frame(table: Table, *, unnamed: str = "index") -> pd.DataFrame:
    """Return a table with its index as leading columns, and distinct text for column names."""
    frame = table.load()
    names = [str(name) for name in frame.columns]
    if table.keep_index:
        for level in reversed(frame.index.names):
            name = unnamed if level is None else str(level)
            while name in names:
                name += "_"
            names.insert(0, name)
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
        frame = frame.reset_index(names=[-1 - level for level in range(frame.index.nlevels)])
    return frame.set_axis(names, axis=1)


def arrow_columns(frame: pd.DataFrame) -> list[Any]:
    """Return each column for Arrow, with null for NaN. One of mixed kinds becomes text."""
    return [_arrow_column(column) for _, column in frame.items()]


def _arrow_column(column: pd.Series) -> Any:
    try:
        values = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        values = None
    if values is None or isinstance(values.type, pa.BaseExtensionType):
        values = pa.array(column.map(str, na_action="ignore").astype(object), from_pandas=True)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def is_number(values: Any) -> bool:
    """Tell whether an Arrow column holds numbers."""
    return bool(pa.types.is_integer(values.type) or pa.types.is_floating(values.type))


def is_text(values: Any) -> bool:
    """Tell whether an Arrow column holds words, which may need quoting or escaping."""
    kind = values.type
    return not (is_number(values) or pa.types.is_boolean(kind) or pa.types.is_temporal(kind))


def plain(values: Any) -> Any:
    """Return categories as their values, and times that are all midnight as dates."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_timestamp(values.type):
        zone = values.type.tz
        for coarser in [pa.timestamp("s", zone)] if zone else [pa.date32(), pa.timestamp("s")]:
            coarse = values.cast(coarser, safe=False)
            if coarse.cast(values.type, safe=False).equals(values):
                return coarse
    return values


def as_text(values: Any) -> Cells:
    """Return `values` as text. A number gets the fewest digits that read back exactly."""
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
    elif pa.types.is_duration(values.type) or pa.types.is_nested(values.type):
        return pa.array(
            [None if each is None else str(each) for each in values.to_pylist()], pa.string()
        )
    elif pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type):
        return pa.array([each and each.hex() for each in values.to_pylist()], pa.string())
    return values.cast(pa.string())


def joined(*parts: Cells | str, separator: str = "") -> Cells:
    """Join `parts` row by row. A null in any part makes the row null."""
    return pc.binary_join_element_wise(*parts, separator)


def text_blocks(
    columns: Sequence[Any], lines: Callable[[list[Any]], Cells], *, task: str
) -> Iterator[bytes]:
    """Yield the UTF-8 text of all rows, block by block. `lines` spells out one block's columns."""
    height = len(columns[0]) if columns else 0
    blocks = spans(height, max(_BLOCK_CELLS // max(len(columns), 1), 100))

    def spell(block: slice) -> bytes:
        return b"".join(map(bytes, text_bytes(lines([column[block] for column in columns]))))

    for batch in spans(len(blocks), _BLOCKS_AT_ONCE):
        yield from map_blocks(spell, blocks[batch])
        progress.report(task, batch.stop, len(blocks))
