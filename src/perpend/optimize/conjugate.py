"""Conjugate gradients and steepest descent, both with the bracketing line search."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from perpend.arrays import Floats
from perpend.errors import check_choice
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
from perpend.optimize.golden import ROOT_EPSILON
from perpend.optimize.line import line_search

# β from the new gradient g and the one before it, h.
_BETAS: dict[str, Callable[[Floats, Floats], float]] = {
    "fletcher-reeves": lambda g, h: float(g @ g / (h @ h)),
    "polak-ribiere": lambda g, h: float(g @ (g - h) / (h @ h)),
}

# A line search opens with this share of the last move, so that it meets the first minimum.
_OPENING = 1e-3


def conjugate_gradients(
    function: Function,
    start: ArrayLike,
    *,
    gradient: Gradient | None = None,
    beta: str = "polak-ribiere",
    tolerance: float = TOLERANCE,
    line_tolerance: float = ROOT_EPSILON,
    max_steps: int = MAX_STEPS,
    keep_path: bool = True,
) -> Minimum:
    """Minimise `function` along the directions pₜ = −gₜ + βpₜ₋₁.

        "fletcher-reeves"  β = |gₜ|² / |gₜ₋₁|²
        "polak-ribiere"    β = gₜ·(gₜ − gₜ₋₁) / |gₜ₋₁|²

    In m dimensions it restarts from the antigradient every m steps, and ends within m steps on a
    positive definite quadratic. Without `gradient`, `function` returns (value, gradient). It
    stops when a step lowers the value by less than `tolerance` of itself. Each line's bracket is
    shrunk to `line_tolerance` of its width.
    """
    check_choice("beta", beta, _BETAS)
    objective = Objective(function, gradient, start)
    steps = _steps(objective, _BETAS[beta], line_tolerance)
    return follow(objective, steps, tolerance=tolerance, max_steps=max_steps, keep_path=keep_path)


def steepest_descent(
    function: Function,
    start: ArrayLike,
    *,
    gradient: Gradient | None = None,
    tolerance: float = TOLERANCE,
    line_tolerance: float = ROOT_EPSILON,
    max_steps: int = MAX_STEPS,
    keep_path: bool = True,
) -> Minimum:
    """Minimise `function` along the antigradient: `conjugate_gradients` with β = 0.

    Each step is perpendicular to the last, so it zigzags down a narrow valley.
    """
    objective = Objective(function, gradient, start)
    steps = _steps(objective, lambda g, h: 0.0, line_tolerance)
    return follow(objective, steps, tolerance=tolerance, max_steps=max_steps, keep_path=keep_path)


def _steps(
    objective: Objective, beta: Callable[[Floats, Floats], float], line_tolerance: float
) -> Iterator[Point]:
    here = objective.start
    direction = -here.gradient
    last_move = float(np.linalg.norm(here.x)) or 1.0
    since_restart = 0
    while True:
        line = line_search(
            objective.value,
            here.x,
            direction,
            gradient=here.gradient,
            first_step=_OPENING * last_move / float(np.linalg.norm(direction)),
            tolerance=line_tolerance,
        )
        if line.step == 0:
            return
        before, here = here, objective.at(line.x)
        yield here
        last_move = float(np.linalg.norm(here.x - before.x))
        since_restart = (1 if line.turned else since_restart + 1) % here.x.size
        direction = beta(here.gradient, before.gradient) * line.direction - here.gradient
        if since_restart == 0 or direction @ here.gradient >= 0:
            since_restart, direction = 0, -here.gradient
