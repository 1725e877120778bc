"""The pictures of a fit. Here are those that examine it; `curves` has the fit itself."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from perpend.api.fit import Fit
from perpend.api.pictures.coefficients import coefficients
from perpend.api.pictures.common import extent, guide, round_below
from perpend.api.pictures.curves import data_and_fit, row_dots, standing_out
from perpend.arrays import Bools, Floats
from perpend.linear.distributions import normal_critical
from perpend.output.values import value_text
from perpend.picture import Areas, Axis, Lines, Mark, Panel, Picture, Words, curve, places

# Among fewer rows than this, a trend in the residuals is mostly chance.
_LEAST_FOR_TREND = 30
_TREND_BINS = 200


def pictures(fit: Fit) -> Mapping[str, Callable[[], Picture]]:
    """Return the pictures that are defined: an exact fit has no standardized residuals."""
    draws = {"fit": data_and_fit, "residuals": _residuals}
    if fit.sigma > 0:
        draws |= {"qq": _qq, "leverage": _leverage}
    drawn = {kind: partial(draw, fit) for kind, draw in draws.items()}
    drawn["coefficients"] = partial(coefficients, fit.terms, fit.level)
    if fit.method == "ols" and np.isfinite(fit.geometry.angle):
        drawn["pythagoras"] = partial(_pythagoras, fit)
    return drawn


def flagged(fit: Fit) -> dict[str, Bools]:
    """Return the rows that the notes single out."""
    return {"rows": standing_out(fit)}


def _residuals(fit: Fit) -> Picture:
    fitted, residual = fit.rows["fitted"].to_numpy(), fit.rows["residual"].to_numpy()
    up = "residual"
    if (weights := fit.weights) is not None:
        residual, up = residual * np.sqrt(weights.to_numpy()), "residual × √weight"
    marks = [guide(extent(fitted), (0, 0)), *row_dots(fit, places(fitted, residual))]
    if fit.n >= _LEAST_FOR_TREND:
        marks.append(Lines(_trend(fitted, residual), tone="model", width=1.5, name="local mean"))
    caption = (
        "A good fit leaves an even band around zero. A bend means that the model's shape is wrong, "
        "and a funnel that the variance is unequal."
    )
    return Picture("Residuals", caption, [Panel([Axis("fitted"), Axis(up)], marks)])


def _trend(x: Floats, y: Floats) -> Floats:
    """Return the curve of the means of x and y, with Gaussian weights on the rank of x."""
    order, bins = np.argsort(x), min(len(x), _TREND_BINS)
    edges = np.linspace(0, len(x), bins + 1).astype(np.intp)
    sums = np.add.reduceat(places(x[order], y[order], 1), edges[:-1])
    rank, reach = np.linspace(0, 1, bins), 0.25 / len(x) ** 0.2
    smooth = np.exp(-0.5 * (np.subtract.outer(rank, rank) / reach) ** 2) @ sums
    return curve(*(smooth[:, :2] / smooth[:, 2:]).T)


def _qq(fit: Fit) -> Picture:
    r = fit.rows["standardized"].to_numpy()
    count = np.count_nonzero(~np.isnan(r))
    expected = np.full(len(r), np.nan)
    expected[np.argsort(r)[:count]] = -normal_critical((np.arange(count) + 0.5) / count)
    marks = [guide(extent(expected), extent(expected)), *row_dots(fit, places(expected, r))]
    caption = "Normal errors follow the line. Ends that peel away from it are heavy or light tails."
    axes = [Axis("normal quantile"), Axis("standardized residual")]
    return Picture("Q-Q plot", caption, [Panel(axes, marks)])


def _leverage(fit: Fit) -> Picture:
    h, r = fit.rows["leverage"].to_numpy(), fit.rows["standardized"].to_numpy()
    right, top = 1.12 * extent(h)[1] or 1, 1.2 * max(extent(np.abs(r))[1], 2)
    caption = "Rows far to the right have unusual predictors, and can pull the fit toward them."
    contours: list[Mark] = []
    if farthest := extent(fit.rows["cooks_distance"].to_numpy())[1]:
        outer = round_below(min(2 * farthest, 1))
        for distance in (outer, round_below(outer / 2)):
            contours += _cook_contour(distance, fit.rank, min(right, 1), top)
        caption += " A Cook's distance near 1 means that one does."
    marks = [*contours, guide((0, right), (0, 0)), *row_dots(fit, places(h, r))]
    axes = [Axis("leverage", limits=(0, right)), Axis("standardized residual", limits=(-top, top))]
    return Picture("Leverage and influence", caption, [Panel(axes, marks)])


def _cook_contour(distance: float, rank: int, right: float, top: float) -> list[Mark]:
    """Return the curves D = r²·h ÷ (rank·(1 − h)), from where they enter the frame."""
    entry = distance * rank / (distance * rank + top**2)
    if entry >= right:
        return []
    h = np.geomspace(entry, right, 61)
    r = np.sqrt(distance * rank * np.maximum(1 - h, 0) / h)
    both = np.concatenate([curve(h, r), curve(h, -r)])
    return [
        Lines(both, tone="guide", width=1.25, dashed=True, name="equal Cook's distance"),
        Words(places(h[[30]], r[[30]]), texts=[f"{distance:g}"], tone="guide"),
    ]


def _pythagoras(fit: Fit) -> Picture:
    split, angle = fit.geometry.centred, fit.geometry.angle
    cos, sin = np.cos(angle), np.sin(angle)
    origin, foot, tip = (0, 0), (cos, 0), (cos, sin)
    corner, sweep = min(0.06, cos / 3, sin / 3), np.linspace(0, angle, 24)
    radius = min(0.2, cos / 2)
    outline = np.array([[origin, foot, tip]])
    middles = (outline[0] + np.roll(outline[0], -1, axis=0)) / 2
    names = ["explained", "residual", "total", f"φ = {np.degrees(angle):.3g}°"]
    sides = [(0, -1), (1, 0), (-1, 1), (-1, 0)]
    marks = [
        Areas(outline, opacity=0.08),
        Lines(curve([cos - corner] * 2 + [cos], [0, corner, corner]), tone="guide", width=1.25),
        Lines(curve(radius * np.cos(sweep), radius * np.sin(sweep)), tone="guide", width=1.25),
        Lines(np.array([[foot, tip, origin]]), tone="ink"),
        Lines(np.array([[origin, foot]]), width=3),
        Words(np.vstack([middles, origin]), texts=names, sides=sides, tone="ink"),
    ]
    caption = (
        "The residual is perpendicular to the fit, so the sums of squares add up as in a right "
        f"triangle: {value_text(split.explained)} explained + {value_text(split.residual)} "
        f"residual = {value_text(split.total)} in all. R² is cos²φ, {fit.r_squared:.6g}."
    )
    limits = [(-0.36, cos + 0.32), (-0.1, sin + 0.1)]
    panel = Panel([Axis(hidden=True, limits=each) for each in limits], marks, equal=True)
    return Picture("Pythagoras", caption, [panel], height=min(340, int(140 + 320 * sin)))
