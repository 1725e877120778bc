"""Tests for blunders in one linearisation, as suspects are allowed for and released again.

A hypothesis is a vector h: how a unit error in one observation, or in one fixed coordinate,
changes the observations. The residuals respond by −d, and its test and size are

    d = h − AQAᵀPh,  w = dᵀPv / √(dᵀPd),  size = −dᵀPv / dᵀPd.

Allowing for it takes d out of the residuals, as a Gram–Schmidt step, for the price of one solve.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from perpend.arrays import Floats, Ints
from perpend.network.equations import by_kind
from perpend.network.reliability import LEAST_CHECKED, Reliability
from perpend.network.solve import Solution
from perpend.network.weights import sum_of_squares, weight_diagonal, weighted

# A blunder looks like a common slip if it is within this many deviations of it.
HINT_DEVIATIONS = 4.0
# The kinds whose sign can be booked the wrong way round.
SIGNED = by_kind(lambda equation: equation.linear)
# Fixed coordinates cost a solve each, so a round tests only this many, the likeliest ones.
_MOST_FIXED_TESTED = 12
# Two tests whose squared correlation is this near 1 are the same test.
_SAME_TEST = 1 - 1e-6


@dataclass(frozen=True)
class Suspect:
    """A likely blunder of `size` ± `deviation` (a priori) in one hypothesis.

    Hypotheses are numbered: the observations first, then the slots of the state. `w` is its test
    when it was found, among `dof` degrees of freedom and a remaining vᵀPv of `squares`. The data
    fit nearly as well with the blunder in one of the `rivals`.
    """

    hypothesis: int
    size: float
    deviation: float
    w: float
    dof: int
    squares: float
    rivals: Ints

    @property
    def tau(self) -> float:
        """The test on the estimated scale."""
        return self.w / float(np.sqrt(self.squares / self.dof))


class Search:
    """The residuals and test variances of one linearisation, as hypotheses are allowed for."""

    def __init__(self, solution: Solution, reliability: Reliability, dof: int) -> None:
        design = solution.design
        self.solution, self.dof = solution, dof
        self.count = len(solution.residual)
        self.residual = solution.residual.copy()
        self.variance = reliability.test_variance.copy()
        self.least = LEAST_CHECKED * weight_diagonal(solution.weights)
        self.fixed: csr_array = -design.by_fixed(design.evaluate(solution.state)[1])
        self.taken: list[tuple[int, Floats]] = []  # Hypotheses, and their d with dᵀPd = 1.
        self.fixed_responses: dict[int, Floats] = {}

    @property
    def squares(self) -> float:
        return sum_of_squares(self.solution.weights, self.residual)

    def vector(self, hypothesis: int) -> Floats:
        """Return h."""
        if hypothesis >= self.count:
            row = np.searchsorted(self.solution.design.fixed, hypothesis - self.count)
            return np.asarray(self.fixed[[row]].toarray()[0])
        unit = np.zeros(self.count)
        unit[hypothesis] = 1.0
        return unit

    def response(self, hypothesis: int) -> Floats:
        """Return d, less what the hypotheses already taken explain."""
        solution, h = self.solution, self.vector(hypothesis)
        pulled = solution.factor.solve(solution.matrix.T @ weighted(solution.weights, h))
        d: Floats = h - solution.matrix @ pulled
        for _, earlier in self.taken:
            d -= earlier * (earlier @ weighted(solution.weights, d))
        return d

    def tests(self) -> tuple[Ints, Floats]:
        """Return the hypotheses that can be tested, and their w."""
        weights = self.solution.weights
        pulls = weighted(weights, self.residual)
        rows = np.flatnonzero(self.variance > self.least)
        responses = self._fixed_responses(pulls)
        fixed_w = [d @ pulls / np.sqrt(sum_of_squares(weights, d)) for d in responses.values()]
        hypotheses = np.append(rows, np.array(list(responses), np.intp))
        return hypotheses, np.append(pulls[rows] / np.sqrt(self.variance[rows]), fixed_w)

    def _fixed_responses(self, pulls: Floats) -> dict[int, Floats]:
        """Keep d for the fixed coordinates that look worst if their residuals were independent."""
        squared, known = self.fixed.multiply(self.fixed), self.fixed_responses
        least = squared @ self.least
        rough = (self.fixed @ pulls) ** 2 / (squared @ np.fmax(self.variance, self.least) + 1e-300)
        self.fixed_responses = {}
        for row in np.argsort(-rough, kind="stable")[:_MOST_FIXED_TESTED]:
            hypothesis = self.count + int(self.solution.design.fixed[row])
            d = known[hypothesis] if hypothesis in known else self.response(hypothesis)
            if sum_of_squares(self.solution.weights, d) > least[row] > 0:
                self.fixed_responses[hypothesis] = d
        return self.fixed_responses

    def likeliest(self, hypotheses: Ints, w: Floats) -> int:
        """Return the hypothesis with the largest test.

        Of equals, the likeliest is one that a reversed sign explains, and then the one that needs
        the fewest of its own deviations: in a line, the longest section.
        """
        equal = np.abs(w) >= np.abs(w).max() * _SAME_TEST
        observed = equal & (hypotheses < self.count)
        rows, observations = hypotheses[observed], self.solution.network.observations
        values = np.where(SIGNED[observations.kind[rows]], observations.value[rows], np.nan)
        unexplained = np.abs(w[observed] + 2 * values * np.sqrt(self.variance[rows]))
        reversed_sign = unexplained < np.minimum(HINT_DEVIATIONS, np.abs(w[observed]) / 4)
        redundancy = np.round(self.variance[rows] * observations.sigma[rows] ** 2, 6)
        ranked = rows[np.lexsort((-redundancy, ~reversed_sign))]
        return int(np.append(ranked, hypotheses[equal])[0])

    def take(self, hypothesis: int, hypotheses: Ints, w: Floats, margin: float) -> Suspect:
        """Allow for a blunder. A rival's w² is within `margin` variances of its own."""
        weights, squares, d = self.solution.weights, self.squares, self.response(hypothesis)
        length = float(np.sqrt(sum_of_squares(weights, d)))
        d /= length
        pulls = weighted(weights, d)
        own = float(pulls @ self.residual)
        rows = hypotheses[hypotheses < self.count]
        likeness = np.append(
            pulls[rows] ** 2 / self.variance[rows],
            [(e @ pulls) ** 2 / sum_of_squares(weights, e) for e in self.fixed_responses.values()],
        )
        self.residual -= own * d
        self.variance -= pulls * pulls
        for response in self.fixed_responses.values():
            response -= d * (response @ pulls)
        self.taken.append((hypothesis, d))
        self.dof -= 1

        variance = self.squares / self.dof if self.dof else 1.0
        others = hypotheses != hypothesis
        as_likely = (likeness > 0.5) & (own**2 - w**2 < margin * variance)
        rival = others & (as_likely | (likeness > _SAME_TEST))
        return Suspect(
            hypothesis, -own / length, 1 / length, own, self.dof + 1, squares,
            hypotheses[rival],
        )  # fmt: skip

    def release(self, hypothesis: int) -> None:
        """Stop allowing for a blunder. Givens rotations turn its d past the later ones."""
        weights = self.solution.weights
        at = [each for each, _ in self.taken].index(hypothesis)
        d = self.taken.pop(at)[1]
        for k, (later, e) in enumerate(self.taken[at:], at):
            pulled = weighted(weights, self.vector(later))
            a, b = (each @ pulled / np.hypot(d @ pulled, e @ pulled) for each in (d, e))
            self.taken[k], d = (later, a * d + b * e), b * d - a * e
        pulls = weighted(weights, d)
        self.residual += d * (pulls @ self.solution.residual)
        self.variance += pulls * pulls
        for fixed, response in self.fixed_responses.items():
            response += d * (pulls @ self.vector(fixed))
        self.dof += 1

    def estimates(self) -> dict[int, tuple[float, float]]:
        """Return the size and its deviation for each hypothesis taken, estimated together."""
        if not self.taken:
            return {}
        hypotheses, weights = [each for each, _ in self.taken], self.solution.weights
        pulls = np.array([weighted(weights, d) for _, d in self.taken])
        effects = [
            pulls[:, each] if each < self.count else pulls @ self.vector(each)
            for each in hypotheses
        ]
        inverse = np.linalg.pinv(np.transpose(effects))
        sizes = -inverse @ (pulls @ self.solution.residual)
        both = zip(sizes.tolist(), np.linalg.norm(inverse, axis=1).tolist(), strict=True)
        return dict(zip(hypotheses, both, strict=True))
