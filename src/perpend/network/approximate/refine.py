"""Gauss-Newton steps on part of a sketch, which stop small errors from growing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from perpend.arrays import Bools, Floats
from perpend.linear.sparse import factorize
from perpend.network.approximate.loci import GROSS, NOISE
from perpend.network.approximate.sights import DISTANCE, Sights

Places = NDArray[np.complex128]

_STILL = 1e-6  # Of the largest move in a free motion; less is rounding.


def misfits(sights: Sights, places: Places, zeros: Floats) -> Floats:
    """Return computed minus observed, as a fraction of each sight's length."""
    apart = places[sights.end] - places[sights.start]
    turned = np.angle(apart * np.exp(-1j * (sights.value + np.append(zeros, 0)[sights.group])))
    stretched = np.log(np.maximum(abs(apart), 1e-300)) - sights.value
    return np.where(sights.group == DISTANCE, stretched, turned)


@dataclass(frozen=True)
class Patch:
    """Sights among some points. `held` marks what stays: each x and y, then each zero."""

    sights: Sights
    places: Places
    zeros: Floats
    held: Bools

    def refined(self, steps: int, *, robust: bool = True) -> Self:
        """Return better places and zeros.

        The steps lower Σ log(1 + (misfit/gross)²)·(gross/σ)², in which a blunder counts for
        little. Unless `robust`, every sight has σ = gross = 1, and pulls from any distance.
        """
        sigma, gross = NOISE / 3 + self.sights.sigma, GROSS + 10 * self.sights.sigma
        if not robust:
            sigma = gross = np.ones(len(sigma))

        def cost(misfit: Floats) -> float:
            return float(np.log1p((misfit / gross) ** 2) @ (gross / sigma) ** 2)

        patch, misfit, pattern = self, self.misfits(), None
        for _ in range(steps):
            design, weights = patch.design(), 1 / (sigma**2 * (1 + (misfit / gross) ** 2))
            factor = factorize(design, weights, pattern=pattern, held=self.held)
            step, before = factor.solve(-(weights * misfit) @ design), misfit
            for share in (1.0, 0.25, 0.05):
                trial = patch.moved(share * step)
                if cost(after := trial.misfits()) < cost(before):
                    patch, misfit, pattern = trial, after, factor.pattern
                    break
            if abs(misfit - before).max(initial=0) < GROSS / 3:
                break
        return patch

    def moved(self, step: Floats) -> Self:
        """Return the patch after a step over the unknowns."""
        moves, turns = np.split(step, [2 * len(self.places)])
        return replace(self, places=self.places + moves.view(complex), zeros=self.zeros + turns)

    def misfits(self) -> Floats:
        """Return each sight's misfit."""
        return misfits(self.sights, self.places, self.zeros)

    def determined(self) -> Bools:
        """Mark the points that cannot move without changing a sight."""
        factor = factorize(self.design(), np.ones(len(self.sights.start)), held=self.held)
        motions = factor.null_space()[:, np.flatnonzero(~self.held[factor.dependent])].toarray()
        moves = abs(motions[: 2 * len(self.places)])
        moving = (moves > _STILL * moves.max(axis=0)).any(axis=1)
        return np.asarray(~(moving[::2] | moving[1::2]))

    def design(self) -> csr_array:
        """Return the misfits' derivatives by each point's x and y, and then by each zero."""
        sights, places = self.sights, self.places
        ray, start, end = sights.group != DISTANCE, sights.start, sights.end
        apart = places[end] - places[start]
        gradient = np.where(ray, 1j, 1) * apart / np.maximum(abs(apart) ** 2, 1e-12)
        entries = [-gradient.real, -gradient.imag, gradient.real, gradient.imag, -np.ones(len(ray))]
        columns = [2 * start, 2 * start + 1, 2 * end, 2 * end + 1, 2 * len(places) + sights.group]
        stored = np.column_stack([np.ones((len(ray), 4), np.bool_), ray])
        parts = np.column_stack(entries)[stored], np.column_stack(columns)[stored]
        shape = len(ray), len(self.held)
        return csr_array((*parts, np.append(0, np.cumsum(4 + ray))), shape=shape)
