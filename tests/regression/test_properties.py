"""Invariants of least squares, on seeded random problems."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import perpend as pp


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    k = draw(st.integers(1, 5))
    n = k + draw(st.integers(5, 30))
    # Multiples of 1/64 stay exact when a large origin is added.
    x = np.round(64 * rng.normal(size=(n, k))) / 64
    w = rng.uniform(0.2, 5, n) if draw(st.booleans()) else np.ones(n)
    return x, x @ rng.normal(size=k) + rng.normal(size=n), w, rng


def with_dependent_column(x):
    return np.column_stack([x, x.sum(axis=1) + 2])


@given(problems(), st.booleans())
def test_residuals_are_perpendicular_and_leverages_sum_to_the_rank(problem, dependent):
    x, y, w, _ = problem
    rank = x.shape[1] + 1
    x = with_dependent_column(x) if dependent else x
    fit = pp.fit(x, y, weights=w)
    assert_allclose(
        np.column_stack([np.ones(len(x)), x]).T @ (w * fit.rows.residual), 0, atol=1e-11
    )
    assert fit.rank == rank
    assert_allclose(fit.rows.leverage.sum(), rank)


@given(problems(), st.sampled_from([1, 8, 200]))
def test_units_change_only_the_scale_of_coefficients(problem, decades):
    x, y, w, rng = problem
    x = with_dependent_column(x)
    units = 10 ** rng.uniform(-decades, decades, x.shape[1])
    plain, scaled = pp.fit(x, y, weights=w), pp.fit(x * units, y, weights=w)
    assert scaled.aliased == plain.aliased
    assert_allclose(scaled.terms.estimate * [1, *units], plain.terms.estimate, rtol=1e-8)
    assert_allclose(scaled.terms.t, plain.terms.t, rtol=1e-8)
    assert_allclose(scaled.rows, plain.rows, rtol=1e-8)
    assert len(scaled.notes) == len(plain.notes)


@given(problems(), st.integers(0, 12))
def test_origins_change_only_the_intercept(problem, decades):
    x, y, w, rng = problem
    x = with_dependent_column(x)
    origins = rng.integers(-(10**decades), 10**decades, x.shape[1])
    plain, moved = pp.fit(x, y, weights=w), pp.fit(x + origins, y, weights=w)
    assert moved.aliased == plain.aliased
    assert_allclose(moved.terms[1:], plain.terms[1:], rtol=1e-9)
    assert_allclose(moved.rows, plain.rows, rtol=1e-8)


@given(problems())
def test_row_order_changes_nothing(problem):
    x, y, w, rng = problem
    order = rng.permutation(len(y))
    plain, mixed = pp.fit(x, y, weights=w), pp.fit(x[order], y[order], weights=w[order])
    assert_allclose(mixed.terms, plain.terms, rtol=1e-10)
    assert_allclose(mixed.rows, plain.rows.iloc[order], rtol=1e-9)


@given(problems())
def test_deletion_measures_match_real_refits(problem):
    x, y, w, _ = problem
    fit = pp.fit(x, y, weights=w)
    a, b = np.sqrt(w)[:, None] * np.column_stack([np.ones(len(x)), x]), np.sqrt(w) * y
    (n, k), inverse = a.shape, np.linalg.inv(a.T @ a)
    expected, moves, errors = [], [], []
    for i in range(n):
        rest = np.delete(a, i, axis=0)
        theta, [rss], *_ = np.linalg.lstsq(rest, np.delete(b, i))
        s, move = np.sqrt(rss / (n - 1 - k)), fit.terms.estimate.to_numpy() - theta
        without, error = np.linalg.inv(rest.T @ rest), b[i] - a[i] @ theta
        studentized = error / (s * np.sqrt(1 + a[i] @ without @ a[i]))
        cook = ((a @ move) ** 2).sum() / (k * fit.sigma**2)
        dffits = a[i] @ move / (s * np.sqrt(a[i] @ inverse @ a[i]))
        covratio = np.linalg.det(s**2 * without) / np.linalg.det(fit.covariance)
        expected.append([studentized, cook, dffits, covratio])
        moves.append(move / (s * np.sqrt(np.diag(inverse))))
        errors.append(error)
    assert_allclose(fit.rows.loc[:, "studentized":], expected, rtol=1e-7, atol=1e-10)
    assert_allclose(fit.dfbetas, moves, rtol=1e-7, atol=1e-10)
    assert_allclose(fit.press, np.sum(np.square(errors)))
