"""Maps: perpend beside s_gd2 and scikit-learn, from the raw, unscaled table."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist, squareform

import perpend as pp
from benchmarks import map_data
from benchmarks.harness import Row, peak_megabytes, timed, timed_python
from benchmarks.map_data import clusters, rare_cluster, skewed, swiss_roll

_PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
_SLACK = 1.001  # Our stress may be this many times the peer's.
_SIZES = (30, 300, 3000)  # Tiny, usual and ten times the usual.


def _tables(rows, seeds=(0, 1, 2)):
    tables = {f"clusters, seed {seed}": clusters(rows, seed) for seed in seeds}
    return tables | {"swiss roll": swiss_roll(rows), "log-normal": skewed(rows)}


def _stress(delta, y, method="sammon"):
    """Judge any program's map by the definition."""
    from scipy.optimize import isotonic_regression

    d = pdist(y)
    if method == "nonmetric":
        d = d[np.lexsort((d, delta.round(9)))]
        return np.linalg.norm(d - isotonic_regression(d).x) / np.linalg.norm(d)
    weight = (delta > 0) / np.where(delta > 0, delta, 1) if method == "sammon" else 1
    return np.sum(weight * (d - delta) ** 2) / np.sum(weight * delta**2)


def _s_gd2(table, measure=pdist, dims=2):
    import s_gd2

    delta = measure(table)
    weight = 1 / delta.clip(min=np.min(delta, where=delta > 0, initial=np.inf))  # It takes no 0.
    return s_gd2.mds_direct(len(table), delta, weight, num_dimensions=dims, random_seed=0)


def _perpend(table, **options):
    return pp.embed(table, scale="none", **options).coordinates


def _scikit_learn(table, **options):
    from sklearn.manifold import MDS

    return MDS(init="classical_mds", n_init=1, **options).fit_transform(table)


def _race(
    name, table, method, peer_name, peer, at_least=None, slack=_SLACK, ours=None, measure=pdist
):
    """Time two functions from a table to coordinates, and judge both maps on `measure(table)`."""
    ours = ours or partial(_perpend, method=method)
    ours(table)
    seconds, own = timed(partial(ours, table))
    peer(table[:50])
    peer_seconds, y = timed(partial(peer, table))
    delta = measure(table)
    stress, peer_stress = (_stress(delta, each, method) for each in (own, y))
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

    def measured(count, shape):
        plane, pairs = map_data.measured_pairs(count, shape)
        seconds, result = timed(partial(pp.embed, pairs=pairs), repeats=2)
        return seconds, result.stress, pp.embed(pairs=pairs, start=plane, max_steps=30).stress

    for shape in ("nearest", "random", "chain"):
        small, (seconds, stress, true) = measured(10_000, shape)[0], measured(100_000, shape)
        yield Row(
            f"embed: 100,000 points with 20 pairs each, {shape}",
            "the same for 10,000",
            seconds,
            small,
            remark=f"2% noise; stress {stress:.6f} against {true:.6f} from the true positions",
            accurate=stress <= 1.05 * true,
        )


def bench_shapes():
    """Arrays and frames of awkward shapes. The peer gets its distances from the usual library."""
    from sklearn.metrics.pairwise import nan_euclidean_distances

    def with_gaps(frame):
        return squareform(nan_euclidean_distances(frame), checks=False)

    def one_hot(frame):
        return pdist(pd.get_dummies(frame, dtype=float)) / np.sqrt(2)

    shapes = {
        "wide": (partial(clusters, columns=2000), pdist, {}),
        "heavy ties": (map_data.ratings, pdist, {}),
        "sorted": (lambda rows: np.sort(skewed(rows), axis=0), pdist, {}),
        "3D map": (clusters, pdist, {"dims": 3}),
        "frame of categories": (map_data.categories, one_hot, {}),
        "frame with gaps": (map_data.gappy, with_gaps, {}),
        "Bray-Curtis": (
            map_data.counts,
            partial(pdist, metric="braycurtis"),
            {"metric": "braycurtis"},
        ),
    }
    for (name, (make, measure, options)), rows in product(shapes.items(), _SIZES):
        peer = partial(_s_gd2, measure=measure, dims=options.get("dims", 2))
        ours = partial(_perpend, **options)
        yield _race(name, make(rows), "sammon", "s_gd2", peer, ours=ours, measure=measure)


