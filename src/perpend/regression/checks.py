"""One pass over the rows that looks for what should not be trusted about a least-squares fit.

A finding must be both unlikely by chance and large. The first keeps small, well-behaved data
quiet, and the second keeps large data from reporting what makes no difference.
"""

import math
from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.linear import diagnostics
from perpend.linear.distributions import f_tail, normal_tail, t_critical
from perpend.linear.moments import Block
from perpend.regression.influence import Projected, project
from perpend.regression.model import Model

KINDS = ("outlier", "influential", "high_leverage", "leverage_one")

# The chance of a false alarm from each check, over all the rows or columns that it tries.
_FALSE_ALARM = 0.002
_OUTLIER_ALARM = 0.005
# A bend that was found needs only this level to be confirmed without an influential row.
_STILL_SHOWS = 0.05
# The least share of the residuals, or of their sizes, that a pattern must explain.
_LEAST_SHARE = 0.02
_LEAST_CORRELATION = 0.2
# An influential row must also have high leverage, or a studentized residual beyond this.
_NOTICEABLE = 2.0
# Standardized residuals are capped here, so that one outlier does not pass for a trend in spread.
_CAP = 2.5
# A square of which the model leaves less than this share unexplained is in the model already.
_LEAST_NEW = 1e-9


@dataclass(frozen=True)
class Pattern:
    """The residuals follow a block's `column`, or the fitted values if `None`, by this `share`."""

    column: int | None
    share: float


@dataclass(frozen=True)
class Findings:
    """Positions of the rows that stand out, worst first, and the patterns in the residuals."""

    press: float
    outliers: Ints
    influential: Ints
    remote: Ints
    self_fitted: Ints
    curvature: Pattern | None
    unequal_variance: Pattern | None
    serial_correlation: float | None

    def flags(self) -> dict[str, Ints]:
        """Return the rows that stand out, by the way in which they do."""
        rows = (self.outliers, self.influential, self.remote, self.self_fitted)
        return dict(zip(KINDS, rows, strict=True))


@dataclass(frozen=True)
class _Row:
    """One row's Cook's distance, residual in units of σ̂, row of Q, and candidates' squares."""

    cook: float
    residual: float
    q: Floats
    squares: Floats


@dataclass(frozen=True)
class Sums:
    """Sums over rows, and position, leverage, t* and Cook's distance of the rows that stand out."""

    sums: tuple[Floats, ...]
    unusual: Floats
    most_influential: _Row

    def merge(self, other: "Sums") -> "Sums":
        """Return the sums over both sets of rows."""
        sums = tuple(a + b for a, b in zip(self.sums, other.sums, strict=True))
        row = max(self.most_influential, other.most_influential, key=lambda row: row.cook)
        return Sums(sums, np.hstack([self.unusual, other.unusual]), row)


