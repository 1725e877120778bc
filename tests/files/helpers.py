import io
from dataclasses import dataclass
from pathlib import Path

import openpyxl
import pandas as pd

from perpend.api.result import Result
from perpend.formats.source import Source
from perpend.formats.table import ReadOptions, read_file
from perpend.summary import Figure, Summary, Table


def read(content, **options):
    """Read text or bytes as the file t.csv."""
    data = content.encode() if isinstance(content, str) else content
    return read_file(Source(Path("t.csv"), data), ReadOptions(**options))


def columns(content, **options):
    """Return the table as lists by column, with None for a gap."""
    frame = read(content, **options).frame
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def noted(file, words):
    return any(words in note for note in file.notes)


@dataclass(frozen=True, repr=False)
class Holder(Result):
    """A result that holds any one table."""

    frame: pd.DataFrame
    keep_index: bool = False
    figure: float = 1.0

    def summary(self):
        table = Table("rows", "Rows", lambda: self.frame, keep_index=self.keep_index)
        return Summary(
            "fit", "Title", "Fine.", ["A note."], [Figure("f", "F", self.figure)], [table]
        )


def workbook(**sheets):
    """Return an xlsx file made by another library than the one that perpend writes with."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()
