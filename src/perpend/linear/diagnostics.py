"""What follows from a residual e, its leverage h and the residual degrees of freedom ν.

Residuals are weighted, e = √w·r, and σ is the deviation of unit weight. A row of leverage 1 is
fitted exactly whatever its value, so every measure that divides by 1 − h is NaN there.
"""

import numpy as np

from perpend.arrays import Floats

# A leverage is a sum of squares near 1 that has passed through a triangular solve. Closer to 1
# than this, what is left of 1 − h is rounding.
LEAST_REDUNDANCY = 1e-10

# Deleting a row leaves the share 1 − t²/ν of the residual sum of squares. Below this share the
# other rows fit exactly, and the subtraction has left only rounding.
_LEAST_SHARE_LEFT = 1e-13


def redundancy(leverage: Floats) -> Floats:
    """Return 1 − h, the share of an error that shows in its own residual, or NaN if none does."""
    rest = 1.0 - leverage
    return np.where(rest > LEAST_REDUNDANCY, rest, np.nan)


def standardized(residual: Floats, leverage: Floats, sigma: float) -> Floats:
    """Return t = e / (σ√(1 − h)), each residual in units of its own deviation.

    With a known σ this is Baarda's w; with σ̂ it is Pope's τ. It is NaN if σ is 0 or NaN.
    """
    return residual / ((sigma if sigma > 0 else np.nan) * np.sqrt(redundancy(leverage)))


def deleted_variance_ratio(standardized: Floats, dof: float) -> Floats:
    """Return σ̂²₍ᵢ₎/σ̂² = (ν − t²)/(ν − 1): what deleting a row does to the variance."""
    left = dof - standardized**2
    left = np.where(left < _LEAST_SHARE_LEFT * dof, 0.0, left)
    return left / (dof - 1 if dof > 1 else np.nan)


def studentized(standardized: Floats, dof: float) -> Floats:
    """Return t* = t·σ̂/σ̂₍ᵢ₎, which follows Student's t with ν − 1 degrees of freedom.

    It is infinite for a row without which the fit is exact.
    """
    with np.errstate(divide="ignore"):
        return standardized / np.sqrt(deleted_variance_ratio(standardized, dof))


def cooks_distance(standardized: Floats, leverage: Floats, rank: int) -> Floats:
    """Return D = t²h / (k(1 − h)): how far deleting a row moves all fitted values."""
    return standardized**2 * leverage / (rank * redundancy(leverage))


def dffits(studentized: Floats, leverage: Floats) -> Floats:
    """Return t*·√(h/(1 − h)): how far deleting a row moves its own fitted value, in deviations."""
    with np.errstate(invalid="ignore"):
        return studentized * np.sqrt(leverage / redundancy(leverage))


def covratio(standardized: Floats, leverage: Floats, dof: float, rank: int) -> Floats:
    """Return (σ̂²₍ᵢ₎/σ̂²)ᵏ / (1 − h): what deleting a row does to det cov(θ̂)."""
    with np.errstate(over="ignore"):
        return deleted_variance_ratio(standardized, dof) ** rank / redundancy(leverage)


def deleted_residual(residual: Floats, leverage: Floats) -> Floats:
    """Return e/(1 − h): each row's error when predicted from the others."""
    return residual / redundancy(leverage)
