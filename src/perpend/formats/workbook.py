"""The sheets of a workbook, through calamine."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyarrow as pa

from perpend.errors import InputError
from perpend.formats.grid import Grid, as_columns, check_shape
from perpend.formats.options import ReadOptions
from perpend.formats.source import MOST_UNPACKED_BYTES, Source, check_size
from perpend.phrases import listed

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_COLUMN_LETTERS = re.compile(rb""" r=["']([A-Z]+)""")
_ROW_NUMBER = re.compile(rb""" r=["'][A-Z]*(\d{1,12})""")


def is_workbook(source: Source) -> bool:
    """Tell by its first bytes whether a file is a workbook."""
    return source.data.startswith((_ZIP, _OLD_EXCEL))


def is_xlsx(source: Source) -> bool:
    """Tell an ordinary xlsx file from other workbooks: xls, xlsb, ods, and those with macros."""
    with (
        suppress(zipfile.BadZipFile, KeyError),
        zipfile.ZipFile(io.BytesIO(source.data)) as archive,
    ):
        return b"spreadsheetml.sheet.main+xml" in archive.read("[Content_Types].xml")
    return False


def read_sheet(source: Source, options: ReadOptions) -> Grid:
    """Return the chosen sheet, with each value spelled as it would be in a text file."""
    with opened(source) as book:
        sheet = chosen_sheet(source, book, options.sheet)
        values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        others = [name for name in _worksheets(book) if name != sheet.name]
    decimal = options.decimal_mark or "."
    rows = [[_spelled(value, decimal) for value in row] for row in values]
    name = f"{source.name} (sheet {sheet.name})" if others else source.name
    columns, widths = as_columns(name, rows, sum(map(len, rows)))
    note = f"Sheet {sheet.name} was read. To read {listed(others, 3)} instead, set sheet."
    return Grid(
        name,
        [pa.chunked_array([column]) for column in columns],
        np.arange(1, len(rows) + 1),
        widths,
        notes=(note,) if others and options.sheet is None else (),
        stored=frozenset(j for row in values for j, each in enumerate(row) if _is_fraction(each)),
    )


@contextmanager
def opened(source: Source) -> Iterator[Any]:
    """Open a workbook that is within the limits. Any damage becomes an `InputError`."""
    from python_calamine import CalamineError, CalamineWorkbook

    damage = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
    try:
        if source.data.startswith(_ZIP):
            _check_archive(source)
        yield CalamineWorkbook.from_filelike(io.BytesIO(source.data))
    except InputError:
        raise
    except (CalamineError, *damage) as error:
        raise InputError(
            f"{source.name} cannot be opened as a workbook: {error}. Save it again as xlsx or CSV."
        ) from error


def _worksheets(book: Any) -> dict[str, bool]:
    """Return the name of each sheet that has cells, and whether it is hidden."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    return {
        each.name: each.visible != SheetVisibleEnum.Visible
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet
    }


def chosen_sheet(source: Source, book: Any, wanted: str | int | None) -> Any:
    """Return the sheet with that name or number, or else the first that holds a table."""
    names = list(_worksheets(book))
    if wanted is None:
        shown = [name for name, hidden in _worksheets(book).items() if not hidden]
        for least_width in (2, 1):
            for name in shown:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.height > 1 and sheet.width >= least_width:
                    return sheet
        raise InputError(f"{source.name} has no sheet with a table in view.")
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {name.casefold(): name for name in names}
    if str(wanted).casefold() not in choices:
        raise InputError(
            f"{source.name} has no sheet {wanted!r}. Its sheets are {listed(names, 20)}."
        )
    return book.get_sheet_by_name(choices[str(wanted).casefold()], load_merged_cells=False)


def _check_archive(source: Source) -> None:
    """Refuse what would not fit in memory: calamine holds every cell between the corners."""
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        parts = archive.infolist()
        check_size(sum(part.file_size for part in parts), source.name, MOST_UNPACKED_BYTES)
        for part in parts:
            if "sheets/" in part.filename and part.filename.endswith(".xml"):
                xml = archive.read(part)
                letters = max(set(_COLUMN_LETTERS.findall(xml)), key=column_number, default=b"")
                height = max(map(int, set(_ROW_NUMBER.findall(xml))), default=0)
                check_shape(source.name, height, column_number(letters), len(xml) // 4)


def column_number(letters: bytes) -> int:
    """Return the number, from 1, of the column that a sheet calls `letters`."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:8])))


def _is_fraction(value: object) -> bool:
    return isinstance(value, float) and not value.is_integer()


def _spelled(value: Any, decimal: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, int | dt.date | dt.time | dt.timedelta):
        return str(value)
    return str(value.value)  # An error, such as #DIV/0!
