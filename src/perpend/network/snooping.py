"""Iterated data snooping: name the likeliest blunder, allow for it, and test the rest again.

A hypothesis is a vector h: how a unit error in one observation, or in one fixed coordinate,
changes the observations. The residuals respond by −d, and its test and size are

    d = h − AQAᵀPh,  w = dᵀPv / √(dᵀPd),  size = −dᵀPv / dᵀPd.

Allowing for it takes d out of the residuals, as a Gram–Schmidt step, for the price of one solve.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from perpend import progress
from perpend.arrays import Floats, Ints
from perpend.errors import InputError
from perpend.linear.distributions import chi_square_critical, chi_square_tail
from perpend.network.equations import by_kind
from perpend.network.model import Network, Role
from perpend.network.precision import precision_of
from perpend.network.reliability import LEAST_CHECKED, Criteria, Reliability, reliability_of
from perpend.network.solve import Solution, solve
from perpend.network.weights import loosened, sum_of_squares, weight_diagonal, weighted

MOST_SUSPECTS = 30
# A blunder looks like a common slip if it is within this many deviations of it.
HINT_DEVIATIONS = 4.0
# The kinds whose sign can be booked the wrong way round.
SIGNED = by_kind(lambda equation: equation.linear)
# Fixed coordinates cost a solve each, so a round tests only this many, the likeliest ones.
_MOST_FIXED_TESTED = 12
# Pope's test is blind in a small network. A w of this many critical values is a blunder anyway.
_BEYOND_DOUBT = 5.0
# From this w on, a blunder bends a plane network enough to spoil the linearisation.
_GROSS = 100.0
# If what remains fails the χ² test this badly, the a priori deviations cannot be believed.
_UNBELIEVABLE = 1e-3
# Two tests whose squared correlation is this near 1 are the same test.
_SAME_TEST = 1 - 1e-6
_LEFT_OUT = 1e9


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


@dataclass(frozen=True)
class Snooping:
    """The suspects in the order found, and σ̂₀/σ₀ without them. `complete` unless there are more."""

    suspects: tuple[Suspect, ...]
    remaining_ratio: float
    complete: bool


class _Search:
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

    def jointly(self, suspects: list[Suspect]) -> list[Suspect]:
        """Estimate the sizes of the first `suspects` together. Drop those that others explain."""
        if len(suspects) < 2:
            return suspects
        weights, taken = self.solution.weights, self.taken[: len(suspects)]
        pulled = (weighted(weights, self.vector(hypothesis)) for hypothesis, _ in taken)
        effects = np.array([[d @ ph for _, d in taken] for ph in pulled]).T
        w = np.array([suspect.w for suspect in suspects])
        kept = list(range(len(suspects)))
        while True:
            inverse = np.linalg.pinv(effects[:, kept])
            sizes, deviations = -inverse @ w, np.linalg.norm(inverse, axis=1)
            strengths = np.abs(sizes) / deviations
            if strengths.min() >= min(2.0, np.abs(w).min() / 2):
                return [
                    replace(suspects[k], size=float(size), deviation=float(deviation))
                    for k, size, deviation in zip(kept, sizes, deviations, strict=True)
                ]
            del kept[strengths.argmin()]


def snoop(solution: Solution, reliability: Reliability, criteria: Criteria) -> Snooping:
    """Search for blunders in observations and fixed coordinates. Nothing is changed."""
    tests, margin = reliability.tests, float(chi_square_critical(1 - criteria.level, 1))
    limit = criteria.normal_limit(tests) * (1.0 if criteria.sigma_known else _BEYOND_DOUBT)
    search = _Search(solution, reliability, solution.dof)
    gross: list[Suspect] = []
    found: list[Suspect] = []
    complete = True
    while search.dof > 0:
        hypotheses, w = search.tests()
        largest = np.abs(w).max(initial=0.0)
        # In exact data, or what a huge blunder leaves of it, the residuals are rounding.
        noise = max(1e-3, 1e-7 * abs(found[0].w) if found else 0.0)
        by_pope = criteria.tau_limit(tests, search.dof) * np.sqrt(search.squares / search.dof)
        if not (largest > limit or (not criteria.sigma_known and largest > max(by_pope, noise))):
            break
        if len(gross) + len(found) == MOST_SUSPECTS:
            complete = False
            break
        progress.report("Looking for blunders", len(gross) + len(found))
        likeliest = search.likeliest(hypotheses, w)
        bent = largest > _GROSS and not solution.design.linear and not found
        if bent and (again := _without_gross(search, likeliest, hypotheses, w)):
            search = again[0]
            gross.append(again[1])
        else:
            found.append(search.take(likeliest, hypotheses, w, margin))
    return _concluded(search, gross, found, criteria, tests, complete)


def _concluded(
    search: _Search,
    gross: list[Suspect],
    found: list[Suspect],
    criteria: Criteria,
    tests: int,
    complete: bool,
) -> Snooping:
    """Keep only what Pope's test confirms, if the a priori deviations are plainly too small."""
    suspects, squares, dof = gross + found, search.squares, search.dof
    few = max(3, (dof + len(suspects)) // 4)
    rejected = criteria.sigma_known and chi_square_tail(squares, dof) < _UNBELIEVABLE
    if rejected or not complete or len(suspects) > few:
        # A later success vouches for the earlier suspects, which were hiding each other.
        confirmed = [abs(each.tau) > criteria.tau_limit(tests, each.dof) for each in suspects[:few]]
        count = int(np.flatnonzero([True, *confirmed])[-1])
        if count < len(suspects):
            squares, dof, complete = suspects[count].squares, suspects[count].dof, True
        gross, found = gross[:count], found[: max(count - len(gross), 0)]
    ratio = float(np.sqrt(squares / dof)) if dof else np.nan
    return Snooping((*gross, *search.jointly(found)), ratio, complete)


def _without_gross(
    search: _Search, likeliest: int, hypotheses: Ints, w: Floats
) -> tuple[_Search, Suspect] | None:
    """Adjust again without a gross blunder, and return the new search with that suspect.

    In a bent network the largest w may be innocent, so the observation that fitted the
    approximate coordinates worst is tried too.
    """
    solution = search.solution
    misfits = np.abs(solution.design.evaluate(solution.start)[0])
    misfits *= search.variance > search.least
    worst_at_start = int((misfits / solution.network.observations.sigma).argmax())
    start, trials = solution.design.coordinates(solution.start), {}
    for hypothesis in dict.fromkeys((likeliest, worst_at_start)):
        if trial := released(solution.network, start, hypothesis):
            trials[hypothesis] = trial
    if not trials:
        return None
    best = min(trials, key=lambda each: round(trials[each].sum_of_squares, 3))
    # The margin means nothing in a bent network, so only equal tests are rivals.
    suspect, trial = search.take(best, hypotheses, w, margin=-np.inf), trials[best]
    size, gain = blunder_in(trial, best), max(suspect.squares - trial.sum_of_squares, 0.0) ** 0.5
    following = _Search(trial, reliability_of(precision_of(trial)), search.dof)
    return following, replace(suspect, size=size, w=-float(np.copysign(gain, size)))


def released(network: Network, coordinates: Floats, hypothesis: int) -> Solution | None:
    """Adjust with one observation weightless, or one fixed coordinate free, if that can be done."""
    count = len(network.observations)
    if hypothesis < count:
        network = loosened(network, np.where(np.arange(count) == hypothesis, _LEFT_OUT, 1.0))
    else:
        roles = network.points.roles.copy()
        roles.flat[hypothesis - count] = Role.FREE
        network = replace(network, points=replace(network.points, roles=roles))
    try:
        return solve(network, coordinates)
    except InputError:
        return None


def blunder_in(trial: Solution, hypothesis: int) -> float:
    """Return the given value less the one that the rest say, once it has been `released`."""
    slot = hypothesis - len(trial.residual)
    return float(-trial.residual[hypothesis] if slot < 0 else (trial.start - trial.state)[slot])
