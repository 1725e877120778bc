"""Level books as people keep them: staff readings, rises and falls, and headers of their own."""

import pandas as pd
import pytest

import perpend as pp
from perpend import InputError
from tests.survey_files.helpers import legs, read, saved, table, triangle

LOOP = [("BM", "P", 0.4), ("P", "Q", 1.1), ("Q", "BM", -1.503)]
BOOK = "BM,1.700,,\nP,2.300,,1.300\nQ,0.497,,1.200\nBM,,,2.000\n"


@pytest.fixture
def book(tmp_path):
    return lambda text, **options: read(saved(tmp_path, "book.csv", text), **options)


@pytest.mark.parametrize(
    "header", ["Diff. in level (m)", "Ht diff", "Rise/Fall", "Mean dh (m)", "Difference of height"]
)
def test_other_headers_of_the_height_difference(header):
    assert legs(read(triangle().rename(columns={"dh": header}))) == legs(read(triangle()))


@pytest.mark.parametrize(
    "text",
    [
        "From,To,Backsight,Foresight\nBM,P,1.7,1.3\nP,Q,2.3,1.2\nQ,BM,0.497,2.0\n",
        "From point,To point,BS (mm),FS (mm)\nBM,P,1700,1300\nP,Q,2300,1200\nQ,BM,497,2000\n",
        "BS point,FS point,BS reading,FS reading\nBM,P,1.7,1.3\nP,Q,2.3,1.2\nQ,BM,0.497,2.0\n",
        "BS point,BS,FS point,FS\nBM,1.7,P,1.3\nP,2.3,Q,1.2\nQ,0.497,BM,2.0\n",
        "Station,Backsight,Foresight,dh\n1,BM,P,0.4\n2,P,Q,1.1\n3,Q,BM,-1.503\n",
        "From,To,Rise,Fall\nBM,P,0.4,\nP,Q,1.1,\nQ,BM,,1.503\n",
        "From,To,Rise,Fall\nBM,P,0.4,-\nP,Q,1.1,0\nQ,BM,-,-1.503\n",
        "Station,BS,IS,FS\n" + BOOK,
        "Station,Back,Inter,Fore\n" + BOOK + ",4.497,,4.500\n,,,-0.003\n",
        "Sta;BS (+);FS (-)\nBM;1,700;-\nP;2,300;1,300\nQ;0,497;1,200\nBM;-;2,000\n",
        "Station,BS,FS\nBM,1.7E+00,n/a\nP,2.3E+00,1.3\nQ,0.497E+00,1.2\nBM,n/a,2.0\n",
        "Point,BS,FS\nBM,1.7,\nP,,1.3\n,2.3,\nQ,,1.2\nQ,0.497,\nBM,,2.0\n",
        "BS,FS,HPC,Remarks\n1.7,,11.7,BM\n2.3,1.3,12.7,P\n0.497,1.2,11.997,Q\n,2.0,,BM\n",
    ],
)
def test_every_layout_gives_the_same_loop(book, tmp_path, text):
    assert legs(book(text)) == LOOP
    if "-" not in text:
        assert legs(read(pp.read_table(tmp_path / "book.csv"))) == LOOP


def test_backsight_and_foresight_may_be_numbered_points(book):
    survey = book("Station,BS,FS,dh\n1,10,11,0.4\n2,11,12,1.1\n")
    assert legs(survey) == [("10", "11", 0.4), ("11", "12", 1.1)]


def test_a_book_gives_heights_and_its_closure(tmp_path):
    text = (
        "Station,BS,IS,FS,Rise,Fall,RL,Remarks\nBM,1.700,,,,,10.000,bolt\n"
        "Drain,,1.900,,,0.200,9.800,\n,2.300,,1.300,0.600,,10.400,\nSill,,-0.500,,2.800,,13.200,\n"
        ",0.497,,1.200,,1.700,11.500,\nBM,,,2.000,,1.503,9.997,\n"
    )
    result = pp.adjust(saved(tmp_path, "book.csv", text), typed_heights=True)
    assert list(result.points["z"]) == pytest.approx([10, 9.8, 10.401, 13.201, 11.502])
    assert result.lines.loc["1", "closure_mm"] == pytest.approx(-3)
    assert result.lines.loc["1", "adds_up"]
    assert not [note for note in result.notes if "not used" in note or "share a name" in note]


