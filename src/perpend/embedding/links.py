"""The stress over a list of pairs, at a cost that follows their number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from perpend.arrays import Bools, Floats, Ints
from perpend.embedding.pairs import AllPairs, Pairs, Tally
from perpend.embedding.sources import Condensed, Reals
from perpend.embedding.sweeps import TINY
from perpend.kernels import kernel
from perpend.parallel import map_blocks, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK_PAIRS = 2**17


@dataclass(frozen=True)
class Links:
    """The pairs `first` < `second` among `count` objects, each once, with δ and a weight > 0."""

    count: int
    first: Ints
    second: Ints
    delta: Floats
    weight: Floats

    @classmethod
    def measured(cls, delta: Condensed, weight: Reals | None) -> "Links":
        """Return the pairs of `delta` that are not gaps, in the unit of its values."""
        places = np.flatnonzero(~np.isnan(delta.values))
        values: Floats = delta.values[places].astype(float, copy=False)
        weight = np.ones(len(places)) if weight is None else weight[places].astype(float)
        return cls(delta.count, *delta.ends(places), values, weight)

    def taken(self, which: Ints | Bools) -> "Links":
        """Return some of the pairs, or all in another order."""
        columns: list[Reals] = [self.first, self.second, self.delta, self.weight]
        return Links(self.count, *map_blocks(lambda column: column[which], columns))

    def condensed(self, values: Floats, dtype: DTypeLike) -> Condensed:
        """Return one value for each pair as a condensed matrix, with NaN elsewhere."""
        whole = np.full(self.count * (self.count - 1) // 2, np.nan, dtype)
        whole[self._places] = values.astype(dtype, copy=False)
        return Condensed(whole, self.count)

    def as_matrix(self, sammon: bool, dtype: DTypeLike) -> AllPairs:
        """Return the stress of these pairs as that of a matrix with gaps."""
        weight = None
        if np.ptp(self.weight):
            weight = np.nan_to_num(self.condensed(self.weight, dtype).values, copy=False)
        return AllPairs(self.condensed(self.delta, dtype), sammon, weight)

    def lengths(self, y: Floats, out: Floats | None = None) -> Floats:
        """Return each pair's distance d on the map `y`."""
        d, y = np.empty(len(self.first)) if out is None else out, np.ascontiguousarray(y)
        map_blocks(lambda at: _lengths(self.first[at], self.second[at], y, d[at]), self._blocks)
        return d

    def pulls(self, y: Floats, d: Floats, target: Floats, weight: Floats) -> tuple[float, Floats]:
        """Return Σ w·(d − target)² and half its gradient, Σⱼ w·(d − target)/d · (yᵢ − yⱼ)."""
        y = np.ascontiguousarray(y)

        def block(at: slice) -> tuple[float, Floats]:
            slopes = np.zeros_like(y)
            ends = self.first[at], self.second[at]
            return _pulls(*ends, y, d[at], target[at], weight[at], slopes), slopes

        totals, slopes = zip(*map_blocks(block, self._blocks), strict=True)
        return sum(totals), sum(slopes[1:], slopes[0])

    def at_ends(self, values: Floats) -> Floats:
        """Return for each object the sum of `values` over its pairs."""
        sums = np.zeros(self.count)
        _add_at_ends(self.first, self.second, values, sums)
        return sums

    def partners(self, objects: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Yield for each of `objects` the other ends of its pairs, their δ and their weights."""
        near = self.taken(np.isin(self.first, objects) | np.isin(self.second, objects))
        for i in objects:
            own = np.flatnonzero((near.first == i) | (near.second == i))
            yield near.first[own] + near.second[own] - i, near.delta[own], near.weight[own]

    @cached_property
    def graph(self) -> "csr_array":
        """Each object's partners and their δ. A zero is raised a little, or it would vanish."""
        from scipy.sparse import coo_array

        upper = coo_array((self.delta + 1e-30, (self.first, self.second)), shape=(self.count,) * 2)
        return (upper + upper.T).tocsr()

    def leaders(self, reach: float) -> Ints:
        """Return for each object the first one that pairs with δ ≤ `reach` link it to."""
        close = np.flatnonzero(self.delta <= reach)
        if not len(close):
            return np.arange(self.count)
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        ends = self.first[close], self.second[close]
        graph = coo_array((np.ones(len(close), bool), ends), shape=(self.count, self.count))
        _, group = connected_components(graph, directed=False)
        leader: Ints = np.unique(group, return_index=True)[1][group]
        return leader

    @cached_property
    def _places(self) -> Ints:
        return self.first * (2 * self.count - self.first - 3) // 2 + self.second - 1

    @property
    def _blocks(self) -> list[slice]:
        return spans(len(self.first), max(_BLOCK_PAIRS, 4 * self.count))


class PairsOfList(Pairs):
    """What all stresses over a list of pairs share."""

    links: Links

    @property
    def values(self) -> Floats:
        return self.links.delta

    def leaders(self, reach: float) -> Ints:
        return self.links.leaders(reach)


@dataclass
class ListedPairs(PairsOfList):
    """Sammon's or the metric stress over `links`."""

    links: Links
    sammon: bool

    def __post_init__(self) -> None:
        self.count = self.links.count
        self._d = np.empty(len(self.links.delta))

    def stress(self, y: Floats) -> tuple[float, Floats]:
        links = self.links
        total, slopes = links.pulls(y, links.lengths(y, self._d), links.delta, self._weight)
        return total / self.totals.norm, slopes * (2 / self.totals.norm)

    def tally(self, y: Floats, beyond: float = -1.0) -> Tally:
        links = self.links
        weight = self._weight * (links.delta > beyond)
        stresses = links.at_ends(weight * (links.lengths(y) - links.delta) ** 2)
        return Tally(stresses, links.at_ends(weight), float(weight @ links.delta**2))

    @cached_property
    def _weight(self) -> Floats:
        weight, delta = self.links.weight, self.links.delta
        if not self.sammon:
            return weight
        return np.divide(weight, delta, out=np.zeros_like(delta), where=delta > TINY)


@kernel
def _add_at_ends(first: Ints, second: Ints, values: Floats, sums: Floats) -> None:
    for k in range(len(values)):
        sums[first[k]] += values[k]
        sums[second[k]] += values[k]


@kernel
def _lengths(first: Ints, second: Ints, y: Floats, d: Floats) -> None:
    for k in range(len(d)):
        i, j = np.uintp(first[k]), np.uintp(second[k])  # Unsigned indices need no wrapping.
        square = 0.0
        for axis in range(y.shape[1]):
            square += (y[i, axis] - y[j, axis]) * (y[i, axis] - y[j, axis])
        d[k] = square
    for k in range(len(d)):
        d[k] = np.sqrt(d[k])


@kernel
def _pulls(
    first: Ints, second: Ints, y: Floats, d: Floats, target: Floats, weight: Floats, slopes: Floats
) -> float:
    total = 0.0
    for k in range(len(d)):
        i, j = np.uintp(first[k]), np.uintp(second[k])
        residual = d[k] - target[k]
        total += weight[k] * residual * residual
        pull = weight[k] * residual / (d[k] + TINY)
        for axis in range(y.shape[1]):
            along = pull * (y[i, axis] - y[j, axis])
            slopes[i, axis] += along
            slopes[j, axis] -= along
    return total
