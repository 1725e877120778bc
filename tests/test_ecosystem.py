"""The four verbs among other libraries: kinds of table, threads, fork and start-up."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import perpend as pp

VERBS = {
    "fit": lambda table: pp.fit("y ~ x + count + group + flag", table),
    "embed": lambda table: pp.embed(table, ignore=["from", "to", "dh"]),
    "fill": lambda table: pp.fill(table, ignore=["from", "to", "dh"]),
    "adjust": lambda table: pp.adjust(table, fixed={"P0": 10.0}),
}
KINDS = {
    "nullable": lambda frame: frame.convert_dtypes().astype({"group": "category"}),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda frame: pl.from_pandas(frame.convert_dtypes()).cast({"group": pl.Categorical}),
    "arrow": lambda frame: pa.table(frame.convert_dtypes().astype({"group": "category"})),
}


def mixed_table(rows):
    """A table with gaps that suits every verb; its last columns are a twice-levelled line."""
    rng = np.random.default_rng(5)
    x = rng.normal(size=rows)
    columns = {
        "x": x,
        "y": x + rng.normal(size=rows),
        "count": rng.poisson(4, rows).astype(float),
        "group": rng.choice(["c", "a", "b"], rows),
        "flag": x + rng.normal(size=rows) > 0,
        "from": [f"P{i // 2}" for i in range(rows)],
        "to": [f"P{i // 2 + 1}" for i in range(rows)],
        "dh": rng.normal(1, 0.001, rows),
    }
    frame = pd.DataFrame(columns)
    for name in ("y", "count", "group"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.05)
    return frame


def numbers_of(result):
    match result:
        case pp.Fit():
            return result.terms.to_numpy()
        case pp.Embedding():
            return result.coordinates
        case pp.Filling():
            return result.donors[["row", "donor", "distance"]].to_numpy()
    return result.points[["z", "sz_mm"]].to_numpy()


def answer(verb):
    """Each verb on enough rows for its work to be shared among threads."""
    return numbers_of(VERBS[verb](mixed_table(800 if verb == "embed" else 60_000)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("verb", VERBS)
def test_every_kind_of_table_gives_the_same_numbers(verb, kind):
    frame = mixed_table(80)
    expected = numbers_of(VERBS[verb](frame))
    assert_allclose(numbers_of(VERBS[verb](KINDS[kind](frame))), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("verb", VERBS)
def test_a_result_neither_changes_its_input_nor_follows_it(verb, tmp_path):
    frame = mixed_table(80)
    pp.write(VERBS[verb](frame), tmp_path / "expected.json")
    result = VERBS[verb](frame)
    pd.testing.assert_frame_equal(frame, mixed_table(80))
    frame.loc[:, ["x", "y", "dh"]] = 0.0
    pp.write(pickle.loads(pickle.dumps(result)), tmp_path / "later.json")
    assert (tmp_path / "later.json").read_text() == (tmp_path / "expected.json").read_text()


@pytest.fixture(scope="module")
def answers():
    return [answer(verb) for verb in VERBS]


def assert_all_equal(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_array_equal(one, other)


def test_calls_from_several_threads_give_the_same_bits(answers):
    with ThreadPoolExecutor(4) as pool:
        assert_all_equal(pool.map(answer, [*VERBS] * 2), answers * 2)


def test_one_thread_gives_the_same_bits(answers):
    with threadpool_limits(1):
        assert_all_equal(map(answer, VERBS), answers)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_calls_after_fork_give_the_same_bits(answers):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_all_equal(pool.map_async(answer, VERBS).get(timeout=300), answers)


@pytest.mark.parametrize("command", ["", "fit", "adjust", "embed", "fill", "explore"])
def test_help_loads_no_heavy_library(command):
    arguments = ["-X", "importtime", "-m", "perpend", *command.split(), "--help"]
    finished = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "Usage: perpend" in finished.stdout
    assert "cyclopts" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "scipy", "pyarrow", "plotly"}


@pytest.mark.parametrize(
    ("verb", "name"),
    [("fit", "terms"), ("embed", "points"), ("fill", "table"), ("adjust", "points")],
)
def test_editing_a_table_leaves_its_result_alone(verb, name):
    result = VERBS[verb](mixed_table(60))
    before, table = getattr(result, name).copy(), getattr(result, name)
    table.iloc[0, 0] = -1.0
    table["mine"] = 1
    assert getattr(result, name).equals(before)
    assert result.verdict in " ".join(str(result).split())


@pytest.mark.parametrize("wrap", [pl.DataFrame, pa.table])
def test_a_filling_keeps_none_of_the_arrays_behind_a_table(wrap):
    a, b = np.array([1.0, np.nan, 3, 4]), np.array([1.0, 1.5, 3, 5])
    filling = pp.fill(wrap({"a": a, "b": b}))
    a[:] = b[:] = 0
    for table in filling.table, filling.frame:
        assert np.array([table["a"], table["b"]]).tolist() == [[1, 1, 3, 4], [1, 1.5, 3, 5]]


def test_arrow_string_views_are_filled_and_stay_views():
    words = pa.array(["a", None, "b", "b"], pa.string_view())
    filled = pp.fill(pa.table({"x": [1.0, 1.5, 3, 5], "word": words})).table["word"]
    assert (filled.to_pylist(), filled.type) == (["a", "a", "b", "b"], words.type)
