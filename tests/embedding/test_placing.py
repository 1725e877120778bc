"""New objects on an existing map."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform

import perpend as pp
from tests.embedding.helpers import blobs

METHODS = ["sammon", "metric", "classical", "nonmetric"]


@pytest.mark.parametrize("method", METHODS)
def test_planar_rows_land_where_they_belong(rng, method):
    old, new = rng.random((80, 2)), 1.2 * rng.random((10, 2)) - 0.1
    tolerance = 0.03 if method == "nonmetric" else 1e-6
    by_rows = pp.embed(old, scale="none", method=method)
    assert_allclose(cdist(by_rows.place(new), by_rows.coordinates), cdist(new, old), atol=tolerance)
    by_matrix = pp.embed(dissimilarities=pdist(old), method=method)
    delta = cdist(new, old)
    delta[::2, 20:] = np.nan
    placed = by_matrix.place(delta)
    assert_allclose(cdist(placed, by_matrix.coordinates), cdist(new, old), atol=10 * tolerance)


@pytest.mark.parametrize("method", METHODS)
def test_a_row_is_placed_by_itself_and_the_map_stays(rng, method):
    table = blobs(rng, 160)
    table[-1, 0] = np.nan
    result = pp.embed(table[:100], method=method)
    before, together = result.coordinates.copy(), result.place(table[100:])
    alone = np.vstack([result.place(row) for row in table[100:]])
    assert_allclose(alone, together, atol=1e-12)
    assert_allclose(result.place(table[:100]), before, atol=1e-12)
    assert_array_equal(result.coordinates, before)
    assert result.place(table[:0]).shape == (0, 2)


def test_a_placed_row_has_the_lowest_stress_on_a_grid(rng):
    table = blobs(rng, 140, columns=8, count=6)
    result = pp.embed(table[:100], scale="none")
    y, delta = result.coordinates, cdist(table[100:], table[:100])
    grid = np.mgrid[-20:20:0.25, -20:20:0.25].reshape(2, -1).T
    d = cdist(grid, y)
    lowest = (d**2 @ (1 / delta).T - 2 * d.sum(axis=1)[:, None] + delta.sum(axis=1)).min(axis=0)
    found = ((cdist(result.place(table[100:]), y) - delta) ** 2 / delta).sum(axis=1)
    assert (found <= 1.01 * lowest).all()


def test_new_rows_are_matched_by_column_name(examples):
    table = pd.read_csv(examples / "penguins.csv")
    result = pp.embed(table[::3], color="species")
    new = table[1:9].drop(columns="species")
    assert_array_equal(result.place(new.iloc[:, ::-1]), result.place(new))
    assert np.isfinite(result.place(new.assign(island="Elsewhere"))).all()
    with pytest.raises(pp.InputError, match="no column 'year'"):
        result.place(new.drop(columns="year"))


def test_new_rows_of_an_array_may_have_the_ignored_columns(rng):
    table = blobs(rng, 20, columns=4)
    result = pp.embed(table, ignore=3)
    assert_array_equal(result.place(table), result.place(table[:, :3]))
    with pytest.raises(pp.InputError, match="have 5 columns, but the map's had 4"):
        result.place(np.ones((1, 5)))


def test_new_dissimilarities_are_matched_by_label(rng):
    plane, names = rng.random((7, 2)), list("abcdefg")
    matrix = pd.DataFrame(squareform(pdist(plane)), names, names)
    result = pp.embed(dissimilarities=matrix.iloc[:6, :6])
    expected = result.place(matrix.iloc[6, :6].to_numpy())
    assert_allclose(result.place(matrix.loc[["g"], list("fdba")]), expected, atol=1e-5)
    pairs = pd.DataFrame({"from": "g", "to": list("eca"), "dissimilarity": matrix.g[list("eca")]})
    assert_allclose(result.place(pairs), expected, atol=1e-5)
    with pytest.raises(pp.InputError, match="no object g"):
        result.place(matrix[6:])
    with pytest.raises(pp.InputError, match="needs 6 dissimilarities"):
        result.place(np.ones((1, 5)))
    with pytest.raises(pp.InputError, match="object 0 has no measured"):
        result.place(np.full((1, 6), np.nan))


def test_the_placer_of_a_large_map_is_small(rng):
    table = blobs(rng, 20_000)
    result = pp.embed(table)
    saved = pickle.dumps(result.placer)
    assert len(saved) < table.nbytes / 5
    assert_array_equal(pickle.loads(saved)(table[:50]), result.place(table[:50]))
    assert_allclose(result.place(table[:50]), result.coordinates[:50], atol=0.05)


def test_one_row_as_a_mapping_and_pairs_as_tuples():
    result = pp.embed({"x": [0, 3, 0], "y": [0, 0, 4]}, scale="none")
    expected = result.place([[3, 4]])
    assert_allclose(result.place({"y": 4, "x": 3}), expected)
    triangle = pp.embed(pairs=[("a", "b", 3), ("a", "c", 4), ("b", "c", 5)])
    placed = triangle.place([("d", "a", 5), ("d", "b", 4), ("d", "c", 3)])
    assert_allclose(placed, expected, atol=1e-4)
