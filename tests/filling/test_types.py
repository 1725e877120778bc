from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import perpend as pp

LONG = 2**62 + 1
X = [0.0, 0.1, 5.0]
DAYS = [date(2020, 1, 1), date(2021, 2, 3)]
MOMENTS = [datetime(2020, 1, 1, 1, 2, 3, 4), datetime(2021, 2, 3)]


def gapped_and_filled(make, values):
    """Row 1 has a gap, and row 0 is its nearest."""
    near, far = values
    return make([near, None, far]), make([near, near, far])


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("float32", [0.1, 2]),
        ("Float64", [0.1, 2]),
        ("Int64", [LONG, 3]),
        ("UInt8", [200, 3]),
        ("int64[pyarrow]", [LONG, 3]),
        ("boolean", [True, False]),
        (object, [True, False]),
        (object, ["None", "Some"]),
        (object, [LONG, 3]),
        (object, DAYS),
        (object, [Decimal("0.10"), Decimal(2)]),
        ("str", ["None", "Some"]),
        ("string", ["None", "Some"]),
        (pd.CategoricalDtype(["z", "unused", "a"]), ["a", "z"]),
        (pd.CategoricalDtype(["z", "unused", "a"], ordered=True), ["a", "z"]),
        ("datetime64[us]", MOMENTS),
        ("datetime64[ns, Europe/Kyiv]", MOMENTS),
        ("timedelta64[s]", [timedelta(1), timedelta(2)]),
        ("period[M]", ["2020-01", "2021-02"]),
        ("date32[pyarrow]", DAYS),
    ],
    ids=str,
)
def test_pandas_columns_keep_their_type_order_and_index(dtype, values):
    index = pd.Index(["c", "a", "c"], name="who")
    table, expected = gapped_and_filled(
        lambda cells: pd.DataFrame({"x": X, "y": pd.Series(cells, dtype=dtype)}).set_axis(index),
        values,
    )
    before = table.copy()
    filling = pp.fill(table)
    pd.testing.assert_frame_equal(filling.table, expected, check_exact=True)
    pd.testing.assert_frame_equal(filling.apply(table), expected, check_exact=True)
    pd.testing.assert_frame_equal(table, before, check_exact=True)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (pl.Int64, [LONG, 3]),
        (pl.UInt8, [200, 3]),
        (pl.Float32, [0.1, 2.0]),
        (pl.Boolean, [True, False]),
        (pl.String, ["None", "Some"]),
        (pl.Categorical, ["b", "a"]),
        (pl.Enum(["z", "unused", "a"]), ["a", "z"]),
        (pl.Date, DAYS),
        (pl.Time, [time(1, 2), time(3)]),
        (pl.Datetime("ns", "Europe/Kyiv"), MOMENTS),
        (pl.Duration("ms"), [timedelta(1), timedelta(2)]),
        (pl.Decimal(10, 2), [Decimal("0.10"), Decimal("200.00")]),
    ],
    ids=str,
)
def test_polars_and_arrow_come_back_as_they_were(dtype, values):
    table, expected = gapped_and_filled(
        lambda cells: pl.DataFrame({"x": X, "y": pl.Series(cells, dtype=dtype)}), values
    )
    assert_frame_equal(pp.fill(table).table, expected, check_exact=True)
    arrow = pp.fill(table.to_arrow()).table
    assert arrow.schema == table.to_arrow().schema
    assert arrow.to_pydict() == expected.to_arrow().to_pydict()
    assert table["y"].null_count() == 1


def test_nan_is_a_gap_in_polars_and_arrow_too():
    columns = {"x": X, "y": [1.0, np.nan, 2.0]}
    assert pp.fill(pl.DataFrame(columns), flag=True).table.row(1) == (0.1, 1.0, True)
    filled = pp.fill(pa.table(columns), flag=True).table
    assert filled.to_pylist()[1] == {"x": 0.1, "y": 1.0, "y_filled": True}


