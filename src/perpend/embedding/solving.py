"""From measured pairs to the lowest minimum of their stress that can be found cheaply.

Everything here is in a unit in which δ is of the order of 1.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from perpend.arrays import Floats
from perpend.embedding.descent import Descent, Groups, joined
from perpend.embedding.limits import SMALL
from perpend.embedding.links import Links, ListedPairs
from perpend.embedding.ordinal import RankedPairs
from perpend.embedding.pairs import AllPairs, Pairs, Tally
from perpend.embedding.placing import Anchors
from perpend.embedding.records import Settings
from perpend.embedding.sample import representatives
from perpend.embedding.search import lowest_basin
from perpend.embedding.sources import Condensed, Subset, products
from perpend.embedding.starts import path_start, principal_start, shaken
from perpend.optimize import Minimum

Held = AllPairs | ListedPairs

# Up to this size a step costs next to nothing: descents go to the end, and keep their path.
_TINY_MAP = 300
_MOST_PATH_COORDINATES = 1000

# The default for the share of the stress that a step must gain: on a tiny map; on any other; and
# where steps are cheap, or the far parts of a long list feel each other only through many.
_FINE, _COARSE, _PATIENT = 1e-11, 1e-5, 1e-6
_MOST_STEPS = 3000

# The search for a large map's layout sees this many objects.
_SAMPLE = 700

# Below this stress, the rounding of single precision is no longer negligible.
_SINGLE_FLOOR = 1e-8

# A given start this many times too large or small is in another unit, and is rescaled.
_FOREIGN = 1e3

# After a large map's descent, this many of the most strained points may jump elsewhere.
_STRAYS = 16


@dataclass
class Solver:
    """Minimises the stress of `held`. Landmarks are `sampled`: their stress is not the last word."""

    held: Held
    groups: Groups
    settings: Settings
    rng: np.random.Generator
    sampled: bool = False

    def solve(self) -> tuple[Minimum, Pairs, Tally]:
        """Return the descent, the stress that it minimised, and that stress point by point."""
        if self.settings.method == "nonmetric":
            return self._nonmetric()
        held = self.held
        descent = Descent(held, self.groups, self.settings.solver)
        if self.settings.start is not None:
            found = self._run(descent, self._chosen_start(held))
        elif held.count <= SMALL and isinstance(held, AllPairs) and not self.sampled:
            # The plain descent comes first, so that the history begins at the classical map.
            found = self._run(descent, self._principal(held))
            found = self._challenged(descent, found, self._searched(held))
        else:
            found = self._run(descent, self._searched(held))

        if isinstance(held, AllPairs) and held.count > SMALL and found.value < _SINGLE_FLOOR:
            double = partial(held.stress, arithmetic=np.float64)
            found = joined(found, descent.run(found.x, *self._rules(found), objective=double))
        tally = held.tally(found.x)
        if (moved := self._strays_moved(found.x, tally)) is not None:
            found = self._challenged(descent, found, moved)
            tally = held.tally(found.x)
        return found, held, tally

    def _rules(self, before: Minimum | None = None) -> tuple[float, int]:
        """Return the tolerance, and the number of steps that are left."""
        default = _COARSE
        if self.held.count <= _TINY_MAP:
            default = _FINE
        elif self.settings.method != "nonmetric" and (
            self.held.count <= SMALL or isinstance(self.held, ListedPairs)
        ):
            default = _PATIENT
        limit = self.settings.max_steps
        steps = _MOST_STEPS if limit is None else limit - (before.steps if before else 0)
        return self.settings.tolerance or default, steps

    def _run(self, descent: Descent, start: Floats, before: Minimum | None = None) -> Minimum:
        keep_path = len(start) <= _TINY_MAP and start.size <= _MOST_PATH_COORDINATES
        start = shaken(start, self.groups.leaders, self.rng)
        return descent.run(start, *self._rules(before), keep_path=keep_path)

    def _challenged(self, descent: Descent, found: Minimum, start: Floats) -> Minimum:
        """Descend from another start too, if steps are left, and keep the lower map."""
        tolerance, steps = self._rules(found)
        if not steps:
            return found
        other = self._run(descent, start, found)
        return joined(found, other) if other.value < found.value * (1 - 10 * tolerance) else found

    def _principal(self, held: Held) -> Floats:
        if isinstance(held, ListedPairs):
            return path_start(held.links, self.settings.dims)
        return principal_start(held, self.settings.dims)

    def _chosen_start(self, held: Held) -> Floats:
        start = self.settings.start
        if isinstance(start, np.ndarray):
            size = np.ptp(start, axis=0).max() or 1.0
            return start if 1 / _FOREIGN < size < _FOREIGN else start / size
        if start == "random":
            return 0.3 * self.rng.normal(size=(held.count, self.settings.dims))
        return self._principal(held)

    def _searched(self, held: Held) -> Floats:
        """Return a start in the lowest basin that a search of the map, or of a sample, finds."""
        if isinstance(held, ListedPairs):
            return self._unfolded(held)
        whole = Condensed(held.delta.values, held.count)
        members, masses = self.groups.leaders, self.groups.sizes.astype(float)
        partial_view = len(members) > SMALL and not self.sampled
        if partial_view:
            members, masses = representatives(whole, _SAMPLE, self.rng)
        part = held
        if len(members) < held.count:
            weight = products(masses / masses.mean())
            if held.weight is not None:
                weights = Subset(Condensed(held.weight, held.count), members)
                weight *= weights.condensed(np.float32).values
            delta = Subset(whole, members).condensed(np.float32)
            part = AllPairs(delta, held.sammon, weight.astype(np.float32))
        if len(members) <= self.settings.dims + 1 or not part.totals.norm:
            return self._principal(held)
        start = shaken(self._principal(part), np.arange(part.count), self.rng)
        y = lowest_basin(part, start, self.rng, sampled=partial_view or self.sampled)
        if not partial_view:
            return self.groups.spread(y)
        anchors = Anchors(members, y, masses, held.sammon, 1.0)
        return np.nan_to_num(anchors.place_all(whole, 1e-3)[0])

    def _unfolded(self, held: ListedPairs) -> Floats:
        """Return a start for a list of pairs. Without Sammon's stiff short pairs it comes sooner."""
        start = self._principal(held)
        if not held.sammon:
            return start
        descent = Descent(ListedPairs(held.links, sammon=False), self.groups, "lbfgs")
        return descent.run(shaken(start, self.groups.leaders, self.rng), 1e-3, 200).x

    def _strays_moved(self, y: Floats, tally: Tally) -> Floats | None:
        """Return the map with strained points moved to a better side of it, if there is one."""
        held = self.held
        searching = self.settings.start is None and held.count > _TINY_MAP
        if not (searching and isinstance(held, AllPairs) and held.weight is None):
            return None
        strays = np.argsort(-tally.stresses)[:_STRAYS]
        delta = Condensed(held.delta.values, held.count).between(strays, slice(None))
        delta[self.groups.of == self.groups.of[strays, None]] = np.nan
        anchors = Anchors(np.arange(held.count), y, np.ones(held.count), held.sammon, 1.0)
        spots, stresses = anchors.second_look(delta, 1e-4)
        better = tally.stresses[strays] - stresses > _COARSE * tally.stresses.sum()
        if not better.any():
            return None
        y = y.copy()
        y[self.groups.leaders[self.groups.of[strays[better]]]] = spots[better]
        return y

    def _nonmetric(self) -> tuple[Minimum, Pairs, Tally]:
        """Start from metric maps, first of the ranks and then of the disparities that they give."""
        held = self.held
        listed = isinstance(held, ListedPairs)
        ranked = RankedPairs(
            held.links if isinstance(held, ListedPairs) else Links.measured(held.delta, held.weight)
        )
        descent = Descent(ranked, self.groups, self.settings.solver)

        def metric(targets: Floats) -> Held:
            targets = targets / (targets.max() or 1)
            if isinstance(held, ListedPairs):
                return ListedPairs(replace(ranked.links, delta=targets), sammon=False)
            delta = ranked.links.condensed(targets, held.delta.values.dtype)
            return AllPairs(delta, False, held.weight)

        def refitted(y: Floats) -> Held:
            return metric(ranked.disparities(ranked.links.lengths(y)))

        guessed = metric(ranked.guessed_distances())
        if self.settings.start is not None:
            found = self._run(descent, self._chosen_start(guessed))
        else:
            found = self._run(descent, self._searched(guessed))
            if held.count <= _TINY_MAP and not listed and found.value > 0:
                found = self._challenged(descent, found, self._searched(refitted(found.x)))
        return found, ranked, ranked.tally(found.x)
