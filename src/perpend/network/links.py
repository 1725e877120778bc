"""What the pattern of observations alone says: which can be used, and which points hang together.

Plan position and height are linked separately: a distance ties no heights together.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from perpend.arrays import Bools, Ints
from perpend.errors import InputError
from perpend.network.equations import by_kind
from perpend.network.model import NO_POINT, Kind, Network, Observations, Role
from perpend.phrases import listed

PLAN, HEIGHT = slice(0, 2), slice(2, 3)
READS_PLAN = by_kind(lambda equation: ("start", 0) in equation.reads)
READS_HEIGHT = by_kind(lambda equation: ("start", 2) in equation.reads)

# An error is all that the user gets, so it lists more points than a note would.
_MOST_NAMED = 30


def parts_of(start: Ints, end: Ints, count: int) -> Ints:
    """Number the connected parts of `count` things, which the edges `start`–`end` join."""
    graph = coo_array((np.ones(len(start)), (start, end)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def points_with(coordinates: Bools) -> Bools:
    """Mark the points that have any of the marked (n, k) `coordinates`."""
    return np.asarray(coordinates.any(axis=1))


def needing(observations: Observations, coordinates: Bools) -> Bools:
    """Tell which observations read any of the marked (n, 3) `coordinates`."""
    found = np.zeros(len(observations), np.bool_)
    if not coordinates.any():
        return found
    for axes, reads in ((PLAN, READS_PLAN), (HEIGHT, READS_HEIGHT)):
        marked = np.append(coordinates[:, axes].any(axis=1), False)  # The last is NO_POINT.
        ends = marked[observations.start] | marked[observations.end]
        found |= reads[observations.kind] & (ends | marked[observations.backsight])
    return found


def read_by(network: Network) -> Bools:
    """Mark the (n, 3) coordinates that some observation reads."""
    observations = network.observations
    marked = np.zeros((len(network.points) + 1, 3), np.bool_)  # The last is NO_POINT.
    for axes, reads in ((PLAN, READS_PLAN), (HEIGHT, READS_HEIGHT)):
        rows = reads[observations.kind]
        for points in (observations.start, observations.end, observations.backsight):
            marked[points[rows], axes] = True
    return marked[:-1]


def lone_directions(observations: Observations) -> Bools:
    """Tell which directions belong to a set with a single target, whose zero absorbs them."""
    lone = observations.kind == Kind.DIRECTION
    _, first, set_of = np.unique(
        observations.direction_set[lone], return_index=True, return_inverse=True
    )
    targets = observations.end[lone]
    lone[lone] = np.bincount(set_of, targets != targets[first][set_of])[set_of] == 0
    return np.asarray(lone)


@dataclass(frozen=True)
class Links:
    """How the points hang together, in plan or in height.

    `part` numbers the connected parts. `observed` marks the points that an observation reads,
    `held` those of them that are fixed or weighted control, and `chosen` those named as the datum.
    """

    part: Ints
    observed: Bools
    held: Bools
    chosen: Bools

    def in_part_with(self, marked: Bools) -> Bools:
        """Tell which points share a part with a marked point."""
        reached = np.zeros(len(self.part), np.bool_)
        reached[self.part[marked]] = True
        return reached[self.part]

    @property
    def floating(self) -> Bools:
        """The observed points with no link to a held one."""
        return self.observed & ~self.in_part_with(self.held)


def find_links(network: Network, axes: slice) -> Links:
    """Return the links in `PLAN` or `HEIGHT`. Refuse points cut off from the fixed ones."""
    observations, roles = network.observations, network.points.roles[:, axes]
    count = len(roles)
    rows = (READS_PLAN if axes == PLAN else READS_HEIGHT)[observations.kind]
    observed, held = np.zeros((2, count), np.bool_)
    if not rows.any():
        return Links(np.zeros(count, np.intp), observed, held, held)

    start, end, backsight = observations.start, observations.end, observations.backsight
    held[start[rows & (end == NO_POINT)]] = True
    sights, backsights = rows & (end != NO_POINT), rows & (backsight != NO_POINT)
    these = np.append(start[sights], start[backsights])
    those = np.append(end[sights], backsight[backsights])
    observed[these] = observed[those] = observed[held] = True
    part = parts_of(these, those, count)

    held |= (roles == Role.FIXED).any(axis=1)
    links = Links(part, observed, held & observed, (roles == Role.DATUM).any(axis=1) & observed)
    if held.any() and (cut_off := links.floating & ~links.in_part_with(links.chosen)).any():
        raise InputError(
            f"The {'positions' if axes == PLAN else 'heights'} of "
            f"{listed(network.points.names[cut_off], _MOST_NAMED)} cannot be determined: no "
            "observation links them to a fixed point. Check the spelling of the names, fix one of "
            "them, or add an observation to the rest of the network."
        )
    return links
