"""The picture of a survey network: north up where it has coordinates, else laid out by `embed`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from perpend.api.adjust import Adjustment
from perpend.api.pictures.common import MOST_FLAGS_NAMED, round_below
from perpend.api.pictures.schematic import schematic
from perpend.arrays import Floats, Ints
from perpend.phrases import counted
from perpend.picture import (
    Areas,
    Axis,
    Lines,
    Mark,
    Panel,
    Picture,
    Points,
    Words,
    ellipses,
    places,
    segments,
)

_COMPASS = {"n": "north", "e": "east", "s": "south", "w": "west"}
_HALF_TURNS = {"gon": 200, "deg": 180}
_MOST_NAMED = 80
# A large ellipse is drawn at up to this share of the distance between neighbours.
_ELLIPSE_SHARE = 0.25


@dataclass(frozen=True)
class _Plan:
    """Where the points are drawn. `order` takes the user's (x, y) to (across, up)."""

    names: pd.Index
    at: Floats
    axes: list[Axis]
    order: list[int] | None = None

    def of(self, names: "pd.Series | pd.Index") -> Floats:
        """Return the places of the points with these names, with NaN for a gap."""
        return np.vstack([self.at, [np.nan, np.nan]])[self.names.get_indexer(pd.Index(names))]


def network(result: Adjustment) -> Picture:
    """Return the points and sights, with error ellipses, suspects and failed loops."""
    points = result.points
    pairs = _pairs(result.observations, points.index)
    plan = _plan(result, pairs)
    sights = segments(plan.at[pairs[:, 0]], plan.at[pairs[:, 1]])
    marks = [
        _failed_loops(result, plan),
        Lines(sights, tone="guide", width=1 if len(sights) > 60 else 1.5, name="observed"),
        *_ellipses(result, plan, sights),
        *_suspects(result, plan),
        *_points(points, plan),
    ]
    caption = "The adjusted points, to scale and with north up."
    if plan.order is None:
        caption = "A diagram of which points are joined. It is not a map: they have no coordinates."
    if lost := np.isnan(plan.at[:, 0]).sum():
        caption += f" Left out, for want of a place: {counted(lost, 'point')}."
    panel = Panel(plan.axes, marks, equal=True)
    return Picture(
        "The network", caption, [panel], wide=True, height=600 if len(points) > 4 else 440
    )


def _pairs(observations: pd.DataFrame, names: pd.Index) -> Ints:
    """Return each pair of points that an observation joins, once, as positions (pairs, 2)."""
    start, *ends = (
        names.get_indexer(pd.Index(observations[each])) for each in ("from", "to", "backsight")
    )
    first, second = np.sort([np.tile(start, 2), np.concatenate(ends)], axis=0)
    return np.column_stack(
        np.divmod(pd.unique((first * len(names) + second)[first >= 0]), len(names))
    )


def _plan(result: Adjustment, pairs: Ints) -> _Plan:
    points = result.points
    if not {"x", "y"} <= set(points) or points["x"].isna().all():
        return _Plan(points.index, schematic(len(points), pairs), [Axis(hidden=True)] * 2)
    order = [0, 1] if result.axes[0] in "ew" else [1, 0]
    axes = [
        Axis(f"{'xy'[k]} (m), {_COMPASS[result.axes[k]]}", reverse=result.axes[k] in "sw")
        for k in order
    ]
    return _Plan(points.index, points[["x", "y"]].to_numpy()[:, order], axes, order)


def _points(points: pd.DataFrame, plan: _Plan) -> list[Mark]:
    fixed = points["fixed"].to_numpy()
    about = points.drop(columns="fixed").rename_axis(None)
    specs = {name: ".2f" if str(name).endswith("_mm") else ".4f" for name in about}
    shades = None
    if plan.order is None and "sz_mm" in points and points["sz_mm"].notna()[~fixed].any():
        shades = points["sz_mm"].to_frame("deviation of height (mm)")
    name = "adjusted" if shades is None else ""
    named = np.argsort(~fixed, kind="stable")
    named = named if len(named) <= _MOST_NAMED else np.flatnonzero(fixed)[:MOST_FLAGS_NAMED]
    return [
        Points(plan.at, about=about, specs=specs, shades=shades, name=name).take(~fixed),
        Points(plan.at, about=about, specs=specs, tone="ink", shape="triangle", name="fixed").take(
            fixed
        ),
        Words(plan.at[named], texts=list(points.index[named]), tone="ink"),
    ]


def _ellipses(result: Adjustment, plan: _Plan, sights: Floats) -> list[Mark]:
    if plan.order is None:
        return []
    table = result.ellipses.dropna(subset="a_mm").query("a_mm > 0")
    if table.empty:
        return []
    a, b = table["a_mm"].to_numpy() / 1000, table["b_mm"].to_numpy() / 1000
    alpha = table["alpha"].to_numpy() * np.pi / _HALF_TURNS[result.angle_unit]
    lengths = np.linalg.norm(sights[:, 1] - sights[:, 0], axis=1)
    lengths = lengths[lengths > 0]
    spacing = np.max(np.nanmax(plan.at, 0) - np.nanmin(plan.at, 0)) / np.sqrt(len(plan.at))
    room = _ELLIPSE_SHARE * max(np.median(lengths) if len(lengths) else 0, spacing / 2, a.min())
    times = max(round_below(room / np.quantile(a, 0.9)), 1)
    major = places(a * np.cos(alpha), a * np.sin(alpha))[:, plan.order] * times
    minor = places(-b * np.sin(alpha), b * np.cos(alpha))[:, plan.order] * times
    name = f"standard error ellipse, × {times:,.0f}"
    return [Areas(ellipses(plan.of(table.index), major, minor), name=name, outlined=True)]


def _failed_loops(result: Adjustment, plan: _Plan) -> Lines:
    failed = result.loops.index[~result.loops["passed"].fillna(True)]
    along = result.loop_observations
    sections = result.observations.loc[along.loc[along["loop"].isin(failed), "id"].unique()]
    at = segments(plan.of(sections["from"]), plan.of(sections["to"]))
    return Lines(at, tone="caution", width=10, name="loop out of tolerance")


def _suspects(result: Adjustment, plan: _Plan) -> list[Mark]:
    """Mark each suspect on its line, or on its point if it has no other end."""
    suspects = result.suspects
    starts, ends = plan.of(suspects["from"]), plan.of(suspects["to"])
    lone = suspects["to"].isna().to_numpy()
    spots = np.where(lone[:, None], starts, (starts + ends) / 2)
    about = suspects[["kind", "blunder", "unit"]].set_axis(sight_names(suspects))
    sizes = [f"{size:+,.1f} {unit}".replace("-", "−") for _, size, unit in about.to_numpy()]
    return [
        Lines(segments(starts, ends)[~lone], tone="flag", width=2.5),
        Points(spots, about=about, tone="flag", shape="diamond", size=14, name="suspected blunder"),
        Words(spots[:MOST_FLAGS_NAMED], texts=sizes[:MOST_FLAGS_NAMED], tone="flag"),
    ]


def sight_names(observations: pd.DataFrame) -> pd.Index:
    """Return "8: J3 → J4" for each observation: its id and its ends."""
    ids, start, end = (
        pd.Series(each.array).astype("string")
        for each in (observations.index, observations["from"], observations["to"])
    )
    return pd.Index(ids + ": " + start + (" → " + end).fillna(""))
