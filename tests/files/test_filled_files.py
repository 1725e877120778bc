"""`fill` gives a file back as it came."""

import datetime as dt
import io
import re
import zipfile
from copy import copy

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import xlsxwriter

import perpend as pp
from perpend.formats.delimited import split_text
from perpend.formats.dialect import Dialect
from perpend.output.spliced import spliced
from tests.files.helpers import workbook

# The gap's nearest row is the one above it.
EUROPEAN = (
    "Замеры уровня воды;;\r\n\r\nпункт;высота;уровень\r\n"
    '007;1,00;1 200,50\r\n"Мост; левый";1,10;{}\r\n009; 9,00 ;7,0\r\n010;9,5;8\r\nИтого;20,6;\r\n'
)
ALIGNED = "x      y\n1.0  2.50\n1.1  {:>4}\n9.0  7.00\n9.5  8.00\n"
QUOTED = 'name,x,y\n"a\nb",1,"2.50"\n"c ""d""",1.1,{}\ne,9,7\nf,9.5,8'


@pytest.mark.parametrize(
    ("text", "encoding", "gap", "filled"),
    [
        (EUROPEAN, "cp1251", "", "1 200,50"),
        (EUROPEAN, "utf-8-sig", "#Н/Д", "1 200,50"),
        (EUROPEAN, "utf-16", "", "1 200,50"),
        (ALIGNED, "utf-8", "NA", "2.50"),
        (QUOTED, "utf-8", "", "2.50"),
    ],
)
def test_only_the_gap_changes(command, tmp_path, text, encoding, gap, filled):
    (tmp_path / "in.csv").write_bytes(text.format(gap).encode(encoding))
    finished = command("fill", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert finished.status == 0, finished.err
    assert (tmp_path / "out.csv").read_bytes() == text.format(filled).encode(encoding)


def test_flags_are_added_and_formulas_neutralised(command, tmp_path):
    (tmp_path / "in.csv").write_text("name;x;y\n=1+1;1;2,5\nb;1,1;\nc;9;7\nd;9,5;8\n")
    finished = command("fill", tmp_path / "in.csv", "--flag", "-o", tmp_path / "out.csv")
    assert "before 1 cell" in finished.err
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[0].startswith("name;x;y;y")
    assert lines[1:3] == ["'=1+1;1;2,5;false", "b;1,1;2,5;true"]


def test_a_workbook_keeps_its_titles_and_other_sheets(command, tmp_path):
    day = dt.datetime(2024, 1, 31, 12)
    rows = [
        ("Title", None, None),
        ("id", "x", "y"),
        ("007", 1, 2.5),
        ("008", 1.1, None),
        ("009", 9, 7),
        ("010", 9.5, 8),
    ]
    (tmp_path / "in.xlsx").write_bytes(workbook(Data=rows, About=[["Made", day]]))
    assert command("fill", tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx").status == 0
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    rows[3] = ("008", 1.1, 2.5)
    assert {sheet.title: list(sheet.values) for sheet in book} == {
        "Data": rows,
        "About": [("Made", day)],
    }


def styled_workbook():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet, other = book.add_worksheet("Data"), book.add_worksheet("Sums")
        day, yellow = (
            book.add_format({"num_format": "dd.mm.yy"}),
            book.add_format({"bg_color": "yellow"}),
        )
        sheet.merge_range("A1:C1", "Title", yellow)
        sheet.write_row("A2", ["x", "day", "word", "ratio"], yellow)
        for i, x in enumerate([1, 1.1, 9, 9.5], 3):
            sheet.write(f"A{i}", x)
            sheet.write_formula(f"D{i}", f"=1/A{i}", None, "#DIV/0!" if i == 4 else 1 / x)
            if i != 4:
                sheet.write_datetime(f"B{i}", dt.datetime(2024, 1, i), day)
                sheet.write_string(f"C{i}", "=a<b" if i == 3 else "c")
        sheet.write_blank("C4", None, yellow)
        other.write_formula("A1", "=SUM(Data!A3:A6)", None, 20.6)
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Data!$A$3:$A$6"})
        other.insert_chart("C1", chart)
    return stream.getvalue()


def with_sheet_edited(content, *edits):
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            for pattern, replacement in edits if name.endswith("/sheet1.xml") else ():
                data = re.sub(pattern, replacement, data)
            new.writestr(name, data)
    return stream.getvalue()


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [(rb"<(/?)(\w)", rb"<\1x:\2"), (rb"xmlns=", rb"xmlns:x=")],
        [(rb' r="(A?\d|B3)"', b"")],
    ],
    ids=["as Excel writes", "with prefixes", "with positions left out"],
)
def test_a_workbook_keeps_its_formats_formulas_and_charts(command, tmp_path, edits):
    given, out = tmp_path / "in.xlsx", tmp_path / "out.xlsx"
    given.write_bytes(with_sheet_edited(styled_workbook(), *edits))
    assert "1 formula gave way" in command("fill", given, "--flag", "-o", out).err
    sheet = openpyxl.load_workbook(out)["Data"]
    assert [cell.value for cell in sheet[4]] == [
        1.1,
        dt.datetime(2024, 1, 3),
        "=a<b",
        1,
        *[True] * 3,
    ]
    assert (sheet["C4"].data_type, sheet["C4"].fill) == ("s", copy(sheet["A1"].fill))
    assert (sheet["B4"].number_format, sheet["D5"].value) == ("dd.mm.yy", "=1/A5")
    assert (sheet["E2"].value, str(sheet.merged_cells)) == ("day_filled", "A1:C1")
    assert pp.read_table(out)["ratio"].tolist() == pytest.approx([1, 1, 1 / 9, 1 / 9.5])
    with zipfile.ZipFile(given) as old, zipfile.ZipFile(out) as new:
        changed = {name for name in old.namelist() if old.read(name) != new.read(name)}
    assert changed <= {"xl/worksheets/sheet1.xml", "xl/workbook.xml"}


