"""Iterated data snooping: name the likeliest blunder, allow for it, and test the rest again."""

from dataclasses import dataclass, replace

import numpy as np

from perpend import progress
from perpend.arrays import Floats, Ints
from perpend.errors import InputError
from perpend.linear.distributions import chi_square_critical, chi_square_tail
from perpend.linear.sparse_pattern import Pattern
from perpend.network.hypotheses import Search, Suspect
from perpend.network.model import SMALL_UNIT_SIZES, Network, Observations, Role
from perpend.network.precision import precision_of
from perpend.network.reliability import Criteria, Reliability, reliability_of
from perpend.network.solve import Solution, solve
from perpend.network.weights import loosened

MOST_SUSPECTS = 30
# Pope's test is blind in a small network. A w of this many critical values is a blunder anyway.
_BEYOND_DOUBT = 5.0
# From this w on, a blunder bends a plane network enough to spoil the linearisation.
_GROSS = 100.0
# If what remains fails the χ² test this badly, the a priori deviations cannot be believed.
_UNBELIEVABLE = 1e-3
# A suspect is tried again if the later ones make its size this much less certain.
_ENTANGLED = 1.0001
_RIVALS_TRIED = 3
_VALUES_INSPECTED = 100
_LEFT_OUT = 1e9


@dataclass(frozen=True)
class Snooping:
    """The suspects in the order found, and σ̂₀/σ₀ without them. `complete` unless there are more."""

    suspects: tuple[Suspect, ...]
    remaining_ratio: float
    complete: bool


@dataclass(frozen=True)
class _Rule:
    """When the largest of so many `tests` is a blunder. See `_rounding` for the third field."""

    criteria: Criteria
    tests: int
    rounding: float

    @property
    def margin(self) -> float:
        """The lead in w² by which a likelihood ratio prefers one hypothesis to another."""
        return float(chi_square_critical(1 - self.criteria.level, 1))

    def accuses(self, search: Search, w: Floats, found: list[Suspect]) -> bool:
        largest, limit = np.abs(w).max(initial=0.0), self.criteria.normal_limit(self.tests)
        if self.criteria.sigma_known:
            return bool(largest > limit)
        # Rounded values can close exactly, which says nothing of how precise they are.
        rounding = self.rounding * self.criteria.student_limit(self.tests, search.dof)
        noise = max(1e-3, 1e-7 * abs(found[0].w) if found else 0.0)  # That of the arithmetic.
        tau = self.criteria.tau_limit(self.tests, search.dof)
        by_pope = tau * np.sqrt(search.squares / search.dof)
        return bool(largest > _BEYOND_DOUBT * limit or largest > max(by_pope, rounding, noise))


def _rounding(observations: Observations) -> float:
    """Return the error of rounding the values as they were written, in a priori deviations."""
    some = observations.take(np.arange(min(len(observations), _VALUES_INSPECTED)))
    size = SMALL_UNIT_SIZES[some.unit]
    for step in (size, size / 10, size / 100):
        if np.allclose(some.value / step, np.rint(some.value / step), rtol=0, atol=1e-3):
            return float(np.median(step / some.sigma) / np.sqrt(12))
    return 0.0


def snoop(solution: Solution, reliability: Reliability, criteria: Criteria) -> Snooping:
    """Search for blunders in observations and fixed coordinates. Nothing is changed."""
    rule = _Rule(criteria, reliability.tests, _rounding(solution.network.observations))
    search = Search(solution, reliability, solution.dof)
    gross: list[Suspect] = []
    found: list[Suspect] = []
    complete = True
    while search.dof > 0:
        hypotheses, w = search.tests()
        if not rule.accuses(search, w, found):
            break
        if len(gross) + len(found) == MOST_SUSPECTS:
            complete = False
            break
        progress.report("Looking for blunders", len(gross) + len(found))
        likeliest = search.likeliest(hypotheses, w)
        bent = np.abs(w).max() > _GROSS and not solution.design.linear and not found
        if bent and (again := _without_gross(search, likeliest, hypotheses, w)):
            search = again[0]
            gross.append(again[1])
        else:
            found.append(search.take(likeliest, hypotheses, w, rule.margin))

    suspects = gross + found
    count = _believable(search, suspects, rule, complete=complete)
    while found and len(gross) + len(found) > count:
        search.release(found.pop().hypothesis)
    kept = (*gross[:count], *_reviewed(search, found, rule))
    rest = gross[count] if count < len(gross) else search
    ratio = float(np.sqrt(rest.squares / rest.dof)) if rest.dof else np.nan
    return Snooping(kept, ratio, complete or count < len(suspects))


