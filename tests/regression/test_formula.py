import contextlib
import pickle

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

import perpend as pp


def columns_of(formula, table, **options):
    fit = pp.fit(formula, table, **options)
    return pd.DataFrame(fit.geometry.design, columns=fit.terms.index)


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("1", "(Intercept)"),
        ("x:z + g", "(Intercept) gb gc x:z"),
        ("g * h", "(Intercept) gb gc hv gb:hv gc:hv"),
        ("0 + g + h", "ga gb gc hv"),
        ("-1 + x:g", "x:ga x:gb x:gc"),
        ("g / x", "(Intercept) gb gc ga:x gb:x gc:x"),
        ("g:h - 1", "ga:hu gb:hu gc:hu ga:hv gb:hv gc:hv"),
        ("(x + z + w)^2 - x:z", "(Intercept) x z w x:w z:w"),
        (". - g - w", "(Intercept) x z hv"),
        ("X + I(x ** 2) + poly(z,1)", "(Intercept) x I(x^2) poly(z,1)"),
        ("I(x > 5)", "(Intercept) I(x>5)TRUE"),
        ("relevel(g, ref='c')", '(Intercept) relevel(g,ref="c")a relevel(g,ref="c")b'),
    ],
)
def test_terms_have_rs_names_and_order(table, right, names):
    terms = pp.fit(f"y ~ {right}", table).terms
    assert [name.replace(" ", "") for name in terms.index] == names.split()


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(x^2)", lambda t: t.x**2),
        ("I(-x^2 + 2^-z)", lambda t: -(t.x**2) + 2**-t.z),
        ("I(x - z - 1/x*2)", lambda t: t.x - t.z - 2 / t.x),
        ("sin(2*pi*x) : log10(x)", lambda t: np.sin(2 * np.pi * t.x) * np.log10(t.x)),
        ("I((x - 5) * (x > 5 & g != 'a'))", lambda t: (t.x - 5) * ((t.x > 5) & (t.g != "a"))),
        ("I(center(x)^3)", lambda t: (t.x - t.x.mean()) ** 3),
        ("scale(x)", lambda t: (t.x - t.x.mean()) / t.x.std()),
        ("poly(x, 3, raw = TRUE)", lambda t: t.x**3),
        ("g * h", lambda t: (t.g == "c") & (t.h == "v")),
    ],
)
def test_values_of_the_last_column(table, term, expected):
    assert_allclose(columns_of(f"y ~ {term}", table).iloc[:, -1], expected(table), atol=1e-13)


def test_poly_is_the_orthonormalised_powers(table):
    q, r = np.linalg.qr(np.vander(table.x, 5, increasing=True))
    expected = (q * np.sign(np.diag(r)))[:, 1:]
    assert_allclose(columns_of("y ~ 0 + poly(x, 4)", table), expected, atol=1e-11)


@pytest.mark.parametrize("term", ["bs(x, df=6)", "bs(x, knots=[3, 5], degree=2)"])
def test_b_splines_match_patsy(table, term):
    assert_allclose(columns_of(f"y ~ 0 + {term}", table), patsy.dmatrix(f"0 + {term}", table))


@pytest.mark.filterwarnings("ignore:New row")
def test_natural_splines_reproduce_one_and_continue_straight(table):
    knots = np.quantile(table.x, [0, 0.25, 0.5, 0.75, 1])
    curve = CubicSpline(knots, [1, 4, 2, 0, 3], bc_type="natural")
    fit = pp.fit("y ~ ns(x, 4)", table.assign(y=curve(table.x)))
    expected = [curve(4.0), 3 + 2 * curve(knots[-1], 1)]
    assert_allclose(fit.predict({"x": [4.0, knots[-1] + 2]}).fitted, expected)


def test_new_rows_get_the_fitted_rows_transforms_even_after_pickling(table):
    table.loc[3, "x"] = np.nan
    fit = pp.fit("y ~ poly(x, 2) + center(z) * g + ns(w, 3)", table)
    again = pickle.loads(pickle.dumps(fit))
    assert fit.n == 89
    assert_allclose(again.predict(table[:2]).fitted, fit.rows.fitted[:2])
    assert_allclose(again.rows, fit.rows)


