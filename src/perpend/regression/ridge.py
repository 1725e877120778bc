"""Ridge regression: minimise RSS + λ·Σ(dⱼθⱼ)², with the intercept left free."""

import math
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from perpend.arrays import Floats
from perpend.linear.factor import Factor, factorise
from perpend.linear.moments import Block
from perpend.regression.influence import project
from perpend.regression.model import Model, least_squares
from perpend.regression.rows import Rows

# The search for λ reaches these factors beyond the squared singular values: precise data needs
# almost no penalty. Each round narrows it to the neighbours of the best of its trials.
_BELOW, _ABOVE = 1e-10, 1e4
_TRIALS = 48
_ROUNDS = 3


def penalty_units(plain: Factor, *, standard: bool) -> Floats:
    """Return d for each column of a block: 1, or if `standard` its deviation (divisor Σw)."""
    units = np.ones(len(plain.shift))
    if standard:
        units = plain.spreads() / math.sqrt(plain.moments.high[0, 0])
    units[[0, -1]] = 0.0
    return units


def ridge(plain: Factor, units: Floats, penalty: float) -> Model:
    """Return the ridge fit. The penalty is one more summary: that of the rows √λ·diag(d).

    The trace of the hat matrix counts as the number of coefficients. Estimates are biased on
    purpose, so they have standard errors but no tests or intervals.
    """
    moments = plain.moments
    with np.errstate(over="ignore"):
        diagonal = np.diag(penalty * (units * moments.origin.scale) ** 2)
    prior = replace(moments, count=0, log_weights=0.0, high=diagonal, low=np.zeros_like(diagonal))
    factor = factorise(moments.merge(prior), intercept=plain.intercept, penalised=True)
    overlap = plain.triangle[plain.basis] @ factor.whitener.T
    dof = moments.count - float((overlap**2).sum())
    residual_row = factor.combinations[-1]
    length = math.hypot(*(plain.triangle @ residual_row))
    sigma = length / math.sqrt(dof) if dof > 0 else math.nan
    parts = factor.estimates, factor.effects, residual_row, length, dof, sigma
    return Model(plain, factor, *parts, spread=sigma * overlap, test_dof=math.nan)


def best_penalty(rows: Rows, plain: Factor, units: Floats) -> float:
    """Return the λ with the least leave-one-out error, PRESS = Σ(eᵢ/(1 − hᵢ))².

    With the SVD UΣVᵀ of the penalised columns, λ gives back the share λ/(σⱼ² + λ) of each
    direction uⱼ to the residuals and to 1 − h. So one pass over the rows tries many values.
    """
    penalised = units > 0
    columns = plain.triangle[plain.basis[int(plain.intercept) :]][:, penalised] / units[penalised]
    if not columns.size:
        return 1.0  # There is nothing to shrink, so every penalty gives the same fit.
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    squares = sizes**2
    low, high = max(squares[-1], squares[0] * 1e-24) * _BELOW, squares[0] * _ABOVE
    for _ in range(_ROUNDS):
        trials = np.geomspace(low, high, _TRIALS)
        shares = trials[:, None] / (squares + trials[:, None])
        press = rows.fold(
            partial(_press, model=least_squares(plain), axes=axes, shares=shares), add
        )
        best = int(press.argmin())
        low, high = trials[max(best - 1, 0)], trials[min(best + 1, _TRIALS - 1)]
    return float(trials[best])


def _press(block: Block, model: Model, axes: Floats, shares: Floats) -> Floats:
    rows, first = project(block, model), int(model.factor.intercept)
    u = axes.T @ rows.q[first:]
    residual = rows.residual + (shares * (model.effects[first:] @ axes)) @ u
    redundancy = 1 - rows.leverage + shares @ u**2
    return np.asarray(((residual / redundancy) ** 2).sum(axis=1))
