"""Fits to files that are read in blocks, against merely reading those files."""

import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import perpend as pp
from benchmarks.harness import Row, peak_megabytes, timed

_COLUMNS = 20
_FILE_ROWS = 1_000_000


def _table(seed, rows=_FILE_ROWS):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((_COLUMNS, rows))
    y = 1 + np.arange(_COLUMNS) @ x + rng.standard_normal(rows)
    return pa.table({"y": y} | {f"x{j}": column for j, column in enumerate(x)})


def _cross_product(table):
    z = np.array([np.ones(len(table)), *table.columns[1:], table["y"]])
    return z @ z.T


def _agreement(terms, products):
    """Return the largest relative error of an estimate or error, against NumPy's equations."""
    inverse, side = np.linalg.inv(products[:-1, :-1]), products[:-1, -1]
    estimates = inverse @ side
    variance = (products[-1, -1] - estimates @ side) / (products[0, 0] - len(side))
    expected = np.column_stack([estimates, np.sqrt(variance * inverse.diagonal())])
    return np.abs(terms[["estimate", "se"]].to_numpy() / expected - 1).max()


def _whole_files(paths):
    return sum(len(pq.read_table(path)) for path in paths)


def _batches_on_threads(paths):
    def read(path):
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16)
        return sum(map(len, file.iter_batches(use_threads=False)))

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return sum(pool.map(read, paths))


def _process_peak(paths):
    """Return the peak memory of this whole process, libraries included, after a fit."""
    peak_megabytes(lambda: pp.fit("y ~ .", paths).terms)
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def _fresh_peak(paths):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_process_peak, paths).result()


def bench_parquet():
    with tempfile.TemporaryDirectory() as folder:
        paths, products = [Path(folder, f"{i}.parquet") for i in range(20)], 0
        for seed, path in enumerate(paths):
            pq.write_table(table := _table(seed), path)
            products = products + _cross_product(table)
        pp.fit("y ~ .", paths[:1])
        ours, terms = timed(lambda: pp.fit("y ~ .", paths).terms, budget=5)
        plain, _ = timed(lambda: _whole_files(paths), budget=3)
        tuned, _ = timed(lambda: _batches_on_threads(paths), budget=3)
        small, large = _fresh_peak(paths[:2]), _fresh_peak(paths)
    error, work = _agreement(terms, products), "fit 20M × 20 from Parquet"
    checked = {"accurate": error < 1e-8, "remark": f"within {error:.0e} of NumPy's answer"}
    yield Row(work, "pyarrow read_table of each file", ours, plain, at_most=2, **checked)
    yield Row(work, "pyarrow batches, one file a thread", ours, tuned, at_most=2, **checked)
    yield Row(f"{work}: peak memory", "1 GB", large, 1000, at_most=1, unit="MB")
    yield Row(f"{work}: peak memory", "the same for 2M rows", large, small, at_most=1.15, unit="MB")


def bench_csv():
    with tempfile.TemporaryDirectory() as folder:
        table, path = _table(0, 2_000_000), Path(folder, "large.csv")
        table = pa.table({name: np.round(table[name].to_numpy(), 5) for name in table.column_names})
        pyarrow.csv.write_csv(table, path)
        ours, terms = timed(lambda: pp.fit("y ~ .", path).terms, repeats=3, budget=6)
        theirs, _ = timed(lambda: pyarrow.csv.read_csv(path), repeats=3)
        peak, size = _fresh_peak(path), path.stat().st_size / 1e6
    error = _agreement(terms, _cross_product(table))
    yield Row(
        f"fit 2M × 20 from a CSV of {size:.0f} MB",
        "pyarrow read_csv",
        ours,
        theirs,
        accurate=error < 1e-8,
        remark=f"within {error:.0e} of NumPy's answer; peak memory {peak:.0f} MB",
    )


def _partition(seed, rows):
    return _table(seed, rows).to_pandas()


def _loopback_bytes():
    lines = Path("/proc/net/dev").read_text().splitlines()
    return next(int(line.split(":")[1].split()[0]) for line in lines if line.split()[0] == "lo:")


def bench_network():
    """Count all bytes on loopback while two worker processes fit rows that they make themselves."""
    import dask.dataframe as dd
    from dask.distributed import LocalCluster

    def traffic(partitions, rows):
        frame = dd.from_map(_partition, range(partitions), args=[rows], meta=_partition(0, 0))
        before = _loopback_bytes()
        assert pp.fit("y ~ .", frame).n == partitions * rows
        return _loopback_bytes() - before

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client(),
    ):
        traffic(4, 1000)
        for rows in (25_000, 100_000):
            few, many = traffic(16, rows), traffic(144, rows)
            each = (many - few) / 128
            yield Row(
                f"Dask fit: traffic for each partition of {rows:,} × 20",
                "the partition itself",
                each / 1e3,
                rows * (_COLUMNS + 1) * 8 / 1e3,
                at_least=100,
                remark=f"and {(few - 16 * each) / 1e6:.1f} MB once",
                unit="kB",
            )
