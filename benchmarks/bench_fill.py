"""`fill` against scikit-learn's KNNImputer, and its growth to a million rows."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

import perpend as pp
from benchmarks.harness import Row, peak_megabytes, timed, timed_python

KNN = "KNNImputer(n_neighbors=1)"
SCRIPT = """
import sys, pandas as pd
from sklearn.impute import KNNImputer
table = pd.read_csv(sys.argv[1])
numbers = table.select_dtypes("number").columns
table[numbers] = KNNImputer(n_neighbors=1).fit_transform(table[numbers])
table.to_csv(sys.argv[2], index=False)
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


def bench_a_survey():
    """Few distinct answers make many ties. KNNImputer gets the same table as numbers."""
    rng = np.random.default_rng(1)
    truth = np.clip(np.round(invented(10_000, 8, 0.5)[0] + 3), 1, 5)
    table = np.where(rng.random(truth.shape) < 0.1, np.nan, truth)
    answers = pd.DataFrame(table).astype(pd.CategoricalDtype([1.0, 2, 3, 4, 5], ordered=True))
    warm_up()
    ours, _ = timed(lambda: pp.fill(answers).table)
    theirs, _ = timed(lambda: KNNImputer(n_neighbors=1).fit_transform(table))
    yield Row("fill 10,000 × 8 ordered answers in pandas", KNN, ours, theirs, at_least=2)


def bench_the_command():
    penguins = Path(__file__).parents[1] / "examples" / "penguins.csv"
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "filled.csv"
        ours = timed_python("-m", "perpend", "fill", penguins, "-o", out)
        theirs = timed_python("-c", SCRIPT, penguins, out)
    yield Row(
        "perpend fill penguins.csv", "a pandas and KNNImputer script", ours, theirs, at_least=1
    )
