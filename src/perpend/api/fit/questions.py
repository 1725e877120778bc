"""What can be asked of a fit: predictions, inversions, tests and comparisons."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perpend.api.fit.columns import Kind, gaps_in, read_column, refuse_infinite
from perpend.api.fit.source import Source, Values, paths_of, read_predictors
from perpend.api.inputs import Data, find_column
from perpend.arrays import Bools, Floats
from perpend.errors import InputError
from perpend.linear.factor import Factor, lengths_of
from perpend.parallel import map_blocks, serial_blas, spans
from perpend.phrases import agreeing, listed, named
from perpend.regression import calibration
from perpend.regression.formula.contrasts import read_contrast
from perpend.regression.formula.values import Category, Columns
from perpend.regression.model import Model
from perpend.regression.rows import ChangedDataError, HeldRows

if TYPE_CHECKING:
    from perpend.api.fit.result import Fit

Hypothesis = str | Mapping[str, float] | ArrayLike

_PREDICTED = ["fitted", "se", "ci_lower", "ci_upper", "pi_lower", "pi_upper"]
# A new row is an unseen combination if its leverage is this many times the largest fitted one.
_FAR = 2.0
# Relative differences below this, half of float64's digits, are put down to rounding.
_SAME = 1e-8


@dataclass(frozen=True)
class Answer:
    """A table that was asked for, under the `key` and `title` that a summary gives it."""

    key: str
    title: str
    table: pd.DataFrame
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Extent:
    """Where the data lies: each numeric predictor's range, and the most leverage per weight."""

    ranges: Mapping[str, tuple[float, float]]
    leverage: float

    @classmethod
    def of(cls, rows: HeldRows, predictors: Columns, factor: Factor) -> "Extent":
        """Return the extent of some rows that were fitted."""
        leverage = rows.fold(lambda block: float(factor.leverage(block.values).max()), max)
        numbers = {k: v for k, v in predictors.items() if not isinstance(v, Category)}
        return cls({name: (x.min(), x.max()) for name, x in numbers.items()}, leverage)

    def merge(self, other: "Extent") -> "Extent":
        """Return the extent of both sets of rows."""
        ranges = {
            name: (min(low, other.ranges[name][0]), max(high, other.ranges[name][1]))
            for name, (low, high) in self.ranges.items()
        }
        return Extent(ranges, max(self.leverage, other.leverage))


