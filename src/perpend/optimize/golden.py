"""Golden-section search for the minimum of a function of one variable."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats
from perpend.errors import InputError, check_between, check_whole

# 1/φ, the root of r² = 1 − r. Only with this ratio is one inner point of a bracket also an inner
# point of the next.
_KEPT = (math.sqrt(5) - 1) / 2

# Near a minimum f is quadratic, so its values cannot place x more closely than √ε.
ROOT_EPSILON = math.sqrt(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Section:
    """The lowest point found. Each row of `path` is a bracket: low, its two inner points, high."""

    x: float
    value: float
    path: Floats
    evaluations: int


def golden_section(
    function: Callable[[float], float],
    low: float,
    high: float,
    *,
    tolerance: float = ROOT_EPSILON,
    max_steps: int = 100,
) -> Section:
    """Minimise a function that falls and then rises between `low` and `high`.

    Each step drops the end beyond the higher inner point. That costs one evaluation and shrinks
    the bracket by φ = 1.618, until it is `tolerance` times its first width. Where the function
    is NaN it counts as higher than anywhere else.
    """
    if not -math.inf < low < high < math.inf:
        raise InputError(f"The bracket must be finite with low < high, not {low} and {high}.")
    check_between("tolerance", tolerance, 0, 1)
    check_whole("max_steps", max_steps, least=0)

    def height(x: float) -> float:
        value = float(function(x))
        return math.inf if math.isnan(value) else value

    narrow_enough = tolerance * (high - low)
    left, right = high - _KEPT * (high - low), low + _KEPT * (high - low)
    at_left, at_right = height(left), height(right)
    path = [(low, left, right, high)]
    while high - low > narrow_enough and len(path) <= max_steps:
        if at_left <= at_right:
            high, right, at_right = right, left, at_left
            left = high - _KEPT * (high - low)
            at_left = height(left)
        else:
            low, left, at_left = left, right, at_right
            right = low + _KEPT * (high - low)
            at_right = height(right)
        path.append((low, left, right, high))
    value, x = min((at_left, left), (at_right, right))
    return Section(x, value, np.array(path), evaluations=len(path) + 1)
