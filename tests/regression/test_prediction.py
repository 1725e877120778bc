import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import perpend as pp


def test_predictions_match_statsmodels_in_any_column_order(table):
    fit = pp.fit("y ~ log(x) * g", table, weights="w", level=0.9)
    peer = smf.wls("y ~ np.log(x) * g", table, weights=table.w).fit()
    expected = peer.get_prediction(table[:9], weights=table.w[:9]).summary_frame(0.1)
    assert_allclose(fit.predict(table[["w", "g", "x"]][:9].rename(columns={"g": "G"})), expected)


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: pd.DataFrame(x, columns=list("cab"))])
def test_x_predicts_by_position(rng, wrap):
    x, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    fit = pp.fit(wrap(x), y, intercept=False)
    assert_allclose(fit.predict(x).fitted, x @ np.linalg.lstsq(x, y)[0])
    assert_allclose(fit.predict(x[4]), fit.predict(x[4:5]))
    with pytest.raises(pp.InputError, match="need 3 columns like X, not 2"):
        fit.predict(x[:, :2])


def test_one_row_can_be_a_series_or_single_values(table):
    fit = pp.fit("y ~ x + g", table)
    for row in (table.loc[7], dict(table.loc[7])):
        assert_allclose(fit.predict(row).fitted, fit.rows.fitted[7])


def test_predictions_outside_the_data_are_noted(table, rng):
    fit = pp.fit("y ~ x + z", table.assign(z=table.x + 0.2 * rng.normal(size=90)))
    with pytest.warns(UserWarning, match="outside the data"):
        notes = fit.predict({"x": [5, 12, 2], "z": [5, 8, 8]}).attrs["notes"]
    assert "row 1 has values outside the data, where x ran from" in notes[0]
    assert "row 2 has a combination" in notes[1]


def test_a_prediction_that_the_data_cannot_determine_is_nan(table):
    fit = pp.fit("y ~ g * h", table[(table.g != "a") | (table.h != "v")])
    with pytest.warns(UserWarning, match="row 1 has no prediction, because it depends on gc:hv"):
        fitted = fit.predict({"g": ["a", "a", "c"], "h": ["u", "v", "v"]}).fitted
    means = table.groupby(["g", "h"]).y.mean()
    assert_allclose(fitted, [means["a", "u"], np.nan, means["c", "v"]])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("readings", [1, 4])
def test_inverting_a_line_gives_fiellers_interval(table, sign, readings):
    x, y = table.x, sign * table.y
    fit = pp.fit(x.to_numpy(), y)
    a, b = fit.terms.estimate
    rise, c = sign * 9 - y.mean(), (stats.t.ppf(0.975, 88) * fit.sigma) ** 2
    sxx = ((x - x.mean()) ** 2).sum()
    roots = np.roots([b**2 - c / sxx, -2 * b * rise, rise**2 - c * (1 / readings + 1 / 90)])
    expected = [(sign * 9 - a) / b, *np.sort(roots) + x.mean()]
    assert_allclose(fit.invert(sign * 9, weights=readings).iloc[0], expected)


def test_inverting_a_curve_undoes_prediction(table):
    fit = pp.fit("y ~ I(x^1.5) + sqrt(x)", table)
    readings = fit.predict({"x": [4.0, 6.0]}).fitted
    found = fit.invert(readings)
    assert_allclose(found.x, [4, 6])
    assert_allclose(fit.predict({"x": found.ci_lower.array}).pi_upper, readings)
    assert_allclose(fit.predict({"x": found.ci_upper.array}).pi_lower, readings)


def test_inversion_says_what_it_cannot_do(table):
    with pytest.raises(pp.InputError, match=r"turns near x = [45]"):
        pp.fit("I((x - 5)^2 + z) ~ poly(x, 2)", table).invert(3)
    with pytest.raises(pp.InputError, match="one numeric predictor"):
        pp.fit("y ~ x + g", table).invert(3)
    with pytest.warns(UserWarning, match="Reading 40 is outside the calibrated range"):
        pp.fit("y ~ x", table).invert(40)
    with pytest.warns(UserWarning, match="beyond the reach"):
        assert pp.fit("y ~ I(1/x)", table).invert(500).isna().all(axis=None)
    flat = pp.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 0, 2.5]})
    with pytest.warns(UserWarning, match="too flat"):
        assert list(flat.invert(1.6).iloc[0, 1:]) == [-np.inf, np.inf]
