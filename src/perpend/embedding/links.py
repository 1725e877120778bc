"""The stress over a list of pairs, at a cost that follows their number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from perpend.arrays import Bools, Floats, Ints
from perpend.embedding.pairs import Pairs, Tally
from perpend.embedding.sources import Condensed, Reals
from perpend.embedding.sweeps import TINY
from perpend.kernels import kernel
from perpend.parallel import map_blocks, spans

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
        n = delta.count
        places = np.flatnonzero(~np.isnan(delta.values))
        ends = np.triu_indices(n, 1) if len(places) == len(delta.values) else delta.ends(places)
        weight = np.ones(len(places)) if weight is None else weight[places].astype(float)
        return cls(n, ends[0], ends[1], delta.values[places].astype(float), weight)

    def taken(self, which: Ints | Bools) -> "Links":
        """Return some of the pairs, or all in another order."""
        columns = self.first[which], self.second[which], self.delta[which], self.weight[which]
        return Links(self.count, *columns)

    def condensed(self, values: Floats, dtype: DTypeLike) -> Condensed:
        """Return one value for each pair as a condensed matrix, with NaN elsewhere."""
        n, i, j = self.count, self.first, self.second
        whole = np.full(n * (n - 1) // 2, np.nan, dtype)
        whole[i * (2 * n - i - 3) // 2 + j - 1] = values
        return Condensed(whole, n)

    def lengths(self, y: Floats) -> Floats:
        """Return each pair's distance d on the map `y`."""
        d, y = np.empty(len(self.first)), np.ascontiguousarray(y)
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
        sums = [np.bincount(end, values, self.count) for end in (self.first, self.second)]
        return np.add(*sums, dtype=float)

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
        return np.unique(group, return_index=True)[1][group]

    @property
    def _blocks(self) -> list[slice]:
        return spans(len(self.first), max(_BLOCK_PAIRS, 4 * self.count))


@dataclass
class ListedPairs(Pairs):
    """Sammon's or the metric stress over `links`."""

    links: Links
    sammon: bool

    def __post_init__(self) -> None:
        self.count = self.links.count

    def stress(self, y: Floats) -> tuple[float, Floats]:
        links = self.links
        total, slopes = links.pulls(y, links.lengths(y), links.delta, self._weight)
        return total / self.totals.norm, slopes * (2 / self.totals.norm)

    def tally(self, y: Floats, beyond: float = -1.0) -> Tally:
        links = self.links
        weight = self._weight * (links.delta > beyond)
        stresses = links.at_ends(weight * (links.lengths(y) - links.delta) ** 2)
        return Tally(stresses, links.at_ends(weight), float(weight @ links.delta**2))

    def leaders(self, reach: float) -> Ints:
        return self.links.leaders(reach)

    @cached_property
    def _weight(self) -> Floats:
        weight, delta = self.links.weight, self.links.delta
        if not self.sammon:
            return weight
        return np.divide(weight, delta, out=np.zeros_like(delta), where=delta > TINY)


@kernel
def _lengths(first: Ints, second: Ints, y: Floats, d: Floats) -> None:
    for k in range(len(d)):
        i, j = np.uintp(first[k]), np.uintp(second[k])  # Unsigned indices need no wrapping.
        square = 0.0
        for axis in range(y.shape[1]):
            square += (y[i, axis] - y[j, axis]) * (y[i, axis] - y[j, axis])
        d[k] = np.sqrt(square)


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
