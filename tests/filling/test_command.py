import csv

import pandas as pd
import pytest

import perpend as pp


def cells(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(("name", "gaps"), [("airquality", 44), ("sleep", 38), ("survey", 107)])
def test_real_tables_come_back_with_their_types(reference, command, tmp_path, name, gaps):
    source, out, parquet = (
        reference / "gaps" / f"{name}.csv",
        tmp_path / "o.csv",
        tmp_path / "o.parquet",
    )
    result = command("fill", source, "-o", out, "-o", parquet, "--json").json
    assert (len(result["donors"]), result["unfilled"]) == (gaps, [])
    for before, after in zip(*(zip(*cells(f), strict=True) for f in (source, out)), strict=True):
        assert all(old in ("", new) for old, new in zip(before, after, strict=True))
        assert set(after) == set(before) - {""}
    written, read = pd.read_parquet(parquet), pp.read_table(source)
    assert [dtype.kind for dtype in written.dtypes] == [dtype.kind for dtype in read.dtypes]
    if name == "survey":
        assert sum(row["Exer"] == "None" for row in result["table"]) == 24


def test_a_file_comes_back_as_it_was_typed(command, tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("x;y;answer\n1,0;2,50;None\n1,1;;\n9,0;7,25;Some\n9,5;8,00;None\n")
    assert command("fill", source, "-o", out).status == 0
    assert out.read_text() == source.read_text().replace("1,1;;", "1,1;2,50;None")


def test_the_command_and_the_library_agree(command, examples):
    path = examples / "penguins.csv"
    arguments = "--rule cell --by island --match species --match year --weights year=0.5"
    arguments += " --columns sex --columns body_mass_g --neighbours 3 --seed 7 --flag --check"
    result = command("fill", path, *arguments.split(), "--json").json
    filling = pp.fill(
        pd.read_csv(path),
        rule="cell",
        by="island",
        match=["species", "year"],
        weights={"year": 0.5},
        columns=["sex", "body_mass_g"],
        neighbours=3,
        seed=7,
    )
    # The command counts rows from 1.
    assert [row["donor"] - 1 for row in result["donors"]] == filling.donors["donor"].tolist()
    assert sum(row["sex_filled"] for row in result["table"]) == 11
    assert [row["hidden"] for row in result["check"]] == [342, 333]


def test_the_summary_says_what_was_done(command, examples):
    finished = command("fill", examples / "penguins.csv")
    assert "Filled all 19 gaps, in 11 of 344 rows" in finished.out


def test_drawn_tables_can_be_written(command, examples, tmp_path):
    out = tmp_path / "draws.csv"
    command("fill", examples / "penguins.csv", "--draws", 3, "--table", "tables", "-o", out)
    drawn = pd.read_csv(out)
    assert drawn["draw"].value_counts().to_dict() == {1: 344, 2: 344, 3: 344}
    assert drawn.notna().all(axis=None)


@pytest.mark.parametrize("weight", ["year", "2", "year=much"])
def test_a_bad_weight_is_one_message(command, examples, weight):
    finished = command("fill", examples / "penguins.csv", "--weights", weight)
    assert finished.status == 2
    assert "--weights age=2" in finished.err
