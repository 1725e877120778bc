"""Huber's M-estimate, by iteratively reweighted least squares."""

import math
from dataclasses import dataclass, replace

import numpy as np

from perpend.arrays import Floats
from perpend.linear.factor import Factor
from perpend.linear.moments import shifted
from perpend.regression.model import Model, least_squares
from perpend.regression.rows import HeldRows
from perpend.regression.solve import solve

# Residuals count in full up to this many scales, which keeps 95% efficiency for normal errors.
THRESHOLD = 1.345
MOST_STEPS = 500
_MEDIAN_OF_ABS_NORMAL = 0.6745
# Steps end when no residual moves by this share of the scale.
_SETTLED = 1e-11
# Where the fitted surface is 0 nothing rounds, so the scale stops at this share of its start.
_LEAST_SCALE = 1e-60


@dataclass(frozen=True)
class Reweighting:
    """Each row's final factor on its weight, and the digits that the coefficients keep."""

    weights: Floats
    converged: bool
    digits: float


def huber(rows: HeldRows, plain: Factor, solver: str) -> tuple[Model, Reweighting]:
    """Return the fit with weights min(1, 1.345·s/|eᵢ|), where s = median|e|/0.6745 at each step.

    If more than half of the rows lie on one surface, s falls to 0 and the fit is that surface.
    """
    model = least_squares(plain)
    if not plain.residual_length:
        return model, Reweighting(np.ones(rows.count), True, plain.digits())
    factor, residual = plain, _residuals(rows, plain)
    steps, converged = 0, False
    least = _LEAST_SCALE * float(np.abs(residual).max())
    while not converged and steps < MOST_STEPS:
        scale = max(_scale(residual), _rounding(factor), least)
        weights = THRESHOLD / np.maximum(np.abs(residual) / scale, THRESHOLD)
        before = factor.estimates
        factor = solve(rows.reweighted(weights), intercept=plain.intercept, solver=solver)
        previous, residual = residual, _residuals(rows, factor)
        moved = np.abs(residual - previous) - plain.moments.precision.columns * np.abs(residual)
        converged = bool(moved.max() <= _SETTLED * scale + max(_rounding(factor), least))
        steps += 1
    # Convergence is linear, so the steps still to come may add up to many times the last one.
    change = np.abs(factor.estimates - before) / np.where(before, np.abs(before), np.inf)
    settled = max(0, math.floor(-math.log10(max(100 * change.max(), 1e-15))))
    digits = min(settled, factor.digits())
    exact = _scale(residual) <= 10 * max(_rounding(factor), least)
    return _with_errors(model, factor, residual, exact), Reweighting(weights, converged, digits)


def _residuals(rows: HeldRows, factor: Factor) -> Floats:
    line = rows.gather(lambda block: factor.combinations[-1] @ shifted(block, factor.shift), 1)
    return line.ravel()


def _scale(residual: Floats) -> float:
    return float(np.median(np.abs(residual))) / _MEDIAN_OF_ABS_NORMAL


def _rounding(factor: Factor) -> float:
    """Return how far rounding can move a typical residual. y may be wild, so ŷ stands for it."""
    terms = 2 * float(np.abs(factor.combinations[-1, :-1]) @ factor.lengths()[0][:-1])
    return 8 * factor.moments.precision.columns * terms / math.sqrt(factor.moments.count)


def _with_errors(model: Model, final: Factor, residual: Floats, exact: bool) -> Model:
    """Give the final coefficients Huber's covariance, κ²·Σψ²/(n − k)/mean(ψ′)²·(AᵀWA)⁻¹.

    ψ clips a residual at the threshold, and κ = 1 + k·var(ψ′)/(n·mean(ψ′)²).
    """
    plain, scale = model.plain, _scale(residual)
    inside = np.abs(residual) <= THRESHOLD * scale
    kappa = 1 + plain.rank * inside.var(ddof=1) / (model.count * inside.mean() ** 2)
    clipped = np.clip(residual, -THRESHOLD * scale, THRESHOLD * scale)
    spread = float(np.hypot.reduce(clipped) / math.sqrt(model.dof) * kappa / inside.mean())
    if exact:
        scale = spread = 0.0
    residual_row = final.combinations[-1].copy()
    residual_row[0] += residual_row @ (plain.shift - final.shift)
    return replace(
        model,
        estimates=final.estimates,
        effects=-plain.triangle[plain.basis, :-1] @ residual_row[:-1],
        residual_row=residual_row,
        residual_length=float(np.hypot.reduce(residual)),
        sigma=scale,
        spread=spread,
    )
