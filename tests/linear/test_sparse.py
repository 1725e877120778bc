"""The sparse factor against dense NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from perpend.errors import InputError
from perpend.linear.sparse import factorize


def variances(factor):
    every = np.arange(len(factor.reciprocal))
    return factor.inverse_entries(every, every)


def differences(start, end, points):
    rows = np.tile(np.arange(len(start)), 2)
    signs = np.repeat([-1.0, 1.0], len(start))
    return sparse.csr_array((signs, (rows, np.r_[start, end])), shape=(len(start), points))


def grid(side):
    index = np.arange(side * side).reshape(side, side)
    start = np.r_[index[:, :-1].ravel(), index[:-1].ravel()]
    return start, np.r_[index[:, 1:].ravel(), index[1:].ravel()]


def trilateration(side, rng):
    """The design of a braced grid of distances, which can shift and turn."""
    index = np.arange(side * side).reshape(side, side)
    start, end = grid(side)
    start, end = np.r_[start, index[:-1, :-1].ravel()], np.r_[end, index[1:, 1:].ravel()]
    places = np.c_[np.divmod(index.ravel(), side)] + rng.uniform(-0.2, 0.2, (side * side, 2))
    along = places[end] - places[start]
    columns = np.c_[2 * start, 2 * start + 1, 2 * end, 2 * end + 1].ravel()
    return sparse.csr_array((np.c_[-along, along].ravel(), columns, 4 * np.arange(len(start) + 1)))


def random_design(rows, columns, rng, density):
    scattered = sparse.random_array((rows, columns), density=density, rng=rng)
    return sparse.vstack([scattered, sparse.eye_array(columns)], format="csr")


@pytest.mark.parametrize(
    ("rows", "columns", "density"), [(1, 1, 1), (9, 5, 0.3), (150, 120, 0.02), (500, 300, 0.015)]
)
def test_solves_and_inverse_match_dense(rows, columns, density, rng):
    design = random_design(rows, columns, rng, density)
    weights = rng.uniform(0.1, 10, design.shape[0])
    dense = design.toarray()
    inverse = np.linalg.inv(dense.T * weights @ dense)
    factor = pickle.loads(pickle.dumps(factorize(design, weights)))
    right = rng.normal(size=(columns, 3))

    assert len(factor.dependent) == 0
    assert factor.null_space().shape == (columns, 0)
    assert_allclose(factor.solve(right), inverse @ right, atol=1e-11)
    assert_allclose(factor.solve(right[:, 0]), inverse @ right[:, 0], atol=1e-11)
    assert_allclose(variances(factor), np.diag(inverse))
    assert_allclose(factor.row_images(design), (dense @ inverse)[design.tocoo().coords], atol=1e-12)

    i, j = np.divmod(np.arange(columns**2), columns)
    entries = factor.inverse_entries(i, j)
    known = ~np.isnan(entries)
    assert known[(dense.T @ dense).ravel() != 0].all()
    assert_allclose(entries[known], inverse.ravel()[known], atol=1e-12)


def test_correlated_blocks(rng):
    design = random_design(40, 50, rng, 0.04)
    roots = rng.normal(size=(30, 3, 5))
    weights = sparse.block_diag(list(map(sparse.csr_array, roots @ roots.mT)), format="csr")
    dense = design.toarray()
    normal = dense.T @ weights @ dense
    i, j = normal.nonzero()
    entries = factorize(design, weights).inverse_entries(i, j)
    assert_allclose(entries, np.linalg.inv(normal)[i, j], atol=1e-10)


def test_pattern_keeps_entries_that_are_zero_at_first(rng):
    design = random_design(60, 40, rng, 0.06)
    weights, first = np.ones(100), design.copy()
    first.data[::2] = 0
    factor = factorize(design, weights, pattern=factorize(first, weights).pattern)
    assert_allclose(variances(factor), np.diag(np.linalg.inv((design.T @ design).toarray())))


def test_each_part_and_each_unobserved_unknown_is_a_defect(rng):
    design = differences(np.array([0, 1, 0, 4]), np.array([1, 2, 2, 5]), 7)
    factor = factorize(design, np.ones(4))
    basis = sorted(map(tuple, factor.null_space().toarray().T.round(12)), reverse=True)
    parts = np.array([0, 0, 0, 1, 2, 2, 3])
    assert_allclose(basis, parts == np.arange(4)[:, None])
    assert sorted(parts[factor.dependent]) == [0, 1, 2, 3]
    leverages = (factor.row_images(design) * design.data).reshape(4, 2).sum(axis=1)
    assert_allclose(leverages, [2 / 3, 2 / 3, 2 / 3, 1])


@pytest.mark.parametrize("side", [2, 3, 5, 12, 90])
def test_defect_is_found_whatever_the_weights_and_units(side, rng):
    for _ in range(200 // side):
        design = trilateration(side, rng)
        design = design @ sparse.diags_array(10 ** rng.uniform(-4, 4, design.shape[1]))
        weights = 10 ** rng.uniform(-2, 2, design.shape[0])
        factor = factorize(design, weights)
        basis = factor.null_space().toarray()
        assert len(factor.dependent) == 3
        assert_allclose(basis[factor.dependent], np.eye(3))
        assert (abs(design @ basis).max(0) < 1e-6 * (abs(design) @ abs(basis)).max(0)).all()


def test_a_weak_tie_is_no_defect():
    line = differences(np.arange(99), np.arange(1, 100), 100)
    design = sparse.vstack([line, sparse.eye_array(1, 100)], format="csr")
    factor = factorize(design, np.r_[np.full(99, 1e8), 1.0])
    assert_allclose(variances(factor), 1.0, rtol=1e-5)


def test_held_unknowns_act_as_fixed():
    design = differences(*grid(6), 36)
    held = np.isin(np.arange(36), [0, 17])
    factor = factorize(design, np.ones(60), held=held)
    free = design.toarray()[:, ~held]
    assert list(factor.dependent) == [0, 17]
    assert_allclose(variances(factor)[~held], np.diag(np.linalg.inv(free.T @ free)))
    assert not factor.solve(np.ones(36))[held].any()
    assert not variances(factor)[held].any()


def test_a_hub_is_eliminated_last():
    spokes = np.delete(np.arange(401), 7)
    factor = factorize(differences(0 * spokes + 7, spokes, 401), np.ones(400))
    assert list(factor.dependent) == [7]
    assert_allclose(variances(factor)[spokes], 1.0)


def test_a_factor_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("perpend.linear.sparse_pattern.MOST_ENTRIES", 100)
    with pytest.raises(InputError, match="36 unknowns"):
        factorize(differences(*grid(6), 36), np.ones(60))


def test_no_unknowns():
    design = sparse.csr_array((2, 0))
    factor = factorize(design, np.ones(2))
    assert factor.solve(np.empty(0)).shape == (0,)
    assert factor.row_images(design).shape == (0,)


def test_a_large_random_graph_is_refused_before_it_is_ordered(rng):
    size = 60_000
    start = np.tile(np.arange(size), 3)
    design = differences(start, (start + rng.integers(1, size, len(start))) % size, size)
    with pytest.raises(InputError, match="as if at random"):
        factorize(design, np.ones(len(start)))
