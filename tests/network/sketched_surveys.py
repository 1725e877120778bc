"""Invented surveys with known coordinates, for the tests of approximate coordinates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from perpend.network.approximate import approximate
from perpend.network.model import Frame, Kind, Network, Observations, Points, Role

ANGULAR = [Kind.DIRECTION, Kind.ANGLE, Kind.AZIMUTH, Kind.ZENITH_ANGLE]


def survey(truth, known, frame=None, seed=0, **lines):
    """Measure `lines`, given by kind as rows of (from, to) or, for angles, (at, to, backsight).

    Lengths are good to 2 mm and angles to 2 seconds. Instruments stand 1.6 m high, targets 1.3 m.
    """
    frame, rng = frame or Frame(), np.random.default_rng(seed)
    truth = np.pad(np.array(truth, float), [(0, 0), (0, 3 - len(truth[0]))])
    rows = [(Kind[name.upper()], *row, -1)[:4] for name, given in lines.items() for row in given]
    kind, start, end, back = np.array(rows).T
    apart, behind = truth[end] - truth[start], truth[back] - truth[start]
    bearing = frame.sense * np.arctan2(apart[:, 1], apart[:, 0])
    level, climb = np.hypot(apart[:, 0], apart[:, 1]), apart[:, 2] + 1.3 - 1.6
    values = {
        Kind.DH: apart[:, 2],
        Kind.DIRECTION: (bearing - rng.uniform(0, 7, len(truth))[start]) % (2 * np.pi),
        Kind.ANGLE: bearing - frame.sense * np.arctan2(behind[:, 1], behind[:, 0]),
        Kind.AZIMUTH: bearing - frame.north,
        Kind.DISTANCE: level,
        Kind.SLOPE_DISTANCE: np.hypot(level, climb),
        Kind.ZENITH_ANGLE: np.arctan2(level, climb),
        **dict(zip([Kind.DX, Kind.DY, Kind.DZ], apart.T, strict=True)),
    }
    sigma = np.where(np.isin(kind, ANGULAR), 1e-5, 2e-3)
    observations = Observations.of(
        start,
        end=end,
        backsight=back,
        kind=kind,
        value=np.select([kind == k for k in values], list(values.values())) + rng.normal(0, sigma),
        sigma=sigma,
        direction_set=np.where(kind == Kind.DIRECTION, start, -1),
        instrument_height=1.6,
        target_height=1.3,
    )
    points = Points.unknown(pd.Index([f"P{number}" for number in range(len(truth))]))
    points.coordinates[known], points.roles[known] = truth[known], Role.FIXED
    return Network(points, observations, frame=frame)


def with_blunder(network, row, size):
    value = network.observations.value.copy()
    value[row] += size
    return replace(network, observations=replace(network.observations, value=value))


def both_ways(lines):
    return [*lines, *((end, start) for start, end in lines)]


def lattice(side, diagonals, seed=0):
    """Return an uneven grid of points 100 m apart and its sides, with 0, 1 or 2 diagonals."""
    index = np.arange(side * side).reshape(side, side)
    shifts = np.random.default_rng(seed).uniform(-15, 15, (side * side, 2))
    pairs = [
        (index[:, :-1], index[:, 1:]),
        (index[:-1], index[1:]),
        (index[:-1, :-1], index[1:, 1:]),
        (index[:-1, 1:], index[1:, :-1]),
    ]
    lines = np.vstack([np.c_[one.ravel(), other.ravel()] for one, other in pairs[: 2 + diagonals]])
    return 100 * np.c_[np.divmod(index.ravel(), side)] + shifts, lines.tolist()


def error(network, truth):
    """Return the largest error of a coordinate, once all are placed without doubt."""
    found = approximate(network)
    assert not len(found.unplaced)
    assert not len(found.mirrored)
    return abs(found.coordinates[:, : len(truth[0])] - truth).max()


def shape_error(found, truth):
    """Return the largest error of a distance from one of the first three points."""
    found, truth = found.coordinates[:, : len(truth[0])], np.array(truth)
    lengths = [np.linalg.norm(places - places[:3, None], axis=2) for places in (found, truth)]
    return abs(lengths[0] - lengths[1]).max()
