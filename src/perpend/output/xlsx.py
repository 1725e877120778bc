"""Rows of values as the sheets of a workbook. Text is always stored as text, never as a formula."""

import datetime as dt
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from perpend import progress
from perpend.errors import InputError
from perpend.output.cells import arrow_columns, flat_frame, plain
from perpend.parallel import spans
from perpend.summary import Summary

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
WHOLE_DIGITS = 15  # A spreadsheet shows no more, so a longer identifier is kept as text.
_BLOCK_ROWS = 1000
_TIME_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


@dataclass(frozen=True)
class Sheet:
    """The `rows` of one sheet. `header` is the row of column names, which stays in view."""

    name: str
    rows: Iterable[Sequence[Any]]
    header: int | None = None


class _Exact(float):
    """XlsxWriter formats numbers to 16 digits, and some need 17 to read back exactly."""

    def __format__(self, spec: str) -> str:
        return float.__repr__(self)


def frame_sheet(name: str, frame: pd.DataFrame) -> Sheet:
    """Return `frame` as a sheet, if it fits in one."""
    if len(frame) >= MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise InputError(
            f"Table {name} has {len(frame):,} rows and {frame.shape[1]:,} columns, and a sheet "
            f"holds {MOST_ROWS - 1:,} and {MOST_COLUMNS:,}. Write .csv or .parquet instead."
        )

    def rows() -> Iterator[Sequence[Any]]:
        yield list(frame.columns)
        columns = [plain(column) for column in arrow_columns(frame)]
        for block in spans(len(frame), _BLOCK_ROWS):
            yield from zip(*(column[block].to_pylist() for column in columns), strict=True)
            progress.report(f"Writing {name}", block.stop, len(frame))

    return Sheet(name, rows(), header=0)


def summary_sheets(summary: Summary) -> list[Sheet]:
    """Return a sheet for each table, the main one first, and one for the notes and figures."""
    figures = [
        (
            each.label,
            each.value.item() if isinstance(each.value, np.generic) else each.value,
            each.unit,
        )
        for each in summary.figures
    ]
    sentences = [(each,) for each in (summary.title, summary.verdict, *summary.notes)]
    sheets = [frame_sheet(table.key, flat_frame(table, unnamed="")) for table in summary.tables]
    return [*sheets, Sheet("summary", [*sentences, (), *figures])]


def workbook_bytes(sheets: Sequence[Sheet]) -> bytes:
    """Return an xlsx file."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError, XlsxWriterException

    packed = io.BytesIO()
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        styles = {
            kind: book.add_format({"num_format": each}) for kind, each in _TIME_FORMATS.items()
        }
        bold = book.add_format({"bold": True})
        try:
            for sheet in sheets:
                _write_sheet(book.add_worksheet(sheet.name), sheet, styles, bold)
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error  # The OSError that it wraps.
        except XlsxWriterException as error:
            raise InputError(f"The workbook cannot be written: {error}") from error
    return packed.getvalue()


def _write_sheet(page: Any, sheet: Sheet, styles: dict[type, Any], bold: Any) -> None:
    if sheet.header is not None:
        page.freeze_panes(sheet.header + 1, 0)
    for i, row in enumerate(sheet.rows):
        if i == 0:
            page.set_column(0, max(len(row) - 1, 0), 18 if sheet.header is not None else 30)
        for j, value in enumerate(row):
            if isinstance(value, float) and math.isfinite(value):
                page.write_number(i, j, _Exact(value))
            elif value is not None and value == value and value != "":
                _write_other(page, i, j, value, styles, bold if i == sheet.header else None)


def _write_other(page: Any, i: int, j: int, value: Any, styles: dict[type, Any], bold: Any) -> None:
    kind = next((kind for kind in styles if isinstance(value, kind)), None)
    if isinstance(value, bool):
        page.write_boolean(i, j, value)
    elif isinstance(value, int) and abs(value) < 10**WHOLE_DIGITS:
        page.write_number(i, j, value)
    # A sheet's dates have no time zone, and start in 1900.
    elif kind and not getattr(value, "tzinfo", None) and getattr(value, "year", 1901) > 1900:
        page.write_datetime(i, j, value, styles[kind])
    elif len(text := str(value)) > MOST_CHARACTERS:
        raise InputError(
            f"Row {i + 1} has a text of {len(text):,} characters, and a sheet's cell holds "
            f"{MOST_CHARACTERS:,}. Write .csv or .parquet instead."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        page.write_rich_string(i, j, text[:1], text[1:2], text[2:])
    else:
        page.write_string(i, j, text, bold)
