"""The kernels against plain twins, and the choice of precision."""

import pickle
from fractions import Fraction
from functools import partial, reduce

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import perpend as pp
from perpend.linear.factor import factorise
from perpend.linear.moments import EXTENDED, PLAIN, Block, Moments, choose_origin, summarise
from perpend.regression.model import least_squares
from perpend.regression.rows import Matrix, _checksum

exactly = np.vectorize(Fraction, otypes=[object])


def block(x, y, weights=None):
    return Block(np.vstack([np.ones(len(y)), x.T, y]).copy(), weights, slice(0, len(y)))


def test_the_extended_cross_product_has_28_digits(rng):
    rows = block(rng.normal(size=(1300, 2)) * [1e9, 1e-7], rng.normal(size=1300))
    z = exactly(rows.values)
    moments = summarise(rows, choose_origin(rows, intercept=False, exact=True), EXTENDED)
    error = (exactly(moments.high) + exactly(moments.low) - z @ z.T).astype(float)
    lengths = np.sqrt(moments.high.diagonal())
    assert np.abs(np.triu(error / np.outer(lengths, lengths))).max() < 1e-28


@pytest.mark.parametrize(("precision", "k"), [(EXTENDED, 4), (PLAIN, 4), (PLAIN, 160)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_factor_is_numpys_qr(rng, precision, k, intercept):
    rows = block(rng.normal(3, size=(400, k)), rng.normal(size=400), rng.uniform(1, 2, 400))
    origin, first = choose_origin(rows, intercept=intercept, exact=False), int(not intercept)
    given = (np.sqrt(rows.weights) * rows.values).T[:, first:]
    r = np.linalg.qr((np.sqrt(rows.weights) * (rows.values.T - origin.shift).T).T[:, first:], "r")
    factor = factorise(summarise(rows, origin, precision), intercept=intercept)
    assert_allclose(factor.triangle[first:, first:], np.sign(np.diag(r))[:, None] * r, atol=1e-10)
    expected = np.linalg.lstsq(given[:, :-1], given[:, -1])[0]
    assert_allclose(factor.estimates[first:], expected, atol=1e-11)


def test_an_exact_origin_rounds_nothing(rng):
    rows = block(rng.normal([1.7e9, 0.3, -50], [50, 1, 2], size=(50, 3)), rng.normal(size=50))
    shift = choose_origin(rows, intercept=True, exact=True).shift
    assert list(shift != 0) == [False, True, False, True, False]
    assert_array_equal(exactly(rows.values.T - shift), exactly(rows.values.T) - exactly(shift))


@pytest.mark.parametrize("precision", [PLAIN, EXTENDED])
def test_pickled_summaries_of_any_blocks_merge_into_the_whole_fit(rng, precision):
    x, y, w = rng.normal(size=(100, 3)), rng.normal(size=100), rng.uniform(1, 2, 100)
    origin = choose_origin(block(x[:5], y[:5]), intercept=True, exact=precision == EXTENDED)
    work = pickle.loads(pickle.dumps(partial(summarise, origin=origin, precision=precision)))
    parts = [work(block(x[at], y[at], w[at])) for at in np.split(np.arange(100), [0, 1, 40, 40])]
    merged = reduce(Moments.merge, pickle.loads(pickle.dumps(parts)))
    model, whole = least_squares(factorise(merged, intercept=True)), pp.fit(x, y, weights=w)
    assert_allclose(model.terms(0.95).T, whole.terms, rtol=1e-11)
    assert model.loglik == pytest.approx(whole.loglik)


def test_loading_and_checksum_match_numpy(rng):
    x, y = rng.normal(size=(9003, 9)), rng.normal(size=9003)
    values = Matrix(x, y)(slice(0, 9003))
    assert_array_equal(values, block(x, y).values)
    bits = values.reshape(-1).view(np.uint64)
    odd = 2 * np.arange(len(bits), dtype=np.uint64) + 1
    assert _checksum(bits) % 2**64 == int(((bits ^ (bits >> 32)) * odd).sum())


@pytest.mark.parametrize("spread", [1, 10**4, 10**9])
def test_many_ill_conditioned_rows_give_the_planted_answer(rng, spread):
    x = rng.integers(-3, 4, (50_000, 6)) + rng.integers(0, spread, (50_000, 1))
    y, noise = 7 + x @ np.arange(1, 7), rng.integers(-9, 10, 50_000)
    fit = pp.fit(np.vstack([x, x]), np.concatenate([y + noise, y - noise]))
    error = np.abs(fit.terms.estimate / [7, 1, 2, 3, 4, 5, 6] - 1).max()
    assert error < min(1e-11, 10**-fit.digits)
    assert fit.rss == pytest.approx(2 * noise @ noise, rel=1e-10)
    assert (fit._model.plain.moments.precision == PLAIN) == (spread == 1)


def test_a_rounded_sum_is_dependent_and_a_small_real_difference_is_not(rng):
    a, b, y = rng.normal(size=(3, 300_000))
    assert pp.fit(np.column_stack([a, b, 0.1 * a + b / 3]), y).aliased == ["x2"]
    assert pp.fit(np.column_stack([a + 1e9, b, a + b]), y).aliased == ["x2"]
    assert pp.fit(np.column_stack([a, b, a + b + 1e-10 * y[::-1]]), y).aliased == []


def test_more_columns_than_rows(rng):
    fit = pp.fit(rng.normal(size=(5, 9)), rng.normal(size=5))
    assert (fit.rank, fit.dof, len(fit.aliased)) == (5, 0, 5)


@pytest.mark.parametrize("options", [{}, {"solver": "qr"}, {"solver": "svd"}, {"solver": "normal"}])
def test_blocks_and_solvers_agree(table, request, options):
    whole = pp.fit("y ~ x * g + z", table, weights="w")
    expected = [whole.terms, whole.rows, whole.dfbetas]
    request.getfixturevalue("small_blocks")
    cut = pp.fit("y ~ x * g + z", table, weights="w", **options)
    for ours, theirs in zip([cut.terms, cut.rows, cut.dfbetas], expected, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)


def test_any_number_of_threads_gives_the_same_bits(rng):
    x, y = rng.normal(size=(60_000, 12)), rng.normal(size=60_000)
    with threadpool_limits(1):
        alone = pp.fit(x, y, covariance="HC3").terms
    assert_array_equal(pp.fit(x, y, covariance="HC3").terms, alone)
