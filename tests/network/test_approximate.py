"""The classical constructions, each from invented true coordinates."""

from itertools import combinations, permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from perpend.network.approximate import approximate
from perpend.network.model import Frame
from tests.network.sketched_surveys import both_ways, error, shape_error, survey
from tests.network.surveys import adjusted

SITE = np.array(
    [(0, 0, 10), (420, 30, 35), (380, 510, 2), (-40, 460, 90), (150, 170, 55), (270, 320, 21)]
) + np.array([5_400_000, 650_000, 300])
PLAN = SITE[:, :2]
PATH = [(0, 4), (4, 5), (5, 2)]

# Points 4 and 5 are new.
PLANE_CASES = {
    "polar": {"direction": [(0, 1), (0, 4), (0, 5)], "distance": [(0, 4), (5, 0)]},
    "intersection": {"direction": [(a, b) for a in (0, 1) for b in (3, 4, 5)]},
    "resection": {"direction": [(a, b) for a in (4, 5) for b in (0, 1, 3)]},
    "resection by angles": {"angle": [(4, 1, 0), (4, 3, 1), (5, 1, 0), (5, 3, 2), (5, 2, 1)]},
    "side intersection": {"angle": [(0, 4, 1), (4, 1, 0), (0, 5, 1), (5, 0, 1)]},
    "free station": {
        "direction": [(4, 0), (4, 1), (4, 5)],
        "distance": [(4, 0), (4, 1), (4, 5)],
    },
    "trilateration": {"distance": [(a, b) for a in (4, 5) for b in (0, 1, 3)]},
    "trilateration settled together": {"distance": [(4, 0), (4, 1), (5, 2), (5, 3), (4, 5)]},
    "azimuths": {"azimuth": [(0, 4), (4, 1), (5, 4)], "distance": [(4, 5)]},
    "oriented traverse": {"angle": [(0, 4, 1), (4, 5, 0)], "distance": PATH[:2]},
    "unoriented traverse": {"direction": both_ways(PATH), "distance": PATH},
    "azimuth far from control": {"angle": [(4, 5, 0)], "azimuth": [(4, 5)], "distance": PATH[:2]},
    "Hansen's problem": {"direction": [(4, 3), (4, 1), (4, 5), (5, 3), (5, 1), (5, 4)]},
    "Marek's problem": {"direction": [(4, 0), (4, 1), (4, 5), (5, 2), (5, 3), (5, 4)]},
    "vectors": {"dx": [(0, 4), (5, 4)], "dy": [(0, 4), (5, 4)]},
}
SPATIAL_CASES = {
    "total station": {
        "direction": [(0, 1), (0, 4), (4, 0), (4, 5)],
        "slope_distance": PATH[:2],
        "zenith_angle": PATH[:2],
    },
    "theodolites": {
        "direction": [(a, b) for a in (0, 1) for b in (3, 4, 5)],
        "zenith_angle": [(0, 4), (5, 1)],
    },
    "levelled slopes": {"dh": PATH, "slope_distance": [(a, b) for a in (4, 5) for b in (0, 1, 3)]},
    "slopes alone": {"slope_distance": [(a, b) for a in (4, 5) for b in range(4)]},
    "slopes settled together": {
        "slope_distance": [(4, 0), (4, 1), (4, 3), (5, 1), (5, 2), (5, 3), (4, 5)]
    },
    "heights from slopes": {
        "direction": [(a, b) for a in (0, 1) for b in (3, 4, 5)],
        "slope_distance": [(4, 0), (4, 1), (5, 2), (5, 3)],
    },
    "vectors": {"dx": PATH, "dy": PATH, "dz": PATH},
}


@pytest.mark.parametrize("frame", [Frame(), Frame("en"), Frame("sw", False), Frame("ws", False)])
@pytest.mark.parametrize("case", PLANE_CASES)
def test_plane_constructions(case, frame):
    assert error(survey(PLAN, [0, 1, 2, 3], frame, **PLANE_CASES[case]), PLAN) < 0.05


@pytest.mark.parametrize("case", SPATIAL_CASES)
def test_spatial_constructions(case):
    assert error(survey(SITE, [0, 1, 2, 3], **SPATIAL_CASES[case]), SITE) < 0.1


def test_a_station_on_the_line_between_two_targets():
    truth = [(0, 0), (200, 0), (90, 150), (70, 0)]
    assert error(survey(truth, [0, 1, 2], direction=[(3, 0), (3, 1), (3, 2)]), truth) < 0.02


