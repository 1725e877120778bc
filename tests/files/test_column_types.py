import numpy as np
import pandas as pd
import pytest

from perpend import InputError
from tests.files.helpers import columns, noted, read


def column(*cells, name="v", **options):
    text = f"k;{name}\n" + "".join(f"0.5;{cell}\n" for cell in cells)
    return columns(text, **options)[name]


def test_numbers_are_rounded_correctly(rng):
    spelled = [f"{x:.22e}" for x in rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)]
    spelled += ["9007199254740993.0", "2.2250738585072011e-308"]
    assert column(*spelled) == list(map(float, spelled))
    assert column(*(each.replace(".", ",") for each in spelled)) == list(map(float, spelled))


def test_types_survive_gaps():
    frame = read("n,x,b,d\n9007199254740993,1.0,TRUE,2024-01-31\n,,,\n,2.0,,\n1,,false,\n").frame
    assert [str(each)[:10] for each in frame.dtypes] == [
        "Int64",
        "float64",
        "boolean",
        "datetime64",
    ]
    assert frame["n"][0] == 9007199254740993


def test_the_frame_can_be_edited():
    frame = read("n,x,g,m\n1,1.5,a,1\n2,2.5,b,\n").frame
    frame.iloc[0] = [5, 0.5, "c", 3]
    assert frame.iloc[0].tolist() == [5, 0.5, "c", 3]


def test_names_keep_their_spelling():
    assert column("007", "12") == ["007", "12"]
    assert column("1.1", "1.10", name="point") == ["1.1", "1.10"]
    assert column("101", "102", "Rp1", name="from") == ["101", "102", "Rp1"]
    assert column("1.1", "1.10", text=["V"]) == ["1.1", "1.10"]
    assert column("1.1", "1.10") == [1.1, 1.1]
    assert columns("bod,z\n1.1,5\n1.10,6\n")["bod"] == ["1.1", "1.10"]
    assert column("24", "21.60", name="target") == [24, 21.6]
    assert column("007", "12", numeric=["v"]) == [7, 12]


def test_none_and_na_are_words_unless_the_numbers_use_them():
    assert column("None", "Some", "NA") == ["None", "Some", "NA"]
    text = "x,answer\nNA,None\n1,NA\n2,Some\n"
    assert columns(text) == {"x": [None, 1, 2], "answer": ["None", None, "Some"]}
    assert noted(read(text), "'NA' is read as a gap in column answer")


def test_a_code_for_gaps_can_be_named():
    assert column("1", "-999", "3", gap=["-999"]) == [1, None, 3]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/2024", "2/1/2024"),
        ("1/31/24", "2/1/24"),
        ("31.01.2024", "01.02.2024"),
        ("2024/01/31", "2024/02/01"),
        ("31 Jan 2024", "1 February 2024"),
        ("31-Jan-24", "01-Feb-24"),
        ("Jan 31, 2024", "Feb 1, 2024"),
        ("1/31/2024 12:00 AM", "2/1/2024 0:00"),
    ],
)
def test_date_spellings(cells):
    assert column(*cells) == [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1)]


def test_offsets_become_utc():
    assert set(column("2024-01-31T12:00Z", "2024-01-31 17:30+05:30")) == {
        pd.Timestamp("2024-01-31 12:00Z")
    }


def test_angles_are_not_dates():
    assert column("12-10-11", "10-11-12") == ["12-10-11", "10-11-12"]


