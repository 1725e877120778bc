"""Limited-memory BFGS: Newton's method with the curvature learnt from the last few steps."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from perpend.arrays import Floats
from perpend.errors import check_whole
from perpend.optimize.descent import (
    MAX_STEPS,
    TOLERANCE,
    Function,
    Gradient,
    Minimum,
    Objective,
    Point,
    follow,
)

# Wolfe's conditions at their customary strengths: a step must gain this share of what the slope
# promised, and leave at most that share of the slope.
_ENOUGH_GAIN = 1e-4
_SLOPE_LEFT = 0.9
_MOST_TRIALS = 60

Preconditioner = Callable[[Floats], Floats]
_Lesson = tuple[Floats, Floats, float]  # A step s, the change y of the gradient over it, and s·y.


def lbfgs(
    function: Function,
    start: ArrayLike,
    *,
    gradient: Gradient | None = None,
    memory: int = 10,
    precondition: Preconditioner | None = None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
    keep_path: bool = True,
) -> Minimum:
    """Minimise `function` along −Hg, where H approximates the inverse of the Hessian.

    H satisfies the secant equation Hy = s for the last step s and the change y of the gradient,
    and is built from the last `memory` such pairs. Most steps cost one evaluation. If you know a
    rough inverse Hessian, `precondition(g)` multiplies by it. Without `gradient`, `function`
    returns (value, gradient). It stops when a step lowers the value by less than `tolerance` of
    itself.
    """
    check_whole("memory", memory, least=1)
    objective = Objective(function, gradient, start)
    steps = _steps(objective, memory, precondition, tolerance)
    return follow(objective, steps, tolerance=tolerance, max_steps=max_steps, keep_path=keep_path)


def _steps(
    objective: Objective, memory: int, precondition: Preconditioner | None, tolerance: float
) -> Iterator[Point]:
    def first_guess(g: Floats) -> Floats:
        return precondition(g.reshape(objective.shape)).ravel() if precondition else g

    here = objective.start
    lessons: deque[_Lesson] = deque(maxlen=memory)
    while True:
        direction = -_inverse_hessian_times(here.gradient, lessons, first_guess)
        if not lessons and not precondition:
            direction /= np.linalg.norm(direction)  # Nothing tells the scale yet.
        lower = _wolfe_step(objective, here, direction, tolerance)
        if lower is None:
            if not lessons:
                return
            lessons.clear()
            continue
        s, y = lower.x - here.x, lower.gradient - here.gradient
        if (curvature := float(s @ y)) > 0:
            lessons.append((s, y, curvature))
        here = lower
        yield here


def _inverse_hessian_times(g: Floats, lessons: deque[_Lesson], guess: Preconditioner) -> Floats:
    """Return Hg by Nocedal's two-loop recursion, from `guess` scaled to the latest curvature."""
    if not lessons:
        return guess(g)
    q = g.copy()
    shares = []
    for s, y, curvature in reversed(lessons):
        shares.append(s @ q / curvature)
        q -= shares[-1] * y
    _, y, curvature = lessons[-1]
    r: Floats = guess(q) * (curvature / (y @ guess(y)))
    for (s, y, curvature), share in zip(lessons, reversed(shares), strict=True):
        r += (share - y @ r / curvature) * s
    return r


def _wolfe_step(
    objective: Objective, here: Point, direction: Floats, tolerance: float
) -> Point | None:
    """Return a lower point along `direction`, trying the whole step first, or None."""
    slope = float(here.gradient @ direction)
    if not slope < 0:
        return None
    step = 1.0
    found = None
    for _ in range(_MOST_TRIALS):
        x = here.x + step * direction
        if np.array_equal(x, here.x):
            break
        trial = objective.at(x)
        rise = trial.value - here.value
        if rise <= _ENOUGH_GAIN * step * slope:
            found = trial
            if trial.gradient @ direction >= _SLOPE_LEFT * slope or step < 1:
                break
            step *= 4
        elif found or -step * slope <= tolerance * abs(here.value):
            break
        else:
            # The foot of the parabola through the two values and the slope, within reason.
            foot = -slope * step / (2 * (rise - slope * step))
            step *= min(foot, 0.5) if foot > 0.1 else 0.1
    return found
