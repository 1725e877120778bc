"""Variance components and robust weights."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import perpend as pp
from perpend.network.model import Kind
from tests.network.surveys import adjusted, levelling_table, sighted, true_points, with_error

PLANE = [Kind.DIRECTION, Kind.DISTANCE]


def test_variance_components_find_the_true_deviations(rng):
    network = sighted(rng, PLANE, truth=true_points(rng, 25))
    sigma = network.observations.sigma * np.where(network.observations.unit, 1 / 3, 2)
    misjudged = replace(network, observations=replace(network.observations, sigma=sigma))
    plain, result = adjusted(misjudged), adjusted(misjudged, variance_components=True)
    assert plain.components["redundancy"].sum() == pytest.approx(plain.dof)
    assert_allclose(result.components["applied"][["direction", "distance"]], [3, 0.5], rtol=0.1)
    assert_allclose(result.components["ratio"], result.components["applied"], rtol=1e-3)
    assert result.sigma0 == pytest.approx(1, abs=1e-3)
    from_truth = adjusted(network, variance_components=True)
    assert_allclose(result.points["sx_mm"], from_truth.points["sx_mm"], rtol=1e-3)


def test_a_kind_with_little_redundancy_keeps_its_deviations(rng):
    network = sighted(rng, [*PLANE, Kind.AZIMUTH], truth=true_points(rng))
    result = adjusted(network.keeping(np.arange(90) < 61), variance_components=True)
    assert result.components.loc["azimuth", "applied"] == 1


@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize("sigma", ["apriori", "aposteriori"])
def test_robust_weights_give_nearly_the_result_without_the_blunders(rng, sigma, correlated):
    network = sighted(rng, PLANE, truth=true_points(rng), correlated=correlated)
    spoilt = with_error(with_error(network, 45, 30.0), 12, 5e-4)
    result = adjusted(spoilt, robust=True, sigma=sigma)
    without = adjusted(spoilt, exclude=[13, 46])
    assert_allclose(result.points[["x", "y"]], without.points[["x", "y"]], atol=1e-4, rtol=0)
    assert list(result.observations.query("weight < 0.5").index) == [13, 46]
    assert list(result.suspects.index[:2]) == [46, 13]
    assert any("weight from observations 13 and 46" in note for note in result.notes)


def test_robust_weights_leave_clean_data_alone(rng):
    table, _ = levelling_table(rng, 30, 60)
    assert_allclose(pp.adjust(table, robust=True).points["z"], pp.adjust(table).points["z"])


def test_more_blunders_than_the_search_lists_all_lose_their_weight(rng):
    table, _ = levelling_table(rng, 300, 2400)
    wrong = table.index[600::20]
    table.loc[wrong, "dh"] += np.geomspace(0.03, 1, len(wrong))
    result = pp.adjust(table, robust=True, sigma="aposteriori")
    assert result.observations.loc[wrong, "weight"].max() < 0.05
    assert result.sigma0 == pytest.approx(1, abs=0.1)
