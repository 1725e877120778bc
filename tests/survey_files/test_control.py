import numpy as np
import pandas as pd
import pytest

from perpend import InputError
from perpend.network.model import Kind, Role
from tests.survey_files.helpers import read, triangle


@pytest.mark.parametrize(
    "fixed",
    [{"Rp": 100}, {"Rp": {"z": 100.0}}, "Rp=100.000", ["Rp = 100"], pd.Series({"Rp": 100.0})],
)
def test_every_way_to_fix_a_height(fixed):
    points = read(triangle(), fixed=fixed).network.points
    assert points.coordinates[0, 2] == 100
    assert np.argwhere(points.roles == Role.FIXED).tolist() == [[0, 2]]


@pytest.mark.parametrize("fixed", [{"E": {"x": 1, "y": 2}}, {"E": (1, 2)}, "E=1,2"])
def test_every_way_to_fix_a_position(examples, fixed):
    points = read(examples / "site-observations.csv", fixed=fixed).network.points
    row = points.names.get_loc("E")
    assert points.coordinates[row, :2].tolist() == [1, 2]
    assert points.roles[row].tolist() == [Role.FIXED, Role.FIXED, Role.FREE]


def test_a_name_alone_fixes_the_values_of_the_table_of_points():
    points = pd.DataFrame({"point": ["B"], "height": [7.0]})
    found = read(triangle(), points, fixed=["B"]).network.points
    assert (found.coordinates[1, 2], found.roles[1, 2]) == (7, Role.FIXED)


@pytest.mark.parametrize("control", [{"B": (101, 2)}, "B=101:2", {"B": {"z": 101, "sigma_mm": 2}}])
def test_weighted_control_is_an_observed_height(control):
    rows = read(triangle(), control=control).network.observations
    assert (rows.ids[3], rows.kind[3], rows.start[3]) == ("B.z", Kind.Z, 1)
    assert (rows.value[3], rows.sigma[3]) == (101, 0.002)


def test_datum_points_are_marked():
    roles = read(triangle(), datum=["B", "C"]).network.points.roles
    assert roles[:, 2].tolist() == [Role.FREE, Role.DATUM, Role.DATUM]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": {"RP": 100}}, "Did you mean.*Rp"),
        ({"fixed": "Rp=100,000"}, "needs a height.*decimal point"),
        ({"fixed": "Rp"}, "needs a height"),
        ({"fixed": {"Rp": np.nan}}, "needs a number"),
        ({"fixed": {"Rp": {"height": 1}}}, "takes x, y and z"),
        ({"fixed": ["Rp=1", "Rp=2"]}, "two values"),
        ({"control": {"Rp": 100}}, "positive deviation"),
        ({"control": "Rp=100:2", "fixed": "Rp=100"}, "both fixed and control"),
        ({"join": "Rp=B"}, "both ends of observation 0"),
        ({"split": "B"}, "only to a level's file"),
        ({"sigma_km": -1}, "sigma_km must be"),
        ({"axes": "nn"}, "axes cannot be"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        read(triangle(), **options)


def test_a_point_fixed_at_two_heights_cannot_be_joined():
    frame = pd.DataFrame({"from": ["A", "B"], "to": ["B", "C"], "dh": [1.0, -1.0]})
    points = pd.DataFrame({"point": ["A", "C"], "z": [1.0, 2.0], "fixed": True})
    with pytest.raises(InputError, match=r"fixed at both 1\.0 and 2\.0"):
        read(frame, points, join="A=C")
