"""Invented survey networks, with the normal equations that a baseline is given."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

GON = 200 / np.pi


def grid_edges(side):
    number = np.arange(side * side).reshape(side, side)
    start = np.append(number[:, :-1], number[:-1])
    return start, np.append(number[:, 1:], number[1:])


def long_lines(junctions_per_side, rng):
    """Junctions in a grid that lacks a tenth of its lines; a line has 10 to 90 sections."""
    start, end = grid_edges(junctions_per_side)
    kept = (rng.random(len(start)) > 0.2) | (end == start + 1)
    count, starts, ends = junctions_per_side**2, [], []
    for first, last in zip(start[kept], end[kept], strict=True):
        marks = count + np.arange(rng.integers(9, 90))
        count += len(marks)
        starts.append(np.append(first, marks))
        ends.append(np.append(marks, last))
    return np.concatenate(starts), np.concatenate(ends)


def odd_shapes(count, rng):
    """Yield the name and the edges of networks of `count` points that are nothing like a grid."""
    every = np.arange(count)
    yield "one long loop", every, np.roll(every, 1)
    yield "loops of five that do not meet", every, every // 5 * 5 + (every + 1) % 5
    hubs = count // 500 + 2
    yield "stars around hubs", rng.integers(0, hubs, 2 * (count - hubs)), np.tile(every[hubs:], 2)
    later, start = every[1 : count // 10], rng.integers(0, count // 10, count // 20)
    end = (start + rng.integers(1, count // 10, len(start))) % (count // 10)
    yield "random graph", np.append(rng.integers(0, later), start), np.append(later, end)


def levelling(start, end, rng):
    """Return a table with named points, and its normal equations with the first point fixed."""
    count = max(start.max(), end.max()) + 1
    heights, length = rng.uniform(0, 500, count), rng.uniform(0.2, 2.0, len(start))
    dh = heights[end] - heights[start] + rng.normal(0, np.sqrt(length)) / 1000
    names = pd.Index([f"BM{number}" for number in range(count)])
    table = pd.DataFrame({"from": names[start], "to": names[end], "dh": dh, "length_km": length})
    rows, root = np.tile(np.arange(len(dh)), 2), 1 / np.sqrt(length)
    design = csr_array((np.append(-root, root), (rows, np.append(start, end))))[:, 1:]
    return table, names, (design.T @ design).tocsc(), design.T @ (root * dh)


def plane_grid(side, rng):
    """Return the places and the edges of an uneven 100 m grid."""
    truth = 100.0 * np.column_stack(np.divmod(np.arange(side * side), side))
    return truth + rng.uniform(-20, 20, truth.shape), grid_edges(side)


def traverse(count, rng):
    """Return the places and the edges of a winding line of 100 m legs."""
    bearing = np.cumsum(rng.normal(0, 0.1, count))
    truth = 100 * np.cumsum(np.column_stack([np.cos(bearing), np.sin(bearing)]), axis=0)
    return truth, (np.arange(count - 1), np.arange(1, count))


def plane(truth, one_way, rng):
    """Measure a direction and a distance along each edge, in both senses. The ends are fixed."""
    start, end = np.append(*one_way), np.append(*one_way[::-1])
    order = np.argsort(start, kind="stable")
    start, end = start[order], end[order]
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
    return observations, points, _plane_normal(start, end, dx, dy, fixed)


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


def gama_xml(observations, points):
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
