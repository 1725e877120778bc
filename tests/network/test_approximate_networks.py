"""Approximate coordinates in whole networks: growth, mirror images and blunders."""

import numpy as np
import pytest

from perpend.network.approximate import approximate
from perpend.network.model import Kind
from tests.network.sketched_surveys import both_ways, error, lattice, survey, with_blunder


def network_of(design, side, known):
    truth, lines = lattice(side, {"traverses": 0, "distances": 2}.get(design, 1))
    sights = {
        "traverses": {"direction": both_ways(lines), "distance": lines},
        "directions": {"direction": both_ways(lines)},
        "distances": {"distance": lines},
        "triangles": {"distance": lines},
    }
    corners = [0, side - 1, side * side - 1]
    return survey(truth, {"near": [0, 1, side], "far": corners}[known], **sights[design]), truth


@pytest.mark.parametrize("known", ["near", "far"])
@pytest.mark.parametrize("design", ["traverses", "directions", "distances"])
def test_a_large_grid_does_not_drift(design, known):
    assert error(*network_of(design, 32, known)) < (1 if known == "near" else 0.1)


@pytest.mark.parametrize("known", ["near", "far"])
def test_triangles_of_distances_are_unfolded(known):
    network, truth = network_of("triangles", 9, known)
    found = approximate(network)
    assert abs(found.coordinates[:, :2] - truth).max() < 0.5
    # Only a corner with two distances could be folded over.
    assert list(found.mirrored) == ([8, 72] if known == "near" else [72])


@pytest.mark.parametrize("design", ["traverses", "directions", "distances"])
def test_any_one_blunder_is_outvoted(design):
    network, truth = network_of(design, 4, "far")
    seen = network.observations
    # Nothing tells which sight is wrong at the corner that is not fixed.
    for row in np.flatnonzero((seen.start != 12) & (seen.end != 12))[::3]:
        size = 30 if seen.kind[row] == Kind.DISTANCE else 0.7
        found = approximate(with_blunder(network, row, size))
        assert abs(found.coordinates[:, :2] - truth).max() < 0.1, row


def test_a_blunder_in_a_traverse_is_found_by_its_closure():
    truth = [(0, -90), (0, 0), (110, 20), (190, 95), (300, 60), (340, -70), (450, -20), (500, 90)]
    legs = [(point, point + 1) for point in range(7)]
    network = survey(truth, [0, 1, 6, 7], direction=both_ways(legs), distance=legs[1:-1])
    for row in (1, 2, 4, 9, 14, 16):
        assert error(with_blunder(network, row, 20 if row > 13 else 1), truth) < 0.05


@pytest.mark.parametrize("design", ["traverses", "directions", "distances"])
def test_rough_given_coordinates_do_not_spoil_the_rest(design, rng):
    network, truth = network_of(design, 8, "far")
    rough = rng.choice(np.arange(8, 63), 25, replace=False)
    network.points.coordinates[rough, :2] = truth[rough] + rng.uniform(-4, 4, (25, 2))
    assert error(network, truth) < 4


def test_a_blunder_in_levelling_is_outvoted(rng):
    plan, lines = lattice(5, 1)
    truth = np.c_[plan, rng.uniform(0, 50, 25)]
    found = approximate(with_blunder(survey(truth, [0], dh=lines), 9, 100))
    assert abs(found.coordinates[:, 2] - truth[:, 2]).max() < 0.05
    assert np.isnan(found.coordinates[1:, :2]).all()
