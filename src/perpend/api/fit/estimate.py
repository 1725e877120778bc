"""From rows to a model, by the method and with the errors that were asked for."""

from dataclasses import replace

from perpend.api.fit.options import Options
from perpend.api.fit.result import Fit
from perpend.api.fit.source import HeldSource
from perpend.errors import InputError
from perpend.linear.factor import Factor
from perpend.regression import sandwich
from perpend.regression.huber import huber
from perpend.regression.model import Model, least_squares
from perpend.regression.ridge import best_penalty, penalty_units, ridge
from perpend.regression.rows import Rows
from perpend.regression.solve import solve

# Weights within this ratio leave every row at least half of its digits.
_STIFF = 1e16


def estimate(source: HeldSource, options: Options) -> Fit:
    """Fit rows that are in memory."""
    rows = source.rows
    plain = solve(rows, intercept=source.intercept, solver=options.solver)
    if len(plain.shift) - 2 + plain.intercept > plain.rank:
        span = (1, 1) if rows.weights is None else (rows.weights.min(), rows.weights.max())
        check_rank(plain, span, replace(rows, weights=None))
    if options.method == "huber":
        model, reweighting = huber(rows, plain, options.solver)
        return Fit(source, options, model, _reweighting=reweighting)
    if options.method == "ridge":
        return Fit(source, options, *ridge_model(rows, plain, options))
    lags = options.lags
    if options.covariance == "newey-west" and lags is None:
        lags = sandwich.usual_lags(rows.count)
    return Fit(source, options, _errors(source, least_squares(plain), options, lags), lags=lags)


def ridge_model(rows: Rows, plain: Factor, options: Options) -> tuple[Model, float]:
    """Return the ridge fit and its penalty."""
    units = penalty_units(plain, standard=options.scale == "standard")
    penalty = best_penalty(rows, plain, units) if options.penalty is None else options.penalty
    return ridge(plain, units, penalty), float(penalty)


def check_rank(plain: Factor, weights: tuple[float, float], unweighted: Rows) -> None:
    """Refuse a rank of 0, and one that is low only because a few weights drown all the others."""
    if not plain.rank:
        raise InputError("Every column of the model is 0, so there is nothing to fit.")
    low, high = weights
    if high / _STIFF < low or not len(plain.aliased):
        return
    if solve(unweighted, intercept=plain.intercept).rank > plain.rank:
        raise InputError(
            f"The weights run from {low:.3g} to {high:.3g}, so that the lighter rows are lost in "
            "rounding. Lower the largest: 1e10 times the rest pins a row already."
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
