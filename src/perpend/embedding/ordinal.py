"""Kruskal's non-metric stress, which uses only the order of the dissimilarities."""

from functools import cached_property

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.embedding.links import Links, PairsOfList
from perpend.embedding.monotone import Monotone
from perpend.embedding.pairs import Tally
from perpend.kernels import kernel, vector_kernel

# Dissimilarities this close, as a share of their size, are tied: rounding must not rank them.
_TIED = 1e-10

_KNOTS = 256


class RankedPairs(PairsOfList):
    """The square of stress-1, S² = Σ w·(d − d̂)² ÷ Σ w·d², over `links` in the order of δ.

    The disparities d̂ are the least-squares fit to d that does not fall as δ grows. Pairs with
    equal δ may take any order (primary ties), and the best is that of d.
    """

    sammon = False

    def __init__(self, links: Links) -> None:
        self.count = links.count
        self.links = links.taken(np.argsort(links.delta))
        delta = self.links.delta
        opens = np.ones(len(delta) + 1, bool)  # Where a new value of δ begins.
        np.less(delta[:-1], (1 - _TIED) * delta[1:], out=opens[1:-1])
        self._bounds = np.flatnonzero(opens)
        self._tied = np.flatnonzero(~(opens[:-1] & opens[1:]))
        self._tie = np.cumsum(opens[self._tied]) - 1  # Which tie each of those is in.
        self._tie_ends = self._tied[opens[self._tied]], self._tied[opens[self._tied + 1]]
        self._weighted = bool(np.ptp(links.weight))
        self._d, self._monotone = np.empty(len(delta)), Monotone(len(delta))

    def fit(self, y: Floats) -> tuple[Floats, Floats]:
        """Return d and d̂ on the map `y`, in arrays that the next call overwrites."""
        d, weight, tied = self.links.lengths(y, self._d), self.links.weight, self._tied
        if not len(tied):
            return d, self._monotone.fit(d, weight)
        own = d[tied]
        span = 2 * own.max() or 1.0
        keys = own / span
        keys += self._tie
        if self._weighted:
            weight = weight.copy()
            weight[tied] = weight[tied[np.argsort(keys)]]
        keys.sort()
        keys -= self._tie
        keys *= span
        d[tied] = keys
        fitted = self._monotone.fit(d, weight)
        # A sorted tie is pooled only at its ends, so its fit is d, clipped; no order is needed.
        low, high = (fitted[end] for end in self._tie_ends)
        _clip_ties(tied, self._tie, own, low, high, d, fitted)
        return d, fitted

    def misfit(self, y: Floats) -> float:
        """Return S²."""
        misfit, size = _squares(*self.fit(y), self.links.weight)
        return misfit / size if size else np.inf

    def stress(self, y: Floats) -> tuple[float, Floats]:
        """Return S² and its gradient, in which d̂ counts as fixed because it is a minimiser."""
        links = self.links
        d, fitted = self.fit(y)
        misfit, size = _squares(d, fitted, links.weight)
        square = misfit / size
        # ∇S² = (2/Σw·d²) · Σ w·((1 − S²)·d − d̂)·∇d
        fitted *= 1 / (1 - square)
        return square, links.pulls(y, d, fitted, links.weight)[1] * (2 * (1 - square) / size)

    def tally(self, y: Floats, beyond: float = -1.0) -> Tally:
        links = self.links
        d, fitted = self.fit(y)
        size = _squares(d, fitted, links.weight)[1]
        fitted -= d
        fitted *= fitted
        fitted *= links.weight
        return Tally(links.at_ends(fitted), self.totals.holds, size)

    @cached_property
    def totals(self) -> Tally:
        """`holds`, and the `norm` of a map whose distances are about 1."""
        weight = self.links.weight
        return Tally(np.zeros(self.count), self.links.at_ends(weight), float(weight.sum()))

    def guessed_distances(self) -> Floats:
        """Return a first d̂ from the ranks alone: in a plane, near pairs grow in number as d²."""
        bounds = self._bounds
        guessed = np.sqrt((bounds[:-1] + bounds[1:]) / (2 * bounds[-1]))
        return np.repeat(guessed, np.diff(bounds)) if len(self._tied) else guessed

    def curve(self, y: Floats) -> tuple[Floats, Floats]:
        """Return the knots (δ, d̂) of the rising curve that the map `y` has found."""
        # Knots crowd towards both ends, where few pairs span a wide range of δ.
        spacing = (1 - np.cos(np.linspace(0, np.pi, _KNOTS))) / 2
        bounds = self._bounds[np.unique(np.rint(spacing * (len(self._bounds) - 1)).astype(int))]
        delta, fitted = (
            np.add.reduceat(values, bounds[:-1]) / np.diff(bounds)
            for values in (self.links.delta, self.fit(y)[1])
        )
        return delta, fitted


@kernel
def _clip_ties(
    tied: Ints, tie: Ints, own: Floats, low: Floats, high: Floats, d: Floats, fitted: Floats
) -> None:
    for k in range(len(tied)):
        d[tied[k]] = own[k]
        fitted[tied[k]] = min(max(own[k], low[tie[k]]), high[tie[k]])


@vector_kernel
def _squares(d: Floats, fitted: Floats, weight: Floats) -> tuple[float, float]:
    """Return Σ w·(d − d̂)² and Σ w·d²."""
    misfit = size = 0.0
    for k in range(len(d)):
        misfit += weight[k] * (d[k] - fitted[k]) * (d[k] - fitted[k])
        size += weight[k] * d[k] * d[k]
    return misfit, size
