import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from perpend import InputError
from perpend.api.inputs import as_table, find_column
from perpend.api.labels import label_rows

COLUMNS = {"x": [1.5, 2.5, None], "g": ["a", "b", "a"]}


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_every_kind_of_table_gives_the_same_frame(make):
    pd.testing.assert_frame_equal(as_table(make(COLUMNS)).frame, pd.DataFrame(COLUMNS))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (3, "not a table"),
        (np.zeros((2, 2, 2)), "rows and columns"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is named a"),
    ],
)
def test_what_is_not_a_table_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data)


def test_columns_are_found_in_any_letter_case():
    assert find_column("ozone", ["Ozone", "Wind"]) == "Ozone"
    assert find_column("a", ["A", "a"]) == "a"
    with pytest.raises(InputError, match="Did you mean 'Ozone'"):
        find_column("Ozon", ["Ozone", "Wind"])


@pytest.mark.parametrize(
    ("name", "values", "is_label"),
    [
        ("city", ["Oslo", "Rome", "Bern"], True),
        ("", [3, 1, 2], True),
        ("sample_id", [3, 1, 2], True),
        ("patientID", [3.0, 1.0, 2.0], True),
        ("city", ["Oslo", "Rome", "Oslo"], False),
        ("humid", [3, 1, 2], False),
        ("index", [1.5, 2.5, 3.1], False),
    ],
)
def test_the_first_column_labels_the_rows_when_it_looks_like_it(name, values, is_label):
    table = label_rows(pd.DataFrame({name: values, "x": [1.0, 2.0, 4.0]}))
    assert table.variables == (["x"] if is_label else [name, "x"])
    assert list(table.frame.index) == (values if is_label else [0, 1, 2])
    assert bool(table.notes) == is_label


def test_options_overrule_the_guess():
    frame = pd.DataFrame({"id": [1, 2], "x": [1.0, 1.0], "name": ["a", "b"]})
    assert label_rows(frame, label=False).variables == ["id", "x", "name"]
    assert label_rows(frame, in_use=["id"]).label is None
    assert label_rows(frame, label="NAME", ignore="id").variables == ["x"]
    with pytest.raises(InputError, match=r"repeats 1\.0"):
        label_rows(frame, label="x")
