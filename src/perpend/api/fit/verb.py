"""The verb `fit`."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from perpend.api.fit.arrays import from_arrays
from perpend.api.fit.options import Options, choose_covariance
from perpend.api.fit.result import Fit
from perpend.api.fit.source import HeldSource, PerRow
from perpend.api.fit.tables import Roles, from_table
from perpend.api.inputs import Data, Names
from perpend.api.result import Result
from perpend.errors import InputError
from perpend.linear.factor import Factor, NotFiniteError
from perpend.parallel import serial_blas
from perpend.regression import sandwich
from perpend.regression.huber import huber
from perpend.regression.model import Model, least_squares
from perpend.regression.ridge import best_penalty, penalty_units, ridge
from perpend.regression.rows import HeldRows
from perpend.regression.solve import solve

# Weights within this ratio leave every row at least half of its digits.
_STIFF = 1e16


def fit(
    formula: str | Data,
    data: Data,
    *,
    weights: PerRow = None,
    intercept: bool = True,
    method: str = "ols",
    penalty: float | None = None,
    scale: str = "standard",
    covariance: str | None = None,
    cluster: PerRow = None,
    lags: int | None = None,
    baseline: Mapping[Hashable, object] | None = None,
    level: float = 0.95,
    solver: str = "auto",
    label: Hashable | None = None,
    ignore: Names = None,
) -> Fit:
    """Fit a linear model: `fit("y ~ x + g", table)`, or `fit(X, y)`.

    Rows with a gap in a column that the model uses are left out, and listed in `dropped`. Given
    the result of `fill(table, draws=m)` as data, this fits each draw and returns the pooled fit.

    Args:
        formula: A formula in R's notation, or X as an array or table.
        data: A table or the path of one; with X, the response y.
        weights: Precisions, 1/variance, as a column's name or one value a row. 0 leaves a row out.
        intercept: Whether to add a constant column. A formula can also remove it, with "- 1".
        method: "ols" for least squares, "ridge" or "huber".
        penalty: Ridge's λ. By default, the one with the least leave-one-out error.
        scale: Whether ridge penalises the slopes of "standard" columns, or with "none" as given.
        covariance: "classical", "HC0" to "HC3", "cluster" or "newey-west".
        cluster: The groups within which errors may be correlated, given like `weights`.
        lags: How many rows apart Newey-West errors may be correlated. By default 4(n/100)^(2/9).
        baseline: For each category named, the level that its others are compared with.
        level: The confidence level of all intervals.
        solver: "auto" is the fastest that is accurate. "qr", "svd" and "normal" are to compare.
        label: The column that names the rows, or False for none.
        ignore: Columns that the dot of a formula, or a table X, should not include.
    """
    if isinstance(data, Result):
        from perpend.api.pooled import pool_fits

        same: dict[str, Any] = {k: v for k, v in locals().items() if k in _OPTIONS}
        return cast(Fit, pool_fits(data, partial(fit, formula, **same), level=level))

    covariance = choose_covariance(covariance, cluster, lags)
    options = Options(method, solver, covariance, lags, penalty, scale, level)
    x = _as_matrix(formula) if label is None and ignore is None and baseline is None else None
    with serial_blas():
        try:
            if x is None:
                roles = Roles(weights, cluster, baseline, label, ignore)
                return _estimate(from_table(formula, data, intercept, roles), options)
            try:
                source = from_arrays(x, data, intercept, weights, cluster, search=False)
                return _estimate(source, options)
            except NotFiniteError:
                source = from_arrays(x, data, intercept, weights, cluster, search=True)
                return _estimate(source, options)
        except NotFiniteError:
            raise InputError(
                "Some values or weights are too extreme to square, beyond about 1e±150. "
                "Correct them, or use another unit."
            ) from None


_OPTIONS = frozenset(fit.__kwdefaults__ or ())


def _as_matrix(x: Data) -> np.ndarray | None:
    """Return X as an array if it is one of plain numbers, without copying it."""
    if isinstance(x, np.ndarray) and x.dtype.kind in "fiub" and not np.ma.isMaskedArray(x):
        return np.asarray(x)
    return None


def _estimate(source: HeldSource, options: Options) -> Fit:
    rows = source.rows
    plain = solve(rows, intercept=source.intercept, solver=options.solver)
    _check_rank(rows, plain)
    if options.method == "huber":
        model, reweighting = huber(rows, plain, options.solver)
        return Fit(source, options, model, _reweighting=reweighting)
    if options.method == "ridge":
        units = penalty_units(plain, standard=options.scale == "standard")
        penalty = best_penalty(rows, plain, units) if options.penalty is None else options.penalty
        return Fit(source, options, ridge(plain, units, penalty), penalty=float(penalty))
    lags = options.lags
    if options.covariance == "newey-west" and lags is None:
        lags = sandwich.usual_lags(rows.count)
    return Fit(source, options, _errors(source, least_squares(plain), options, lags), lags=lags)


def _check_rank(rows: HeldRows, plain: Factor) -> None:
    """Refuse a rank of 0, and one that is low only because a few weights drown all the others."""
    if not plain.rank:
        raise InputError("Every column of the model is 0, so there is nothing to fit.")
    weights = rows.weights
    if weights is None or weights.max() / _STIFF < weights.min() or not len(plain.aliased):
        return
    if solve(replace(rows, weights=None), intercept=plain.intercept).rank > plain.rank:
        raise InputError(
            f"The weights run from {weights.min():.3g} to {weights.max():.3g}, so that the lighter "
            "rows are lost in rounding. Lower the largest: 1e10 times the rest pins a row already."
        )


def _errors(source: HeldSource, model: Model, options: Options, lags: int | None) -> Model:
    if options.covariance == "classical" or not model.sigma > 0:
        return model
    if source.clusters is not None:
        return sandwich.clustered(source.rows, model, source.clusters)
    if lags is None:
        return sandwich.heteroskedastic(source.rows, model, options.covariance)
    if lags >= model.count:
        raise InputError(f"lags must be fewer than the {model.count:,} rows, not {lags:,}.")
    return sandwich.newey_west(source.rows, model, lags)
