"""New objects on a map that stays as it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perpend.arrays import Floats, Ints, Singles
from perpend.embedding.curve import Curve
from perpend.embedding.pairs import by_axis
from perpend.embedding.sources import Source, nearest_in
from perpend.embedding.sweeps import settle

# A second look starts from this many places around the map.
_OUTPOSTS = 6


@dataclass(frozen=True)
class Anchors:
    """The objects of a map that others are placed against, each standing for `masses` objects.

    `unit` is of the order of the largest δ. An object whose own stress, in that unit and for each
    unit of mass, is above `doubtful` may lie in a poor minimum, and gets a second look. On a
    non-metric map, δ becomes a distance along the fitted `curve`.
    """

    members: Ints
    coordinates: Floats
    masses: Floats
    sammon: bool
    unit: float
    doubtful: float = np.inf
    curve: Curve | None = None

    def place(self, delta: Floats, tolerance: float = 1e-9) -> tuple[Floats, Floats]:
        """Return the spots, (m, dims), with the lowest stress for `delta`, (m, anchors).

        Their stresses come second. Each row is worked alone, from its nearest anchor; a row that
        is identical to an anchor takes that anchor's spot. A row of gaps gives NaN.
        """
        targets = self._targets(delta)
        nearest = nearest_in(delta)
        spots, stresses = self._settled(targets, self.coordinates[nearest], tolerance)
        doubtful = np.flatnonzero(stresses > self.doubtful * self.masses.sum())
        if len(doubtful):
            other, lower = self.second_look(delta[doubtful], tolerance)
            better = lower < stresses[doubtful]
            spots[doubtful[better]], stresses[doubtful[better]] = other[better], lower[better]

        least = delta[np.arange(len(delta)), nearest]
        for row in np.flatnonzero(least == 0):
            twins = self.coordinates[delta[row] == 0]
            if (twins == twins[0]).all():  # A row with gaps can match anchors that differ.
                spots[row] = twins[0]
        spots[np.isnan(least)] = np.nan
        return spots, stresses

    def second_look(self, delta: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """Return the best spots and stresses that descents from all around the map reach."""
        targets = self._targets(delta)
        tried = [
            self._settled(targets, np.tile(outpost, (len(delta), 1)), tolerance)
            for outpost in self._outposts
        ]
        spots, stresses = (np.array(part) for part in zip(*tried, strict=True))
        best = stresses.argmin(axis=0), np.arange(len(delta))
        return spots[best], stresses[best]

    def place_all(self, source: Source, tolerance: float) -> tuple[Floats, Floats]:
        """Return the spots and stresses of all objects of the source that the anchors are from."""
        parts = source.each_block(self.members, lambda _, delta: self.place(delta, tolerance))
        spots, stresses = (np.concatenate(part) for part in zip(*parts, strict=True))
        return spots, stresses

    def stresses_at(self, source: Source, spots: Floats) -> Floats:
        """Return the stress of each object of that source where it stands."""

        def block(rows: slice, delta: Floats) -> Floats:
            return self._settled(self._targets(delta), spots[rows], np.inf)[1]

        return np.concatenate(source.each_block(self.members, block))

    def _targets(self, delta: Floats) -> Singles:
        delta = delta if self.curve is None else self.curve.at(delta)
        return np.multiply(delta, 1 / self.unit, out=np.empty(delta.shape, np.float32))

    def _settled(self, targets: Singles, starts: Floats, tolerance: float) -> tuple[Floats, Floats]:
        y = self._axes.copy()
        dims = starts.shape[1]
        spots, stresses = np.zeros((len(starts), len(y))), np.empty(len(starts))
        spots[:, :dims] = starts / self.unit
        work, slope = np.zeros((len(y) + 2, y.shape[1]), np.float32), np.zeros(len(y))
        masses = self.masses.astype(np.float32)
        settle(targets, masses, self.sammon, y, spots, stresses, tolerance, work, slope)
        return spots[:, :dims] * self.unit, stresses

    @cached_property
    def _axes(self) -> Singles:
        spare = self.coordinates[:1]
        return np.asarray(by_axis(np.vstack([spare, self.coordinates]) / self.unit, np.float32))

    @cached_property
    def _outposts(self) -> Floats:
        """Points around the map: on a circle in its first two axes, and off that plane too."""
        y = self.coordinates
        turns = (np.arange(_OUTPOSTS)[:, None] + 0.3) * 2 * np.pi / _OUTPOSTS
        axes = np.arange(y.shape[1])
        directions = np.cos(turns * (1 + axes // 2) - axes % 2 * np.pi / 2)
        outposts: Floats = y.mean(axis=0) + 2 * y.std(axis=0).max() * directions
        return outposts