def _believable(search: Search, suspects: list[Suspect], rule: _Rule, *, complete: bool) -> int:
    """Count the suspects to keep. If the deviations are plainly too small, Pope's test decides."""
    criteria, few = rule.criteria, max(3, (search.dof + len(suspects)) // 4)
    rejected = criteria.sigma_known and chi_square_tail(search.squares, search.dof) < _UNBELIEVABLE
    if complete and not rejected and len(suspects) <= few:
        return len(suspects)
    # A later success vouches for the earlier suspects, which were hiding each other.
    confirmed = [abs(each.tau) > criteria.tau_limit(rule.tests, each.dof) for each in suspects]
    return int(np.flatnonzero([True, *confirmed[:few]])[-1])


def _reviewed(search: Search, found: list[Suspect], rule: _Rule) -> list[Suspect]:
    """Try each suspect again with the others allowed for, and estimate their sizes together.

    Blunders that lie close together can mimic one in a sound observation, which is then found
    first. Here it is cleared, or gives way to a likelier one, or learns of further rivals.
    """
    estimates, kept = search.estimates(), {each.hypothesis: each for each in found}
    for suspect in found:
        first = suspect.hypothesis
        if first not in kept or estimates[first][1] < _ENTANGLED * suspect.deviation:
            continue
        search.release(first)
        hypotheses, w = search.tests()
        if not rule.accuses(search, w, found):
            del kept[first]
            continue
        again = search.take(search.likeliest(hypotheses, w), hypotheses, w, rule.margin)
        for rival in np.setdiff1d(again.rivals, suspect.rivals)[:_RIVALS_TRIED].tolist():
            if simpler := _explaining_two(search, again.hypothesis, rival, rule):
                again, cleared = simpler
                kept = {key: each for key, each in kept.items() if each.hypothesis != cleared}
                break
        kept[first] = replace(suspect, rivals=again.rivals) if again.hypothesis == first else again
    estimates = search.estimates()
    return [
        replace(each, size=estimates[each.hypothesis][0], deviation=estimates[each.hypothesis][1])
        for each in kept.values()
    ]


def _explaining_two(
    search: Search, hypothesis: int, rival: int, rule: _Rule
) -> tuple[Suspect, int] | None:
    """Let `rival` replace `hypothesis` if that clears another suspect, and return those two."""

    def exchanged(old: int, new: int) -> Suspect:
        search.release(old)
        return search.take(new, *search.tests(), rule.margin)

    exchanged(hypothesis, rival)
    strengths = {each: (size / sigma) ** 2 for each, (size, sigma) in search.estimates().items()}
    weakest = min(strengths, key=strengths.__getitem__)
    scale = 1.0 if rule.criteria.sigma_known else search.squares / max(search.dof, 1)
    if weakest == rival or strengths[weakest] > rule.criteria.normal_limit(rule.tests) ** 2 * scale:
        exchanged(rival, hypothesis)
        return None
    search.release(weakest)
    return exchanged(rival, rival), weakest


def _without_gross(
    search: Search, likeliest: int, hypotheses: Ints, w: Floats
) -> tuple[Search, Suspect] | None:
    """Adjust again without a gross blunder, and return the new search with that suspect.

    In a bent network the largest w may be innocent. Unless the approximate coordinates speak
    against it too, the observation that fitted them worst is tried as well.
    """
    solution = search.solution
    misfits = np.abs(solution.design.evaluate(solution.start)[0])
    misfits *= (search.variance > search.least) / solution.network.observations.sigma
    tried = [likeliest]
    if likeliest >= len(misfits) or misfits[likeliest] < np.abs(w).max():
        tried.append(int(misfits.argmax()))
    start, trials = solution.design.coordinates(solution.start), {}
    for hypothesis in dict.fromkeys(tried):
        if trial := released(solution.network, start, hypothesis, solution.factor.pattern):
            trials[hypothesis] = trial
    if not trials:
        return None
    best = min(trials, key=lambda each: round(trials[each].sum_of_squares, 3))
    # The margin means nothing in a bent network, so only equal tests are rivals.
    suspect, trial = search.take(best, hypotheses, w, margin=-np.inf), trials[best]
    size, gain = blunder_in(trial, best), max(suspect.squares - trial.sum_of_squares, 0.0) ** 0.5
    following = Search(trial, reliability_of(precision_of(trial)), search.dof)
    return following, replace(suspect, size=size, w=-float(np.copysign(gain, size)))


def released(
    network: Network, coordinates: Floats, hypothesis: int, pattern: Pattern | None = None
) -> Solution | None:
    """Adjust with one observation weightless, or one fixed coordinate free, if that can be done."""
    count = len(network.observations)
    if hypothesis < count:
        network = loosened(network, np.where(np.arange(count) == hypothesis, _LEFT_OUT, 1.0))
    else:
        roles = network.points.roles.copy()
        roles.flat[hypothesis - count] = Role.FREE
        network, pattern = replace(network, points=replace(network.points, roles=roles)), None
    try:
        return solve(network, coordinates, pattern)
    except InputError:
        return None


def blunder_in(trial: Solution, hypothesis: int) -> float:
    """Return the given value less the one that the rest say, once it has been `released`."""
    slot = hypothesis - len(trial.residual)
    return float(-trial.residual[hypothesis] if slot < 0 else (trial.start - trial.state)[slot])
