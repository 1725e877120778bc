"""What data snooping names, how large it says the blunder is, and what it cannot tell apart."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import perpend as pp
from perpend.network.model import Kind
from tests.network.surveys import (
    adjusted,
    levelling_table,
    sighted,
    true_points,
    with_error,
    with_points,
)

PLANE = [Kind.DIRECTION, Kind.DISTANCE]


@pytest.fixture
def table(rng):
    """A network with no suspects, whose observations from 30 on are well checked."""
    table, heights = levelling_table(rng, 30, 120)
    table.attrs["heights"] = list(heights)
    assert pp.adjust(table).suspects.empty
    return table


@pytest.mark.parametrize("sigma", ["apriori", "aposteriori"])
def test_the_size_is_the_misfit_to_the_adjustment_without_it(table, sigma):
    table.loc[50, "dh"] += 0.03
    result, without = pp.adjust(table, sigma=sigma), pp.adjust(table, exclude=50, sigma=sigma)
    predicted = without.height_difference(*table.loc[50, ["from", "to"]].astype(int))
    assert list(result.suspects.index) == [50]
    assert result.suspects.loc[50, "blunder"] == pytest.approx(1000 * (table.dh[50] - predicted.dh))
    assert result.suspects.loc[50, "test"] == pytest.approx(result.observations.standardized[50])
    assert len(result.observations) == 120
    assert without.suspects.empty
    assert list(without.dropped.index) == [50]
    assert list(without.observations.index) == [*range(50), *range(51, 120)]


def test_several_blunders_are_estimated_together(table):
    errors = pd.Series({40: 1.0, 41: -0.05, 77: -2 * table.dh[77], 100: 0.02})
    table.loc[errors.index, "dh"] += errors
    suspects = pp.adjust(table).suspects
    assert list(suspects.index) == [77, 40, 41, 100]
    assert list(suspects["hint"]) == ["a reversed sign", "a whole metre", "", ""]
    heights = pp.adjust(table, exclude=suspects).points["z"]
    rows = table.loc[suspects.index]
    misfits = rows["dh"] - heights[rows["to"]].to_numpy() + heights[rows["from"]].to_numpy()
    assert_allclose(suspects["blunder"], 1000 * misfits)


def three_lines(second):
    """Three lines from A to B, of which the first has three sections."""
    ends = {"from": [*"APQAA"], "to": [*"PQBBB"]}
    return pd.DataFrame({**ends, "dh": [1.0, second, 1.5, 3.001, 2.999], "sigma_mm": 1.0})


def test_sections_of_one_line_cannot_be_told_apart():
    result = pp.adjust(three_lines(0.55))
    assert result.suspects[["blunder", "alternatives"]].to_dict("index") == {
        0: {"blunder": pytest.approx(50), "alternatives": "1, 2"}
    }
    assert "cannot tell it apart from observation 1 (dh P → Q)" in result.notes[0]


def test_a_reversed_sign_picks_out_its_section():
    first = pp.adjust(three_lines(-0.5)).suspects.iloc[0]
    assert (first.name, first["hint"], first["alternatives"]) == (1, "a reversed sign", "0, 2")


def test_a_single_loop_with_assumed_deviations_still_shows_a_metre():
    table = three_lines(1.5).head(4).drop(columns="sigma_mm").assign(length_km=1.0)
    assert list(pp.adjust(table).suspects["hint"]) == ["a whole metre"]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_wrong_benchmark(table, weighted):
    heights = {point: table.attrs["heights"][point] for point in (0, 10, 20, 29)}
    heights[10] += 0.04
    control = {point: (height, 1.0) for point, height in heights.items()}
    result = pp.adjust(table, **({"control": control} if weighted else {"fixed": heights}))
    assert list(result.suspects["kind"]) == ["z" if weighted else "fixed_z"]
    assert result.suspects["from"].iloc[0] == 10
    assert result.suspects["blunder"].iloc[0] == pytest.approx(40, abs=4)


def test_a_wrong_benchmark_among_many(rng):
    table, heights = levelling_table(rng, 400, 900)
    fixed = dict(enumerate(heights + 0.02 * (np.arange(400) == 210)))
    result = pp.adjust(table, fixed={point: fixed[point] for point in range(0, 400, 10)})
    assert result.suspects.index[0] == "fixed height of 210"


def test_two_benchmarks_cannot_be_told_apart(table):
    heights = table.attrs["heights"]
    first = pp.adjust(table, fixed={5: heights[5], 20: heights[20] + 0.1}).suspects.iloc[0]
    assert {first.name, first["alternatives"]} == {"fixed height of 5", "fixed height of 20"}


def test_deviations_that_are_all_too_small_accuse_nobody(table):
    result = pp.adjust(table.assign(sigma_mm=table["sigma_mm"] / 8))
    assert result.suspects.empty
    assert result.test_passed is False
    assert "set sigma to aposteriori" in result.notes[0]
    table.loc[60, "dh"] += 0.1
    assert list(pp.adjust(table.assign(sigma_mm=table["sigma_mm"] / 8)).suspects.index) == [60]


@pytest.mark.parametrize("sigma", ["apriori", "aposteriori"])
def test_rounding_in_exact_data_is_no_blunder(table, sigma):
    heights = np.array(table.attrs["heights"])
    table["dh"] = heights[table["to"]] - heights[table["from"]]
    assert pp.adjust(table, sigma=sigma).suspects.empty
    table.loc[60, "dh"] += 100
    assert list(pp.adjust(table, sigma=sigma).suspects.index) == [60]


def test_critical_values_allow_for_the_number_of_tests():
    runs = pd.DataFrame({"from": "A", "to": "B", "dh": np.linspace(1, 1.002, 20), "sigma_mm": 1.0})
    tail = (1 - 0.99 ** (1 / 20)) / 2
    assert pp.adjust(runs, level=0.99).critical_value == pytest.approx(stats.norm.isf(tail))
    tau = np.sqrt(19 * stats.beta.isf(2 * tail, 0.5, 9))
    assert pp.adjust(runs, level=0.99, sigma="aposteriori").critical_value == pytest.approx(tau)


@pytest.mark.parametrize("fixed", [0, 2])
@pytest.mark.parametrize(
    ("row", "error", "size", "hint"),
    [
        (45, 100.0, 1e5, "100 whole metres"),
        (12, np.pi / 200, 1e4, "a whole gon"),
        (12, np.pi, 2e6, "half a turn, as from the wrong face"),
    ],
)
def test_a_gross_blunder_in_a_plane_network_is_named_alone(rng, fixed, row, error, size, hint):
    network = sighted(rng, PLANE, truth=true_points(rng), fixed=fixed)
    suspects = adjusted(with_error(network, row, error)).suspects
    assert list(suspects.index) == [row + 1]
    assert abs(suspects["blunder"].iloc[0]) == pytest.approx(size, abs=30)
    assert suspects["hint"].iloc[0] == hint


def test_a_mistyped_fixed_coordinate(rng):
    network = sighted(rng, PLANE, truth=true_points(rng), fixed=4)
    coordinates = network.points.coordinates.copy()
    coordinates[2, 1] -= 10
    suspects = adjusted(with_points(network, coordinates=coordinates)).suspects
    assert list(suspects.index) == ["fixed y of P2"]
    assert suspects["blunder"].iloc[0] == pytest.approx(-10_000, abs=5)


def test_a_blunder_among_correlated_observations(rng):
    kinds = [Kind.DX, Kind.DY, Kind.DZ]
    network = with_error(sighted(rng, kinds, truth=true_points(rng), correlated=True), 37, 0.03)
    result, without = adjusted(network), adjusted(network, exclude=38)
    assert result.suspects.index[0] == 38
    assert result.suspects["test"].iloc[0] ** 2 == pytest.approx(
        result.chi_square - without.chi_square
    )


def test_an_innocent_neighbour_of_two_blunders_is_cleared_or_names_them(rng):
    for _ in range(40):
        table, _ = levelling_table(rng, 25, 70)
        point = rng.integers(25)
        near = np.flatnonzero((table["from"] == point) | (table["to"] == point))
        if len(near) < 3:
            continue
        wrong = rng.choice(near, 2, replace=False)
        table.loc[wrong, "dh"] += rng.choice([-1, 1], 2) * [0.1, 0.16]
        suspects = pp.adjust(table, level=0.9999).suspects
        assert len(suspects) == 2
        for suspect, others in suspects["alternatives"].items():
            assert {str(suspect), *others.split(", ")} & set(map(str, wrong))


def test_the_verdict_says_that_the_list_of_suspects_is_full(rng):
    table, _ = levelling_table(rng, 300, 1500)
    table.loc[400::25, "dh"] += np.geomspace(0.1, 10, 44)
    assert "more than 30 blunders" in pp.adjust(table).verdict


@pytest.mark.parametrize(("third", "accused"), [(1.235, []), (1.236, []), (1.534, [2])])
def test_runs_that_agree_to_the_last_digit_do_not_make_the_next_digit_a_blunder(third, accused):
    runs = pd.DataFrame({"from": "A", "to": "B", "dh": [1.234, 1.234, third], "stations": 9000})
    assert list(pp.adjust(runs).suspects.index) == accused


def test_the_verdict_favours_none_of_the_sections_of_one_loop():
    loop = pd.DataFrame({"from": [*"ABC"], "to": [*"BCA"], "dh": [0.5, 0.3, -0.7]})
    verdict = pp.adjust(loop.assign(length_km=[1, 3, 2]), sigma_km=1).verdict
    assert "one of these" in verdict
    assert verdict.endswith("0 (dh A → B), observation 1 (dh B → C) and observation 2 (dh C → A).")


def test_the_advice_on_one_of_two_benchmarks_works(table):
    heights = table.attrs["heights"]
    fixed = {0: heights[0], 1: heights[1] + 0.05}
    result = pp.adjust(table, fixed=fixed)
    assert "one of these" in result.verdict
    assert result.verdict.endswith("the fixed height of 0 and the fixed height of 1.")
    assert "stop fixing it" in result.notes[1]
    assert "exclude" not in result.notes[1]
    with pytest.raises(pp.InputError, match="Stop fixing that point"):
        pp.adjust(table, fixed=fixed, exclude=result.suspects.index)
    assert pp.adjust(table, fixed={0: heights[0]}).suspects.empty
