"""Marks that the pictures of several results use."""

import numpy as np
import pandas as pd

from perpend.arrays import Bools, Floats
from perpend.picture import Lines, Mark, Points, Words, called, curve

# More names than this would hide what they name.
MOST_FLAGS_NAMED = 8
# Among more flagged points than this, a name could belong to any of them.
_MOST_TOLD_APART = 500


def dots(at: Floats, about: pd.DataFrame, flagged: Bools, name: str, rank: Floats) -> list[Mark]:
    """Return ordinary points, flagged ones under `name`, and labels for those highest in `rank`."""
    rows = np.flatnonzero(flagged)
    count = MOST_FLAGS_NAMED if len(rows) <= _MOST_TOLD_APART else 0
    worst = rows[np.argsort(-rank[rows], kind="stable")[:count]]
    return [
        Points(at, about=about).take(~flagged),
        Points(at[rows], about=about.iloc[rows], name=name, tone="flag", shape="diamond"),
        Words(at[worst], texts=called(about.index[worst]), tone="flag"),
    ]


def guide(x: tuple[float, float], y: tuple[float, float], name: str = "") -> Lines:
    """Return a thin straight line to compare the points with."""
    return Lines(curve(x, y), tone="guide", width=1.25, name=name)


def round_below(value: float) -> float:
    """Return the greatest of ..., 0.5, 1, 2, 5, 10, 20, ... that is no more than `value`."""
    power = 10.0 ** np.floor(np.log10(value))
    return float(power * max(step for step in (1, 2, 5) if step == 1 or step * power <= value))


def extent(values: Floats) -> tuple[float, float]:
    """Return the least and the greatest finite value, or zeros where there is none."""
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
