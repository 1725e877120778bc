import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from perpend import InputError
from tests.survey_files.helpers import legs, read, saved, triangle

TRIANGLE = [("Rp", "B", 1.25), ("B", "C", 0.64), ("Rp", "C", 1.896)]


def sigmas_mm(survey):
    return survey.network.observations.sigma * 1000


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_every_kind_of_frame_gives_the_triangle(kind):
    survey = read(kind(triangle()))
    assert legs(survey) == TRIANGLE
    assert sigmas_mm(survey) == pytest.approx([1, 1, 1])
    assert (survey.notes, survey.sigma_km, survey.sigma_known) == ((), None, False)


@pytest.mark.parametrize(
    ("headers", "dh", "length"),
    [
        ("from,to,dh,length_km", 1.25, 4),
        ("From Point,To Point,Height difference (m),Distance [km]", 1.25, 4),
        ("START,END,Δh (mm),L (m)", 1250, 4000),
        ("Backsight,Foresight,delta_h,dist_m", 1.25, 4000),
        ("von,nach,Höhenunterschied,km", 1.25, 4),
        ('от,до,"превышение, м","длина, км"', 1.25, 4),
    ],
)
def test_usual_headers_and_their_units(tmp_path, headers, dh, length):
    survey = read(saved(tmp_path, "a.csv", f"{headers}\n007,1.10,{dh},{length}\n"))
    assert legs(survey) == [("007", "1.10", 1.25)]
    assert sigmas_mm(survey) == pytest.approx([2])
    assert survey.notes == ()


@pytest.mark.parametrize(("lengths", "unit"), [([1, 4, 9], "km"), ([1000, 4000, 9000], "m")])
def test_a_length_with_no_unit_is_read_by_size_and_noted(lengths, unit):
    survey = read(triangle(length=lengths))
    assert sigmas_mm(survey) == pytest.approx([1, 2, 3])
    assert f"was read in {unit}." in survey.notes[0]


def test_each_row_uses_its_sigma_or_length_or_stations():
    frame = triangle(sigma_mm=[5, None, None], length_km=[1, 4, None], stations=[1, 1, 9])
    survey = read(frame, sigma_km=2, sigma_station=0.5)
    assert sigmas_mm(survey) == pytest.approx([5, 4, 1.5])
    assert (survey.sigma_km, survey.sigma_known) == (2, True)


def test_stations_are_preferred_when_only_their_deviation_is_given():
    survey = read(triangle(length_km=[1, 1, 1], stations=[4, 9, 16]), sigma_station=0.5)
    assert sigmas_mm(survey) == pytest.approx([1, 1.5, 2])


def test_a_misspelled_column_is_noted():
    assert "column lenght was not used" in read(triangle(lenght=1.0)).notes[0]


def test_a_row_without_dh_is_left_out_and_ids_stay():
    survey = read(triangle(dh=[1.25, None, 1.896]).set_axis(["a", "b", "c"]))
    assert list(survey.network.observations.ids) == ["a", "c"]
    assert "row b was left out" in survey.notes[0]


def test_whole_numbers_stay_numbers_even_in_an_array():
    survey = read(np.array([[1, 2, 0.5], [2, 3, 0.25]]), fixed={"1": 10})
    assert legs(survey) == [(1, 2, 0.5), (2, 3, 0.25)]


def test_numbers_and_text_and_padding_name_the_same_point():
    frame = pd.DataFrame({"from": [1, 2], "to": ["2 ", "A"], "dh": [0.5, 0.25]})
    assert legs(read(frame)) == [("1", "2", 0.5), ("2", "A", 0.25)]


def test_names_that_differ_in_case_are_noted_and_can_be_joined():
    frame = triangle(**{"from": ["Rp", "B", "RP"]})
    assert "set join to Rp=RP" in read(frame).notes[0]
    assert legs(read(frame, join="Rp=RP")) == TRIANGLE
    assert legs(read(frame, rename={"RP": "Rp"})) == TRIANGLE


