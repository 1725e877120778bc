"""How often blunders are found, false alarms raised, and true points inside their ellipses."""

import numpy as np
import pandas as pd
import pytest

from perpend.network.adjustment import adjust_network
from perpend.network.analysis import Analysis
from perpend.network.model import Kind, Network, Observations, Points, Role
from perpend.network.reliability import Criteria
from tests.network.surveys import (
    adjusted,
    measured,
    sighted,
    true_points,
    with_error,
)

NETWORKS = 2_000


def random_network(rng, points=100, count=200):
    """Return a levelling network whose true heights are all 0."""
    end = np.append(np.arange(1, points), rng.integers(1, points, count - points + 1))
    start, sigma = np.maximum(end - rng.integers(1, 8, count), 0), rng.uniform(5e-4, 2e-3, count)
    roles = np.zeros((points, 3), np.int8)
    roles[0] = Role.FIXED
    observations = Observations.of(
        start, end=end, kind=Kind.DH, value=rng.normal(0, sigma), sigma=sigma
    )
    return Network(Points(pd.RangeIndex(points), np.zeros((points, 3)), roles), observations)


def analysed(network, *, sigma_known=True):
    outcome = adjust_network(network, np.zeros(len(network.observations), bool))
    return Analysis(outcome, outcome.attempt.solution, Criteria(0.95, sigma_known))


def test_blunders_are_named_first_and_false_alarms_keep_their_level(rng):
    named = baarda = pope = 0
    for _ in range(NETWORKS):
        network = random_network(rng)
        clean = analysed(network)
        baarda += bool(clean.snooping.suspects)
        pope += bool(
            Analysis(clean.outcome, clean.solution, Criteria(0.95, False)).snooping.suspects
        )
        row = rng.choice(np.flatnonzero(clean.reliability.redundancy >= 0.4))
        error = rng.choice([-8, 8]) * network.observations.sigma[row]
        suspects = analysed(with_error(network, row, error)).snooping.suspects
        named += bool(suspects) and suspects[0].hypothesis == row
    assert named >= 0.95 * NETWORKS
    assert baarda / NETWORKS == pytest.approx(0.05, abs=0.015)
    assert pope / NETWORKS == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("sigma", ["apriori", "aposteriori"])
def test_ellipses_hold_the_true_point_as_often_as_they_claim(rng, sigma):
    truth = true_points(rng, 4)
    network = sighted(rng, [Kind.DISTANCE], truth=truth, correlated=True)
    inside, trials = [], 500
    for _ in range(trials):
        result = adjusted(measured(rng, network, truth), sigma=sigma, level=0.9)
        dx, dy = (result.points[["x", "y"]].to_numpy() - truth[:, :2])[2:].T * 1000
        a, b, alpha = result.ellipses[["a_level_mm", "b_level_mm", "alpha"]].to_numpy().T
        turned = (dx + 1j * dy) * np.exp(-1j * alpha * np.pi / 200)
        inside.append((turned.real / a) ** 2 + (turned.imag / b) ** 2 < 1)
    assert np.mean(inside) == pytest.approx(0.9, abs=0.03)
