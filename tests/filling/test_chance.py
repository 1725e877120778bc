"""Ties, neighbours and seeds."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare
from threadpoolctl import threadpool_limits

import perpend as pp
from tests.filling.helpers import mixed_table, with_gaps


@pytest.mark.parametrize("rule", ["row", "cell", "shared"])
@pytest.mark.parametrize("index", [range(400), [0] * 400, [f"r{i}" for i in range(400)], None])
def test_one_yes_no_predictor_spreads_300_gaps_over_the_donors(rule, index):
    table = pd.DataFrame({"yes": [1.0, 0.0] * 200, "y": np.append(range(100), [np.nan] * 300)})
    data = table.to_numpy() if index is None else table.set_axis(index)
    filled = np.asarray(pp.fill(data, rule=rule).table)[100:]
    assert len(np.unique(filled[:, 1])) > 85  # 95 are expected.
    assert ((filled[:, 1] + filled[:, 0]) % 2 == 1).all()


def counts_of_donors(x, gaps=6000, **options):
    table = np.column_stack([np.append(x, [0] * gaps), np.append(x, [np.nan] * gaps)])
    donors = pp.fill(table, rule="row", **options).donors["donor"]
    return np.bincount(donors, minlength=len(x))


def test_ties_on_either_side_are_even():
    counts = counts_of_donors([-0.1, 0.1, 0.1, 0.3, -0.1, 0.1])
    assert counts[3] == 0
    assert chisquare(np.delete(counts, 3)).pvalue > 0.001


def test_rows_tied_for_the_last_of_k_places_share_it():
    counts = counts_of_donors([3, 1, -3, 2, 3, 4], neighbours=3)
    assert counts[5] == 0
    assert chisquare(counts[:5], 6000 * np.array([1, 3, 1, 3, 1]) / 9).pvalue > 0.001


def test_more_neighbours_than_donors_means_all_of_them():
    assert chisquare(counts_of_donors([1, 2, 3], neighbours=50)).pvalue > 0.001


def test_the_seed_decides_and_the_thread_count_does_not(rng):
    table = with_gaps(rng, mixed_table(rng, 5000, ["whole", "word", "tenths", "time"]), 0.2)
    first = pp.fill(table, seed=1).donors
    with threadpool_limits(1):
        pd.testing.assert_frame_equal(pp.fill(table, seed=1).donors, first, check_exact=True)
    second = pp.fill(table, seed=2).donors
    assert (second["donor"] != first["donor"]).mean() > 0.5
    np.testing.assert_allclose(second["distance"], first["distance"], atol=1e-9)


def test_rows_known_only_by_their_group_draw_evenly_from_a_large_one():
    y = np.append(np.arange(9000.0), [np.nan] * 9000)
    filled = pp.fill(pd.DataFrame({"g": "all", "y": y}), by="g").table["y"][9000:]
    assert chisquare(np.bincount(filled.astype(int) // 300)).pvalue > 0.001


def test_a_large_table_of_few_answers_has_many_ties_and_even_donors(rng):
    table = with_gaps(rng, np.column_stack([rng.integers(2, size=200_000), range(200_000)]), 0.3)
    donors = pp.fill(table, columns=1).donors
    assert chisquare(np.bincount(donors["donor"] // 50_000)).pvalue > 1e-4
