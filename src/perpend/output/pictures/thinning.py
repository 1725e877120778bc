"""Fewer marks that look the same: every flagged item, the outline of the rest, and a sample."""

from dataclasses import replace

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.phrases import listed
from perpend.picture import Areas, Lines, Mark, Picture, Points

# The most items of one mark that a browser draws promptly, and what a caption calls them.
_LIMITS: dict[type[Mark], tuple[int, str]] = {
    Points: (3_000, "points"),
    Lines: (20_000, "lines"),
    Areas: (1_500, "shapes"),
}
# Flagged items are thinned only beyond what a page of 15 MB can hold.
MOST_FLAGGED = 60_000


def thinned(picture: Picture, share: float = 1.0) -> Picture:
    """Return `picture` within `share` of the limits, with a caption that says what was left out."""
    panels, flags_cut = [], []
    cuts: dict[str, None] = {}
    for panel in picture.panels:
        placed = [_placed(mark) for mark in panel.marks]
        marks = [_thin(mark, share) for mark in placed]
        panels.append(replace(panel, marks=marks))
        for whole, kept in zip(placed, marks, strict=True):
            if whole.flagged and len(whole.at):
                flags_cut.append(kept is not whole)
            if kept is not whole and not (isinstance(whole, Points) and whole.shape == "none"):
                noun = ("flagged " if whole.flagged else "") + _LIMITS[type(whole)][1]
                cuts[f"{len(kept.at):,} of {len(whole.at):,} {noun}"] = None
    caption = picture.caption
    if cuts:
        caption += f" Thinned to {listed(cuts)}: the outlying ones and a random sample."
        if flags_cut and not any(flags_cut):
            caption += " All that are flagged are drawn too."
    return replace(picture, panels=panels, caption=caption)


def _placed(mark: Mark) -> Mark:
    """Drop the points that have no place, such as a row whose residual is undefined."""
    if isinstance(mark, Points) and not np.isfinite(mark.at).all():
        return mark.take(np.flatnonzero(np.isfinite(mark.at).all(axis=1)))
    return mark


def _thin(mark: Mark, share: float) -> Mark:
    if type(mark) not in _LIMITS:
        return mark
    most = int(share * (MOST_FLAGGED if mark.flagged else _LIMITS[type(mark)][0]))
    if len(mark.at) <= most:
        return mark
    return mark.take(spread(mark.at if mark.at.ndim == 2 else mark.at[:, 0], most))


def spread(at: Floats, most: int) -> Ints:
    """Return at most `most` rows of `at`, in order.

    One row from each occupied cell of a grid keeps the outline and any small, distant group,
    which a plain sample would lose. A random sample fills the rest and shows the density.
    """
    count, axes = at.shape
    side = max(int((most / 2) ** (1 / axes)), 1)
    cells = np.zeros(count, np.intp)
    for values in at.T:
        finite = np.isfinite(values)
        low = values.min(where=finite, initial=np.inf)
        high = values.max(where=finite, initial=-np.inf)
        if high > low:
            steps = np.where(finite, values - low, 0) / (high - low) * side
            cells = cells * side + np.minimum(steps.astype(np.intp), side - 1)
    holder = np.full(side**axes, -1)
    shuffled = np.random.default_rng(0).permutation(count)
    holder[cells[shuffled]] = shuffled
    outline = holder[holder >= 0]
    return np.union1d(outline, shuffled[: most - len(outline)])
