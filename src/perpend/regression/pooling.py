"""Rubin's rules: one answer from the fits to m filled tables.

    θ̄ = mean of θ,   W = mean of the covariances,   B = covariance of θ between the tables
    T = W + (1 + 1/m) B

T counts the doubt about the filled values, which any one table hides.
"""

from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats


@dataclass(frozen=True)
class Pooled:
    """θ̄ and T, and for each term its degrees of freedom and fraction of missing information."""

    estimate: Floats
    covariance: Floats
    dof: Floats
    missing_information: Floats


def pool(estimates: Floats, covariances: Floats, complete_dof: float) -> Pooled:
    """Combine `estimates` (m, k) and their `covariances` (m, k, k).

    With λ = (1 + 1/m) B / T and ν₀ = `complete_dof`, the degrees of freedom ν are Barnard and
    Rubin's, and γ is the fraction of missing information:

        1/ν = λ² / (m − 1) + (ν₀ + 3) / ((ν₀ + 1) ν₀ (1 − λ)),     γ = λ + 2 (1 − λ) / (ν + 3)

    Where the estimates do not vary at all, nothing was missing: ν = ν₀ and γ = 0.
    """
    m = len(estimates)
    departures = estimates - estimates[0]  # Equal estimates then give exactly B = 0.
    estimate = estimates[0] + departures.mean(axis=0)
    departures -= departures.mean(axis=0)
    added = (1 + 1 / m) * departures.T @ departures / (m - 1)
    total = covariances.mean(axis=0) + added
    with np.errstate(invalid="ignore", divide="ignore"):  # An exact fit has no variance.
        share = np.diag(added) / np.diag(total)
        observed = (complete_dof + 1) / (complete_dof + 3) * complete_dof * (1 - share)
        dof = 1 / (share**2 / (m - 1) + 1 / observed)
    information = share + 2 * (1 - share) / (dof + 3)
    unmoved = np.diag(added) == 0
    return Pooled(
        estimate, total, np.where(unmoved, complete_dof, dof), np.where(unmoved, 0.0, information)
    )
