"""Reading a table, and writing a result."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from perpend.api.inputs import as_list
from perpend.api.result import Result
from perpend.errors import InputError
from perpend.formats.table import Location, ReadOptions, read_file


def read_table(
    path: Location,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    sheet: str | int | None = None,
    dates: str | None = None,
    gap: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    numeric: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file, which may be gzipped; "-" is standard input.

    The reader works out how the file was saved, and raises `InputError` where it cannot tell.
    What it decided is in `frame.attrs["perpend_notes"]`, which a verb repeats in its own notes.
    Each option overrules one decision:

    separator: the character between cells, or "tab" or "space".
    decimal: "point" or "comma".
    encoding: the text encoding, such as "cp1251".
    header: whether the table's first row names the columns.
    skip: how many lines stand above the table.
    sheet: the name of a workbook's sheet, or its number from 1.
    dates: "day-first" or "month-first".
    gap: further spellings of a missing value.
    text, numeric: columns to keep as typed, and columns to read as numbers.
    """
    options = ReadOptions(
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header=header,
        skip=skip,
        sheet=sheet,
        dates=dates,
        gap=_words(gap),
        text=_words(text),
        numeric=_words(numeric),
    )
    file = read_file(path, options)
    if file.notes:
        file.frame.attrs["perpend_notes"] = file.notes
    return file.frame


def _words(given: object) -> tuple[str, ...]:
    return tuple(map(str, as_list(given)))


def write(
    result: Result, path: Location, *, table: str | None = None, picture: str | None = None
) -> None:
    """Write `result` in the format that the suffix of `path` names, all at once or not at all.

    .json, .xlsx and .html hold the whole result. .csv, .tsv and .parquet hold its main table or
    the one that `table` names, and .png and .svg its main picture or the one that `picture` names.
    Whatever had to be changed for the format's sake is reported as a warning.
    """
    if not isinstance(result, Result):
        raise InputError(
            f"write takes the result of fit, adjust, embed or fill, not a {type(result).__name__}."
        )
    for note in write_result(result, Path(path), table, picture):
        warnings.warn(note, stacklevel=2)


def write_result(result: Result, path: Path, table: str | None, picture: str | None) -> list[str]:
    """Write one file, and return notes on what had to be changed."""
    from perpend.output.atomic import replacing
    from perpend.output.files import DATA_SUFFIXES, check_output, write_data

    summary, suffix = result.summary(), path.suffix.lower()
    check_output(path, summary.inputs)
    with replacing(path) as stream:
        if suffix in DATA_SUFFIXES:
            return [f"{path}: {note}" for note in write_data(summary, suffix, stream, table)]

        from perpend.api.pictures import render

        stream.write(render(result, suffix, picture))
    return []
