"""The one form in which any picture reaches any renderer: marks on panels.

A picture says what to draw and what it means, in the data's own units and for every row. Colours,
thinning and the placing of words are left to `perpend.output.pictures`. All text is plain text.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perpend.arrays import Bools, Floats, Ints

# What a mark stands for, which decides its colour. A number k means the k-th category.
Tone = Literal["data", "model", "flag", "caution", "guide", "ink"] | int
Shape = Literal["circle", "diamond", "triangle", "square", "cross", "none"]

_SECONDS_IN_A_YEAR = 365.2425 * 86_400


@dataclass(frozen=True)
class Mark:
    """Some items of one kind, with one item to each row of `at`.

    A mark with a `name` appears in the legend. Thinning keeps a flagged one whole.
    """

    at: Floats
    _: KW_ONLY
    name: str = ""
    tone: Tone = "data"

    @property
    def flagged(self) -> bool:
        """Whether these items deserve a look."""
        return self.tone in ("flag", "caution")

    def take(self, rows: Ints | Bools) -> Self:
        """Return the mark with only these items."""
        return replace(self, at=self.at[rows])


@dataclass(frozen=True, kw_only=True)
class Points(Mark):
    """Symbols at `at`, shape (n, axes). Those of shape "none" only carry tooltips.

    A tooltip shows the label in the index of `about`, then its columns in the formats `specs` or,
    where it has none, the point's coordinates. `shades` holds the columns that a reader may colour
    the points by. Without a `size` in pixels, points are smaller the more there are.
    """

    about: pd.DataFrame
    specs: Mapping[Hashable, str] = field(default_factory=dict)
    shape: Shape = "circle"
    size: float | None = None
    shades: pd.DataFrame | None = None

    def take(self, rows: Ints | Bools) -> Self:
        shades = None if self.shades is None else self.shades.iloc[rows]
        return replace(self, at=self.at[rows], about=self.about.iloc[rows], shades=shades)


@dataclass(frozen=True, kw_only=True)
class Lines(Mark):
    """Lines through the vertices `at`, shape (n, vertices, axes). `width` is in pixels."""

    width: float = 2.0
    dashed: bool = False
    arrows: bool = False

    def joined(self) -> Floats:
        """Return the vertices of all lines in one run, with NaN after each line."""
        gaps = np.full_like(self.at[:, :1], np.nan)
        return np.concatenate([self.at, gaps], axis=1).reshape(-1, self.at.shape[2])


@dataclass(frozen=True, kw_only=True)
class Areas(Mark):
    """Filled polygons with the vertices `at`, shape (n, vertices, 2)."""

    opacity: float = 0.2
    outlined: bool = False


@dataclass(frozen=True, kw_only=True)
class Words(Mark):
    """`texts` beside the places `at`. Where they collide, the earlier ones are written.

    `sides` holds a step (across, up), each −1, 0 or 1, from each place to its text. Left out,
    sides are chosen that avoid other words and points.
    """

    texts: Sequence[object]
    sides: Sequence[tuple[int, int]] = ()


@dataclass(frozen=True, kw_only=True)
class Cells(Mark):
    """A grid of strengths `at` in [0, 1], shape (rows, columns), each with its tooltip in `texts`.

    Cell (i, j) is centred on y = i and spans x from `edges[j]` to `edges[j + 1]`.
    """

    edges: Floats
    texts: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Axis:
    """One axis. `names` label the positions 0, 1, 2 and so on. A `whole` axis counts things."""

    title: str = ""
    _: KW_ONLY
    limits: tuple[float, float] | None = None
    names: Sequence[object] = ()
    whole: bool = False
    log: bool = False
    reverse: bool = False
    hidden: bool = False


@dataclass(frozen=True)
class Panel:
    """Marks, drawn in order, on two or three axes. With `equal`, a unit is as long on each."""

    axes: Sequence[Axis]
    marks: Sequence[Mark]
    _: KW_ONLY
    title: str = ""
    equal: bool = False


@dataclass(frozen=True)
class Picture:
    """Panels that share a title, a legend, and a caption that says how to read them.

    A `wide` picture takes the page's whole width. `height` is that of one panel, in pixels.
    """

    title: str
    caption: str
    panels: Sequence[Panel]
    _: KW_ONLY
    wide: bool = False
    height: int = 340


def shape_of(category: int) -> Shape:
    """Return the shape of the k-th category. With seven colours, no two of 21 look alike."""
    shapes: Sequence[Shape] = ("circle", "square", "diamond")
    return shapes[category % len(shapes)]


def places(*coordinates: ArrayLike) -> Floats:
    """Return the coordinates, broadcast together, along a new last axis."""
    return np.stack(np.broadcast_arrays(*(np.asarray(each, float) for each in coordinates)), -1)


def curve(x: ArrayLike, y: ArrayLike) -> Floats:
    """Return the vertices of one line or polygon."""
    return places(x, y)[None]


def segments(starts: Floats, ends: Floats) -> Floats:
    """Return the vertices of a straight line from each start to its end."""
    return np.stack(np.broadcast_arrays(starts, ends), axis=1)


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike) -> Floats:
    """Return the vertices of the polygon between two curves."""
    return np.concatenate([places(x, low), places(x, high)[::-1]])[None]


def boxes(left: ArrayLike, right: ArrayLike, bottom: ArrayLike, top: ArrayLike) -> Floats:
    """Return the vertices of rectangles, such as the bars of a histogram."""
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return np.stack(np.broadcast_arrays(*(places(x, y) for x, y in corners)), axis=1)


def ellipses(centres: Floats, major: Floats, minor: Floats) -> Floats:
    """Return the vertices c + a·cos t + b·sin t, for semi-axes a and b given as vectors (n, 2)."""
    t = np.linspace(0, 2 * np.pi, 32, endpoint=False)[:, None]
    return centres[:, None] + major[:, None] * np.cos(t) + minor[:, None] * np.sin(t)


def has_numbers(column: pd.Series) -> bool:
    """Tell whether a column's values lie along an axis, as numbers and dates do."""
    return column.dtype.kind in "iufM"


def as_numbers(column: pd.Series) -> Floats:
    """Return numbers as they are and dates as years, with NaN for what is not finite."""
    if column.dtype.kind == "M":
        since = pd.to_datetime(column, utc=True).dt.as_unit("us") - pd.Timestamp(
            0, tz="UTC"
        ).as_unit("us")
        column = 1970 + since.dt.total_seconds() / _SECONDS_IN_A_YEAR
    numbers = column.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def called(labels: pd.Index) -> list[str]:
    """Return each label as text. A bare number gets the index's name: "row 5", "loop 2"."""
    noun = f"{labels.name} " if labels.name is not None and labels.dtype.kind in "iu" else ""
    return [f"{noun}{label}" for label in labels]


def labelled(labels: "list[str] | pd.Index") -> pd.DataFrame:
    """Return the `about` of points whose tooltips give a label and the coordinates."""
    return pd.DataFrame(index=labels)
