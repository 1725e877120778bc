"""Pictures for plotly, as the plain dictionaries that both plotly.js and plotly.py take."""

import html
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from perpend.arrays import Floats
from perpend.output.pictures.layout import EYE, columns, ends, width
from perpend.output.pictures.shading import RAMP, Shading, legend
from perpend.output.pictures.style import GRID, Key, colour, dot, ink, short
from perpend.output.theme import COLOURS
from perpend.output.values import value_text
from perpend.picture import Areas, Axis, Cells, Lines, Mark, Panel, Picture, Points, Words, called

Spec = dict[str, Any]

_SYMBOLS = {"circle": 0, "square": 1, "diamond": 2, "cross": 4, "triangle": 5, "none": 0}
# By symbol, the size that looks as large as a circle of size 1.
_EVENED = np.array([1, 0.88, 0.9, 1, 1, 1.25])
# On three axes plotly takes symbols by name only, and has no triangle.
_SOLIDS = {0: "circle", 1: "square", 2: "diamond", 4: "x"}
# Beyond this many points, drawing them one by one is slow and WebGL takes over.
_MOST_WITHOUT_WEBGL = 6_000
_HALO = ", ".join(["0 0 2px white"] * 6)
_FONT = 'system-ui, -apple-system, "Segoe UI", Roboto, "Noto Sans", sans-serif'


def plain(text: object, most: int = 80) -> str:
    """Return `text` in a form that plotly shows as typed: not as tags, TeX or a template."""
    escaped = html.escape(short(text, most), quote=False)
    return escaped.replace("$", "&#36;").replace("%", "&#37;")


def panel_spec(panel: Panel, shading: Shading | None) -> Spec:
    """Return one panel with no title or legend, for a page that supplies those itself."""
    layout = _frame() | _axes(panel, "")
    layout["margin"] = dict.fromkeys("lrtb", 0 if len(panel.axes) == 3 else 6)
    return {"data": list(_traces(panel, shading)), "layout": layout}