@pytest.mark.parametrize(
    ("text", "message", "option", "value"),
    [
        ('a,v\n1,"1,234"\n2,"5,678"\n', "1,234.*Set decimal", {"decimal": "point"}, 1234),
        ("a;v\n1;1,234\n2;5,678\n", "1,234.*Set decimal", {"decimal": "comma"}, 1.234),
        ("a;v\n1;1.234\n2;817\n", "1.234.*Set decimal", {"decimal": "comma"}, 1234),
        (
            "a,v\n1,01/02/2024\n2,03/04/2024\n",
            "Set dates",
            {"dates": "day-first"},
            pd.Timestamp(2024, 2, 1),
        ),
        ("a,v\n1,2.5\n2,3.o\n3,4\n", "line 3: column v.*'3.o'.*set gap", {"gap": ["3.o"]}, 2.5),
        ("a,v\n1,2.5\n2,3.o\n3,4\n", "set text to v", {"text": ["v"]}, "2.5"),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(text, message, option, value):
    with pytest.raises(InputError, match=message):
        read(text)
    assert columns(text, **option)["v"][0] == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 cell where 2"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells where 2"),
        ("a,b,c\n1,2,\n3,4,5,\n6,7,8\n", "line 3 has 4 cells where 3"),
        ("a,a\n1,2\n", "more than one column headed a"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quotation mark"),
        ("a;b\n1;2.5\n2;3,5\n3;4.5\n", "line 3.*decimal point"),
        ("a,b\n1,2024-01-31\n2,2024-02-31\n3,2024-03-01\n", "line 3.*dates"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        ("a,b\n1,2\n".encode("utf-16-le"), "utf-16-le"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_one_column_settles_another():
    assert columns("a;b\n0,5;1.234\n1,25;817\n")["b"] == [1234, 817]
    assert columns("a,b\n13/01/2024,01/02/2024\n")["b"] == [pd.Timestamp(2024, 2, 1)]


def test_a_late_typo_in_a_long_column_is_found():
    with pytest.raises(InputError, match="line 20002"):
        column(*np.arange(20_000) / 8, "l2.5")


def test_units_that_vary_are_not_categories():
    with pytest.raises(InputError, match="holds numbers"):
        column(*(f"{n} kg" for n in range(12)), "500 g")


def test_scales_and_codes_are_not_typos():
    assert column(*["2", "3", "4", "5more"] * 3)[3] == "5more"
    assert column(*range(100, 140), *(f"A/{n}" for n in range(12)))[0] == "100"


def test_text_that_looks_alike():
    assert len(set(column("Ré union", "Re\u0301\u00a0union"))) == 1


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Male male Male MALE. Ｍale Female", "Male Male Male Male Male Female"),
        ("yes yes Yes no no No", "yes yes yes no no no"),
        ("M M m F F f", "M M M F F F"),
        ("AA Aa aa AA Aa aa", None),
        ("AABB aabb Aabb AABB aabb Aabb", None),
        ("Co CO Co CO Fe Fe", None),
        ("mPa MPa mPa MPa", None),
        ("Polish polish march may", None),
    ],
)
def test_slips_in_letter_case_are_one_category_but_codes_are_not(typed, meant):
    text = "x,g\n" + "".join(f"1,{word}\n" for word in typed.split())
    assert columns(text)["g"] == (meant or typed).split()
    assert noted(read(text), "count as one") == bool(meant)
    assert columns(text, text=["g"])["g"] == typed.split()


def test_columns_read_together_are_read_as_they_are_alone():
    """The surprises lie below the few rows at which a wide table is first glanced."""
    last = ["7", "7.5", "7.0", "007", "NA", "nan", "-", "", "1e3", "9007199254740993", "1 200"]
    cells = {f"c{j}": [*map(str, range(20)), last[j % len(last)]] for j in range(330)}
    together = read(pd.DataFrame(cells).to_csv(index=False)).frame
    for name in list(cells)[-len(last) :]:
        alone = read(pd.DataFrame({"k": 1, name: cells[name]}).to_csv(index=False)).frame
        pd.testing.assert_series_equal(together[name], alone[name])
    kinds = "int64 float64 float64 str Int64 Int64 Int64 Int64 float64 int64 int64"
    assert [str(each) for each in together.dtypes] == kinds.split() * 30
    assert together["c9"].iloc[-1] == 2**53 + 1


def test_the_stray_among_measurements_is_the_one_named():
    with pytest.raises(InputError, match="line 14: column x holds numbers, but 'oops' is not one"):
        read("g,x\n" + "".join(f"a,{i}%\n" for i in range(12)) + "a,oops\n")
