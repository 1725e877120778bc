"""A summary as JSON: one object with the notes, each figure, and each table as a list of rows.

The text is ASCII, so it suits any terminal and locale. NaN and infinity are null.
"""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from perpend.formats.grid import Cells, blanked
from perpend.output.cells import (
    arrow_columns,
    as_text,
    flat_frame,
    is_number,
    joined,
    plain,
    text_blocks,
)
from perpend.summary import Summary, Table


def json_pieces(summary: Summary) -> Iterator[bytes]:
    """Yield the JSON text of `summary`. Every table is computed before the first piece."""
    tables = {table.key: _rows(table) for table in summary.tables}
    head = {"kind": summary.kind, "verdict": summary.verdict, "notes": list(summary.notes)}
    figures = {each.key: _figure(each.value) for each in summary.figures if each.key not in tables}
    yield json.dumps(head | figures, indent=1).removesuffix("\n}").encode()
    for key, blocks in tables.items():
        yield f",\n {json.dumps(key)}: [".encode()
        yield next(blocks, b"").removeprefix(b",")
        yield from blocks
        yield b"\n ]"
    yield b"\n}\n"


def _figure(value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _rows(table: Table) -> Iterator[bytes]:
    frame = flat_frame(table)
    openings = [",\n  {", *[", "] * (frame.shape[1] - 1)]
    keys = [f"{start}{json.dumps(name)}: " for start, name in zip(openings, frame, strict=False)]

    def lines(block: list[Any]) -> Cells:
        pairs = zip(keys, block, strict=True)
        return joined(*(part for key, values in pairs for part in (key, _values(values))), "}")

    return text_blocks([plain(each) for each in arrow_columns(frame)], lines, task="Writing")


def _values(values: Any) -> Cells:
    if pa.types.is_nested(values.type):
        return pa.array([json.dumps(each, default=str) for each in values.to_pylist()])
    if pa.types.is_floating(values.type):
        values = blanked(values, pc.invert(pc.is_finite(values)))
    cells = as_text(values)
    if pa.types.is_timestamp(values.type):
        cells = pc.replace_substring(cells, " ", "T")
    if not (is_number(values) or pa.types.is_boolean(values.type)):
        cells = _strings(cells)
    return pc.fill_null(cells, "null")


def _strings(cells: Cells) -> Cells:
    if not pc.any(pc.match_substring_regex(cells, r'["\\]|[^ -~]')).as_py():
        return joined('"', cells, '"')
    coded = cells.dictionary_encode()
    return pa.array(list(map(json.dumps, coded.dictionary.to_pylist()))).take(coded.indices)
