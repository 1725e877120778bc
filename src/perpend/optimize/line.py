"""The bracketing line search: the first minimum along a direction, from values alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from perpend.arrays import Floats
from perpend.errors import check_between
from perpend.optimize.golden import ROOT_EPSILON, golden_section

# 2⁶⁴ is past the precision of float64 in either direction.
_MOST_RESCALINGS = 64


@dataclass(frozen=True)
class LineMinimum:
    """The point x = start + `step` · `direction`. A step of 0 means that nothing was lower.

    `turned` tells that the given direction did not descend, so `direction` is the antigradient.
    Each row of `path` is a step that was tried and the value there, in order.
    """

    x: Floats
    value: float
    step: float
    direction: Floats
    turned: bool
    path: Floats


def line_search(
    function: Callable[[Floats], float],
    start: ArrayLike,
    direction: ArrayLike,
    *,
    gradient: ArrayLike,
    first_step: float = 1e-4,
    tolerance: float = ROOT_EPSILON,
) -> LineMinimum:
    """Find the first minimum of `function` from `start` along `direction`.

    If a small step does not descend, turn to the antigradient (`gradient` is the one at `start`)
    and halve the step until it does. Double the step until the function stops falling, then
    shrink that bracket by golden section to `tolerance` times its width.
    """
    check_between("first_step", first_step, 0)
    origin, way = np.asarray(start, dtype=float), np.asarray(direction, dtype=float)
    tried: list[tuple[float, float]] = []

    def along(step: float) -> float:
        tried.append((step, float(function(origin + step * way))))
        return tried[-1][1]

    at_start = along(0.0)
    step, lowest = first_step, along(first_step)
    turned = not lowest < at_start
    if turned:
        way = -np.asarray(gradient, dtype=float)
        for halvings in range(_MOST_RESCALINGS):
            step = first_step / 2**halvings
            if (lowest := along(step)) < at_start:
                break
        else:
            return LineMinimum(origin, at_start, 0.0, way, turned, np.array(tried))

    behind = 0.0
    for _ in range(_MOST_RESCALINGS):
        if not (further := along(2 * step)) < lowest:
            break
        behind, step, lowest = step, 2 * step, further

    section = golden_section(along, behind, 2 * step, tolerance=tolerance)
    lowest, step = min((lowest, step), (section.value, section.x))
    return LineMinimum(origin + step * way, lowest, step, way, turned, np.array(tried))
