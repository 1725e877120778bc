import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import perpend as pp
from perpend.api.pictures import render
from perpend.output.pictures.layout import laid_out
from perpend.output.pictures.shading import shadings
from perpend.picture import Lines, Points, Words
from tests.reports.helpers import drawn, marks_of, scatter


def test_the_map_stands_beside_the_classical_one_at_one_scale(results):
    result = results["embed"]
    picture = laid_out(drawn(result, "map"))
    own, classical = picture.panels
    assert own.equal
    assert own.axes == classical.axes
    np.testing.assert_array_equal(own.marks[0].at, result.coordinates)
    np.testing.assert_array_equal(classical.marks[0].at, result.classical)
    names = [way.name for way in shadings(picture)]
    assert names[:2] == ["species", "stress (% of all)"]
    assert set(names) > set(result.columns)


def test_an_arrow_points_where_its_variable_grows(rng):
    result = pp.embed(pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"]))
    picture = drawn(result, "map")
    arrows, names = marks_of(picture, Lines)[0], marks_of(picture, Words, "ink")[0].texts
    for (tail, tip), name in zip(arrows.at, names, strict=True):
        assert np.corrcoef(result.coordinates @ (tip - tail), result.columns[name])[0, 1] > 0.999


def test_the_shepard_diagram_has_each_pair_once(rng):
    table = rng.normal(size=(12, 5))
    result = pp.embed(table, scale="none")
    at = np.vstack([mark.at for mark in marks_of(drawn(result, "shepard"), Points)])
    pairs = np.column_stack([pdist(table), pdist(result.coordinates)])
    np.testing.assert_allclose(at[at[:, 0].argsort()], pairs[pairs[:, 0].argsort()], rtol=1e-5)


@pytest.mark.parametrize(("dims", "axes"), [(1, 2), (3, 3), (4, 3)])
def test_any_number_of_dimensions_is_drawn(rng, dims, axes):
    result = pp.embed(rng.normal(size=(12, 5)), dims=dims, method="classical")
    (panel,) = drawn(result, "map").panels
    assert len(panel.axes) == axes
    assert render(result, ".png").startswith(b"\x89PNG")
    assert pp.plot(result).data[0].type == ("scatter3d" if axes == 3 else "scatter")


def test_rare_categories_share_a_look_and_gaps_have_their_own(rng):
    kinds = pd.DataFrame({"kind": [*[f"k{k}" for k in range(20)] * 2, "rare", "odd", None]})
    picture = scatter(rng.normal(size=(43, 2)), shades=kinds)
    (way,) = shadings(picture)
    looks = [way.looks[code] for code in way.codes(picture.panels[0].marks[0])]
    assert [look.name for look in looks] == [*kinds["kind"][:40], "other", "other", "no value"]
    assert len({(key.colour, key.glyph) for key in way.keys}) == 22


def test_words_that_cannot_all_fit_give_way_to_earlier_ones():
    at = np.r_[np.zeros((30, 2)), [[-1, -1], [1, 1]]]
    texts = [f"name {k}" for k in range(32)]
    (words,) = marks_of(laid_out(scatter(at, Words(at, texts=texts))), Words)
    assert words.texts[:2] + words.texts[-2:] == texts[:2] + texts[-2:]
    assert len(set(words.sides[:-2])) == len(words.sides) - 2 <= 8


def test_plot_colours_by_the_column_asked_for(results):
    result = results["embed"]
    shares = 100 * result.points["stress_share"]
    for color, values in [("stress", shares), ("body_mass_g", result.columns["body_mass_g"])]:
        np.testing.assert_allclose(pp.plot(result, color=color).data[0].marker.color, values)
    with pytest.raises(pp.InputError, match="body_mass_g"):
        pp.plot(result, color="body_mass")
    with pytest.raises(pp.InputError, match="Leave out color"):
        pp.plot(results["fit"], color="species")


def test_a_page_holds_no_column_that_was_ignored(rng):
    table = pd.DataFrame(rng.normal(size=(9, 3)), columns=["a", "b", "salary"])
    result = pp.embed(
        table.assign(illness=["gout", "flu", "flu"] * 3), ignore=["salary", "illness"]
    )
    names = [way.name for way in shadings(drawn(result, "map"))]
    assert names == ["stress (% of all)", "a", "b"]
    assert b">gout<" not in render(result, ".html")
    assert "gout" in [trace.name for trace in pp.plot(result, color="illness").data]


def test_placed_rows_are_drawn(command, examples, tmp_path):
    table, image = examples / "penguins.csv", tmp_path / "map.svg"
    assert command("embed", table, "--place", table, "-o", image).status == 0
    assert ">placed<" in image.read_text("utf-8")
