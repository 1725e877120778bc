"""The way to a low non-metric stress: through metric maps, whose steps are ten times cheaper."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from perpend.arrays import Floats
from perpend.embedding.descent import Descent
from perpend.embedding.limits import TINY_MAP
from perpend.embedding.links import Links, ListedPairs
from perpend.embedding.ordinal import RankedPairs
from perpend.embedding.pairs import AllPairs, Pairs, Tally
from perpend.embedding.search import kicked
from perpend.embedding.solving import Held, Solver
from perpend.embedding.strays import strays_moved
from perpend.optimize import Minimum

# The search for a larger map's layout sees this many objects.
_SAMPLE = 500

# A tiny map gets this number ÷ n rounds of kicks, up to the most. Each rolls only so far.
_EFFORT, _MOST_ROUNDS = 300, 6
_ROLLING = 1e-4, 200


class RankedSolver(Solver):
    """Minimises stress-1. δ itself is the better first guess at d̂ where it has outliers, and its
    ranks where it is warped, so both are tried.
    """

    def solve(self) -> tuple[Minimum, Pairs, Tally]:
        descent = Descent(self._ranked, self.groups, self.settings.solver)
        if self.settings.start is not None:
            found = self.run(descent, self.chosen_start())
        elif self.held.count <= TINY_MAP:
            found = self._thorough(descent)
        else:
            found = self.run(descent, self._near_minimum())
        return found, self._ranked, self._ranked.tally(found.x)

    def _thorough(self, descent: Descent) -> Minimum:
        ranked = self._ranked
        found = self.run(descent, self.searched(self._metric(ranked.guessed_distances())))
        found = self.challenged(descent, found, self.searched(self.held))
        for _ in range(min(_EFFORT // ranked.count, _MOST_ROUNDS)):
            # Disparities favour the map that they came from, so each kick is judged by its own.
            disparities = ranked.links.condensed(ranked.fit(found.x)[1], np.float32)
            rolled = [descent.run(y, *_ROLLING) for y in kicked(found.x, disparities, self.rng)]
            found = self.challenged(descent, found, min(rolled, key=lambda each: each.value).x)
        return self.challenged(descent, found, self.searched(self._refitted(found.x)))

    def _near_minimum(self) -> Floats:
        """Fit the disparities and a metric map to each other in turn, with one search between."""
        guesses = self.held, self._metric(self._ranked.guessed_distances())
        y = min(map(self.principal, guesses), key=self._ranked.misfit)
        metric = self._refitted(self.roughly(self._refitted(y), y))
        y = self.roughly(metric, self.searched(metric, _SAMPLE))
        metric = self._refitted(y)
        moved = strays_moved(metric, self.groups, y, metric.tally(y))
        return self.roughly(metric, y if moved is None else moved)

    @cached_property
    def _ranked(self) -> RankedPairs:
        held = self.held
        if isinstance(held, ListedPairs):
            return RankedPairs(held.links)
        return RankedPairs(Links.measured(held.delta, held.weight))

    def _refitted(self, y: Floats) -> Held:
        return self._metric(self._ranked.fit(y)[1])

    def _metric(self, targets: Floats) -> Held:
        """Return the metric stress with one target for each of the ranked pairs."""
        held, links = self.held, self._ranked.links
        if isinstance(held, ListedPairs):
            return ListedPairs(replace(links, delta=targets.copy()), sammon=False)
        weight = None if held.weight is None else held.weight.astype(np.float32, copy=False)
        return AllPairs(links.condensed(targets, np.float32), False, weight)
