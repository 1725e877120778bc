"""Filled tables keep the distribution of the data."""

import numpy as np
import pytest
from sklearn.impute import KNNImputer

import perpend as pp
from tests.filling.helpers import correlated, with_gaps


def correlation(table, i=0, j=1):
    return np.corrcoef(table[:, i], table[:, j])[0, 1]


def test_local_filling_keeps_the_correlation_and_spread_that_means_lose(rng):
    table = correlated(rng, 50_000, 2)
    table[:, 1] = with_gaps(rng, table[:, 1], 0.3)
    by_mean = np.where(np.isnan(table), np.nanmean(table, axis=0), table)
    assert (correlation(by_mean), by_mean[:, 1].std()) == pytest.approx((0.59, 0.84), abs=0.02)
    local = pp.fill(table).table
    assert (correlation(local), local[:, 1].std()) == pytest.approx((0.70, 1.00), abs=0.02)


def joint_distribution(table):
    edges = [np.linspace(-6, 6, 61)] * table.shape[1]
    counts = np.histogramdd(table, edges)[0]
    return counts.cumsum(0).cumsum(1).cumsum(2) / len(table)


def test_the_joint_distribution_function_converges(rng):
    def largest_gap(n):
        truth = correlated(rng, n, 3)
        filled = pp.fill(with_gaps(rng, truth, 0.25), rule="row").table
        kept = ~np.isnan(filled).any(axis=1)
        return np.abs(joint_distribution(filled[kept]) - joint_distribution(truth[kept])).max()

    small, medium, large = (
        np.mean([largest_gap(n) for _ in range(3)]) for n in (300, 3000, 30_000)
    )
    assert large < medium / 2 < small / 4


@pytest.mark.parametrize(("rule", "low", "high"), [("auto", 0.88, 0.92), ("cell", 0, 0.8)])
def test_two_gaps_in_a_row_keep_their_correlation_unless_filled_apart(rng, rule, low, high):
    table = np.column_stack([correlated(rng, 20_000, 2, 0.9), rng.normal(size=20_000)])
    table[:, :2] = with_gaps(rng, table[:, :2], 0.35)
    both = np.isnan(table[:, :2]).all(axis=1)
    assert low < correlation(pp.fill(table, rule=rule).table[both]) < high


def test_a_wide_table_is_filled_as_well_as_by_knn_imputer(rng):
    truth = correlated(rng, 1000, 50) * rng.uniform(0.1, 100, 50)
    table = with_gaps(rng, truth, 0.3)
    mean, deviation = np.nanmean(table, axis=0), np.nanstd(table, axis=0)
    ours = pp.fill(table).table
    theirs = KNNImputer(n_neighbors=1).fit_transform((table - mean) / deviation) * deviation + mean
    assert not np.isnan(ours).any()
    assert np.abs(ours.std(axis=0) / truth.std(axis=0) - 1).mean() < 0.03
    errors = [np.linalg.norm((filled - truth) / deviation) for filled in (ours, theirs)]
    assert errors[0] <= 1.02 * errors[1]
