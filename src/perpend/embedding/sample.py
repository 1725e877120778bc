"""A small weighted sample that stands for all objects."""

from typing import NamedTuple

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.embedding.sources import Source, nearest_in


class Sample(NamedTuple):
    """The objects drawn, and how many objects each stands for."""

    members: Ints
    masses: Floats


def representatives(source: Source, size: int, rng: np.random.Generator) -> Sample:
    """Draw about `size` objects so that clusters keep their proportions and rare ones show.

    A few random pilots cut the objects into strata, and each stratum gets its share of a
    systematic sample. An object far from every pilot has a better chance, as has a member of a
    small stratum. Its mass is the inverse of that chance, so weighted sums stay fair.
    """
    n = source.count
    if n <= size:
        return Sample(np.arange(n), np.ones(n))
    pilots = np.sort(rng.choice(n, min(size // 4, 128), replace=False))
    stratum, remoteness = _nearest(source, pilots)
    sizes = np.bincount(stratum)
    chance = 0.7 / n + 0.1 / (np.count_nonzero(sizes) * sizes[stratum])
    if remoteness.any():
        chance += 0.2 * remoteness / remoteness.sum()
    chance *= size / chance.sum()

    order = np.argsort(stratum + 0.5 * remoteness, kind="stable")
    marks = np.floor(np.cumsum(chance[order]) + rng.random())
    members = np.sort(order[np.diff(marks, prepend=0) > 0])
    masses = 1 / np.minimum(chance[members], 1)
    own = stratum[members]
    return Sample(members, masses * sizes[own] / np.bincount(own, masses)[own])


def _nearest(source: Source, pilots: Ints) -> tuple[Ints, Floats]:
    """Return each object's nearest pilot, and the square of its distance as a share of the most."""

    def block(_: slice, delta: Floats) -> tuple[Ints, Floats]:
        nearest = nearest_in(delta)
        return nearest, delta[np.arange(len(delta)), nearest]

    parts = source.each_block(pilots, block)
    nearest, distance = (np.concatenate(part) for part in zip(*parts, strict=True))
    farthest = distance.max(where=np.isfinite(distance), initial=0.0) or 1.0
    return nearest, np.fmin(distance / farthest, 1) ** 2
