"""Transforms that learn from the fitted rows, and treat new rows in the same way.

Each is a record with a `learn` constructor. Called on x, (m,), it returns (m,) or (columns, m).
"""

from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats
from perpend.errors import InputError


@dataclass(frozen=True)
class Standard:
    """(x − centre)/spread."""

    centre: float
    spread: float

    @classmethod
    def learn(cls, x: Floats, *, scaled: bool) -> "Standard":
        """Take the mean, and if `scaled` the deviation with divisor n − 1."""
        if x.min() == x.max():
            return cls(float(x[0]), 1.0)
        return cls(float(x.mean()), float(x.std(ddof=1)) if scaled else 1.0)

    def __call__(self, x: Floats) -> Floats:
        return (x - self.centre) / self.spread


@dataclass(frozen=True)
class Polynomials:
    """R's poly: orthonormal on the fitted rows, by bⱼ₊₁pⱼ₊₁ = (x − aⱼ)pⱼ − bⱼpⱼ₋₁."""

    standard: Standard
    a: tuple[float, ...]
    b: tuple[float, ...]

    @classmethod
    def learn(cls, x: Floats, degree: int) -> "Polynomials":
        """Find a and b by Stieltjes' procedure."""
        _need_values(x, degree + 1, f"A polynomial of degree {degree}")
        standard = Standard.learn(x, scaled=True)
        u = standard(x)
        a, b = [], [len(x) ** 0.5]
        before, current = np.zeros(len(x)), np.full(len(x), 1 / b[0])
        for _ in range(degree):
            a.append(float((u * current) @ current))
            following = (u - a[-1]) * current - b[-1] * before
            b.append(float(np.linalg.norm(following)))
            before, current = current, following / b[-1]
        return cls(standard, tuple(a), tuple(b))

    def __call__(self, x: Floats) -> Floats:
        u = self.standard(x)
        lines = [np.zeros(len(x)), np.full(len(x), 1 / self.b[0])]
        for j, a in enumerate(self.a):
            lines.append(((u - a) * lines[-1] - self.b[j] * lines[-2]) / self.b[j + 1])
        return np.array(lines[2:])


@dataclass(frozen=True)
class Spline:
    """R's bs and ns: B-splines on the data's range, without the one that the intercept replaces.

    `mixing` combines them into the columns. A `natural` spline has no curvature at either end
    and continues as a straight line; the other kind continues its outermost polynomials.
    """

    knots: Floats
    degree: int
    mixing: Floats
    natural: bool

    @classmethod
    def learn(cls, x: Floats, inner: Floats | int, degree: int, *, natural: bool) -> "Spline":
        """Use the `inner` knots, or that many at quantiles of x."""
        from scipy.interpolate import BSpline

        _need_values(x, 2, "A spline")
        low, high = x.min(), x.max()
        if isinstance(inner, int):
            shares = np.linspace(0, 1, inner + 2)
            edges = np.quantile(x, shares)
            inner = (edges if np.diff(edges).all() else np.quantile(np.unique(x), shares))[1:-1]
        if not (np.diff([low, *np.sort(inner), high]) > 0).all():
            raise InputError(f"Knots must differ, and lie between {low:g} and {high:g}.")
        knots = np.array([*[low] * (degree + 1), *np.sort(inner), *[high] * (degree + 1)])
        mixing = np.eye(len(knots) - degree - 1)[:, 1:]
        if natural:
            end_curvatures = BSpline(knots, mixing, degree)([low, high], nu=2)
            mixing = mixing @ np.linalg.qr(end_curvatures.T, mode="complete")[0][:, 2:]
        return cls(knots, degree, mixing, natural)

    def __call__(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        curves = BSpline(self.knots, self.mixing, self.degree)
        if not self.natural:
            return np.asarray(curves(x).T)
        within = x.clip(self.knots[0], self.knots[-1])
        return np.asarray(curves(within).T + (x - within) * curves(within, nu=1).T)


def _need_values(x: Floats, least: int, what: str) -> None:
    if len(np.unique(x[: 100 * least])) < least and (found := len(np.unique(x))) < least:
        raise InputError(f"{what} needs at least {least} different values, not {found}.")
