"""A workbook given back as it came, with only its gaps filled and any new columns added.

Libraries that load and save a workbook lose its charts and the results of its formulas. So the
one sheet's XML is edited in place, and every other part of the archive is copied.
"""

import io
import math
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from html import escape
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from xlsxwriter.utility import xl_col_to_name

from perpend.errors import InputError
from perpend.formats.workbook import chosen_sheet, column_number, opened
from perpend.output.cells import arrow_columns, plain
from perpend.output.patched import Patch
from perpend.output.xlsx import MOST_COLUMNS, WHOLE_DIGITS
from perpend.phrases import counted


def _element(name: str) -> re.Pattern[str]:
    """Match an element, as its namespace prefix, its attributes and its content."""
    content = rf"[^<]*+(?:<(?!/\1{name}>)[^<]*+)*+"
    return re.compile(rf"<((?:\w+:)?){name}((?:\s[^>]*?)?)(?:/>|>({content})</\1{name}>)")


_ROW, _CELL, _FORMULA = map(_element, ("row", "c", "f"))
_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class _Cell:
    """The `style`, type (`kind`) and `content` of a cell's XML."""

    style: str = ""
    kind: str = ""
    content: str = ""


def patched_workbook(patch: Patch) -> tuple[bytes, list[str]]:
    """Return the workbook with its changes, and notes."""
    source, packed = patch.origin.source, io.BytesIO()
    with opened(source) as book, zipfile.ZipFile(io.BytesIO(source.data)) as old:
        name = chosen_sheet(source, book, patch.origin.options.sheet).name
        part = _sheet_part(old, name)
        sheet = _Sheet(old.read(part).decode())
        _fill(sheet, patch)
        _add_columns(sheet, patch)
        xml, lost = sheet.edited()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
            for each in dict.fromkeys(old.namelist()):
                # The chain lists the cells with formulas. A spreadsheet rebuilds a missing one.
                if not each.endswith("calcChain.xml"):
                    new.writestr(each, xml if each == part else _refreshed(each, old.read(each)))
    note = f"{counted(lost, 'formula')} gave way to values, because gaps among them were filled."
    return packed.getvalue(), [note] if lost else []


