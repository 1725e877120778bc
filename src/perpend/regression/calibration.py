"""Calibration: from a reading of y back to x, by inverting the curve and its prediction band."""

from collections.abc import Callable

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.errors import InputError

# Lines of fitted value, lower limit and upper limit at each x; NaN where the curve is undefined.
Band = Callable[[Floats], Floats]

_INSIDE = np.linspace(0.0, 1.0, 513)
# The curve is followed outwards, in units of the data's range, for as long as it stays monotone.
_BEYOND = np.geomspace(1e-3, 1e3, 200)
_HALVINGS = 64


def invert(band: Band, low: float, high: float, readings: Floats, name: str) -> Floats:
    """Return three lines: the x at which the curve meets each reading, and its limits.

    The limits are the nearest x on each side at which the reading leaves the band; for a line
    they are Fieller's. A limit is infinite if the reading never leaves it, and all three are NaN
    if the monotone part of the curve never reaches the reading. The data spans `low` to `high`.
    """
    grid, sign = _monotone_stretch(band, low, high, name)
    targets = sign * readings

    def line(which: int) -> Callable[[Floats], Floats]:
        return lambda x: sign * band(x)[which]

    fitted, under, over = (line(which) for which in ((0, 1, 2) if sign > 0 else (0, 2, 1)))
    after = np.searchsorted(fitted(grid), targets).clip(1, len(grid) - 1)
    x = _crossing(fitted, targets, grid[after - 1], grid[after])
    left = _nearest(over(grid), targets, after, -1)
    right = _nearest(under(grid), targets, after, 1)
    lower = _crossing(over, targets, grid[left], np.minimum(grid[left + 1], x))
    upper = _crossing(under, targets, np.maximum(grid[right - 1], x), grid[right])
    table = np.array([x, np.where(left < 0, -np.inf, lower), np.where(right < 0, np.inf, upper)])
    table[1:, np.isnan(over(x))] = np.nan
    ends = fitted(grid[[0, -1]])
    table[:, ~((ends[0] <= targets) & (targets <= ends[1]))] = np.nan
    return table


def _monotone_stretch(band: Band, low: float, high: float, name: str) -> tuple[Floats, float]:
    """Return a grid of x over which the curve only rises or only falls, and +1 or −1 for which."""
    grid = low + (high - low) * np.concatenate([-_BEYOND[::-1], _INSIDE, 1 + _BEYOND])
    first, last = len(_BEYOND), len(_BEYOND) + len(_INSIDE) - 1
    fitted = band(grid)[0]
    sign = float(np.sign(fitted[last] - fitted[first]))
    with np.errstate(invalid="ignore"):
        turns = np.flatnonzero(~(sign * np.diff(fitted) > 0))
    if ((turns >= first) & (turns < last)).any():
        slopes = np.sign(np.diff(fitted[first : last + 1]))
        turn = grid[first + (slopes != slopes[0]).argmax()]
        raise InputError(
            f"The fitted curve is flat or turns near {name} = {turn:.4g}, so a reading "
            f"could match more than one {name}. Fit a range in which it only rises or only falls."
        )
    start = turns[turns < first].max(initial=-1) + 1
    return grid[start : turns[turns >= last].min(initial=len(grid) - 1) + 1], sign


def _nearest(edge: Floats, targets: Floats, after: Ints, way: int) -> Ints:
    """Return the first grid point, going one `way`, at which `edge` passes each target, or −1."""
    found = np.full(len(targets), -1)
    for point in range(len(edge))[::-way]:
        ahead = point >= after if way > 0 else point < after
        found[ahead & (way * edge[point] >= way * targets)] = point
    return found


def _crossing(rising: Callable[[Floats], Floats], targets: Floats, a: Floats, b: Floats) -> Floats:
    """Bisect for where `rising` meets each target between a and b."""
    for _ in range(_HALVINGS):
        middle = (a + b) / 2
        short = rising(middle) < targets
        a, b = np.where(short, middle, a), np.where(short, b, middle)
    return (a + b) / 2
