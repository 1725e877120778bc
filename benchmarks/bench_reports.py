"""Reports of very large results: their size, and the time to write and to open them."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import perpend as pp
from benchmarks.harness import Row, timed

ROWS = 1_000_000


def _fit(count):
    """Heavy tails, so that about two rows in a thousand are flagged."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 10))
    return pp.fit(x, x.sum(axis=1) + rng.standard_t(3, count))


def _map(count):
    rng = np.random.default_rng(0)
    return pp.embed(rng.normal(size=(count, 10)) + 4 * np.eye(10)[rng.integers(6, size=count)])


def _filling(count):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(count, 4)) + rng.normal(size=(count, 1))
    return pp.fill(np.where(rng.random(table.shape) < 0.05, np.nan, table))


def _network(count):
    """A levelled grid of about `count` observations, two of them blunders."""
    side = int(np.sqrt(count / 2)) + 1
    grid = np.arange(side**2).reshape(side, side)
    start, end = (np.r_[grid[part].ravel(), grid.T[part].ravel()] for part in np.s_[:-1, 1:])
    dh = np.random.default_rng(0).normal(0, 0.001, len(start))
    dh[[count // 5, count // 2]] += 0.05
    observations = pd.DataFrame({"from": start, "to": end, "dh": dh, "length_km": 1.0})
    return pp.adjust(observations, fixed={0: 0.0})


def _opening(paths):
    """Return, for each page, the seconds until its text shows and until its pictures are drawn."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in paths:
            tab = browser.new_page(offline=True)
            start = time.perf_counter()
            tab.goto(path.as_uri())
            tab.wait_for_selector("body.drawn")
            drawn = time.perf_counter() - start
            text = tab.evaluate("() => performance.getEntriesByType('paint').at(-1).startTime")
            tab.close()
            yield text / 1000, drawn


def _rows(name, make):
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.html"), Path(folder, "large.html")
        pp.write(make(300), small)
        result = make(ROWS)
        seconds, _ = timed(lambda: pp.write(result, large), repeats=1)
        work, written = f"Report of {name}", f"written in {seconds:.1f} s"
        size = large.stat().st_size / 1e6
        yield Row(f"{work}: size", "the limit", size, 15, at_most=1, remark=written, unit="MB")
        if shutil.which("chromium"):
            (_, baseline), (text, drawn) = _opening([small, large])
            remark = f"its text shows after {text:.1f} s"
            yield Row(f"{work}: all drawn", "the same of 300 rows", drawn, baseline, remark=remark)


def bench_fit():
    yield from _rows("a fit of 1M × 10", _fit)


def bench_embed():
    yield from _rows("a map of 1M × 10", _map)


def bench_fill():
    yield from _rows("a filling of 1M × 4", _filling)


def bench_adjust():
    yield from _rows("a network of 1M observations", _network)
