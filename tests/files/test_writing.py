import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import perpend as pp
from tests.files.helpers import Holder

FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", '=HYPERLINK("x","y")', "\t=A1", "+A1"]
WORDS = ["+44 20", "+44 (0)20", "-control", "@name", "-5", "a=b", 'say "hi", twice', "two\nlines"]


def strict_json(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx", ".json", ".CSV"])
def test_numbers_come_back_exactly(tmp_path, rng, suffix):
    values = rng.normal(size=300) * 10.0 ** rng.integers(-300, 300, 300)
    frame = pd.DataFrame({"x": values, "n": rng.integers(-(2**63), 2**63 - 1, 300)})
    path = tmp_path / f"out{suffix}"
    pp.write(Holder(frame), path)
    back = pd.DataFrame(strict_json(path)["rows"]) if suffix == ".json" else pp.read_table(path)
    assert back.to_dict("list") == frame.to_dict("list")


def test_json_is_valid_whatever_the_table_holds(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [np.nan, np.inf],
            "index": ['"\\\x1bé', None],
            "day": pd.to_datetime(["2024-01-31", None]),
            "kind": pd.Categorical(["a", None]),
            "mixed": [1, "b"],
            "route": [("A", "B"), ()],
            7: pd.array([True, None]),
        }
    )
    pp.write(Holder(frame, keep_index=True, figure=np.float64("nan")), tmp_path / "out.json")
    whole = strict_json(tmp_path / "out.json")
    assert (whole["f"], whole["notes"]) == (None, ["A note."])
    assert [list(row.values()) for row in whole["rows"]] == [
        [0, None, '"\\\x1bé', "2024-01-31", "a", "1", ["A", "B"], True],
        [1, None, None, None, None, "b", [], None],
    ]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".json"])
def test_an_empty_table_is_written(tmp_path, suffix):
    pp.write(Holder(pd.DataFrame({"x": [], "g": []}, dtype=object)), tmp_path / f"out{suffix}")
    assert suffix != ".json" or strict_json(tmp_path / "out.json")["rows"] == []
    assert (tmp_path / f"out{suffix}").stat().st_size


def test_rows_keep_their_order_across_blocks(tmp_path):
    frame = pd.DataFrame({"a": np.arange(250_000), "b": "x"})
    pp.write(Holder(frame), tmp_path / "out.csv")
    pp.write(Holder(frame), tmp_path / "out.json")
    assert pd.read_csv(tmp_path / "out.csv").equals(frame)
    assert [row["a"] for row in strict_json(tmp_path / "out.json")["rows"]] == list(frame["a"])


def test_csv_neutralises_only_what_would_run(tmp_path):
    with pytest.warns(UserWarning, match=f"{len(FORMULAS) + 1} cells"):
        pp.write(Holder(pd.DataFrame({"=name": FORMULAS + WORDS})), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as stream:
        cells = [row[0] for row in csv.reader(stream)]
    assert cells == ["'" + each for each in ["=name", *FORMULAS]] + WORDS


def test_xlsx_holds_text_as_text(tmp_path):
    texts = [*FORMULAS, *WORDS, "http://localhost/", "007", "<r><f>1</f></r>"]
    pp.write(Holder(pd.DataFrame({"name": texts})), tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    cells = [row[0] for row in book["rows"].iter_rows(min_row=2)]
    assert [(each.value, each.data_type, each.hyperlink) for each in cells] == [
        (each, "s", None) for each in texts
    ]
    assert book["summary"]["A3"].value == "A note."


def test_xlsx_refuses_what_it_would_cut(tmp_path):
    for frame in (pd.DataFrame({"x": np.zeros(2**20)}), pd.DataFrame({"x": ["a" * 40_000]})):
        with pytest.raises(pp.InputError, match=r"Write \.csv"):
            pp.write(Holder(frame), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
