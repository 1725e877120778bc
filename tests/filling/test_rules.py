import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

import perpend as pp
from tests.filling.helpers import assert_obeys, brute_force, correlated, mixed_table, with_gaps

RULES = ["row", "cell", "shared", "auto"]
KINDS = ["real", "tenths", "whole", "word", "rank", "truth", "time"]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    kinds = rng.choice(KINDS, rng.integers(2, 8))
    table = mixed_table(rng, rng.choice([4, 12, 40, 70, 200]), kinds)
    return with_gaps(rng, table, rng.choice([0.05, 0.2, 0.45])), rng


@pytest.mark.parametrize("rule", RULES)
@given(tables())
def test_each_rule_equals_its_brute_force_statement(rule, case):
    table, _ = case
    filling = pp.fill(table, rule=rule, label=False)
    assert_obeys(filling, brute_force(table, rule))
    expected = table.copy()
    for row, column, donor in filling.donors.iloc[:, :3].itertuples(index=False):
        expected.loc[row, column] = table.loc[donor, column]
    pd.testing.assert_frame_equal(filling.table, expected, check_exact=True)
    assert len(filling.unfilled) == expected.isna().to_numpy().sum()


@given(tables(), st.sampled_from(RULES), st.integers(1, 4))
def test_weights_groups_and_neighbours_equal_brute_force(case, rule, neighbours):
    table, rng = case
    weights = {name: rng.choice([0, 0.25, 1, 3, 10**6]) for name in table}
    groups = rng.integers(2, size=len(table))
    columns = list(table.columns[: rng.integers(1, 8)])
    matched = [name for name in table if name in columns or weights[name]]
    filling = pp.fill(
        table.assign(g=groups),
        rule=rule,
        weights=weights,
        by="g",
        columns=columns,
        neighbours=neighbours,
        label=False,
    )
    answers = brute_force(table[matched], rule, weights, groups, columns)
    assert_obeys(filling, answers, neighbours)


@given(tables(), st.sampled_from(RULES))
def test_units_and_column_order_change_nothing(case, rule):
    table, rng = case
    other = table[rng.permutation(table.columns)]
    for name in table.select_dtypes("number"):
        other[name] = other[name] * -2.54 + 273.15
    first, second = (
        pp.fill(each, rule=rule, neighbours=2, label=False)
        .donors.set_index(["row", "column"])
        .sort_index()
        for each in (table, other)
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-9)


@pytest.mark.parametrize("rule", ["row", "cell"])
def test_a_deep_tree_finds_what_scipy_finds(rng, rule):
    table = with_gaps(rng, correlated(rng, 100_000, 4), 0.03)
    scaled = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0, ddof=1)
    has = ~np.isnan(table)
    donors = pp.fill(table, rule=rule).donors.set_index(["row", "column"])
    for mine, gap in [([1, 1, 1, 0], 3), ([0, 1, 0, 1], 0)]:
        mine = np.array(mine, bool)
        rows = np.flatnonzero((has == mine).all(axis=1))
        pool = np.flatnonzero(
            has.all(axis=1) if rule == "row" else has[:, mine].all(1) & has[:, gap]
        )
        nearest = KDTree(scaled[pool][:, mine]).query(scaled[rows][:, mine])[1]
        assert donors["donor"].xs(gap, level="column")[rows].tolist() == pool[nearest].tolist()


@pytest.mark.parametrize("rule", RULES)
def test_differences_too_fine_for_float32_decide(rng, rule):
    seconds = np.append(rng.permutation(600) * 3 + rng.random(600), -1e9)
    table = pd.DataFrame({"time": pd.to_datetime(1.7e9 + seconds, unit="s"), "y": np.arange(601.0)})
    table.loc[::7, "y"] = np.nan
    known = np.flatnonzero(table["y"].notna())
    nearest = known[np.abs(seconds[::7, None] - seconds[known]).argmin(axis=1)]
    assert pp.fill(table, rule=rule).donors["donor"].tolist() == nearest.tolist()


def test_a_wide_table_equals_brute_force(rng):
    table = pd.DataFrame(with_gaps(rng, correlated(rng, 150, 700), 0.005))
    assert_obeys(pp.fill(table), brute_force(table, "auto"))


def test_under_shared_one_equal_column_does_not_make_a_donor():
    nan = np.nan
    table = np.array(
        [[0, 0, 0, 0, nan], [0, nan, nan, nan, 1], [1, 1, nan, nan, 2], [9, 9, 9, 9, 3]]
    )
    assert pp.fill(table, rule="shared").table[0, 4] == 2


def test_auto_changes_rule_at_the_square_root():
    table = np.arange(300.0).reshape(100, 3)
    table[10:, 2] = np.nan
    assert set(pp.fill(table).donors["rule"]) == {"row"}
    table[0, 2] = np.nan
    filling = pp.fill(table)
    assert set(filling.donors["rule"]) == {"shared"}
    assert any("shared rule filled 91 gaps" in note for note in filling.notes)