@pytest.mark.parametrize("name", ["", "CP"])
def test_change_points_without_a_name_stay_apart_at_equal_heights(book, name):
    survey = book(f"Station,BS,FS\nA,1.5,\n{name},1.5,1.0\nB,1.0,1.0\n{name},1.0,1.5\nA,,1.5\n")
    assert len(survey.network.points) == 4


def test_a_wrong_reduction_is_noted(book):
    survey = book("Station,BS,FS,RL\nA,1.5,,10.0\nP,1.5,1.0,10.5\nB,,1.2,10.9\n")
    assert "0.80000 m against 0.90000 m" in survey.notes[0]


def test_a_lone_backsight_starts_another_line(book):
    survey = book("Station,BS,IS,FS\n" + BOOK + "Q,1.0,,\nWeir,,,1.25\n")
    assert legs(survey) == [*LOOP, ("Q", "Weir", -0.25)]
    assert len(table(survey, "lines")) == 2


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Distance", ["", 16, 18, 12]),
        ("Distance", [16, 18, 12, ""]),
        ("Distance", [0, 16, 34, 46]),
        ("Chainage (m)", [146, 130, 112, 100]),
        ("BS dist,FS dist", ["8,", "10,8", "6,8", ",6"]),
    ],
)
def test_lengths_of_set_ups(book, header, cells):
    rows = "".join(f"{row},{cell}\n" for row, cell in zip(BOOK.split(), cells, strict=True))
    lengths = book(f"Station,BS,IS,FS,{header}\n{rows}").network.observations.length_km
    assert lengths == pytest.approx([0.016, 0.018, 0.012])


def test_readings_that_contradict_the_height_difference_are_noted():
    survey = read(triangle(BS=[2.25, 1.64, 2.0], FS=1.0))
    assert legs(survey) == legs(read(triangle()))
    assert "in row 2, the height difference from BS and FS is not that from dh" in survey.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Station,BS,FS\nBM,1.7,1.3\nP,2.3,1.2\n", "line 2: no backsight .* from and to"),
        ("Station,BS,FS\nBM,1.7,\nP,,1.3\nQ,,1.2\n", "line 4: no backsight"),
        ("Station,BS,FS\nBM,1.7,\nP,2.3,\nQ,,1.2\n", "line 3: this backsight has no foresight"),
        ("Station,BS,FS\nBM,1.7,\nP,2.3,1.3\n", "line 3: no foresight follows"),
        ("Station,BS,IS,FS\nBM,1.7,,\nP,,1.1,1.3\n", "line 3: an intermediate sight"),
        ("Station,BS,FS\nBM,1700,\nP,,1300\n", r"line 2: .* BS \(mm\)"),
        ("Station,BS,FS,dh\nBM,1.7,1.3,0.4\nP,2.3,1.2,1.1\n", "line 2: no backsight"),
        ("Station,BS (mm),FS (mm)\nBM,1700,1300\nP,2300,1200\n", "line 2: no backsight"),
        ("Peg,BS,FS,dh\nBM,1.7,1.3,0.4\nP,2.3,1.2,1.1\n", "no names for their points"),
        ("BS,FS\n1.7,1.3\n2.3,1.2\n", "no names for their points"),
        ("From,To,BS,FS\nA,B,1.7,1.3\nB,C,,1.2\n", "line 3: this row needs both BS and FS"),
        ("From,To,Rise,Fall\nA,B,0.4,\nB,C,0.1,0.2\n", "line 3: this row has both"),
        ("From,To,Rise,Fall\nA,B,,0.4\nB,C,,-0.2\n", "Fall has both signs"),
        ("From,To,Fore,Back\nA,B,0.400,-0.401\n", "columns Fore and Back. .* call it dh"),
        ("From,To,Step\nA,B,R 0.4\nB,C,F 0.2\n", "column Step. .* call it dh. To plan"),
        ("From,To,dh,Step\nA,B,,400\nB,C,,-200\n", "column Step"),
        ("kind,from,to,metres\ndistance,A,B,40.1\n", "column metres. .* call it value"),
    ],
)
def test_what_is_unclear_is_refused(book, text, message):
    with pytest.raises(InputError, match=message):
        book(text)


def test_a_plan_may_have_remarks_and_empty_columns():
    plan = triangle(dh=None, Run=[1, 1, 2], No=[1, 2, 3], Remarks="by the A40", Check=float("nan"))
    assert pd.isna(read(plan).network.observations.value).all()
