"""A summary as a file, in the format that the file's suffix names."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from perpend.blocks.long import LongSummary
from perpend.errors import InputError, check_choice, import_extra
from perpend.output.atomic import check_writable
from perpend.output.cells import arrow_columns, flat_frame
from perpend.output.csv import write_csv
from perpend.output.json import json_pieces
from perpend.output.long import LONG_SUFFIXES, write_long
from perpend.output.patched import patch_of, patched_text
from perpend.output.xlsx import frame_sheet, summary_sheets, workbook_bytes
from perpend.phrases import listed
from perpend.summary import Summary, Table

DATA_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".json")
PICTURE_SUFFIXES = (".html", ".png", ".svg")


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that could not be written, before any long work is done for it."""
    suffix = path.suffix.lower()
    if suffix not in DATA_SUFFIXES + PICTURE_SUFFIXES:
        raise InputError(
            f"{path} cannot be written: its suffix does not name a format. "
            f"The formats are {listed(DATA_SUFFIXES + PICTURE_SUFFIXES)}."
        )
    if suffix in (".png", ".svg"):
        import_extra("matplotlib", extra="plot")
    check_writable(path, inputs)


def chosen_table(summary: Summary, key: str | None) -> Table:
    """Return the table that `key` names, or else the main one."""
    tables = {table.key: table for table in summary.tables}
    if key is not None:
        check_choice("table", key, tables)
    return summary.tables[0] if key is None else tables[key]


def write_data(summary: Summary, suffix: str, stream: BinaryIO, key: str | None) -> list[str]:
    """Write `summary`, or the one table that the format holds, and return notes."""
    if isinstance(summary, LongSummary):
        if suffix in LONG_SUFFIXES and (key or summary.main) in summary.long:
            return write_long(summary.long[str(key or summary.main)], suffix, stream)
        if suffix == ".xlsx" and (key or summary.main) in summary.long:
            raise InputError(
                "This table is written a block at a time, which a workbook cannot be. "
                f"The formats for it are {listed(LONG_SUFFIXES)}."
            )
        if key is not None:
            check_choice("table", key, [*(table.key for table in summary.tables), *summary.long])
        key = None if key in summary.long else key
    table = chosen_table(summary, key)
    if suffix == ".json":
        stream.writelines(json_pieces(summary))
    elif suffix == ".parquet":
        _write_parquet(table, stream)
    elif suffix == ".xlsx":
        return _write_workbook(summary, table, stream, alone=key is not None)
    else:
        return _write_text(table, stream, suffix)
    return []


def _write_parquet(table: Table, stream: BinaryIO) -> None:
    import pyarrow.parquet as pq

    frame = flat_frame(table)
    pq.write_table(pa.table(arrow_columns(frame), names=list(frame.columns)), stream)


def _write_text(table: Table, stream: BinaryIO, suffix: str) -> list[str]:
    patch = patch_of(table.source, table.load())
    if patch and patch.suits(suffix):
        content, notes = patched_text(patch)
        stream.write(content)
        return notes
    return write_csv(flat_frame(table, unnamed=""), stream, "\t" if suffix == ".tsv" else ",")


def _write_workbook(summary: Summary, table: Table, stream: BinaryIO, *, alone: bool) -> list[str]:
    patch = patch_of(table.source, table.load())
    if patch and patch.for_workbook:
        from perpend.output.patched_xlsx import patched_workbook

        content, notes = patched_workbook(patch)
        stream.write(content)
        return notes
    if alone:
        stream.write(workbook_bytes([frame_sheet(table.key, flat_frame(table, unnamed=""))]))
    else:
        stream.write(workbook_bytes(summary_sheets(summary)))
    return []
