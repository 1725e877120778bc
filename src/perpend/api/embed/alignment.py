"""One map laid over another."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from perpend.api.embed.matrices import as_numbers
from perpend.api.inputs import Data, as_table
from perpend.api.labels import label_rows
from perpend.arrays import Floats
from perpend.embedding.geometry import procrustes
from perpend.errors import InputError
from perpend.phrases import listed


@dataclass(frozen=True)
class Alignment:
    """A map after the shift, `rotation` (perhaps with a reflection) and `scale` that fit another.

    `points` has the moved `coordinates` and each object's `residual` distance from its place on
    the other map. `disparity` is the sum of their squares as a share of that map's scatter: 0 for
    the same shape, and with scaling at most 1.
    """

    coordinates: Floats
    points: pd.DataFrame
    disparity: float
    rotation: Floats
    scale: float


def axis_names(dims: int) -> list[str]:
    """Return the names of a map's axes."""
    return [f"dim{axis + 1}" for axis in range(dims)]


def aligned(y: Floats, labels: pd.Index, other: Data, *, stretch: bool) -> Alignment:
    """Lay the map `y` over `other`, on the objects that both have."""
    target = _matched(as_table(other).frame, labels)
    dims = max(y.shape[1], target.shape[1])
    y, target = (np.pad(each, ((0, 0), (0, dims - each.shape[1]))) for each in (y, target))
    shared = np.isfinite(y + target).all(axis=1)
    if shared.sum() < 2:
        raise InputError(
            f"The two maps share fewer than 2 objects. Give the other the same labels as this one: "
            f"{listed(labels, 3)}."
        )
    motion, disparity = procrustes(y[shared], target[shared], stretch=stretch)
    moved = motion.apply(y)
    points = pd.DataFrame(moved, index=labels, columns=axis_names(dims))
    points["residual"] = np.linalg.norm(moved - target, axis=1)
    return Alignment(moved, points, disparity, motion.rotation, float(motion.scale))


def _matched(frame: pd.DataFrame, labels: pd.Index) -> Floats:
    """Return the coordinates in `frame` in the order of `labels`, with NaN for those it lacks."""
    axes = [name for name in frame.columns if re.fullmatch(r"dim\d+", str(name))]
    saved = bool(axes) and frame.columns[0] not in axes  # Its first column was the index.
    labelled = label_rows(frame, label=frame.columns[0] if saved else None)
    values = as_numbers(labelled.frame[axes or labelled.variables], "other coordinates").astype(
        float
    )
    index = labelled.frame.index
    unlabelled = isinstance(index, pd.RangeIndex) and not saved
    if index.equals(labels) or (unlabelled and len(index) == len(labels)):
        return values
    if not index.is_unique or (unlabelled and not axes):
        raise InputError(
            f"The other map has {len(index):,} points and this one {len(labels):,}, with no unique "
            "labels to match them by. Give both the same labels."
        )
    order = index.astype(str).get_indexer(labels.astype(str))
    return np.where(order[:, None] < 0, np.nan, values[order])
