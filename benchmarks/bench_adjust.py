"""Network adjustment against SciPy's `splu` on the same normal equations. All data are invented.

`splu` is given the finished normal matrix, and the script starts from the table. Both find only
the coordinates. perpend starts from a table, and also finds every deviation and redundancy number.
"""

import inspect
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array, save_npz
from scipy.sparse.linalg import splu

import perpend as pp
from benchmarks import survey_data as data
from benchmarks.harness import Row, peak_megabytes, timed, timed_python


def _splu(normal):
    options = {"SymmetricMode": True}
    return splu(normal, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)


def _statistics(*arguments, **options):
    result = pp.adjust(*arguments, **options)
    _ = result.points, result.observations
    return result


def _levelling_rows(work, start, end, rng):
    table, names, normal, right = data.levelling(start, end, rng)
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
    yield from _levelling_rows("levelling grid", *data.grid_edges(100), rng)
    yield from _levelling_rows("long levelling lines", *data.long_lines(35, rng), rng)


def bench_large_levelling():
    yield from _levelling_rows("levelling grid", *data.grid_edges(500), np.random.default_rng(0))


def bench_million_points():
    table = data.levelling(*data.grid_edges(1000), np.random.default_rng(0))[0]
    peak = peak_megabytes(lambda: _statistics(table, fixed={"BM0": 0.0}).notes)
    work = "adjust with loops and blunder search: levelling grid, 1,000,000 points"
    yield Row(work, "the limit", peak, 4000, at_most=1, unit="MB")


def _scripted(table):
    """Return heights as a short script would. A faint pull towards 0 gives each part a datum."""
    ends, names = pd.factorize(pd.concat([table["from"], table["to"]]))
    root, rows = table["length_km"].to_numpy() ** -0.5, np.tile(np.arange(len(table)), 2)
    design = csr_array((np.append(-root, root), (rows, ends)))
    normal = (design.T @ design + 1e-13 * eye_array(len(names))).tocsc()
    return pd.Series(_splu(normal).solve(design.T @ (root * table["dh"].to_numpy())), names)


def _script_row(work, table, *, search=False):
    def adjusted():
        result = _statistics(table)
        _ = search and result.suspects
        return result

    (theirs, heights), (ours, result) = timed(lambda: _scripted(table)), timed(adjusted)
    dh = heights[table["to"]].to_numpy() - heights[table["from"]].to_numpy()
    apart = np.abs(result.observations["adjusted"].to_numpy() - dh).max()
    work = f"adjust: {work}, {len(heights):,} points"
    remark = f"height differences agree to {apart:.0e} m"
    return Row(work, "pandas + splu script", ours, theirs, remark=remark, accurate=apart < 1e-4)


def bench_shapes():
    rng = np.random.default_rng(0)
    yield _script_row("free grid", data.levelling(*data.grid_edges(4), rng)[0])
    for count in (10_000, 100_000):
        for work, start, end in data.odd_shapes(count, rng):
            yield _script_row(work, data.levelling(start, end, rng)[0])
        table = data.levelling(*data.grid_edges(round(count**0.5)), rng)[0]
        table.loc[rng.choice(len(table), 25), "dh"] += 0.1
        yield _script_row("free grid with 25 blunders found", table, search=True)


def _plane_rows(shape, truth, edges, *, every_source):
    observations, points, normal = data.plane(truth, edges, np.random.default_rng(0))
    _statistics(pd.DataFrame({"from": ["A"], "to": ["B"], "dh": [1.0]}))
    theirs = timed(lambda: _splu(normal))[0]

    def row(source, at_most, *arguments, **options):
        def work():
            result = _statistics(*arguments, **options)
            _ = result.ellipses
            return result

        ours, result = timed(work)
        found = result.points.loc[points["point"]][1:-1]
        errors = (found[["x", "y"]] - truth[1:-1]).to_numpy() * 1000
        worst = np.abs(errors / found[["sx_mm", "sy_mm"]].to_numpy()).max()
        return Row(
            f"adjust: {shape} from {source}, {len(points):,} points",
            "splu factor",
            ours,
            theirs,
            at_most=at_most,
            remark=f"{result.iterations} iterations; every point within {worst:.1f} σ of the truth",
            accurate=worst < 5,
        )

    bare = points[points["fixed"]]
    yield row("tables without approximations", None, observations, points=bare, angle_unit="gon")
    if every_source:
        yield row("tables", 8, observations, points=points, angle_unit="gon")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "grid.gkf"
            path.write_text(data.gama_xml(observations, points))
            yield row("gama-local XML", 8, path)


def bench_plane():
    rng = np.random.default_rng(0)
    yield from _plane_rows("plane grid", *data.plane_grid(71, rng), every_source=True)
    yield from _plane_rows("one traverse", *data.traverse(2_000, rng), every_source=False)


def bench_large_plane():
    grid = data.plane_grid(224, np.random.default_rng(0))
    yield from _plane_rows("plane grid", *grid, every_source=True)


_PREAMBLE = f"""
import sys, numpy as np, pandas as pd
from scipy.sparse import csr_array, eye_array, load_npz
from scipy.sparse.linalg import splu
{inspect.getsource(_splu)}
"""
_LEVELLING = f"""{_PREAMBLE}{inspect.getsource(_scripted)}
_scripted(pd.read_csv(sys.argv[1])).to_csv(sys.argv[2])
"""
_PLANE = f"""{_PREAMBLE}
pd.read_xml(sys.argv[1], xpath=".//obs/*", parser="etree")
_splu(load_npz(sys.argv[2]))
"""


def bench_large_files():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        table, xml, normal, out = (Path(folder) / f for f in ("a.csv", "a.gkf", "a.npz", "b.csv"))
        data.levelling(*data.grid_edges(316), rng)[0].round(5).to_csv(table, index=False)
        *tables, matrix = data.plane(*data.plane_grid(71, rng), rng)
        xml.write_text(data.gama_xml(*tables))
        save_npz(normal, matrix, compressed=False)
        for work, peer, script in [
            ("a levelling table, 99,856 points", "pandas + splu script", (_LEVELLING, table, out)),
            ("gama-local XML, 5,041 points", "pandas.read_xml + splu", (_PLANE, xml, normal)),
        ]:
            ours = timed_python("-m", "perpend", "adjust", script[1], "-o", out, repeats=2)
            yield Row(
                f"`perpend adjust` on {work}", peer, ours, timed_python("-c", *script, repeats=2)
            )
