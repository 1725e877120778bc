"""What goes into a map, and what comes out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.embedding.classical import Classical
from perpend.embedding.limits import SMALL
from perpend.embedding.links import Links
from perpend.embedding.placing import Anchors
from perpend.embedding.sources import Condensed, Source

METHODS = ("sammon", "metric", "classical", "nonmetric")


@dataclass(frozen=True)
class Problem:
    """The `given` dissimilarities. A matrix may have `weights` above 0; a list has its own."""

    given: Source | Links
    weights: Condensed | None = None


@dataclass(frozen=True)
class Settings:
    """The choices for one map. Without a `start`, the lowest of many minima is searched for."""

    method: str = "sammon"
    dims: int = 2
    solver: str = "lbfgs"
    start: Literal["classical", "random"] | Floats | None = None
    seed: int = 0
    max_steps: int | None = None
    tolerance: float | None = None
    exact: bool | None = None
    spectrum: bool = False

    def precision(self, count: int) -> type:
        """Return the type in which all pairs of `count` objects are held."""
        return np.float64 if count <= SMALL or self.method == "classical" else np.float32


@dataclass(frozen=True)
class Map:
    """A finished map, in the unit of δ.

    `stresses` are the points' own, in any unit. `history` holds the stress at each step and
    `path`, for a small map, the coordinates. `stress_error` is set where the stress is an
    estimate. `leader` gives for each object the first that is identical to it, and `loose` lists
    those with too few pairs to be pinned down.
    """

    coordinates: Floats
    stress: float
    stresses: Floats
    history: Floats
    stopped: str
    converged: bool
    anchors: Anchors
    leader: Ints
    loose: Ints
    gaps: int = 0
    path: Floats | None = None
    classical: Classical | None = None
    stress_error: float | None = None


class DisconnectedError(Exception):
    """No measured pair joins the groups. `leader` names the group of each of `members`."""

    def __init__(self, leader: Ints, members: Ints | None = None) -> None:
        super().__init__(leader, members)
        self.leader = leader
        self.members = np.arange(len(leader)) if members is None else members


class GapError(Exception):
    """Classical scaling met a pair that was not measured."""

    def __init__(self, first: int, second: int) -> None:
        super().__init__(first, second)
        self.pair = first, second
