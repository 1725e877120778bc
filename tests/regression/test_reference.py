"""Conformance with R's answers and with NIST's certified values."""

import json

import numpy as np
import pandas as pd
import pytest

import perpend as pp

LM = [
    *["airquality_missing", "anscombe4_leverage_one", "cars_no_intercept", "cars_weighted"],
    *["collinear", "longley", "mtcars", "saturated", "savings", "stackloss", "timestamps"],
    *["trees_log", "warpbreaks_interaction"],
]
NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{i}" for i in range(1, 6)]
ROWS = {"fitted": "fitted", "residual": "residuals", "leverage": "hatvalues"}
ROWS |= {"standardized": "rstandard", "studentized": "rstudent"}
ROWS |= {name: name for name in ("cooks_distance", "dffits", "covratio")}

pytestmark = pytest.mark.filterwarnings("ignore:New row")


def case(reference, name):
    answers = json.loads((reference / "lm" / f"{name}.json").read_text())
    return answers, pd.read_csv(reference / "lm" / f"{name}.csv")


def same(got, expected, rtol=1e-9, atol=1e-12):
    if isinstance(expected, dict):
        expected = [expected.get(name) for name in got.index]
    np.testing.assert_allclose(np.asarray(got, float), np.array(expected, float), rtol, atol)


@pytest.mark.parametrize("solver", ["auto", "qr", "svd"])
@pytest.mark.parametrize("name", LM)
def test_coefficients_match_r(reference, name, solver):
    r, table = case(reference, name)
    fit = pp.fit(r["formula"], table, weights=r["weights"], solver=solver)
    assert list(fit.terms.index) == r["terms"]
    assert (fit.n, fit.rank, fit.dof) == (r["n"], r["rank"], r["df_residual"])
    assert fit.aliased == r["aliased"]
    for column in fit.terms:
        same(fit.terms[column], r["coefficients" if column == "estimate" else column], atol=0)
    for figure in ("sigma", "rss", "r_squared", "adj_r_squared", "loglik", "aic", "bic", "press"):
        same(getattr(fit, figure), r[figure])
    same([fit.f, fit.f_p], [r["f"]["value"], r["f"]["p"]] if r["f"] else None, atol=0)


@pytest.mark.parametrize("name", LM)
def test_diagnostics_match_r(reference, name):
    r, table = case(reference, name)
    fit = pp.fit(r["formula"], table, weights=r["weights"])
    assert list(fit.rows.index) == r["rows_used"]
    assert sorted([*fit.rows.index, *fit.dropped.index]) == list(table.index)
    for ours, theirs in ROWS.items():
        same(fit.rows[ours], r[theirs], atol=1e-11)
    for term in r["terms"]:
        same(fit.dfbetas[term], r["dfbetas"].get(term), atol=1e-11)
    same(fit.vif["vif"], r["vif"])
    assert list(fit.anova.index[fit.anova.df > 0]) == [a["term"] for a in r["anova"] if a["df"]]
    for line in r["anova"]:
        columns = ["df", "sum_sq", "f", "p"]
        same(fit.anova.loc[line["term"], columns], [line[c] for c in columns], atol=0)
    for kind, errors in r["hc_se"].items():
        robust = pp.fit(r["formula"], table, weights=r["weights"], covariance=kind)
        same(robust.terms.se, errors, rtol=1e-7 if name == "longley" else 1e-9)
    predicted = fit.predict(r["new_rows"])
    for ours, theirs in zip(predicted, r["predict"].values(), strict=True):
        same(predicted[ours], theirs)


@pytest.mark.parametrize(("scale", "key"), [("none", "raw"), ("standard", "standardized")])
def test_ridge_matches_r(reference, scale, key):
    r, table = case(reference, "longley_ridge")
    fit = pp.fit(r["formula"], table, method="ridge", penalty=r["lambda"], scale=scale)
    same(fit.terms.estimate, r[key]["coefficients"])
    same(fit.rows.residual, r[key]["residuals"])
    same(fit.rows.leverage, r[key]["hatvalues"])
    same([fit.n - fit.dof, fit.press], [r[key]["effective_df"], r[key]["press"]])
    same(fit.predict(r["new_rows"]).fitted, r[key]["predict"]["fit"])


def test_huber_matches_r(reference):
    r, table = case(reference, "stackloss_huber")
    fit = pp.fit(r["formula"], table, method="huber")
    for ours, theirs in {"estimate": "coefficients", "se": "se", "t": "t"}.items():
        same(fit.terms[ours], r[theirs])
    same(fit.sigma, r["scale"])
    same(fit.rows.robust_weight, r["robust_weights"])
    same(fit.rows.residual, r["residuals"], atol=1e-10)
    same(fit.predict(r["new_rows"]).fitted, r["predict"]["fit"])


def correct_digits(got, certified):
    certified = np.array(certified, float)
    error = np.abs(got - certified) / np.where(certified, np.abs(certified), 1)
    return -np.log10(max(error.max(skipna=False), 1e-15))


def nist(reference, name):
    certified = json.loads((reference / "nist" / "certified.json").read_text())[name]
    return certified, pd.read_csv(reference / "nist" / f"{name}.csv")


@pytest.mark.parametrize("name", NIST)
def test_nist_digits(reference, name):
    certified, table = nist(reference, name)
    fit = pp.fit(certified["formula"], table)
    wanted = 7 if name == "Filip" else 13
    assert not fit.aliased
    assert correct_digits(fit.terms.estimate, certified["estimates"]) >= max(wanted, fit.digits)
    assert correct_digits(fit.terms.se, certified["standard_errors"]) >= wanted
    assert fit.r_squared == pytest.approx(float(certified["r_squared"]), rel=10.0**-wanted)
    assert fit.digits >= 4


@pytest.mark.parametrize("solver", ["qr", "svd", "normal"])
@pytest.mark.parametrize("name", NIST)
def test_digits_err_low_for_every_solver(reference, name, solver):
    certified, table = nist(reference, name)
    fit = pp.fit(certified["formula"], table, solver=solver)
    if fit.aliased:
        assert solver == "normal"
        assert "Set solver to auto" in " ".join(fit.notes)
    else:
        assert fit.digits <= correct_digits(fit.terms.estimate, certified["estimates"])


def test_filip_repeated_to_a_million_rows_keeps_its_digits(reference):
    certified, table = nist(reference, "Filip")
    x = np.tile(table.x.to_numpy()[:, None] ** np.arange(1, 11), (12_200, 1))
    fit = pp.fit(x, np.tile(table.y, 12_200))
    assert correct_digits(fit.terms.estimate, certified["estimates"]) >= 7


def test_a_line_through_pontius_is_called_wrong(reference):
    _, table = nist(reference, "Pontius")
    line = pp.fit("y ~ x", table)
    assert round(line.r_squared, 5) == 0.99999
    assert "curve with x" in line.notes[0]
    assert "I(x^2)" in line.notes[0]
    assert pp.fit("y ~ x + I(x^2)", table).notes == ()


def test_the_relation_among_columns_is_spelled_out(reference):
    r, table = case(reference, "collinear")
    assert "total = cyl + gear." in pp.fit(r["formula"], table).notes[0]
