"""The pictures of a map."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from perpend.api.embed import Embedding
from perpend.api.inputs import find_column
from perpend.api.pictures.common import dots, extent
from perpend.api.result import Result
from perpend.arrays import Bools, Floats
from perpend.errors import InputError
from perpend.phrases import counted
from perpend.picture import (
    Axis,
    Lines,
    Mark,
    Panel,
    Picture,
    Points,
    Words,
    curve,
    labelled,
    places,
    segments,
)

_METHODS = {"nonmetric": "Non-metric"}
_MOST_NAMED = 60
_MOST_ARROWS = 8
_MOST_SHADES = 64
_WORST_PAIRS = 3
# A stress below this is rounding error, and each point's share of it means nothing.
_ROUNDING = 1e-12


def pictures(result: Embedding) -> Mapping[str, Callable[[], Picture]]:
    """Return the map, the Shepard diagram and, if the map was found by steps, their history."""
    drawn = {"map": partial(_map, result), "shepard": partial(_shepard, result)}
    return drawn | ({"convergence": partial(_convergence, result)} if result.steps else {})


def flagged(result: Embedding) -> dict[str, Bools]:
    """Return nothing: a map has no test that a row can fail."""
    return {}


def coloured(result: Result, color: Hashable) -> Embedding:
    """Return the map with another column as its colour, or with none for "stress"."""
    if not isinstance(result, Embedding):
        raise InputError("Only a map can be coloured by a column. Leave out color.")
    if color == "stress" and color not in result.columns:
        return replace(result, color=None)
    return replace(result, color=find_column(color, result.columns.columns))


def _map(result: Embedding) -> Picture:
    shades, dims = _shades(result), min(result.dims, 3)
    at = _seen(result.coordinates)
    arrows, about_arrows = _arrows(result, at)
    method = _METHODS.get(result.method, result.method.capitalize())
    panels = [_panel(method, at, shades, [*arrows, *_placed(result)])]
    caption = "Points that lie close together are alike. The axes have the same scale."
    if result.dims > dims:
        caption += f" These are the first {dims} of {result.dims} dimensions."
    if result.method != "classical" and (classical := result.classical) is not None:
        panels.append(_panel("Classical, for comparison", _seen(classical), shades, []))
        caption += " The classical map is a plain projection, which can put unlike points together."
    height = 220 if dims == 1 else 480 if len(panels) == 2 else 560
    return Picture("The map", caption + about_arrows, panels, wide=True, height=height)


def _seen(coordinates: Floats) -> Floats:
    """Return two or three coordinates: a map in one dimension lies along a line."""
    return places(coordinates[:, 0], 0) if coordinates.shape[1] == 1 else coordinates[:, :3]


def _panel(title: str, at: Floats, shades: pd.DataFrame, more: list[Mark]) -> Panel:
    labels = shades.index
    marks = [Points(at, about=labelled(labels), shades=shades), *more]
    if len(at) <= _MOST_NAMED:
        marks.append(Words(at, texts=list(labels), tone="guide"))
    axes = [Axis(f"dim{k + 1}") for k in range(at.shape[1])]
    if not at[:, 1].any():
        axes[1] = Axis(hidden=True)
    return Panel(axes, marks, title=title, equal=True)


def _placed(result: Embedding) -> list[Mark]:
    """Return the new objects that the result's summary lists, if it does."""
    tables = (table.load() for table in result.summary().tables if table.key == "placed")
    return [
        Points(
            _seen(new.iloc[:, : result.dims].to_numpy(float)),
            about=labelled(new.index),
            tone="ink",
            shape="cross",
            name="placed",
        )
        for new in tables
    ]


def _shades(result: Embedding) -> pd.DataFrame:
    """Return the columns to colour by: the chosen one, the share of the stress, the variables.

    A page is sent to others, so it holds no column that was ignored unless that is the chosen one.
    """
    columns = result.columns
    others = [name for name in result._prepared.variables if name != result.color]
    chosen = [] if result.color is None else [result.color]
    percent = 100 * (result.stress > _ROUNDING)
    share = (percent * result.points["stress_share"]).rename("stress (% of all)")
    parts = [columns[chosen], share.to_frame(), columns[others[:_MOST_SHADES]]]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1).set_axis(share.index)


def _arrows(result: Embedding, at: Floats) -> tuple[list[Mark], str]:
    """Return the arrows of the leading variables, and a sentence about them."""
    every = result.variables.query("kind == 'arrow'").dropna()
    best = every.head(_MOST_ARROWS)
    if best.empty or result.dims == 1:
        return [], ""
    centre = np.nanmean(at, axis=0)
    radius = np.nanquantile(np.linalg.norm(at - centre, axis=1), 0.99)
    tips = centre + radius * best.iloc[:, : at.shape[1]].to_numpy(float)
    about = best[["r_squared"]].set_axis(["R²"], axis=1).rename_axis(None)
    marks = [
        Lines(segments(centre, tips), tone="ink", width=1.25, arrows=True),
        Points(tips, about=about, shape="none", tone="ink"),
        Words(tips, texts=list(best.index), tone="ink"),
    ]
    which = f" The first {len(best)} of {len(every)} are drawn." if len(best) < len(every) else ""
    return marks, f" An arrow points where its variable grows, and is long if it fits well.{which}"


def _shepard(result: Embedding) -> Picture:
    pairs = pd.concat([result.worst_pairs.head(_WORST_PAIRS), result.shepard])
    pairs = pairs.drop_duplicates(["from", "to"])
    at = pairs[["dissimilarity", "distance"]].to_numpy(float)
    names = labelled([f"{a} – {b}" for a, b in zip(pairs["from"], pairs["to"], strict=True)])
    order = np.arange(len(at), dtype=float)
    # With a handful of pairs, the worst are nothing special.
    worst = order < _WORST_PAIRS * (len(at) > 3 * _WORST_PAIRS)
    if result.method == "nonmetric":
        steps = result.shepard.iloc[:: len(at) // 2000 + 1]
        ideal = curve(steps["dissimilarity"], steps["disparity"])
    else:
        ideal = curve(extent(at[:, 0]), extent(at[:, 0]))
    line = Lines(ideal, tone="model", width=1.5, name="a perfect map")
    marks = [*dots(at, names, worst, "worst pairs", -order), line]
    caption = "One point for each pair. Pairs above the line are drawn too far apart."
    count = len(result.coordinates)
    if len(result.shepard) < count * (count - 1) // 2:
        caption += f" It rests on {counted(len(result.shepard), 'pair')}, not on all."
    axes = [Axis("dissimilarity"), Axis("distance on the map")]
    return Picture("Shepard diagram", caption, [Panel(axes, marks)], wide=not result.steps)


def _convergence(result: Embedding) -> Picture:
    history = result.history
    steps = np.arange(len(history))
    about = labelled(pd.Index(steps, name="step")).assign(stress=history)
    marks = [Lines(curve(steps, history), tone="data"), Points(places(steps, history), about=about)]
    steep = bool(history.min() > 0 and history.max() > 30 * history.min())
    axes = [Axis("step", whole=True), Axis("stress", log=steep)]
    caption = f"The stress at each step of the final descent. It stopped because {result.stopped}."
    return Picture("Convergence", caption, [Panel(axes, marks)])