@dataclass(frozen=True)
class Examination:
    """The checks of a `model`. Residuals are tested only for `least_squares`.

    `limits` are the |t*|, Cook's distance and leverage beyond which a row stands out.
    """

    model: Model
    least_squares: bool
    limits: tuple[float, float, float]

    @classmethod
    def of(cls, model: Model, *, least_squares: bool, products: bool) -> "Examination":
        """`products` says whether the model has powers, splines or interactions."""
        outlying, influential, remote = _limits(model, products)
        if not least_squares:
            outlying = influential = math.inf
        return cls(model, least_squares, (outlying, influential, remote))

    def summarise(self, block: Block, strongest: int = 0) -> Sums:
        """Return the block's sums. So many of its `strongest` rows count as unusual too.

        Those have the largest Cook's distance, or without least squares the largest leverage.
        """
        return _summarise(block, self, strongest)

    def excesses(self, unusual: Floats) -> Floats:
        """Return, for each of KINDS, how far each row stands out in that way, or else 0."""
        (_, h, t, cook), (outlying, influential, remote) = unusual, self.limits
        alone, size = np.isnan(diagnostics.redundancy(h)), np.abs(t)
        pull = np.where((size > _NOTICEABLE) | (h > remote), cook, 0.0)
        sizes = np.array([size, pull, np.where(alone, 0.0, h), alone])
        return np.where(sizes > [[outlying], [influential], [remote], [0.0]], sizes, 0.0)

    def finish(self, merged: Sums) -> Findings:
        """Return what the sums over all rows show."""
        model = self.model
        (press, lagged, lagged_hat), overlap, bends, trend, sizes = merged.sums
        positions = merged.unusual[0].astype(np.intp)
        outliers, influential, remote, self_fitted = (
            positions[np.argsort(-size, kind="stable")[: np.count_nonzero(size)]]
            for size in self.excesses(merged.unusual)
        )
        testable = self.least_squares and model.sigma > 0 and model.dof > 2
        # A wrong row that tilts the fit leaves a trend in the rest, which looks like both patterns.
        (_, _, t, cook), (outlying, pulling, _) = merged.unusual, self.limits
        untilted = testable and not ((np.abs(t) > outlying) & (cook > pulling)).any()
        return Findings(
            float(press),
            outliers,
            influential,
            remote,
            self_fitted,
            _curvature(model, overlap, bends, merged.most_influential) if testable else None,
            _unequal_variance(model, trend, sizes) if untilted else None,
            _serial_correlation(model, lagged, lagged_hat) if untilted else None,
        )


def _limits(model: Model, products: bool) -> tuple[float, float, float]:
    """Return the |t*|, Cook's distance and leverage beyond which a row stands out.

    The first is Bonferroni's. Cook's usual limit of 1 is raised where so few rows are left that
    chance alone would pass it. Leverage must be large, and beyond what normal columns would give.
    Products of such columns have longer tails: an ordinary row's squared distance d² from the
    others may become d⁴/4.
    """
    n, k, dof = model.count, model.factor.rank, model.dof
    outlying = t_critical(_OUTLIER_ALARM / (2 * n), dof - 1)
    influential = max(1.0, 400 * k / dof**2 + 10 / dof) if dof > 0 else math.inf
    trials = 1 - np.geomspace(1 - min(0.5, max(0.2, 50 * k / n)), 1e-9, 400)
    slopes = max(k - model.factor.intercept, 1)
    distance = np.maximum(trials - 1 / n, 0.0) / (1 - trials) * max(dof, 0)
    if products:
        distance = np.minimum(distance, 2 * np.sqrt(distance))
    chance = n * f_tail(distance / slopes, slopes, dof)
    return outlying, influential, float(trials[chance < _FALSE_ALARM].min(initial=1.0))


def _summarise(block: Block, examination: Examination, strongest: int) -> Sums:
    model = examination.model
    rows = project(block, model)
    h, e = rows.leverage, rows.residual / (model.sigma or np.nan)
    t = diagnostics.standardized(e, h, 1.0)
    outer = diagnostics.studentized(t, model.dof)
    cook = diagnostics.cooks_distance(t, h, model.factor.rank)
    outlying, influential, remote = examination.limits
    alone = np.isnan(diagnostics.redundancy(h))
    at = np.flatnonzero((np.abs(outer) > outlying) | (cook > influential) | (h > remote) | alone)
    if strongest := min(strongest, len(h)):
        pull = cook if examination.least_squares else h
        at = np.union1d(at, np.argpartition(-pull, strongest - 1)[:strongest])

    with np.errstate(over="ignore"):
        press = (diagnostics.deleted_residual(rows.residual, h) ** 2).sum()
    totals = np.array([press, e[1:] @ e[:-1], np.einsum("ji,ji->", rows.q[:, 1:], rows.q[:, :-1])])
    x = _candidates(rows, model)
    size = np.where(alone, math.sqrt(2 / math.pi), np.minimum(np.abs(t), _CAP))
    trend = np.array([x.sum(axis=1), np.einsum("ji,ji->j", x, x), x @ size])
    x *= x
    if block.weights is not None:
        x *= np.sqrt(block.weights)
    bends = np.array([np.einsum("ji,ji->j", x, x), x @ e])
    sums = totals, rows.q @ x.T, bends, trend, np.array([size.sum(), size @ size])
    i = np.nan_to_num(cook, nan=-1.0).argmax()
    row = _Row(float(np.fmax(cook[i], 0.0)), e[i], rows.q[:, i].copy(), x[:, i].copy())
    return Sums(sums, np.array([at + block.span.start, h[at], outer[at], cook[at]]), row)


