"""A finished adjustment with its statistics, each computed when it is first needed."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from perpend.arrays import Floats
from perpend.linear.diagnostics import standardized
from perpend.network.adjustment import Outcome, by_conditions, is_planned
from perpend.network.precision import Precision, precision_of
from perpend.network.reliability import Criteria, Reliability, reliability_of
from perpend.network.reweighting import balanced, robustly
from perpend.network.snooping import Snooping, snoop
from perpend.network.solve import Solution
from perpend.network.weights import weight_diagonal, weighted

# Below this σ̂₀/σ₀ the data are exact, and the residuals are rounding.
_EXACT = 1e-6


@dataclass(frozen=True, eq=False)
class Analysis:
    """`solution` is final; that of `outcome` has the weights as they were given.

    `robust_weights` (by observation) and `factors` (by family) say how the weights were changed.
    """

    outcome: Outcome
    solution: Solution
    criteria: Criteria
    robust_weights: Floats | None = None
    factors: Floats | None = None
    _before_robust: Snooping | None = field(default=None, repr=False)

    @cached_property
    def planned(self) -> bool:
        """Whether nothing has been measured."""
        return is_planned(self.solution.network)

    @cached_property
    def ratio(self) -> float:
        """σ̂₀/σ₀ = √(vᵀPv/ν), or NaN where there is nothing to estimate it from."""
        dof = self.solution.dof
        return (self.solution.sum_of_squares / dof) ** 0.5 if dof and not self.planned else np.nan

    @property
    def scale(self) -> float:
        """What multiplies every a priori deviation in the results."""
        return 1.0 if self.criteria.sigma_known else self.ratio

    @cached_property
    def precision(self) -> Precision:
        """The covariances of the adjusted values."""
        return precision_of(self.solution)

    @cached_property
    def reliability(self) -> Reliability:
        """How well each observation is checked."""
        return reliability_of(self.precision)

    @cached_property
    def snooping(self) -> Snooping:
        """The likely blunders."""
        if self.planned:
            return Snooping((), np.nan, complete=True)
        return self._before_robust or snoop(self.solution, self.reliability, self.criteria)

    @property
    def standardized(self) -> Floats:
        """vᵢ/σ(vᵢ), Baarda's on the known scale and Pope's on the estimated one."""
        scaled = self.solution.residual / self.solution.network.observations.sigma
        return standardized(scaled, self.reliability.leverage, self._test_scale)

    @property
    def w_tests(self) -> Floats:
        """(Pv)ᵢ/σ((Pv)ᵢ), the most powerful test of one among correlated observations."""
        pulls = weighted(self.solution.weights, self.solution.residual)
        return pulls / (self._test_scale * np.sqrt(self.reliability.test_variance))

    @property
    def detectable(self) -> Floats:
        """The smallest detectable blunders, δ₀σ/√Mᵢᵢ; NaN where none would be detected."""
        shift = self.criteria.detectable(self.reliability.tests) * self.scale
        return shift / np.sqrt(self.reliability.test_variance)

    @property
    def distortion(self) -> Floats:
        """δ₀√(Pᵢᵢ/Mᵢᵢ − 1): the most deviations by which such a blunder can shift any result."""
        hidden = weight_diagonal(self.solution.weights) / self.reliability.test_variance - 1
        return self.criteria.detectable(self.reliability.tests) * np.sqrt(np.maximum(hidden, 0.0))

    @property
    def _test_scale(self) -> float:
        return np.nan if self.planned or self.scale < _EXACT else self.scale


def analyse(
    outcome: Outcome, criteria: Criteria, *, robust: bool, components: bool, conditions: bool
) -> Analysis:
    """Reweight if asked, and settle the scale: without redundancy it can only be the a priori."""
    solution = outcome.attempt.solution
    planned = is_planned(solution.network)
    if planned or not solution.dof:
        criteria, robust, components = replace(criteria, sigma_known=True), False, False
    snooping = weights = factors = None
    if robust:
        snooping = Analysis(outcome, solution, criteria).snooping
        if obstacle := outcome.attempt.obstacle:
            snooping = replace(snooping, suspects=(obstacle, *snooping.suspects))
        least = 1.0 if criteria.sigma_known or np.isnan(snooping.remaining_ratio) else 1e-3
        solution, weights = robustly(outcome.attempt, snooping, least)
    if components:
        solution, factors = balanced(solution)
    if conditions and not planned:
        solution = by_conditions(solution)
    return Analysis(outcome, solution, criteria, weights, factors, snooping)
