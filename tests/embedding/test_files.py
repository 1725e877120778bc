"""Matrix files as people save them, and the command."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import perpend as pp

DELTA = [3, 4, 5, 5, 4, 3]
LAYOUTS = {
    "square": "·,A,B,C,D|A,0,3,4,5|B,3,0,5,4|C,4,5,0,3|D,5,4,3,0",
    "named corner": "city,A,B,C,D|A,0,3,4,5|B,3,0,5,4|C,4,5,0,3|D,5,4,3,0",
    "no corner": "A,B,C,D|A,0,3,4,5|B,3,0,5,4|C,4,5,0,3|D,5,4,3,0",
    "header only": "A,B,C,D|0,3,4,5|3,0,5,4|4,5,0,3|5,4,3,0",
    "side only": "A,0,3,4,5|B,3,0,5,4|C,4,5,0,3|D,5,4,3,0",
    "columns reordered": "·,D,C,B,A|A,5,4,3,0|B,4,5,0,3|C,3,0,5,4|D,0,3,4,5",
    "title and margins": "Distances||,,A,B,C,D|,A,0,3,4,5|,B,3,0,5,4||,C,4,5,0,3|,D,5,4,3,0|,,,",
    "total": "·,A,B,C,D|A,0,3,4,5|B,3,0,5,4|C,4,5,0,3|D,5,4,3,0|Total,12,12,12,12",
    "empty column": "city,,A,B,C,D|A,,0,3,4,5|B,,3,0,5,4|C,,4,5,0,3|D,,5,4,3,0",
    "upper, no header": "A,,3,4,5|B,,,5,4|C,,,,3|D,,,,",
    "fenced": "```csv|·,A,B,C,D|A,0,3,4,5|B,3,0,5,4|C,4,5,0,3|D,5,4,3,0|```",
    "remarks": "·,A,B,C,D,Notes|A,0,3,4,5,new|B,3,0,5,4,|C,4,5,0,3,|D,5,4,3,0,",
    "dashes": "·,A,B,C,D|A,-,3,4,5|B,3,-,5,4|C,4,5,-,3|D,5,4,3,-",
    "crosses": "·,A,B,C,D|A,x,3,4,5|B,3,x,5,4|C,4,5,x,3|D,5,4,3,x",
    "lower": "·,A,B,C,D|A,0,,,|B,3,0,,|C,4,5,0,|D,5,4,3,0",
    "lower ragged": "·,A,B,C,D|A,0|B,3,0|C,4,5,0|D,5,4,3,0",
    "lower, no header": "A,0|B,3,0|C,4,5,0|D,5,4,3,0",
    "lower, title": "Distances|A,0|B,3,0|C,4,5,0|D,5,4,3,0",
    "lower, empty diagonal": "·,A,B,C,D|A|B,3|C,4,5|D,5,4,3",
    "lower, as R prints it": "·,A,B,C|B,3|C,4,5|D,5,4,3",
    "lower, count first": "4|A|B,3|C,4,5|D,5,4,3",
    "upper": "·,A,B,C,D|A,0,3,4,5|B,,0,5,4|C,,,0,3|D,,,,0",
    "upper, empty diagonal": "·,A,B,C,D|A,,3,4,5|B,,,5,4|C,,,,3|D,,,,",
    "upper, no diagonal": "·,B,C,D|A,3,4,5|B,,5,4|C,,,3",
    "upper, pushed left": "·,A,B,C,D|A,0,3,4,5|B,0,5,4|C,0,3|D,0",
    "bare": "0,3,4,5|3,0,5,4|4,5,0,3|5,4,3,0",
    "bare lower": "0|3,0|4,5,0|5,4,3,0",
    "bare lower, no diagonal": "3|4,5|5,4,3",
    "bare upper, no diagonal": "3,4,5|,5,4|,,3",
}


def saved(folder, layout, name="matrix.csv"):
    (folder / name).write_text(layout.replace("·", "").replace("|", "\n") + "\n")
    return folder / name


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout):
    result = pp.embed(dissimilarities=saved(tmp_path, LAYOUTS[layout]))
    assert list(result.points.index) == ([1, 2, 3, 4] if "bare" in layout else list("ABCD"))
    assert_allclose(pdist(result.coordinates), DELTA)


@pytest.mark.parametrize(
    "layout",
    ["square", "named corner", "no corner", "header only", "side only", "lower", "upper"],
)
def test_labels_that_are_numbers_stay_as_typed(tmp_path, layout):
    labels = {"A": "007", "B": "1.10", "C": "1.1", "D": "12"}
    result = pp.embed(
        dissimilarities=saved(tmp_path, LAYOUTS[layout].translate(str.maketrans(labels)))
    )
    assert list(result.points.index) == list(labels.values())
    assert_allclose(pdist(result.coordinates), DELTA)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("", "empty"),
        ("·,A,B,C|A,0,3,4|B,3,0,5|C,4,5,0|all,7,8,9", "4 rows and 3 columns"),
        ("city,A,B,C|,0,3,4|,3,0,5|,4,5,0", "line 2 has no label"),
        ("·,A,B,C", "no dissimilarities"),
        ("·,A,B,C|A,0,3,4|B,3,0,5o|C,4,5,0", "line 3 has '5o' in cell 4"),
        ("·,A,B,C,D|A,0,3,4,5|B,3,0,4|C,4,5,0,3|D,5,4,3,0", "line 3 has fewer cells"),
        ("·,A,B,C|A,1|B,0.3,1|C,0.4,0.5,1", "similarities"),
        ("1|0.3,1|0.4,0.5,1", "similarities"),
        ("x,y|1,2|3,4|5,6|7,8|9,9", "not a square matrix"),
        ("·,3,7,5|3,,5,4|7,5,,3|5,4,3,", "could be labels or dissimilarities"),
    ],
)
def test_bad_files(tmp_path, command, layout, message):
    done = command("embed", saved(tmp_path, layout), "--dissimilarities")
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@given(
    st.lists(
        st.lists(st.sampled_from(["", "0", "1", "2.5", "A", "B", "NA"]), max_size=5), max_size=5
    )
)
def test_any_grid_gives_a_map_or_a_message(tmp_path_factory, rows):
    path = saved(tmp_path_factory.getbasetemp(), "|".join(map(",".join, rows)))
    try:
        result = pp.embed(dissimilarities=path, method="metric", start="classical")
    except pp.InputError:
        return
    assert np.isfinite(result.coordinates).all()


def test_the_command_gives_pythons_map(command, examples):
    found = command("embed", examples / "penguins.csv", "--color", "species", "--json").json
    expected = pp.embed(examples / "penguins.csv", color="species")
    assert (found["stress"], found["stopped"]) == (expected.stress, expected.stopped)
    assert_allclose([[row["dim1"], row["dim2"]] for row in found["points"]], expected.coordinates)
    assert found["points"][0]["species"] == "Adelie"


def test_pairs_placing_and_aligning_on_the_command_line(command, tmp_path):
    pairs = saved(tmp_path, "From,To,Dissimilarity|007,7,3|007,1.10,4|7,1.10,5", "pairs.csv")
    new = saved(tmp_path, "from,to,dissimilarity|08,007,5|08,7,4|08,1.10,3", "new.csv")
    assert command("embed", pairs, "--pairs", "-o", tmp_path / "map.csv").status == 0
    options = ["--place", new, "--align", tmp_path / "map.csv", "--stress-by-dims", 2, "--json"]
    found = command("embed", pairs, "--pairs", *options).json
    points = pd.DataFrame(found["points"] + found["placed"])
    assert list(points.iloc[:, 0]) == ["007", "7", "1.10", "08"]
    assert_allclose(pdist(points[["dim1", "dim2"]]), DELTA, atol=1e-5)
    assert max(row["residual"] for row in found["aligned"]) < 1e-9
    assert found["stress_by_dims"][0]["stress"] > 0.01


def test_placing_rows_and_dissimilarities_from_files(command, tmp_path):
    table = saved(tmp_path, "name,x,y|A,0,0|B,3,0|C,0,4", "table.csv")
    matrix = saved(tmp_path, "·,A,B,C|A,0|B,3,0|C,4,5,0")
    for given_, new in [
        ([table, "--scale", "none"], "name,y,x|D,4,3"),
        ([matrix, "--dissimilarities"], "·,C,B,A|D,3,4,5"),
    ]:
        found = command("embed", *given_, "--place", saved(tmp_path, new, "new.csv"), "--json").json
        points = pd.DataFrame(found["points"] + found["placed"])
        assert list(points.iloc[:, 0]) == list("ABCD")
        assert_allclose(pdist(points[["dim1", "dim2"]]), DELTA, atol=1e-5)
