"""What to try when Gauss–Newton gets stuck, or ends far from any good fit.

The approximate coordinates may be at fault, and then computed ones do better. The axes may be
swapped. Or one value is so wrong that no least-squares solution exists: points collapse onto each
other to accommodate it.
"""

from dataclasses import dataclass, replace

import numpy as np

from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.network.design import Design
from perpend.network.hypotheses import Suspect
from perpend.network.links import PLAN, find_links
from perpend.network.model import NO_POINT, Frame, Network, Role
from perpend.network.precision import precision_of
from perpend.network.snooping import blunder_in, released
from perpend.network.solve import Solution, StuckError, solve

# From this σ̂₀/σ₀ on, the iteration may have ended in a wrong minimum, with a point folded over.
POOR_FIT = 30.0
# The mirror image is the true one if it leaves less than this share of the misfits.
_MIRRORED = 0.1
_OBSERVATIONS_TRIED = 3
# Trials whose vᵀPv differ by less than this fit equally well.
_EQUALLY_GOOD = 4.0


@dataclass(frozen=True)
class Attempt:
    """A `solution` of `network`; or, if there is an `obstacle`, of the network without it."""

    network: Network
    solution: Solution
    remarks: tuple[str, ...] = ()
    obstacle: Suspect | None = None


def solve_persistently(network: Network, coordinates: Floats) -> Attempt:
    """Solve from `coordinates`, and if that goes badly, look for the cause."""
    try:
        solution = solve(network, coordinates)
    except StuckError:
        _check_handedness(network, coordinates)
        if attempt := _afresh(network, coordinates) or _past_obstacle(network, coordinates):
            return attempt
        raise
    if solution.design.linear or _fits(solution):
        return Attempt(network, solution)
    from perpend.network.approximate import is_confirmed

    if not is_confirmed(network, coordinates):
        _check_handedness(network, coordinates)
        attempt = _afresh(network, coordinates)
        if attempt and attempt.solution.sum_of_squares < solution.sum_of_squares / 2:
            return attempt
    return Attempt(network, solution)


def _fits(solution: Solution) -> bool:
    return solution.sum_of_squares <= POOR_FIT**2 * max(solution.dof, 1)


def _misfits(network: Network, coordinates: Floats) -> Floats:
    """Return how many deviations each observation is from `coordinates`."""
    design = Design(network)
    return np.abs(design.evaluate(design.first_state(coordinates))[0]) / network.observations.sigma


def _check_handedness(network: Network, coordinates: Floats) -> None:
    """Refuse angles that suit the mirror image of the coordinates.

    A fresh start could otherwise succeed, with the whole network mirrored in two fixed points.
    """
    from perpend.network.approximate import approximate

    # Without its two worst misfits, so that one blunder is no evidence.
    least = _MIRRORED * np.linalg.norm(np.sort(_misfits(network, coordinates))[:-2])
    frame = network.frame
    swapped, reversed_ = (
        Frame(frame.axes[::-1], frame.clockwise),
        Frame(frame.axes, not frame.clockwise),
    )
    for other in (swapped, reversed_):
        mirrored = replace(network, frame=other)
        found = approximate(mirrored).coordinates
        misfits = _misfits(mirrored, np.where(np.isnan(found), coordinates, found))
        if np.linalg.norm(misfits) < least:
            turn = "clockwise" if reversed_.clockwise else "counterclockwise"
            raise InputError(
                "The angles fit the mirror image of the given coordinates. Either x and y are "
                f"swapped (set axes to {swapped.axes}), or the angles turn the other way (set "
                f"angles to {turn}). In a gama file, change axes-xy or angles."
            )


def _afresh(network: Network, coordinates: Floats) -> Attempt | None:
    """Solve without the given approximate coordinates, unless the datum rests on them."""
    from perpend.network.approximate import approximate

    points = network.points
    forgotten = (points.roles != Role.FIXED) & ~np.isnan(points.coordinates)
    if not forgotten.any() or find_links(network, PLAN).held.sum() < 2:
        return None
    bare = replace(points, coordinates=np.where(forgotten, np.nan, points.coordinates))
    found = approximate(replace(network, points=bare)).coordinates
    try:
        solution = solve(network, np.where(np.isnan(found), coordinates, found))
    except InputError:
        return None
    if solution.defect:
        return None
    off = np.sqrt(np.nansum((solution.coordinates - coordinates) ** 2, axis=1))
    remark = (
        "The approximate coordinates led to no good solution, so computed ones were used. "
        f"Those of {points.names[off.argmax()]} were furthest off, by {off.max():,.1f} m."
    )
    return Attempt(network, solution, (remark,))


def _past_obstacle(network: Network, coordinates: Floats) -> Attempt | None:
    """Find one observation or fixed coordinate without which the rest fit well."""
    observations, design = network.observations, Design(network)
    worst = np.argsort(-_misfits(network, coordinates), kind="stable")[:_OBSERVATIONS_TRIED]
    ends = np.append(observations.start[worst], observations.end[worst])
    fixed = design.fixed[np.isin(design.fixed // 3, ends[ends != NO_POINT])]
    trials = {}
    for hypothesis in np.append(worst, len(observations) + fixed).tolist():
        if (trial := released(network, coordinates, hypothesis)) and _fits(trial):
            trials[hypothesis] = trial
    if not trials:
        return None
    least = min(trial.sum_of_squares for trial in trials.values())
    best, *rivals = (
        h for h, trial in trials.items() if trial.sum_of_squares < least + _EQUALLY_GOOD
    )
    size, others = blunder_in(trials[best], best), np.array(rivals, np.intp)
    if best < len(observations):
        deviation = float(observations.sigma[best])
    else:
        deviation = float(
            precision_of(trials[best]).deviations(np.array([best]) - len(observations))[0]
        )
    w = -size / deviation
    obstacle = Suspect(best, size, deviation, w, trials[best].dof, w * w + least, others)
    return Attempt(network, trials[best], obstacle=obstacle)