@pytest.mark.parametrize("other", ["TBM  D", "TBM\tD", "TBM\xa0D"])
def test_the_width_of_a_space_does_not_part_names(other):
    frame = pd.DataFrame({"from": ["A", other], "to": ["TBM D", "B"], "dh": 1.0})
    assert legs(read(frame, fixed={other: 1})) == [("A", "TBM D", 1), ("TBM D", "B", 1)]


def test_names_that_differ_by_a_space_are_noted():
    frame = pd.DataFrame({"from": ["A", "TBM1"], "to": ["TBM 1", "B"], "dh": 1.0})
    assert "set join to TBM1=TBM 1" in read(frame).notes[0]


def test_the_network_shares_no_memory_with_the_frame():
    frame = triangle(length_km=[1.0, 2.0, 3.0])
    observations = read(frame).network.observations
    assert not np.shares_memory(observations.value, frame["dh"].to_numpy())
    assert not np.shares_memory(observations.length_km, frame["length_km"].to_numpy())


def test_several_inputs_share_points_and_get_distinct_ids(examples):
    survey = read(
        [examples / "triangle.csv", pd.DataFrame({"from": ["C"], "to": "D", "dh": 1.0}, [1])]
    )
    assert legs(survey) == [*TRIANGLE, ("C", "D", 1.0)]
    assert list(survey.network.observations.ids) == ["1:1", "1:2", "1:3", "2:1"]


def test_a_file_given_twice_is_refused(examples):
    with pytest.raises(InputError, match="count twice"):
        read([examples / "triangle.csv"] * 2)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("B,B,1.0,1", "line 3: the observation names one point twice"),
        (",C,1.0,1", "line 3: the observation does not say from which"),
        ("B,C,1.O,1", "line 3"),
        ("B,C,1.0,-1", "line 3: length_km must be positive"),
        ("B,C,1.0,", "line 3: this row has no length"),
        ("B,C,1e300,1", "line 3: dh must be a number of a usual size"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, "a.csv", f"from,to,dh,length_km\nA,B,1.0,1\n{row}\nC,A,2.0,1\n"))


def test_two_columns_for_one_purpose_are_refused():
    with pytest.raises(InputError, match="length_km and length_m could each be length"):
        read(triangle(length_km=1.0, length_m=2.0))


@pytest.mark.parametrize("other", ["Zo\u0308e", "Zöe\0", "\xa0Zöe"])
def test_names_that_look_the_same_are_one_point(other):
    frame = pd.DataFrame({"from": ["A", other], "to": ["Zöe", "B"], "dh": 1.0})
    assert legs(read(frame, fixed={other: 1})) == [("A", "Zöe", 1), ("Zöe", "B", 1)]


@pytest.mark.parametrize("columns", [{"value": 5.0, "unit": "gon"}, {"direction": 5.0}])
def test_a_plane_survey_without_kinds_is_not_taken_for_levelling(columns):
    with pytest.raises(InputError, match="needs the column kind"):
        read(triangle(**columns).drop(columns="dh"))


@pytest.mark.parametrize(
    "text",
    [
        "Rp,B,1.250\nB,C,0.640\nRp,C,1.896\n",
        "Job 7\n\nFROM;TO;DH\r\nRp;B;1,250\r\nB;C;0,640\r\nRp;C;1,896\r\n",
        "from  to     dh\nRp    B  +1.250\nB     C  +0.640\nRp    C  +1.896\n",
    ],
)
def test_the_triangle_as_people_type_it(tmp_path, text):
    assert legs(read(saved(tmp_path, "a.txt", text))) == TRIANGLE


def test_names_stay_as_typed_in_a_file_with_no_header(tmp_path):
    survey = read(saved(tmp_path, "a.csv", "1.10,1.1,0.5\n1.1,2.50,0.25\n"))
    assert legs(survey) == [("1.10", "1.1", 0.5), ("1.1", "2.50", 0.25)]
