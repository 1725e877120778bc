"""Approximate heights, from every observation that gives a height difference."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from perpend.arrays import Floats, Ints
from perpend.linear.sparse import factorize
from perpend.network.approximate.sights import partner
from perpend.network.model import Kind, Observations

_SMALL = 0.01  # Metres. Smaller misfits are treated by least squares, larger ones by their size.
_MOST_STEPS = 20
_PLUMB = 0.02  # Below this sine, a horizontal distance says little about the rise.


def relative_heights(seen: Observations, coordinates: Floats) -> tuple[Floats, Ints]:
    """Return each point's height and part. Part −1 has true heights; the others start from 0.

    The heights minimise Huber's loss of the misfits, so that a blunder is outvoted.
    """
    rise = _rises(seen, coordinates)
    known = ~np.isnan(rise)
    start, end, rise = seen.start[known], seen.end[known], rise[known]
    size, given = len(coordinates), ~np.isnan(coordinates[:, 2])
    linked = coo_array((np.ones(len(rise)), (start, end)), shape=(size, size))
    _, part = connected_components(linked, directed=False)
    part = np.where(np.isin(part, part[given]), -1, part)
    heights = np.nan_to_num(coordinates[:, 2])
    useful = ~(given[start] & given[end])
    start, end, rise = start[useful], end[useful], rise[useful]
    if not len(rise):
        return heights, part

    entries = np.tile([-1.0, 1.0], len(rise)), np.column_stack([start, end]).ravel()
    design = csr_array((*entries, 2 * np.arange(len(rise) + 1)), shape=(len(rise), size))
    weights, pattern = np.ones(len(rise)), None
    for _ in range(_MOST_STEPS):
        factor = factorize(design, weights, pattern=pattern, held=given)
        step = factor.solve((weights * (rise - design @ heights)) @ design)
        heights, pattern = heights + step, factor.pattern
        weights = _SMALL / np.maximum(abs(rise - design @ heights), _SMALL)
        if weights.min() == 1 or abs(step).max() < _SMALL:
            break
    return heights, part


def _rises(seen: Observations, coordinates: Floats) -> Floats:
    """Return the height difference of the marks that each observation gives, or NaN."""
    rise = np.where(np.isin(seen.kind, [Kind.DH, Kind.DZ]), seen.value, np.nan)
    rows = np.flatnonzero(seen.kind == Kind.ZENITH_ANGLE)
    measured = np.append(seen.value, np.nan)
    slope = measured[partner(seen, rows, Kind.SLOPE_DISTANCE, either_way=True)]
    level = np.hypot(*(coordinates[seen.end[rows], :2] - coordinates[seen.start[rows], :2]).T)
    taped = measured[partner(seen, rows, Kind.DISTANCE, either_way=True)]
    sine = abs(np.sin(seen.value[rows]))
    from_level = np.where(np.isnan(taped), level, taped) / np.where(sine > _PLUMB, sine, np.nan)
    climb = np.where(np.isnan(slope), from_level, slope) * np.cos(seen.value[rows])
    rise[rows] = climb + seen.instrument_height[rows] - seen.target_height[rows]
    return rise