def test_any_column_name_can_be_used(table):
    names = {"y": "mass (g)", "x": "длина", "z": "a`b ~ c", "w": "class", "g": "Sepal.Width"}
    odd = table.drop(columns="h").rename(columns=names)
    expected = pp.fit("y ~ x + z + g + w", table).terms.to_numpy()
    assert_allclose(
        pp.fit("`mass (g)` ~ длина + `a``b ~ c` + Sepal.Width + class", odd).terms, expected
    )
    assert_allclose(pp.fit("Q('mass (g)') ~ .", odd).terms, expected)
    assert_allclose(pp.fit(odd.drop(columns="mass (g)"), odd["mass (g)"]).terms, expected)


def test_a_baseline_can_be_chosen(table):
    table["dose"] = np.resize([10.0, 2.0, 0.5], 90)
    fit = pp.fit("y ~ g + factor(dose)", table, baseline={"G": "b", "dose": 2})
    assert list(fit.terms.index[1:]) == ["ga", "gc", "factor(dose)0.5", "factor(dose)10"]
    assert_allclose(fit.rows.fitted, pp.fit("y ~ g + C(dose)", table).rows.fitted)
    with pytest.raises(pp.InputError, match="cannot be the baseline of g, which is a, b and c"):
        pp.fit("y ~ g", table, baseline={"g": "d"})


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ print(x)", "cannot call print"),
        ("y ~ I(x.sum())", "cannot have"),
        ("y ~ I([v for v in x])", "no column 'v'"),
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ 2*x", r"inside I\(\)"),
        ("y ~ x + y", "both sides"),
        ("y + x", "needs one ~"),
        ("y = x", "Write ~ between"),
        ("y ~ x + (1 | g)", "no random or absorbed effects"),
        ("y ~ log(x", "ends too soon"),
        ("y ~ zz", "Did you mean 'z'"),
        ("g ~ x", "g holds categories"),
        ("y ~ log(z)", r"log\(z\) is infinite or undefined in row \d+, where z = -"),
        ("y ~ poly(x, 2.5)", "degree must be a whole number"),
        ("y ~ bs(x, knots = c(20))", "Knots must differ, and lie between"),
        ("y ~ " + "(" * 31 + "x" + ")" * 31, "nests more than 30"),
        ("y ~ x" + " + x" * 30_000, "limit is 100,000"),
        ("y ~ C(x):C(z)", "makes 8,100 columns"),
        ("y ~ (" + "+".join(f"I(x^{i})" for i in range(40)) + ")^9", "too many terms"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_refused_with_the_cause(table, formula, message):
    with pytest.raises(pp.InputError, match=message):
        pp.fit(formula, table)


SMALL = pd.DataFrame({"x": np.arange(8.0), "g": list("abab" * 2), "y": [3, 1, 4, 1, 5, 9, 2, 6]})
ATOMS = ["x", "y", "g", ".", "0", "1", "2", "0.5", "1e999", "1e300", "'a'", "`x`", "TRUE", "pi"]
OPERATORS = [*"+-*/:^<&|", "==", ",", ", df =", ", knots =", ", raw =", ", ref ="]
FUNCTIONS = ["", "-", "I", "log", "exp", "C", "poly", "bs", "ns", "scale", "c", "Q"]
trees = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds("{}({})".format, st.sampled_from(FUNCTIONS), inner)
    ),
    max_leaves=6,
)
soup = st.lists(st.sampled_from([*ATOMS, *OPERATORS, *FUNCTIONS, *"()[]`'~= ²"])).map("".join)


@given(st.lists(trees | soup | st.text(max_size=8), min_size=8, max_size=8))
def test_any_text_gives_a_result_or_an_input_error(texts):
    fit = pp.fit("y ~ x + g", SMALL)
    for text in texts:
        for formula in (text, f"y ~ {text}", f"{text} ~ x"):
            with contextlib.suppress(pp.InputError):
                assert "Least squares" in repr(pp.fit(formula, SMALL))
        with contextlib.suppress(pp.InputError):
            assert len(fit.test(text)) == 1