def whole_spec(picture: Picture, shading: Shading | None) -> Spec:
    """Return the whole picture: its panels in a grid, with title, caption and legend."""
    across = columns(picture)
    down = -(-len(picture.panels) // across)
    layout, titles = _frame(), []
    data: list[Spec] = []
    for k, panel in enumerate(picture.panels):
        row, column = divmod(k, across)
        x = _part(column, across, 0.09)
        y = _part(down - 1 - row, down, 0.35 / down)
        suffix = str(k + 1) if k else ""
        axes = _axes(panel, suffix)
        if len(panel.axes) == 3:
            axes[f"scene{suffix}"]["domain"] = {"x": x, "y": y}
            home = {"scene": f"scene{suffix}"}
        else:
            axes[f"xaxis{suffix}"]["domain"], axes[f"yaxis{suffix}"]["domain"] = x, y
            home = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        layout |= axes
        data += [trace | home for trace in _traces(panel, shading)]
        place = {"x": x[0], "y": y[1], "xref": "paper", "yref": "paper", "yanchor": "bottom"}
        titles.append({"text": plain(panel.title), "showarrow": False, "xanchor": "left", **place})
    solid = len(picture.panels[0].axes) == 3
    data += [_legend_trace(key, solid) for key in legend(picture, shading)]
    lines = textwrap.wrap(picture.caption, min(width(picture) + 100, 840) // 7)
    caption = {"text": "<br>".join(plain(line, 200) for line in lines), "font": {"size": 12}}
    top = 90 + 16 * len(lines)
    layout |= {
        "title": {"text": plain(picture.title), "subtitle": caption, "x": 0.01, "xanchor": "left"},
        "annotations": titles,
        "height": down * picture.height + top + 80,
        "margin": {"l": 60, "r": 20, "t": top, "b": 50},
        "showlegend": True,
        "legend": {"orientation": "h", "yref": "container", "y": 0, "itemclick": False},
    }
    layout["title"] |= {"y": 1 - 28 / layout["height"], "font": {"color": COLOURS["ink"]}}
    if shading and shading.span:
        ramp: Spec = next(each["marker"] for each in data if "cmin" in each.get("marker", ()))
        ramp["colorbar"] = {
            "title": {"text": plain(shading.name), "side": "right"},
            "thickness": 12,
        }
    return {"data": data, "layout": layout}


def _part(position: int, count: int, gap: float) -> list[float]:
    """Return the ends of one of `count` equal parts of [0, 1]."""
    step = (1 + gap) / count
    return [position * step, min((position + 1) * step - gap, 1)]


def _frame() -> Spec:
    label = {"bgcolor": "white", "bordercolor": COLOURS["muted"], "align": "left"}
    return {
        "template": {"layout": {"paper_bgcolor": "white", "plot_bgcolor": "white"}},
        "font": {"family": _FONT, "size": 12, "color": COLOURS["muted"]},
        "hoverlabel": label | {"font": {"family": _FONT, "color": COLOURS["ink"]}},
        "hovermode": "closest",
        "showlegend": False,
    }


def _axes(panel: Panel, suffix: str) -> Spec:
    specs = [_axis(axis) for axis in panel.axes]
    if len(specs) == 3:
        spans = np.array([np.ptp(ends(axis)) for axis in panel.axes])
        walls = {
            "showbackground": True,
            "backgroundcolor": COLOURS["wash"],
            "gridcolor": COLOURS["rule"],
            "nticks": 5,
        }
        scene: Spec = {f"{name}axis": spec | walls for name, spec in zip("xyz", specs, strict=True)}
        scene["aspectratio"] = dict(zip("xyz", (1.2 * spans / spans.max()).tolist(), strict=True))
        scene["camera"] = {
            "eye": dict(zip("xyz", (2.25 * EYE).tolist(), strict=True)),
            "center": {"z": -0.12},
        }
        scene["annotations"] = [
            each for m in panel.marks if isinstance(m, Words) for each in _notes(m)
        ]
        return {f"scene{suffix}": scene}
    for spec, other in zip(specs, "yx", strict=True):
        spec |= {"anchor": other + suffix, "automargin": True, "ticklabelstandoff": 4}
        spec["title"]["standoff"] = 10
    if panel.equal:
        specs[1]["scaleanchor"] = f"x{suffix}"
    return {f"xaxis{suffix}": specs[0], f"yaxis{suffix}": specs[1]}


def _axis(axis: Axis) -> Spec:
    spec: Spec = {
        "title": {"text": plain(axis.title, 48), "font": {"size": 12}},
        "type": "log" if axis.log else "linear",
        "range": (np.log10(ends(axis)) if axis.log else np.array(ends(axis))).tolist(),
        "visible": not axis.hidden,
        "gridcolor": GRID,
        "linecolor": COLOURS["rule"],
        "showline": True,
        "zeroline": False,
        "ticks": "",
        "exponentformat": "power",
        "minexponent": 4 if axis.log else 7,
    }
    if axis.whole and np.ptp(ends(axis)) < 8:
        spec["dtick"] = 1
    if len(axis.names):
        spec["tickvals"] = list(range(len(axis.names)))
        spec["ticktext"] = [plain(name, 28) for name in axis.names]
    return spec


def _traces(panel: Panel, shading: Shading | None) -> Iterator[Spec]:
    for mark in panel.marks:
        if len(panel.axes) == 2 or not isinstance(mark, Words):
            yield {"showlegend": False, **_trace(mark, panel.axes, shading)}


def _trace(mark: Mark, axes: Sequence[Axis], shading: Shading | None) -> Spec:
    match mark:
        case Points():
            return _points(mark, axes, shading if mark.shades is not None else None)
        case Lines():
            return _lines(mark)
        case Areas():
            closed = np.concatenate([mark.at, mark.at[:, :1]], axis=1)
            return _scatter(Lines(closed).joined(), "lines") | {
                "fill": "toself",
                "fillcolor": _faded(colour(mark.tone), mark.opacity),
                "line": {"color": colour(mark.tone), "width": 1.6 if mark.outlined else 0},
            }
        case Words():
            return _words(mark)
        case _:
            assert isinstance(mark, Cells)
            return _cells(mark)


def _scatter(at: Floats, mode: str) -> Spec:
    kind = "scatter3d" if at.shape[1] == 3 else "scatter"
    return {"type": kind, "mode": mode, "hoverinfo": "skip", **dict(zip("xyz", at.T, strict=False))}


def _lines(lines: Lines) -> Spec:
    trace = _scatter(lines.joined(), "lines")
    trace["line"] = {"color": colour(lines.tone), "width": lines.width}
    trace["line"]["dash"] = "dash" if lines.dashed else "solid"
    if trace["type"] == "scatter3d":
        trace["line"]["width"] *= 2
    elif lines.arrows:
        count, vertices, _ = lines.at.shape
        sizes = np.tile(np.arange(vertices + 1) == vertices - 1, count) * 9.0
        head = {"symbol": "arrow", "angleref": "previous", "opacity": 1, "line": {"width": 0}}
        trace |= {"mode": "lines+markers", "marker": head | {"size": sizes}}
    return trace


def _words(words: Words) -> Spec:
    rows, sides = ("bottom", "middle", "top"), ("left", "center", "right")
    return _scatter(words.at, "markers+text") | {
        "marker": {"size": 10, "opacity": 0},  # plotly sets text off by the marker's size.
        "text": [plain(text, 28) for text in words.texts],
        "textposition": [f"{rows[up + 1]} {sides[across + 1]}" for across, up in words.sides],
        "textfont": {"color": ink(words), "size": 11.5, "shadow": _HALO},
        "cliponaxis": False,
    }


def _notes(words: Words) -> Iterator[Spec]:
    """Yield words for three axes as annotations, which the walls of the box cannot hide."""
    for (x, y, z), text, (across, up) in zip(
        words.at.tolist(), words.texts, words.sides, strict=True
    ):
        yield {"x": x, "y": y, "z": z, "text": plain(text, 28), "showarrow": False} | {
            "xanchor": ("right", "center", "left")[across + 1],
            "yanchor": ("top", "middle", "bottom")[up + 1],
            "xshift": 4 * across,
            "yshift": 3 * up,
            "font": {"color": ink(words), "size": 11.5, "shadow": _HALO},
        }


def _cells(cells: Cells) -> Spec:
    return {
        "type": "heatmap",
        "x": cells.edges,
        "z": np.round(cells.at, 2).tolist(),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, COLOURS["wash"]], [1, colour(cells.tone)]],
        "showscale": False,
        "ygap": 2,
        "text": [[plain(text, 120) for text in row] for row in cells.texts],
        "hovertemplate": "%{text}<extra></extra>",
    }


