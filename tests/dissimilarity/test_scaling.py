import numpy as np
import pytest

from perpend.dissimilarity.scaling import SCALES, fit_scaling


def test_centres_and_spreads_match_numpy(rng):
    values = rng.lognormal(size=(50_000, 3)) + np.array([0, 1e6, -5])
    values[rng.random(values.shape) < 0.2] = np.nan
    low, first, median, third, high = np.nanquantile(values, [0, 0.25, 0.5, 0.75, 1], axis=0)
    for scale, centre, spread in [
        ("standard", np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1)),
        ("range", low, high - low),
        ("robust", median, third - first),
        ("none", 0, 1),
    ]:
        scaled = fit_scaling(values, scale).apply(values)
        np.testing.assert_allclose(scaled, (values - centre) / spread, atol=1e-7)


@pytest.mark.parametrize("scale", SCALES)
def test_constant_columns_add_nothing_and_codes_are_kept(scale):
    values = np.array([[0.1, 0, np.nan], [0.1, 2, 5], [0.1, 1, np.nan]])
    scaling = fit_scaling(values, scale, np.array([False, True, False]))
    assert scaling.constant.tolist() == [True, False, True]
    scaled = scaling.apply(values)
    assert np.ptp(scaled[:, 0]) == 0
    assert scaled[:, 1].tolist() == [0, 2, 1]


def test_robust_scale_survives_a_column_that_is_mostly_one_value():
    values = np.array([[0.0] * 9 + [10]]).T
    assert fit_scaling(values, "robust").spread[0] == pytest.approx(values.std(ddof=1))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_neither_overflow_nor_vanish(unit):
    values = np.array([[1.0], [2], [3]]) * unit
    np.testing.assert_allclose(
        fit_scaling(values, "standard").apply(values)[:, 0], [-1, 0, 1], atol=1e-15
    )
