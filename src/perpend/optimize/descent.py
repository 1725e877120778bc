"""What all descent methods share: the objective, the stopping rules and the result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from perpend.arrays import Floats
from perpend.errors import InputError, check_between, check_whole

# Returns f(x), or the pair f(x), ∇f(x) where no separate gradient is given.
Function = Callable[[Floats], Any]
Gradient = Callable[[Floats], ArrayLike]

# A step that lowers f by less than this share of itself ends the search: a few hundred roundings.
TOLERANCE = 1e-13
MAX_STEPS = 1000


@dataclass(frozen=True)
class Minimum:
    """Where a descent ended, how it came there, and why it `stopped`.

    `values` holds f at the start and after each step. `path` holds x likewise, along its first
    axis, or only the last x if the path was not kept.
    """

    x: Floats
    value: float
    gradient: Floats
    path: Floats
    values: Floats
    evaluations: int
    converged: bool
    stopped: str

    @property
    def steps(self) -> int:
        """The number of steps taken."""
        return len(self.values) - 1


class Point(NamedTuple):
    """x, f(x) and ∇f(x), with the arrays flattened."""

    x: Floats
    value: float
    gradient: Floats


class Objective:
    """A user's function and gradient, on flat arrays, with a count of the evaluations."""

    def __init__(self, function: Function, gradient: Gradient | None, start: ArrayLike) -> None:
        self._function, self._gradient = function, gradient
        self.shape = np.shape(start)
        self.evaluations = 0
        self.start = self.at(np.array(start, dtype=float).ravel())
        if self.start.gradient.shape != self.start.x.shape:
            raise InputError(
                f"The gradient has {self.start.gradient.size} entries, but the start has "
                f"{self.start.x.size}. Return one derivative for each."
            )
        if not (np.isfinite(self.start.value) and np.isfinite(self.start.gradient).all()):
            raise InputError("The function or its gradient is not finite at the start. Move it.")

    def value(self, x: Floats) -> float:
        """Return f(x)."""
        if self._gradient is None:
            return self.at(x).value
        self.evaluations += 1
        return float(self._function(x.reshape(self.shape)))

    def at(self, x: Floats) -> Point:
        """Return x with its value and gradient."""
        self.evaluations += 1
        answer = self._function(x.reshape(self.shape))
        if self._gradient is not None:
            answer = answer, self._gradient(x.reshape(self.shape))
        elif not isinstance(answer, tuple):
            raise InputError("Give gradient=, or let the function return (value, gradient).")
        return Point(x, float(answer[0]), np.array(answer[1], dtype=float).ravel())


def follow(
    objective: Objective,
    steps: Iterator[Point],
    *,
    tolerance: float,
    max_steps: int,
    keep_path: bool,
) -> Minimum:
    """Take a method's `steps` until one of the stopping rules holds."""
    check_between("tolerance", tolerance, 0, 1)
    check_whole("max_steps", max_steps, least=0)
    here = objective.start
    path, values = [here.x], [here.value]
    converged = True
    while True:
        if not here.gradient.any():
            stopped = "the gradient is zero"
        elif len(values) > 1 and values[-2] - here.value <= tolerance * abs(here.value):
            stopped = f"the last step gained less than {tolerance:g} of the value"
        elif len(values) > max_steps:
            stopped, converged = f"the limit of {max_steps:,} steps was reached", False
        elif (lower := next(steps, None)) is None:
            stopped = "no lower point was found along the antigradient"
        else:
            here = lower
            values.append(here.value)
            if not keep_path:
                path.clear()
            path.append(here.x)
            continue
        return Minimum(
            x=here.x.reshape(objective.shape),
            value=here.value,
            gradient=here.gradient.reshape(objective.shape),
            path=np.array(path).reshape(len(path), *objective.shape),
            values=np.array(values),
            evaluations=objective.evaluations,
            converged=converged,
            stopped=stopped,
        )