def test_cells_that_shared_a_replaced_formula_keep_their_values(command, tmp_path):
    first = rb"<f>1/A4</f>", rb'<f t="shared" ref="D4:D6" si="0">1/A4</f>'
    rest = rb"<f>1/A[56]</f>", rb'<f t="shared" si="0"/>'
    (tmp_path / "in.xlsx").write_bytes(with_sheet_edited(styled_workbook(), first, rest))
    assert "3 formulas" in command("fill", tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx").err
    column = openpyxl.load_workbook(tmp_path / "out.xlsx")["Data"]["D"]
    assert [cell.value for cell in column[2:]] == ["=1/A3", 1, 1 / 9, 1 / 9.5]


def test_dates_typed_as_text_in_a_workbook_are_filled_as_text(command, tmp_path):
    rows = [("x", "day"), (1, "31.01.2024"), (1.1, None), (9, "02.03.2024"), (9.5, "04.03.2024")]
    (tmp_path / "in.xlsx").write_bytes(workbook(Data=rows))
    command("fill", tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")["Data"]["B3"].value == "31.01.2024"


def test_a_slip_in_letter_case_stays_but_is_not_donated(command, tmp_path):
    text = "x,sex\n1,male\n1.1,{}\n2,Male\n3,Male\n"
    (tmp_path / "in.csv").write_text(text.format(""))
    command("fill", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == text.format("Male")


@pytest.mark.parametrize("seed", range(40))
def test_spliced_cells_land_where_a_plain_edit_puts_them(seed):
    rng = np.random.default_rng(seed)
    typed = ["", "1", "é", '"a,b"', '"x""y"', '5"', ' "p,q"', '"l\nm"', '""'][: 3 + seed % 7]
    rows = [list(rng.choice(typed, 3)) for _ in range(6)]
    ends = [*rng.choice(["\n", "\r\n", "\r"], 5), rng.choice(["", "\n", "\r\n", "\r"])]

    def text():
        return "".join(",".join(row) + end for row, end in zip(rows, ends, strict=True))

    before = text()
    records, columns = np.divmod(rng.permutation(30)[: seed % 12], 5)
    cells = [f"ü{i}" for i in range(len(records))]
    for i, j, cell in zip(records, columns, cells, strict=True):
        rows[i] += [""] * (j + 1 - len(rows[i]))
        rows[i][j] = cell
    grid, new = split_text("t", before, Dialect()), pa.chunked_array([cells], pa.string())
    assert spliced(before, grid, Dialect(), records, columns, new) == text()
