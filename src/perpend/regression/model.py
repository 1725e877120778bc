"""A fitted model, and all the inference that needs no further look at the rows.

Uncertainty is carried in the coordinates of the effects e = Qᵀy, where it is best conditioned:
θ̂ = Bᵀe, and classically cov(e) = σ²I. Other covariances and methods change only cov(e).
"""

import math
from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats
from perpend.linear.distributions import f_tail, t_critical, t_tail
from perpend.linear.factor import Factor, lengths_of

# A direction with less than this share of a matrix's largest singular value is rounding. The
# square roots of variances that are compared with it are good to half of float64's digits.
_LEAST_SINGULAR = 1e-7


@dataclass(frozen=True)
class FTest:
    """An F statistic with its degrees of freedom and tail probability."""

    f: float
    df: int
    dof: float
    p: float


@dataclass(frozen=True)
class Model:
    """Coefficients and their uncertainty.

    `plain` is the least-squares factor, and `factor` the one that gives leverage and the
    coefficients' root B; only ridge makes them differ. `residual_row` turns a shifted row into
    its residual. `spread` is S with cov(e) = SᵀS, or a number for a multiple of I. `test_dof`
    is for t and F, and is NaN where they do not apply.
    """

    plain: Factor
    factor: Factor
    estimates: Floats
    effects: Floats
    residual_row: Floats
    residual_length: float
    dof: float
    sigma: float
    spread: Floats | float
    test_dof: float

    @property
    def count(self) -> int:
        return self.plain.moments.count

    def deviations(self, directions: Floats) -> Floats:
        """Return S·d for each column d: its length is the standard error of dᵀe."""
        if isinstance(self.spread, float):
            return self.spread * directions
        return self.spread @ directions

    def critical(self, level: float) -> float:
        """Return the half-width of an interval, in standard errors."""
        return t_critical((1 - level) / 2, self.test_dof)

    def infer(self, estimates: Floats, directions: Floats, level: float) -> Floats:
        """Return six lines: estimate, standard error, t, p and the limits of the interval."""
        se = lengths_of(self.deviations(directions))
        t = estimates / np.where(se > 0, se, np.nan)
        if math.isnan(self.test_dof):
            t[:] = np.nan
        half = self.critical(level) * se
        p = 2 * t_tail(np.abs(t), self.test_dof)
        return np.array([estimates, se, t, p, estimates - half, estimates + half])

    def terms(self, level: float) -> Floats:
        """Return `infer` for each coefficient of the model, with NaN for the aliased."""
        factor = self.factor
        table = self.infer(self.estimates, factor.root, level)
        if factor.rank < len(self.estimates) - (not factor.intercept):
            table[:, factor.aliased] = np.nan
        return table if factor.intercept else table[:, 1:]

    def covariance(self) -> Floats:
        """Return cov(θ̂) = (SB)ᵀ(SB), with NaN for the aliased."""
        root = self.deviations(self.factor.root)
        root[:, self.factor.aliased] = np.nan
        root = root if self.factor.intercept else root[:, 1:]
        with np.errstate(over="ignore", invalid="ignore"):
            return root.T @ root

    def wald(self, directions: Floats, misses: Floats) -> FTest:
        """Test that independent combinations Dᵀe, which miss their targets by `misses`, meet them.

        F = mᵀ(Dᵀcov(e)D)⁻¹m / q. It is NaN where that covariance is singular.
        """
        df, f = len(misses), math.nan
        deviations = self.deviations(directions)
        se = lengths_of(deviations)
        if df and (se > 0).all() and self.test_dof > 0:
            _, sizes, axes = np.linalg.svd(deviations / se, full_matrices=False)
            if len(sizes) == df and sizes[-1] > _LEAST_SINGULAR * sizes[0]:
                f = float(((axes @ (misses / se) / sizes) ** 2).sum()) / df
        return FTest(f, df, self.test_dof, f_tail(f, df, self.test_dof))

    def overall(self) -> FTest:
        """Test all coefficients but the intercept together."""
        first = int(self.factor.intercept)
        effects = self.effects[first:]
        df = len(effects)
        if not isinstance(self.spread, float):
            return self.wald(np.eye(self.factor.rank)[:, first:], effects)
        f = math.nan
        if df and not math.isnan(self.r_squared):
            ratio = math.hypot(*effects) / self.spread if self.spread else math.inf
            f = ratio * ratio / df
        return FTest(f, df, self.test_dof, f_tail(f, df, self.test_dof))

    @property
    def r_squared(self) -> float:
        """1 − RSS/TSS, about 0 without an intercept. It is NaN if y varies by rounding at most."""
        total = float(self.plain.spreads()[-1])
        if total <= self.plain.moments.precision.columns * self.plain.lengths()[1][-1]:
            return math.nan
        return 1 - (self.residual_length / total) ** 2

    @property
    def adj_r_squared(self) -> float:
        if self.dof <= 0:
            return math.nan
        return 1 - (1 - self.r_squared) * (self.count - self.plain.intercept) / self.dof

    @property
    def loglik(self) -> float:
        """½Σ log w − ½n(log 2π + 1 + log(RSS/n)), which an exact fit leaves unbounded."""
        if not self.residual_length:
            return math.nan
        log_variance = 2 * math.log(self.residual_length) - math.log(self.count)
        per_row = math.log(2 * math.pi) + 1 + log_variance
        return (self.plain.moments.log_weights - self.count * per_row) / 2

    def predict(self, values: Floats, weights: Floats | float, level: float) -> Floats:
        """Return six lines for new rows, (p, m): fitted, its error, and both intervals."""
        z = values - self.factor.shift[:, None]
        z[-1] = 0.0
        fitted = self.factor.shift[-1] - self.residual_row @ z
        se = lengths_of(self.deviations(self.factor.whitener @ z))
        mean = self.critical(level) * se
        single = self.critical(level) * np.hypot(se, self.sigma / np.sqrt(weights))
        return np.array(
            [fitted, se, fitted - mean, fitted + mean, fitted - single, fitted + single]
        )


def least_squares(factor: Factor) -> Model:
    """Return the ordinary fit, with σ̂² = |r|²/(n − rank) and classical errors."""
    dof, length = factor.moments.count - factor.rank, factor.residual_length
    sigma = length / math.sqrt(dof) if dof else math.nan
    estimates, residual_row = factor.estimates, factor.combinations[-1]
    return Model(
        factor, factor, estimates, factor.effects, residual_row, length, dof, sigma, sigma, dof
    )
