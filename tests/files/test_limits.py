"""Small files that would fill the memory are refused."""

import gzip

import openpyxl
import pytest

import perpend as pp
from perpend.formats import source
from perpend.formats import workbook as workbooks
from tests.files.helpers import read, workbook


def test_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MOST_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(workbooks, "MOST_UNPACKED_BYTES", 1000)
    for data in (gzip.compress(b"1\n" * 1000), workbook(S=[["x"], [1]])):
        (tmp_path / "packed").write_bytes(data)
        with pytest.raises(pp.InputError, match="more than the limit"):
            pp.read_table(tmp_path / "packed")


def test_file_size(examples, monkeypatch):
    monkeypatch.setattr(source, "MOST_BYTES", 1000)
    with pytest.raises(pp.InputError, match="more than the limit"):
        pp.read_table(examples / "penguins.csv")


def test_a_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(pp.InputError, match="nearly all empty"):
        pp.read_table(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a," * 100_001, "the limit is 100,000"),
        ("a,b\n" + "1,2\n" * 20_000 + "," * 20_000, "nearly all empty"),
    ],
    ids=["columns", "padding"],
)
def test_shape(text, message):
    with pytest.raises(pp.InputError, match=message):
        read(text)
