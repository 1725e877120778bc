"""Whatever a parser is given, it returns a result or raises InputError."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perpend import InputError
from perpend.formats.survey.values import degrees, number
from perpend.network.model import Role
from tests.survey_files.helpers import M5, gama, gsi, read, saved

EXAMPLES = Path(__file__).parents[2] / "examples"
VISITS = [("A", 50.0), ("1", 50.4), ("1", 49.7), ("a", 50.0)]
SAMPLES = {
    "gsi": gsi(*VISITS) + gsi(*VISITS, method="aBFFB", width=16),
    "m5": (EXAMPLES / "field.dat").read_text() + str(M5(german=True).line(*VISITS, method="BFFB")),
    "levelling": "from,to,dh,length_km,sigma_mm\nA,B,1.5,2,\nB,C,0.5,1,3\nC,A,-2,1,\n",
    "plane": (EXAMPLES / "site-observations.csv").read_text(),
    "gama": gama(
        '<point id="A" x="0" y="0" z="1" fix="xyz"/>\n<point id="B" adj="XYz"/>\n<obs from="A">\n'
        '<direction to="B" val="10-20-30"/>\n<angle bs="B" fs="C" val="5" stdev="2"/>\n'
        '<s-distance to="B" val="50" to_dh="1"/>\n</obs>\n<height-differences>\n'
        '<dh from="A" to="B" val="1" dist="2"/>\n</height-differences>\n<coordinates>\n'
        '<point id="C" x="1" y="2"/>\n<cov-mat dim="2" band="1">4 1 9</cov-mat>\n</coordinates>',
        'direction-stdev="3" distance-stdev="2 1 1"',
        'axes-xy="ne"',
        'sigma-apr="1"',
    ),
}
ODD = [
    "",
    " ",
    "0",
    "-1",
    "1e999",
    "1e-999",
    "9" * 30,
    "nan",
    "A",
    "é",
    "٣",
    "²",
    "#####",
    "|",
    "\n",
    "1-2-3",
]
CELLS = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.sampled_from(ODD))


@st.composite
def damaged(draw, text):
    """Return `text` with a few of its lines or words dropped, repeated or replaced."""
    for _ in range(draw(st.integers(1, 4))):
        by_line = draw(st.booleans())
        pieces = text.splitlines(True) if by_line else re.findall(r"[\w.]+|\W", text)
        if pieces:
            at = draw(st.integers(0, len(pieces) - 1))
            pieces[at : at + draw(st.integers(0, 2))] = [
                draw(st.sampled_from(pieces) | st.sampled_from(ODD))
            ]
        text = "".join(pieces)
    return text


def read_or_refuse(*arguments, **options):
    with suppress(InputError):
        network = read(*arguments, **options).network
        rows, points = network.observations, network.points
        assert points.names.is_unique
        assert rows.ids.is_unique
        assert (rows.start >= 0).all()
        assert (rows.start != rows.end).all()
        assert ((rows.sigma > 0) & np.isfinite(rows.sigma)).all()
        assert not np.isinf(rows.value).any()
        assert np.isfinite(points.coordinates[points.roles == Role.FIXED]).all()


@pytest.mark.parametrize("form", SAMPLES)
def test_the_samples_are_sound(tmp_path, form):
    assert len(read(saved(tmp_path, form, SAMPLES[form])).network.observations) >= 3


@pytest.mark.parametrize("form", SAMPLES)
@given(data=st.data())
def test_a_damaged_file(tmp_path_factory, form, data):
    read_or_refuse(saved(tmp_path_factory.getbasetemp(), form, data.draw(damaged(SAMPLES[form]))))


@given(st.data())
def test_frames_with_odd_cells(data):
    frames = {
        "levelling": {
            "from": [1, 2],
            "to": [2, 3],
            "dh": [0.5, 1.0],
            "stations": [2, 3],
            "id": [1, 2],
        },
        "plane": {
            "kind": ["angle", "dh"],
            "from": [1, 2],
            "to": [2, 3],
            "bs": [3, None],
            "value": [1.0, 2.0],
            "unit": ["gon", "m"],
            "sigma": [1, 2],
        },
        "points": {
            "point": [1, 2],
            "x": [0, 1],
            "y": [0, 1],
            "z": [1, 2],
            "fixed": ["xy", ""],
            "sigma": [None, 2],
        },
    }
    for _ in range(data.draw(st.integers(1, 3))):
        columns = frames[data.draw(st.sampled_from(list(frames)))]
        columns[data.draw(st.sampled_from(list(columns)))][data.draw(st.integers(0, 1))] = (
            data.draw(CELLS)
        )
    for key in ("levelling", "plane"):
        read_or_refuse(pd.DataFrame(frames[key]), pd.DataFrame(frames["points"]))


@given(
    st.sampled_from(["fixed", "control", "datum", "join", "split", "rename", "lines"]),
    st.recursive(
        CELLS | st.sampled_from(["RP1", "1@2", "RP1=1", "RP1=1:2", "="]),
        lambda inner: (
            st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["RP1", "1", "z"]), inner)
        ),
        max_leaves=4,
    ),
)
def test_odd_options(option, value):
    read_or_refuse(EXAMPLES / "field.dat", **{option: value})


@given(st.text("0123456789-−+°'\" :.,e_nainf٣²", max_size=14))
def test_any_text_is_a_finite_number_or_none(text):
    for value in (number(text), degrees(text)):
        assert value is None or np.isfinite(value)


@given(st.integers(0, 359), st.integers(0, 59), st.integers(0, 5999))
def test_degrees_round_trip(whole, minutes, hundredths):
    seconds = degrees(f"{whole}-{minutes:02d}-{hundredths / 100:.2f}") * 3600
    assert seconds == pytest.approx(whole * 3600 + minutes * 60 + hundredths / 100, abs=1e-6)
