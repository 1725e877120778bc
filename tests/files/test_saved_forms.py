"""One table, saved in the ways that people and spreadsheets do, reads as the clean file."""

import gzip
import io
import sys

import pandas as pd
import pytest

import perpend as pp
from tests.files.helpers import columns, noted, read

CLEAN = "site,n,level\nNorth,3,1234.5\nSouth,,-0.25\nWest,12,7.125\n"
EXPECTED = {"site": ["North", "South", "West"], "n": [3, None, 12], "level": [1234.5, -0.25, 7.125]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
RUSSIAN = "пункт;высота\nРепер северный;1,5\nМарка у моста;2,25\n"

SILENT = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "site    n    level\nNorth   3  1234.5\nSouth  NA   -0.25\nWest   12    7.125\n",
    "single spaces": CLEAN.replace(",,", ",NA,").replace(",", " "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "padded": CLEAN.replace(",", " , "),
    "quoted and padded": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "swiss thousands": CLEAN.replace("1234.5", "1'234.5"),
    "true minus": CLEAN.replace("-", "−"),
    "brackets": CLEAN.replace("-0.25", "(0.25)"),
    "minus last": CLEAN.replace("-0.25", "0.25-"),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "empty rows below": CLEAN + ",,\n\n  \n",
    "NA": CLEAN.replace(",,", ",NA,"),
    "NaN": CLEAN.replace(",,", ",NaN,"),
}
NOTED = {
    "decimal comma": (EUROPEAN, "decimal comma"),
    "thousands points": (EUROPEAN.replace("1234", "1.234"), "decimal comma"),
    "thousands spaces": (EUROPEAN.replace("1234", "1\u00a0234"), "decimal comma"),
    "title": ("Water levels,,\n,,\n" + CLEAN, "Line 1 stands above"),
    "ragged title": ("Levels, as measured\n" + CLEAN.replace(",", ";"), "Line 1 stands above"),
    "comments": ("# Exported: 2024, May, 3\n# By: a logger\n" + CLEAN, "Lines 1 and 2 stand"),
    "details": ("Year,2024,\nPlace,Coast,\n\n" + CLEAN, "Lines 1 and 2 stand"),
    "more titles than rows": (
        "Levels\nof water\nat noon\nin May\nlast year\n" + CLEAN,
        "Lines 1, 2",
    ),
    "rule": (CLEAN.replace("level\n", "level\n---,---,---\n"), "Line 2 gives units or a rule"),
    "group names": ("Where,Values,\n" + CLEAN, "Line 1 stands above"),
    "sep line": ("sep=;\n" + EUROPEAN, "Line 1 stands above"),
    "units row": (CLEAN.replace("level\n", "level\n,-,mm\n"), "Line 2 gives units"),
    "units in cells": (CLEAN.replace("5\n", "5 mm\n"), "without the unit mm"),
    "empty row": (CLEAN.replace("South", "\nSouth"), "Line 3 is empty"),
    "total": (CLEAN + "Total,15,1241.375\n", "Line 5 (Total)"),
    "footnote": (CLEAN + "\nMeasured at noon\n", "Line 6 is a remark"),
    "code fence": (f"```csv\n{CLEAN}```\n", "Line 6 is a remark"),
    "spreadsheet error": (CLEAN.replace(",,", ",#DIV/0!,"), "'#DIV/0!' is read as a gap"),
    "dash": (CLEAN.replace(",,", ",-,"), "'-' is read as a gap"),
}


@pytest.mark.parametrize("name", SILENT)
def test_plain_forms_need_no_note(name):
    assert columns(SILENT[name]) == EXPECTED
    assert read(SILENT[name]).notes == ()


@pytest.mark.parametrize("name", NOTED)
def test_other_forms_say_what_was_decided(name):
    content, words = NOTED[name]
    assert columns(content) == EXPECTED
    assert noted(read(content), words)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(RUSSIAN, "cp1251"), ("Ort;Höhe\nZürich am See;1,5\nMünchen;2,25\n", "cp1252")],
)
def test_a_legacy_encoding_is_named(text, encoding):
    assert columns(text.encode(encoding)) == columns(text)
    assert noted(read(text.encode(encoding)), encoding)


def test_encoding_overrules():
    data = "bod,z\nŽďár,1\nČáslav,2\n".encode("cp1250")
    assert columns(data, encoding="windows-1250")["bod"] == ["Žďár", "Čáslav"]
    with pytest.raises(pp.InputError, match="not text in utf-8"):
        read(data, encoding="utf-8")


@pytest.mark.parametrize("word", ["Рп1", "µg", "é", "°", "北", "→→→→→→→→", "№°²±" * 9, "\x1b[0m"])
def test_valid_utf8_is_nothing_else(word):
    assert columns(f"name,x\n{word},1\n")["name"] == [word]


def test_commas_in_headings_and_numbers_are_not_separators():
    assert columns("a, mm;b, mm\n1,5;2,5\n3,25;4,1\n") == {
        "a, mm": [1.5, 3.25],
        "b, mm": [2.5, 4.1],
    }
    assert columns("depth\n1,5\n2,25\n") == {"depth": [1.5, 2.25]}
    assert columns("x y\n1,5 2\n2,25 3\n") == {"x": [1.5, 2.25], "y": [2, 3]}


def test_aligned_names_may_have_spaces():
    assert columns("city      x\nNew York  1\nRome      2\n")["city"] == ["New York", "Rome"]


def test_a_file_with_no_header():
    body = CLEAN.partition("\n")[2]
    assert list(columns(body).items()) == list(
        zip(["V1", "V2", "V3"], EXPECTED.values(), strict=True)
    )
    assert noted(read(body), "no header")
    assert columns("1,2\n3,4\n", header=True) == {"1": [3], "2": [4]}
    assert columns("a,b\nc,d\n", header=False) == {"V1": ["a", "c"], "V2": ["b", "d"]}


@pytest.mark.parametrize("header", ["country,2001,2002", ",1,2", "label,1,2", "# a,b,c"])
def test_unusual_headers(header):
    assert len(read(f"{header}\nA,1.5,2.5\nB,3.5,4.5\n").frame) == 2


def test_row_names_as_r_writes_them():
    assert columns('"x" "y"\n"a" 1 2\n"b" 3 4\n') == {
        "Unnamed: 0": ["a", "b"],
        "x": [1, 3],
        "y": [2, 4],
    }


def test_total_as_a_category_stays():
    assert len(read("g,x\nA,1\nTotal,1\nB,2\nTotal,2\n").frame) == 4


def test_rows_are_traced_to_their_lines():
    file = read('Title\n\nname,x\n"two\nlines",1\n\nb,2\n')
    assert list(file.lines) == [4, 7]
    assert file.place(1) == "t.csv, line 7"


def test_gzip_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    for path in (tmp_path / "t.csv.gz", "-"):
        pd.testing.assert_frame_equal(pp.read_table(path), read(CLEAN).frame)


def test_one_accent_in_a_long_file_is_cp1252_and_the_note_shows_it():
    rows = "1.25,Oslo\n" * 20_000
    file = read(f"x,city\n{rows}1.5,Köln\n{rows}1.5,Oslo\n".encode("cp1252"))
    assert set(file.frame["city"]) == {"Oslo", "Köln"}
    assert noted(file, "cp1252, which gives 'Köln'")
