"""The data with the fit: a curve with its bands where there is one predictor to draw it along."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from perpend.api.fit import Fit, questions
from perpend.api.pictures.common import dots, extent
from perpend.arrays import Bools, Floats
from perpend.errors import InputError
from perpend.linear.distributions import t_critical
from perpend.picture import (
    Areas,
    Axis,
    Lines,
    Mark,
    Panel,
    Picture,
    Points,
    Tone,
    as_numbers,
    band,
    curve,
    has_numbers,
    labelled,
    places,
    shape_of,
)

_MOST_GROUPS = 6
_STEPS = 150


def standing_out(fit: Fit) -> Bools:
    """Return which rows the notes single out. Labels may repeat, so this goes by position."""
    marked = np.zeros(fit.n, bool)
    marked[np.concatenate(list(fit._findings.flags().values()))] = True
    return marked


def row_dots(fit: Fit, at: Floats) -> list[Mark]:
    """Return a point for each row, with those that stand out marked and the worst of them named."""
    rows = fit.rows
    rank = rows["cooks_distance"].fillna(rows["standardized"].abs()).fillna(np.inf).to_numpy()
    return dots(at, labelled(rows.index), standing_out(fit), "stands out", rank)


def data_and_fit(fit: Fit) -> Picture:
    """Return the fitted curve, one for each group; or else observed against fitted values."""
    observed = (fit.rows["fitted"] + fit.rows["residual"]).to_numpy()
    # A number that the formula takes as a category has no values in between to predict at.
    with suppress(InputError):
        if len(fit._source.kinds) <= 2 and (picture := _curves(fit, observed)):
            return picture
    return _against_fitted(fit, observed)


def _curves(fit: Fit, observed: Floats) -> Picture | None:
    predictors = fit.predictors
    along = [name for name, column in predictors.items() if has_numbers(column)]
    by = predictors.columns.drop(along)
    if len(along) != 1 or any(predictors[name].nunique() > _MOST_GROUPS for name in by):
        return None
    column = predictors[along[0]]
    at = places(as_numbers(column), observed)
    ordinary, *flags = row_dots(fit, at)
    if by.empty:
        *bands, line = _fitted(fit, column, {}, "data")
        marks = [*bands, ordinary, replace(line, tone="model", name="fit"), *flags]
    else:
        marks = [*_groups(fit, column, predictors[by[0]], at), *flags]
    caption = "The rows, and the model's curve through them."
    if any(isinstance(mark, Areas) for mark in marks):
        bands_are = "Bands are" if by.empty else "The band around each group's mean is"
        caption += f" {bands_are} at {100 * fit.level:g}% confidence, point by point."
    axes = [Axis(str(column.name)), Axis(fit.response)]
    return Picture("Data and fit", caption, [Panel(axes, marks)])


def _groups(fit: Fit, column: pd.Series, groups: pd.Series, at: Floats) -> list[Mark]:
    codes, levels = pd.factorize(groups, sort=True)
    under, dotted, over = [], [], []
    ordinary, size = ~standing_out(fit), 7 if fit.n < 100 else 4.5
    for k, level in enumerate(levels):
        *bands, line = _fitted(fit, column[codes == k], {groups.name: level}, k)
        points = Points(
            at, about=labelled(column.index), tone=k, shape=shape_of(k), size=size, name=str(level)
        )
        under += [replace(each, name="") for each in bands[-1:]]
        dotted.append(points.take((codes == k) & ordinary))
        over.append(line)
    return [*under, *dotted, *over]


def _fitted(fit: Fit, column: pd.Series, others: dict[Hashable, object], tone: Tone) -> list[Mark]:
    """Return the bands, the wider first, and then the curve, over the range of `column`."""
    low, high = column.min(), column.max()
    dated = column.dtype.kind == "M"
    steps = pd.date_range(low, high, periods=_STEPS) if dated else np.linspace(low, high, _STEPS)
    grid = pd.DataFrame({column.name: steps, **others})
    x, found = as_numbers(grid.iloc[:, 0]), questions.predict(fit, grid, None).table
    marks: list[Mark] = []
    # With weights, how far one new row may stray depends on its own weight.
    if fit.weighting is None and found["pi_lower"].notna().all():
        wide = band(x, found["pi_lower"], found["pi_upper"])
        marks.append(Areas(wide, tone=tone, opacity=0.09, name="band for a new row"))
    if found["ci_lower"].notna().all():
        narrow = band(x, found["ci_lower"], found["ci_upper"])
        marks.append(Areas(narrow, tone=tone, opacity=0.22, name="band for the mean"))
    return [*marks, Lines(curve(x, found["fitted"]), tone=tone)]


def _against_fitted(fit: Fit, observed: Floats) -> Picture:
    fitted = fit.rows["fitted"].to_numpy()
    ends = np.array(extent(fitted))
    ordinary, *flags = row_dots(fit, places(fitted, observed))
    marks = [ordinary, Lines(curve(ends, ends), tone="model", width=1.5, name="fit"), *flags]
    if fit.weighting is None and fit.sigma > 0:
        reach = fit.sigma * t_critical((1 - fit.level) / 2, fit.dof)
        name = f"expected to hold {100 * fit.level:g}% of rows"
        marks.insert(0, Areas(band(ends, ends - reach, ends + reach), opacity=0.1, name=name))
    caption = "Each row's value against the model's. The closer to the line, the better the fit."
    return Picture("Data and fit", caption, [Panel([Axis("fitted"), Axis(fit.response)], marks)])
