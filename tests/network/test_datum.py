"""Free parts, points that are cut off, undetermined or coincident, and poor starts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import perpend as pp
from perpend.network.model import Frame, Kind, Role
from tests.network.surveys import (
    adjusted,
    levelling_table,
    sighted,
    true_points,
    with_error,
    with_points,
)

PLANE = [Kind.DIRECTION, Kind.DISTANCE]
TWO_PARTS = pd.DataFrame({"from": [*"ABAX"], "to": [*"BCCY"], "dh": [1.0, 1.0, 2.003, 5.0]})


def all_pairs(points):
    return [(a, b) for a in points for b in points if a != b]


def test_each_free_part_averages_zero():
    result = pp.adjust(TWO_PARTS)
    assert_allclose(result.points["z"][[*"ABCXY"]], [-1.001, 0, 1.001, -2.5, 2.5], atol=1e-12)
    assert result.defect == 2
    assert "2 unconnected free parts" in result.notes[0]


def test_a_free_network_is_placed_on_the_heights_it_was_given(rng):
    table, _ = levelling_table(rng, 10, 20)
    result = pp.adjust(table, points=pd.DataFrame({"point": [4], "z": [250.0]}))
    assert result.points.loc[4, "z"] == pytest.approx(250, abs=1e-10)
    assert_allclose(result.points["sz_mm"], pp.adjust(table).points["sz_mm"])


def test_one_datum_point_is_as_good_as_fixed(rng):
    table, _ = levelling_table(rng, 10, 20)
    free, fixed = pp.adjust(table, datum=[4]).points, pp.adjust(table, fixed={4: 0.0}).points
    assert_allclose(free[["z", "sz_mm"]], fixed[["z", "sz_mm"]], atol=1e-7)


def test_points_cut_off_from_the_fixed_ones_are_an_error(rng):
    with pytest.raises(pp.InputError, match="heights of X and Y cannot be determined"):
        pp.adjust(TWO_PARTS, fixed={"A": 0.0})
    pairs = all_pairs(range(4)) + all_pairs([4, 5])
    with pytest.raises(pp.InputError, match="positions of P4 and P5 cannot be determined"):
        adjusted(sighted(rng, PLANE, truth=true_points(rng), pairs=pairs))


def test_two_free_plane_parts(rng):
    pairs = all_pairs(range(3)) + all_pairs(range(3, 6))
    network = sighted(rng, PLANE, truth=true_points(rng), pairs=pairs, fixed=0)
    both = adjusted(network)
    first = adjusted(network.keeping(network.observations.start < 3))
    assert both.defect == 6
    assert_allclose(both.points.iloc[:3, :4], first.points.iloc[:3, :4], atol=1e-6, rtol=0)


def test_a_network_of_slope_distances_can_tilt(rng):
    network = sighted(rng, [Kind.SLOPE_DISTANCE], truth=true_points(rng), fixed=0)
    marks = replace(network.observations, target_height=network.observations.instrument_height)
    assert adjusted(replace(network, observations=marks)).defect == 6


def test_too_few_datum_points(rng):
    network = sighted(rng, PLANE, truth=true_points(rng), fixed=0)
    roles = network.points.roles.copy()
    roles[0] = Role.DATUM
    with pytest.raises(pp.InputError, match="datum points are too few"):
        adjusted(with_points(network, roles=roles))


@pytest.mark.parametrize("fixed", [0, 1, 2])
@pytest.mark.parametrize("anchor", [0, 3])
def test_a_point_on_one_distance_is_named_and_changes_nothing(rng, fixed, anchor):
    truth = true_points(rng)
    truth[5] += 5000
    pairs = [*all_pairs(range(5)), (anchor, 5)]
    network = sighted(rng, [Kind.DISTANCE], truth=truth, pairs=pairs, fixed=fixed)
    result, without = adjusted(network), adjusted(network, exclude=[21])
    assert any("leave the position of P5 undetermined" in note for note in result.notes)
    assert list(result.dropped.index) == [21]
    assert result.points.loc["P5", ["x", "y", "sx_mm"]].isna().all()
    pd.testing.assert_frame_equal(result.points, without.points)


def test_the_smaller_side_of_a_hinge_is_undetermined(rng):
    pairs = all_pairs(range(7)) + all_pairs(range(6, 9))
    result = adjusted(
        sighted(rng, [Kind.DISTANCE], truth=true_points(rng, 9), pairs=pairs, fixed=0)
    )
    assert list(result.points.index[result.points["x"].isna()]) == ["P7", "P8"]


def test_an_error_if_nothing_is_determined(rng):
    network = sighted(rng, [Kind.DISTANCE], truth=true_points(rng, 4), pairs=[(0, 2), (1, 3)])
    with pytest.raises(pp.InputError, match="do not determine P2 and P3"):
        adjusted(network)


def test_a_sight_between_coincident_points_is_refused(rng):
    network = sighted(rng, PLANE, truth=true_points(rng))
    coordinates = network.points.coordinates.copy()
    coordinates[4] = coordinates[2]
    with pytest.raises(pp.InputError, match="coincide: P2 with P4"):
        adjusted(with_points(network, coordinates=coordinates))


def test_one_mark_under_two_names_is_noted(rng):
    truth = true_points(rng)
    truth[5] = truth[4]
    pairs = [pair for pair in all_pairs(range(6)) if set(pair) != {4, 5}]
    notes = adjusted(sighted(rng, PLANE, truth=truth, pairs=pairs)).notes
    assert any("coincide" in note and "P4 with P5" in note for note in notes)


@pytest.mark.parametrize("spread", [30, 300])
def test_poor_approximations_still_lead_to_the_solution(rng, spread):
    truth = true_points(rng)
    network = sighted(rng, PLANE, truth=truth)
    expected = adjusted(network).points
    for _ in range(10):
        start = truth + (network.points.roles == Role.FREE) * rng.normal(0, spread, truth.shape)
        found = adjusted(with_points(network, coordinates=start)).points
        assert_allclose(found[["x", "y"]], expected[["x", "y"]], atol=1e-6, rtol=0)


@pytest.mark.parametrize(("fixed", "approximate"), [(0, True), (2, True), (3, False)])
def test_swapped_axes_are_refused_not_mirrored(rng, fixed, approximate):
    network = sighted(rng, PLANE, truth=true_points(rng), fixed=fixed, frame=Frame("en"))
    if not approximate:
        network.points.coordinates[fixed:] = np.nan
    with pytest.raises(pp.InputError, match=r"mirror image .*set axes to en"):
        adjusted(replace(network, frame=Frame("ne")))


def test_an_iteration_that_does_not_settle_says_why(rng, monkeypatch):
    monkeypatch.setattr("perpend.network.solve.MOST_ITERATIONS", 3)
    network = with_error(sighted(rng, PLANE, truth=true_points(rng)), [40, 50], [500, 400])
    with pytest.raises(pp.InputError, match=r"still move by .* observations 41 \(at P2"):
        adjusted(network)


def test_one_value_that_prevents_a_solution_is_named(rng, monkeypatch):
    monkeypatch.setattr("perpend.network.solve.MOST_ITERATIONS", 6)
    network = sighted(rng, PLANE, truth=true_points(rng), fixed=3)
    spoilt = with_error(network, 7, np.pi)
    with pytest.raises(pp.InputError, match=r"Observation 8 \(direction P1 → P3\).*half a turn"):
        adjusted(spoilt)
    result, without = adjusted(spoilt, robust=True), adjusted(spoilt, exclude=8)
    assert list(result.suspects.index) == [8]
    assert_allclose(result.points[["x", "y"]], without.points[["x", "y"]], atol=1e-6, rtol=0)

    coordinates = network.points.coordinates.copy()
    coordinates[1, 1] += 300
    with pytest.raises(pp.InputError, match=r"The fixed y of P1 is probably (300.0|299.9)"):
        adjusted(with_points(network, coordinates=coordinates))


def test_weights_too_far_apart_are_not_called_undetermined():
    table = TWO_PARTS.head(3).assign(sigma_mm=[1e3, 1e-6, 1e3])
    with pytest.raises(pp.InputError, match="too far apart to compute with: observation 1 "):
        pp.adjust(table, fixed={"A": 0.0})


def test_gon_taken_for_degrees_is_not_blamed_on_the_deviations(examples):
    table = pd.read_csv(examples / "site-observations.csv").replace({"unit": {"gon": "deg"}})
    result = pp.adjust(table, points=examples / "site-points.csv")
    assert "do not fit together" in result.verdict
    assert "Check the units" in result.notes[0]
