"""What an adjustment tells its reader: one verdict, and notes with the most important first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from perpend.api.adjust.suspects import capitalised, listed_subjects, subject_of, suspect_sentence
from perpend.api.adjust.tables import REASONS
from perpend.arrays import Bools, Floats, Ints
from perpend.linear.distributions import normal_tail
from perpend.network.adjustment import unused_points
from perpend.network.analysis import Analysis
from perpend.network.closures import DEVIATIONS_ALLOWED
from perpend.network.links import HEIGHT, PLAN, find_links, points_with, read_by
from perpend.network.model import Network, Role
from perpend.network.rescue import POOR_FIT
from perpend.network.reweighting import FAMILIES, components_of
from perpend.network.snooping import MOST_SUSPECTS, Snooping
from perpend.phrases import MOST_LISTED, agreeing, counted, listed, named

_MOST_SUSPECT_NOTES = 5
_MOST_LOOPS_NAMED = 3
# Two marks this close, in metres, are probably one mark under two names.
_SAME_SPOT = 0.01


def verdict(analysis: Analysis, failures: list[str], test_passed: bool | None) -> str:
    """Return the one sentence to read first. `failures` come from `closure_failures`."""
    solution, suspects = analysis.solution, analysis.snooping.suspects
    if suspects:
        return _blunder_verdict(solution.network, analysis.snooping)
    if test_passed is False and analysis.ratio > POOR_FIT:
        return "The observations do not fit together, and no few blunders explain it."
    concerns = list(_concerns(analysis, failures, test_passed))
    if analysis.planned:
        opening, joint = "Nothing is measured yet, so these deviations are predictions", ";"
    elif not solution.dof:
        opening, joint = "No observation is redundant, so the network checks nothing", ";"
    else:
        opening, joint = "No blunder stands out" if concerns else "No blunder was found", ", but"
    return f"{opening}{joint} {listed(concerns)}." if concerns else f"{opening}."


def _blunder_verdict(network: Network, snooping: Snooping) -> str:
    """Name the likeliest blunder, and with it all that the data cannot tell from it."""
    count, first = len(snooping.suspects), snooping.suspects[0]
    more = "" if snooping.complete else "more than "
    opening = "There is probably a blunder"
    if count > 1:
        opening = f"There are probably {more}{count} blunders"
    if not len(first.rivals):
        phrase = subject_of(network, first.hypothesis).phrase
        return f"{opening}: check {phrase}{' first' if count > 1 else ''}."
    places = listed_subjects(network, np.sort(np.append(first.rivals, first.hypothesis)))
    return (
        f"{opening}{', the likeliest' if count > 1 else ''} in one of these, which the data "
        f"cannot tell apart: {places}."
    )


def _concerns(analysis: Analysis, failures: list[str], test_passed: bool | None) -> Iterator[str]:
    outcome = analysis.outcome
    if lost := int((outcome.undetermined | outcome.unplaced).any(axis=1).sum()):
        yield f"{counted(lost, 'point')} could not be determined"
    if len(outcome.mirrored):
        yield f"{counted(len(outcome.mirrored), 'point')} could lie elsewhere"
    yield from failures
    if test_passed is False:
        size = "larger" if analysis.ratio > 1 else "smaller"
        yield f"the residuals are {size} than the a priori deviations predict"


def closure_failures(loops: pd.DataFrame, lines: pd.DataFrame, k: float | None) -> Iterator[str]:
    """Count the lines that fail, and the loops unless chance explains that many."""
    if failed := _failures(lines):
        yield counted(failed, "line misses its typed height", "lines miss their typed heights")
    expected = _by_chance(loops, k)
    if (failed := _failures(loops)) > expected + 3 * expected**0.5:
        yield f"{counted(failed, 'loop fails', 'loops fail')} the tolerance"


def _by_chance(loops: pd.DataFrame, k: float | None) -> int:
    """Return how many sound loops would fail the default tolerance. A given `k` is a rule."""
    return round(2 * normal_tail(DEVIATIONS_ALLOWED) * len(loops)) if k is None else 0


def _failures(table: pd.DataFrame) -> int:
    return int((~table["passed"].astype("boolean")).sum()) if len(table) else 0


def blunder_notes(analysis: Analysis) -> Iterator[str]:
    """Name the suspects, and say what became of them."""
    snooping = analysis.snooping
    for suspect in snooping.suspects[:_MOST_SUSPECT_NOTES]:
        yield suspect_sentence(analysis.solution.network, suspect, snooping.remaining_ratio)
    if not snooping.complete:
        yield f"The search for blunders stopped at {MOST_SUSPECTS} suspects, and there are more."
    if analysis.robust_weights is not None:
        weakened = analysis.solution.network.observations.ids[analysis.robust_weights < 0.5]
        if len(weakened):
            yield f"Reweighting took most of the weight from {named('observation', weakened)}."
    elif snooping.suspects:
        sigma0 = snooping.remaining_ratio * analysis.solution.network.sigma0
        effect = "" if np.isnan(sigma0) else f"; without that, σ̂₀ would be {sigma0:.3g}"
        doubted = np.concatenate([np.append(s.rivals, s.hypothesis) for s in snooping.suspects])
        observed = doubted < len(analysis.solution.network.observations)
        note = f"These results still include what is suspected{effect}."
        if observed.any():
            note += " To leave an observation out, name its id under exclude."
        if not observed.all():
            note += " If a fixed point is wrong, correct it or stop fixing it."
        yield note


def lost_point_notes(analysis: Analysis) -> Iterator[str]:
    """Name the points that have no result, and why."""
    outcome = analysis.outcome
    points = outcome.given.points
    for marked, cause, remedy in (
        (outcome.undetermined, "The observations leave {} undetermined", "Add observations"),
        (outcome.unplaced, "No start could be found for {}, which may be undetermined",
         "Add observations, or give approximate coordinates"),
    ):  # fmt: skip
        for what, axes in (("position", PLAN), ("height", HEIGHT)):
            if len(names := points.names[points_with(marked[:, axes])]):
                subject = f"the {agreeing(names, what, what + 's')} of {listed(names)}"
                yield f"{cause.format(subject)}. {remedy}."
    yield from outcome.attempt.remarks
    if len(names := points.names[outcome.mirrored]):
        yield (
            f"Another place for {listed(names)}, such as a mirror image, fits the observations as "
            "well. One was chosen: give approximate coordinates to settle it."
        )
    if len(names := points.names[unused_points(outcome.given)]):
        yield (
            f"Observations need coordinates of {named('point', names)} that are neither fixed nor "
            "adjusted. Check the spelling, or declare them with fix or adj."
        )
    wanted = ~(points.roles == Role.FIXED).any(axis=1) & (points.roles != Role.UNUSED).any(axis=1)
    explained = (outcome.undetermined | outcome.unplaced | read_by(analysis.solution.network)).any(
        axis=1
    )
    if len(names := points.names[wanted & ~explained]):
        yield f"No usable observation reaches {named('point', names)}."


def loop_notes(loops: pd.DataFrame, k: float | None) -> Iterator[str]:
    """Name the first loops that fail, which come first in their table. `k` is the user's own."""
    if failed := _failures(loops):
        shown = loops.head(min(failed, _MOST_LOOPS_NAMED))
        parts = [
            f"{number} ({misclosure:+.1f} mm, where {tolerance:.1f} is allowed)"
            for number, misclosure, tolerance in zip(
                shown.index, shown["misclosure_mm"], shown["tolerance_mm"], strict=True
            )
        ]
        more = [f"{failed - len(parts):,} more"] if failed > len(parts) else []
        note = f"{named('Loop', parts + more)} {agreeing(parts, 'fails', 'fail')}."
        if by_chance := _by_chance(loops, k):
            note += f" Among {len(loops):,} sound loops, about {by_chance:,} would by chance."
        yield note
    if k is not None and (unmeasured := int(loops["length_km"].isna().sum())):
        yield f"k does not apply to {counted(unmeasured, 'loop')} of unknown length."


