import numpy as np
import pandas as pd
import pytest

import perpend as pp
from tests.filling.helpers import correlated, with_gaps


def test_the_check_finds_what_theory_predicts(rng):
    table = correlated(rng, 20_000, 2)
    table[:, 1] = with_gaps(rng, table[:, 1], 0.3)
    check = pp.fill(table, check=True).check
    assert check.index.tolist() == [1]
    expected = {
        "error": np.sqrt(2 * (1 - 0.7**2)),
        "mean_error": 1,
        "spread": 1,
        "mean_spread": np.sqrt(0.7),
        "correlation_shift": 0,
        "mean_correlation_shift": 0.7 - 0.7 * np.sqrt(0.7),
    }
    assert check.loc[1, list(expected)].to_dict() == pytest.approx(expected, abs=0.05)
    assert check.loc[1, "mean_correlation_shift"] > 5 * check.loc[1, "correlation_shift"]


def test_a_column_that_the_others_do_not_predict_is_named(rng):
    x = rng.normal(size=600)
    table = pd.DataFrame({"x": x, "sign": np.where(x > 0, "up", "down"), "noise": rng.random(600)})
    filling = pp.fill(with_gaps(rng, table, 0.05), check=True)
    assert filling.check.loc["sign", "error"] < 0.1 < 0.4 < filling.check.loc["sign", "mean_error"]
    assert any("say little about column noise:" in note for note in filling.notes)


def test_every_known_cell_of_a_small_table_is_tried_and_the_filling_is_unchanged(examples):
    plain, checked = (pp.fill(examples / "penguins.csv", check=check) for check in (False, True))
    assert plain.check is None
    assert checked.check["hidden"].tolist() == [342, 342, 342, 342, 333]
    pd.testing.assert_frame_equal(plain.run_check(), checked.check)
    pd.testing.assert_frame_equal(plain.table, checked.table)


def test_the_check_keeps_to_groups_and_works_without_gaps():
    table = pd.DataFrame({"g": [0, 1] * 50, "x": np.arange(100.0), "y": [5.0, 7.0] * 50})
    assert pp.fill(table, by="g").run_check().loc["y", "error"] == 0
