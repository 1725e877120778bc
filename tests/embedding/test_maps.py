"""What every map promises, and the worked example of the simplex."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform
from threadpoolctl import threadpool_limits

import perpend as pp
from tests.embedding.helpers import blobs, said, stress_of

METHODS = ["sammon", "metric", "classical", "nonmetric"]


@pytest.mark.parametrize(("spread", "first"), [(0.03, 0.44), (0.05, 0.42)])
def test_sammon_separates_the_vertices_of_a_simplex(rng, spread, first):
    vertices = np.linalg.svd(np.eye(16) - 1 / 16)[0][:, :15] / np.sqrt(2)
    assert_allclose(pdist(vertices), 1)
    rows = np.repeat(vertices, 4, axis=0) + spread * rng.normal(size=(64, 15))

    def separated(y):
        nearest = cdist(y, y.reshape(16, 4, 2).mean(axis=1)).argmin(axis=1)
        return (nearest == np.arange(64) // 4).all()

    classical, sammon = (pp.embed(rows, scale="none", method=m) for m in ("classical", "sammon"))
    assert_allclose(classical.variance_shares, 0.08, atol=0.012)
    assert not separated(classical.coordinates)
    assert sammon.history[0] == pytest.approx(first, abs=0.04)
    assert sammon.stress == pytest.approx(0.13, abs=0.01)
    assert separated(sammon.coordinates)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("rows", "dims"), [(30, 1), (30, 4), (400, 2), (1100, 3)])
def test_reported_stress_history_and_orientation(rng, method, rows, dims):
    table = blobs(rng, rows)
    result = pp.embed(table, method=method, dims=dims, scale="none")
    y = result.coordinates
    assert y.shape == (rows, dims)
    assert result.stress == pytest.approx(stress_of(y, pdist(table), method), rel=1e-7)
    assert result.history[-1] == result.stress
    assert (np.diff(result.history) <= 0).all()
    assert result.converged
    assert result.points.stress_share.sum() == pytest.approx(1)
    scatter = y.T @ y
    assert_allclose(scatter, np.diag(np.sort(scatter.diagonal())[::-1]), atol=1e-8 * scatter.max())
    assert_allclose(y.mean(axis=0), 0, atol=1e-10)
    assert (y.max(axis=0) >= -y.min(axis=0)).all()


@pytest.mark.parametrize("options", [{}, {"method": "nonmetric"}, {"exact": False}])
def test_any_number_of_threads_gives_the_same_bits(rng, options):
    table = blobs(rng, 1600)[: 700 if "method" in options else None]
    with threadpool_limits(1):
        alone = pp.embed(table, **options).coordinates
    with threadpool_limits(3):
        assert_array_equal(pp.embed(table, **options).coordinates, alone)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_does_not_change_the_stress(rng, unit):
    delta = pdist(blobs(rng, 40))
    plain, scaled = pp.embed(dissimilarities=delta), pp.embed(dissimilarities=delta * unit)
    assert scaled.stress == pytest.approx(plain.stress, rel=1e-9)
    assert_allclose(scaled.coordinates / unit, plain.coordinates, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [20, 1200])
def test_identical_objects_share_a_spot_and_count_fully(rng, method, rows):
    table = blobs(rng, rows)
    table[[3, 11]] = table[7]
    result = pp.embed(table, method=method, scale="none")
    assert_array_equal(result.coordinates[[3, 11]], result.coordinates[[7, 7]])
    assert result.stress == pytest.approx(stress_of(result.coordinates, pdist(table), method))
    assert said(result, "3 = 7 = 11")


@pytest.mark.parametrize("gap", [1e-4, 1e-8, 1e-12])
@pytest.mark.parametrize("rows", [30, 600])
def test_nearly_identical_objects_do_not_freeze_the_descent(rng, rows, gap):
    table = np.repeat(blobs(rng, rows), 2, axis=0)
    same = pp.embed(table, scale="none").stress
    near = pp.embed(table + gap * rng.normal(size=table.shape), scale="none")
    assert near.stress == pytest.approx(same, rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_two_points_and_identical_points(method):
    two = pp.embed([[0, 0, 7], [3, 4, 7]], method=method, scale="none", dims=3)
    assert_allclose(abs(two.coordinates), [[2.5, 0, 0]] * 2, atol=1e-9)
    assert said(two, "Column 2 is constant")
    for same in (
        pp.embed(np.ones((5, 3)), method=method),
        pp.embed(dissimilarities=np.zeros(10), method=method),
    ):
        assert not same.coordinates.any()
        assert same.stress == 0
        assert "single point" in str(same)
        assert all(table.load() is not None for table in same.summary().tables)


@pytest.mark.parametrize("solver", ["lbfgs", "polak-ribiere", "fletcher-reeves", "steepest"])
def test_every_solver_reaches_the_minimum(rng, solver):
    table = rng.normal(size=(12, 3)) * [3, 2, 0.5]
    result = pp.embed(table, scale="none", solver=solver, start="classical")
    assert result.stress == pytest.approx(pp.embed(table, scale="none").stress, rel=1e-6)


def test_starts(rng):
    table = pd.DataFrame(blobs(rng, 25, columns=3), columns=list("abc"))
    delta, given = pdist(table), rng.normal(size=(25, 2))
    classical = pp.embed(table, scale="none", method="classical").coordinates
    for start, y in [(["c", "a"], table[["c", "a"]]), (given, given), ("classical", classical)]:
        result = pp.embed(table, scale="none", start=start)
        assert result.history[0] == pytest.approx(stress_of(y, delta))
        assert_allclose([stress_of(step, delta) for step in result.path], result.history)
    first, second = (pp.embed(table, start="random", seed=seed).history[0] for seed in (1, 2))
    assert first != second


def test_points_on_one_spot_move_apart(rng):
    plane = rng.normal(size=(4, 2))
    assert pp.embed(plane, start=np.zeros((4, 2)), dims=2, method="metric").stress < 0.05
    # Objects 0 and 1 are equally far from all others, so only their own pair can part them.
    twins = pp.embed(
        [[0, 0, 1], [0, 0, -1], [9, 0, 0], [0, 8, 0], [-7, -7, 0]], scale="none", start="classical"
    )
    assert pdist(twins.coordinates)[0] > 1


def test_a_limit_on_steps_is_reported(rng):
    result = pp.embed(blobs(rng, 40), max_steps=3)
    assert (result.steps, result.converged) == (3, False)
    assert "limit of 3 steps" in result.notes[0]


def test_classical_map_of_a_table_is_its_principal_components(rng):
    table = blobs(rng, 50)
    u, s, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    for result in (
        pp.embed(table, method="classical", scale="none"),
        pp.embed(dissimilarities=pdist(table), method="classical"),
    ):
        assert_allclose(abs(result.coordinates), abs(u * s)[:, :2], atol=1e-10)
        assert_allclose(result.variance_shares, s[:2] ** 2 / (s @ s))
        assert result.notes == ()


def test_a_large_matrix_has_its_whole_spectrum_on_request(rng):
    delta = pdist(blobs(rng, 1001), "cityblock")
    leading = pp.embed(dissimilarities=delta, method="classical")
    whole = pp.embed(dissimilarities=delta, method="classical", spectrum=True)
    assert (len(leading.eigenvalues), len(whole.eigenvalues)) == (2, 1001)
    assert_allclose(leading.coordinates, whole.coordinates, atol=1e-7)
    assert said(leading, "negative eigenvalues")


def test_nonmetric_maps_depend_on_ranks_alone(rng):
    plane = rng.random((40, 2))
    assert (
        pp.embed(dissimilarities=np.exp(9 * pdist(plane)), method="nonmetric")
        .align(plane)
        .disparity
        < 1e-3
    )
    delta = pdist(blobs(rng, 30))
    plain, warped = (pp.embed(dissimilarities=d, method="nonmetric") for d in (delta, delta**5))
    assert warped.stress == pytest.approx(plain.stress, rel=1e-6)


def test_results_pickle_and_do_not_follow_later_changes(rng):
    table = blobs(rng, 30)
    matrix = squareform(pdist(table))
    before = matrix.copy()
    results = (
        pp.embed(table, scale="none"),
        pp.embed(dissimilarities=matrix, weights=1 * (matrix > 2)),
    )
    assert_array_equal(matrix, before)
    expected = [pickle.loads(pickle.dumps(result)) for result in results]
    table[:], matrix[:] = 0, 0
    for result, copy in zip(results, expected, strict=True):
        pd.testing.assert_frame_equal(result.shepard, copy.shepard)
        pd.testing.assert_frame_equal(result.variables, copy.variables)


@pytest.mark.parametrize(
    ("shape", "stretch"), [((300, 150), 1), ((300, 150), 1e9), ((90, 400), 1), ((1501, 210), 1)]
)
def test_principal_components_of_many_columns(rng, monkeypatch, shape, stretch):
    monkeypatch.setattr("perpend.embedding.components.SMALL", 200)
    table = 50 + blobs(rng, *shape)
    table[:, 7] *= stretch
    result = pp.embed(table, method="classical", scale="none", exact=False)
    u, lengths, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    assert_allclose(abs(result.coordinates) / lengths[:2], abs(u[:, :2]), atol=1e-6)
    assert_allclose(result.variance_shares, lengths[:2] ** 2 / (lengths @ lengths), rtol=1e-6)
    assert_allclose(result.place(table[:3]), result.coordinates[:3], rtol=1e-6)
