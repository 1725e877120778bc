import numpy as np
import pandas as pd
import pytest

import perpend as pp
from perpend.formats.survey.values import degrees
from perpend.network.model import Frame, Kind, Role
from tests.survey_files.helpers import read, saved

ARCSECOND, CC = np.pi / 648_000, np.pi / 2_000_000
POINTS = pd.DataFrame({"point": list("ABC"), "x": [0.0, 100, 0], "y": [0.0, 0, 200]})


def rows(*values, columns="kind from to value"):
    return pd.DataFrame(values, columns=columns.split())


@pytest.mark.parametrize(
    "text", ["57-32-28.4", "57°32'28.4\"", "57:32:28,4", " 57 32 28.4 ", "57° 32′ 28.4″"]
)
def test_ways_to_write_degrees(text):
    assert degrees(text) == pytest.approx(57 + 32 / 60 + 28.4 / 3600, abs=1e-12)


def test_the_sign_belongs_to_the_whole_angle_and_minutes_stay_below_sixty():
    assert degrees("-0-30-00") == -0.5
    assert degrees("10-60-00") is None


@pytest.mark.parametrize(
    ("value", "options", "small"),
    [
        (50, {"angle_unit": "gon"}, CC),
        (45, {"angle_unit": "degrees"}, ARCSECOND),
        ("45-00-00", {}, ARCSECOND),
    ],
)
def test_an_angle_and_its_deviation_share_a_unit(value, options, small):
    frame = rows(("azimuth", "A", "B", value, 3), columns="kind from to value sigma")
    found = read(frame, **options).network.observations
    assert (found.value[0], found.sigma[0]) == pytest.approx((np.pi / 4, 3 * small))


@pytest.mark.parametrize("axes", ["ne", "en", "sw", "se", "nw", "ws", "es", "wn"])
@pytest.mark.parametrize("angles", ["clockwise", "counterclockwise"])
def test_every_convention_places_a_polar_point(axes, angles):
    azimuth = np.degrees(np.arctan2(30, 40)) * (1 if angles == "clockwise" else -1) % 360
    frame = rows(("azimuth", "A", "P", azimuth), ("distance", "A", "P", 50))
    result = pp.adjust(frame, fixed={"A": (0, 0)}, angle_unit="degrees", axes=axes, angles=angles)
    towards = {"n": 40, "s": -40, "e": 30, "w": -30}
    assert result.points.loc["P", ["x", "y"]].tolist() == pytest.approx([towards[a] for a in axes])


def test_east_and_north_settle_the_axes():
    points = pd.DataFrame({"Name": ["A"], "Northing": [2.0], "Easting": [1.0], "Fix": "yes"})
    network = read(rows(("distance", "A", "B", 5)), points).network
    assert network.frame == Frame("en")
    assert network.points.coordinates[0, :2].tolist() == [1, 2]
    assert network.points.roles[0].tolist() == [Role.FIXED, Role.FIXED, Role.FREE]
    swapped = read(rows(("distance", "A", "B", 5)), points, axes="ne").network
    assert swapped.points.coordinates[0, :2].tolist() == [2, 1]


def test_constant_plus_ppm_for_measured_and_planned_distances():
    measured = rows(("distance", "A", "C", 200.0))
    for frame in (measured, measured.drop(columns="value")):
        survey = read(frame, POINTS, sigma_distance=2, ppm=5)
        assert survey.network.observations.sigma == pytest.approx([0.003])
        assert survey.sigma_known


def test_default_deviations_are_named():
    survey = read(rows(("distance", "A", "C", 200.0)))
    assert "2 mm + 2 ppm" in survey.notes[0]
    assert not survey.sigma_known


def test_centring_errors_match_a_simulation(rng):
    frame = rows(
        ("distance", "A", "B", 100.0, None, 1e-3),
        ("direction", "A", "C", 100.0, None, 1e-3),
        ("angle", "A", "C", 100.0, "B", 1e-3),
        columns="kind from to value backsight sigma",
    )
    sigma = read(frame, POINTS, angle_unit="gon", centring=2).network.observations.sigma
    noise = rng.normal(0, 0.002, (2, 3, 40_000))
    a, b, c = np.array([[0], [100], [200j]]) + noise[0] + 1j * noise[1]
    spread = [np.abs(b - a).std(), np.angle(c - a).std(), np.angle((c - a) / (b - a)).std()]
    assert sigma == pytest.approx(spread, rel=0.02)


