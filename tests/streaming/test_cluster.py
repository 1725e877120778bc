"""The verbs on two worker processes, against the same calls in memory."""

import os
import pickle
import socket
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import perpend as pp
from perpend.api.embed import lazy as lazy_embed
from perpend.api.fill import lazy as lazy_fill

pytestmark = pytest.mark.usefixtures("client")
FORMULA = "y ~ x * g + log(z) + C(k)"


def spread(frame, cuts=(0, 0, 1000, 1000, 2950, 3000, 3000)):
    """Three of the six partitions are empty, and only one has the level "east"."""
    parts = [dask.delayed(frame[start:stop]) for start, stop in pairwise(cuts)]
    return dd.from_delayed(parts, meta=frame[:0])


def same(ours, theirs):
    ours = ours.compute() if isinstance(ours, dd.DataFrame) else ours
    assert_frame_equal(
        ours, theirs, rtol=1e-8, atol=1e-10, check_dtype=False, check_index_type=False
    )


def test_the_work_runs_in_two_other_processes(client, table):
    assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    pp.fit("y ~ x", spread(table))
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(after.values()) >= sum(before.values()) + 6


@pytest.mark.parametrize(
    "options",
    [{"weights": "w", "covariance": "HC3"}, {"cluster": "site"}, {"method": "ridge", "penalty": 2}],
    ids=str,
)
def test_fit(table, options):
    ours, theirs = (pp.fit(FORMULA, data, **options) for data in (spread(table), table))
    same(ours.terms, theirs.terms)
    assert ours.notes == theirs.notes
    for name in ("rows", "dfbetas"):
        assert isinstance(getattr(ours, name), dd.DataFrame)
        same(getattr(ours, name), getattr(theirs, name))
    same(pickle.loads(pickle.dumps(ours)).rows, theirs.rows)
    assert ours.dropped.compute().to_dict() == theirs.dropped.to_dict()


def test_categories_that_each_partition_found_for_itself(table):
    same(
        pp.fit(FORMULA, spread(table).astype({"g": "category"})).terms, pp.fit(FORMULA, table).terms
    )


def test_a_categorized_frame_of_which_some_columns_are_used(table):
    frame = dd.from_pandas(table, npartitions=3).categorize("g")
    same(pp.fit("y ~ x + g", frame).terms, pp.fit("y ~ x + g", frame.compute()).terms)


@pytest.mark.filterwarnings("ignore:The prediction intervals")
def test_fit_x_and_y(table):
    x, y, w = table[["x", "z"]].to_numpy(), table["y"].to_numpy(), table["w"].to_numpy()
    ours = pp.fit(da.from_array(x, ((0, 1700, 1300), 1)), da.from_array(y, 700), weights=w)
    theirs = pp.fit(x, y, weights=w)
    same(ours.terms, theirs.terms)
    same(ours.rows, theirs.rows)
    same(ours.predict(da.from_array(x[20:90], 30)), theirs.predict(x[20:90]))
    frame = spread(table.set_axis(table.index % 10))
    expected = pp.fit(table[["x", "g"]], table["y"]).terms
    for response in (frame["y"], y):
        same(pp.fit(frame[["x", "g"]], response).terms, expected)
    with pytest.raises(pp.InputError, match="one value for each of the 3,000 rows"):
        pp.fit(frame[["x"]], y[1:])


def test_a_series_is_never_joined_to_the_wrong_rows(table):
    table = table.dropna().sample(frac=1, random_state=0)
    x, y = table[["x", "z"]], table["y"]
    expected = pp.fit(x, y, cluster=table["g"]).terms.to_numpy()
    frame, cuts = spread(x), (0, 500, 2996)
    for data, given in [(frame, y), (da.from_array(x.values, 700), spread(table, cuts)["y"])]:
        assert_allclose(pp.fit(data, given, cluster=table["g"]).terms, expected, rtol=1e-8)
    counted = frame.reset_index(drop=True)  # Each partition from 0, as read_csv gives them.
    for given in (y.reset_index(drop=True), spread(table)["y"], spread(table, cuts)["y"]):
        with pytest.raises(pp.InputError, match="y has other row labels"):
            pp.fit(counted, given)
    ours = pp.fit(dd.from_pandas(x, npartitions=3), dd.from_pandas(y, npartitions=5))
    same(ours.terms, pp.fit(x, y).terms)


