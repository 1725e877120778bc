"""How marks look, whoever draws them: colours, sizes and entries in the legend."""

from dataclasses import dataclass

import numpy as np

from perpend.output.text import printable
from perpend.output.theme import COLOURS
from perpend.picture import Areas, Lines, Mark, Picture, Points, Tone, Words

_TONES = {
    "data": COLOURS["blue"],
    "model": COLOURS["ink"],
    "flag": COLOURS["vermilion"],
    "caution": "#f7d994",
    "guide": "#98a2b0",
    "ink": COLOURS["ink"],
}
_HUES = [COLOURS[name] for name in ("blue", "orange", "green", "purple", "sky", "ink", "vermilion")]
GRID = "#edf0f3"


@dataclass(frozen=True)
class Key:
    """One entry of a legend. `glyph` is a point's shape, "line", "dashed", "area" or "outline"."""

    name: str
    colour: str
    glyph: str
    opacity: float = 1.0


def short(label: object, most: int = 28) -> str:
    """Return a label as one line of at most `most` characters."""
    text = printable(str(label))
    return text if len(text) <= most else text[: most - 1] + "…"


def colour(tone: Tone) -> str:
    """Return the colour of a tone, as #rrggbb."""
    return _HUES[tone % len(_HUES)] if isinstance(tone, int) else _TONES[tone]


def ink(words: Words) -> str:
    """Return a colour for words that is dark enough to read."""
    return COLOURS["muted"] if words.tone == "guide" else colour(words.tone)


def dot(points: Points) -> tuple[float, float]:
    """Return the diameter in pixels, and the opacity, that suit this many points."""
    crowding = np.clip((np.log10(len(points.at)) - 1.5) / 2, 0, 1)
    size = points.size or float(9 - 5 * crowding) + (points.shape != "circle")
    plain = not points.flagged and points.shades is None
    return size, float(0.9 - 0.45 * crowding) if plain else 0.9


def mark_keys(picture: Picture) -> list[Key]:
    """Return the entries of the picture's named marks, each once."""
    marks = (mark for panel in picture.panels for mark in panel.marks if mark.name)
    return list(dict.fromkeys(map(_key, marks)))


def _key(mark: Mark) -> Key:
    name, hue = short(mark.name, 60), colour(mark.tone)
    if isinstance(mark, Points):
        return Key(name, hue, mark.shape)
    if isinstance(mark, Lines) and mark.width < 5:
        return Key(name, hue, "dashed" if mark.dashed else "line")
    if isinstance(mark, Areas):
        return Key(name, hue, "outline") if mark.outlined else Key(name, hue, "area", mark.opacity)
    return Key(name, hue, "area")