@dataclass(frozen=True)
class Predictor:
    """All that predictions need. It pickles, and holds none of the fitted rows."""

    kinds: Mapping[str, Kind]
    values: Values
    weight_column: Hashable | None
    model: Model
    level: float

    @classmethod
    def of(cls, fit: "Fit") -> "Predictor":
        source = fit._source
        return cls(source.kinds, source.values, source.weight_column, fit._model, fit.level)

    def __call__(
        self, frame: pd.DataFrame, weights: ArrayLike | None
    ) -> tuple[pd.DataFrame, Columns, Bools, Floats]:
        """Return the predictions, and the new rows' predictors, gaps and leverage."""
        model, columns = self.model, read_predictors(frame, self.kinds)
        if weights is None and self.weight_column in frame.columns:
            weights = np.asarray(read_column(frame[self.weight_column], "number"))
        precisions = _precisions(1.0 if weights is None else weights, len(frame))
        gaps = np.logical_or.reduce([np.zeros(len(frame), bool), *map(gaps_in, columns.values())])
        complete = np.flatnonzero(~gaps)
        table = np.full((len(_PREDICTED) + 1, len(frame)), np.nan)

        def fill(span: slice) -> None:
            at = complete[span]
            rows = span if len(complete) == len(frame) else at
            block = self.values(
                {k: v[rows] for k, v in columns.items()}, len(at), frame.index[rows]
            )
            table[:-1, at] = model.predict(block, precisions[at], self.level)
            table[-1, at] = model.factor.leverage(block)
            table[:, at[model.factor.breaks_relations(block)]] = np.nan

        for name, values in columns.items():
            if not isinstance(values, Category):
                refuse_infinite(name, values, frame.index)
        map_blocks(fill, spans(len(complete), max(1000, 250_000 // len(model.factor.shift))))
        return pd.DataFrame(table[:-1].T, frame.index, _PREDICTED), columns, gaps, table[-1]


@serial_blas()
def predict(fit: "Fit", new: Data, weights: ArrayLike | None) -> Answer:
    """Return predictions for `new`. A row with a gap, or that the fit cannot determine, is NaN."""
    source = fit._source
    given = source.new_table(new)
    frame, notes = given.frame, given.notes
    if weights is None and source.weighted and source.weight_column not in frame.columns:
        notes += ("The prediction intervals are for new rows of weight 1.",)
    predictions, columns, gaps, leverage = Predictor.of(fit)(frame, weights)
    notes = (
        *_outside(fit, columns, leverage, frame.index),
        *_about(frame.index[gaps], "no prediction, because a predictor is missing"),
        *_about(
            frame.index[np.isnan(leverage) & ~gaps],
            f"no prediction, because it depends on {listed(fit.aliased)}, which the data could "
            "not separate from the other columns",
        ),
        *notes,
    )
    return Answer("predictions", "Predictions", predictions, notes, paths_of(given))


def _precisions(weights: ArrayLike, count: int) -> Floats:
    """Return one weight for each new row. One of weight 0 has no prediction interval."""
    values = _numbers("weights", weights)
    if len(values) not in (1, count) or (values < 0).any() or np.isinf(values).any():
        raise InputError(f"weights must be one finite number, 0 or more, or {count:,} of them.")
    return np.broadcast_to(np.where(values > 0, values, np.nan), count)


def _numbers(what: str, given: object) -> Floats:
    try:
        return np.asarray(given, dtype=np.float64).reshape(-1)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers: {error}") from error


def _about(labels: pd.Index, what: str) -> list[str]:
    have = agreeing(labels, "has", "have")
    return [f"New {named('row', labels)} {have} {what}."] if len(labels) else []


def _outside(fit: "Fit", columns: Columns, leverage: Floats, labels: pd.Index) -> list[str]:
    try:
        data = fit._extent
    except ChangedDataError:
        return ["The data was changed after the fit, so new rows were not checked against it."]
    outside: Bools = np.zeros(len(labels), dtype=bool)
    ranges = []
    for name, (low, high) in data.ranges.items():
        x = np.asarray(columns[name])
        if (beyond := (x < low) | (x > high)).any():
            outside |= beyond
            ranges.append(f"{name} ran from {_shown(fit._source, name, low, high)}")
    unseen = (leverage > _FAR * data.leverage) & ~outside
    untested = "The model is untested there"
    return [
        *_about(labels[outside], f"values outside the data, where {listed(ranges, 3)}. {untested}"),
        *_about(labels[unseen], f"a combination of values far outside the data. {untested}"),
    ]


def _shown(source: Source, name: str, low: float, high: float) -> str:
    unit = "" if source.kinds[name] == "number" else f" {source.kinds[name]}"
    return f"{low:.10g} to {high:.10g}{unit}"


@serial_blas()
def invert(fit: "Fit", y: ArrayLike, weights: ArrayLike) -> Answer:
    """Return the x of each reading, and the x for which the reading is in the prediction band."""
    source, readings = fit._source, _numbers("The readings", y)
    if len(source.kinds) != 1 or len(fit._extent.ranges) != 1:
        raise InputError(
            "A reading can be inverted only on a curve of one numeric predictor, and this model "
            f"has {listed(source.kinds) or 'none'}."
        )
    [(name, (low, high))] = fit._extent.ranges.items()
    precisions = _precisions(weights, len(readings))

    def band(x: Floats, weight: float) -> Floats:
        with np.errstate(all="ignore"):
            values = source.values({name: x}, len(x), None)
            return fit._model.predict(values, weight, fit.level)[[0, 4, 5]]

    table = np.full((3, len(readings)), np.nan)
    for weight in np.unique(precisions[precisions > 0]):
        alike = precisions == weight
        table[:, alike] = calibration.invert(
            partial(band, weight=weight), low, high, readings[alike], name
        )
    x, margin = table[0], _SAME * (high - low)
    findings = {
        f"outside the calibrated range of {name}, {_shown(source, name, low, high)}, where the "
        "curve is untested": (x < low - margin) | (x > high + margin),
        "beyond the reach of the curve": np.isnan(x) & ~np.isnan(readings),
        "on too flat a curve to have a bounded interval": np.isinf(table).any(axis=0),
    }
    notes = tuple(
        f"{named('Reading', which)} {agreeing(which, 'is', 'are')} {what}."
        for what, rows in findings.items()
        if (which := [f"{reading:g}" for reading in readings[rows]])
    )
    inversions = pd.DataFrame(table.T, pd.Index(readings, name="y"), ["x", "ci_lower", "ci_upper"])
    return Answer("inversions", f"{name} from readings of {source.response}", inversions, notes)


@serial_blas()
@np.errstate(over="ignore")
def test(fit: "Fit", hypotheses: Sequence[Hypothesis]) -> Answer:
    """Return each hypothesis's sum with its error, interval and test, then their joint test."""
    if not hypotheses:
        raise InputError('Give at least one hypothesis to test, like "a = b".')
    model, names = fit._model, list(fit._names)
    forms = np.array([_contrast(each, names, fit.aliased) for each in hypotheses])
    first = 0 if model.factor.intercept else 1
    multipliers, targets = forms[:, :-1], forms[:, -1]
    directions = model.factor.root[:, first:] @ multipliers.T
    misses = multipliers @ model.estimates[first:] - targets
    lines = model.infer(misses, directions, fit.level)
    lines[[0, 4, 5]] += targets
    labels = [h if isinstance(h, str) else f"contrast {i}" for i, h in enumerate(hypotheses, 1)]
    table = pd.DataFrame(lines.T, labels, fit.terms.columns).assign(f=lines[2] ** 2, df=1)
    if len(forms) > 1:
        unit = directions / lengths_of(directions)
        if np.linalg.matrix_rank(unit, tol=1e-12) < len(forms):
            raise InputError("One of the hypotheses follows from or contradicts the others.")
        joint = model.wald(directions, misses)
        row = pd.DataFrame({"f": joint.f, "df": joint.df, "p": joint.p}, index=["all together"])
        table = pd.concat([table, row])
    return Answer("tests", "Tests", table.rename_axis("hypothesis"))


def _contrast(hypothesis: Hypothesis, names: list[str], aliased: list[str]) -> Floats:
    def find(name: str) -> str:
        try:
            return str(find_column(name, names))
        except InputError:
            known = listed(names, 20)
            raise InputError(f"There is no coefficient {name!r}. There are {known}.") from None

    if isinstance(hypothesis, str):
        form = read_contrast(hypothesis, names, find)
    elif isinstance(hypothesis, Mapping):
        form = np.zeros(len(names) + 1)
        places = [names.index(find(name)) for name in hypothesis]
        form[places] = _numbers("Multipliers", list(hypothesis.values()))
    else:
        form = np.append(_numbers("Multipliers", hypothesis), 0.0)
    if len(form) != len(names) + 1 or not np.isfinite(form).all() or not form[:-1].any():
        raise InputError(
            f"{hypothesis!r} must give finite multipliers, not all 0, to the {len(names)} "
            "coefficients."
        )
    if lacking := [name for name in aliased if form[names.index(name)]]:
        raise InputError(f"{listed(lacking)} cannot be tested: it depends on other columns.")
    return form


@serial_blas()
def compare(fit: "Fit", other: "Fit") -> Answer:
    """Return both fits' figures, the smaller model first, and the F test of what it lacks."""
    if not hasattr(other, "in_memory") or {fit.method, other.method} != {"ols"}:
        raise InputError("Only two least-squares fits can be compared. For others, see press.")
    small, large = sorted(
        (each.in_memory("compare") for each in (fit, other)), key=lambda f: f.rank
    )
    _check_same_rows(small, large)
    figures = ["rank", "dof", "rss", "adj_r_squared", "aic", "bic"]
    table = pd.DataFrame(
        [{name: getattr(each, name) for name in figures} for each in (small, large)],
        pd.Index([small._source.title, large._source.title], name="model"),
    )
    # A space lies within another if a vector in general position does.
    probe = small.geometry.vectors(np.random.default_rng(0).normal(size=small.rank))
    nested = np.linalg.norm(large.geometry.residual_projector @ probe) <= 100 * _SAME
    df, f, p = _nested_test(small, large) if nested else (math.nan,) * 3
    table = table.assign(df=[math.nan, df], f=[math.nan, f], p=[math.nan, p])
    notes = ("Neither model contains the other, so there is no F test. Prefer the lower AIC.",)
    return Answer("comparison", "Comparison", table, () if nested else notes)


def _nested_test(small: "Fit", large: "Fit") -> tuple[float, float, float]:
    """Test the directions of the larger model's space that are perpendicular to the smaller's."""
    inside = large.geometry.coordinates(small.geometry.column_space)
    directions = np.linalg.qr(inside, mode="complete")[0][:, small.rank :]
    residual = small.geometry.residual_projector @ small.geometry.response
    joint = large._model.wald(directions, large.geometry.coordinates(residual) @ directions)
    return joint.df, joint.f, joint.p


def _check_same_rows(a: "Fit", b: "Fit") -> None:
    first, second = a._held.labels, b._held.labels
    if not first.equals(second):
        odd = first.symmetric_difference(second, sort=False)
        cause = f"only one has {named('row', odd)}" if len(odd) else "their order differs"
        raise InputError(
            f"The fits do not use the same rows: {cause}. Fit both to the rows that are complete "
            "for both."
        )
    w, v = (np.ones(a.n) if each.weights is None else each.weights for each in (a, b))
    if not (np.array_equal(w, v) and np.array_equal(a.geometry.response, b.geometry.response)):
        raise InputError("The fits have different responses or weights, so cannot be compared.")
