"""Reading and writing tables, against pandas."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import perpend as pp
from benchmarks.harness import Row, timed
from perpend.output.csv import write_csv
from perpend.output.json import json_pieces
from perpend.summary import Summary, Table


def _numbers(rows, columns=20):
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    return pd.DataFrame(values).add_prefix("x")


def _save(frame, path):
    with path.open("wb") as stream:
        write_csv(frame, stream)


def _read_row(work, frame, **target):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        _save(frame, path)
        ours, table = timed(lambda: pp.read_table(path), repeats=3, budget=4)
        theirs, _ = timed(lambda: pd.read_csv(path), repeats=3, budget=4)
    exact = table.equals(frame)
    return Row(work, "pandas.read_csv", ours, theirs, accurate=exact, remark=f"{exact=}", **target)


def bench_read_csv():
    yield _read_row("read CSV, 1M × 20", _numbers(1_000_000), at_most=2)
    rng = np.random.default_rng(1)
    mixed = _numbers(500_000, 6).mask(rng.random((500_000, 6)) < 0.1)
    mixed["count"] = rng.integers(0, 1000, len(mixed))
    mixed["city"] = rng.choice(["Oslo", "Lima, Peru", "Köln"], len(mixed))
    mixed["id"] = [f"r{i}" for i in range(len(mixed))]
    yield _read_row("read CSV, 500,000 × 9 with text and gaps", mixed)
    yield _read_row("read CSV, 200 × 5,000", _numbers(200, 5000))


def bench_write_csv():
    frame = _numbers(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        ours, _ = timed(lambda: _save(frame, path))
        exact = pd.read_csv(path).equals(frame)
        theirs, _ = timed(lambda: frame.to_csv(path, index=False))
    work = "write CSV, 1M × 20"
    yield Row(work, "pandas to_csv", ours, theirs, at_least=1, accurate=exact, remark=f"{exact=}")


def bench_json():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1_000_000, 8))).add_prefix("x")
    summary = Summary("fit", "", "", (), (), [Table("rows", "", lambda: frame, keep_index=False)])
    ours, _ = timed(lambda: io.BytesIO().writelines(json_pieces(summary)))
    theirs, _ = timed(lambda: frame.to_json(orient="records", double_precision=15))
    yield Row("JSON, 1M × 8", "pandas to_json", ours, theirs, remark="pandas keeps 15 decimals")
