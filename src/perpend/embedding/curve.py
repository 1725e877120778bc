"""The rising curve from δ to distance that a non-metric map has found."""

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.kernels import kernel

_CELLS = 4096


class Curve:
    """Straight between its `knots`, level before the first, and in proportion past the last.

    An even grid remembers the knot before each of its cells. That spares the binary search in
    which `np.interp` would spend most of a large map's time.
    """

    def __init__(self, knots: Floats, heights: Floats) -> None:
        self._knots, self._heights = knots, heights
        edges = np.linspace(0, knots[-1], _CELLS + 1)
        self._before = np.maximum(np.searchsorted(knots, edges) - 1, 0)

    def at(self, delta: Floats) -> Floats:
        """Return the distance for each δ. A gap stays one."""
        found = np.empty(delta.size)
        _interpolate(delta.ravel(), self._knots, self._heights, self._before, found)
        return found.reshape(delta.shape)


@kernel
def _interpolate(x: Floats, knots: Floats, heights: Floats, before: Ints, y: Floats) -> None:
    cells_a_unit = _CELLS / knots[-1]
    for k in range(len(x)):
        own = knots[0] if x[k] < knots[0] else x[k]
        if own < knots[-1]:
            i = before[int(own * cells_a_unit)]
            while knots[i + 1] <= own:
                i += 1
            share = (own - knots[i]) / (knots[i + 1] - knots[i])
            y[k] = heights[i] + share * (heights[i + 1] - heights[i])
        else:
            y[k] = heights[-1] * own / knots[-1]
