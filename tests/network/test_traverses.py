"""Placing a total station's survey all at once."""

import numpy as np
import pytest

from perpend.network.approximate import is_confirmed
from perpend.network.approximate.potentials import potentials
from perpend.network.approximate.sights import plane_sights
from perpend.network.approximate.traverses import traversed
from perpend.network.model import Frame
from tests.network.sketched_surveys import both_ways, error, lattice, survey, with_blunder


def at_once(network, free=False):
    x, y, _ = network.points.coordinates.T
    sights = plane_sights(network, np.full(len(network.observations), np.nan))
    return traversed(sights, x + 1j * y, free=free)


def grid(known, side=8, **options):
    truth, lines = lattice(side, 0)
    return survey(truth, known, direction=both_ways(lines), distance=lines, **options), truth


@pytest.mark.parametrize("known", [[0, 1], [0, 7, 63]])
def test_a_grid_is_turned_onto_its_control(known):
    network, truth = grid(known)
    assert abs(at_once(network) - truth @ [1, 1j]).max() < 0.05


def test_a_free_grid_keeps_its_shape():
    network, truth = grid([])
    assert np.isnan(at_once(network)).all()
    found, true = at_once(network, free=True), truth @ [1, 1j]
    assert abs(abs(found - found[:, None]) - abs(true - true[:, None])).max() < 0.05


def test_polar_points_are_oriented_by_a_backsight_without_a_distance(rng):
    truth = rng.uniform(-300, 300, (20, 2))
    sights = [(0, point) for point in range(1, 19)]
    found = at_once(survey(truth, [0, 1], direction=sights, distance=sights[1:]))
    assert abs(found[:19] - truth[:19] @ [1, 1j]).max() < 0.03
    assert np.isnan(found[19])


@pytest.mark.parametrize(("row", "size"), [(25, 0.8), (140, -2.0), (250, 30.0)])
def test_a_blunder_is_outvoted(row, size):
    network, truth = grid([0, 7, 63])
    assert abs(at_once(with_blunder(network, row, size)) - truth @ [1, 1j]).max() < 0.1


def test_a_long_traverse_does_not_put_its_misclosure_on_a_leg_measured_once():
    start, held = np.repeat(np.arange(500), 2)[1:], np.arange(501) % 500 == 0
    found = potentials(start, start + 1, np.full(999, 0.05), np.zeros(501), held, 0.01)
    assert abs(np.diff(found) - 0.05).max() < 0.11


def test_a_blunder_that_nothing_outvotes_places_nothing():
    truth = [(0, -90), (0, 0), (110, 20), (190, 95), (300, 60), (340, -70), (450, -20)]
    legs = [(point, point + 1) for point in range(6)]
    network = survey(truth, [0, 1, 5, 6], direction=both_ways(legs), distance=legs)
    assert not np.isnan(at_once(network)).any()
    assert np.isnan(at_once(with_blunder(network, 3, 0.5))[2:5]).all()


@pytest.mark.parametrize("frame", [Frame(), Frame("en")])
def test_points_that_no_leg_reaches_are_drawn_afterwards(frame):
    truth, lines = lattice(17, 0)
    truth = np.vstack([truth, [-200, 300]])
    directions = [*both_ways(lines), (0, 289), (9, 289)]
    assert error(survey(truth, [0, 16], frame, direction=directions, distance=lines), truth) < 0.1


def test_a_start_is_confirmed_despite_a_blunder_but_not_with_a_misplaced_point():
    network, truth = grid([0, 1])
    coordinates = np.pad(truth, [(0, 0), (0, 1)])
    assert is_confirmed(with_blunder(network, 25, 1.0), coordinates)
    coordinates[20, 0] += 30
    assert not is_confirmed(network, coordinates)
