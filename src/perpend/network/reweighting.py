"""Weights that the data choose: variance components by kind, and robust weights."""

from dataclasses import dataclass, replace

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.errors import InputError
from perpend.network.equations import by_kind
from perpend.network.precision import precision_of
from perpend.network.reliability import Reliability, reliability_of
from perpend.network.rescue import Attempt
from perpend.network.snooping import Snooping
from perpend.network.solve import Solution, solve, solve_again
from perpend.network.weights import loosened, weighted

FAMILIES, _FAMILY_OF = np.unique(by_kind(lambda equation: equation.family), return_inverse=True)

# A deviation estimated from less redundancy than this is wrong by half, so it is left as given.
LEAST_REDUNDANCY = 2.0
# Residuals up to this many deviations keep their full weight.
ROBUST_LIMIT = 3.0
_MOST_ROUNDS = 100
_SETTLED = 1e-4
# Exact data would have their deviations scaled to nothing.
_LEAST_FACTOR = 1e-3


@dataclass(frozen=True)
class Components:
    """For each family present: its observations, their redundancy and their share of vᵀPv."""

    families: Ints
    observations: Ints
    redundancy: Floats
    squares: Floats

    @property
    def ratio(self) -> Floats:
        """Förstner's estimate √(vᵀPv / Σr) of the true deviations over the assumed ones."""
        return np.sqrt(self.squares / np.where(self.redundancy > 0, self.redundancy, np.nan))


def components_of(solution: Solution, reliability: Reliability) -> Components:
    """Share the redundancy and vᵀPv among the families of observations."""
    families, family = np.unique(
        _FAMILY_OF[solution.network.observations.kind], return_inverse=True
    )
    shares = solution.residual * weighted(solution.weights, solution.residual)
    redundancy, squares = (
        np.bincount(family, values).astype(np.float64)
        for values in (reliability.redundancy, shares)
    )
    return Components(families, np.bincount(family), redundancy, np.maximum(squares, 0.0))


def balanced(solution: Solution) -> tuple[Solution, Floats]:
    """Scale each family's deviations until they match its residuals.

    Return the solution, and the factors in the order of `FAMILIES`.
    """
    network, factors = solution.network, np.ones(len(FAMILIES))
    observations, estimated = network.observations, np.empty(0, np.bool_)
    for _ in range(_MOST_ROUNDS):
        components = components_of(solution, reliability_of(precision_of(solution)))
        if not len(estimated):
            estimated = components.redundancy >= LEAST_REDUNDANCY
        families, before = components.families[estimated], factors.copy()
        factors[families] = np.fmax(factors[families] * components.ratio[estimated], _LEAST_FACTOR)
        if np.allclose(factors, before, rtol=_SETTLED, atol=0):
            return solution, before
        sigma = observations.sigma * factors[_FAMILY_OF[observations.kind]]
        scaled = replace(network, observations=replace(observations, sigma=sigma))
        solution = solve_again(solution, scaled)
    raise InputError(
        f"The variance components do not settle in {_MOST_ROUNDS} rounds: the kinds of observation "
        "check each other too little. Leave variance_components off."
    )


def robustly(attempt: Attempt, snooping: Snooping, least: float) -> tuple[Solution, Floats]:
    """Reweight until large residuals have little say. Return the solution and the weights' factors.

    A residual of t deviations has its weight multiplied by min(1, (3/t)⁴). That function has many
    minima, so the search starts from the suspects, not from a solution that they have smeared.
    Deviations are on the scale that remains without the blunders, but at `least` this.
    """
    network, solution = attempt.network, attempt.solution
    unit, scale = (
        ROBUST_LIMIT * network.observations.sigma,
        np.fmax(snooping.remaining_ratio, least),
    )
    errors = np.zeros(len(unit))
    for suspect in snooping.suspects:
        if suspect.hypothesis < len(errors):
            errors[suspect.hypothesis] = suspect.size
    factors = np.maximum(1.0, (errors / (scale * unit)) ** 2)
    if errors.any():
        solution = solve(loosened(network, factors), solution.design.coordinates(solution.start))
    for _ in range(_MOST_ROUNDS):
        if not snooping.complete:  # The blunders that it left have inflated the scale.
            scale = np.clip(np.sqrt(solution.sum_of_squares / solution.dof), least, scale)
        following = np.maximum(1.0, (solution.residual / (scale * unit)) ** 2)
        if np.allclose(following, factors, rtol=_SETTLED, atol=0):
            return solution, factors**-2
        factors = following
        solution = solve_again(solution, loosened(network, factors))
    raise InputError(
        f"The robust weights do not settle in {_MOST_ROUNDS} rounds. "
        "Leave robust off, and name the suspects under exclude."
    )
