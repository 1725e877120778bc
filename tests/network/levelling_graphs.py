"""Invented levelling networks for the tests of loops and of the condition method."""

from dataclasses import replace

import numpy as np
import pandas as pd

from perpend.network.model import NO_POINT, Kind, Network, Observations, Points, Role


def levelling(start, end, *, dh=0.0, km=1.0, fixed=None, control=None, names=None):
    """A network of sections; `fixed` maps points to heights, `control` lists (point, height)."""
    size = max(np.max(start), np.max(end)) + 1
    points = Points.unknown(pd.RangeIndex(size) if names is None else pd.Index(names))
    for point, height in (fixed or {}).items():
        points.coordinates[point, 2], points.roles[point, 2] = height, Role.FIXED
    sigma = 1e-3 * np.sqrt(np.nan_to_num(km, nan=1.0))
    observed = Observations.of(start, end=end, kind=Kind.DH, value=dh, sigma=sigma, length_km=km)
    if control:
        at, heights = zip(*control, strict=True)
        observed = observed.followed_by(Observations.of(at, kind=Kind.Z, value=heights, sigma=2e-3))
    return Network(points, replace(observed, ids=pd.RangeIndex(len(observed))))


def grid(side):
    index = np.arange(side * side).reshape(side, side)
    start = np.r_[index[:, :-1].ravel(), index[:-1].ravel()]
    return start, np.r_[index[:, 1:].ravel(), index[1:].ravel()]


def subdivided(start, end, pieces):
    """Cut edge k into `pieces[k]` sections."""
    chains, free = [], max(start.max(), end.max()) + 1
    for one, other, count in zip(start, end, pieces, strict=True):
        chains.append([one, *range(free, free + count - 1), other])
        free += count - 1
    return np.concatenate([c[:-1] for c in chains]), np.concatenate([c[1:] for c in chains])


def untidy(seed):
    """A random network with long lines, repeats, spurs, several parts and known heights."""
    rng = np.random.default_rng(seed)
    junctions = rng.integers(2, 25)
    start = rng.integers(junctions, size=rng.integers(1, 3 * junctions))
    end = (start + rng.integers(1, junctions, len(start))) % junctions
    start, end = subdivided(start, end, rng.choice([1, 1, 2, 5], len(start)))
    again = rng.permutation(np.r_[: len(start), rng.integers(len(start), size=rng.integers(6))])
    flip = rng.random(len(again)) < 0.5
    start, end = np.where(flip, [start[again], end[again]], [end[again], start[again]])
    start, end = rng.permutation(max(start.max(), end.max()) + 1)[[start, end]]
    truth = rng.uniform(50, 500, max(start.max(), end.max()) + 1)
    return levelling(
        start,
        end,
        dh=truth[end] - truth[start] + rng.normal(0, 2e-3, len(start)),
        km=rng.uniform(0.05, 5, len(start)) if seed % 4 else np.nan,
        fixed={p: truth[p] for p in rng.integers(len(truth), size=rng.integers(5))},
        control=[
            (p, truth[p] + rng.normal(0, 2e-3))
            for p in rng.integers(len(truth), size=rng.integers(5))
        ],
    )


def dense_equations(network):
    """Return A and l of Ax = l + v, for the heights x that are not fixed."""
    observed, points = network.observations, network.points
    unit = np.vstack([np.eye(len(points)), np.zeros(len(points))])
    sign = np.where(observed.end == NO_POINT, -1, 1)[:, None]
    design = sign * (unit[observed.end] - unit[observed.start])
    fixed = points.roles[:, 2] == Role.FIXED
    return design[:, ~fixed], observed.value - design[:, fixed] @ points.coordinates[fixed, 2]
