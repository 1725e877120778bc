import numpy as np
import pandas as pd
import pytest

import perpend as pp


def notes(formula, table, **options):
    return " ".join(pp.fit(formula, table, **options).notes)


@pytest.mark.parametrize(
    ("n", "trials"), [(6, 150), (12, 150), (30, 150), (300, 150), (30_000, 20)]
)
def test_well_behaved_data_rarely_gets_a_note(rng, n, trials):
    noted = 0
    for trial in range(trials):
        x = (rng.normal if trial % 2 else rng.uniform)(size=(n, 1 + trial % 3))
        noted += bool(pp.fit(x, x.sum(axis=1) + rng.normal(size=n)).notes)
    assert noted <= 0.05 * trials


@pytest.mark.parametrize("formula", ["y ~ x * g", "y ~ x + I(x^2)", "y ~ x * z", "y ~ ns(x, 3)"])
def test_nor_do_interactions_and_curves_on_it_until_a_value_is_wild(rng, formula):
    tables = [
        {"g": np.resize(list("abc"), n), **dict(zip("xzy", rng.normal(size=(3, n)), strict=True))}
        for n in [15, 30, 60] * 30
    ]
    assert sum(bool(notes(formula, table)) for table in tables) <= 6
    tables[-1]["x"][5] = 40
    assert pp.fit(formula, tables[-1]).flagged.high_leverage[5]


def test_a_flaw_too_small_to_matter_gets_no_note_however_significant(rng):
    x = rng.normal(size=200_000)
    y = x + 0.03 * x**2 + (1 + 0.02 * x) * rng.normal(size=200_000)
    assert pp.fit("y ~ x + I(x^2)", {"x": x, "y": y}).terms.p.iloc[-1] < 1e-20
    assert pp.fit(x, y).notes == ()


def test_one_wrong_row_is_not_taken_for_a_bend_and_does_not_hide_one(rng, small_blocks):
    height = rng.normal(170, 9, 200)
    weight = height - 105 + rng.normal(0, 5, 200)
    height[150], weight[150] = weight[150], height[150]
    said = pp.fit("weight ~ height", {"height": height, "weight": weight}).notes
    assert said[0].startswith("Row 150 is far from the fit")
    assert "curve" not in " ".join(said)

    x = np.append(rng.uniform(0, 10, 60), 25)
    assert "curve with x" in notes("y ~ x", {"x": x, "y": x**2 + rng.normal(size=61)})


def test_curvature_is_traced_to_its_column(table, small_blocks):
    table["y"] += table.z**2
    assert "residuals curve with z" in notes("y ~ x + z + g", table, weights="w")
    assert notes("y ~ x + z + I(z^2) + g", table).count("curve") == 0


def test_unequal_variance_is_noted_until_it_is_remedied(rng):
    x = rng.uniform(1, 10, 200)
    table = {"x": x, "y": x + x * rng.normal(size=200), "w": x**-2}
    assert "unequal variance: it changes with x" in notes("y ~ x", table)
    assert "variance" not in notes("y ~ x", table, covariance="HC3")
    assert notes("y ~ x", table, weights="w") == ""


def test_serial_correlation_is_noted_but_not_that_which_pairing_causes(rng):
    table = pd.DataFrame({"x": rng.normal(size=200), "pair": np.arange(200) // 2})
    table["y"] = np.convolve(rng.normal(size=203), np.ones(4), "valid")
    assert "serial correlation (0.7" in notes("y ~ x", table)
    assert "serial" not in notes("y ~ x", table, lags=4)
    assert "serial" not in notes("x ~ C(pair)", table)


def test_unusual_rows_are_named_and_flagged(table, small_blocks):
    table.loc[40, "y"] += 15
    assert notes("y ~ x + z + g", table).startswith("Row 40 is far from the fit")
    table.loc[70, "x"] = 60
    fit = pp.fit("y ~ x + z + g", table)
    assert fit.flagged.loc[70, ["influential", "high_leverage"]].all()
    assert "Row 70 is of high leverage" in " ".join(fit.notes)


@pytest.mark.parametrize(
    ("formula", "sentence"),
    [
        ("y ~ x + z + I(2*x - z + 3)", "= 2*x - z + 3."),
        ("y ~ x + I(x + 1.7e9)", "= x + 1.7e+09."),
        ("y ~ 0 + x + z + I(x/4)", "= 0.25*x."),
        ("y ~ x + I(0*x + 5)", "it is 5 in every row used"),
        ("y ~ x + I(0.1*x/x)", "it is 0.1 in every row used"),
        ("y ~ x + near", "nearly dependent: near on x"),
        ("I(x/3 + z) ~ x + z", "exact in every row"),
        ("I(0*x + 0.1) ~ z", "is constant"),
        ("y ~ 0 + x", "no intercept"),
        ("y ~ x + lone", "Row 3 has leverage 1"),
    ],
)
def test_degenerate_models_explain_themselves(table, formula, sentence):
    table = table.assign(near=table.x + 0.01 * table.z, lone=table.index == 3)
    assert sentence in notes(formula, table)


def test_powers_of_one_column_are_not_called_nearly_dependent(table):
    assert notes("y ~ x + I(x^2) + I(x^3) + z + g", table) == ""
    assert "nearly" not in notes("y ~ 0 + g + I(x + 2000)", table)


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 90])
@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ 1", "x ~ I(2*x)", "y ~ 0 + g"])
@pytest.mark.parametrize(
    "options", [{}, {"covariance": "HC3"}, {"lags": 0}, {"method": "ridge"}, {"method": "huber"}]
)
def test_every_table_exists_however_few_the_rows(table, rows, formula, options):
    summary = pp.fit(formula, table[:rows], **options).summary()
    tables = {each.key: each.load() for each in summary.tables}
    assert len(tables["rows"]) == rows
    assert summary.notes or tables["terms"].notna().all(axis=None)
