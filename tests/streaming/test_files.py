"""Fits to files that are read in blocks, against the same fits in memory."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from threadpoolctl import threadpool_limits

import perpend as pp
from perpend.api.fit import streamed
from perpend.api.fit.streamed import StreamedFit
from perpend.blocks import base, parquet
from perpend.linear.moments import Origin
from perpend.regression import solve
from perpend.regression.direct import summarise_columns

FORMULA = "y ~ x * g + log(z) + C(k) + poly(z, 2, raw = TRUE)"


@pytest.fixture(autouse=True)
def short_head(monkeypatch):
    monkeypatch.setattr(base, "_HEAD_ROWS", (300, 300))
    monkeypatch.setattr(parquet, "_BATCH_ROWS", (350, 350))


def same(ours, theirs):
    assert_frame_equal(ours, theirs, rtol=1e-8, atol=1e-10, check_index_type=False)


def saved(folder, *frames):
    for i, frame in enumerate(frames):
        pd.DataFrame(frame).to_parquet(folder / f"{i}.parquet")
    return folder


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "w", "baseline": {"g": "south"}},
        *({"weights": "w", "covariance": f"HC{i}"} for i in range(4)),
        {"cluster": "site"},
        {"method": "ridge", "weights": "w"},
        {"method": "ridge", "penalty": 3.0, "scale": "none"},
        {"intercept": False, "solver": "qr"},
    ],
    ids=str,
)
def test_files_give_the_fit_in_memory(table, folder, options):
    ours, theirs = (pp.fit(FORMULA, data, **options) for data in (folder / "*.parquet", table))
    assert isinstance(ours, StreamedFit)
    assert "geast" in ours.terms.index or not options.get("baseline")
    for name in ("terms", "anova", "vif", "term_tests", "rows", "dfbetas", "flagged"):
        same(getattr(ours, name), getattr(theirs, name))
    assert_series_equal(ours.dropped, theirs.dropped, check_index_type=False)
    assert ours.notes == theirs.notes
    assert (ours.n, ours.press) == (theirs.n, pytest.approx(theirs.press))


def test_a_folder_a_list_and_a_pattern_are_one_table(table, folder):
    expected = pp.fit("y ~ .", table)
    listed = [folder / f"part-{i}.parquet" for i in (1, 2, 3, 9, 10)]
    for data in (folder, str(folder / "part-*"), listed):
        same(pp.fit("y ~ .", data).rows, expected.rows)


def test_the_thread_count_changes_no_bit(folder):
    with threadpool_limits(1):
        alone = pp.fit(FORMULA, folder, covariance="HC3").terms
    assert alone.equals(pp.fit(FORMULA, folder, covariance="HC3").terms)


@pytest.mark.parametrize("name", ["Norris", "Pontius", "Longley", "Filip", "Wampler5"])
def test_nist_sets_repeated_through_files_keep_their_digits(reference, tmp_path, name):
    certified = json.loads((reference / "nist" / "certified.json").read_text())[name]
    frame = pd.concat([pd.read_csv(reference / "nist" / f"{name}.csv")] * 100, ignore_index=True)
    fit = pp.fit(certified["formula"], saved(tmp_path, frame[:7], frame[7:]))
    expected = np.array(certified["estimates"], float)
    np.testing.assert_allclose(fit.terms["estimate"], expected, 1e-7 if name == "Filip" else 1e-13)


def test_precision_escalates_as_it_does_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(solve, "_CHEAP", 0)
    x = np.tile(np.arange(21.0), 50)
    frame = pd.DataFrame({"x": x, "y": sum(x**power for power in range(10))})
    fit = pp.fit("y ~ poly(x, 9, raw = TRUE)", saved(tmp_path, frame[:500], frame[500:]))
    np.testing.assert_allclose(fit.terms["estimate"], 1, rtol=1e-9)
    rough = pp.fit("y ~ poly(x, 9, raw = TRUE)", tmp_path, solver="normal")
    assert not np.allclose(rough.terms["estimate"], 1, rtol=1e-3)


def test_plain_numbers_are_read_once(table, tmp_path, monkeypatch):
    monkeypatch.setattr(solve, "_CHEAP", 0)
    passes, fold = [], parquet.ParquetFiles.fold
    monkeypatch.setattr(parquet.ParquetFiles, "fold", lambda *a: passes.append(1) or fold(*a))
    assert len(pp.fit("y ~ x + z", saved(tmp_path, table)).terms) == 3
    assert len(passes) == 1


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (511, 3), (1300, 6), (1024, 21)])
def test_the_direct_cross_product_is_numpys(rng, rows, columns):
    x, shift = rng.normal(5, 1, (columns, rows)), np.r_[0, rng.normal(5, 1, columns)]
    scale = np.r_[1, 2.0 ** rng.integers(-3, 3, columns)]
    z = (np.vstack([np.ones(rows), x]) - shift[:, None]) * scale[:, None]
    for weights in (None, rng.uniform(1, 3, rows)):
        found = summarise_columns(list(x), Origin(shift, scale), weights)
        expected = z * (1 if weights is None else weights) @ z.T
        np.testing.assert_allclose(np.triu(found.high), np.triu(expected), atol=1e-10)


@pytest.mark.parametrize(("weights", "count"), [(None, 2997), ("w", 2996)])
def test_bare_numbers_with_gaps_in_some_batches(table, folder, monkeypatch, weights, count):
    monkeypatch.setattr(solve, "_CHEAP", 0)
    ours, theirs = (pp.fit("y ~ x + k + z", data, weights=weights) for data in (folder, table))
    same(ours.terms, theirs.terms)
    assert (ours.n, ours.notes) == (count, theirs.notes)
    assert ours.loglik == pytest.approx(theirs.loglik, rel=1e-12)


def test_questions_are_answered_as_in_memory(table, folder):
    ours, theirs = (pp.fit("y ~ x", data) for data in (folder, table))
    with pytest.warns(UserWarning, match="x ran from .* to 140"):
        same(ours.predict({"x": [50, 150]}), theirs.predict({"x": [50, 150]}))
    same(ours.invert([54.0]), theirs.invert([54.0]))
    same(ours.test("x = 1"), theirs.test("x = 1"))


def test_the_most_influential_rows_are_named_with_their_place(table, folder):
    fit = pp.fit(FORMULA, folder)
    expected = pp.fit(FORMULA, table).rows.nlargest(10, "cooks_distance")
    same(fit.influential.drop(columns="place"), expected[fit.influential.columns[:-1]])
    assert fit.influential.loc[1717, "place"] == f"{folder / 'part-9.parquet'}, row 718"
    assert "Most influential rows" in repr(fit)


def test_rows_that_stand_out_are_all_counted_though_few_are_kept(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(streamed, "MOST_FLAGGED", 12)
    frame = pd.DataFrame({"x": rng.normal(size=9000), "y": rng.normal(size=9000)})
    frame.loc[::300, "y"] = np.arange(20.0, 50)
    fit = pp.fit("y ~ x", saved(tmp_path, frame))
    assert fit.notes == pp.fit("y ~ x", frame).notes
    assert "and 22 more" in fit.notes[0]
    assert 12 <= len(fit.flagged) < 30


def test_columns_that_start_empty_or_in_whole_days_are_typed_by_all_rows(tmp_path, rng):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.r_[:400, 400.5:800], "D")
    frame = pd.DataFrame({"t": times, "g": rng.choice(["a", "b"], 800), "y": rng.random(800)})
    frame.loc[:399, "g"] = None
    ours = pp.fit("y ~ t + g", saved(tmp_path, frame[:400].assign(g=None), frame[400:]))
    same(ours.terms, pp.fit("y ~ t + g", frame).terms)
    assert "t is in seconds since 1970." in ours.notes


def test_a_level_only_in_rows_that_are_left_out_gets_no_column(table, tmp_path):
    frame = table.assign(y=table["y"].mask(table["g"] == "east"))
    same(pp.fit("y ~ g", saved(tmp_path, frame)).terms, pp.fit("y ~ g", frame).terms)


def test_ordered_categories_and_labels_are_kept(table, tmp_path):
    order = pd.CategoricalDtype(["west", "east", "south", "north"], ordered=True)
    frame = table.astype({"g": order})[["g", "x", "y"]]
    frame.insert(0, "name", [f"r{i}" for i in frame.index])
    ours, theirs = (
        pp.fit("y ~ .", saved(tmp_path, frame[:900], frame[900:])),
        pp.fit("y ~ .", frame),
    )
    same(ours.terms, theirs.terms)
    assert ours.notes == theirs.notes


@pytest.mark.parametrize("pattern", ["", "*/*/*.parquet", "**/*.parquet"])
@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_folders_named_for_a_value_are_a_column(table, tmp_path, writer, pattern):
    frame, folder = table.dropna(), tmp_path / "run[1]" / "above=1"
    if writer == "pandas":
        frame.to_parquet(folder, partition_cols=["g", "k"])
    else:
        pl.from_pandas(frame).write_parquet(folder, partition_by=["g", "k"], mkdir=True)
    (folder / "_SUCCESS").touch()
    same(*(pp.fit("y ~ .", data).terms.sort_index() for data in (folder / pattern, frame)))


def test_many_cores_do_not_open_more_files_at_once(folder, monkeypatch):
    waves = []
    monkeypatch.setattr(parquet, "_OPEN_COLUMNS", 6)
    monkeypatch.setattr(parquet, "serial_blas", lambda: nullcontext(64))
    monkeypatch.setattr(
        parquet, "map_blocks", lambda work, wave: waves.append(len(wave)) or list(map(work, wave))
    )
    assert pp.fit("y ~ z", folder).n == 3000
    assert max(waves) == 3


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"method": "huber"}, "huber needs the median.*Set method to ols"),
        ("y ~ x", {"lags": 3}, "newey-west needs.*Set cluster"),
        ("y ~ x", {"weights": np.ones(3000)}, "weights must name"),
        ("y ~ poly(x, 2)", {}, r"poly\(x, 2\) depends on all rows.*raw = TRUE"),
        ("scale(y) ~ x", {}, r"scale\(y\) depends on all rows"),
        ("y ~ I(2 * center(x))", {}, r"center\(x\) depends on all rows"),
        ("y ~ bs(x, df = 5)", {}, "bs.* depends on all rows"),
    ],
)
def test_what_cannot_stream_is_refused_by_name(table, folder, formula, options, message):
    with pytest.raises(pp.InputError, match=message):
        pp.fit(formula, folder, **options)


def test_what_needs_all_rows_is_refused_by_name(folder):
    fit = pp.fit("y ~ x", folder)
    asked = {
        "geometry": lambda: fit.geometry,
        "compare": lambda: fit.compare(fit),
        "The picture qq": lambda: pp.plot(fit, "qq"),
    }
    for name, ask in asked.items():
        with pytest.raises(pp.InputError, match=f"{name} needs all rows"):
            ask()


def test_one_large_file_loses_no_feature(table, tmp_path, small_blocks):
    table.to_parquet(path := tmp_path / "large.parquet")
    for formula, options in [("y ~ poly(x, 2)", {}), ("y ~ x", {"method": "huber"})]:
        same(pp.fit(formula, path, **options).terms, pp.fit(formula, table, **options).terms)
    fit = pp.fit("y ~ x", path)
    assert isinstance(fit, StreamedFit)
    assert np.cos(fit.geometry.angle) ** 2 == pytest.approx(fit.r_squared)
    assert fit.compare(pp.fit("y ~ x + z", path))["p"].iloc[1] < 1e-6
    assert pp.plot(fit, "qq").data


@pytest.mark.parametrize(
    ("formula", "last", "message"),
    [
        ("y ~ x", {"x": [1, np.inf], "y": [1, 2]}, r"infinite in row 401 \(.*1.parquet, row 2\)"),
        ("y ~ log(x)", {"x": [1, 0], "y": [1, 2]}, r"undefined in row 401 \(.*1.parquet, row 2\)"),
        ("y ~ x", {"x": ["1", "n/k"], "y": [1, 2]}, r"'n/k' in row 401 \(.*1.parquet, row 2\)"),
        ("y ~ x", {"y": [1, 2]}, "1.parquet has no column x"),
        ("y ~ .", {"x": [1], "y": [1], "v": [2]}, "0.parquet has no column v"),
    ],
)
def test_a_fault_in_the_last_file_is_named(tmp_path, rng, formula, last, message):
    saved(tmp_path, {"x": rng.random(400), "y": rng.random(400)}, last)
    with pytest.raises(pp.InputError, match=message):
        pp.fit(formula, tmp_path)


def test_files_that_cannot_be_one_table_are_refused(table, tmp_path):
    with pytest.raises(pp.InputError, match="No file matches"):
        pp.fit("y ~ x", tmp_path / "*.parquet")
    with pytest.raises(pp.InputError, match="folder without files"):
        pp.fit("y ~ x", tmp_path)
    saved(tmp_path, table.assign(x=np.nan))
    with pytest.raises(pp.InputError, match="No row is left to fit: 3,000 with no x"):
        pp.fit("y ~ x", tmp_path)
    with pytest.raises(pp.InputError, match="named twice"):
        pp.fit("y ~ z", [tmp_path, tmp_path / "0.parquet"])
    (tmp_path / "1.parquet").write_bytes((tmp_path / "0.parquet").read_bytes()[:-100])
    with pytest.raises(pp.InputError, match=r"1\.parquet cannot be read as Parquet"):
        pp.fit("y ~ z", tmp_path)


def test_a_file_changed_after_the_fit_gives_no_rows(table, tmp_path):
    fit = pp.fit("y ~ x", saved(tmp_path, table))
    os.utime(saved(tmp_path, table.assign(y=1.0)) / "0.parquet", ns=(1, 1))
    with pytest.raises(pp.InputError, match=r"0\.parquet was changed"):
        _ = fit.rows
    assert "was changed after the fit" in repr(fit)


def test_files_do_not_import_dask(folder):
    script = (
        "import sys, perpend as pp; repr(pp.fit('y ~ x', sys.argv[1])); "
        "pp.embed, pp.fill; assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, folder], check=True)
