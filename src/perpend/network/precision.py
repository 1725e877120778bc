"""Variances and covariances of the adjusted values, on the a priori scale.

The factor gives Q for a datum of pinned unknowns. Under inner constraints, with G scaled so that
GᵀSG = I, the S-transformation (I − GGᵀS) Q (I − GGᵀS)ᵀ turns it into

    Q − GWᵀ − WGᵀ,  where U = QSG and W = U − G(GᵀSU)/2,

which costs one solve for each free motion, however many parts there are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.network.links import HEIGHT, PLAN, find_links
from perpend.network.solve import Solution


class Ellipses(NamedTuple):
    """Semi-axes a ≥ b, and the angle of a from +x towards +y, in [0, π)."""

    a: Floats
    b: Floats
    angle: Floats


def ellipses(xx: Floats, yy: Floats, xy: Floats) -> Ellipses:
    """Return the standard ellipses: a², b² = (xx + yy)/2 ± √((xx − yy)²/4 + xy²)."""
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    a, b = (np.sqrt(np.maximum(mean + sign * spread, 0.0)) for sign in (1, -1))
    return Ellipses(a, b, np.arctan2(2 * xy, xx - yy) / 2 % np.pi)


@dataclass(frozen=True)
class Precision:
    """The covariances of a solution's slots. `g`, `u` and `w` are (unknowns, d), as above."""

    solution: Solution
    g: Floats
    u: Floats
    w: Floats

    def covariances(self, these: Ints, those: Ints) -> Floats:
        """Return the covariance of each pair of slots that share an observation.

        It is 0 if one of them is fixed, and NaN if one is not in use.
        """
        design = self.solution.design
        i, j = design.column[these], design.column[those]
        free = (i >= 0) & (j >= 0)
        i, j = i[free], j[free]
        values = np.where(design.used[these] & design.used[those], 0.0, np.nan)
        values[free] = self.solution.factor.inverse_entries(i, j) - self._datum_share(i, j)
        return values

    def deviations(self, slots: Ints) -> Floats:
        """Return the deviation of each slot."""
        return np.sqrt(np.maximum(self.covariances(slots, slots), 0.0))

    def point_ellipses(self, points: Ints) -> Ellipses:
        """Return each point's standard ellipse."""
        x, y = 3 * points, 3 * points + 1
        return ellipses(self.covariances(x, x), self.covariances(y, y), self.covariances(x, y))

    def relative_ellipses(self, start: Ints, end: Ints) -> Ellipses:
        """Return the ellipse of `end` minus `start`, for points that share an observation."""

        def of_differences(a: int, b: int) -> Floats:
            own = sum(self.covariances(3 * point + a, 3 * point + b) for point in (start, end))
            across = self.covariances(3 * start + a, 3 * end + b)
            return own - across - self.covariances(3 * end + a, 3 * start + b)

        return ellipses(of_differences(0, 0), of_differences(1, 1), of_differences(0, 1))

    def difference_covariance(self, start: int, end: int) -> Floats:
        """Return the 3 × 3 covariance of `end` minus `start`, for any two points.

        An axis is NaN if one of them lacks it, or if they lie in parts that move separately.
        """
        design, datum = self.solution.design, self.solution.datum
        slots = 3 * np.array([[start], [end]]) + np.arange(3)
        columns, known = design.column[slots], design.used[slots].all(axis=0)
        signs = np.zeros((len(design.unknowns) + 1, 3))  # The last row takes the fixed slots.
        signs[columns[0], np.arange(3)] -= 1
        signs[columns[1], np.arange(3)] += 1
        signs = signs[:-1]
        if datum is not None:
            parts = datum.parts
            for axes in (PLAN, HEIGHT):
                links = find_links(self.solution.network, axes)
                floating = links.floating[[start, end]].any()
                known[axes] &= links.part[start] == links.part[end] or not floating
            signs -= datum.chosen[:, None] * parts.times(self.g, parts.cross(self.g, signs))
        covariance = signs.T @ self.solution.factor.solve(signs)
        return np.where(known & known[:, None], covariance, np.nan)

    def _datum_share(self, i: Ints, j: Ints) -> Floats | float:
        if not self.g.size:
            return 0.0
        return np.asarray((self.g[i] * self.w[j] + self.w[i] * self.g[j]).sum(axis=1))


def precision_of(solution: Solution) -> Precision:
    """Prepare the S-transformation, if the network is free."""
    datum = solution.datum
    if datum is None:
        nothing = np.empty((len(solution.design.unknowns), 0))
        return Precision(solution, nothing, nothing, nothing)
    parts, motions = datum.parts, datum.motions(solution.state)
    g = parts.times(motions, parts.orthonormalising(motions, datum.chosen))
    sg = datum.chosen[:, None] * g
    u = solution.factor.solve(sg)
    return Precision(solution, g, u, u - parts.times(g, parts.cross(sg, u)) / 2)
