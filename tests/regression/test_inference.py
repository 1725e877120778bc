"""Robust errors, tests and comparisons, against statsmodels."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm

import perpend as pp


def test_clustered_errors(table, rng, small_blocks):
    table["firm"] = rng.integers(0, 12, 90)
    fit = pp.fit("y ~ x + z", table, weights="w", cluster="firm")
    peer = smf.wls("y ~ x + z", table, weights=table.w).fit(
        cov_type="cluster", cov_kwds={"groups": table.firm}, use_t=True
    )
    assert_allclose(fit.covariance, peer.cov_params())
    assert_allclose(fit.terms.p, peer.pvalues)
    assert_allclose([fit.f, fit.f_p], [peer.fvalue, peer.f_pvalue])
    assert "only 12 clusters" in " ".join(fit.notes)


@pytest.mark.parametrize("lags", [None, 0, 1, 30])
def test_newey_west_errors(table, small_blocks, lags):
    fit = pp.fit("y ~ x + z", table, covariance="newey-west", lags=lags)
    assert fit.lags == (3 if lags is None else lags)
    peer = smf.ols("y ~ x + z", table).fit(cov_type="HAC", cov_kwds={"maxlags": fit.lags})
    assert_allclose(fit.covariance, peer.cov_params())


@pytest.mark.parametrize("robust", [None, "hc3"])
def test_term_tests_are_type_two(table, robust):
    ours = pp.fit("y ~ g * h + x * g + z", table, covariance=robust).term_tests
    peer = anova_lm(smf.ols("y ~ g * h + x * g + z", table).fit(), typ=2, robust=robust)
    names = ["z", "g:h", "g:x"] if robust else ["g", "h", "x", "z", "g:h", "g:x"]
    peer = peer.rename({"x:g": "g:x"}).loc[names]
    assert_allclose(ours.loc[names, ["df", "f", "p"]], peer[["df", "F", "PR(>F)"]])


def test_term_tests_with_an_empty_cell_match_refits(table):
    table = table[(table.g != "a") | (table.h != "v")]
    tests = pp.fit("y ~ g * h + x", table).term_tests
    full, additive, no_g = (pp.fit(f"y ~ x + {f}", table).rss for f in ("g * h", "g + h", "h"))
    assert list(tests.df) == [2, 1, 1, 1]
    assert_allclose(tests.sum_sq[["g", "g:h"]], [no_g - additive, additive - full])
    assert list(pp.fit("y ~ x + I(2*x) + z", table).term_tests.df) == [0, 0, 1]


def test_contrasts_in_every_spelling(table):
    fit = pp.fit("y ~ g + x + I(x^2) + g:z", table)
    peer = smf.ols("y ~ g + x + I(x**2) + g:z", table).fit()
    tests = fit.test("2*gb - gc/2 = (Intercept) + 1", "gb:z = I(x^2)")
    same = ["2*g[T.b] - 0.5*g[T.c] - Intercept = 1", "g[b]:z - I(x ** 2) = 0"]
    each, joint = peer.t_test(same), peer.f_test(same)
    assert_allclose(tests[["estimate", "se", "t"]][:2].T, [each.effect, each.sd, each.tvalue])
    assert_allclose(tests[["ci_lower", "ci_upper"]][:2], each.conf_int())
    assert_allclose(tests.loc["all together", ["f", "df", "p"]], [joint.fvalue, 2, joint.pvalue])
    for spelling in ({"gb": 1, "gc": -1}, [0, 1, -1, 0, 0, 0, 0, 0]):
        assert_allclose(fit.test(spelling), fit.test("gb = gc"))


@pytest.mark.parametrize(
    ("hypotheses", "message"),
    [
        (["x * z = 1"], "not a sum of multiples"),
        (["w = 0"], "no coefficient 'w'"),
        (["x = z", "z = x"], "follows from or contradicts"),
        (["I(x + z)"], "depends on other columns"),
    ],
)
def test_bad_hypotheses_are_refused(table, hypotheses, message):
    with pytest.raises(pp.InputError, match=message):
        pp.fit("y ~ x + z + I(x + z)", table).test(*hypotheses)


def test_nested_fits_get_an_f_test_however_they_are_written(table):
    formulas = "y ~ I(x + z)", "y ~ x + z + g"
    small, large = (pp.fit(formula, table, weights="w") for formula in formulas)
    peer = anova_lm(*(smf.wls(formula, table, weights=table.w).fit() for formula in formulas))
    assert_allclose(
        large.compare(small)[["df", "f", "p"]][1:], peer[["df_diff", "F", "Pr(>F)"]][1:]
    )


def test_other_fits_get_no_f_test_or_are_refused(table):
    fit = pp.fit("y ~ x", table)
    with pytest.warns(UserWarning, match="Neither model contains the other"):
        assert fit.compare(pp.fit("y ~ z + g", table)).f.isna().all()
    with pytest.raises(pp.InputError, match="different responses"):
        fit.compare(pp.fit("I(2*y) ~ x + z", table))
    table.loc[4, "z"] = np.nan
    with pytest.raises(pp.InputError, match="only one has row 4"):
        fit.compare(pp.fit("y ~ x + z", table))
