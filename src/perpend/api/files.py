"""Reading a table, and writing a result."""

from pathlib import Path

import pandas as pd

from perpend.api.result import Result
from perpend.formats.table import Location, read_file
from perpend.output.files import write_summary


def read_table(path: Location) -> pd.DataFrame:
    """Read a table file. A verb that is given the frame repeats the reader's notes."""
    file = read_file(path)
    file.frame.attrs["perpend_notes"] = file.notes
    return file.frame


def write(result: Result, path: Location, *, table: str | None = None) -> None:
    """Write `result` in the format that the suffix of `path` names.

    A format that holds one table gets the result's main one, or the one that `table` names.
    """
    write_summary(result.summary(), Path(path), table)
