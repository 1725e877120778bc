"""Maps: perpend beside s_gd2 and scikit-learn, from the raw, unscaled table."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

import perpend as pp
from benchmarks.harness import Row, peak_megabytes, timed, timed_python
from benchmarks.map_data import clusters, rare_cluster, skewed, swiss_roll

_PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
_SLACK = 1.001  # Our stress may be this many times the peer's.


def _tables(rows, seeds=(0, 1, 2)):
    tables = {f"clusters, seed {seed}": clusters(rows, seed) for seed in seeds}
    return tables | {"swiss roll": swiss_roll(rows), "log-normal": skewed(rows)}


def _stress(table, y, method):
    """Judge any program's map by the definition."""
    from scipy.optimize import isotonic_regression

    delta, d = pdist(table), pdist(y)
    if method == "nonmetric":
        d = d[np.lexsort((d, delta.round(9)))]
        return np.linalg.norm(d - isotonic_regression(d).x) / np.linalg.norm(d)
    weight = 1 / delta if method == "sammon" else 1
    return np.sum(weight * (d - delta) ** 2) / np.sum(weight * delta**2)


def _s_gd2(table):
    import s_gd2

    delta = pdist(table)
    return s_gd2.mds_direct(len(table), delta, 1 / delta, random_seed=0)


def _scikit_learn(table, **options):
    from sklearn.manifold import MDS

    return MDS(init="classical_mds", n_init=1, **options).fit_transform(table)


def _race(name, table, method, peer_name, peer, at_least=None, slack=_SLACK):
    ours = partial(pp.embed, table, method=method, scale="none")
    ours()
    seconds, result = timed(ours)
    peer(table[:50])
    peer_seconds, y = timed(partial(peer, table))
    stress, peer_stress = (_stress(table, each, method) for each in (result.coordinates, y))
    return Row(
        f"embed, {method}: {name}, {len(table):,} × {table.shape[1]}",
        peer_name,
        seconds,
        peer_seconds,
        at_least,
        remark=f"stress {stress:.6f} against {peer_stress:.6f}",
        accurate=stress <= slack * peer_stress,
    )


def _series(tables, method, peer_name, peer, at_least, slack=_SLACK):
    rows = [_race(*each, method, peer_name, peer, slack=slack) for each in tables.items()]
    yield from rows
    yield Row(
        f"embed, {method}: geometric mean of these {len(rows)}",
        peer_name,
        geometric_mean(row.ours for row in rows),
        geometric_mean(row.theirs for row in rows),
        at_least,
        accurate=all(row.accurate for row in rows),
    )


def bench_digits():
    from sklearn.datasets import load_digits

    yield _race("digits", load_digits().data, "sammon", "s_gd2", _s_gd2, 25)


def bench_sammon():
    yield from _series(_tables(4000), "sammon", "s_gd2", _s_gd2, 75)


def bench_metric():
    yield from _series(_tables(4000), "metric", "scikit-learn MDS", _scikit_learn, 100)


def bench_nonmetric():
    peer = partial(_scikit_learn, metric_mds=False)
    yield from _series(_tables(1000, [0]), "nonmetric", "scikit-learn MDS", peer, 35, slack=1)


def bench_classical():
    from sklearn.manifold import ClassicalMDS

    matrix = squareform(pdist(clusters(5000)))
    pp.embed(dissimilarities=matrix, method="classical")
    seconds, result = timed(lambda: pp.embed(dissimilarities=matrix, method="classical"))
    peer_seconds, y = timed(lambda: ClassicalMDS(metric="precomputed").fit_transform(matrix))
    difference = np.abs(np.abs(y) - np.abs(result.coordinates)).max() / np.abs(y).max()
    yield Row(
        "embed, classical: 5,000 × 5,000 matrix",
        "scikit-learn ClassicalMDS",
        seconds,
        peer_seconds,
        15,
        remark=f"coordinates agree to {difference:.0e}",
        accurate=difference < 1e-7,
    )


