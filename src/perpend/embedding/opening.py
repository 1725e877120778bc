"""Where a map of all pairs begins: in the lowest basin found on it, or on samples of it."""

from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats
from perpend.embedding.descent import Groups
from perpend.embedding.limits import SMALL, TINY_MAP
from perpend.embedding.pairs import AllPairs
from perpend.embedding.placing import Anchors
from perpend.embedding.sample import Sample, representatives
from perpend.embedding.search import lowest_basin
from perpend.embedding.sources import Condensed, Subset, products
from perpend.embedding.starts import principal_start, shaken
from perpend.parallel import map_blocks, spans

# A map gets as many rounds of kicks as there is time for: this many pairs in all, up to the most.
_EFFORT = 1e6
_MOST_ROUNDS = 32

# A scout is a sample so small that a kick takes a fraction of a millisecond.
_SCOUTS, _SCOUT_SIZE = 2, 128

# A sample's stress errs by a thousandth or so; there the annealed map yields only to more.
_SAMPLING_ERROR = 1e-3

# A classical map with less stress than this cannot be bettered by a search.
_FITS = 1e-11

# Placing a start needs little precision.
_ROUGHLY = 1e-3


@dataclass
class Opening:
    """The search for a start. Identical objects count as one, of their total mass."""

    held: AllPairs
    groups: Groups
    dims: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._whole = Condensed(self.held.delta.values, self.held.count)

    def search(self, size: int | None = None) -> Floats:
        """Search the whole map if it is small, or else a sample of `size`, and place the rest."""
        sample = Sample(self.groups.leaders, self.groups.sizes.astype(float))
        whole = len(sample.members) <= (size or SMALL)
        if not whole:
            # Few enough for their pairs to be small beside all pairs.
            size = size or min(max(self.held.count // 6, 320), 800)
            sample = representatives(self._whole, size, self.rng)
        part = self._part(sample)
        if part.count <= self.dims + 1 or not part.totals.norm:
            return principal_start(self.held, self.dims)

        y = self._start(part, self.rng)
        if part.stress(y)[0] > _FITS:
            scouts = self.rng.spawn(_SCOUTS * (part.count > TINY_MAP))
            rivals = map_blocks(lambda rng: self._scouted(sample, rng), scouts)
            rounds = min(int(_EFFORT / len(part.values)), _MOST_ROUNDS) if whole else 0
            y = lowest_basin(part, y, self.rng, rounds, rivals, 0 if whole else _SAMPLING_ERROR)
        if whole:
            return self.groups.spread(y)
        return np.nan_to_num(self._anchors(sample, y).place_all(self._whole, _ROUGHLY)[0])

    def _scouted(self, sample: Sample, rng: np.random.Generator) -> Floats:
        """Return a map of `sample`, placed against the best of many maps of a much smaller one."""
        scout = representatives(self._whole, _SCOUT_SIZE, rng)
        part = self._part(scout)
        if not part.totals.norm:
            return rng.normal(size=(len(sample.members), self.dims))
        rounds = min(max(self.held.count // 500, 2), 12)
        y = lowest_basin(part, self._start(part, rng), rng, rounds)
        anchors, members = self._anchors(scout, y), sample.members
        blocks = (self._whole.between(members[at], scout.members) for at in spans(len(members), 96))
        return np.nan_to_num(np.vstack([anchors.place(delta, _ROUGHLY)[0] for delta in blocks]))

    def _part(self, sample: Sample) -> AllPairs:
        held = self.held
        if len(sample.members) == held.count:
            return held
        weight = products(sample.masses / sample.masses.mean())
        if held.weight is not None:
            weights = Subset(Condensed(held.weight, held.count), sample.members)
            weight *= weights.condensed(np.float32).values
        delta = Subset(self._whole, sample.members).condensed(np.float32)
        return AllPairs(delta, held.sammon, weight)

    def _start(self, part: AllPairs, rng: np.random.Generator) -> Floats:
        return shaken(principal_start(part, self.dims), np.arange(part.count), rng)

    def _anchors(self, sample: Sample, y: Floats) -> Anchors:
        return Anchors(sample.members, y, sample.masses, self.held.sammon, 1.0)
