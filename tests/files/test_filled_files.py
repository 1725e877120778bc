"""`fill` gives a file back as it came."""

import datetime as dt

import openpyxl
import pytest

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
