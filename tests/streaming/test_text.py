"""Large text files give what the reader of small ones would."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import perpend as pp
from perpend.api.fit.streamed import StreamedFit

pytestmark = pytest.mark.usefixtures("small_blocks")
FORMULA = "y ~ x + g + k"


def check(path, formula=FORMULA):
    ours, theirs = pp.fit(formula, path), pp.fit(formula, pp.read_table(path))
    assert isinstance(ours, StreamedFit)
    for name in ("terms", "rows"):
        assert_frame_equal(getattr(ours, name), getattr(theirs, name), check_index_type=False)
    return ours


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("plain.csv", {}),
        ("packed.csv.gz", {}),
        ("r.csv", {"na_rep": "NA", "quoting": 2}),
        ("excel.csv", {"sep": ";", "decimal": ",", "lineterminator": "\r\n"}),
        ("marked.tsv", {"sep": "\t", "encoding": "utf-8-sig"}),
    ],
)
def test_saved_forms(table, tmp_path, name, form):
    table.to_csv(tmp_path / name, index=False, **form)
    assert check(tmp_path / name).n == 2996


def test_titles_remarks_line_breaks_and_totals(table, tmp_path):
    frame = table.assign(remark=np.where(table.index % 7, "", 'two\nlines, "quoted"'))
    first, second = (frame[at].to_csv(index=False) for at in (slice(2000), slice(2000, None)))
    second = second.partition("\n")[2]
    path = tmp_path / "t.csv"
    path.write_text(f"Trial 4\n\n{first}\n# day two\n{second}Total,1,2,,3,4,5,\n")
    assert any("sums up the others" in note for note in check(path).notes)


def test_what_shows_only_late_is_settled_as_in_a_small_file(table, tmp_path):
    frame = table.fillna({"x": 50, "g": "west"}).astype({"k": object, "x": object})
    frame.loc[2500, "k"] = 1.5
    frame.loc[2600, "x"] = frame.loc[10, "g"] = "NA"
    frame.loc[2700:2705, "g"] = "North"
    frame["late"] = pd.Series(["a", "b"] * 500, range(2000, 3000))
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    fit = check(path)
    assert list(fit.dropped.index) == [10, 2600]
    assert "gNorth" not in fit.terms.index
    assert "lateb" in check(path, "y ~ late").terms.index


def test_several_files_may_differ_in_form(table, tmp_path):
    table[:1000].to_csv(tmp_path / "1.csv", index=False)
    table[1000:].iloc[:, ::-1].to_csv(tmp_path / "2.csv.gz", index=False, sep=";", decimal=",")
    table[:0].to_csv(tmp_path / "3.csv", index=False)
    (tmp_path / "4.csv").touch()
    assert_frame_equal(pp.fit(FORMULA, tmp_path / "*.csv*").terms, pp.fit(FORMULA, table).terms)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"oops,1,1,west,1,1,1", "t.csv, line 2502: column x holds numbers, but 'oops'"),
        (b"50,1,1,west,1,1,1,1", "t.csv, line 2502 has 8 cells where 7"),
        (b"50,1,1,w\xe9st,1,1,1", "t.csv, line 2502, is not text in utf-8"),
        (b"inf,1,1,west,1,1,1", r"infinite in row 2500 \(.*t.csv, line 2502\)"),
    ],
)
def test_a_fault_deep_in_the_file_names_its_line(table, tmp_path, line, message):
    lines = table.to_csv(index=False).encode().splitlines()
    lines[2501] = line
    (path := tmp_path / "t.csv").write_bytes(b"\n".join(lines))
    with pytest.raises(pp.InputError, match=message):
        pp.fit(FORMULA, path)


@pytest.mark.parametrize("form", [{"encoding": "utf-16"}, {"lineterminator": "\r"}])
def test_a_file_that_cannot_be_cut_is_read_whole(table, tmp_path, form):
    table.to_csv(path := tmp_path / "t.csv", index=False, **form)
    assert_frame_equal(pp.fit(FORMULA, path).terms, pp.fit(FORMULA, table).terms)
    with pytest.raises(pp.InputError, match="cannot be read in blocks"):
        pp.fit(FORMULA, [path])


def written(folder, frame, **form):
    for i in range(3):
        frame[1000 * i : 1000 * (i + 1)].to_csv(folder / f"{i}.csv", index=False, **form)
    return folder


@pytest.mark.parametrize(("first", "then"), [(" kg", " g"), ("%", ""), ("", "%")])
def test_a_unit_that_changes_is_refused(table, tmp_path, first, then):
    frame = table.assign(z=table["z"].round(2).astype(str) + np.repeat([first, then, then], 1000))
    with pytest.raises(pp.InputError, match=r"Column z has .* at first, but .*1\.csv"):
        pp.fit("y ~ z", written(tmp_path, frame))
    assert pp.fit("y ~ k", tmp_path).n == 3000
    frame.to_csv(path := tmp_path / "whole.csv", index=False)
    with pytest.raises(pp.InputError, match="olumn z"):
        pp.fit("y ~ z", path)


@pytest.mark.parametrize("odd", ["01", "beta"])
def test_a_column_that_is_text_in_one_file_is_text_in_all(table, tmp_path, odd):
    codes = np.array(["1.10", "1.1", "2.0"] if odd == "beta" else ["10", "11", "12"], object)
    frame = table.assign(code=codes[table.index % 3])
    frame.loc[2000:2900, "code"] = odd
    formula = "y ~ C(code)" if odd == "beta" else "y ~ code"
    ours, theirs = pp.fit(formula, written(tmp_path, frame)), pp.fit(formula, frame)
    assert_frame_equal(ours.terms, theirs.terms)


def test_a_column_that_cannot_be_read_matters_only_if_it_is_used(table, tmp_path):
    written(tmp_path, table.assign(day="01/02/2024"))
    assert pp.fit("y ~ k", tmp_path).n == 3000
    with pytest.raises(pp.InputError, match="Set dates to day-first"):
        pp.fit("y ~ day", tmp_path)


def test_a_column_that_starts_with_na_is_typed_by_what_follows(table, tmp_path):
    frame = table.assign(z=table["z"].mask(table.index < 1200), x=table["x"].fillna(50))
    ours = pp.fit("y ~ z", written(tmp_path, frame, na_rep="NA"))
    assert_frame_equal(ours.terms, pp.fit("y ~ z", frame).terms)
    frame.to_csv(path := tmp_path / "whole.csv", index=False, na_rep="NA")
    assert check(path, "y ~ z").n == 1800
    table.assign(region=np.repeat(["NA", "SA"], 1500)).to_csv(path, index=False)
    assert check(path, "y ~ region").n == 3000
