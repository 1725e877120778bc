"""Network adjustment against SciPy's `splu` on the same normal equations. All data are invented.

The baseline is given the finished normal matrix and finds only the coordinates. perpend starts
from a table, and also finds every deviation and redundancy number.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.linalg import splu

import perpend as pp
from benchmarks.harness import Row, peak_megabytes, timed, timed_python

GON = 200 / np.pi


def _splu(normal):
    options = {"SymmetricMode": True}
    return splu(normal, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)


def _grid_edges(side):
    number = np.arange(side * side).reshape(side, side)
    start = np.append(number[:, :-1], number[:-1])
    return start, np.append(number[:, 1:], number[1:])


def _long_lines(junctions_per_side, rng):
    """Junctions in a grid that lacks a tenth of its lines; a line has 10 to 90 sections."""
    start, end = _grid_edges(junctions_per_side)
    kept = (rng.random(len(start)) > 0.2) | (end == start + 1)
    count, starts, ends = junctions_per_side**2, [], []
    for first, last in zip(start[kept], end[kept], strict=True):
        marks = count + np.arange(rng.integers(9, 90))
        count += len(marks)
        starts.append(np.append(first, marks))
        ends.append(np.append(marks, last))
    return np.concatenate(starts), np.concatenate(ends)


def _levelling(start, end, rng):
    """Return a table with named points, and its normal equations with the first point fixed."""
    count = max(start.max(), end.max()) + 1
    heights, length = rng.uniform(0, 500, count), rng.uniform(0.2, 2.0, len(start))
    dh = heights[end] - heights[start] + rng.normal(0, np.sqrt(length)) / 1000
    names = pd.Index([f"BM{number}" for number in range(count)])
    table = pd.DataFrame({"from": names[start], "to": names[end], "dh": dh, "length_km": length})
    rows, root = np.tile(np.arange(len(dh)), 2), 1 / np.sqrt(length)
    design = csr_array((np.append(-root, root), (rows, np.append(start, end))))[:, 1:]
    return table, names, (design.T @ design).tocsc(), design.T @ (root * dh)


def _statistics(*arguments, **options):
    result = pp.adjust(*arguments, **options)
    _ = result.points, result.observations
    return result


def _levelling_rows(work, start, end, rng):
    table, names, normal, right = _levelling(start, end, rng)
    _ = _statistics(table.head(1), fixed={"BM0": 0.0}).loops
    theirs, heights = timed(lambda: _splu(normal).solve(right), repeats=9)
    ours, result = timed(lambda: _statistics(table, fixed={"BM0": 0.0}), repeats=9)
    apart = np.abs(result.points["z"][names[1:]].to_numpy() - heights).max()
    excess = abs(result.observations["redundancy"].sum() - result.dof)
    work = f"{work}, {len(names):,} points"
    remark = f"heights agree to {apart:.0e} m; redundancies sum to dof within {excess:.0e}"
    accurate = apart < 1e-5 and excess < 1e-3
    yield Row(f"adjust: {work}", "splu", ours, theirs, at_most=3, remark=remark, accurate=accurate)

    fresh = [pp.adjust(table, fixed={"BM0": 0.0}) for _ in range(3)]
    ours, loops = timed(lambda: fresh.pop().loops, repeats=len(fresh))
    remark, accurate = f"{len(loops):,} loops", len(loops) == result.dof
    yield Row(f"loops: {work}", "splu", ours, theirs, at_most=3, remark=remark, accurate=accurate)


def bench_levelling():
    rng = np.random.default_rng(0)
    yield from _levelling_rows("levelling grid", *_grid_edges(100), rng)
    yield from _levelling_rows("long levelling lines", *_long_lines(35, rng), rng)


def bench_large_levelling():
    yield from _levelling_rows("levelling grid", *_grid_edges(500), np.random.default_rng(0))


def bench_million_points():
    table = _levelling(*_grid_edges(1000), np.random.default_rng(0))[0]
    peak = peak_megabytes(lambda: _statistics(table, fixed={"BM0": 0.0}).notes)
    work = "adjust with loops and blunder search: levelling grid, 1,000,000 points"
    yield Row(work, "the limit", peak, 4000, at_most=1, unit="MB")


def _plane(side, rng):
    """Return a 100 m grid with a direction and a distance along each edge, in both senses."""
    one_way = _grid_edges(side)
    start, end = np.append(*one_way), np.append(*one_way[::-1])
    order = np.argsort(start, kind="stable")
    start, end = start[order], end[order]
    truth = 100.0 * np.column_stack(np.divmod(np.arange(side * side), side))
    truth += rng.uniform(-20, 20, truth.shape)
    names = pd.Index([f"P{number}" for number in range(len(truth))])
    dx, dy = (truth[end] - truth[start]).T
    direction = np.arctan2(dy, dx) * GON - rng.uniform(0, 400, len(truth))[start]
    sights = {"from": names[start], "to": names[end]}
    values = {
        "direction": ((direction + rng.normal(0, 10e-4, len(dx))) % 400, 10.0),
        "distance": (np.hypot(dx, dy) + rng.normal(0, 2e-3, len(dx)), 2.0),
    }
    observations = pd.concat(
        [
            pd.DataFrame({"kind": kind, **sights, "value": value, "sigma": sigma})
            for kind, (value, sigma) in values.items()
        ],
        ignore_index=True,
    )
    fixed = np.isin(np.arange(len(truth)), (0, len(truth) - 1))
    x, y = (truth + ~fixed[:, None] * rng.normal(0, 0.02, truth.shape)).T
    points = pd.DataFrame({"point": names, "x": x, "y": y, "fixed": fixed})
    return observations, points, truth, _plane_normal(start, end, dx, dy, fixed)


def _plane_normal(start, end, dx, dy, fixed):
    count, s = len(fixed), np.hypot(dx, dy)
    turn, rows = GON / 10e-4, np.tile(np.arange(len(s)), 5)
    columns = np.concatenate([3 * start, 3 * start + 1, 3 * end, 3 * end + 1, 3 * start + 2])
    directions = turn * np.concatenate([dy / s**2, -dx / s**2, -dy / s**2, dx / s**2, -(s**0)])
    distances = np.concatenate([-dx / s, -dy / s, dx / s, dy / s, 0 * s]) / 2e-3
    places = np.append(rows, rows + len(s)), np.tile(columns, 2)
    design = csr_array((np.append(directions, distances), places))
    free = np.flatnonzero(~np.column_stack([fixed, fixed, np.zeros(count, bool)]).ravel())
    return (design.T @ design)[free][:, free].tocsc()


def _gama_xml(observations, points):
    lines = ['<gama-local><network><parameters sigma-act="apriori"/><points-observations>']
    lines += [
        f'<point id="{name}" x="{x:.4f}" y="{y:.4f}" {"fix" if fixed else "adj"}="xy"/>'
        for name, x, y, fixed in points.itertuples(index=False)
    ]
    station = None
    for kind, start, end, value, sigma in observations.sort_values("from").itertuples(index=False):
        if start != station:
            lines.append(f'{"</obs>" if station else ""}<obs from="{start}">')
            station = start
        lines.append(f'<{kind} to="{end}" val="{value:.5f}" stdev="{sigma}"/>')
    return "\n".join([*lines, "</obs></points-observations></network></gama-local>"])


def _plane_rows(side):
    observations, points, truth, normal = _plane(side, np.random.default_rng(0))
    _statistics(pd.DataFrame({"from": ["A"], "to": ["B"], "dh": [1.0]}))
    theirs = timed(lambda: _splu(normal))[0]

    def row(source, *arguments, **options):
        def work():
            result = _statistics(*arguments, **options)
            _ = result.ellipses
            return result

        ours, result = timed(work)
        found = result.points.loc[points["point"]][1:-1]
        errors = (found[["x", "y"]] - truth[1:-1]).to_numpy() * 1000
        worst = np.abs(errors / found[["sx_mm", "sy_mm"]].to_numpy()).max()
        return Row(
            f"adjust: directions and distances from {source}, {len(points):,} points",
            "splu factor",
            ours,
            theirs,
            at_most=8,
            remark=f"{result.iterations} iterations; every point within {worst:.1f} σ of the truth",
            accurate=worst < 5,
        )

    yield row("tables", observations, points=points, angle_unit="gon")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "grid.gkf"
        path.write_text(_gama_xml(observations, points))
        yield row("gama-local XML", path)


def bench_plane():
    yield from _plane_rows(71)


def bench_large_plane():
    yield from _plane_rows(224)


_SCRIPT = """
import sys, pandas as pd, statsmodels.api as sm
table = pd.read_csv(sys.argv[1])
ends = [pd.get_dummies(table[end], dtype=float) for end in ("to", "from")]
design = ends[0].sub(ends[1], fill_value=0).drop(columns="BM1")
print(sm.WLS(table["dh"], design, weights=1 / table["length_km"]).fit().summary())
"""


def bench_command():
    path = Path(__file__).parents[1] / "examples" / "levelling.csv"
    ours = timed_python("-m", "perpend", "adjust", path, "--fixed", "BM1=0")
    theirs = timed_python("-c", _SCRIPT, path)
    work = "perpend adjust: whole command, 22 height differences"
    yield Row(work, "pandas + statsmodels script", ours, theirs, at_least=1)