@pytest.mark.filterwarnings("ignore:New row")
def test_predict(table):
    fit = pp.fit(FORMULA, table, weights="w")
    same(fit.predict(spread(table)), fit.predict(table))
    same(
        fit.predict(spread(table), weights=table["z"].values),
        fit.predict(table, weights=table["z"]),
    )


def test_a_fault_on_a_worker_is_an_input_error(table):
    with pytest.raises(pp.InputError, match="x is infinite in row 2960"):
        pp.fit("y ~ x", spread(table.assign(x=table["x"].mask(table.index == 2960, np.inf))))


def test_embed_and_place(table, monkeypatch):
    monkeypatch.setattr(lazy_embed, "SAMPLE_ROWS", 250)
    frame = table[["x", "z", "g", "k"]]
    ours = pp.embed(spread(frame), color="k")
    assert "a sample of 250 of the 3,000 rows (seed 0)" in ours.notes[0]
    points = ours.points.compute()
    assert_allclose(points[["dim1", "dim2"]], ours.place(frame), atol=1e-5)
    assert_array_equal(points["k"], frame["k"])
    sampled = points["stress_share"][ours.sample.points.index]
    assert_allclose(sampled * 3000 / 250, ours.sample.points["stress_share"], rtol=0.01)
    assert_array_equal(ours.coordinates.compute(), points[["dim1", "dim2"]])
    assert_array_equal(ours.sample.place(spread(frame)).compute(), points[["dim1", "dim2"]])
    again = pp.embed(spread(frame, (0, 77, 3000)), color="k")
    assert_array_equal(again.sample.coordinates, ours.sample.coordinates)
    assert pp.plot(ours).data


def test_a_small_array_is_mapped_whole(rng):
    x = rng.normal(size=(60, 4))
    ours, theirs = (pp.embed(data, method="classical") for data in (da.from_array(x, 25), x))
    assert ours.coordinates.shape == (60, 2)
    assert_allclose(ours.coordinates.compute(), theirs.coordinates, atol=1e-9)


@pytest.fixture
def gappy(table, rng):
    frame = table[["x", "k", "g", "y"]].round()
    return frame.mask(rng.random(frame.shape) < [0.1, 0, 0.1, 0.1])


def test_fill_from_the_whole_table(gappy):
    ours, theirs = pp.fill(spread(gappy), flag=True), pp.fill(gappy, flag=True)
    assert ours.notes[0] == "The donors are the whole table of 3,000 rows."
    assert isinstance(ours.table, dd.DataFrame)
    same(ours.table, theirs.apply(gappy))
    same(ours.table, theirs.table)
    same(theirs.apply(spread(gappy)), theirs.table)
    same(ours.donors.compute().reset_index(drop=True), theirs.donors)
    same(ours.columns, theirs.columns)
    assert len(ours.unfilled.compute()) == len(theirs.unfilled)


def test_fill_from_a_sample_that_has_every_group(gappy, table, monkeypatch):
    monkeypatch.setattr(lazy_fill, "POOL_CELLS", 800)
    frame = gappy.assign(g=table["g"].fillna("west"))
    frame.loc[2999, "y"] = np.nan
    ours = pp.fill(spread(frame), by="g", seed=3)
    assert "donors are a sample" in ours.notes[0]
    assert (ours.pool.table["g"] == "east").sum() == 20
    same(ours.table, ours.pool.apply(frame))
    assert not ours.table.compute().isna().any(axis=None)
    assert f"{frame.isna().sum().sum()} gaps in 3,000 rows" in repr(ours)


