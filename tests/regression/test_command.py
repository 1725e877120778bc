import pandas as pd
import pytest
from numpy.testing import assert_allclose

import perpend as pp


@pytest.fixture
def file(table, tmp_path):
    table.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--weights w --covariance HC1", {"weights": "w", "covariance": "HC1"}),
        ("--baseline g=c --level 0.8", {"baseline": {"g": "c"}, "level": 0.8}),
        (
            "--method ridge --penalty 3 --scale none",
            {"method": "ridge", "penalty": 3, "scale": "none"},
        ),
        ("--no-intercept --lags 2 --solver qr", {"intercept": False, "lags": 2}),
    ],
)
def test_the_command_gives_the_librarys_answer(command, file, table, words, options):
    whole = command("fit", file, "y ~ x + g", *words.split(), "--json").json
    expected = pp.fit("y ~ x + g", table, **options)
    assert_allclose(pd.DataFrame(whole["terms"]).set_index("term").astype(float), expected.terms)
    assert whole["sigma"] == pytest.approx(expected.sigma)


def test_summary_keys_are_attributes(table):
    fit = pp.fit("y ~ x + g", table, weights="w", lags=1)
    summary = fit.summary()
    assert all(getattr(fit, each.key) == each.value for each in summary.figures)
    assert all(len(getattr(fit, each.key)) == len(each.load()) for each in summary.tables)


def test_predictions_are_the_main_table_and_bring_their_notes(command, file, table, tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "out.csv"
    new.write_text("g,x\nb,5\na,20\n")
    finished = command("fit", file, "y ~ x + g", "--predict", new, "-o", out)
    assert "New row 2 has values outside the data" in finished.out
    expected = pp.fit("y ~ x + g", table).predict({"x": 5, "g": "b"})
    assert_allclose(pd.read_csv(out, index_col=0)[:1], expected)


def test_inversion_tests_and_comparison(command, file, table):
    asked = ["--invert", 9, "--test", "-x = -2", "--compare", "y ~ 1", "--json"]
    whole, fit = command("fit", file, "y ~ x", *asked).json, pp.fit("y ~ x", table)
    assert whole["inversions"][0]["x"] == pytest.approx(fit.invert(9).x[9])
    assert whole["tests"][0]["p"] == pytest.approx(fit.test("x = 2").p.iloc[0])
    assert whole["comparison"][1]["f"] == pytest.approx(fit.f)


def test_a_bad_formula_is_one_message(command, file):
    finished = command("fit", file, "y ~ height")
    assert (finished.status, finished.out) == (2, "")
    assert "There is no column 'height'" in finished.err


def test_filling_keeps_the_rows_with_gaps(command, examples):
    arguments = ["fit", examples / "penguins.csv", "body_mass_g ~ sex", "--json"]
    dropped, pooled = command(*arguments).json, command(*arguments, "--fill", "--draws", 3).json
    assert len(dropped["dropped"]) == 11
    assert pooled["terms"][1]["missing_information"] > 0
