"""From a network as it was given to a solution, and a record of what could not be used."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.network.equations import by_kind
from perpend.network.links import (
    HEIGHT,
    PLAN,
    find_links,
    lone_directions,
    needing,
    points_with,
    read_by,
)
from perpend.network.model import Codes, Kind, Network, Role
from perpend.network.rescue import Attempt, solve_persistently
from perpend.network.solve import Solution, UndeterminedError
from perpend.phrases import listed

_LINEAR = by_kind(lambda equation: equation.linear)


class Reason(IntEnum):
    """Why an observation is left out."""

    NONE = 0
    EXCLUDED = 1
    UNMEASURED = 2
    UNUSED_POINT = 3
    LONE_DIRECTION = 4
    UNPLACED_POINT = 5
    UNDETERMINED_POINT = 6


@dataclass(frozen=True)
class Outcome:
    """The `attempt` at what could be used of the `given` network.

    `reasons` has a `Reason` for each given observation. `unplaced` and `undetermined` mark (n, 3)
    coordinates that were given up. For the `mirrored` points, another place fits as well.
    """

    given: Network
    attempt: Attempt
    reasons: Codes
    unplaced: Bools
    undetermined: Bools
    mirrored: Ints


def is_planned(network: Network) -> bool:
    """Tell whether nothing has been measured yet."""
    return bool(np.isnan(network.observations.value).all())


def levelled(network: Network) -> Bools:
    """Mark the height differences and observed heights."""
    kind = network.observations.kind
    return np.asarray((kind == Kind.DH) | (kind == Kind.Z))


def unused_points(network: Network) -> Bools:
    """Mark the points of which an observation needs a coordinate that has no role."""
    unused = network.points.roles == Role.UNUSED
    return points_with(unused & read_by(network) if unused.any() else unused)


def adjust_network(given: Network, excluded: Bools) -> Outcome:
    """Adjust all that can be adjusted without the `excluded` observations."""
    reasons = np.zeros(len(excluded), np.int8)
    if not is_planned(given):
        reasons[np.isnan(given.observations.value)] = Reason.UNMEASURED
    reasons[excluded] = Reason.EXCLUDED
    unplaced, undetermined = np.zeros((2, len(given.points), 3), np.bool_)
    network = _without(given, reasons, given.points.roles == Role.UNUSED, Reason.UNUSED_POINT)
    if not len(network.observations):
        names = given.points.names[unused_points(given)]
        raise InputError(
            "No observation is left to adjust: each is excluded, is the only direction of its set, "
            "or needs a point that is neither fixed nor adjusted"
            + (f" ({listed(names)})." if len(names) else ".")
        )

    coordinates, mirrored = given.points.coordinates, np.empty(0, np.intp)
    if not _LINEAR[network.observations.kind].all():
        coordinates, mirrored = _approximate(network)
        unplaced = read_by(network) & np.isnan(coordinates)
        network = _without(given, reasons, unplaced, Reason.UNPLACED_POINT)
    while len(network.observations):
        try:
            attempt = solve_persistently(network, coordinates)
        except UndeterminedError as error:
            undetermined |= error.coordinates
            network = _without(given, reasons, undetermined, Reason.UNDETERMINED_POINT)
        else:
            return Outcome(given, attempt, reasons, unplaced, undetermined, mirrored)
    raise InputError(
        f"The observations do not determine "
        f"{listed(given.points.names[points_with(unplaced | undetermined)])}, and nothing else is "
        "left to adjust. Add observations, fix more points, or give approximate coordinates."
    )


def _without(given: Network, reasons: Codes, coordinates: Bools, reason: Reason) -> Network:
    """Record in `reasons` what is lost with `coordinates`, and return the rest of the network."""
    reasons[(reasons == Reason.NONE) & needing(given.observations, coordinates)] = reason
    network = given.keeping(reasons == Reason.NONE) if reasons.any() else given
    lone = lone_directions(network.observations)
    if not lone.any():
        return network
    reasons[np.flatnonzero(reasons == Reason.NONE)[lone]] = Reason.LONE_DIRECTION
    return network.keeping(~lone)


def _approximate(network: Network) -> tuple[Floats, Ints]:
    """Return coordinates to start from, searching for any not given, and the points in doubt."""
    missing = read_by(network) & np.isnan(network.points.coordinates)
    if not missing.any():
        return network.points.coordinates, np.empty(0, np.intp)
    if is_planned(network):
        raise InputError(
            f"A planned network needs the coordinates of every point, and "
            f"{listed(network.points.names[points_with(missing)])} lack some. Give them in points."
        )
    for axes in (PLAN, HEIGHT):  # Points that are cut off get that error, not a vaguer note.
        find_links(network, axes)
    from perpend.network.approximate import approximate

    found = approximate(network)
    return found.coordinates, found.mirrored


def by_conditions(solution: Solution) -> Solution:
    """Return a levelling `solution` with residuals and heights from the correlate equations.

    Only the factor, for the precision, and the datum are kept from the parametric solution.
    """
    from perpend.network.condition import carried_heights, corrections
    from perpend.network.loops import find_loops

    network, design, datum = solution.network, solution.design, solution.datum
    residual = corrections(network, find_loops(network))
    heights = carried_heights(network, network.observations.value + residual)[design.unknowns // 3]
    state = solution.start.copy()
    if datum is not None:
        offset = heights - state[design.unknowns]
        heights -= datum.parts.nearest(datum.motions(state), datum.placing, offset)
    state[design.unknowns] = heights
    return replace(solution, state=state, residual=residual)