def test_centring_finds_distances_to_points_without_coordinates(examples):
    plain, centred = (
        read(examples / "site-observations.csv", examples / "site-points.csv", centring=centring)
        for centring in (None, 1)
    )
    added = centred.network.observations.sigma**2 - plain.network.observations.sigma**2
    assert added[1] == pytest.approx(2 * (0.001 / 454.52) ** 2, rel=0.01)  # From A to E.


def test_each_station_and_set_has_its_own_zero():
    frame = rows(*[("direction", a, b, 0) for a, b in ("AB", "AC", "BA", "AB", "AC")])
    with pytest.raises(pp.InputError, match=r"row 3: this direction repeats.*named set"):
        read(frame, angle_unit="gon")
    survey = read(frame.assign(set=[1, 1, 1, 2, 2]), angle_unit="gon")
    assert survey.network.observations.direction_set.tolist() == [0, 0, 1, 2, 2]


def test_a_vector_takes_its_correlations_from_its_first_row():
    frame = rows(*[(kind, "A", "B", 1) for kind in ("dx", "dy", "dz")]).assign(sigma=3)
    pairs = read(
        frame.assign(corr_xy=[0.1, None, None], corr_yz=[-0.3, None, None])
    ).network.correlations
    assert (pairs.first.tolist(), pairs.second.tolist()) == ([0, 1], [1, 2])
    assert pairs.coefficient.tolist() == [0.1, -0.3]
    with pytest.raises(pp.InputError, match="row 1: corr_xy belongs on a row of dx"):
        read(frame.assign(corr_xy=[None, 0.1, None]))


def test_a_point_with_a_deviation_is_weighted_control():
    points = POINTS.assign(sigma_mm=[None, 5, None]).set_index("point")
    found = read(rows(("distance", "A", "B", 100)), points).network.observations
    assert found.kind[1:].tolist() == [Kind.X, Kind.Y]
    assert (found.value[1:].tolist(), found.sigma[1:].tolist()) == ([100, 0], [0.005, 0.005])


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (("direction", "A", "B", 12.5), {}, "gon or in degrees"),
        (("direction", "A", "B", 57.3228), {"angle_unit": "dms"}, "written as 57-32-28.4"),
        (("angle", "A", "B", "10-00-00"), {}, "no backsight"),
        (("distanse", "A", "B", 5), {}, "kind must be one of"),
        (("distance", "A", "B", -5), {}, "must be positive"),
        (("distance", "A", "B", "10-00-00"), {}, "must be a number"),
        (("dx", "A", "B", 5), {}, "needs a sigma"),
    ],
)
def test_a_bad_observation_is_refused(row, options, message):
    with pytest.raises(pp.InputError, match=message):
        read(rows(row), **options)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (POINTS.assign(point=list("ABA")), "row 2: this point is listed twice"),
        (POINTS.assign(y=[0, None, 1]), "row 1: this point needs both x and y"),
        (POINTS.assign(fixed="xyz"), "row 0: fixed names coordinates"),
        (POINTS.assign(fixed="maybe"), "must be xy, z, xyz, yes or no"),
    ],
)
def test_a_bad_point_is_refused(points, message):
    with pytest.raises(pp.InputError, match=message):
        read(rows(("distance", "A", "B", 100)), points)


@pytest.mark.parametrize(("separator", "mark"), [",.", ";,"])
@pytest.mark.parametrize("distances", [0, 40])
def test_angles_in_a_file_are_neither_dates_nor_typos(tmp_path, separator, mark, distances):
    lines = [
        "kind from to value",
        "azimuth A B 10-11-12",
        *[f"distance A B 1{mark}250"] * distances,
    ]
    path = saved(tmp_path, "a.csv", "\n".join(lines).replace(" ", separator))
    value = read(path).network.observations.value
    assert value == pytest.approx([36_672 * ARCSECOND, *[1.25] * distances])


def test_a_comma_among_decimal_points_is_not_guessed():
    frame = rows(("azimuth", "A", "B", "10-11-12.5"), ("distance", "A", "B", "1,250"))
    with pytest.raises(pp.InputError, match="row 1: value must be written with a decimal point"):
        read(frame)


def test_points_given_as_observations_are_told_apart(examples):
    with pytest.raises(pp.InputError, match="Give it under points"):
        read([examples / "site-observations.csv", examples / "site-points.csv"])
