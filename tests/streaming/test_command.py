"""`perpend fit` on several files."""

import sys

import numpy as np
import pandas as pd
import pytest

import perpend as pp

FORMULA = "y ~ x + g"


@pytest.mark.parametrize(("name", "read"), [("t.parquet", pd.read_parquet), ("t.csv", pd.read_csv)])
@pytest.mark.parametrize("key", ["rows", "dfbetas", "dropped"])
def test_tables_of_rows_are_those_of_one_small_file(
    command, table, folder, tmp_path, name, read, key
):
    table.to_parquet(small := tmp_path / "small.parquet")
    written = []
    for data in (folder / "*.parquet", small):
        assert command("fit", data, FORMULA, "--table", key, "-o", tmp_path / name).status == 0
        written.append(read(tmp_path / name))
    pd.testing.assert_frame_equal(*written)


def test_summary_json_and_report(command, table, folder, tmp_path):
    page = tmp_path / "report.html"
    found = command("fit", folder, FORMULA, "--json", "-o", page, "-o", tmp_path / "t.xlsx").json
    estimates = [term["estimate"] for term in found["terms"]]
    np.testing.assert_allclose(estimates, pp.fit(FORMULA, table).terms["estimate"])
    assert found["influential"][0]["row"] == 1718
    assert "rows" not in found
    assert "Most influential rows" in page.read_text("utf-8")


def test_a_pattern_that_the_shell_expanded(command, folder):
    assert command("fit", *folder.iterdir(), FORMULA, "--json").json["n"] == 2996


def test_no_input_is_overwritten(command, folder):
    before = (path := folder / "part-9.parquet").read_bytes()
    finished = command("fit", folder / "*.parquet", FORMULA, "--table", "rows", "-o", path)
    assert "is an input" in finished.err
    with pytest.raises(pp.InputError, match="is an input"):
        pp.write(pp.fit(FORMULA, folder), path, table="rows")
    assert path.read_bytes() == before


def test_a_failure_part_of_the_way_leaves_no_file(table, tmp_path):
    (data := tmp_path / "data").mkdir()
    table[:1000].assign(id=range(1000)).to_parquet(data / "1.parquet")
    table[1000:].assign(id=[f"r{i}" for i in range(2000)]).to_parquet(data / "2.parquet")
    with pytest.raises(pp.InputError, match="changes its type"):
        pp.write(pp.fit("y ~ x", data, label="id"), tmp_path / "rows.parquet", table="rows")
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([FORMULA, "--fill"], "--fill needs all rows"),
        ([FORMULA, "--compare", "y ~ x"], "--compare needs all rows"),
        ([FORMULA, "--table", "rows", "-o", "t.xlsx"], "The formats for it are .parquet"),
        ([FORMULA, "--table", "row", "-o", "t.csv"], "rows, dfbetas, dropped"),
        (["y", "~", "x"], "in quotation marks"),
    ],
)
def test_refusals(command, folder, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    finished = command("fit", folder, *arguments)
    assert finished.status == 2
    assert message in finished.err


@pytest.mark.parametrize(("verb", "pattern"), [("embed", ""), ("fill", "*.parquet")])
def test_several_files_need_a_scheduler_for_the_other_verbs(command, folder, verb, pattern):
    finished = command(verb, folder / pattern)
    assert finished.status == 2
    assert "set scheduler" in finished.err


def test_the_file_comes_first(command, folder):
    assert "file comes before the formula" in command("fit", FORMULA, folder).err


@pytest.mark.parametrize("missing", ["dask", "dask.dataframe", "distributed"])
def test_a_scheduler_without_dask_gives_the_install_command(command, folder, monkeypatch, missing):
    monkeypatch.delitem(sys.modules, "perpend.blocks.cluster", raising=False)
    monkeypatch.setitem(sys.modules, missing, None)
    finished = command("fit", folder, FORMULA, "--scheduler", "unused")
    assert finished.status == 2
    assert 'pip install "dask[dataframe,distributed]"' in finished.err