def scale_notes(analysis: Analysis, test_passed: bool | None) -> Iterator[str]:
    """Say if the residuals contradict the deviations, or the deviations were rescaled."""
    if test_passed is False and analysis.ratio > 1 and not analysis.snooping.suspects:
        if analysis.ratio > POOR_FIT:
            advice = (
                "Check the units of values and deviations, the point names and the fixed points."
            )
        elif analysis.criteria.sigma_known:
            advice = (
                "Those of the results are too optimistic: set sigma to aposteriori to scale them."
            )
        else:
            advice = "Those of the results are scaled to match."
        yield (
            f"The χ² test fails: the residuals are {analysis.ratio:,.2f} times what the a priori "
            f"deviations predict. {advice}"
        )
    if test_passed is False and analysis.ratio < 1 and not analysis.criteria.sigma_known:
        yield (
            f"The deviations are scaled down to {analysis.ratio:.2g} of the a priori ones, on "
            f"{counted(analysis.solution.dof, 'degree')} of freedom. Set sigma to apriori to keep "
            "those."
        )
    if analysis.factors is not None:
        families = components_of(analysis.solution, analysis.reliability).families
        parts = [f"{FAMILIES[each]} by {analysis.factors[each]:.2f}" for each in families]
        yield f"The deviations were multiplied to match the residuals: {listed(parts)}."