def _candidates(rows: Projected, model: Model) -> Floats:
    """Return the model's columns and then the fitted values, centred and of like size."""
    moments, spreads = model.plain.moments, model.plain.spreads()[1:]
    roots, x = rows.z[0], rows.z[1:]
    x[-1] -= rows.residual
    if (roots != 1).any():
        x /= roots
    x -= (moments.high[0, 1:] / moments.high[0, 0] / moments.origin.scale[1:])[:, None]
    x *= (math.sqrt(moments.high[0, 0]) / np.where(spreads > 0, spreads, np.inf))[:, None]
    return x


def _curvature(model: Model, overlap: Floats, bends: Floats, row: _Row) -> Pattern | None:
    """Test what adding each candidate's square s would explain: (s·e)²/(|s|² − |Qᵀs|²).

    One wrong row far from the others looks like a bend, so the bend must also show without an
    influential `row`. Deleting row i takes aᵢbᵢ/(1 − hᵢ) from any product a·b of residual vectors.
    """
    squares, with_residual = bends
    new = squares - (overlap**2).sum(axis=0)
    shares = with_residual**2 / np.where(new > _LEAST_NEW * squares, new, np.inf) / model.dof
    bend = _strongest(shares, model.dof - 1)
    if bend is None or row.cook <= 1:
        return bend
    j = -1 if bend.column is None else bend.column - 1
    s, e, left = row.squares[j] - row.q @ overlap[:, j], row.residual, 1 - row.q @ row.q
    explained = (with_residual[j] - s * e / left) ** 2
    total = (new[j] - s * s / left) * (model.dof - e * e / left)
    least = t_critical(_STILL_SHOWS / 2, model.dof - 2) ** 2
    shows = total > _LEAST_NEW * squares[j] and explained > total * least / (least + model.dof - 2)
    return bend if shows else None


def _unequal_variance(model: Model, trend: Floats, sizes: Floats) -> Pattern | None:
    """Test the correlation of each candidate with the size of the standardized residuals."""
    n, (sums, squares, products) = model.count, trend
    variation = (squares - sums**2 / n) * (sizes[1] - sizes[0] ** 2 / n)
    varied = variation > _LEAST_NEW * squares * sizes[1]
    shares = (products - sums * sizes[0] / n) ** 2 / np.where(varied, variation, np.inf)
    return _strongest(shares, model.dof - 1)


def _strongest(shares: Floats, dof: float) -> Pattern | None:
    """Return the clearest pattern. A column is named in preference to the fitted values."""
    shares = np.minimum(shares, 1 - 1e-12)
    best = int(np.append(shares[:-1], shares[-1] * 0.9).argmax())
    share = float(shares[best])
    chance = len(shares) * f_tail(dof * share / (1 - share), 1, dof)
    if share < _LEAST_SHARE or not chance < _FALSE_ALARM:
        return None
    return Pattern(None if best == len(shares) - 1 else best + 1, share)


def _serial_correlation(model: Model, lagged: float, lagged_hat: float) -> float | None:
    """Test the correlation of neighbouring residuals, less the −ΣHᵢ,ᵢ₊₁/ν that fitting causes."""
    excess = abs(lagged + lagged_hat) / model.dof
    chance = 2 * normal_tail(excess * math.sqrt(model.dof))
    return lagged / model.dof if excess > _LEAST_CORRELATION and chance < _FALSE_ALARM else None
