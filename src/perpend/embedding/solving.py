"""From measured pairs to the lowest minimum of their stress that can be found cheaply.

Everything here is in a unit in which δ is of the order of 1.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from perpend.arrays import Floats
from perpend.embedding.descent import Descent, Groups, joined
from perpend.embedding.geometry import canonical
from perpend.embedding.growth import grown_start
from perpend.embedding.limits import SMALL, TINY_MAP
from perpend.embedding.links import Links, ListedPairs
from perpend.embedding.opening import Opening
from perpend.embedding.pairs import AllPairs, Pairs, Tally
from perpend.embedding.records import Settings
from perpend.embedding.sources import Condensed
from perpend.embedding.starts import completed_start, path_start, principal_start, shaken
from perpend.embedding.strays import strays_moved
from perpend.optimize import Minimum

Held = AllPairs | ListedPairs

_MOST_PATH_COORDINATES = 1000

# The default for the share of the stress that a step must gain: on a tiny map; on any other; and
# where steps are cheap, or the far parts of a long list feel each other only through many.
_FINE, _COARSE, _PATIENT = 1e-11, 1e-5, 1e-6

# A descent that only prepares a start ends at this gain.
_ROUGH = 1e-3

_MOST_STEPS = 3000

# Below this stress, the rounding of single precision is no longer negligible.
_SINGLE_FLOOR = 1e-8

# A given start this many times too large or small is in another unit, and is rescaled.
_FOREIGN = 1e3

_ROUNDS_OF_STRAYS = 3

# Below this stress, the distances on a map are good guesses at the gaps.
_NEARLY_FITS = 1e-3

# A small matrix with this share of gaps may be as long and narrow as a list.
_MOSTLY_GAPS = 0.75

# A list tangles if objects have fewer partners than this, and the mean pair is longer than this
# share of the map's deviation. One spare dimension undoes most tangles, and two nearly all.
_FEW_PARTNERS, _FAR_REACHING, _SPARE_DIMS = 32, 0.1, 2


@dataclass
class Solver:
    """Minimises the stress of `held`. Landmarks are `sampled`, and get a shorter search."""

    held: Held
    groups: Groups
    settings: Settings
    rng: np.random.Generator
    sampled: bool = False

    def solve(self) -> tuple[Minimum, Pairs, Tally]:
        """Return the descent, the stress that it minimised, and that stress point by point."""
        held = self.held
        descent = Descent(held, self.groups, self.settings.solver)
        if self.settings.start is not None:
            found = self.run(descent, self.chosen_start())
        elif held.count <= SMALL and isinstance(held, AllPairs) and not self.sampled:
            # The plain descent comes first, so that the history begins at the classical map.
            found = self.run(descent, self.principal(held))
            found = self.challenged(descent, found, self.searched(held))
            if not held.complete and found.gradient.any() and found.value < _NEARLY_FITS:
                found = self.challenged(descent, found, completed_start(held, found.x))
        else:
            found = self.run(descent, self.searched(held))

        if isinstance(held, AllPairs) and held.count > SMALL and found.value < _SINGLE_FLOOR:
            double = partial(held.stress, arithmetic=np.float64)
            found = joined(found, descent.run(found.x, *self._rules(found), objective=double))
        tally = held.tally(found.x)
        searching = self.settings.start is None and held.count > TINY_MAP
        for _ in range(_ROUNDS_OF_STRAYS * searching):
            moved = strays_moved(held, self.groups, found.x, tally)
            if moved is None or (lower := self.challenged(descent, found, moved)) is found:
                break
            found, tally = lower, held.tally(lower.x)
        return found, held, tally

    def _rules(self, before: Minimum | None = None) -> tuple[float, int]:
        """Return the tolerance, and the number of steps that are left."""
        default = _COARSE
        if self.held.count <= TINY_MAP:
            default = _FINE
        elif self.settings.method != "nonmetric" and (
            self.held.count <= SMALL or isinstance(self.held, ListedPairs)
        ):
            default = _PATIENT
        limit = self.settings.max_steps
        steps = _MOST_STEPS if limit is None else limit - (before.steps if before else 0)
        return self.settings.tolerance or default, steps

    def run(self, descent: Descent, start: Floats, before: Minimum | None = None) -> Minimum:
        """Descend with the steps that are left after the descent `before`."""
        keep_path = len(start) <= TINY_MAP and start.size <= _MOST_PATH_COORDINATES
        start = shaken(start, self.groups.leaders, self.rng)
        return descent.run(start, *self._rules(before), keep_path=keep_path)

    def challenged(self, descent: Descent, found: Minimum, start: Floats) -> Minimum:
        """Descend from another start too, if steps are left, and keep the lower map."""
        tolerance, steps = self._rules(found)
        if not steps or not found.gradient.any():
            return found
        other = self.run(descent, start, found)
        return joined(found, other) if other.value < found.value * (1 - 10 * tolerance) else found

    def principal(self, held: Held) -> Floats:
        """Return the classical map of `held`, or of its shortest paths."""
        if isinstance(held, ListedPairs):
            return path_start(held.links, self.settings.dims)
        return principal_start(held, self.settings.dims)

    def chosen_start(self) -> Floats:
        """Return the start that the settings ask for."""
        held, start = self.held, self.settings.start
        if isinstance(start, np.ndarray):
            size = np.ptp(start, axis=0).max() or 1.0
            widest = _FOREIGN * (held.count if isinstance(held, ListedPairs) else 1)  # A chain.
            return start if 1 / _FOREIGN < size < widest else start / size
        if start == "random":
            return 0.3 * self.rng.normal(size=(held.count, self.settings.dims))
        return self.principal(held)

    def searched(self, held: Held, size: int | None = None) -> Floats:
        """Return a start in the lowest basin that a search of the map, or of a sample, finds."""
        if isinstance(held, AllPairs):
            y = self._annealed(held, size)
            if held.complete or held.count > SMALL or np.isnan(held.values).mean() < _MOSTLY_GAPS:
                return y
            return self._bettered(held, Links.measured(held.delta, None), y)
        if held.count <= SMALL:
            y = self._annealed(held.links.as_matrix(held.sammon, np.float64), size)
            return self._bettered(held, held.links, self.roughly(held, y))
        # Without Sammon's stiff short pairs, a list unfolds sooner.
        plain = ListedPairs(held.links, sammon=False)
        return self._bettered(plain, held.links, self.roughly(plain, self.principal(held)))

    def _bettered(self, held: Held, links: Links, y: Floats) -> Floats:
        """Return the lowest on `held` of `y` and the starts that suit a few `links`."""
        rivals = [grown_start(links, y, self.rng), self._flattened(links, y)]
        maps = [y, *(self.roughly(held, rival) for rival in rivals if rival is not None)]
        return min(maps, key=lambda each: held.stress(each)[0])

    def _flattened(self, links: Links, y: Floats) -> Floats | None:
        """Map in spare dimensions, where tangles can slip past each other, and drop them in turn.

        Return None where the map `y` has no cause to be tangled: its pairs are many, or short.
        """
        many = 2 * len(links.delta) > _FEW_PARTNERS * links.count
        if many or links.delta.mean() < _FAR_REACHING * y.std(axis=0).max():
            return None
        plain, y = ListedPairs(links, sammon=False), path_start(links, y.shape[1] + _SPARE_DIMS)
        for _ in range(_SPARE_DIMS):
            y = self.roughly(plain, y)
            y = canonical(y).apply(y)[:, :-1]
        return self.roughly(plain, y)

    def _annealed(self, held: AllPairs, size: int | None) -> Floats:
        clumps = Groups(held.clumps) if held.sammon else self.groups
        size = size or (held.count if self.sampled else None)
        y = Opening(held, clumps, self.settings.dims, self.rng).search(size)
        # Nearly identical objects were searched as one. Set them as far apart as they should be.
        whole = Condensed(held.delta.values, held.count)
        for i in np.setdiff1d(self.groups.leaders, clumps.leaders):
            leader = clumps.leaders[clumps.of[[i]]]
            apart = np.nan_to_num(whole.between(leader, np.array([i])), nan=held.stiff)
            y[i] = y[leader] + apart * self.rng.normal(size=y.shape[1])
        return y

    def roughly(self, held: Held, start: Floats) -> Floats:
        """Return a map near the minimum of another stress, as a start for the true one."""
        start = shaken(start, self.groups.leaders, self.rng)
        return Descent(held, self.groups, "lbfgs").run(start, _ROUGH, _MOST_STEPS).x
