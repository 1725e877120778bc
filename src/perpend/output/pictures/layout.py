"""Where things go, whoever draws them: the grid of panels, axis limits and the sides of words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perpend.arrays import Floats
from perpend.output.pictures.style import short
from perpend.output.pictures.thinning import thinned
from perpend.picture import Axis, Cells, Lines, Mark, Panel, Picture, Points, Words

# Sizes in pixels. A letter's is an average at the size that words are written in.
_NARROW, _WIDE = 540, 1080
_MARGINS = (80, 60)
_LETTER = (6.8, 14.0)
_GAP = 6.0
_SIDES = np.array([(0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
# Three axes are seen from this direction: mostly from above, as the first two carry most.
EYE = np.array([0.36, -0.68, 0.64])
# Words avoid this many spots along the lines of each mark.
_SPOTS_ON_LINES = 12_000


def columns(picture: Picture) -> int:
    """Return how many panels stand side by side."""
    count = len(picture.panels)
    return 2 if count == 4 else min(count, 3)


def width(picture: Picture) -> int:
    """Return the width, in pixels, that the picture is laid out for."""
    return _WIDE if picture.wide else _NARROW


def frame(picture: Picture) -> Floats:
    """Return the width and height, in pixels, inside the axes of one panel."""
    return np.subtract([width(picture) / columns(picture), picture.height], _MARGINS)


def laid_out(picture: Picture, share: float = 1.0) -> Picture:
    """Return `picture` ready to draw: thinned, with limits on each axis and sides for its words."""
    picture = thinned(picture, share)
    # Maps that stand side by side are compared, so they share one scale.
    panels = [_with_limits(p, picture.panels if p.equal else [p]) for p in picture.panels]
    return replace(picture, panels=[_with_words(panel, frame(picture)) for panel in panels])


def ends(axis: Axis) -> tuple[float, float]:
    """Return the limits of an axis that is laid out, from its left or bottom end."""
    assert axis.limits is not None
    return axis.limits[::-1] if axis.reverse else axis.limits


def filling(panel: Panel, size: Floats) -> Panel:
    """Return a flat panel of equal axes with one of them widened to fill a frame of `size`."""
    spans = size * max(np.array([np.ptp(ends(axis)) for axis in panel.axes]) / size)
    return _widened(panel, spans.tolist())


def _with_limits(panel: Panel, sharing: Sequence[Panel]) -> Panel:
    count = len(panel.axes)
    marks = (mark for each in sharing for mark in each.marks if not isinstance(mark, Cells))
    vertices = np.vstack([np.empty((0, count)), *(mark.at.reshape(-1, count) for mark in marks)])
    axes = [
        replace(axis, limits=axis.limits or _limits(axis, values))
        for axis, values in zip(panel.axes, vertices.T, strict=True)
    ]
    panel = replace(panel, axes=axes, marks=[mark for mark in panel.marks if mark.at.size])
    spans = [float(np.ptp(ends(axis))) for axis in axes]
    if panel.equal:
        return _widened(panel, [max(spans) / 8 or 2.0] * count)
    lengths = [span or abs(ends(axis)[0]) or 2.0 for span, axis in zip(spans, axes, strict=True)]
    return _widened(panel, lengths)


def _limits(axis: Axis, values: Floats) -> tuple[float, float]:
    if len(axis.names):
        return -0.6, len(axis.names) - 0.4
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0, 0.0
    low, high = float(values.min()), float(values.max())
    if axis.log:
        margin = (high / low) ** 0.07
        return low / margin, high * margin
    return low - 0.07 * (high - low), high + 0.07 * (high - low)


def _widened(panel: Panel, spans: Sequence[float]) -> Panel:
    """Return the panel with each axis at least as long as its span, about the same middle."""
    axes = []
    for axis, span in zip(panel.axes, spans, strict=True):
        low, high = sorted(ends(axis))
        more = max(span - (high - low), 0) / 2
        axes.append(replace(axis, limits=(low - more, high + more)))
    return replace(panel, axes=axes)


def _with_words(panel: Panel, size: Floats) -> Panel:
    marks: list[Mark] = [mark for mark in panel.marks if not isinstance(mark, Words)]
    written: list[Floats] = []
    for mark in panel.marks:
        if isinstance(mark, Words):
            marks.append(mark if mark.sides else _placed(mark, panel, size, written))
    return replace(panel, marks=marks)


def _placed(words: Words, panel: Panel, size: Floats, written: list[Floats]) -> Words:
    """Put each word where it covers least, and add its box to `written`.

    A box is a centre and half a size. A word is left to its tooltip if, on every side, it would
    leave the frame, touch another word, or hide a place that another word names.
    """
    spots, weights = _inked(panel)
    spots = _pixels(spots, panel, size)
    named = _pixels(words.at, panel, size)
    dots = np.column_stack([named, np.full_like(named, _GAP / 2)])
    sides = {}
    for row, place in enumerate(named):
        half = np.array([len(short(words.texts[row])), 1]) * _LETTER / 2
        centres = (place + (half + _GAP) * _SIDES)[:, None]
        others = np.vstack([dots, *written])
        touches = (np.abs(centres - others[:, :2]) < half + others[:, 2:]).all(axis=2).any(axis=1)
        free = ~touches & ((centres >= half) & (centres <= size - half)).all(axis=(1, 2))
        near = (np.abs(spots - place) < 2 * half + 2 * _GAP).all(axis=1)
        covered = (np.abs(centres - spots[near]) < half + 3).all(axis=2) @ weights[near]
        if free.any():
            best = np.where(free, covered, np.inf).argmin()
            written.append(np.r_[centres[best, 0], half])
            sides[row] = tuple(_SIDES[best].tolist())
    texts = [words.texts[row] for row in sides]
    return replace(words, at=words.at[list(sides)], texts=texts, sides=list(sides.values()))


def _inked(panel: Panel) -> tuple[Floats, Floats]:
    """Return spots that words should leave in view, and how much each matters."""
    spots, weights = [np.empty((0, len(panel.axes)))], [0.0]
    for mark in panel.marks:
        if isinstance(mark, Points) and mark.shape != "none":
            spots.append(mark.at)
            weights.append(20.0)
        elif isinstance(mark, Lines):
            starts, stops = mark.at[:, :-1], mark.at[:, 1:]
            along = np.linspace(starts, stops, min(_SPOTS_ON_LINES // starts[..., 0].size, 40))
            spots.append(along.reshape(-1, len(panel.axes)))
            weights.append(1.0)
    return np.concatenate(spots), np.repeat(weights, [len(each) for each in spots])


def _pixels(at: Floats, panel: Panel, size: Floats) -> Floats:
    """Return where places fall in a frame of `size`, as first seen."""
    if len(panel.axes) == 3:
        first, last = np.array([ends(axis) for axis in panel.axes]).T
        across = np.cross([0, 0, 1], EYE) / np.hypot(*EYE[:2])
        screen = np.array([across, np.cross(EYE, across)]).T
        seen = (at - (first + last) / 2) @ screen / np.linalg.norm(last - first)
        return np.asarray(size / 2 + seen * 0.8 * size.min())
    first, last = np.array(
        [ends(a) for a in (filling(panel, size) if panel.equal else panel).axes]
    ).T
    return np.asarray((at - first) / (last - first) * size)