@pytest.mark.parametrize("dtype", [np.float32, np.float64, object])
@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_come_back_as_arrays(dtype, order):
    array = np.array([X, [1, np.nan, 2]]).T.astype(dtype, order=order)
    array.flags.writeable = False
    filled = pp.fill(array).table
    assert filled.dtype == dtype
    assert filled[:, 1].tolist() == [1, 1, 2]


def test_masked_and_structured_arrays():
    masked = np.ma.array([[0, 7], [1, 0], [9, 8]], mask=[[0, 0], [0, 1], [0, 0]])
    assert pp.fill(masked).table.tolist() == [[0, 7], [1, 7], [9, 8]]
    records = np.array([(0, 7), (1, np.nan), (9, 8)], dtype=[("x", "i2"), ("y", "f4")])
    filled = pp.fill(records).table
    assert filled.dtype == records.dtype
    assert filled.tolist() == [(0, 7), (1, 7), (9, 8)]


@pytest.mark.parametrize("make", [np.asarray, lambda array: pd.DataFrame(array, copy=False)])
def test_later_changes_to_the_input_do_not_reach_the_result(make):
    array = np.array([X, [1, np.nan, 2]]).T
    filling = pp.fill(make(array))
    array[:] = -1
    assert np.asarray(filling.table)[:, 1].tolist() == [1, 1, 2]
    assert filling.apply(np.array([[4, np.nan]])).tolist() == [[4, 2]]


def test_several_levels_of_labels_and_unusual_columns():
    table = pd.DataFrame(
        {
            ("size", "x"): X,
            ("size", "band"): pd.cut([1, np.nan, 9], [0, 5, 10]),
            ("other", "lists"): [[1], None, [2]],
        }
    ).set_axis(pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]))
    filling = pp.fill(table, check=True)
    assert filling.table.dtypes.equals(table.dtypes)
    assert filling.table.iloc[1, 1] == pd.Interval(0, 5)
    assert filling.donors.iloc[0, :3].tolist() == [("a", 2), ("size", "band"), ("a", 1)]
    assert filling.unfilled.iloc[0].tolist() == [("a", 2), ("other", "lists"), "free text"]
    assert "Filled 1 gap," in repr(filling)
    assert "Another 1, in column" in filling.summary().verdict


def test_columns_of_a_survey_as_pandas_reads_them(rng):
    table = pd.DataFrame(
        {
            "age": [np.nan, *rng.integers(18, 80, 59)],
            "order_no": rng.permutation(60) + 1000,
            "zip": rng.choice([10115, 80331, 20095], 60),
            "day": [None, *pd.date_range("2024-01-01", periods=59).strftime("%Y-%m-%d")],
            "visit_number": rng.integers(1, 4, 60),
        }
    )
    filling = pp.fill(table)
    kinds = {"age": "number", "zip": "category", "day": "date", "visit_number": "number"}
    assert filling.columns["kind"].to_dict() == kinds
    assert filling.table.dtypes.equals(table.dtypes)
    assert filling.table.loc[0, "day"] in set(table["day"][1:])


@pytest.mark.parametrize(
    ("answers", "noted"),
    [([1, 2, 5, 99], True), ([-999, 20, 80], True), ([18, 60, 99], False), ([0, 9], False)],
)
def test_a_likely_code_for_no_answer_is_pointed_out(answers, noted):
    filling = pp.fill(pd.DataFrame({"x": 1.0, "q": [*answers, np.nan]}))
    assert any("code for no answer" in note for note in filling.notes) == noted


@pytest.mark.parametrize(("name", "sentences"), [("q9", 30), ("Comments", 2)])
def test_comments_are_not_filled_although_most_say_none(rng, name, sentences):
    said = [None, *["none", "good"] * 100, *(f"I waited {i} days" for i in range(sentences))]
    filling = pp.fill(pd.DataFrame({"x": rng.normal(size=len(said)), name: said}))
    assert filling.unfilled["reason"].tolist() == ["free text"]
