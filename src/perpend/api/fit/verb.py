"""The verb `fit`."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from perpend.api.fit.arrays import from_arrays
from perpend.api.fit.estimate import estimate
from perpend.api.fit.options import Options, choose_covariance
from perpend.api.fit.result import Fit
from perpend.api.fit.source import PerRow
from perpend.api.fit.tables import Roles, from_table
from perpend.api.inputs import Data, Names, is_dask, is_large
from perpend.api.result import Result
from perpend.errors import InputError
from perpend.linear.factor import NotFiniteError
from perpend.parallel import serial_blas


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
    exclude: Names = None,
) -> Fit:
    """Fit a linear model: `fit("y ~ x + g", table)`, or `fit(X, y)`.

    Rows with a gap in a column that the model uses are left out, and listed in `dropped`. Given
    the result of `fill(table, draws=m)` as data, this fits each draw and returns the pooled fit.

    Args:
        formula: A formula in R's notation, or X as an array or table.
        data: A table or the path of one; with X, the response y. A pattern, a folder, a list of
            paths, a large file and a Dask frame or array are read in blocks.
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
        exclude: Rows to leave out, by the labels that the notes and `rows` give them.
    """
    if isinstance(data, Result):
        from perpend.api.pooled import pool_fits

        if exclude is not None:
            raise InputError("exclude cannot undo what a row has donated. Drop it before filling.")
        same: dict[str, Any] = {k: v for k, v in locals().items() if k in _OPTIONS}
        return cast(Fit, pool_fits(data, partial(fit, formula, **same), level=level))

    covariance = choose_covariance(covariance, cluster, lags)
    options = Options(method, solver, covariance, lags, penalty, scale, level)
    roles = Roles(weights, cluster, baseline, label, ignore, exclude)
    try:
        with serial_blas():
            if is_dask(formula) or is_dask(data) or (isinstance(formula, str) and is_large(data)):
                from perpend.api.fit.streaming import fit_large

                return fit_large(formula, data, intercept, roles, options, _fit_held)
            return _fit_held(formula, data, intercept, roles, options)
    except NotFiniteError:
        raise InputError(
            "Some values or weights are too extreme to square, beyond about 1e±150. "
            "Correct them, or use another unit."
        ) from None


_OPTIONS = frozenset(fit.__kwdefaults__ or ())


def _fit_held(
    model: str | Data, data: Data, intercept: bool, roles: Roles, options: Options
) -> Fit:
    plain = roles.label is roles.ignore is roles.baseline is roles.exclude is None
    if (x := _as_matrix(model) if plain else None) is None:
        return estimate(from_table(model, data, intercept, roles), options)
    arrays = partial(from_arrays, x, data, intercept, roles.weights, roles.cluster)
    try:
        return estimate(arrays(search=False), options)
    except NotFiniteError:
        return estimate(arrays(search=True), options)


def _as_matrix(x: Data) -> np.ndarray | None:
    """Return X as an array if it is one of plain numbers, without copying it."""
    if isinstance(x, np.ndarray) and x.dtype.kind in "fiub" and not np.ma.isMaskedArray(x):
        return np.asarray(x)
    return None
