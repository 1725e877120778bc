import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.robust.robust_linear_model import RLM

import perpend as pp


@pytest.mark.parametrize("k", [4, 40])
@pytest.mark.parametrize("scale", ["standard", "none"])
def test_ridge_solves_its_normal_equations(rng, k, scale):
    x, y, w = rng.normal(5, 2, size=(25, k)), rng.normal(size=25), rng.uniform(1, 3, 25)
    fit = pp.fit(x, y, weights=w, method="ridge", penalty=2, scale=scale)
    a = np.column_stack([np.ones(25), x])
    variances = np.diag(np.cov(x.T, aweights=w, ddof=0)) if scale == "standard" else np.ones(k)
    smoother = np.linalg.solve(a.T * w @ a + 2 * np.diag([0, *variances]), a.T * w)
    assert_allclose(fit.terms.estimate, smoother @ y)
    assert_allclose(fit.rows.leverage, np.diag(a @ smoother))
    assert_allclose(fit.covariance, fit.sigma**2 * smoother / w @ smoother.T, atol=1e-12)
    assert fit.rss == pytest.approx(w @ (y - a @ smoother @ y) ** 2)
    assert fit.terms[["t", "p", "ci_lower"]].isna().all(axis=None)
    assert "no tests or intervals" in " ".join(fit.notes)


@pytest.mark.parametrize("k", [8, 60])
def test_the_chosen_penalty_has_the_least_leave_one_out_error(rng, small_blocks, k):
    x = rng.normal(size=(40, 3)) @ rng.normal(size=(3, k)) + 0.3 * rng.normal(size=(40, k))
    y = x[:, 0] + rng.normal(size=40)

    def left_out_error(penalty):
        options = {"method": "ridge", "penalty": penalty, "scale": "none"}
        fits = [pp.fit(np.delete(x, i, 0), np.delete(y, i), **options) for i in range(40)]
        return sum((y[i] - f.terms.estimate @ [1, *x[i]]) ** 2 for i, f in enumerate(fits))

    best = pp.fit(x, y, method="ridge", scale="none")
    assert best.press == pytest.approx(left_out_error(best.penalty))
    assert best.press < min(
        left_out_error(best.penalty * 1.05), left_out_error(best.penalty / 1.05)
    )


def test_no_penalty_is_least_squares(table):
    ridge = pp.fit("y ~ x + g", table, method="ridge", penalty=0).terms[["estimate", "se"]]
    assert_allclose(ridge, pp.fit("y ~ x + g", table).terms[["estimate", "se"]])


def test_huber_matches_statsmodels_and_names_the_wild_row(table, small_blocks):
    table.loc[17, "y"] += 500
    fit, root = pp.fit("y ~ x + z", table, weights="w", method="huber"), np.sqrt(table.w)
    peer = RLM(root * table.y, table[["x", "z"]].assign(c=1).mul(root, axis=0)).fit(tol=1e-13)
    assert_allclose(fit.terms.estimate, peer.params[["c", "x", "z"]], rtol=1e-5)
    assert_allclose(fit.terms.se, peer.bse[["c", "x", "z"]], rtol=2e-3)
    assert_allclose(fit.term_tests.f, fit.terms.t[1:] ** 2)
    assert fit.notes[0].startswith(("Row 17 ", "Rows 17"))


def test_huber_treats_an_instruments_overflow_code_like_any_wild_value(table):
    wild = [table.assign(y=table.y.mask(table.index == 3, value)) for value in (1e3, 9.9e37)]
    mild, code = (pp.fit("y ~ x + z", each, method="huber") for each in wild)
    assert_allclose(code.terms, mild.terms, rtol=1e-6)


@pytest.mark.parametrize("line", [(3, 0.1), (0, 0)])
def test_huber_finds_the_line_that_most_rows_lie_on_exactly(line):
    x = np.arange(20.0)
    fit = pp.fit(x, line[0] + line[1] * x + 50 * (x == 7), method="huber")
    assert_allclose(fit.terms.estimate, line, atol=1e-12)
    assert "exact in more than half of the rows" in fit.notes[0]


def test_leave_one_out_hardly_penalises_precise_data(rng):
    x = rng.normal(size=(200, 4))
    y = x.sum(axis=1) + 1e-6 * rng.normal(size=200)
    assert pp.fit(x, y, method="ridge").press <= 1.001 * pp.fit(x, y).press
