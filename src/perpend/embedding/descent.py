"""One descent of a stress to its nearest minimum, by any of the minimisers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from perpend import progress
from perpend.arrays import Floats, Ints
from perpend.embedding.limits import SMALL
from perpend.embedding.pairs import Objective, Pairs
from perpend.optimize import Minimum, conjugate_gradients, lbfgs, steepest_descent

# The bracket of each line search is shrunk this far. Closer brings no fewer steps.
_LINE = 1e-3

_LINE_SOLVERS: dict[str, Callable[..., Minimum]] = {
    "cg": conjugate_gradients,
    "polak-ribiere": conjugate_gradients,
    "fletcher-reeves": partial(conjugate_gradients, beta="fletcher-reeves"),
    "steepest": steepest_descent,
}
SOLVERS = ("lbfgs", *_LINE_SOLVERS)

# Stresses at which a descent ends: distances then match to about 12 and 7 digits.
_PERFECT_IF_SMALL, _PERFECT = 1e-24, 2e-15


class Groups:
    """Objects that move as one. `leader` gives for each object the first of its group."""

    def __init__(self, leader: Ints) -> None:
        self.leaders, self.of, self.sizes = np.unique(
            leader, return_inverse=True, return_counts=True
        )
        self.trivial = len(self.leaders) == len(leader)

    def summed(self, values: Floats) -> Floats:
        """Return the sums of the rows of `values`, (n, k), in each group."""
        if self.trivial:
            return values
        return np.column_stack([np.bincount(self.of, column) for column in values.T])

    def spread(self, y: Floats) -> Floats:
        """Give each object its group's coordinates. The objects are the last axis but one."""
        return y if self.trivial else y.take(self.of, axis=-2)


@dataclass
class Descent:
    """How the stress of `pairs` is minimised, with each of the `groups` on one spot."""

    pairs: Pairs
    groups: Groups
    solver: str

    def __post_init__(self) -> None:
        self._precondition = _preconditioner(self.pairs, self.groups)

    def run(
        self,
        start: Floats,
        tolerance: float,
        max_steps: int,
        *,
        keep_path: bool = False,
        objective: Objective | None = None,
    ) -> Minimum:
        """Descend from `start`, (n, dims), on the pairs' stress or another `objective`."""
        groups, stress, evaluations = self.groups, objective or self.pairs.stress, count()

        perfect = _PERFECT_IF_SMALL if self.pairs.count <= SMALL else _PERFECT

        def of_groups(y: Floats) -> tuple[float, Floats]:
            progress.report("Lowering the stress", next(evaluations))
            value, gradient = stress(groups.spread(y))
            return value, groups.summed(gradient) * (value > perfect)

        minimise: Callable[..., Minimum] = (
            partial(lbfgs, precondition=self._precondition, memory=7)
            if self.solver == "lbfgs"
            else partial(_LINE_SOLVERS[self.solver], line_tolerance=_LINE)
        )
        rules = {"tolerance": tolerance, "max_steps": max_steps, "keep_path": keep_path}
        found = minimise(of_groups, start[groups.leaders], **rules)
        stopped = "the map fits the dissimilarities" if found.value <= perfect else found.stopped
        x, path = groups.spread(found.x), groups.spread(found.path)
        return replace(found, x=x, path=path, stopped=stopped)


def joined(first: Minimum, second: Minimum) -> Minimum:
    """Return two descents as the story of the lowest map so far."""
    lower = second.values < first.value
    if not lower.any():
        return first
    kept = all(len(each.path) == len(each.values) for each in (first, second))
    path = np.concatenate([first.path, second.path[lower]]) if kept else second.x[None]
    return replace(second, values=np.append(first.values, second.values[lower]), path=path)


def _preconditioner(pairs: Pairs, groups: Groups) -> Callable[[Floats], Floats]:
    """Return the inverse of the Hessian's rough diagonal, 2·Σⱼw ÷ Σw·δ².

    Under Sammon's weights, nearly identical objects hold each other so firmly that this alone
    would freeze them. So each such clump also takes a step as a whole, against its other pairs.
    """

    def inverse(holds: Floats) -> Floats:
        return np.divide(pairs.totals.norm / 2, holds, out=np.zeros_like(holds), where=holds > 0)

    def holds(beyond: float) -> Floats:
        return groups.summed(pairs.tally(np.zeros((pairs.count, 1)), beyond).holds[:, None])

    if not pairs.sammon or Groups(pairs.clumps).trivial:
        own = inverse(groups.summed(pairs.totals.holds[:, None]))
        return lambda gradient: gradient * own
    own = inverse(holds(pairs.negligible))
    clumps = Groups(pairs.clumps[groups.leaders])
    shared = inverse(clumps.summed(holds(pairs.stiff))) * (clumps.sizes[:, None] > 1)
    return lambda gradient: gradient * own + clumps.spread(clumps.summed(gradient) * shared)
