"""An adjustment that shares no code with perpend's: dense matrices and numerical derivatives."""

from types import SimpleNamespace

import numpy as np

from perpend.network.model import Kind, Role

COMPASS = {"n": (0, 1), "e": (1, 0), "s": (0, -1), "w": (-1, 0)}


def measure(network, coordinates, zeros):
    """Return what each observation would read. Angles are worked out from east and north."""
    o, frame = network.observations, network.frame
    east_north = coordinates[:, :2] @ np.array([COMPASS[letter] for letter in frame.axes])

    def azimuth(targets):
        east, north = (east_north[targets] - east_north[o.start]).T
        return np.arctan2(east, north) * (1 if frame.clockwise else -1)

    d = coordinates[o.end] - coordinates[o.start]
    level, rise = np.hypot(d[:, 0], d[:, 1]), d[:, 2] + o.target_height - o.instrument_height
    zenith = np.pi / 2 - np.arctan2(rise, level)
    readings = {
        Kind.DH: d[:, 2],
        Kind.DIRECTION: (azimuth(o.end) - np.append(zeros, 0)[o.direction_set]) % (2 * np.pi),
        Kind.ANGLE: (azimuth(o.end) - azimuth(o.backsight)) % (2 * np.pi),
        Kind.AZIMUTH: azimuth(o.end) % (2 * np.pi),
        Kind.DISTANCE: level,
        Kind.SLOPE_DISTANCE: np.hypot(level, rise),
        Kind.ZENITH_ANGLE: np.where(o.value > np.pi, 2 * np.pi - zenith, zenith),
        **{Kind.DX + axis: d[:, axis] for axis in range(3)},
        **{Kind.X + axis: coordinates[o.start, axis] for axis in range(3)},
    }
    return np.array([readings[kind] for kind in Kind])[o.kind, np.arange(len(o))]


def covariance(network):
    pairs, sigma = network.correlations, network.observations.sigma
    rho = np.eye(len(sigma))
    rho[pairs.first, pairs.second] = rho[pairs.second, pairs.first] = pairs.coefficient
    return rho * np.outer(sigma, sigma)


def dense_adjustment(network, start):
    """Adjust from the (n, 3) `start`. Free networks stay nearest to it at their datum points."""
    o, roles, size = network.observations, network.points.roles.ravel(), start.size
    start = np.nan_to_num(start)
    zeros = np.zeros(o.direction_set.max() + 1)
    first = measure(network, start, zeros) - o.value
    zeros[o.direction_set[o.kind == Kind.DIRECTION]] = first[o.kind == Kind.DIRECTION]
    x0 = np.append(start, zeros)

    def misfit(x):
        values = measure(network, x[:size].reshape(-1, 3), x[size:]) - o.value
        return np.where(o.unit > 0, (values + np.pi) % (2 * np.pi) - np.pi, values)

    def derivatives(x, slots):
        steps = 2.0**-9 * np.eye(len(x))[slots]
        return np.array([misfit(x + step) - misfit(x - step) for step in steps]).T * 2.0**8

    free = np.flatnonzero(np.append(roles != Role.FIXED, np.ones(len(zeros))))
    free = free[np.abs(derivatives(x0 + np.sin(np.arange(len(x0))), free)).max(axis=0) > 1e-9]
    marked = roles == Role.DATUM
    chosen = np.diag(np.append(marked if marked.any() else np.ones(size), 0 * zeros)[free])
    c, x = covariance(network), x0.copy()
    p, whiten = np.linalg.inv(c), np.linalg.inv(np.linalg.cholesky(c))
    for _ in range(60):
        a = derivatives(x, free)
        units = np.where(free < size, 1.0, 1e-2)
        u, s, vt = np.linalg.svd(whiten @ a * units)
        rank = int((s > 1e-7 * s[0]).sum())
        inverse = units[:, None] * vt[:rank].T / s[:rank] @ u[:, :rank].T
        g = units[:, None] * vt[rank:].T
        to_datum = np.eye(len(free)) - g @ np.linalg.solve(g.T @ chosen @ g, g.T @ chosen)
        moved = x0[free] + to_datum @ ((x - x0)[free] - inverse @ whiten @ misfit(x))
        step, x[free] = np.abs(moved - x[free]).max(), moved
        if step < 1e-8:
            break

    v, q = misfit(x), to_datum @ inverse @ inverse.T @ to_datum.T
    qv, whole = c - a @ q @ a.T, np.zeros((len(x), len(x)))
    whole[np.ix_(free, free)] = q
    with np.errstate(invalid="ignore", divide="ignore"):
        return SimpleNamespace(
            coordinates=x[:size].reshape(-1, 3),
            covariance=whole[:size, :size],
            deviations=np.sqrt(np.abs(np.diag(whole)[:size])).reshape(-1, 3),
            residual=v,
            sum_of_squares=v @ p @ v,
            dof=len(o) - rank,
            defect=len(free) - rank,
            redundancy=np.diag(qv @ p),
            sigma_adjusted=np.sqrt(np.diag(c - qv)),
            standardized=v / np.sqrt(np.diag(qv)),
            w=p @ v / np.sqrt(np.diag(p @ qv @ p)),
            test_deviation=1 / np.sqrt(np.diag(p @ qv @ p)),
            shifts=(q @ a.T @ p)[free < size],
        )
