import numpy as np
import pandas as pd
import pytest

import perpend as pp
from perpend.api.pictures import pictures
from perpend.picture import Cells
from tests.reports.helpers import drawn, marks_of, named


def test_the_pattern_is_that_of_the_gaps(results, penguins):
    cells = marks_of(drawn(results["fill"], "gaps"), Cells)[0]
    np.testing.assert_array_equal(cells.at.T, penguins.isna().loc[:, lambda gaps: gaps.any()])


def test_in_a_long_table_one_gap_shows_and_unfilled_cells_are_marked(rng):
    table = rng.normal(size=(5000, 2))
    table[10, 0] = table[4000] = np.nan
    picture = drawn(pp.fill(table), "gaps")
    cells = marks_of(picture, Cells)[0]
    assert (cells.at > 0.2).sum(axis=1).tolist() == [2, 1]
    assert named(picture, "not filled").at.tolist() == [[4001, 0], [4001, 1]]


def test_the_distributions_set_filled_against_observed_values(rng):
    x = np.arange(200.0)
    table = pd.DataFrame({"x": x, "y": np.where((x > 100) & (x % 2 == 0), np.nan, x)})
    picture = drawn(pp.fill(table), "distributions")
    for name, below in [("observed", 100 * 90 / 151), ("filled", 0)]:
        steps = named(picture, name).at[0, 2:-1:2]
        assert steps[:, 1].sum() == pytest.approx(100)
        assert steps[steps[:, 0] < 91, 1].sum() == pytest.approx(below, abs=10 * bool(below))


def test_the_check_is_drawn_even_if_it_was_not_asked_for(results):
    picture, check = drawn(results["fill"], "check"), results["fill"].run_check()
    for panel, key in enumerate(["error", "spread", "correlation_shift"]):
        np.testing.assert_array_equal(named(picture, "local", panel).at[:, 0], check[key])
        np.testing.assert_array_equal(named(picture, "mean", panel).at[:, 0], check[f"mean_{key}"])


def test_a_table_without_gaps_has_nothing_to_compare(rng):
    assert list(pictures(pp.fill(rng.normal(size=(9, 2))))) == ["gaps"]
