"""Tails and quantiles of the normal, t, F and χ² distributions.

These call `scipy.special`, which imports in a third of the time of `scipy.stats`. A tail is the
probability of a larger value, and a critical value is the one that has a given tail. Each takes
numbers or arrays, and gives NaN for degrees of freedom that are not positive.
"""

from typing import TypeVar, cast

from scipy import special

from perpend.arrays import Floats

Values = TypeVar("Values", float, Floats)


def normal_tail(z: Values) -> Values:
    """Return P(Z > z)."""
    return cast(Values, special.ndtr(-z))


def normal_critical(tail: Values) -> Values:
    """Return z with P(Z > z) = `tail`."""
    return cast(Values, -special.ndtri(tail))


def t_tail(t: Values, dof: float) -> Values:
    """Return P(T > t)."""
    return cast(Values, special.stdtr(dof, -t))


def t_critical(tail: Values, dof: float) -> Values:
    """Return t with P(T > t) = `tail`."""
    return cast(Values, -special.stdtrit(dof, tail))


def f_tail(f: Values, numerator_dof: float | Floats, denominator_dof: float) -> Values:
    """Return P(F > f)."""
    return cast(Values, special.fdtrc(numerator_dof, denominator_dof, f))


def chi_square_tail(x: Values, dof: float) -> Values:
    """Return P(χ² > x)."""
    return cast(Values, special.chdtrc(dof if dof > 0 else float("nan"), x))


def chi_square_critical(tail: Values, dof: float) -> Values:
    """Return x with P(χ² > x) = `tail`."""
    return cast(Values, special.chdtri(dof if dof > 0 else float("nan"), tail))
