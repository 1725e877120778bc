"""Invented surveys with known true coordinates."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from perpend.api.adjust.sources import Survey
from perpend.api.adjust.verb import Method, adjust_survey
from perpend.network.model import Correlations, Frame, Kind, Network, Observations, Points, Role
from tests.network.dense import covariance, measure

ANGLES = (Kind.DIRECTION, Kind.ANGLE, Kind.AZIMUTH, Kind.ZENITH_ANGLE)


def levelling_table(rng, points=100, observations=200):
    """Return a connected levelling network, each section between near points, and its heights."""
    heights = rng.uniform(50, 150, points)
    end = np.append(np.arange(1, points), rng.integers(1, points, observations - points + 1))
    start = np.maximum(end - rng.integers(1, 8, observations), 0)
    sigma = rng.uniform(0.5, 2.0, observations)
    dh = heights[end] - heights[start] + rng.normal(0, sigma) / 1000
    return pd.DataFrame({"from": start, "to": end, "dh": dh, "sigma_mm": sigma}), heights


def true_points(rng, count=6):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    ring = np.column_stack([200 * np.cos(turn), 200 * np.sin(turn), np.zeros(count)])
    return ring + rng.uniform(-50, 50, (count, 3)) + [5000, 3000, 300]


def sighted(rng, kinds, *, truth, fixed=2, frame=Frame(), correlated=False, pairs=None):  # noqa: B008
    """Return a network in which each of `kinds` is observed between all pairs of points."""
    count = len(truth)
    pairs = np.array(list(permutations(range(count), 2)) if pairs is None else pairs)
    kind = np.repeat(kinds, len(pairs))
    start, end = np.tile(pairs, (len(kinds), 1)).T
    third = (end + np.where((end + 1) % count == start, 2, 1)) % count
    angular, spatial = (
        np.isin(kind, ANGLES),
        np.isin(kind, (Kind.SLOPE_DISTANCE, Kind.ZENITH_ANGLE)),
    )
    observations = Observations.of(
        start,
        end=np.where(kind < Kind.X, end, -1),
        kind=kind,
        value=np.where((kind == Kind.ZENITH_ANGLE) & (start > end), 4.0, 0.0),  # Both faces.
        sigma=np.where(angular, 1e-5, 2e-3) * rng.uniform(0.7, 1.4, len(kind)),
        backsight=np.where(kind == Kind.ANGLE, third, -1),
        unit=angular,
        direction_set=np.where(kind == Kind.DIRECTION, start, -1),
        instrument_height=spatial * rng.uniform(1.2, 1.7, len(kind)),
        target_height=spatial * rng.uniform(1.2, 2.0, len(kind)),
    )
    roles = np.zeros((count, 3), np.int8)
    roles[:fixed] = Role.FIXED
    approximate = truth + (roles == Role.FREE) * rng.normal(0, 0.05, truth.shape)
    points = Points(pd.Index([f"P{i}" for i in range(count)]), approximate, roles)
    correlations = Correlations()
    if correlated:  # Blocks of one to four neighbours.
        first = np.flatnonzero(~np.isin(np.arange(len(kind) - 1) % 10, (0, 2, 5, 9)))
        correlations = Correlations(first, first + 1, rng.uniform(-0.55, 0.55, len(first)))
    return measured(rng, Network(points, observations, correlations, frame), truth)


def measured(rng, network, truth):
    """Return the network with fresh noisy values."""
    noise = np.linalg.cholesky(covariance(network)) @ rng.normal(size=len(network.observations))
    values = measure(network, truth, np.linspace(0.3, 6.0, len(truth))) + noise
    return with_values(network, values)


def with_values(network, values):
    return replace(network, observations=replace(network.observations, value=values))


def with_error(network, row, error):
    values = network.observations.value.copy()
    values[row] += error
    return with_values(network, values)


def with_points(network, **changes):
    return replace(network, points=replace(network.points, **changes))


def adjusted(network, **options):
    """Return the public result for a network whose deviations are known."""
    return adjust_survey(Survey(network, (), (), None, True, ()), Method(**options))
