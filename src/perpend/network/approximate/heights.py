"""Approximate heights, from every observation that gives a height difference."""

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.network.approximate.potentials import potentials
from perpend.network.approximate.sights import partner
from perpend.network.links import parts_of
from perpend.network.model import Kind, Observations

_SMALL = 0.01  # Metres. Smaller misfits are treated by least squares, larger ones by their size.
_PLUMB = 0.02  # Below this sine, a horizontal distance says little about the rise.


def relative_heights(seen: Observations, coordinates: Floats) -> tuple[Floats, Ints]:
    """Return each point's height and part. Part −1 has true heights; the others start from 0."""
    rise = _rises(seen, coordinates)
    known = ~np.isnan(rise)
    start, end, rise = seen.start[known], seen.end[known], rise[known]
    given, part = ~np.isnan(coordinates[:, 2]), parts_of(start, end, len(coordinates))
    part = np.where(np.isin(part, part[given]), -1, part)
    useful, first = ~(given[start] & given[end]), np.nan_to_num(coordinates[:, 2])
    return potentials(start[useful], end[useful], rise[useful], first, given, _SMALL), part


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
