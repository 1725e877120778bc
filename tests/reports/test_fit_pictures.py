import numpy as np
import pandas as pd
import pytest
from scipy import stats

import perpend as pp
from perpend.api.pictures import pictures, render
from perpend.picture import Areas, Lines, Points, Words
from tests.reports.helpers import drawn, marks_of, named


@pytest.fixture
def table(rng):
    x = rng.uniform(1, 3, 40)
    columns = {
        "x": x,
        "y": x**2 + rng.normal(size=40),
        "g": list("ab") * 20,
        "k": [1, 2, 4, 8] * 10,
    }
    return pd.DataFrame(columns).assign(day=pd.date_range("2020-01-01", periods=40), w=x, c=3.0)


def test_the_curve_and_its_bands_are_the_textbook_ones(table):
    picture = drawn(pp.fit("y ~ x", table), "fit")
    x, line = named(picture, "fit").at[0].T
    slope, intercept = np.polyfit(table.x, table.y, 1)
    np.testing.assert_allclose(line, intercept + slope * x)
    sigma = np.std(table.y - intercept - slope * table.x, ddof=2)
    h = 1 / 40 + (x - table.x.mean()) ** 2 / (39 * table.x.var())
    for name, variance in [("band for the mean", h), ("band for a new row", 1 + h)]:
        lower = named(picture, name).at[0, : len(x), 1]
        np.testing.assert_allclose(line - lower, stats.t.ppf(0.975, 38) * sigma * np.sqrt(variance))


@pytest.mark.parametrize(
    ("formula", "across", "curves"),
    [
        ("log(x) ~ poly(y, 2)", "y", 1),
        ("y ~ x * g", "x", 2),
        ("y ~ day", "day", 1),
        ("y ~ C(k)", "fitted", 1),
        ("y ~ x + k", "fitted", 1),
    ],
)
def test_the_fit_is_drawn_along_its_predictor_if_it_has_one(table, formula, across, curves):
    picture = drawn(pp.fit(formula, table), "fit")
    assert picture.panels[0].axes[0].title == across
    assert len(marks_of(picture, Lines)) == curves
    assert sum(len(mark.at) for mark in marks_of(picture, Points)) == 40


def test_the_qq_plot_pairs_each_row_with_its_quantile(table):
    fit = pp.fit("y ~ x", table)
    points = marks_of(drawn(fit, "qq"), Points)[0]
    r = fit.rows["standardized"]
    expected = np.column_stack([stats.norm.ppf((r.rank() - 0.5) / 40), r])
    np.testing.assert_allclose(points.at, expected[points.about.index])


def test_cook_contours_have_the_distance_written_on_them(table):
    table.loc[0, ["x", "y"]] = 6, -20
    picture = drawn(pp.fit("y ~ x", table), "leverage")
    contours = [mark for mark in marks_of(picture, Lines) if mark.dashed]
    assert [words.texts for words in marks_of(picture, Words, "guide")] == [["1"], ["0.5"]]
    for contour, distance in zip(contours, [1, 0.5], strict=True):
        h, r = contour.at.T
        np.testing.assert_allclose(r**2 * h / (2 * (1 - h)), distance)


def test_the_triangle_has_the_sums_of_squares_as_its_sides():
    fit = pp.fit("y ~ x", pd.DataFrame({"x": [1, 2, 3], "y": [1, 2, 2]}))
    corners = marks_of(drawn(fit, "pythagoras"), Areas)[0].at[0]
    squares = np.sum((corners - np.roll(corners, -1, axis=0)) ** 2, axis=1)
    np.testing.assert_allclose(squares, [0.75, 0.25, 1])


def test_coefficients_in_unlike_units_get_their_own_scales(table):
    fit = pp.fit("y ~ x", table)
    bars = marks_of(drawn(fit, "coefficients"), Lines, "data")[0]
    np.testing.assert_allclose(bars.at[..., 0], fit.terms[["ci_lower", "ci_upper"]])
    picture = drawn(pp.fit("y ~ x", table.assign(x=table.x * 1e6)), "coefficients")
    assert "own scale" in picture.caption
    np.testing.assert_allclose(
        marks_of(picture, Lines, "data")[0].at[..., 0],
        bars.at[..., 0] / np.abs(bars.at[..., :1]).max(axis=1),
    )


def test_only_the_outlier_is_marked_where_labels_repeat(table):
    table.loc[7, "y"] = 60
    marked = named(drawn(pp.fit("y ~ x", table.set_axis([0] * 40)), "fit"), "stands out")
    np.testing.assert_allclose(marked.at, [[table.x[7], 60]])


@pytest.mark.parametrize(
    ("formula", "options", "lacking"),
    [
        ("y ~ 1", {}, set()),
        ("y ~ x + w", {"weights": "k"}, set()),
        ("y ~ x", {"method": "ridge"}, {"pythagoras"}),
        ("y ~ x", {"method": "huber"}, {"pythagoras"}),
        ("w ~ x", {}, {"qq", "leverage"}),
        ("c ~ x", {}, {"qq", "leverage", "pythagoras"}),
    ],
)
def test_what_is_undefined_is_not_drawn(table, formula, options, lacking):
    fit = pp.fit(formula, table, **options)
    assert set(pictures(pp.fit("y ~ x", table))) - set(pictures(fit)) == lacking
    assert render(fit, ".html").count(b"<figure id=") == 6 - len(lacking)


def test_a_pooled_fit_has_its_coefficients(penguins):
    pooled = pp.fit("body_mass_g ~ sex", pp.fill(penguins, draws=2))
    points = marks_of(drawn(pooled, "coefficients"), Points)[0]
    np.testing.assert_allclose(points.at[:, 0], pooled.terms["estimate"])
