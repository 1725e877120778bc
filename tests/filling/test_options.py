"""What is filled and what is not, the options that choose, and bad input."""

import numpy as np
import pandas as pd
import pytest

import perpend as pp

nan = np.nan
TABLE = pd.DataFrame(
    {
        "a": [0.0, 0, 10, 10],
        "b": [0.0, 9, 1, 10],
        "y": [nan, 1, 2, 3],
        "z": [5.0, 5, 5, nan],
    }
)


def test_match_and_weights_steer():
    assert pp.fill(TABLE, match="a").table.loc[0, "y"] == 1
    assert pp.fill(TABLE, match="b").table.loc[0, "y"] == 2
    assert pp.fill(TABLE).table.loc[0, "y"] == 1
    assert pp.fill(TABLE, weights={"b": 4}).table.loc[0, "y"] == 2


def test_only_chosen_columns_are_filled_and_flagged():
    filling = pp.fill(TABLE, columns="y", flag=True)
    assert filling.table.columns.tolist() == ["a", "b", "y", "z", "y_filled"]
    assert filling.table["y_filled"].tolist() == [True, False, False, False]
    assert filling.table["z"].isna().sum() == 1
    assert filling.unfilled.empty
    assert filling.gaps.to_numpy().sum() == 2
    assert filling.filled.to_numpy().sum() == 1


def test_donors_stay_in_their_group_and_rows_without_one_are_listed():
    table = pd.DataFrame({"g": ["u", "v", "u", None, "w"], "x": [0, 0, 9, 0, 0]})
    filling = pp.fill(table.assign(y=[nan, 1, 2, nan, nan]), by="g")
    assert filling.table.loc[0, "y"] == 2
    assert filling.unfilled.to_numpy().tolist() == [
        [3, "y", "no group"],
        [3, "g", "no group"],
        [4, "y", "no donor"],
    ]


def test_empty_rows_and_columns_stay_gaps_and_are_listed():
    table = pd.DataFrame({"x": [1, 2, nan, 4], "y": [1, nan, nan, 4], "void": nan})
    filling = pp.fill(table)
    assert filling.table.isna().sum().tolist() == [1, 1, 4]
    assert filling.donors["rule"].tolist() == ["row"]
    assert filling.unfilled["reason"].value_counts().to_dict() == {
        "empty column": 4,
        "empty row": 2,
    }
    assert filling.notes[0] == "2 gaps in row 2 remain: nothing to match on."
    assert "Column void is empty" in filling.notes[1]


@pytest.mark.parametrize(
    "table", [[[nan, nan]], [[1.0], [nan]], [[1.0, nan]], [[1, nan], [nan, 2]]]
)
def test_tables_with_nothing_to_give_come_back_unchanged(table):
    filling = pp.fill(np.array(table), check=True, draws=2)
    np.testing.assert_array_equal(filling.table, table)
    assert len(filling.unfilled) == np.isnan(table).sum()
    assert "None of" in repr(filling)


def test_a_table_without_gaps_has_no_notes():
    filling = pp.fill(TABLE[["a", "b"]])
    assert filling.notes == ()
    assert filling.donors.columns.tolist() == ["row", "column", "donor", "distance", "rule"]


def test_labels_identifiers_and_free_text_neither_steer_nor_get_filled():
    table = pd.DataFrame(
        {
            "name": list("uvwxyz"),
            "form_id": [1, 2, nan, 4, 5, 1000],
            "remark": ["a b", "c d", None, "e f", "g h", "i j"],
            "x": [0, 2, 3, 4, 5, 1.9],
            "y": [nan, 1, 2, 3, 4, 5],
        }
    )
    filling = pp.fill(table)
    assert filling.donors.iloc[:, :3].to_numpy().tolist() == [["u", "y", "z"]]
    assert filling.unfilled["reason"].tolist() == ["identifier", "free text"]
    assert all(
        any(name in note for note in filling.notes) for name in ("name", "form_id", "remark")
    )
    assert pp.fill(table, columns="remark").table["remark"].notna().all()


def test_thin_evidence_is_noted():
    x = np.arange(40.0)
    notes = pp.fill(pd.DataFrame({"x": x, "y": np.where(x < 15, x, nan)})).notes
    assert "More than half of column y" in notes[0]
    assert "Row 14 is a donor to 25 of the 25" in notes[1]
    assert "perpend fit --fill" in notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "mean"}, "auto, row, cell, shared"),
        ({"columns": "yy"}, "Did you mean 'y'"),
        ({"match": []}, "match names no column"),
        ({"match": "a", "weights": {"b": 2}}, "match does not"),
        ({"match": "a", "ignore": "a"}, "Column a is set aside"),
        ({"weights": {"a": -1}}, "weight of a"),
        ({"weights": {"a": nan}}, "weight of a"),
        ({"weights": {"a": 1e12}}, "factor of"),
        ({"weights": [1, 2]}, "for each column named"),
        ({"neighbours": 0}, "1 or more"),
        ({"neighbours": 10**9}, "1,000 at most"),
        ({"draws": 1}, "2 or more"),
        ({"draws": 10**9}, "1,000 at most"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pp.InputError, match=message):
        pp.fill(TABLE, **options)


def test_bad_tables_are_refused():
    with pytest.raises(pp.InputError, match="no rows"):
        pp.fill(TABLE[:0])
    with pytest.raises(pp.InputError, match="Column b is infinite in row 1"):
        pp.fill(TABLE.replace(9.0, np.inf))
    with pytest.raises(pp.InputError, match="column y_filled already"):
        pp.fill(TABLE.assign(y_filled=1), flag=True)