def bench_one_descent():
    """Small maps without the search for the lowest minimum, which is what the peer does."""
    ours = partial(_perpend, start="classical")
    for rows in _SIZES[:2]:
        table = map_data.ratings(rows)
        yield _race("one descent", table, "sammon", "s_gd2", _s_gd2, slack=np.inf, ours=ours)


def bench_estimators():
    from sklearn.decomposition import PCA

    from perpend.estimators import MDS, Sammon

    nonmetric = partial(_scikit_learn, metric_mds=False)
    for method, ours, peer_name, peer, sizes in [
        ("sammon", Sammon(), "s_gd2", _s_gd2, _SIZES),
        ("metric", MDS(), "scikit-learn MDS", _scikit_learn, _SIZES),
        ("nonmetric", MDS(method="nonmetric"), "scikit-learn MDS", nonmetric, _SIZES[:2]),
    ]:
        for rows in sizes:
            table = map_data.ratings(rows, columns=20)
            yield _race("estimator", table, method, peer_name, peer, ours=ours.fit_transform)
    for rows in _SIZES:
        table, ours = clusters(rows, columns=2000), MDS(method="classical").fit_transform
        peer = PCA(2, random_state=0).fit_transform
        yield _race("estimator", table, "classical", "scikit-learn PCA", peer, ours=ours)


def bench_place():
    """No peer places rows, so the baseline minimises each row's stress with SciPy."""
    from scipy.optimize import minimize

    table = clusters(4000)
    result = pp.embed(table[:1000], scale="none")
    y = result.coordinates

    def stress(spot, delta):
        d = np.linalg.norm(spot - y, axis=1) + 1e-12
        return (d - delta) @ (d / delta - 1), 2 * (1 / delta - 1 / d) @ (spot - y)

    def by_scipy(new):
        rows = cdist(new, table[:1000])
        return [minimize(stress, y[delta.argmin()], delta, jac=True).x for delta in rows]

    for count in (1, 300, 3000):
        new = table[-count:]
        result.place(new)
        (seconds, own), (peer_seconds, other) = (
            timed(partial(f, new)) for f in (result.place, by_scipy)
        )
        rows = cdist(new, table[:1000])
        ratio = np.divide(
            *(
                sum(stress(*each)[0] for each in zip(spots, rows, strict=True))
                for spots in (own, other)
            )
        )
        yield Row(
            f"embed: place {count:,} on a map of 1,000 × 30",
            "SciPy's minimize for each row",
            seconds,
            peer_seconds,
            remark=f"stress {ratio:.4f} times the baseline's",
            accurate=ratio <= _SLACK,
        )


def bench_command():
    script = (
        "import sys, pandas as pd, s_gd2; from scipy.spatial.distance import pdist; "
        "t = pd.read_csv(sys.argv[1]); d = pdist((t - t.mean()) / t.std()); "
        "pd.DataFrame(s_gd2.mds_direct(len(t), d, 1 / d)).to_csv(sys.argv[2])"
    )
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder) / "table.csv", Path(folder) / "map.csv"
        for rows in _SIZES:
            pd.DataFrame(skewed(rows)).add_prefix("x").to_csv(table, index=False)
            ours = timed_python("-m", "perpend", "embed", table, "-o", out, repeats=3)
            theirs = timed_python("-c", script, table, out, repeats=3)
            yield Row(
                f"`perpend embed` on {rows:,} × 12", "a pandas and s_gd2 script", ours, theirs
            )


def bench_first_run():
    arguments = ["-m", "perpend", "embed", str(_PENGUINS)]
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        run = partial(subprocess.run, env=environment, check=True, capture_output=True)
        seconds, first = timed(partial(run, [sys.executable, *arguments]), repeats=1)
    work, later = "`perpend embed` on penguins.csv, first run", timed_python(*arguments)
    told = b"compiling" in first.stderr
    yield Row(work, "later runs", seconds, later, remark="says that it compiles", accurate=told)
