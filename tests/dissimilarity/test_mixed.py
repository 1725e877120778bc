import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from perpend.dissimilarity.mixed import (
    Metric,
    cross_distances,
)

CATEGORICAL = np.array([False, True, False, False, True])


def mixed_rows(rng, n):
    rows = rng.normal(size=(n, 5))
    rows[:, CATEGORICAL] = rng.integers(4, size=(n, 2))
    rows[rng.random(rows.shape) < 0.3] = np.nan
    return rows


def numpy_distances(a, b, weights):
    difference = a[:, None] - b[None]
    present = ~np.isnan(difference)
    terms = np.where(CATEGORICAL, difference != 0, difference**2)
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.where(present, terms, 0) @ weights * weights.sum() / (present @ weights))


def test_worked_example():
    metric = Metric.of(np.array([False, True, False]))
    found = cross_distances(np.array([[0.0, 0, np.nan]]), np.array([[3.0, 7, 1]]), metric)
    assert found[0, 0] == pytest.approx(np.sqrt((9 + 1) * 3 / 2))


@pytest.mark.parametrize("n", [1, 2, 256, 600])
def test_distances_equal_their_numpy_twin(rng, n):
    a, b, weights = mixed_rows(rng, n), mixed_rows(rng, n), rng.uniform(0.2, 3, 5)
    metric = Metric.of(CATEGORICAL, weights)
    expected = numpy_distances(a, b, weights)
    np.testing.assert_allclose(cross_distances(a, b, metric), expected)


def test_plain_numbers_give_euclidean_distances(rng):
    rows = np.asfortranarray(rng.normal(size=(300, 7)))
    found = cross_distances(rows, rows, Metric.of(np.zeros(7, bool)), np.float32)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, squareform(pdist(rows)), rtol=1e-7)


def test_a_distance_depends_on_its_two_rows_alone(rng):
    a, b, metric = mixed_rows(rng, 40), mixed_rows(rng, 300), Metric.of(CATEGORICAL)
    whole = cross_distances(a, b, metric)
    np.testing.assert_array_equal(cross_distances(a[7:9], b[251:], metric), whole[7:9, 251:])
