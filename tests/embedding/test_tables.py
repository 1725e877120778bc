"""Tables: scaling, mixed columns and named metrics."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import perpend as pp
from perpend.dissimilarity.named import NAMES
from tests.embedding.helpers import blobs, said


def measured(result):
    return result.shepard.sort_values(["from", "to"]).dissimilarity.to_numpy()


@pytest.mark.parametrize(
    ("scale", "spread"),
    [
        ("auto", lambda x: x.std(axis=0, ddof=1)),
        ("none", lambda x: 1),
        ("range", lambda x: np.ptp(x, axis=0)),
        ("robust", lambda x: np.subtract(*np.percentile(x, [75, 25], axis=0))),
    ],
)
def test_scales(rng, scale, spread):
    table = blobs(rng, 15, columns=3) * [1, 100, 0.01] + 1e4
    result = pp.embed(table, scale=scale)
    assert_allclose(measured(result), pdist(table / spread(table)), rtol=1e-8)
    assert said(result, "standardized") == (scale == "auto")


@pytest.mark.parametrize("metric", sorted(set(NAMES) - {"euclidean"}))
def test_metrics_by_name_are_scipys_and_unscaled(rng, metric):
    counts = rng.poisson(1.0, (14, 9)) * [1, 1, 1, 1, 1, 1, 5, 5, 9]
    binary = metric in ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
    result = pp.embed(counts, metric=metric, method="metric")
    assert_allclose(measured(result), pdist(counts > 0 if binary else counts, metric), atol=1e-12)
    if metric != "russellrao":  # By that one, a row differs from itself.
        assert_allclose(result.place(counts[:3]), result.coordinates[:3], atol=1e-5)


def test_categories_dates_and_gaps():
    table = pd.DataFrame(
        {
            "name": ["p", "q", "r", "s"],
            "size": [0.0, 3.0, np.nan, np.nan],
            "kind": ["a", "b", "a", None],
            "day": pd.to_datetime(["2020-01-01", "2020-01-05", "2020-01-03", None]),
            "group": ["x", "y", "y", "x"],
        }
    )
    result = pp.embed(table, scale="none", color="Group")
    assert_allclose(measured(result) ** 2, [9 + 1 + 16, 4 * 3 / 2, 5 * 3 / 2])
    assert list(result.points.index) == list("pqrs")
    assert np.isnan(result.coordinates[3]).all()
    assert said(result, "Row s has no value")
    assert list(result.columns[result.color]) == list("xyyx")


def test_a_row_with_gaps_does_not_merge_the_rows_that_it_matches():
    table = pd.DataFrame({"x": [np.nan, 1, 2, 2, 5], "y": [0, 0, 0, 0, 3]})
    y = pp.embed(table).coordinates
    assert_array_equal(y[2], y[3])
    assert np.linalg.norm(y[1] - y[2]) > 0.3


def test_constant_columns_change_nothing(examples):
    table = pd.read_csv(examples / "penguins.csv")[:40]
    assert_allclose(
        measured(pp.embed(table.assign(remark="checked", k=3))), measured(pp.embed(table))
    )


def test_species_counts_lead_with_the_bray_curtis_command(rng):
    counts = rng.poisson(0.4, (12, 20))
    assert "--metric braycurtis" in pp.embed(counts).notes[0]
    assert not said(pp.embed(counts, metric="braycurtis"), "--metric")
    counts[4] = 0
    with pytest.raises(pp.InputError, match="Row 4 is all zero"):
        pp.embed(counts, metric="braycurtis")


def test_a_matrix_given_as_a_table_is_noticed(examples):
    assert "--dissimilarities" in pp.embed(examples / "capitals.csv").notes[0]


def test_other_kinds_of_table_give_the_same_map(rng):
    table = pd.DataFrame(blobs(rng, 12, columns=3), columns=list("abc"))
    expected = pp.embed(table).coordinates
    for other in (table.to_numpy(), pl.from_pandas(table), pl.from_pandas(table).to_arrow()):
        assert_array_equal(pp.embed(other).coordinates, expected)


def test_a_triangle_or_a_list_given_as_a_table_is_noticed(examples):
    capitals = pd.read_csv(examples / "capitals.csv", index_col=0)
    triangle = capitals.where(np.tri(14, k=-1, dtype=bool))
    assert "--dissimilarities" in pp.embed(triangle).notes[0]
    pairs = capitals.stack().rename_axis(["from", "to"]).reset_index(name="distance")
    assert "--pairs" in pp.embed(pairs).notes[0]
