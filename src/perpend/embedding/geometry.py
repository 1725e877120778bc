"""Rigid motions of a map: its canonical orientation, and its best fit onto another."""

from typing import NamedTuple

import numpy as np

from perpend.arrays import Floats


class Motion(NamedTuple):
    """y ↦ scale·(y − origin)·rotation + shift. The rotation may include a reflection."""

    origin: Floats
    rotation: Floats
    scale: float = 1.0
    shift: Floats | float = 0.0

    def apply(self, y: Floats) -> Floats:
        """Move the points `y`, so that equal rows stay equal to the last bit."""
        moved: Floats = np.einsum("...j,jk->...k", y - self.origin, self.scale * self.rotation)
        return moved + self.shift


def canonical(y: Floats) -> Motion:
    """Centre a map, turn it to its principal axes, and make each axis's extreme point positive."""
    origin = y.mean(axis=0)
    centred = y - origin
    rotation = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return Motion(origin, rotation * upright(centred @ rotation))


def upright(y: Floats) -> Floats:
    """Return the sign for each axis that puts its extreme point on the positive side."""
    return np.where(y.max(axis=0) >= -y.min(axis=0), 1.0, -1.0)


def procrustes(y: Floats, target: Floats, *, stretch: bool) -> tuple[Motion, float]:
    """Return the motion that brings `y` nearest to `target`, and the share of it left unmatched.

    With centred maps and YᵀT = UΣVᵀ, the rotation is UVᵀ and the best scale is tr Σ ÷ |Y|². The
    share is |moved − T|² ÷ |T|².
    """
    origin, shift = y.mean(axis=0), target.mean(axis=0)
    u, sigma, vt = np.linalg.svd((y - origin).T @ (target - shift))
    size, target_size = np.sum((y - origin) ** 2), np.sum((target - shift) ** 2)
    motion = Motion(origin, u @ vt, sigma.sum() / size if stretch and size else 1.0, shift)
    misfit = np.sum((motion.apply(y) - target) ** 2)
    return motion, float(misfit / target_size) if target_size else np.nan
