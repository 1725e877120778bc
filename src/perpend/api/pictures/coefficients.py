"""Coefficients with their intervals: one picture of a fit, and the only one that needs no rows."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perpend.api.pictures.common import guide
from perpend.arrays import Bools
from perpend.picture import Axis, Lines, Panel, Picture, Points, Words, places, segments

if TYPE_CHECKING:
    from perpend.api.fit import Fit
    from perpend.api.pooled import PooledFit

_MOST_TERMS = 24
_ROW_HEIGHT = 34
# Intervals that differ more than this in length are in unlike units, and cannot share a scale.
_MOST_RATIO = 30


def pictures(fit: "PooledFit | Fit") -> Mapping[str, Callable[[], Picture]]:
    """Return the one picture of a pooled fit, or of one that was read in blocks."""
    return {"coefficients": partial(coefficients, fit.terms, fit.level)}


def flagged(fit: "PooledFit | Fit") -> dict[str, Bools]:
    """Return nothing: the page has no table of rows."""
    return {}


def coefficients(terms: pd.DataFrame, level: float) -> Picture:
    """Return each estimate with its interval, beside a line at zero."""
    every = terms.dropna(subset="estimate")
    strength = every["t"].abs().fillna(0).rank(method="first", ascending=False)
    shown = every.loc[strength <= _MOST_TERMS, ["estimate", "ci_lower", "ci_upper"]]
    sizes = shown.abs().max(axis=1).replace(0, 1)
    units = (shown["ci_upper"] - shown["ci_lower"]).replace(0, np.nan).fillna(sizes)
    shared = not units.max() > _MOST_RATIO * units.min()
    middle, low, high = (shown if shared else shown.div(sizes, axis=0)).to_numpy().T
    rows = np.arange(len(shown))
    marks = [
        guide((0, 0), (-1, len(shown))),
        Lines(segments(places(low, rows), places(high, rows)), width=2.5),
        Points(places(middle, rows), about=shown, size=9),
        Words(
            places(middle, rows),
            texts=[f"{each:z.4g}".replace("-", "−") for each in shown["estimate"]],
            sides=[(0, 1)] * len(rows),
            tone="ink",
        ),
    ]
    caption = "The estimates. This fit has no intervals."
    if np.isfinite(low).any():
        caption = (
            f"With {100 * level:g}% intervals. One that crosses zero leaves the sign in doubt."
        )
    if not shared:
        caption += " Their sizes are so unlike that each has its own scale."
    if len(shown) < len(every):
        caption += f" These are the {len(shown)} of {len(every):,} with the largest t."
    left, right = np.nanmin(np.r_[0, low, middle]), np.nanmax(np.r_[0, high, middle])
    margin = 0.16 * (right - left)
    limits = (left - margin, right + margin)
    axes = [
        Axis("estimate", limits=limits) if shared else Axis(limits=limits, names=["0"]),
        Axis(names=list(shown.index), reverse=True, limits=(-0.9, len(rows) - 0.4)),
    ]
    return Picture(
        "Coefficients", caption, [Panel(axes, marks)], height=max(340, 70 + _ROW_HEIGHT * len(rows))
    )