def test_a_donor_may_bring_a_category_that_the_new_rows_lack(gappy):
    new = gappy[gappy["g"] != "north"].astype({"g": "category"})
    filled = pp.fill(gappy).apply(dd.from_pandas(new, npartitions=2))
    assert not filled["g"].cat.known
    assert "north" in set(filled["g"].compute())


def test_partitions_to_which_donors_add_categories_can_be_joined(gappy):
    frame = dd.from_pandas(gappy.sort_values("g"), npartitions=4, sort=False)
    filled = pp.fill(frame.astype({"g": "category"})).table.compute()
    same(filled.astype({"g": str}), pp.fill(gappy.sort_values("g")).table)


@pytest.mark.filterwarnings("error:Sending large graph")
def test_a_large_pool_is_sent_ahead_of_the_graph(gappy, monkeypatch):
    monkeypatch.setattr("perpend.blocks.cluster._HEAVY_BYTES", 50_000)
    frame = spread(gappy).persist()
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "50kB"}):
        same(pp.fill(frame).table, pp.fill(gappy).table)


def test_an_array_comes_back_as_an_array(gappy):
    x = gappy[["x", "k", "y"]].to_numpy()
    filled = pp.fill(da.from_array(x, ((1000, 0, 2000), 2))).table
    assert filled.shape == x.shape
    assert_array_equal(filled.compute(), pp.fill(x).table)
    named = pp.fill(gappy[["x", "k", "y"]])
    assert_array_equal(named.apply(da.from_array(x, 900)).compute(), named.table)


def test_what_needs_every_row_is_refused_by_name(gappy):
    with pytest.raises(pp.InputError, match="draws needs"):
        pp.fill(spread(gappy), draws=5)
    with pytest.raises(pp.InputError, match="exact concerns every row"):
        pp.embed(spread(gappy), exact=True)
    with pytest.raises(pp.InputError, match="huber"):
        pp.fit("y ~ x", spread(gappy), method="huber")


@pytest.mark.parametrize("verb", ["fit", "fill"])
@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_the_scheduler_option(command, cluster, table, folder, tmp_path, verb, kind):
    table.to_parquet(whole := tmp_path / "whole.parquet")
    table[:1200].to_csv(tmp_path / "1.csv", index=False)
    table[1200:].astype({"k": float}).to_csv(tmp_path / "2.csv.gz", index=False)
    parts = folder if kind == "parquet" else tmp_path / "*.csv*"
    what = [FORMULA, "--table", "rows"] if verb == "fit" else []
    written = []
    for given in ([whole, *what], [parts, *what, "--scheduler", cluster.scheduler_address]):
        finished = command(verb, *given, "-o", tmp_path / "out.parquet")
        assert finished.status == 0, finished.err
        written.append(pd.read_parquet(tmp_path / "out.parquet"))
    same(*written)


def test_embed_with_the_scheduler_option(command, cluster, examples, tmp_path):
    data, out = examples / "penguins.csv", tmp_path / "map.csv"
    options = ["--method", "classical", "--ignore", "sex", "-o", out, "-o", tmp_path / "map.html"]
    pp.read_table(data).dropna().to_csv(data := tmp_path / "in.csv", index=False)
    assert command("embed", data, *options).status == 0
    expected = pd.read_csv(out)
    assert command("embed", data, *options, "--scheduler", cluster.scheduler_address).status == 0
    assert_frame_equal(pd.read_csv(out), expected, rtol=1e-4)


def test_a_scheduler_without_workers(command, folder, local_cluster):
    with local_cluster(workers=0) as empty:
        finished = command("fit", folder, "y ~ x", "--scheduler", empty.scheduler_address)
    assert finished.status == 2
    assert "has no workers" in finished.err


def test_a_scheduler_that_does_not_answer(command, folder, monkeypatch):
    monkeypatch.setattr("perpend.blocks.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # Bound, so that no one else has the port, but not listening.
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        finished = command("fit", folder, "y ~ x", "--scheduler", address)
    assert finished.status == 2
    assert f"No Dask scheduler answers at {address}" in finished.err
