"""Pictures for matplotlib, which draws PNG and SVG files with no browser."""

import io
import textwrap
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from perpend.output.pictures.layout import EYE, columns, ends, filling, frame, width
from perpend.output.pictures.shading import GAP, RAMP, Shading, legend
from perpend.output.pictures.style import GRID, Key, colour, dot, ink, short
from perpend.output.theme import COLOURS
from perpend.picture import Areas, Axis, Cells, Lines, Mark, Panel, Picture, Points, Words

# Axes in two or in three dimensions: matplotlib gives the second kind no types.
Axes = Any

_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 72 / _PIXELS_PER_INCH
_MARKERS = {"circle": "o", "square": "s", "diamond": "D", "cross": "X", "triangle": "^"}
_EVENED = {"square": 0.88, "diamond": 0.82, "triangle": 1.1}  # To look as large as a circle.
_RAMP = LinearSegmentedColormap.from_list("ramp", RAMP).with_extremes(bad=GAP.colour)
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "text.usetex": False,
    "text.parse_math": True,
    "text.color": COLOURS["ink"],
    "axes.labelcolor": COLOURS["muted"],
    "axes.edgecolor": COLOURS["rule"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "grid.color": GRID,
    "svg.fonttype": "none",
    "svg.hashsalt": "perpend",
}


def plain(text: object, most: int = 80) -> str:
    """Return `text` in a form that matplotlib shows as typed, not as mathematics."""
    return short(text, most).replace("$", r"\$")


def as_image(picture: Picture, shading: Shading | None, suffix: str) -> bytes:
    """Return the picture as a PNG or SVG file. The same picture gives the same bytes."""
    file = io.BytesIO()
    with mpl.rc_context(_STYLE):
        figure = as_figure(picture, shading)
        figure.savefig(file, format=suffix[1:], dpi=2 * _PIXELS_PER_INCH, metadata={"Date": None})
    return file.getvalue()


