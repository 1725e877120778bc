"""Where things go, whoever draws them: the grid of panels, axis limits and the sides of words."""

from dataclasses import replace

import numpy as np

from perpend.arrays import Floats
from perpend.output.pictures.style import short
from perpend.output.pictures.thinning import thinned
from perpend.picture import Axis, Cells, Mark, Panel, Picture, Points, Words

# Sizes in pixels. A letter's is an average at the size that words are written in.
_NARROW, _WIDE = 540, 1080
_MARGINS = (80, 60)
_LETTER = (6.8, 14.0)
_GAP = 5.0
_SIDES = ((0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
# Among more points than this, words avoid only each other.
_MOST_AVOIDED = 150


def columns(picture: Picture) -> int:
    """Return how many panels stand side by side."""
    count = len(picture.panels)
    return 2 if count == 4 else min(count, 3)


def width(picture: Picture) -> int:
    """Return the width, in pixels, that the picture is laid out for."""
    return _WIDE if picture.wide else _NARROW


def laid_out(picture: Picture, share: float = 1.0) -> Picture:
    """Return `picture` ready to draw: thinned, with limits on each axis and sides for its words."""
    picture = thinned(picture, share)
    size = np.array([width(picture) / columns(picture), picture.height]) - _MARGINS
    return replace(picture, panels=[_with_words(_with_limits(p), size) for p in picture.panels])


def ends(axis: Axis) -> tuple[float, float]:
    """Return the limits of an axis that is laid out, from its left or bottom end."""
    assert axis.limits is not None
    return axis.limits[::-1] if axis.reverse else axis.limits


def _with_limits(panel: Panel) -> Panel:
    marks = [mark for mark in panel.marks if mark.at.size]
    count = len(panel.axes)
    vertices = [mark.at.reshape(-1, count) for mark in marks if not isinstance(mark, Cells)]
    everything = np.concatenate([np.empty((0, count)), *vertices])
    limits = [_limits(axis, values) for axis, values in zip(panel.axes, everything.T, strict=True)]
    if panel.equal:
        # An axis with no extent of its own must not set the scale of the others.
        span = max(high - low for low, high in limits)
        limits = [_widened(each, span / 4) for each in limits]
    axes = [
        replace(axis, limits=each)
        if each[1] > each[0]
        else replace(axis, limits=_widened(each, abs(each[0]) or 2.0))
        for axis, each in zip(panel.axes, limits, strict=True)
    ]
    return replace(panel, axes=axes, marks=marks)


def _limits(axis: Axis, values: Floats) -> tuple[float, float]:
    if axis.limits:
        return axis.limits
    if len(axis.names):
        return -0.6, len(axis.names) - 0.4
    values = values[np.isfinite(values) & ((values > 0) | (not axis.log))]
    if not len(values):
        return 1.0, 1.0
    low, high = float(values.min()), float(values.max())
    if axis.log:
        margin = (high / low) ** 0.07
        return low / margin, high * margin
    return _widened((low, high), 1.14 * (high - low))


def _widened(limits: tuple[float, float], span: float) -> tuple[float, float]:
    more = max(span - (limits[1] - limits[0]), 0) / 2
    return limits[0] - more, limits[1] + more


def _with_words(panel: Panel, size: Floats) -> Panel:
    dots = [m.at for m in panel.marks if isinstance(m, Points) and m.shape != "none"]
    few = dots and sum(map(len, dots)) <= _MOST_AVOIDED
    centres = _pixels(np.concatenate(dots), panel, size) if few else np.empty((0, 2))
    taken = [np.r_[centre - 3, centre + 3] for centre in centres]
    marks: list[Mark] = [mark for mark in panel.marks if not isinstance(mark, Words)]
    for mark in panel.marks:
        if isinstance(mark, Words):
            marks.append(mark if mark.sides else _placed(mark, panel, size, taken))
    return replace(panel, marks=marks)


def _placed(words: Words, panel: Panel, size: Floats, taken: list[Floats]) -> Words:
    """Give each word the first side where it fits, and add its box to `taken`."""
    sides = {}
    for row, spot in enumerate(_pixels(words.at, panel, size)):
        half = np.array([len(short(words.texts[row])), 1]) * _LETTER / 2
        others = np.reshape(taken, (-1, 4))
        for side in _SIDES:
            centre = spot + (half + _GAP) * side
            low, high = centre - half, centre + half
            hits = ((low < others[:, 2:]) & (high > others[:, :2])).all(axis=1)
            if (low >= 0).all() and (high <= size).all() and not hits.any():
                taken.append(np.r_[low, high])
                sides[row] = side
                break
    texts = [words.texts[row] for row in sides]
    return replace(words, at=words.at[list(sides)], texts=texts, sides=list(sides.values()))


def _pixels(at: Floats, panel: Panel, size: Floats) -> Floats:
    """Return where places fall in a frame of `size`. Three axes are seen along the third."""
    first, last = np.array([ends(axis) for axis in panel.axes[:2]]).T
    scale = size / (last - first)
    if panel.equal:
        scale = np.sign(scale) * np.abs(scale).min()
    return np.asarray((at[:, :2] - (first + last) / 2) * scale + size / 2)
