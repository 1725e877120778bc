"""`perpend adjust`, on the example files."""

import inspect
from dataclasses import fields

import pandas as pd
import pytest

import perpend as pp
from perpend.api.adjust.field_options import FieldOptions
from perpend.api.adjust.verb import Method

BENCHMARKS = ["--fixed", "BM1=112.437", "--fixed", "BM2=131.902", "--fixed", "BM3=98.615"]


def test_both_doors_take_every_option(command):
    options = {field.name for record in (FieldOptions, Method) for field in fields(record)}
    assert set(inspect.signature(pp.adjust).parameters) == options | {"observations", "points"}
    shown = command("adjust", "--help").out
    assert [name for name in options if f"--{name.replace('_', '-')} " not in shown] == []


def test_the_planted_blunder_is_named_and_can_be_excluded(command, examples):
    first = command("adjust", examples / "levelling.csv", *BENCHMARKS)
    assert "check observation 8 (dh J3 → J4)" in first.out
    assert "1 mm/√km" in first.out
    assert "3 mm/√km" in first.out
    second = command("adjust", examples / "levelling.csv", *BENCHMARKS, "--exclude", "8")
    assert "No blunder was found." in second.out
    assert "Observation 8 (dh J3 → J4) was left out" in second.out


def test_the_command_gives_the_library_s_numbers(command, examples, tmp_path):
    files = examples / "site-observations.csv", examples / "site-points.csv"
    options = "--sigma", "aposteriori", "--exclude", "1,4", "--between", "C,D"
    ended = command("adjust", files[0], "--points", files[1], *options, "-o", tmp_path / "p.csv")
    expected = pp.adjust(files[0], points=files[1], sigma="aposteriori", exclude=[1, 4]).points
    assert "Differences" in ended.out
    written = pd.read_csv(tmp_path / "p.csv", index_col="point")
    pd.testing.assert_frame_equal(written.iloc[:, :4], expected.iloc[:, :4])


def test_json_holds_the_whole_result(command, examples):
    arguments = examples / "triangle.csv", "--fixed", "Rp=100", "--solver", "condition", "--json"
    whole = command("adjust", *arguments).json
    assert whole["sigma0"] == pytest.approx(12**0.5)
    assert [point["z"] for point in whole["points"]] == pytest.approx([100, 101.252, 101.894])


def test_a_line_that_misses_its_typed_height_reaches_the_verdict(examples):
    assert "1 line misses" in pp.adjust(examples / "field.dat").verdict


def test_bad_input_gives_one_message(command, examples):
    ended = command("adjust", examples / "triangle.csv", "--exclude", "7")
    assert (ended.status, ended.out) == (2, "")
    assert (
        ended.err == "perpend: exclude names 7, which is not in the network. It has 1, 2 and 3.\n"
    )
