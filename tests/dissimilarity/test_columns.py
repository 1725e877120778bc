from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from perpend import InputError
from perpend.api.columns import sort_columns

nan = np.nan
DAYS = pd.to_datetime(["2020-01-03", None, "2020-01-01"])
GRADES = pd.Categorical(["high", None, "low"], ["low", "mid", "high"], ordered=True)


def sorted_out(**columns):
    frame = pd.DataFrame(columns)
    return sort_columns(frame, list(frame)), frame


@pytest.mark.parametrize(
    ("cells", "kind", "numbers"),
    [
        ([1.5, nan, 2], "number", [1.5, nan, 2]),
        (pd.array([1, None, 2], "Int8"), "number", [1, nan, 2]),
        (pd.array([1, None, 2], "int64[pyarrow]"), "number", [1, nan, 2]),
        (pd.array([2**60 + 3, None, 2**60], "Int64"), "number", [3, nan, 0]),
        ([Decimal("1.5"), None, Decimal(2)], "number", [1.5, nan, 2]),
        (pd.array([1, pd.NA, 2.5], object), "number", [1, nan, 2.5]),
        (DAYS, "date", [2, nan, 0]),
        (DAYS.tz_localize("Asia/Tokyo"), "date", [2, nan, 0]),
        (DAYS.to_period("D"), "date", [2, nan, 0]),
        (DAYS - DAYS[0], "date", [2, nan, 0]),
        (pd.array(DAYS - DAYS[0], "duration[s][pyarrow]"), "date", [2, nan, 0]),
        (pd.array(DAYS, "timestamp[us][pyarrow]"), "date", [2, nan, 0]),
        (pd.array(DAYS.date, "date32[pyarrow]"), "date", [2, nan, 0]),
        ([date(2020, 1, 3), None, date(2020, 1, 1)], "date", [2, nan, 0]),
        (GRADES, "ordered", [2, nan, 0]),
        (pd.arrays.ArrowExtensionArray(pa.array(GRADES)), "ordered", [2, nan, 0]),
        (["None", None, "b"], "category", [0, nan, 1]),
        ([True, None, False], "boolean", [1, nan, 0]),
        (pd.array([True, None, False], "boolean"), "boolean", [1, nan, 0]),
    ],
)
def test_kinds_and_their_numbers(cells, kind, numbers):
    columns, frame = sorted_out(x=cells)
    assert columns.used[0].kind == kind
    np.testing.assert_array_equal(columns.encode(frame)[:, 0], numbers)


def test_identifiers_free_text_and_empty_columns_are_left_out_and_named():
    columns, frame = sorted_out(
        household_id=[1, 1, 2, 2, 3, 3],
        plate=list("abcdef"),
        remark=[f"said {i} things" for i in range(6)],
        lists=[[1]] * 6,
        nothing=[nan] * 6,
        code=[1, 2, 1, 2, 1, 2],
        index=np.linspace(1, 2, 6),
    )
    assert columns.names == ["code", "index"]
    assert columns.notes("skipped") == (
        "Columns household_id and plate look like identifiers and were skipped.",
        "Columns remark and lists hold free text and were skipped.",
        "Column nothing is empty and was skipped.",
    )
    assert sort_columns(frame, ["plate"], in_use=["plate"]).names == ["plate"]


def test_new_rows_are_matched_by_name_and_unseen_categories_match_nothing():
    columns, _ = sorted_out(x=[1.0, 2.0], word=["a", "b"], day=DAYS[::2])
    new = pd.DataFrame({"extra": 0, "day": None, "Word": ["b", "new"], "x": [5, 6]})
    np.testing.assert_array_equal(columns.encode(new), [[5, 1, nan], [6, 2, nan]])
    with pytest.raises(InputError, match="no column 'x'"):
        columns.encode(new.drop(columns="x"))
    with pytest.raises(InputError, match="Column x must hold numbers"):
        columns.encode(new.assign(x="five"))
    with pytest.raises(InputError, match="Column day must hold dates"):
        columns.encode(new.assign(day=5))


def test_an_unseen_rank_is_refused():
    columns, _ = sorted_out(grade=GRADES)
    with pytest.raises(InputError, match="'top' has no place"):
        columns.encode(pd.DataFrame({"grade": ["low", "top"]}))


def test_an_infinite_cell_is_named():
    columns, frame = sorted_out(x=[1.0, 2.0], y=[0, -np.inf])
    with pytest.raises(InputError, match="Column y is infinite in row b"):
        columns.encode(frame.set_axis(["a", "b"]))


def test_a_plain_array_is_not_copied(rng):
    array = rng.normal(size=(100, 4))
    frame = pd.DataFrame(array, copy=False)
    assert np.shares_memory(sort_columns(frame, list(frame)).encode(frame), array)