def as_figure(picture: Picture, shading: Shading | None) -> Figure:
    """Return the picture as a figure of its own, unknown to pyplot."""
    across = columns(picture)
    down = -(-len(picture.panels) // across)
    keys = legend(picture, shading)
    wide = max(width(picture), 720)
    caption = textwrap.wrap(picture.caption, int(wide / 6.4))
    longest = max((len(key.name) for key in keys), default=0)
    fits = sum(6.5 * len(key.name) + 55 for key in keys) < wide
    per_line = max(len(keys) if fits else wide // (7 * longest + 55), 1)
    head = 44 + 15 * len(caption)
    tall = head + down * (picture.height + 40) + 20 * -(-len(keys) // per_line)
    inside = frame(picture) + np.array([-60 / across if shading and shading.span else 0, 45])
    with mpl.rc_context(_STYLE):
        figure = Figure((wide / _PIXELS_PER_INCH, tall / _PIXELS_PER_INCH))
        figure.set_layout_engine("constrained", rect=(0.005, 0.005, 0.98, 1 - head / tall))
        left, text = 12 / wide, "\n".join(plain(line, 200) for line in caption)
        figure.text(left, 1 - 12 / tall, plain(picture.title), va="top", size=12, weight="bold")
        figure.text(left, 1 - 35 / tall, text, va="top", color=COLOURS["muted"], linespacing=1.3)
        for k, panel in enumerate(picture.panels):
            projection = "3d" if len(panel.axes) == 3 else None
            shown = filling(panel, inside) if panel.equal and not projection else panel
            _panel(figure.add_subplot(down, across, k + 1, projection=projection), shown, shading)
        if shading and shading.span:
            scale = ScalarMappable(Normalize(*shading.span), _RAMP)
            bar = figure.colorbar(scale, ax=figure.axes, shrink=0.6, aspect=25, pad=0.02)
            bar.set_label(plain(shading.name))
        if keys:
            handles, names = [_handle(key) for key in keys], [plain(key.name) for key in keys]
            figure.legend(handles, names, loc="outside lower left", ncols=per_line, frameon=False)
    return figure


def _panel(axes: Axes, panel: Panel, shading: Shading | None) -> None:
    for order, mark in enumerate(panel.marks):
        _draw(axes, mark, shading, order + 1)
    axes.grid(True, color=GRID)
    axes.tick_params(color=COLOURS["rule"], labelcolor=COLOURS["muted"], which="both")
    axes.set_title(plain(panel.title, 56), loc="left", size=9.5)
    for name, axis in zip("xyz", panel.axes, strict=False):
        _axis(axes, name, axis)
    if len(panel.axes) == 3:
        axes.view_init(*np.degrees([np.arcsin(EYE[2]), np.arctan2(EYE[1], EYE[0])]))
        axes.set_box_aspect([np.ptp(ends(axis)) for axis in panel.axes], zoom=0.95)
    elif panel.equal:
        axes.set_aspect("equal")
    if panel.axes[0].hidden and panel.axes[1].hidden:
        axes.set_axis_off()


def _axis(axes: Axes, name: str, axis: Axis) -> None:
    line = getattr(axes, f"{name}axis")
    crowded = name == "x" and axes.get_gridspec().ncols > 2
    if axis.log:
        axes.set(**{f"{name}scale": "log"})
    elif len(axis.names):
        line.set_ticks(range(len(axis.names)), [plain(each, 28) for each in axis.names])
    else:
        line.set_major_locator(
            MaxNLocator(3 if crowded else 6, steps=[1, 2, 5, 10], integer=axis.whole)
        )
    axes.set(**{f"{name}label": plain(axis.title, 48), f"{name}lim": ends(axis)})
    if axis.hidden:
        line.set_ticks([])
    if axes.name == "3d":
        line.set_pane_color("white")


def _draw(axes: Axes, mark: Mark, shading: Shading | None, order: int) -> None:
    hue = colour(mark.tone)
    match mark:
        case Points() if mark.shape != "none":
            _points(axes, mark, shading if mark.shades is not None else None, order)
        case Lines():
            _lines(axes, mark, order)
        case Areas():
            fill, edge = to_rgba(hue, mark.opacity), hue if mark.outlined else "none"
            areas = PolyCollection(list(mark.at), facecolor=fill, edgecolor=edge, linewidth=1.1)
            areas.set_zorder(order)
            axes.add_collection(areas)
        case Words():
            _words(axes, mark, order)
        case Cells():
            scale = LinearSegmentedColormap.from_list("cells", [COLOURS["wash"], hue])
            rows = np.arange(len(mark.at) + 1) - 0.5
            axes.pcolorfast(mark.edges, rows, mark.at, cmap=scale, vmin=0, vmax=1, zorder=order)
            axes.hlines(rows, *mark.edges[[0, -1]], color="white", linewidth=1.5, zorder=order)


def _points(axes: Axes, points: Points, shading: Shading | None, order: int) -> None:
    size, opacity = dot(points)
    looks = shading.looks if shading else [Key("", colour(points.tone), points.shape)]
    codes = shading.codes(points) if shading else np.zeros(len(points.at), np.intp)
    hues = to_rgba_array([look.colour for look in looks])[codes]
    if shading and shading.span:
        hues = _RAMP(Normalize(*shading.span)(shading.numbers(points)))
    for code in np.unique(codes):
        axes.scatter(
            *points.at[codes == code].T,
            s=(size * _POINTS_PER_PIXEL * _EVENED.get(looks[code].glyph, 1)) ** 2,
            c=hues[codes == code],
            marker=_MARKERS[looks[code].glyph],
            alpha=opacity,
            linewidths=0,
            zorder=order,
        )


def _lines(axes: Axes, lines: Lines, order: int) -> None:
    hue, thickness = colour(lines.tone), lines.width * _POINTS_PER_PIXEL
    if lines.arrows and axes.name != "3d":
        style = {"arrowstyle": "-|>", "color": hue, "lw": thickness, "shrinkA": 0, "shrinkB": 0}
        for tail, tip in lines.at:
            axes.annotate("", tip, tail, arrowprops=style, zorder=order)
        return
    dashes = "--" if lines.dashed else "-"
    axes.plot(*lines.joined().T, dashes, color=hue, linewidth=thickness, zorder=order)


def _words(axes: Axes, words: Words, order: int) -> None:
    for spot, text, (across, up) in zip(words.at, words.texts, words.sides, strict=True):
        style = {
            "ha": ("right", "center", "left")[across + 1],
            "va": ("top", "center", "bottom")[up + 1],
            "color": ink(words),
            "size": 8,
            "bbox": {"color": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
            "zorder": order,
        }
        if axes.name == "3d":
            axes.text(*spot, f" {plain(text, 28)} ", **style)
        else:
            step = (6 * across, 5 * up)
            axes.annotate(plain(text, 28), spot, step, textcoords="offset points", **style)


def _handle(key: Key) -> Artist:
    if key.glyph == "area":
        return Patch(facecolor=to_rgba(key.colour, key.opacity))
    if key.glyph == "outline":
        return Patch(facecolor=to_rgba(key.colour, 0.15), edgecolor=key.colour)
    if key.glyph in _MARKERS:
        return Line2D([], [], color=key.colour, marker=_MARKERS[key.glyph], linestyle="", ms=5)
    return Line2D([], [], color=key.colour, linestyle="--" if key.glyph == "dashed" else "-")
