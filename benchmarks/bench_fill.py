"""`fill` against scikit-learn's KNNImputer, through each door, and its growth to a million rows."""

import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

import perpend as pp
from benchmarks.harness import Row, peak_megabytes, timed, timed_python
from perpend.estimators import LocalImputer

KNN = "KNNImputer(n_neighbors=1)"
SCRIPT = """
import sys, pandas as pd
from sklearn.impute import KNNImputer
imputer = KNNImputer(n_neighbors=1).set_output(transform="pandas")
imputer.fit_transform(pd.read_csv(sys.argv[1])).to_csv(sys.argv[2], index=False)
"""


def invented(n, p, correlation, gaps=0.1):
    """Return standard normal columns, each pair with this correlation, and a copy with gaps."""
    rng = np.random.default_rng(n + p)
    truth = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    truth += np.sqrt(correlation) * rng.normal(size=(n, 1))
    return truth, np.where(rng.random((n, p)) < gaps, np.nan, truth)


def warm_up():
    for rule in ("cell", "shared"):
        pp.fill(invented(40_000 if rule == "cell" else 100, 10, 0.7, 0.001)[1], rule=rule)


def against_knn(work, truth, table, at_least):
    warm_up()
    ours, filled = timed(lambda: pp.fill(table).table)
    theirs, imputed = timed(lambda: KNNImputer(n_neighbors=1).fit_transform(table), repeats=3)
    errors = [np.sqrt(np.mean((each - truth)[np.isnan(table)] ** 2)) for each in (filled, imputed)]
    remark = f"RMS error {errors[0]:.3f} against {errors[1]:.3f}"
    accurate = bool(errors[0] <= 1.02 * errors[1])
    return Row(work, KNN, ours, theirs, at_least=at_least, remark=remark, accurate=accurate)


def bench_narrow_tables():
    yield against_knn("fill 20,000 × 10, correlated, 10% gaps", *invented(20_000, 10, 0.7), 100)
    yield against_knn("fill 20,000 × 10, independent, 10% gaps", *invented(20_000, 10, 0), 40)


def bench_wide_tables():
    yield against_knn("fill 10,000 × 100, correlated, 10% gaps", *invented(10_000, 100, 0.7), 20)
    yield against_knn("fill 1,000 × 50, correlated, 30% gaps", *invented(1000, 50, 0.7, 0.3), 2)


def bench_a_million_rows():
    warm_up()
    small, large = (invented(n, 10, 0.7)[1] for n in (100_000, 1_000_000))
    times = [timed(lambda t=t: pp.fill(t).table, repeats=3, budget=5)[0] for t in (large, small)]
    yield Row("fill 1M × 10, correlated, 10% gaps", "perpend on 100,000 rows", *times, at_most=20)
    peak = peak_megabytes(lambda: pp.fill(large).table)
    size = large.nbytes / 1e6
    yield Row("fill 1M × 10: added memory", "the table", peak, size, at_most=4, unit="MB")


def shaped(shape, n):
    """Return a frame with 10% gaps, of a shape for which the searches were not designed."""
    rng = np.random.default_rng(n)
    values = {
        "wide": lambda: invented(n // 10 + 10, 500, 0.7)[0],
        "many categories": lambda: rng.integers(0, [3, 10, 50, n // 5], (n, 4)),
        "rare yes answers": lambda: invented(n, 20, 0.7)[0] > 2,
        "clustered": lambda: (
            10 * rng.normal(size=(20, 12))[rng.integers(0, 20, n)] + rng.normal(size=(n, 12))
        ),
        "sorted": lambda: np.sort(invented(n, 8, 0.7)[0], axis=0),
    }[shape]()
    return pd.DataFrame(np.where(rng.random(values.shape) < 0.1, np.nan, values)).add_prefix("x")


def bench_shapes():
    """Each shape at three sizes, and through each door once. KNNImputer gets numbers."""
    warm_up()
    doors = cycle(
        [
            ("an array", pd.DataFrame.to_numpy, lambda table: pp.fill(table).table),
            ("LocalImputer", pd.DataFrame.to_numpy, LocalImputer().fit_transform),
            ("a frame", pd.DataFrame.copy, lambda table: pp.fill(table).table),
        ]
    )
    for shape in ("wide", "many categories", "rare yes answers", "clustered", "sorted"):
        for n in (100, 1000, 10_000):
            frame, (door, convert, fill) = shaped(shape, n), next(doors)
            table = convert(frame)
            if shape == "many categories":  # Only a frame can hold them.
                table, door = frame.astype("category"), door.replace("an array", "a frame")
            ours, filled = timed(partial(fill, table), budget=0.5)
            theirs, _ = timed(partial(KNNImputer(n_neighbors=1).fit_transform, frame), budget=0.5)
            work = f"fill {len(frame):,} × {frame.shape[1]}, {shape}, by {door}"
            left = np.asarray(pd.isna(filled)).any(axis=1) & frame.notna().any(axis=1)
            yield Row(work, KNN, ours, theirs, accurate=not left.any())
        next(doors)


def bench_the_command():
    with tempfile.TemporaryDirectory() as folder:
        given, out = Path(folder, "given.csv"), Path(folder, "filled.csv")
        for shape, n in (("clustered", 1000), ("clustered", 10_000), ("wide", 10_000)):
            frame = shaped(shape, n).round(2)
            frame.to_csv(given, index=False)
            ours = timed_python("-m", "perpend", "fill", given, "-o", out, repeats=2)
            theirs = timed_python("-c", SCRIPT, given, out, repeats=2)
            work = f"`perpend fill` on {len(frame):,} × {frame.shape[1]}, {shape}"
            yield Row(work, "a pandas and KNNImputer script", ours, theirs, at_least=1)
