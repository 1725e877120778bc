import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import perpend as pp
from perpend.regression.pooling import pool
from tests.filling.helpers import correlated, with_gaps

TRUE = np.array([1, 1, 0.5, 0])
FORMULA = "y ~ a + b + c"


def study(rng, n=500):
    x = correlated(rng, n, 3, 0.3)
    table = pd.DataFrame(x, columns=list("abc"))
    return table.assign(y=TRUE[0] + x @ TRUE[1:] + rng.normal(size=n))


def test_rubins_rules_by_hand():
    # B = 1, W = 2, T = 10/3, λ = 0.4; ν_old = 12.5 and ν_observed = 11/13 · 10 · 0.6.
    pooled = pool(np.array([[1.0], [2], [3]]), np.array([[[1.0]], [[2]], [[3]]]), 10)
    dof = 1 / (1 / 12.5 + 13 / 66)
    assert (pooled.estimate[0], pooled.covariance[0, 0]) == pytest.approx((2, 10 / 3))
    assert pooled.dof[0] == pytest.approx(dof)
    assert pooled.missing_information[0] == pytest.approx((2 / 3 + 2 / (dof + 3)) / (5 / 3))


def test_the_pooled_table_follows_from_statsmodels_fits_to_the_draws(rng):
    filling = pp.fill(with_gaps(rng, study(rng), 0.2), draws=4, flag=True)
    fits = [smf.ols(FORMULA, table[~table["y_filled"]]).fit() for table in filling.tables]
    estimates = np.array([fit.params for fit in fits])
    se = np.sqrt(np.mean([fit.bse**2 for fit in fits], axis=0) + 1.25 * estimates.var(0, ddof=1))
    pooled = pickle.loads(pickle.dumps(pp.fit("y ~ .", filling, level=0.9)))
    terms = pooled.terms
    np.testing.assert_allclose(terms["estimate"], estimates.mean(axis=0))
    np.testing.assert_allclose(terms["se"], se)
    np.testing.assert_allclose(terms["p"], 2 * stats.t.sf(terms["t"].abs(), terms["dof"]))
    reach = stats.t.ppf(0.95, terms["dof"]) * se
    np.testing.assert_allclose(terms["ci_upper"], terms["estimate"] + reach)


def test_pooled_intervals_cover_and_those_of_one_table_do_not(rng):
    covered = []
    for seed in range(100):
        filling = pp.fill(with_gaps(rng, study(rng), 0.2), draws=5, seed=seed)
        both = [pp.fit(FORMULA, data).terms for data in (filling, filling.table)]
        covered.append([(t["ci_lower"] <= TRUE) & (t["ci_upper"] >= TRUE) for t in both])
    pooled, single = np.mean(covered, axis=(0, 2))
    assert 0.92 <= pooled <= 0.99
    assert single < 0.88


@pytest.mark.parametrize(("left", "extra"), [("`my y`", 0), ("log(exp(`my y`))", 0), ("`my y`", 1)])
def test_responses_that_are_missing_for_all_the_old_do_not_flatten_the_slope(rng, left, extra):
    table = pd.DataFrame({"age": rng.uniform(0, 4, 1000), "other": rng.normal(size=1000)})
    table["my y"] = (table["age"] + rng.normal(size=1000)).where(table["age"] < 2.5)
    filling = pp.fill(table, draws=3, ignore=() if extra else "other")
    assert filling.outlying.to_dict("index") == {
        "my y": {"gaps": table["my y"].isna().sum(), "beyond": "age"}
    }
    pooled = pp.fit(f"{left} ~ age", filling)
    pd.testing.assert_series_equal(pooled.terms["se"], pp.fit(f"{left} ~ age", table).terms["se"])
    assert any("cannot extrapolate" in note for note in filling.notes)
    assert not any("extrapolate" in note or "draws=" in note for note in pooled.notes)


def test_a_response_filled_from_further_columns_is_fitted(rng):
    table = study(rng).assign(proxy=lambda t: t["y"] + rng.normal(0, 0.1, 500))
    filling = pp.fill(table.assign(y=table["y"].mask(rng.random(500) < 0.3)), draws=3)
    assert filling.outlying.empty
    assert pp.fit(FORMULA, filling).fits[0].n == 500


def test_draws_differ_but_keep_present_cells_groups_and_the_seed(rng):
    table = pd.DataFrame({"g": np.arange(60) // 3, "x": rng.normal(size=60)})
    table["y"] = np.where(table.index % 3 == 0, np.nan, table["g"] + rng.random(60))
    filling = pp.fill(table, by="g", draws=6)
    for drawn, again in zip(filling.tables, pp.fill(table, by="g", draws=6).tables, strict=True):
        assert (np.floor(drawn["y"]) == table["g"]).all()
        pd.testing.assert_frame_equal(drawn.mask(table.isna()), table)
        pd.testing.assert_frame_equal(drawn, again)
    assert len({tuple(drawn["y"]) for drawn in filling.tables}) == 6


def test_without_gaps_pooling_changes_nothing(rng):
    table = study(rng, 30).assign(twice=lambda t: 2 * t["a"])
    plain, pooled = (pp.fit("y ~ .", data).terms for data in (table, pp.fill(table, draws=3)))
    pd.testing.assert_frame_equal(pooled[plain.columns], plain)


def test_one_filled_table_is_refused_with_the_way_out(rng):
    with pytest.raises(pp.InputError, match="draws=20"):
        pp.fit(FORMULA, pp.fill(study(rng, 30)))


def test_unrelated_columns_do_not_dilute_the_command(rng, command, tmp_path):
    table = with_gaps(rng, study(rng, 2000), 0.2).join(pd.DataFrame(rng.random((2000, 25))))
    table.to_csv(tmp_path / "study.csv", index=False)
    terms = command("fit", tmp_path / "study.csv", FORMULA, "--fill", "--json").json["terms"]
    assert terms[1]["estimate"] == pytest.approx(1, abs=3 * terms[1]["se"])
    diluted = pp.fit(FORMULA, pp.fill(table, draws=5))
    assert diluted.terms.loc["a", "ci_upper"] < terms[1]["ci_lower"]
    assert any("25 more columns than the model" in note for note in diluted.notes)
