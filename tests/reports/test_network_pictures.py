import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import perpend as pp
from perpend.api.pictures import pictures
from perpend.api.pictures.schematic import schematic
from perpend.output.pictures.layout import ends, laid_out
from perpend.picture import Points
from tests.reports.helpers import drawn, marks_of, named


def places_of(picture):
    points = [*marks_of(picture, Points, "data"), *marks_of(picture, Points, "ink")]
    return {name: at for mark in points for name, at in zip(mark.about.index, mark.at, strict=True)}


def test_the_suspect_and_the_failed_loops_are_marked(levelling):
    picture = drawn(levelling, "network")
    at = places_of(picture)
    np.testing.assert_allclose(named(picture, "suspected").at, [(at["J3"] + at["J4"]) / 2])
    marked = {tuple(end) for line in named(picture, "loop").at for end in line}
    routes = levelling.loops.query("not passed")["route"]
    assert marked == {tuple(at[name]) for route in routes for name in route.split(" → ")}
    assert list(named(drawn(levelling, "residuals"), "suspect").about.index) == ["8: J3 → J4"]


def test_loops_that_fail_lie_outside_the_band(levelling):
    picture = drawn(levelling, "loops")
    length, allowed = named(picture, "within").at[0].T
    np.testing.assert_allclose(np.abs(allowed), levelling.k * np.sqrt(length))
    for tone, outside in [("data", False), ("flag", True)]:
        length, misclosure = marks_of(picture, Points, tone)[0].at.T
        assert set(np.abs(misclosure) > levelling.k * np.sqrt(length)) == {outside}


@pytest.mark.parametrize("axes", ["ne", "en", "sw", "ws"])
def test_north_is_up_and_an_ellipse_points_where_the_point_is_weak(axes):
    """P is fixed sharply from the south-west and loosely from the south-east."""
    east, north = np.array([-100.0, 100, 0]), np.array([0.0, 0, 100])
    along = {"n": north, "e": east, "s": -north, "w": -east}
    columns = {"x": along[axes[0]], "y": along[axes[1]], "fixed": ["xy", "xy", ""]}
    sights = {"kind": "distance", "from": ["A", "B"], "to": "P", "value": np.hypot(100, 100)}
    result = pp.adjust(
        pd.DataFrame(sights | {"sigma": [1, 5]}),
        points=pd.DataFrame({"point": ["A", "B", "P"], **columns}),
        axes=axes,
    )
    picture = laid_out(drawn(result, "network"))
    on_screen = np.sign([np.diff(ends(axis))[0] for axis in picture.panels[0].axes])
    at = {name: place * on_screen for name, place in places_of(picture).items()}
    np.testing.assert_allclose(at["P"] - at["A"], [100, 100], atol=1e-6)

    ellipse = named(picture, "standard error ellipse")
    radii = ellipse.at[0] * on_screen - at["P"]
    times = float(ellipse.name.partition("× ")[2].replace(",", ""))
    assert np.abs(radii @ [-1, 1]).max() / np.sqrt(2) == pytest.approx(0.005 * times, rel=1e-6)
    assert np.abs(radii @ [1, 1]).max() / np.sqrt(2) == pytest.approx(0.001 * times, rel=1e-6)


@pytest.mark.parametrize("side", [6, 26])
def test_a_grid_without_coordinates_is_laid_out_as_a_grid(side):
    grid = np.arange(side**2).reshape(side, side)
    pairs = np.vstack([np.column_stack([g[:-1].ravel(), g[1:].ravel()]) for g in (grid, grid.T)])
    true = np.column_stack(np.divmod(grid.ravel(), side))
    assert np.corrcoef(pdist(schematic(side**2, pairs)), pdist(true))[0, 1] > 0.9


def test_separate_parts_do_not_overlap():
    at = schematic(5, np.array([[0, 1], [1, 2], [0, 2], [3, 4]]))
    assert pdist(at).min() > 0.5


def test_one_observation_has_only_its_network():
    result = pp.adjust(pd.DataFrame({"from": ["a"], "to": ["b"], "dh": [1.0]}))
    assert list(pictures(result)) == ["network"]
    assert set(places_of(drawn(result, "network"))) == {"a", "b"}
