"""Robust Gauss-Newton steps on part of a sketch, which stop small errors from growing."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from perpend.arrays import Bools, Floats
from perpend.linear.sparse import factorize
from perpend.network.approximate.loci import GROSS, NOISE
from perpend.network.approximate.sights import DISTANCE, Sights

Places = NDArray[np.complex128]


def misfits(sights: Sights, places: Places, zeros: Floats) -> Floats:
    """Return computed minus observed, as a fraction of each sight's length."""
    apart = places[sights.end] - places[sights.start]
    turned = np.angle(apart * np.exp(-1j * (sights.value + np.append(zeros, 0)[sights.group])))
    stretched = np.log(np.maximum(abs(apart), 1e-300)) - sights.value
    return np.where(sights.group == DISTANCE, stretched, turned)


def refined(
    sights: Sights, places: Places, zeros: Floats, held: Bools, *, steps: int
) -> tuple[Places, Floats]:
    """Return better `places` and `zeros`. `held` marks what stays: each point, then each zero.

    The steps lower Σ log(1 + (misfit/gross)²)·(gross/σ)², in which a blunder counts for little.
    """
    size, pattern = len(places), None
    gross, sigma = GROSS + 10 * sights.sigma, NOISE / 3 + sights.sigma
    held = np.append(np.repeat(held[:size], 2), held[size:])

    def cost(misfit: Floats) -> float:
        return float(np.log1p((misfit / gross) ** 2) @ (gross / sigma) ** 2)

    misfit = misfits(sights, places, zeros)
    for _ in range(steps):
        design = design_matrix(sights, places, len(zeros))
        weights = 1 / (sigma**2 * (1 + (misfit / gross) ** 2))
        factor = factorize(design, weights, pattern=pattern, held=held)
        step, pattern = factor.solve(-(weights * misfit) @ design), factor.pattern
        moves, turns, before = step[: 2 * size].view(np.complex128), step[2 * size :], misfit
        for share in (1.0, 0.25, 0.05):
            trial = places + share * moves, zeros + share * turns
            if cost(after := misfits(sights, *trial)) < cost(before):
                (places, zeros), misfit = trial, after
                break
        if abs(misfit - before).max(initial=0) < GROSS / 3:
            break
    return places, zeros


def design_matrix(sights: Sights, places: Places, groups: int) -> csr_array:
    """Return the misfits' derivatives by each point's two coordinates, and then by each zero."""
    ray, start, end = sights.group != DISTANCE, sights.start, sights.end
    apart = places[end] - places[start]
    gradient = np.where(ray, 1j, 1) * apart / np.maximum(abs(apart) ** 2, 1e-12)
    entries = [-gradient.real, -gradient.imag, gradient.real, gradient.imag, -np.ones(len(ray))]
    columns = [2 * start, 2 * start + 1, 2 * end, 2 * end + 1, 2 * len(places) + sights.group]
    stored = np.column_stack([np.ones((len(ray), 4), np.bool_), ray])
    parts = np.column_stack(entries)[stored], np.column_stack(columns)[stored]
    shape = len(ray), 2 * len(places) + groups
    return csr_array((*parts, np.append(0, np.cumsum(4 + ray))), shape=shape)
