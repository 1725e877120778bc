"""GNU Gama's test networks, at the tolerances to which an independent solution matches it."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import perpend as pp
from perpend.api.adjust.sources import read_survey
from perpend.network.model import SMALL_UNIT_SIZES
from tests.network.dense import dense_adjustment

FOLDER = Path(os.environ.get("PERPEND_REFERENCE_DATA", "no folder")) / "gama"
NAMES = sorted(path.stem for path in FOLDER.glob("*.gkf")) or ["none"]
# Gama turns y over without turning its covariances.
WRONG_IN_GAMA = "krumm-3d-Ghilani_GNSS_Baselines"
# Gama drops this observation without a word.
DROPPED_BY_GAMA = {"tst-tetrahedron-1": [33]}
IN_GAMAS_UNIT = {"mm": 1.0, "cc": 1.0, "arcsec": 1 / 0.324}


@pytest.fixture(scope="module", params=NAMES)
def case(request, reference):
    path = reference / "gama" / f"{request.param}.gkf"
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    return path, pp.adjust(path, exclude=DROPPED_BY_GAMA.get(path.stem)), expected


def scaled_by_noise(expected):
    """Where the data are exact, whatever is scaled by σ̂₀ is rounding."""
    ratio = expected["sigma0_aposteriori"] / expected["sigma0_apriori"]
    return expected["sigma0_used"] == "aposteriori" and ratio < 1e-6


def turns_apart(these, those, turn):
    return np.abs((np.asarray(these) - those + turn / 2) % turn - turn / 2)


def test_sizes_and_the_sum_of_squares(case):
    path, result, expected = case
    ours = len(result.observations), result.unknowns, result.defect, result.dof
    assert ours == tuple(expected[key] for key in ("equations", "unknowns", "defect", "dof"))
    assert len(result.observations) + len(result.dropped) == expected["observations_in_file"]
    assert result.sigma0_apriori == expected["sigma0_apriori"]
    if result.dof:
        squares = 13.5145 if path.stem == WRONG_IN_GAMA else expected["sum_of_squares"]
        assert result.sigma0**2 * result.dof == pytest.approx(squares, rel=1e-3, abs=1e-9)
        assert result.basis == expected["sigma0_used"]
        test, bounds = expected["global_test"], [result.sigma0_lower, result.sigma0_upper]
        assert result.test_passed == test["passed"]
        assert_allclose(
            np.divide(bounds, result.sigma0_apriori), [test["lower"], test["upper"]], atol=6e-4
        )


def test_points_and_ellipses(case):
    path, result, expected = case
    wrong = path.stem == WRONG_IN_GAMA
    for point in expected["fixed"] + expected["points"]:
        ours = result.points.loc[point["id"]]
        for axis in set("xyz") & set(point) & set(ours.index):
            assert ours[axis] == pytest.approx(point[axis], abs=5e-5 if wrong else 2e-6, rel=0)
        if wrong or scaled_by_noise(expected):
            continue
        for column in {"sx_mm", "sy_mm", "sz_mm"} & set(point):
            assert ours[column] == pytest.approx(point[column], rel=1e-3, abs=1e-5)
        if theirs := point.get("ellipse"):
            a, b, alpha = result.ellipses.loc[point["id"], ["a_mm", "b_mm", "alpha"]]
            assert_allclose([a, b], [theirs["a_mm"], theirs["b_mm"]], rtol=1e-3, atol=1e-3 * a)
            gon = alpha / (0.9 if result.angle_unit == "deg" else 1)
            assert turns_apart(gon, theirs["alpha_gon"], 200) * (a - b) / a < 0.01


def test_orientations(case):
    _, result, expected = case
    ours, theirs = result.orientations, pd.DataFrame(expected["orientations"])
    assert len(ours) == len(theirs)
    if len(ours):
        assert list(ours["station"]) == list(theirs["station"])
        gon = ours["orientation"] / np.where(ours["unit"] == "deg", 0.9, 1)
        assert turns_apart(gon, theirs["value_gon"].to_numpy(), 400).max() < 3e-6
        if not scaled_by_noise(expected):
            cc = ours["sigma"] * [IN_GAMAS_UNIT[unit] for unit in ours["sigma_unit"]]
            assert_allclose(cc, theirs["stdev_cc"], rtol=1e-3)


def test_observations(case):
    path, result, expected = case
    ours, theirs = result.observations, pd.DataFrame(expected["observations"])
    factor = np.array([IN_GAMAS_UNIT[unit] for unit in ours["residual_unit"]])
    allowed = 0.05 if path.stem == WRONG_IN_GAMA else 0.02
    assert_allclose(ours["residual"] * factor, theirs["residual"], atol=allowed, rtol=0)
    if expected["correlated"]:
        return
    assert_allclose(ours["redundancy"], theirs["redundancy"], atol=1e-3, rtol=0)
    if not scaled_by_noise(expected):
        assert_allclose(
            ours["sigma_adjusted"] * factor, theirs["stdev_adjusted"], rtol=1e-3, atol=1e-5
        )
        tested = theirs["std_residual"].notna().to_numpy()
        sizes = theirs["std_residual"][tested].astype(float)
        assert_allclose(ours["standardized"][tested].abs(), sizes, atol=5e-3, rtol=0)


def test_against_dense_algebra_where_gama_is_no_authority(reference):
    compared = 0
    for path in sorted((reference / "gama").glob("*.gkf")):
        if not json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))["correlated"]:
            continue
        result, network = pp.adjust(path, sigma="apriori"), read_survey(path).network
        found = result.points.reindex(columns=list("xyz")).to_numpy()
        given = network.points.coordinates
        dense = dense_adjustment(network, np.where(np.isnan(given), found, given))
        ours, small = result.observations, SMALL_UNIT_SIZES[network.observations.unit]
        deviations = result.points.reindex(columns=["sx_mm", "sy_mm", "sz_mm"]).fillna(0)
        used = ~np.isnan(found)
        assert_allclose(found[used], dense.coordinates[used], atol=2e-6, rtol=0)
        assert_allclose(deviations, dense.deviations * 1000, rtol=1e-3, atol=1e-5)
        assert_allclose(ours["residual"], dense.residual / small, atol=0.02, rtol=0)
        assert_allclose(ours["redundancy"], dense.redundancy, atol=1e-3, rtol=0)
        assert_allclose(ours["sigma_adjusted"], dense.sigma_adjusted / small, rtol=1e-3, atol=1e-5)
        checked = ours["standardized"].notna().to_numpy()
        assert_allclose(ours["standardized"][checked], dense.standardized[checked], atol=5e-3)
        compared += 1
    assert compared >= 11


def test_the_observation_that_gama_drops_is_kept_and_named(reference):
    result = pp.adjust(reference / "gama" / "tst-tetrahedron-1.gkf")
    assert len(result.observations) == 41
    assert result.suspects.index[0] == 33
    assert result.suspects["blunder"].iloc[0] == pytest.approx(1.5e6, abs=50)
