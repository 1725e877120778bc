"""Every statistic against dense algebra, for fixed and free, plain and correlated networks."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from perpend.network.model import SMALL_UNIT_SIZES, Correlations, Frame, Kind, Role
from tests.network.dense import dense_adjustment
from tests.network.surveys import adjusted, sighted, true_points, with_points

PLANE = [Kind.DIRECTION, Kind.DISTANCE]
# The kinds observed, the number of fixed points, and the datum defect that this leaves.
CASES = {
    "levelling": ([Kind.DH], 1, 0),
    "free levelling": ([Kind.DH], 0, 1),
    "plane": (PLANE, 2, 0),
    "plane on one point": (PLANE, 1, 1),
    "free plane": (PLANE, 0, 3),
    "free directions": ([Kind.DIRECTION], 0, 4),
    "angles on one point": ([Kind.ANGLE], 1, 2),
    "free azimuths beside levelling": ([Kind.AZIMUTH, Kind.DH], 0, 4),
    "free total station": ([Kind.DIRECTION, Kind.SLOPE_DISTANCE, Kind.ZENITH_ANGLE], 0, 4),
    "free vectors": ([Kind.DX, Kind.DY, Kind.DZ], 0, 3),
    "every kind": (list(Kind), 0, 0),
}


def assert_same(result, network):
    dense = dense_adjustment(network, network.points.coordinates)
    assert (result.defect, result.dof) == (dense.defect, dense.dof)
    assert result.chi_square == pytest.approx(dense.sum_of_squares, rel=1e-6)
    for axis, name in enumerate("xyz"):
        if name in result.points:
            assert_allclose(result.points[name], dense.coordinates[:, axis], atol=1e-7, rtol=0)
            sigma = dense.deviations[:, axis] * 1000
            assert_allclose(result.points[f"s{name}_mm"], sigma, rtol=1e-5, atol=1e-6)
    ours, small = result.observations, SMALL_UNIT_SIZES[network.observations.unit]
    assert_allclose(ours["residual"], dense.residual / small, atol=1e-4)
    assert_allclose(ours["redundancy"], dense.redundancy, atol=1e-5)
    assert_allclose(ours["sigma_adjusted"], dense.sigma_adjusted / small, rtol=1e-5, atol=1e-6)
    assert_allclose(ours["standardized"], dense.standardized, atol=1e-5)
    assert_allclose(ours.get("w_test", ours["standardized"]), dense.w, atol=1e-5)
    shift = result.critical_value + stats.norm.ppf(0.8)
    assert_allclose(ours["mdb"], shift * dense.test_deviation / small, rtol=1e-5)
    largest = 1000 * shift * dense.test_deviation * np.abs(dense.shifts).max(axis=0)
    assert (ours["effect_mm"] <= largest * (1 + 1e-5) + 1e-9).all()
    adjusted_sigmas = dense.deviations[dense.deviations > 0]
    in_sigmas = shift * dense.test_deviation * np.abs(dense.shifts) / adjusted_sigmas[:, None]
    assert (in_sigmas.max(axis=0) <= ours["effect_sigmas"] + 1e-4).all()
    if not len(network.correlations):
        hidden = np.maximum(1 / dense.redundancy - 1, 0)
        assert_allclose(ours["effect_sigmas"], shift * np.sqrt(hidden), atol=1e-4)
    if "x" not in result.points:  # In levelling, an error moves its own ends the most.
        assert_allclose(ours["effect_mm"], largest, rtol=1e-6)
    return dense


@pytest.mark.parametrize("correlated", [False, True], ids=["plain", "correlated"])
@pytest.mark.parametrize("case", CASES)
def test_all_statistics(rng, case, correlated):
    kinds, fixed, defect = CASES[case]
    frame = Frame("es", clockwise=False)
    network = sighted(
        rng, kinds, truth=true_points(rng), fixed=fixed, frame=frame, correlated=correlated
    )
    result = adjusted(network)
    assert result.defect == defect
    assert_same(result, network)


def test_a_datum_on_chosen_points(rng):
    network = sighted(rng, [*PLANE, Kind.DH], truth=true_points(rng), fixed=0)
    roles = network.points.roles.copy()
    roles[[0, 2, 3]] = Role.DATUM
    network = with_points(network, roles=roles)
    result = adjusted(network)
    assert_same(result, network)
    assert any("P0, P2 and P3" in note for note in result.notes)


@pytest.mark.parametrize("fixed", [0, 1, 2])
def test_ellipses_and_differences(rng, fixed):
    ring = [(i, (i + step) % 8) for i in range(8) for step in (1, 2, 7)]
    network = sighted(rng, [*PLANE, Kind.DH], truth=true_points(rng, 8), fixed=fixed, pairs=ring)
    result = adjusted(network)
    dense = dense_adjustment(network, network.points.coordinates)

    def covariance(end, start=None):
        rows = np.eye(24).reshape(8, 3, 24)
        signs = rows[int(end[1:])] - (rows[int(start[1:])] if start else 0)
        return signs @ dense.covariance @ signs.T * 1e6

    def assert_ellipse(row, matrix):
        alpha = row["alpha"] * np.pi / 200
        axes = np.array([[np.cos(alpha), -np.sin(alpha)], [np.sin(alpha), np.cos(alpha)]])
        rebuilt = axes @ np.diag([row["a_mm"] ** 2, row["b_mm"] ** 2]) @ axes.T
        assert_allclose(rebuilt, matrix[:2, :2], atol=1e-5)

    assert len(result.ellipses) == 8 - fixed
    assert len(result.relative_ellipses) == 16
    for name, row in result.ellipses.iterrows():
        assert_ellipse(row, covariance(name))
    for _, row in result.relative_ellipses.iterrows():
        assert_ellipse(row, covariance(row["to"], row["from"]))
    for start, end in (("P0", "P4"), ("P3", "P7")):  # No observation joins these.
        row = result.difference(start, end)
        assert_ellipse(row, covariance(end, start))
        assert row["sdh_mm"] == pytest.approx(np.sqrt(covariance(end, start)[2, 2]))


def test_large_blocks_of_correlated_observations_beside_small_ones(rng):
    network = sighted(rng, [Kind.DX, Kind.DY, Kind.DZ, Kind.DISTANCE], truth=true_points(rng))
    first = np.r_[0:50, 53:55, 60:110]
    pairs = Correlations(first, first + 1, rng.uniform(-0.4, 0.4, len(first)))
    network = replace(network, correlations=pairs)
    assert_same(adjusted(network), network)
