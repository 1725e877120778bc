"""How well each observation is checked by the others, and the tests that follow.

The residuals have the covariance Qv = C − AQAᵀ. Baarda's test of observation i is

    wᵢ = (Pv)ᵢ / √Mᵢᵢ,  with M = P Qv P,

which for uncorrelated observations is the standardized residual vᵢ/√(Qv)ᵢᵢ.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from perpend.arrays import Bools, Floats
from perpend.linear import distributions
from perpend.linear.sparse import SparseFactor, refilled
from perpend.network.precision import Precision
from perpend.network.solve import Solution
from perpend.network.weights import weight_diagonal

# Rounding leaves up to 1e-8 in the redundancy of an unchecked observation at the end of a long
# traverse. At this much, a blunder would have to be 4,000 deviations to show.
LEAST_CHECKED = 1e-6
# A smallest detectable blunder is found with this probability.
POWER = 0.8
# Beyond this many correlated observations, one dense product beats looking up Q for each.
_LARGE_BLOCK = 40


@dataclass(frozen=True)
class Reliability:
    """For each observation: how it is checked, on the a priori scale.

    `leverage` is (AQAᵀ)ᵢᵢ/Cᵢᵢ and `redundancy` is (Qv P)ᵢᵢ; they sum to 1 without correlations.
    `test_variance` is Mᵢᵢ, NaN where nothing checks the observation. `pull` is the largest shift
    of one of its points' coordinates that a unit error causes. `tests` counts distinct tests.
    """

    leverage: Floats
    redundancy: Floats
    test_variance: Floats
    pull: Floats
    tests: int

    @property
    def checked(self) -> Bools:
        """Whether an error in the observation would show at all."""
        return ~np.isnan(self.test_variance)


def reliability_of(precision: Precision) -> Reliability:
    """Compute the reliability from the entries of Q that the factor holds."""
    solution = precision.solution
    matrix, weights, factor = solution.matrix, solution.weights, solution.factor
    diagonal = weight_diagonal(weights)
    images = factor.row_images(matrix)
    leverage = _row_sums(matrix, images * matrix.data) / solution.network.observations.sigma**2
    if isinstance(weights, np.ndarray):
        redundancy = testable = 1 - leverage
        pull = weights * _largest_shifts(precision, matrix, images)
    else:
        spread = weights @ matrix  # Row i of PA carries an error in observation i to the unknowns.
        images = _block_images(factor, spread, weights)
        redundancy = 1 - refilled(spread, images).multiply(matrix).sum(axis=1)
        testable = 1 - _row_sums(spread, images * spread.data) / diagonal
        pull = _largest_shifts(precision, spread, images)
    checked = testable > LEAST_CHECKED
    return Reliability(
        leverage=np.where(leverage < 1 - LEAST_CHECKED, leverage, 1.0),
        redundancy=np.where(checked, redundancy, 0.0),
        test_variance=np.where(checked, testable * diagonal, np.nan),
        pull=pull,
        tests=_distinct_tests(solution, checked),
    )


def _block_images(factor: SparseFactor, spread: csr_array, weights: csr_array) -> Floats:
    """Return `factor.row_images(spread)`. The rows of a large block share their part of Q."""
    places, images = refilled(spread, np.arange(spread.nnz)), np.empty(spread.nnz)
    large = np.diff(weights.indptr) > _LARGE_BLOCK
    images[places[~large].data] = factor.row_images(spread[~large])
    for first in np.unique(weights.indices[weights.indptr[:-1][large]]):
        rows = weights.indices[weights.indptr[first] : weights.indptr[first + 1]]
        at = places[rows].tocoo()
        columns, local = np.unique(at.col, return_inverse=True)
        dense = np.zeros((len(rows), len(columns)))
        dense[at.row, local] = spread.data[at.data]
        pairs = np.repeat(columns, len(columns)), np.tile(columns, len(columns))
        inverse = factor.inverse_entries(*pairs).reshape(len(columns), len(columns))
        images[at.data] = (dense @ inverse)[at.row, local]
    return images


def _row_sums(matrix: csr_array, entries: Floats) -> Floats:
    return np.asarray(refilled(matrix, entries) @ np.ones(matrix.shape[1]))


def _largest_shifts(precision: Precision, matrix: csr_array, images: Floats) -> Floats:
    """Return each row's largest |Qaᵀ| at its own coordinates, in the network's datum."""
    design, count = precision.solution.design, matrix.shape[0]
    rows = np.repeat(np.arange(count), np.diff(matrix.indptr))
    for motion, change in zip(precision.g.T, (matrix @ precision.u).T, strict=True):
        images = images - motion[matrix.indices] * change[rows]
    sizes = np.abs(images)
    if len(design.directions):
        sizes *= (design.unknowns < 3 * design.point_count)[matrix.indices]
    largest = np.zeros(count)
    np.maximum.at(largest, rows, sizes)
    return largest


def _distinct_tests(solution: Solution, checked: Bools) -> int:
    """Count the tests of observations and fixed coordinates, taking those in series once.

    Where just two checked observations depend on an unknown, AᵀPv = 0 makes their tests equal.
    """
    matrix, fixed = solution.matrix, solution.design.fixed
    readers = checked.astype(np.float64) @ refilled(matrix, np.abs(np.sign(matrix.data)))
    benchmarks = len(fixed) if len(np.unique(fixed // 3)) > 2 else 0
    return max(int(checked.sum() - (readers == 2).sum()) + benchmarks, solution.dof, 1)


@dataclass(frozen=True)
class Criteria:
    """Tests at confidence `level` for the whole network, on a known or an estimated scale."""

    level: float
    sigma_known: bool

    def normal_limit(self, tests: int) -> float:
        """Return Baarda's critical value."""
        return float(distributions.normal_critical(self._tail(tests)))

    def student_limit(self, tests: int, dof: int) -> float:
        """Return t, the critical value on the scale that the other observations estimate."""
        return float(distributions.t_critical(self._tail(tests), dof - 1))

    def tau_limit(self, tests: int, dof: int) -> float:
        """Return Pope's critical value τ = t√ν/√(ν − 1 + t²). It is NaN for ν < 2."""
        t = self.student_limit(tests, dof)
        return float(np.sqrt(dof / ((dof - 1) / t**2 + 1)))

    def limit(self, tests: int, dof: int) -> float:
        """Return the critical value of a standardized residual."""
        return self.normal_limit(tests) if self.sigma_known else self.tau_limit(tests, dof)

    def detectable(self, tests: int) -> float:
        """Return δ₀, the shift of w that the test finds with probability `POWER`."""
        return self.normal_limit(tests) + float(distributions.normal_critical(1 - POWER))

    def ratio_bounds(self, dof: int) -> tuple[float, float]:
        """Return the bounds on σ̂₀/σ₀ of the two-sided χ² test."""
        tails = np.array([1 + self.level, 1 - self.level]) / 2
        lower, upper = np.sqrt(distributions.chi_square_critical(tails, dof) / max(dof, 1))
        return float(lower), float(upper)

    def ellipse_factor(self, dof: int) -> float:
        """Return what turns a standard ellipse into one that holds the point with `level`.

        Its square is the quantile of χ²₂, or twice that of F₂,ν; both have closed forms.
        """
        chi_square = -2 * np.log1p(-self.level)
        return float(np.sqrt(chi_square if self.sigma_known else dof * np.expm1(chi_square / dof)))

    def _tail(self, tests: int) -> float:
        """Return one tail of a single test, such that all pass with `level` (Šidák)."""
        return float(-np.expm1(np.log(self.level) / tests) / 2)
