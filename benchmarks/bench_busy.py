"""Each job while another process keeps one core busy, beside the same job on an idle machine."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import perpend as pp
from benchmarks.bench_fill import invented
from benchmarks.bench_fit import problem
from benchmarks.harness import Row
from benchmarks.map_data import clusters


def jobs(folder):
    x, y = problem(1_000_000, 20)
    table, gappy = clusters(50_000), invented(100_000, 10, 0.7)[1]
    grid = np.arange(300 * 300).reshape(300, 300)
    start, end = (np.r_[grid[part].ravel(), grid.T[part].ravel()] for part in np.s_[:-1, 1:])
    sections = pd.DataFrame({"from": start, "to": end, "dh": y[: len(start)] / 1000})
    path = folder / "numbers.csv"
    pd.DataFrame(x[:200_000].round(4)).add_prefix("x").to_csv(path, index=False)
    return {
        "fit, 100 × 20": lambda: pp.fit(x[:100], y[:100]).terms,
        "fit, 1M × 20": lambda: pp.fit(x, y).terms,
        "embed, 300 rows": lambda: pp.embed(table[:300]),
        "embed, 4,000 rows": lambda: pp.embed(table[:4000]),
        "embed, non-metric, 1,000 rows": lambda: pp.embed(table[:1000], method="nonmetric"),
        "embed, 50,000 rows": lambda: pp.embed(table),
        "fill, 100,000 × 10": lambda: pp.fill(gappy).table,
        "adjust, 90,000 points": lambda: pp.adjust(sections, fixed={0: 0.0}).observations,
        "read a 200,000 × 20 CSV": lambda: pp.read_table(path),
    }


def mean_time(job):
    """Return the mean of a second's runs. The best one would hide the runs that were held up."""
    start, runs = time.perf_counter(), 0
    while time.perf_counter() < start + 1:
        job()
        runs += 1
    return (time.perf_counter() - start) / runs


def bench_one_core():
    with tempfile.TemporaryDirectory() as folder:
        for work, job in jobs(Path(folder)).items():
            job()
            idle = mean_time(job)
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
                try:
                    busy = mean_time(job)
                finally:
                    other.kill()
            yield Row(f"One core busy: {work}", "perpend, idle", busy, idle, at_most=3)
