"""The result object, and options that are refused."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import perpend as pp
from perpend.network.model import Correlations, Kind, Role
from tests.network.surveys import (
    adjusted,
    levelling_table,
    sighted,
    true_points,
    with_points,
    with_values,
)

PLANE = [Kind.DIRECTION, Kind.DISTANCE]


def test_every_figure_and_table_is_an_attribute_and_survives_pickling(rng):
    network = sighted(rng, list(Kind)[:7], truth=true_points(rng), fixed=0, correlated=True)
    result = adjusted(network, between=["P0,P3"], exclude=1)
    copy = pickle.loads(pickle.dumps(result))
    summary = result.summary()
    for table in summary.tables:
        assert table.key == "suspects" or len(table.load())
        pd.testing.assert_frame_equal(table.load(), getattr(copy, table.key))
    for figure in summary.figures:
        assert figure.value == getattr(copy, figure.key)


def test_later_changes_to_the_input_or_a_table_change_nothing(rng):
    table, _ = levelling_table(rng, 10, 20)
    before = table.copy()
    expected, result = pp.adjust(before), pp.adjust(table)
    pd.testing.assert_frame_equal(table, before)
    table.loc[:, ["dh", "sigma_mm"]] = 7.0
    pd.testing.assert_frame_equal(result.observations, expected.observations)
    observations = result.observations
    observations.loc[:, ["observed", "redundancy"]] = 0.0
    assert result.notes == expected.notes
    pd.testing.assert_frame_equal(result.loops, expected.loops)
    pd.testing.assert_frame_equal(result.components, expected.components)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "qr"}, "Choose one of: parametric, condition"),
        ({"sigma": 2.0}, "sigma cannot be 2.0"),
        ({"level": 95}, "level must be"),
        ({"k": -1}, "k must be"),
        ({"exclude": [99]}, "exclude names 99"),
        ({"exclude": range(20)}, "No observation is left"),
        ({"between": [(1, 77)]}, "between names 77"),
        ({"between": [1, 2]}, "pairs of points"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises(pp.InputError, match=message):
        pp.adjust(levelling_table(rng, 10, 20)[0], **options)


def test_the_condition_solver_refuses_a_plane_network(rng):
    with pytest.raises(pp.InputError, match=r"levelling networks only.*direction and distance"):
        adjusted(sighted(rng, PLANE, truth=true_points(rng)), solver="condition")


def test_what_cannot_be_used_is_listed_with_its_reason(rng):
    network = sighted(rng, PLANE, truth=true_points(rng, 4))
    roles, values = network.points.roles.copy(), network.observations.value.copy()
    roles[3], values[0] = Role.UNUSED, np.nan
    result = adjusted(with_points(with_values(network, values), roles=roles))
    reasons = result.dropped["reason"]
    assert "no measured value" in reasons[1]
    assert "only one target" in reasons[2]
    assert reasons.str.contains("neither fixed nor adjusted").sum() == 12
    assert len(result.observations) == 10
    assert sum("left out" in note for note in result.notes) == 3


def test_a_planned_plane_network(rng):
    truth = true_points(rng)
    network = with_points(sighted(rng, PLANE, truth=truth, fixed=0), coordinates=truth)
    unmeasured = with_values(network, np.full(60, np.nan))
    planned = adjusted(unmeasured)
    np.testing.assert_allclose(planned.ellipses, adjusted(network).ellipses, rtol=1e-3)
    np.testing.assert_array_equal(planned.points[["x", "y"]], truth[:, :2])
    with pytest.raises(pp.InputError, match="needs the coordinates of every point"):
        adjusted(with_points(unmeasured, coordinates=truth * np.nan))


def test_an_impossible_covariance_is_refused(rng):
    network = sighted(rng, [Kind.DH], truth=true_points(rng))
    pairs = Correlations(np.array([3, 4]), np.array([4, 5]), np.array([0.9, 0.9]))
    with pytest.raises(pp.InputError, match="observations 4, 5 and 6 is not positive definite"):
        adjusted(replace(network, correlations=pairs))


def test_a_covariance_block_past_the_limit_is_refused(rng, monkeypatch):
    monkeypatch.setattr("perpend.network.weights.LARGEST_BLOCK", 3)
    with pytest.raises(pp.InputError, match="one of 4 that are correlated"):
        adjusted(sighted(rng, [Kind.DH], truth=true_points(rng), correlated=True))
