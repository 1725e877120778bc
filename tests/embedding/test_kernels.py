"""Each kernel against its plain NumPy twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime, isotonic_regression, minimize
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist, squareform

from perpend.embedding import search
from perpend.embedding.classical import classical_scaling
from perpend.embedding.curve import Curve
from perpend.embedding.links import Links, ListedPairs
from perpend.embedding.monotone import Monotone
from perpend.embedding.ordinal import RankedPairs
from perpend.embedding.pairs import AllPairs
from perpend.embedding.placing import Anchors
from perpend.embedding.sample import representatives
from perpend.embedding.sources import Condensed, Euclidean, Square
from perpend.embedding.sweeps import relax
from tests.embedding.helpers import blobs, hidden, stress_of


def twin(y, delta, weight, sammon):
    """Return each point's stress, Σw·δ², and ∂E/∂yᵢ = (2/Σw·δ²) Σⱼ w·(d − δ)/d · (yᵢ − yⱼ)."""
    used = delta > 0 if sammon else delta >= 0
    delta = np.where(used, delta, 1)
    w, d = used * weight / (delta if sammon else 1), pdist(y)
    pull, norm = squareform(w * (d - delta) / d), w @ delta**2
    gradient = 2 / norm * (pull.sum(axis=1)[:, None] * y - pull @ y)
    return squareform(w * (d - delta) ** 2).sum(axis=1), norm, gradient


@pytest.mark.parametrize("sammon", [True, False])
@pytest.mark.parametrize("dims", [1, 2, 5])
@pytest.mark.parametrize("form", ["double", "single", "list"])
def test_stress_and_gradient(rng, form, dims, sammon):
    n = 600 if dims == 2 else 45  # The first is cut into blocks.
    delta = hidden(pdist(rng.random((n, 6))), 0.2, rng)
    delta[3] = 0
    weight, y = rng.uniform(0.5, 2, len(delta)), rng.random((n, dims))
    dtype, tolerance = (np.float32, 1e-5) if form == "single" else (np.float64, 1e-12)
    pairs = AllPairs(Condensed(delta.astype(dtype), n), sammon, weight.astype(dtype))
    if form == "list":
        pairs = ListedPairs(Links.measured(pairs.delta, weight), sammon)
    stresses, norm, gradient = twin(y, delta, weight, sammon)
    value, found = pairs.stress(y)
    assert value == pytest.approx(stresses.sum() / 2 / norm, rel=tolerance)
    assert_allclose(found, gradient, atol=100 * tolerance * np.abs(gradient).max())
    assert_allclose(pairs.tally(y).stresses, stresses, rtol=tolerance)


@pytest.mark.parametrize("ties", [False, True])
def test_nonmetric_stress_and_gradient(rng, ties):
    delta = pdist(rng.random((25, 4))).round(1 if ties else 15)
    weight, y = rng.uniform(0.5, 2, len(delta)), rng.random((25, 2))
    value, gradient = RankedPairs(Links.measured(Condensed(delta, 25), weight)).stress(y)

    def square(flat):
        return stress_of(flat.reshape(25, 2), delta, "nonmetric", weight) ** 2

    assert value == pytest.approx(square(y), rel=1e-10)
    assert_allclose(gradient.ravel(), approx_fprime(y.ravel(), square), atol=1e-6)


@pytest.mark.parametrize("length", [1, 63, 64, 65, 5000])
@pytest.mark.parametrize("slope", [-1, 0, 3, 1000])
def test_monotone_fit(rng, length, slope):
    values = slope * np.linspace(0, 1, length) + rng.normal(size=length)
    weight = rng.uniform(0.1, 3, length)
    expected = isotonic_regression(values, weights=weight).x
    assert_allclose(Monotone(length).fit(values, weight), expected, atol=1e-10)


@pytest.mark.parametrize("count", [1, 2, 200])
def test_the_curve_interpolates_and_goes_on_in_proportion(rng, count):
    knots, heights = np.sort(rng.lognormal(sigma=3, size=(2, count)))
    delta = np.concatenate([[0, np.nan], knots, rng.lognormal(sigma=4, size=500)])
    expected = np.interp(delta, knots, heights) * np.maximum(delta / knots[-1], 1)
    assert_allclose(Curve(knots, heights).at(delta), expected)


