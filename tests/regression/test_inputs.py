import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import perpend as pp

KINDS = {
    "nullable": lambda t: t.convert_dtypes(),
    "arrow-backed": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda t: t.astype(object),
    "categorical": lambda t: t.astype({"g": pd.CategoricalDtype(["a", "b", "unused", "c"])}),
    "decimal": lambda t: t.assign(x=t.x.map(Decimal)),
    "dates": lambda t: t.assign(day=t.day.dt.date),
    "zoned": lambda t: t.assign(day=t.day.dt.tz_localize("UTC")),
    "arrow": lambda t: pa.Table.from_pandas(t),
    "polars": lambda t: pl.from_pandas(t).cast({"g": pl.Categorical, "day": pl.Date}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_same_fit(table, rng, kind):
    days = rng.integers(19_000, 20_000, 90)
    table = table.assign(day=pd.to_datetime(days, unit="D"), flag=pd.array(table.z > 0, "boolean"))
    for row, name in enumerate(["x", "g", "flag", "day"]):
        table.loc[row, name] = None
    plain = table.assign(day=days, flag=1.0 * (table.z > 0))[4:]
    data = KINDS[kind](table)
    fit = pp.fit("y ~ x + g + flag + day", data)
    assert list(fit.terms.index) == ["(Intercept)", "x", "gb", "gc", "flagTRUE", "day"]
    assert_allclose(fit.terms, pp.fit("y ~ x + g + flag + day", plain).terms)
    assert fit.dropped.to_dict() == {0: "no x", 1: "no g", 2: "no flag", 3: "no day"}
    assert "day is in days since 1970." in fit.notes
    assert_allclose(fit.predict(fit.predictors).fitted, fit.rows.fitted)
    with pytest.warns(UserWarning, match="rows 0, 1, 2 and 3 have no prediction|row 1 has values"):
        assert_allclose(fit.predict(data).fitted[4:], fit.rows.fitted)


def test_times_of_day_count_in_seconds(rng):
    times = [datetime.datetime(2024, 5, 1, 12, 0, second) for second in range(30)]
    y = rng.normal(size=30)
    fit = pp.fit("y ~ t", {"t": times, "y": y})
    assert_allclose(fit.terms[1:], pp.fit(np.arange(30), y).terms[1:])


@pytest.mark.parametrize("rows", [50, 150_000])
def test_any_array_type_and_layout_gives_float64s_answer(rng, rows):
    x, y = rng.integers(0, 120, (rows, 4)), rng.integers(0, 120, rows)
    expected = pp.fit(x.astype(float), y.astype(float)).terms
    for same in (
        x.astype(np.float32),
        x.astype(np.int8),
        np.asfortranarray(x),
        x.repeat(2, 1)[:, ::2],
    ):
        assert_array_equal(pp.fit(same, y.astype(np.float32)).terms, expected)
    assert_array_equal(pp.fit(pd.DataFrame(x, dtype=np.float32), y[:, None]).terms, expected)


def test_lists_and_masked_arrays_work():
    x, y = [1.0, 2, 3, 4, 99], [1, 3, 2, 5, 0]
    fit = pp.fit(np.ma.masked_equal(x, 99), y)
    pd.testing.assert_frame_equal(fit.terms, pp.fit(x[:4], y[:4]).terms)
    assert list(fit.terms.index) == ["(Intercept)", "x0"]


@pytest.mark.parametrize("solver", ["auto", "qr", "svd", "normal"])
def test_gaps_and_zero_weights_in_arrays_are_left_out_and_listed(rng, small_blocks, solver):
    x, y, w = rng.normal(size=(60, 2)), rng.normal(size=60), np.ones(60)
    x[59, 1], y[7], w[9], x[9, 0] = np.nan, np.nan, 0, np.inf
    before = x.copy()
    fit, used = pp.fit(x, y, weights=w, solver=solver), np.delete(np.arange(60), [7, 9, 59])
    assert fit.dropped.to_dict() == {7: "no y", 9: "weight 0", 59: "no x1"}
    assert list(fit.rows.index) == list(used)
    assert_allclose(fit.terms, pp.fit(x[used], y[used]).terms)
    assert "Row 59 was left out: no x1." in fit.notes
    assert "precisions" in repr(fit)
    assert_array_equal(x, before)


def test_the_dot_leaves_out_labels_weights_and_ignored_columns(table):
    table.insert(0, "name", [f"r{i}" for i in range(90)])
    fit = pp.fit("y ~ .", table, weights="w", ignore=["h", "g"])
    assert list(fit.terms.index) == ["(Intercept)", "x", "z"]
    assert fit.rows.index[5] == "r5"


def changed(table, name, row, value):
    return table.assign(**{name: table[name].astype(object).mask(table.index == row, value)})


def test_bad_cells_are_refused_by_row(table):
    for name, value, message in [
        ("x", np.inf, "Column x is infinite in row 5"),
        ("x", "3.1o", "x holds numbers, but also text: '3.1o' in row 5"),
        ("y", "?", r"y holds numbers, but also text: '\?' in row 5"),
        ("w", -1, "weight of row 5 is -1"),
    ]:
        with pytest.raises(pp.InputError, match=message):
            pp.fit("y ~ x", changed(table, name, 5, value), weights="w")
    with pytest.raises(pp.InputError, match="Column x1 is infinite in row 2"):
        pp.fit(np.array([[1, 2], [2, 1], [3, -np.inf]]), [1, 2, 3])
    with pytest.raises(pp.InputError, match="g is 'd' in row 5, a category that the fit has not"):
        pp.fit("y ~ g", table).predict(changed(table, "g", 5, "d"))


def test_unusable_inputs_are_refused(table):
    for arguments, options, message in [
        (("y ~ x", table.astype({"x": str})), {}, "numbers stored as text"),
        (("y ~ s", table.assign(s=[f"s{i}" for i in range(90)])), {}, "90 different values"),
        (("y ~ x", table.assign(x=np.nan)), {}, "No row is left to fit: 90 with no x"),
        (("y ~ x", table[:0]), {}, "no rows"),
        ((table[["x"]], table.y[::-1]), {}, "other row labels"),
        ((np.ones((3, 1)), [1, 2]), {}, "one value for each of the 3 rows"),
        ((np.ones((2, 5001)), [1, 2]), {}, "limit is 5,000"),
        (("y ~ x", table), {"penalty": 1}, "Set method to ridge"),
        (("y ~ x", table), {"covariance": "cluster"}, "need cluster to name a column"),
        (("y ~ x", table), {"weights": [1e30] + [1] * 89}, "lighter rows are lost"),
        ((table, "y ~ x"), {}, "formula comes before the table"),
        (("y ~ x", table), {"level": 95}, "between 0 and 1"),
    ]:
        with pytest.raises(pp.InputError, match=message):
            pp.fit(*arguments, **options)


def test_later_changes_to_small_inputs_and_to_results_have_no_effect(rng):
    x, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    expected = pp.fit(x, y).dfbetas
    fits = pp.fit(x, y), pp.fit(pd.DataFrame(x, copy=False), y)
    x[:], y[:] = 0, 0
    for fit in fits:
        edited = fit.rows
        edited.iloc[:, :] = 0.0
        assert_allclose(fit.dfbetas, expected)
        assert fit.predictors.to_numpy().all()


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: pd.DataFrame(x, copy=False)])
def test_a_later_change_to_a_large_input_is_detected(rng, wrap):
    x, y = rng.normal(size=(200_000, 3)), rng.normal(size=200_000)
    fit = pp.fit(wrap(x), y)
    x[[70_001, 70_002]] = x[[70_002, 70_001]]
    for name in ("rows", "dfbetas", "predictors", "press"):
        with pytest.raises(pp.InputError, match="changed after it was fitted"):
            getattr(fit, name)
    assert "was changed after the fit" in repr(fit)


