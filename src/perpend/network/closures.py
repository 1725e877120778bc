"""The loops of a network's levelled part, each with the misclosure that it is allowed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from perpend.arrays import Floats
from perpend.network.adjustment import levelled
from perpend.network.condition import covariance
from perpend.network.loops import Loops, find_loops
from perpend.network.model import Network

# Unless k is given, a loop may misclose by this many of its own deviations. With σ mm per √km,
# that is k = 3σ.
DEVIATIONS_ALLOWED = 3.0


@dataclass(frozen=True)
class Closures:
    """`loops` over the observations with these `ids`; `tolerance` in metres, NaN if unknown."""

    loops: Loops
    ids: pd.Index
    tolerance: Floats


def closures_of(network: Network, k: float | None, *, weights_mean_something: bool) -> Closures:
    """Find the loops, and allow each k√L millimetres, or else three of its deviations."""
    rows = levelled(network)
    part = network if rows.all() else network.keeping(rows)
    loops = find_loops(part)
    tolerance = np.full(len(loops), np.nan)
    if weights_mean_something:
        b = loops.conditions
        if len(part.correlations):
            variance = (b @ covariance(part)).multiply(b.copy()).sum(axis=1)
        else:
            variance = np.add.reduceat(part.observations.sigma[b.indices] ** 2, b.indptr[:-1])
        tolerance = DEVIATIONS_ALLOWED * np.sqrt(variance)
    if k is not None:
        tolerance = np.where(loops.length_km > 0, k / 1000 * np.sqrt(loops.length_km), tolerance)
    return Closures(loops, part.observations.ids, tolerance)
