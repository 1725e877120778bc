"""The stress Σ w·(d − δ)² ÷ Σ w·δ² over all pairs, held in condensed order."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.embedding.sources import Condensed, Reals
from perpend.embedding.sweeps import TINY, join_within, sweep, tally
from perpend.parallel import map_blocks

# Takes coordinates, (n, dims), and returns the stress and its gradient.
Objective = Callable[[Floats], tuple[float, Floats]]

# By the bytes of a float: the share of a typical δ that coordinates can still resolve well.
_RESOLUTION = {4: 1e-6, 8: 1e-10}

# A block of pairs is worth the waking of a thread from the first size, and is cut at the second.
_WORTH_A_THREAD = 2**16
_BLOCK_PAIRS = 2**20


class Tally(NamedTuple):
    """Each point's Σⱼ w·(d − δ)² and Σⱼ w (how firmly its pairs hold it), and the whole Σ w·δ²."""

    stresses: Floats
    holds: Floats
    norm: float

    @property
    def stress(self) -> float:
        """The stress of the map. Each pair is counted at both its ends."""
        return float(self.stresses.sum() / (2 * self.norm)) if self.norm else 0.0


class Pairs(ABC):
    """The measured pairs among `count` objects. With `sammon`, weights are divided by δ."""

    count: int
    sammon: bool

    @abstractmethod
    def stress(self, y: Floats) -> tuple[float, Floats]:
        """Return the stress of the coordinates `y`, (n, dims), and its gradient."""

    @abstractmethod
    def tally(self, y: Floats, beyond: float = -1.0) -> Tally:
        """Add up, in double precision, the pairs whose δ is above `beyond`."""

    @abstractmethod
    def leaders(self, reach: float) -> Ints:
        """Return for each object the first one that pairs with δ ≤ `reach` link it to."""

    @cached_property
    def totals(self) -> Tally:
        """The sums that do not depend on the map: `holds` and `norm`."""
        return self.tally(np.zeros((self.count, 1)))

    @property
    @abstractmethod
    def values(self) -> Reals:
        """All δ, with NaN for any gaps."""

    @cached_property
    def typical(self) -> float:
        """About the median of the δ that are above zero."""
        some = self.values[:: 1 + len(self.values) // 4000]
        some = some[some > TINY]
        return float(np.median(some)) if len(some) else 0.0

    @property
    def stiff(self) -> float:
        """The δ below which Sammon's weight for one pair outdoes those of an object's others."""
        return max(self.typical * self.count / (6 * len(self.values)), self.negligible)

    @cached_property
    def clumps(self) -> Ints:
        """For each object, the first that stiff pairs link it to."""
        return self.leaders(self.stiff)

    @cached_property
    def negligible(self) -> float:
        """The δ up to which objects count as identical.

        Under Sammon's weight 1/δ, the rounding of so small a distance would swamp the gradient.
        """
        return max(TINY, self.sammon * self.typical * _RESOLUTION[self.values.itemsize])


@dataclass
class AllPairs(Pairs):
    """Every pair, with NaN for a gap. `weight` lies beside `delta.values` and has its type.

    The map is in the unit of `delta.values`.
    """

    delta: Condensed
    sammon: bool
    weight: Reals | None = None

    def __post_init__(self) -> None:
        self.count = self.delta.count

    def stress(self, y: Floats, arithmetic: type | None = None) -> tuple[float, Floats]:
        """Return the stress and its gradient, computed in the precision of δ or `arithmetic`."""
        dims = y.shape[1]
        axes = by_axis(y, arithmetic or self.delta.values.dtype)

        def block(rows: tuple[int, int]) -> tuple[float, Reals]:
            work = np.zeros((len(axes) + 2, self.count), axes.dtype)
            return sweep(*self._arguments, axes, 0.0, *rows, work), work[:dims].copy()

        total, slopes = self._summed(block, dims)
        return total / self.totals.norm, slopes.T * (2 / self.totals.norm)

    def tally(self, y: Floats, beyond: float = -1.0) -> Tally:
        axes = np.ascontiguousarray(y.T)
        least = max(beyond, TINY) if self.sammon else beyond

        def block(rows: tuple[int, int]) -> tuple[float, Reals]:
            work = np.zeros((3, self.count))
            return tally(*self._arguments, least, axes, *rows, work), work[:2].copy()

        norm, (stresses, holds) = self._summed(block, 4)
        return Tally(stresses, holds, norm)

    @property
    def values(self) -> Reals:
        return self.delta.values

    @cached_property
    def complete(self) -> bool:
        """Whether no pair is a gap."""
        return not np.isnan(self.delta.values.max())

    def leaders(self, reach: float) -> Ints:
        leader = np.arange(self.count)
        join_within(self.delta.values, reach, leader)
        return leader

    @cached_property
    def _arguments(self) -> tuple[Reals, Reals, bool, bool]:
        values = self.delta.values
        weight = np.ones(self.count, values.dtype) if self.weight is None else self.weight
        return values, weight, self.weight is not None, self.sammon

    def _summed(
        self, block: Callable[[tuple[int, int]], tuple[float, Reals]], width: int
    ) -> tuple[float, Floats]:
        parts = map_blocks(block, row_blocks(self.count, width))
        sums = parts[0][1].astype(float)
        for _, part in parts[1:]:
            sums += part
        return sum(total for total, _ in parts), sums


def row_blocks(count: int, width: int) -> list[tuple[int, int]]:
    """Cut the rows of a condensed matrix into an even number of runs with equally many pairs.

    Each run returns `width` numbers for every object, so there are few enough for those to stay
    small beside the pairs.
    """
    pairs = count * (count - 1) // 2
    if pairs < 2 * _WORTH_A_THREAD:
        return [(0, count)]
    blocks = 2 * (1 + pairs // (2 * max(_BLOCK_PAIRS, 64 * width * count)))
    bounds = [round(count * (1 - (1 - k / blocks) ** 0.5)) for k in range(blocks + 1)]
    return list(pairwise(bounds))


def by_axis(y: Floats, dtype: Any) -> Reals:
    """Return coordinates as the kernels take them: (dims, n), with two axes at least."""
    axes = np.zeros((max(y.shape[1], 2), len(y)), dtype)
    axes[: y.shape[1]] = y.T
    return axes
