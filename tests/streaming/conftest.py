import logging

import numpy as np
import pandas as pd
import pytest

from perpend.blocks import files, text

ROWS = 3000


@pytest.fixture(scope="session")
def table():
    """Invented rows with gaps, a weight of 0, a wild row, and a level only at the very end."""
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(
        {
            "x": rng.normal(50, 2, ROWS),
            "z": rng.lognormal(size=ROWS),
            "k": rng.integers(0, 4, ROWS),
            "g": rng.choice(["north", "south", "west"], ROWS),
            "w": rng.uniform(0.5, 2, ROWS),
            "site": rng.integers(0, 40, ROWS),
        }
    )
    frame.loc[ROWS - 20 :, "g"] = "east"
    frame["y"] = 3 + frame["x"] + np.log(frame["z"]) + frame["k"] + rng.normal(size=ROWS)
    frame.loc[1717, ["x", "y"]] = 140.0, 0.0
    frame.loc[[7, 1500, 2900], "x"] = np.nan
    frame.loc[[1500, 2000], "g"] = None
    frame.loc[11, "w"] = 0.0
    return frame


@pytest.fixture(scope="session")
def folder(table, tmp_path_factory):
    """Parquet files that differ in length, row groups, column order and types. One is empty."""
    folder = tmp_path_factory.mktemp("parts")
    table[:2].to_parquet(folder / "part-1.parquet")
    table[2:1000].astype({"k": float, "site": float}).to_parquet(folder / "part-2.parquet")
    table[:0].to_parquet(folder / "part-3.parquet")
    table[1000:2500].iloc[:, ::-1].to_parquet(folder / "part-9.parquet", row_group_size=400)
    table[2500:].to_parquet(folder / "part-10.parquet")
    return folder


@pytest.fixture
def small_blocks(monkeypatch):
    """Make any file a large one, of many blocks."""
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    monkeypatch.setattr(text, "BLOCK_BYTES", 20_000)


@pytest.fixture(scope="session")
def local_cluster():
    """Starts a scheduler and worker processes on loopback."""
    from dask.distributed import LocalCluster

    return lambda workers: LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def cluster(local_cluster):
    with local_cluster(workers=2) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with cluster.get_client() as client:
        yield client