def bench_memory():
    for rows in (2001, 4000, 10_000):
        table = clusters(rows)
        given = {"table": {"data": table}, "matrix": {"dissimilarities": squareform(pdist(table))}}
        for name, options in given.items():
            pp.embed(**options)
            peak = peak_megabytes(partial(pp.embed, **options))
            allowed = 5e-6 * rows * (rows - 1) / 2
            work = f"embed: peak memory, {name} of {rows:,} objects"
            yield Row(work, "5 bytes a pair", peak, allowed, at_most=1, unit="MB")


def bench_landmarks():
    for name, make in [("clusters", clusters), ("swiss roll", swiss_roll), ("rare", rare_cluster)]:
        table = make(12_000)
        seconds, linear = timed(partial(pp.embed, table, scale="none"))
        exact_seconds, exact = timed(partial(pp.embed, table, scale="none", exact=True))
        true = pp.embed(table, scale="none", exact=True, start=linear, max_steps=0).stress
        yield Row(
            f"embed, landmarks: {name}, 12,000 rows",
            "exact=True",
            seconds,
            exact_seconds,
            remark=f"stress {true / exact.stress - 1:.2%} above the exact map's",
            accurate=true <= 1.015 * exact.stress,
        )


def bench_million():
    table = clusters(1_000_000)
    pp.embed(table[:12_000])
    seconds, result = timed(partial(pp.embed, table))
    peer_seconds, _ = timed(partial(_s_gd2, table[:4000]))
    remark = f"stress {result.stress:.4f} ± {result.stress_error:.4f}"
    yield Row("embed: 1,000,000 × 30", "s_gd2, 4,000 rows", seconds, peer_seconds, 1, remark=remark)
    del result
    peak = peak_megabytes(partial(pp.embed, table))
    yield Row("embed: peak memory, 1,000,000 × 30", "the limit", peak, 1000, at_most=1, unit="MB")


def bench_pairs():
    """Time should follow the number of pairs: ten times as many objects, not a hundred the time."""
    rng = np.random.default_rng(0)

    def measured(count, nearest):
        plane, first = rng.random((count, 2)), np.repeat(np.arange(count), 20)
        second = rng.integers(count, size=len(first))
        if nearest:
            second = KDTree(plane).query(plane, 21)[1][:, 1:].ravel()
        delta = np.linalg.norm(plane[first] - plane[second], axis=1)
        delta *= np.exp(0.02 * rng.normal(size=len(delta)))
        pairs = pd.DataFrame({"from": first, "to": second, "dissimilarity": delta})
        seconds, result = timed(partial(pp.embed, pairs=pairs))
        return seconds, result.align(plane).disparity

    for partners, nearest in [("nearest", True), ("random", False)]:
        (small, _), (seconds, disparity) = measured(10_000, nearest), measured(100_000, nearest)
        yield Row(
            f"embed: 100,000 points with 20 {partners} pairs each",
            "the same for 10,000",
            seconds,
            small,
            remark=f"2% noise; Procrustes disparity from the truth {disparity:.0e}",
            accurate=disparity < 1e-3,
        )


def bench_command():
    arguments = ["-m", "perpend", "embed", _PENGUINS, "--color", "species"]
    script = (
        "import pandas as pd; from sklearn.manifold import MDS; "
        f"t = pd.read_csv({str(_PENGUINS)!r}).select_dtypes('number').dropna(); "
        "print(MDS(init='classical_mds', n_init=1).fit_transform((t - t.mean()) / t.std()))"
    )
    warm = timed_python(*arguments)
    work = "perpend embed penguins.csv"
    yield Row(work, "pandas + scikit-learn script", warm, timed_python("-c", script), 1)
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, *map(str, arguments)]
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
        yield Row(
            f"{work}, first run", "later runs", timed(run, repeats=1)[0], warm, remark="compiles"
        )