def _points(points: Points, axes: Sequence[Axis], shading: Shading | None) -> Spec:
    trace = _scatter(points.at, "markers")
    size, opacity = dot(points)
    marker: Spec = {"size": size, "color": colour(points.tone), "symbol": _SYMBOLS[points.shape]}
    marker["opacity"] = 0 if points.shape == "none" else opacity
    tip = ["%{text}"]
    if points.about.columns.empty:
        shown = ((name, axis) for name, axis in zip("xyz", axes, strict=False) if axis.title)
        tip += [f"{plain(axis.title)}: %{{{name}:.5~g}}" for name, axis in shown]
    if shading:
        marker |= _shaded(points, shading)
        value = "%{marker.color:.5~g}" if shading.span else "%{customdata}"
        tip.append(f"{plain(shading.name)}: {value}")
        if not shading.span:
            trace["customdata"] = _texts(plain(value_text(v), 28) for v in shading.column(points))
    if trace["type"] == "scatter3d":
        solids = np.array([_SOLIDS[each] for each in np.ravel(marker["symbol"])], object)
        marker |= {"size": size * 0.55, "symbol": solids if solids.size > 1 else solids[0]}
    else:
        sizes = size * _EVENED[marker["symbol"]]
        marker["size"] = sizes if sizes.ndim else float(sizes)
        marker["line"] = {"width": 0}
        trace["type"] = "scattergl" if len(points.at) > _MOST_WITHOUT_WEBGL else "scatter"
    template = "<br>".join(tip) + "<extra></extra>"
    del trace["hoverinfo"]
    return trace | {"marker": marker, "text": _tooltips(points), "hovertemplate": template}


def _shaded(points: Points, shading: Shading) -> Spec:
    codes, looks = shading.codes(points), shading.looks
    each = np.array([_SYMBOLS[look.glyph] for look in looks], np.uint8)[codes]
    symbols = each if np.ptp(each) else int(each[0])  # One symbol for all draws much faster.
    if shading.span:
        values, hues, (low, high) = shading.numbers(points), list(RAMP), shading.span
        return {"color": values, "symbol": symbols, **_scale(hues, low, high)}
    hues = [look.colour for look in looks]
    return {"color": codes.astype(np.uint8), "symbol": symbols, **_scale(hues, 0, len(hues) - 1)}


def _scale(hues: Sequence[str], low: float, high: float) -> Spec:
    stops = [[k / (len(hues) - 1), hue] for k, hue in enumerate(hues)]
    return {"colorscale": stops, "cmin": low, "cmax": high}


def _tooltips(points: Points) -> np.ndarray:
    about = points.about
    lines = [[plain(label, 60) for label in called(about.index)]]
    for name, column in about.items():
        start, spec = f"{plain(name)}: ", points.specs.get(name, "")
        lines.append([start + plain(value_text(value, spec)) for value in column])
    return _texts(map("<br>".join, zip(*lines, strict=True)))


def _texts(texts: Iterable[str]) -> np.ndarray:
    return np.array(list(texts), object)


def _faded(hue: str, opacity: float) -> str:
    return "rgba({}, {}, {}, {})".format(*bytes.fromhex(hue[1:]), opacity)


def _legend_trace(key: Key, solid: bool) -> Spec:
    nowhere = np.full((1, 3 if solid else 2), np.nan)
    name = {"name": plain(key.name), "showlegend": True}
    if key.glyph in ("line", "dashed"):
        line = {"color": key.colour, "dash": "dash" if key.glyph == "dashed" else "solid"}
        return _scatter(nowhere, "lines") | name | {"line": line}
    symbol = _SYMBOLS.get(key.glyph, _SYMBOLS["square"])
    marker = {"color": _faded(key.colour, key.opacity), "size": 9}
    marker["symbol"] = _SOLIDS[symbol] if solid else symbol
    return _scatter(nowhere, "markers") | name | {"marker": marker}
