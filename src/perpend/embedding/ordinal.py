"""Kruskal's non-metric stress, which uses only the order of the dissimilarities."""

from functools import cached_property

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.embedding.links import Links
from perpend.embedding.pairs import Pairs, Tally
from perpend.kernels import kernel

# Dissimilarities this close, as a share of their size, are tied: rounding must not rank them.
_TIED = 1e-10

# `monotone` first fits the means of runs of this many values.
_RUN = 64

_KNOTS = 256


class RankedPairs(Pairs):
    """The square of stress-1, S² = Σ w·(d − d̂)² ÷ Σ w·d², over `links` in the order of δ.

    The disparities d̂ are the least-squares fit to d that does not fall as δ grows. Pairs with
    equal δ may take any order (primary ties), and the best is that of d.
    """

    sammon = False

    def __init__(self, links: Links) -> None:
        self.count = links.count
        self.links = links.taken(np.argsort(links.delta))
        delta = self.links.delta
        rises = np.diff(delta) > _TIED * delta[1:]
        self.level = np.append(0, np.cumsum(rises))  # The rank of each pair's distinct δ.
        self._tied = np.flatnonzero(np.append(~rises, False) | np.append(False, ~rises))

    def disparities(self, d: Floats) -> Floats:
        """Return d̂ for the map distances `d` of the pairs."""
        if not len(self._tied):
            return monotone(d, self.links.weight)
        tied, order = self._tied, np.arange(len(d))
        order[tied] = tied[np.argsort(self.level[tied] + d[tied] / (2 * d.max() or 1))]
        fitted = np.empty_like(d)
        fitted[order] = monotone(d[order], self.links.weight[order])
        return fitted

    def stress(self, y: Floats) -> tuple[float, Floats]:
        """Return S² and its gradient, in which d̂ counts as fixed because it is a minimiser."""
        links = self.links
        d = links.lengths(y)
        fitted = self.disparities(d)
        misfit, size = _squares(d, fitted, links.weight)
        square = misfit / size
        # ∇S² = (2/Σw·d²) · Σ w·((1 − S²)·d − d̂)·∇d
        fitted /= 1 - square
        return square, links.pulls(y, d, fitted, links.weight)[1] * (2 * (1 - square) / size)

    def tally(self, y: Floats, beyond: float = -1.0) -> Tally:
        links = self.links
        d = links.lengths(y)
        stresses = links.at_ends(links.weight * (d - self.disparities(d)) ** 2)
        return Tally(stresses, self.totals.holds, float(links.weight @ d**2))

    def leaders(self, reach: float) -> Ints:
        return self.links.leaders(reach)

    @cached_property
    def totals(self) -> Tally:
        """`holds`, and the `norm` of a map whose distances are about 1."""
        weight = self.links.weight
        return Tally(np.zeros(self.count), self.links.at_ends(weight), float(weight.sum()))

    def guessed_distances(self) -> Floats:
        """Return a first d̂ from the ranks alone: in a plane, near pairs grow in number as d²."""
        sizes = np.bincount(self.level)
        mean_rank = np.cumsum(sizes) - sizes / 2
        guessed: Floats = np.sqrt(mean_rank / len(self.level))[self.level]
        return guessed

    def curve(self, y: Floats) -> tuple[Floats, Floats]:
        """Return the knots (δ, d̂) of the rising curve that the map `y` has found."""
        links = self.links
        run = self.level * _KNOTS // (self.level[-1] + 1)
        sizes = np.bincount(run)
        delta, fitted = (
            np.bincount(run, values)[sizes > 0] / sizes[sizes > 0]
            for values in (links.delta, self.disparities(links.lengths(y)))
        )
        return delta, fitted


def monotone(values: Floats, weight: Floats) -> Floats:
    """Return the weighted least-squares fit to `values` that never falls.

    The fit is the slope of the lower convex hull of the running sums. A corner of that hull lies
    on or below the hull of every 64th sum, so the values between such points can be pooled
    first. That leaves little for the pooling of adjacent violators, which branches at random.
    """
    starts = np.arange(0, len(values), _RUN)
    means, masses, sizes = np.empty(len(values)), np.empty(len(values)), np.empty(len(values), int)
    pools = _pool(values, weight, np.full(len(starts), -np.inf), means, masses, sizes)
    pools = _merge_violators(means, masses, sizes, pools)
    coarse = means[np.searchsorted(np.cumsum(sizes[:pools]), starts, side="right")]
    pools = _merge_violators(
        means, masses, sizes, _pool(values, weight, coarse, means, masses, sizes)
    )
    return np.repeat(means[:pools], sizes[:pools])


@kernel
def _pool(
    values: Floats, weight: Floats, coarse: Floats, means: Floats, masses: Floats, sizes: Ints
) -> int:
    """End a pool at the end of each run, and wherever Σ w·(value − `coarse`) is not above 0."""
    pools, above = 0, 0.0
    for run in range(len(coarse)):
        these, weights = values[run * _RUN : (run + 1) * _RUN], weight[run * _RUN :]
        total, mass, size = 0.0, 0.0, 0
        for k in range(len(these)):
            above += weights[k] * (these[k] - coarse[run])
            total, mass, size = total + weights[k] * these[k], mass + weights[k], size + 1
            if above <= 0 or k == len(these) - 1:
                means[pools], masses[pools], sizes[pools] = total / mass, mass, size
                pools, total, mass, size = pools + 1, 0.0, 0.0, 0
    return pools


@kernel
def _merge_violators(means: Floats, masses: Floats, sizes: Ints, pools: int) -> int:
    """Merge neighbouring pools in place until their means rise, and return how many are left."""
    kept = 0
    for k in range(pools):
        mean, mass, size = means[k], masses[k], sizes[k]
        while kept and means[kept - 1] > mean:
            kept -= 1
            mass += masses[kept]
            size += sizes[kept]
            mean += (means[kept] - mean) * masses[kept] / mass
        means[kept], masses[kept], sizes[kept] = mean, mass, size
        kept += 1
    return kept


@kernel
def _squares(d: Floats, fitted: Floats, weight: Floats) -> tuple[float, float]:
    """Return Σ w·(d − d̂)² and Σ w·d²."""
    misfit = size = 0.0
    for k in range(len(d)):
        misfit += weight[k] * (d[k] - fitted[k]) * (d[k] - fitted[k])
        size += weight[k] * d[k] * d[k]
    return misfit, size