def dropped_notes(analysis: Analysis) -> Iterator[str]:
    """Name the observations that were not used, with their ends: an id alone is easily mistaken."""
    outcome = analysis.outcome
    for reason, words in REASONS.items():
        if len(rows := np.flatnonzero(outcome.reasons == reason)):
            subjects = listed_subjects(outcome.given, rows, MOST_LISTED)
            yield f"{capitalised(subjects)} {agreeing(rows, 'was', 'were')} left out: {words}."


def datum_notes(analysis: Analysis) -> Iterator[str]:
    """Say what gives a free network its place."""
    solution = analysis.solution
    if (datum := solution.datum) is None:
        return
    points, unknowns = solution.network.points, solution.design.unknowns
    moving = (datum.defects[datum.parts.of] > 0) & (unknowns < 3 * len(points))
    chosen = np.unique(unknowns[moving & (datum.chosen > 0)] // 3)
    every = len(chosen) == len(np.unique(unknowns[moving] // 3))
    parts = max(
        len(np.unique(links.part[links.floating]))
        for links in (find_links(solution.network, axes) for axes in (PLAN, HEIGHT))
    )
    subject = "The network is free"
    if parts > 1:
        subject = f"The network has {parts:,} unconnected free parts"
    elif len(solution.design.fixed):
        subject = "The fixed points leave the network partly free"
    yield (
        f"{subject} (datum defect {solution.defect:,}): its datum is the minimum norm over "
        f"{'all adjusted points' if every else named('point', points.names[chosen])}"
        f"{', in each part separately' if parts > 1 else ''}."
    )
    placing = unknowns[moving & (datum.placing > 0)]
    if not analysis.planned and np.isnan(points.coordinates.ravel()[placing]).any():
        yield (
            "Where no approximate value was given, the origin is arbitrary, and free heights "
            "average zero. Name a known point under fixed to get real values."
            if solution.design.linear
            else "Some datum points had no coordinates, so the datum rests on computed ones."
        )


def check_notes(analysis: Analysis) -> Iterator[str]:
    """Name the points that coincide, and the observations that nothing checks."""
    solution = analysis.solution
    names = solution.network.points.names
    if len(pairs := _coinciding(solution.coordinates)):
        yield (
            f"These points coincide to {_SAME_SPOT * 1000:.0f} mm, and may be one point under two "
            f"names: {listed([f'{names[a]} with {names[b]}' for a, b in pairs])}."
        )
    unchecked: Bools = ~analysis.reliability.checked
    if solution.dof and unchecked.any():
        ids = solution.network.observations.ids[unchecked]
        yield (
            f"Nothing checks {named('observation', ids)}: an error in "
            f"{agreeing(ids, 'it', 'one of them')} would go straight into the results."
        )


def _coinciding(coordinates: Floats) -> Ints:
    """Return pairs of points on one spot. Sorted along a skew line, they are nearly neighbours."""
    placed = np.flatnonzero(~np.isnan(coordinates[:, 0]))
    order = placed[np.argsort(coordinates[placed, :2] @ [np.cos(1.0), np.sin(1.0)])]
    pairs = np.concatenate([np.column_stack([order[:-lag], order[lag:]]) for lag in (1, 2, 3)])
    apart = np.nansum((coordinates[pairs[:, 0]] - coordinates[pairs[:, 1]]) ** 2, axis=1)
    return np.sort(pairs[apart < _SAME_SPOT**2], axis=1)
