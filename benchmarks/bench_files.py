"""Reading and writing tables, against pandas."""

import gzip
import io
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter

import perpend as pp
from benchmarks.harness import Row, timed
from perpend.output.csv import write_csv
from perpend.output.json import json_pieces
from perpend.summary import Summary, Table

_CAP_BYTES = 3 * 10**9
_CAP_SECONDS = 20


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
    yield _read_row("read CSV, 500,000 × 9 with text and gaps", mixed, at_most=2)
    yield _read_row("read CSV, 200 × 5,000", _numbers(200, 5000), at_most=2)
    answers = pd.DataFrame(rng.choice(["yes", "no", "maybe"], (1000, 1000))).add_prefix("q")
    yield _read_row("read CSV, 1,000 × 1,000 words", answers)
    yield _read_row("read CSV, 100 × 9 with text and gaps", mixed.head(100))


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


def _oversized(folder):
    """Yield small files that would each fill the memory if they were taken at their word."""
    (path := folder / "bomb.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**22) * 1000)
    yield "gzip of 17 GB", path
    with (path := folder / "huge.csv").open("wb") as stream:
        stream.truncate(5 * 10**9)
    yield "file of 5 GB", path
    with xlsxwriter.Workbook(path := folder / "far.xlsx", {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    yield "sheet of 17 billion cells", path
    (path := folder / "wide.csv").write_text("a," * 5_000_000)
    yield "row of 5 million cells", path
    (path := folder / "padded.csv").write_text("1,2\n" * 400_000 + "," * 90_000)
    yield "row of 90,000 cells below 400,000 of two", path


def bench_limits():
    """Each refusal must come within a cap on memory and processor time. Needs Linux."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (_CAP_BYTES, _CAP_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (_CAP_SECONDS, _CAP_SECONDS))

    with tempfile.TemporaryDirectory() as folder:
        for name, path in _oversized(Path(folder)):
            line = [sys.executable, "-m", "perpend", "fill", path]
            with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, preexec_fn=cap) as run:
                message = run.stderr.read()
                usage = os.wait4(run.pid, 0)[2]
            yield Row(
                f"refuse a {name}",
                "the cap on processor time",
                usage.ru_utime + usage.ru_stime,
                _CAP_SECONDS,
                at_most=1,
                accurate="limit" in message or "nearly all empty" in message,
                remark=f"peak {usage.ru_maxrss / 1e3:.0f} MB, capped at {_CAP_BYTES / 1e9:g} GB",
            )
