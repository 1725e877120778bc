import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import perpend as pp
from tests.filling.helpers import mixed_table, with_gaps

PETS = pd.DataFrame(
    {
        "kg": [4.0, 5, 30, 35],
        "pet": ["cat", "cat", "dog", "dog"],
        "age": [2, 9, 4, 7],
        "home": ["flat", "house", "flat", "house"],
    }
)


@pytest.fixture
def tied(rng):
    return with_gaps(rng, mixed_table(rng, 400, ["whole", "tenths", "whole"]).astype(float), 0.3)


@pytest.mark.parametrize("rule", ["auto", "cell", "shared"])
def test_partitions_of_the_table_get_the_answers_of_fill(tied, rule):
    filling = pp.fill(tied, rule=rule, neighbours=2)
    copy = pickle.loads(pickle.dumps(filling))
    parts = [copy.apply(tied.iloc[rows]) for rows in (slice(0), slice(1), slice(1, None))]
    pd.testing.assert_frame_equal(pd.concat(parts), filling.table)
    pd.testing.assert_frame_equal(copy.apply(tied[::-1]), filling.table[::-1])


def test_identical_rows_of_an_array_do_not_share_one_donor(rng):
    donors = np.column_stack([np.arange(600) % 2, rng.normal(size=600)])
    new = np.column_stack([np.arange(300) % 2, np.full(300, np.nan)])
    filled = pp.fill(donors).apply(new)[:, 1]
    assert len(set(filled)) > 200
    assert filled.std() == pytest.approx(1, abs=0.15)
    assert sorted(pp.fill(donors).apply(new[::-1])[:, 1]) == sorted(filled)


def test_a_row_of_an_array_gets_one_answer_in_any_company_of_other_rows(tied, rng):
    array = tied.drop_duplicates().to_numpy()
    filling, order = pp.fill(tied.to_numpy()), rng.permutation(len(array))[:20]
    whole = filling.apply(array)
    np.testing.assert_array_equal(filling.apply(array[order]), whole[order])
    np.testing.assert_array_equal(filling.apply(array[order[:1]]), whole[order[:1]])
    np.testing.assert_array_equal(
        pp.fill(tied.to_numpy() * 3 + 1).apply(array * 3 + 1), whole * 3 + 1
    )


def test_new_rows_are_matched_by_name_and_never_donate():
    new = pd.DataFrame(
        {"age": [None, 99], "extra": [None, 1], "home": None, "KG": [33, 33], "pet": [np.nan] * 2},
        index=["x", "y"],
    )
    traced = pp.fill(PETS).trace(new)
    assert traced.table.loc["x"].drop("extra").tolist() == [7, "house", 33, "dog"]
    assert traced.table["extra"].isna().tolist() == [True, False]
    assert traced.donors["donor"].tolist() == [3, 3, 3, 1, 1]


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_new_rows_may_be_of_another_kind_with_empty_columns(make):
    new = {"kg": [None, 31], "pet": [None, None], "age": [9, None], "home": ["house", "barn"]}
    filled = pp.fill(PETS.assign(kg=PETS["kg"] + 0.5)).apply(make(new))
    assert pl.DataFrame(filled).rows() == [(5.5, "cat", 9, "house"), (31, "dog", 4, "barn")]


def test_a_donated_category_is_added_to_the_new_rows_categories():
    new = PETS.assign(pet=pd.Categorical(["cat", "cat", None, None]))
    filled = pp.fill(PETS).apply(new)["pet"]
    assert filled.dtype == "category"
    assert filled.tolist() == ["cat", "cat", "dog", "dog"]


def test_an_unseen_group_has_no_donors():
    new = pd.DataFrame({"kg": 4.0, "pet": ["dog", "fox"], "age": np.nan, "home": "flat"})
    traced = pp.fill(PETS, by="pet").trace(new)
    assert traced.table.loc[0, "age"] == 4
    assert traced.unfilled.to_numpy().tolist() == [[1, "age", "no group"]]


def test_values_far_beyond_the_donors_still_find_one():
    filling = pp.fill(PETS[["kg", "age"]])
    assert filling.apply(np.array([[1e6, np.nan]]))[0, 1] == 7
    assert filling.apply(np.array([[1e60, np.nan]]))[0, 1] in PETS["age"].tolist()


def test_new_rows_of_the_wrong_shape_are_refused():
    filling = pp.fill(PETS)
    with pytest.raises(pp.InputError, match="no column 'age'"):
        filling.apply(PETS.drop(columns="age"))
    with pytest.raises(pp.InputError, match="has 2 columns, and the first table has 4"):
        filling.apply(np.ones((1, 2)))