def _sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    """Return where in the archive the sheet `name` is."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return posixpath.normpath(posixpath.join("xl", target)).lstrip("/")


def _refreshed(name: str, data: bytes) -> bytes:
    """Have formulas calculated again on opening, since they may depend on filled cells."""
    if name in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
        return re.sub(rb"<[^<>]*calcChain\.xml[^<>]*/>", b"", data)
    if name == "xl/workbook.xml":
        data = re.sub(rb"""\sfullCalcOnLoad=["']\w+["']""", b"", data)
        return re.sub(rb"<(\w+:)?calcPr\b", rb'\g<0> fullCalcOnLoad="1"', data)
    return data


def _fill(sheet: "_Sheet", patch: Patch) -> None:
    """Copy into each gap a cell that holds its value, so that it is stored the same way."""
    records = patch.origin.layout.rows
    for j, name, rows in patch.filled():
        is_date = patch.origin.types[name].kind == "date"  # Only its style makes a number a date.
        values = _values(patch.after[[name]].iloc[rows])
        for record, example, value in zip(
            records[rows].tolist(), patch.examples(name, rows).tolist(), values, strict=True
        ):
            gap = sheet.cell(record, j)
            cell = sheet.cell(records[example], j) if example >= 0 else sheet.literal(value)
            style = cell.style if is_date else gap.style or cell.style
            sheet.changes[record][j] = _Cell(style, cell.kind, _FORMULA.sub("", cell.content))


def _add_columns(sheet: "_Sheet", patch: Patch) -> None:
    layout, added = patch.origin.layout, patch.added
    last = layout.columns[-1]
    if last + added.shape[1] >= MOST_COLUMNS:
        raise InputError(f"A sheet holds {MOST_COLUMNS:,} columns. Write .csv or .parquet instead.")
    for j, heading in enumerate(added, last + 1):
        if layout.header is not None:
            style = sheet.cell(layout.header, last).style
            sheet.changes[layout.header][j] = replace(sheet.literal(heading), style=style)
        for record, value in zip(layout.rows.tolist(), _values(added[[heading]]), strict=True):
            sheet.changes[record][j] = sheet.literal(value)


def _values(column: pd.DataFrame) -> list[Any]:
    return list(plain(arrow_columns(column)[0]).to_pylist())


class _Sheet:
    """A sheet's XML, and the `changes` to make in it. Rows and columns count from 0."""

    def __init__(self, xml: str) -> None:
        self.xml = xml
        self.rows = dict(_numbered(_ROW.finditer(xml), int))
        self.prefix = next(iter(self.rows.values()))[1]
        self.changes: dict[int, dict[int, _Cell]] = defaultdict(dict)
        self._cells: dict[int, dict[int, re.Match[str]]] = {}

    def cells(self, i: int) -> dict[int, re.Match[str]]:
        """Return the cells that row `i` stores."""
        if i not in self._cells:
            found = _CELL.finditer(self.rows[i][3] or "")
            self._cells[i] = dict(_numbered(found, lambda place: column_number(place.encode())))
        return self._cells[i]

    def cell(self, i: int, j: int) -> _Cell:
        """Return one cell as it was."""
        if (found := self.cells(i).get(j)) is None:
            return _Cell()
        return _Cell(_attribute(found[2], "s"), _attribute(found[2], "t"), found[3] or "")

    def literal(self, value: object) -> _Cell:
        """Return a cell that holds `value`. Text is never a formula."""
        x = self.prefix
        if value is None:
            return _Cell()
        if isinstance(value, bool):
            return _Cell("", "b", f"<{x}v>{value:d}</{x}v>")
        whole = isinstance(value, int) and abs(value) < 10**WHOLE_DIGITS
        if whole or (isinstance(value, float) and math.isfinite(value)):
            return _Cell("", "", f"<{x}v>{value!r}</{x}v>")
        text = _CONTROL.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(str(value)))
        return _Cell("", "inlineStr", f"<{x}is><{x}t>{text}</{x}t></{x}is>")

    def edited(self) -> tuple[str, int]:
        """Return the XML with its changes, and how many formulas gave way to values."""
        pieces, done = [], 0
        replaced: list[re.Match[str]] = []
        for i in sorted(self.changes):
            row, x = self.rows[i], self.prefix
            cells = {j: _placed(found, i, j) for j, found in self.cells(i).items()}
            for j, cell in self.changes[i].items():
                replaced += _FORMULA.finditer(self.cell(i, j).content)
                named = zip("rst", (_reference(i, j), cell.style, cell.kind), strict=True)
                attributes = "".join(f' {key}="{value}"' for key, value in named if value)
                cells[j] = f"<{x}c{attributes}>{cell.content}</{x}c>"
            attributes = re.sub(r"""\sspans=["'][^"']*["']""", "", row[2])
            content = "".join(cells[j] for j in sorted(cells))
            pieces += [self.xml[done : row.start()], f"<{x}row{attributes}>{content}</{x}row>"]
            done = row.end()
        xml = re.sub(
            r"<(\w+:)?dimension\s[^>]*/>", "", "".join([*pieces, self.xml[done:]]), count=1
        )
        return _without_orphans(xml, replaced)


def _without_orphans(xml: str, replaced: list[re.Match[str]]) -> tuple[str, int]:
    """Turn into values the cells that shared a `replaced` formula, which only one cell spells."""
    gone = {_attribute(each[2], "si") for each in replaced if each[3]} - {""}
    if not gone:
        return xml, len(replaced)
    orphans = sum(_attribute(each[2], "si") in gone for each in _FORMULA.finditer(xml))
    xml = _FORMULA.sub(lambda each: "" if _attribute(each[2], "si") in gone else each[0], xml)
    return xml, len(replaced) + orphans


def _numbered(
    found: Iterator[re.Match[str]], number: Callable[[str], int]
) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield rows or cells with their positions. One that does not give its own follows the last."""
    position = -1
    for each in found:
        place = _attribute(each[2], "r")
        position = number(place.rstrip("0123456789") or place) - 1 if place else position + 1
        yield position, each


def _placed(cell: re.Match[str], i: int, j: int) -> str:
    """Return a cell's XML with its position, which a cell put before it would otherwise shift."""
    if _attribute(cell[2], "r"):
        return cell[0]
    return cell[0].replace(f"<{cell[1]}c", f'<{cell[1]}c r="{_reference(i, j)}"', 1)


def _reference(i: int, j: int) -> str:
    return f"{xl_col_to_name(j)}{i + 1}"


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""\s{name}\s*=\s*["']([^"']*)""", attributes)
    return found[1] if found else ""