def test_a_vertical_vector():
    truth = [(5, 5, 0), (5, 5, 30)]
    assert error(survey(truth, [0], dx=[(0, 1)], dy=[(0, 1)], dz=[(0, 1)]), truth) < 0.01


def test_two_distances_leave_a_mirror_image_with_what_hangs_on_it():
    network = survey(
        PLAN, [0, 1, 2, 3], distance=[(4, 0), (4, 1), (4, 5)], direction=[(4, 0), (4, 5)]
    )
    found = approximate(network)
    assert list(found.mirrored) == [4, 5]
    result = adjusted(network)
    assert "2 points could lie elsewhere" in result.verdict
    assert "P4 and P5" in result.notes[0]
    lengths = np.linalg.norm(found.coordinates[[0, 1, 5], :2] - found.coordinates[4, :2], axis=1)
    assert_allclose(lengths, network.observations.value[:3], atol=0.01)


def test_a_ray_that_cuts_a_circle_twice():
    truth = [(0, 0), (300, 40), (400, 0)]
    found = approximate(survey(truth, [0, 1], direction=[(0, 1), (0, 2)], distance=[(1, 2)]))
    assert list(found.mirrored) == [2]


def test_three_slope_distances_leave_a_mirror_image_and_take_the_upper():
    found = approximate(survey(SITE[:5], [0, 1, 2, 3], slope_distance=[(4, 0), (4, 1), (4, 2)]))
    assert list(found.mirrored) == [4]
    assert_allclose(found.coordinates, SITE[:5], atol=0.1, rtol=0)


@pytest.mark.parametrize(
    "lines",
    [
        {"distance": [(0, 4), (4, 5)]},
        {"direction": [(0, 1), (0, 4), (5, 0), (5, 1)]},
        {"direction": both_ways([(4, 5)]), "distance": [(4, 5)]},
        {"dh": [(4, 5)]},
    ],
)
def test_points_that_cannot_be_placed_are_returned(lines):
    tied = {"distance": [(0, 1), *lines.get("distance", [])]}
    network = survey(SITE, [0, 1, 2, 3], **(lines | tied))
    given = network.points.coordinates.copy()
    found = approximate(network)
    assert list(found.unplaced) == [4, 5]
    np.testing.assert_array_equal(found.coordinates, given)
    np.testing.assert_array_equal(network.points.coordinates, given)


@pytest.mark.parametrize("known", [[], [2]])
def test_free_networks_get_their_shape(known):
    every, pairs = list(permutations(range(6), 2)), list(combinations(range(6), 2))
    angles = approximate(survey(PLAN, known, direction=every, distance=[(3, 5)]))
    assert shape_error(angles, PLAN) < 0.1
    assert not len(angles.mirrored)

    lengths = approximate(survey(PLAN, known, distance=pairs))
    assert shape_error(lengths, PLAN) < 0.05
    assert len(lengths.mirrored)

    station = [(2, point) for point in (0, 1, 3, 4, 5)]
    polar = survey(SITE, known, direction=station, slope_distance=station, zenith_angle=station)
    assert shape_error(approximate(polar), SITE) < 0.05
    assert shape_error(approximate(survey(SITE, known, slope_distance=pairs)), SITE) < 2


def test_a_free_network_of_vectors_keeps_its_bearings():
    found = approximate(survey(SITE, [], dx=PATH, dy=PATH, dz=PATH)).coordinates[[0, 4, 5, 2]]
    assert_allclose(np.diff(found, axis=0), np.diff(SITE[[0, 4, 5, 2]], axis=0), atol=0.01)


def test_a_group_with_two_free_parameters_is_placed():
    truth = [(0, 0), (500, 40), (560, 480), (30, 520), (150, 160), (380, 190), (270, 370)]
    ring = [(4, 5), (5, 6), (6, 4)]
    ties = [(4, 0), (5, 1), (6, 2), (6, 3), (4, 3)]
    assert error(survey(truth, [0, 1, 2, 3], direction=[*both_ways(ring), *ties]), truth) < 0.1


def test_a_group_that_closes_in_two_places_is_named():
    truth = [(0, 0), (500, 0), (520, 400), (150, 200), (380, 250)]
    lines = {"direction": [(3, 0), (3, 4), (4, 3), (4, 1)], "distance": [(3, 4), (4, 2)]}
    assert list(approximate(survey(truth, [0, 1, 2], **lines)).mirrored) == [3, 4]
