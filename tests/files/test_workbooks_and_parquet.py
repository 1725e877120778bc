import datetime as dt
import io
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from perpend import InputError
from tests.files.helpers import columns, noted, read, workbook

TABLE = [["point", "z", "day"], ["007", 0.1, dt.date(2024, 1, 31)], ["8", "#DIV/0!", None]]


def test_the_first_sheet_with_a_table_is_read():
    data = workbook(About=[["Read me"], ["A survey"]], Data=[["Title"], [], *TABLE])
    assert columns(data) == {
        "point": ["007", "8"],
        "z": [0.1, None],
        "day": [pd.Timestamp(2024, 1, 31), None],
    }
    assert noted(read(data), "Sheet Data was read")
    assert read(data).place(0) == "t.csv (sheet Data), line 4"


def test_any_sheet_can_be_chosen():
    data = workbook(One=TABLE, Two=[["x", "y"], [1, True]])
    assert columns(data, sheet="two") == columns(data, sheet=2) == {"x": [1], "y": [True]}
    with pytest.raises(InputError, match="Its sheets are One and Two"):
        read(data, sheet="Three")


def test_stored_numbers_are_never_in_doubt_but_text_is():
    data = workbook(S=[["a", "b", "c"], [1.234, "0,5", "1.234"], [817, "1,25", "817"]])
    assert columns(data) == {"a": [1.234, 817], "b": [0.5, 1.25], "c": [1234, 817]}
    assert columns(data, decimal="comma") == columns(data)


def test_parquet_columns_get_the_same_types():
    stream = io.BytesIO()
    table = {"n": [1, None], "x": [Decimal("0.1"), Decimal("2.3")], "list": [[1], [2]]}
    pq.write_table(pa.table(table), stream)
    assert columns(stream.getvalue()) == {"n": [1, None], "x": [0.1, 2.3]}
    assert read(stream.getvalue()).frame["n"].dtype == "Int64"
    assert noted(read(stream.getvalue()), "Column list")


def test_a_stored_pandas_index_comes_first():
    data = pd.DataFrame({"x": [1, 2]}, index=pd.Index(["a", "b"], name="site")).to_parquet()
    assert list(columns(data).items()) == [("site", ["a", "b"]), ("x", [1, 2])]


def test_a_cut_file_is_refused():
    for data in (workbook(S=TABLE), pd.DataFrame({"x": [1]}).to_parquet()):
        with pytest.raises(InputError, match="cannot be"):
            read(data[:-40])