def test_distances_survive_cancellation_and_packing(rng):
    rows = rng.normal(size=(300, 7))
    rows[:100] = 1e4 + 1e-3 * rows[:100]
    rows[5] = rows[6]
    packed = Euclidean(rows).condensed(np.float64, 4.0)
    assert_allclose(4 * packed.values, pdist(rows), rtol=1e-11)
    some = np.array([7, 250, 6])
    assert_allclose(packed.between(some, slice(None)), cdist(rows[some], rows), rtol=1e-11)
    assert_array_equal(packed.ends(np.arange(len(packed.values))), np.triu_indices(300, 1))


def test_linked_groups(rng):
    delta = hidden(pdist(rng.random((120, 2))), 0.3, rng)
    _, group = connected_components(squareform(delta <= 0.08))
    expected = np.unique(group, return_index=True)[1][group]
    assert_array_equal(AllPairs(Condensed(delta, 120), False).leaders(0.08), expected)
    assert_array_equal(Links.measured(Condensed(delta, 120), None).leaders(0.08), expected)


def test_heavy_ball(rng):
    delta, start = pdist(rng.random((20, 4))), rng.random((20, 2))
    y, velocity = start.copy(), 0
    for blur in search._COOLING[:5]:
        pull = squareform(1 - delta / np.hypot(pdist(y), blur))
        velocity = 0.75 * velocity - 1.7 * (pull.sum(axis=1)[:, None] * y - pull @ y) / 19
        y = y + velocity
    axes, single = start.T.astype(np.float32, order="C"), delta.astype(np.float32)
    scratch = np.zeros((4, 20), np.float32), np.zeros_like(axes)
    holds = np.full(20, 1 / 19)
    relax(single, np.ones_like(single), False, holds, axes, search._COOLING[:6], *scratch)
    assert_allclose(axes.T, y, atol=1e-5)


@pytest.mark.parametrize("sammon", [True, False])
def test_settling_reaches_the_minimum(rng, sammon):
    rows, masses = rng.random((40, 4)) * [3, 2, 1.5, 0.3], rng.uniform(0.5, 2, 40)
    delta = cdist(rng.random((5, 4)), rows)
    spots, stresses = Anchors(np.arange(40), rows[:, :3], masses, sammon, 1.0).place(delta)
    for row, spot, stress in zip(delta, spots, stresses, strict=True):
        weight = masses / row if sammon else masses
        best = minimize(lambda y, w=weight, r=row: w @ (cdist([y], rows[:, :3])[0] - r) ** 2, spot)
        assert stress == pytest.approx(best.fun, rel=1e-4)
        assert_allclose(spot, best.x, atol=1e-3)


def test_lanczos_finds_repeated_and_negative_eigenvalues():
    grid = np.indices((15, 15)).reshape(2, -1).T
    delta = Square(cdist(grid, grid, "cityblock")).condensed(np.float64)
    whole = classical_scaling(delta, 2, whole_spectrum=True)
    leading = classical_scaling(delta, 2, whole_spectrum=False)
    assert whole.eigenvalues[0] == pytest.approx(whole.eigenvalues[1])
    assert_allclose(leading.eigenvalues, whole.eigenvalues[:2], rtol=1e-12)
    assert_allclose(pdist(leading.coordinates), pdist(whole.coordinates), atol=1e-7)
    assert leading.lowest == pytest.approx(whole.lowest, rel=0.01)


def test_a_sample_keeps_proportions_and_rare_clusters(rng):
    rows = blobs(rng, 5000)
    rows[:5] += 60
    members, masses = representatives(Euclidean(rows), 200, rng)
    assert members[0] < 5
    assert masses.sum() == pytest.approx(5000, rel=0.01)
    assert_allclose(masses @ rows[members] / masses.sum(), rows.mean(axis=0), atol=0.25)
