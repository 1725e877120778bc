"""Points coloured by a column: along a ramp for numbers, by colour and shape for categories."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from perpend.arrays import Floats, Ints
from perpend.output.pictures.style import Key, colour, mark_keys, short
from perpend.picture import Picture, Points, as_numbers, has_numbers, shape_of

# Light to dark, so that the order survives any colour blindness and a grey print.
RAMP = ("#a9d360", "#46b480", "#22858d", "#3a548c", "#38175f")
_MOST_CATEGORIES = 20
# Whole numbers with no more values than this are codes, such as a year or a class.
_MOST_CODES = 10
GAP = Key("no value", colour("guide"), "cross")
_OTHER = Key("other", colour("guide"), "circle")


@dataclass(frozen=True)
class Shading:
    """The look that the column at `position` of a picture's shades gives its points.

    Numbers run along `RAMP` over `span`. Without a span, each of `categories` has its own look.
    `keys` are the entries for the legend.
    """

    position: int
    name: str
    keys: Sequence[Key]
    categories: Sequence[object] = ()
    span: tuple[float, float] | None = None

    @property
    def looks(self) -> list[Key]:
        """Every look that a point can have, in the order of `codes`."""
        return [*self.keys[: len(self.categories)], _OTHER, GAP]

    def column(self, points: Points) -> pd.Series:
        """Return the points' values."""
        assert points.shades is not None
        return points.shades.iloc[:, self.position]

    def numbers(self, points: Points) -> Floats:
        """Return the points' places along the ramp, with NaN for a gap."""
        return as_numbers(self.column(points))

    def codes(self, points: Points) -> Ints:
        """Return the position of each point's look in `looks`."""
        column, count = self.column(points), len(self.categories)
        found = pd.Index(list(self.categories), dtype=object).get_indexer(
            pd.Index(column, dtype=object)
        )
        return np.where(column.isna(), count + 1, np.where(found < 0, count, found))


def shadings(picture: Picture) -> list[Shading]:
    """Return each way to colour the picture, its default first. All its panels share them."""
    marks = (mark for panel in picture.panels for mark in panel.marks)
    tables = [m.shades for m in marks if isinstance(m, Points) and m.shades is not None]
    columns = pd.concat(tables, ignore_index=True).items() if tables else ()
    return [_shading(position, column) for position, (_, column) in enumerate(columns)]


def legend(picture: Picture, shading: Shading | None) -> list[Key]:
    """Return the entries of the picture's legend."""
    return [*(shading.keys if shading else ()), *mark_keys(picture)]


def _shading(position: int, column: pd.Series) -> Shading:
    name = short(column.name, 48)
    gap = [GAP] if column.isna().any() else []
    if _is_measured(column):
        numbers = as_numbers(column)
        low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
        return Shading(position, name, gap, span=_rounded_out(low, high))
    counts = column.value_counts()
    counts = counts[counts > 0]
    categories = _in_order(counts.index[:_MOST_CATEGORIES])
    keys = [Key(short(each), colour(k), shape_of(k)) for k, each in enumerate(categories)]
    other = [_OTHER] if len(counts) > len(categories) else []
    return Shading(position, name, [*keys, *other, *gap], categories)


def _rounded_out(low: float, high: float) -> tuple[float, float]:
    """Return short numbers, for a legend to print, that enclose these two."""
    step = 10.0 ** np.floor(np.log10(max(high - low, 1e-9 * abs(high)) or 1) - 1)
    first = np.floor(low / step)
    return float(first * step), float(max(np.ceil(high / step), first + 1) * step)


def _is_measured(column: pd.Series) -> bool:
    if not has_numbers(column):
        return False
    values = np.unique(as_numbers(column))
    values = values[~np.isnan(values)]
    return len(values) > _MOST_CODES or bool((values % 1).any())


def _in_order(categories: pd.Index) -> list[object]:
    return (
        sorted(categories, key=str) if categories.dtype == object else [*categories.sort_values()]
    )