def test_editing_a_large_pandas_table_leaves_the_fit_as_it_was(rng):
    frame = pd.DataFrame(rng.normal(size=(200_000, 3)), columns=list("xzy"))
    fit, y = pp.fit("y ~ x + z", frame), frame.y[5]
    frame.loc[5, ["x", "y"]] = 1e6
    assert fit.rows.fitted[5] + fit.rows.residual[5] == pytest.approx(y)


def test_exclude_takes_the_labels_that_notes_give(table, command, tmp_path):
    table.loc[40, "y"] += 15
    expected = pp.fit("y ~ x", table.drop(40)).terms
    exported = table.reset_index(names="").assign(**{"": range(1, len(table) + 1)})
    flagged = pp.fit("y ~ x", exported).flagged.index
    fit = pp.fit("y ~ x", exported, exclude=flagged)
    assert fit.dropped.to_dict() == {41: "a label under exclude"}
    assert np.allclose(fit.terms, expected)
    assert np.allclose(pp.fit(table.x.to_numpy(), table.y.to_numpy(), exclude=40).terms, expected)

    table.to_csv(path := tmp_path / "table.csv", index=False)
    assert "Row 41 is far" in command("fit", path, "y ~ x").out
    terms = command("fit", path, "y ~ x", "--exclude", 41, "--json").json["terms"]
    assert np.allclose([term["estimate"] for term in terms], expected.estimate)
    assert "not a row" in command("fit", path, "y ~ x", "--exclude", 999).err


def test_filling_is_advised_for_gaps_in_predictors_only(table):
    gappy = table.mask(table.index.to_series() < 20, axis=0)
    assert "--fill" in " ".join(pp.fit("y ~ x", table.assign(x=gappy.x)).notes)
    assert "--fill" not in " ".join(pp.fit("y ~ x", table.assign(y=gappy.y)).notes)
