"""Levelling through the public verb: the textbook triangle, both solvers, loops and plans."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import perpend as pp
from tests.network.surveys import levelling_table

SOLVERS = ["parametric", "condition"]


def triangle(direct=1.896, **columns):
    ends = {"from": ["Rp", "B", "Rp"], "to": ["B", "C", "C"]}
    return pd.DataFrame({**ends, "dh": [1.250, 0.640, direct], **columns})


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_triangle(solver):
    result = pp.adjust(triangle(), fixed={"Rp": 100.0}, solver=solver)
    assert_allclose(result.points["z"], [100.0, 101.252, 101.894], atol=1e-12, rtol=0)
    assert_allclose(result.observations["residual"], [2, 2, -2])
    assert_allclose(result.observations["redundancy"], 1 / 3)
    assert (result.dof, result.defect, result.sigma0) == (1, 0, pytest.approx(np.sqrt(12)))
    assert_allclose(result.points["sz_mm"], np.sqrt([0, 8, 8]))
    assert list(result.loop_observations["sign"]) == [1, 1, -1]
    assert result.loops.loc[1, "misclosure_mm"] == pytest.approx(-6)
    assert result.notes == ()

    other = pp.adjust(triangle(1.881), fixed={"Rp": 100.0}, solver=solver)
    assert other.observations["residual"].iloc[0] == pytest.approx(-3)


def several_parts(rng):
    """Return three parts, each with parallel runs and a spur, and two fixed points in each."""
    tables, fixed = [], {}
    for part in "ABC":
        points = rng.integers(4, 40)
        table, heights = levelling_table(rng, points, points + rng.integers(0, 30))
        again = table.sample(3, random_state=0).assign(dh=lambda t: t["dh"] + 0.001)
        spur = pd.DataFrame({"from": [1, 100], "to": [100, 101], "dh": 0.5, "sigma_mm": 1.0})
        table = pd.concat([table, again, spur])
        tables.append(
            table.assign(**{end: part + table[end].astype(str) for end in ("from", "to")})
        )
        fixed |= {f"{part}{point}": heights[point] for point in (0, points - 1)}
    return pd.concat(tables, ignore_index=True), fixed


@pytest.mark.parametrize("datum", ["fixed", "control", "free"])
@pytest.mark.parametrize("seed", range(10))
def test_the_two_solvers_agree(seed, datum):
    table, fixed = several_parts(np.random.default_rng(seed))
    options = {
        "fixed": {"fixed": fixed},
        "control": {"control": {name: (height, 2.0) for name, height in fixed.items()}},
        "free": {},
    }[datum]
    one, other = (pp.adjust(table, solver=solver, **options) for solver in SOLVERS)
    assert_allclose(one.points["z"], other.points["z"], atol=1e-9, rtol=0)
    assert_allclose(one.observations["residual"], other.observations["residual"], atol=1e-6)
    assert one.observations["redundancy"].sum() == pytest.approx(one.dof, abs=1e-9)
    assert len(one.loops) == one.dof
    assert one.defect == (3 if datum == "free" else 0)


def test_the_condition_solver_uses_the_correlates(monkeypatch):
    monkeypatch.setattr("perpend.network.condition.corrections", lambda *_: np.array([6e-3, 0, 0]))
    result = pp.adjust(triangle(), fixed={"Rp": 100.0}, solver="condition")
    assert_allclose(result.points["z"], [100, 101.256, 101.896])


@pytest.mark.parametrize(("k", "passed"), [(3.0, True), (2.9, False)])
def test_loops_are_judged_against_k_root_length(k, passed):
    result = pp.adjust(triangle(length_km=[1.0, 1.0, 2.0]), fixed={"Rp": 100.0}, k=k)
    loop = result.loops.loc[1]
    assert (loop["length_km"], loop["passed"]) == (4.0, passed)
    assert loop["tolerance_mm"] == pytest.approx(2 * k)
    assert any("Loop 1" in note for note in result.notes) != passed


def test_the_default_tolerance_is_three_deviations():
    by_length = pp.adjust(triangle(length_km=[1.0, 1.0, 2.0]), sigma_km=2.0)
    assert (by_length.k, by_length.loops.loc[1, "tolerance_mm"]) == (6.0, pytest.approx(12))
    stated = pp.adjust(triangle(sigma_mm=[1.0, 2.0, 2.0]))
    assert stated.loops.loc[1, "tolerance_mm"] == pytest.approx(9)
    assert pp.adjust(triangle()).loops.loc[1, "passed"] is pd.NA


def test_any_height_difference(rng):
    table, _ = levelling_table(rng, 30, 50)
    held_at_3 = pp.adjust(table, fixed={3: 0.0}).points.loc[28]
    for options in ({}, {"fixed": {10: 50.0}}):
        result = pp.adjust(table, between=[(3, 28)], **options)
        assert_allclose(result.height_difference(3, 28), held_at_3[["z", "sz_mm"]].astype(float))
        assert result.differences.loc[0, "sdh_mm"] == pytest.approx(held_at_3["sz_mm"])


def test_no_height_difference_between_free_parts(rng):
    table, fixed = several_parts(rng)
    assert pp.adjust(table, fixed=fixed).height_difference("A1", "B1").sigma_mm > 0
    with pytest.raises(pp.InputError, match="A1 and B1"):
        pp.adjust(table).height_difference("A1", "B1")


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_planned_network_gets_the_precision_of_the_measured_one(rng, solver):
    table, _ = levelling_table(rng, 20, 35)
    measured = pp.adjust(table, fixed={0: 1.0})
    planned = pp.adjust(table.drop(columns="dh"), fixed={0: 1.0}, solver=solver)
    assert_allclose(planned.points["sz_mm"], measured.points["sz_mm"])
    assert_allclose(planned.observations["mdb"], measured.observations["mdb"])
    assert planned.points["z"].count() == 1
    assert planned.observations["residual"].isna().all()
    assert np.isnan(planned.sigma0)
    assert "predictions" in repr(planned)


def test_unchecked_observations_are_named():
    spur = pd.DataFrame({"from": ["C"], "to": ["D"], "dh": [0.3]}, index=[7])
    result = pp.adjust(pd.concat([triangle(), spur]), fixed={"Rp": 100.0})
    assert result.observations.loc[7, "redundancy"] == 0
    assert result.observations.loc[7, ["standardized", "mdb"]].isna().all()
    assert result.notes[0].startswith("Nothing checks observation 7")


def test_without_redundancy_the_scale_is_a_priori():
    result = pp.adjust(triangle(sigma_mm=2.0).head(2), fixed={"Rp": 0.0}, sigma="aposteriori")
    assert (result.basis, result.test_passed) == ("apriori", None)
    assert_allclose(result.points["sz_mm"], [0, 2, np.sqrt(8)])
    assert "checks nothing" in result.verdict


def test_a_network_with_no_unknowns_is_still_tested():
    result = pp.adjust(triangle(sigma_mm=2.0), fixed={"Rp": 100.0, "B": 101.25, "C": 101.89})
    assert_allclose(result.observations["residual"], [0, 0, -6], atol=1e-9)
    assert_allclose(result.observations["redundancy"], 1)
    assert list(result.suspects.index) == [2]


def test_loops_that_fail_by_chance_are_noted_but_do_not_worry_the_verdict(rng):
    table = pd.DataFrame({"from": np.repeat(np.arange(2000), 2), "length_km": 1.0})
    table = table.assign(to=table["from"] + 1, dh=rng.normal(0, 1e-3, 4000))
    result = pp.adjust(table, level=0.9999)
    assert result.verdict == "No blunder was found."
    assert "would by chance" in result.notes[0]
    assert "loops fail" in pp.adjust(table, level=0.9999, k=3).verdict
