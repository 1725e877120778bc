"""A fit's notes: what was done to the data and what deserves a look, in the user's terms."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from perpend.api.fit.source import Source
from perpend.phrases import agreeing, counted, listed, named
from perpend.regression.checks import Findings, Pattern
from perpend.regression.huber import MOST_STEPS

if TYPE_CHECKING:
    from perpend.api.fit.result import Fit

_MOST_RELATIONS = 4
# A column is nearly dependent if the earlier ones leave less than 1/50 of its variance.
_NEARLY = math.sqrt(50)
_FEW_DIGITS = 4
_FEW_CLUSTERS = 20
_MANY_GAPS = 0.05
_LOW_WEIGHT = 0.4


def write_notes(fit: "Fit", findings: Findings | None) -> Iterator[str]:
    """Yield the notes, the most important first. `findings` is `None` if the data has changed."""
    yield from _degenerate(fit)
    yield from _relations(fit)
    if findings is None:
        yield "The data was changed after the fit, so its rows and residuals were not checked."
    else:
        yield from _patterns(fit, findings)
        yield from _unusual_rows(fit)
    yield from _left_out(fit._source, fit.n)
    yield from _near_dependence(fit)
    yield from _on_method(fit)
    yield from fit._source.notes


def _degenerate(fit: "Fit") -> Iterator[str]:
    if fit.dof <= 0:
        yield (
            f"There are as many coefficients as rows ({fit.n:,}), so the fit passes through every "
            "row and nothing is left to estimate errors from. Add rows or remove terms."
        )
    elif math.isnan(fit.r_squared):
        yield f"{fit.response} is constant, so there is nothing to explain and R² is undefined."
    elif not fit.sigma:
        where = "more than half of the rows" if fit.rss else "every row"
        yield (
            f"The fit is exact in {where}, so the errors are 0, and tests and influence are "
            f"undefined. Check that {fit.response} was not computed from the predictors."
        )
    elif fit.dof == 1 and fit.method == "ols":
        yield "One row is all that is left to estimate errors from, so none can be deleted to test."
    if fit.digits < _FEW_DIGITS:
        yield (
            f"Rounding may leave only {counted(int(fit.digits), 'correct digit')} in some "
            "coefficients. Centre the columns, use poly for powers, or remove a term."
        )


def _relations(fit: "Fit") -> Iterator[str]:
    factor, names = fit._model.factor, fit._source.names
    aliased = factor.aliased if fit.dof > 0 else factor.aliased[:0]
    for j in aliased[:_MOST_RELATIONS]:
        multipliers = factor.relation(j)
        order = [*np.flatnonzero(multipliers[1:]) + 1, *([0] if multipliers[0] else [])]
        if order in ([], [0]):
            cause = f"it is {multipliers[0]:.6g} in every row used"
        else:
            cause = f"{names[j]} = {_sum([(multipliers[i], names[i] if i else '') for i in order])}"
        yield f"{names[j]} has no coefficient, because {cause}. Remove it from the model."
    if rest := [names[j] for j in factor.aliased[len(aliased[:_MOST_RELATIONS]) :]]:
        yield f"The data cannot separate {listed(rest)} from earlier columns: no coefficient."
    if len(factor.aliased) and fit._options.solver == "normal":
        yield "Normal equations can mistake close columns for dependent. Set solver to auto."


def _sum(parts: list[tuple[float, str]]) -> str:
    """Return "a - 2*b + 3" for multipliers and names. The constant's name is empty."""
    words = []
    for multiplier, name in parts[:8]:
        size = f"{abs(multiplier):.6g}"
        product = name if size == "1" and name else "*".join(filter(None, [size, name]))
        words.append(f"{'-' if multiplier < 0 else '+'} {product}")
    return " ".join(words).removeprefix("+ ") + (" + …" if len(parts) > 8 else "")


def _patterns(fit: "Fit", findings: Findings) -> Iterator[str]:
    covariance = fit.errors
    if curve := findings.curvature:
        name = _against(fit._source, curve)
        plain = name in fit._source.kinds
        remedy = f"Add I({name}^2) or a spline" if plain else "Add a power, spline or interaction"
        yield (
            f"The residuals curve with {name}, so the model has the wrong shape: a bend explains "
            f"{curve.share:.0%} of what it leaves. {remedy}, or transform {fit.response}."
        )
        return  # A wrong shape also shows as the two patterns below.
    if (spread := findings.unequal_variance) and covariance == "classical":
        yield (
            f"The residuals have unequal variance: it changes with {_against(fit._source, spread)}"
            f", so the standard errors are off. Set covariance to HC3, give weights, or transform "
            f"{fit.response}."
        )
    if findings.serial_correlation and covariance not in ("cluster", "newey-west"):
        yield (
            f"The residuals have serial correlation ({findings.serial_correlation:.2f} between "
            "neighbouring rows), so the standard errors are off. If the rows are in time order, "
            "set covariance to newey-west; if they come in groups, add a term or set cluster."
        )


def _against(source: Source, pattern: Pattern) -> str:
    terms = (term.name for term in source.terms if pattern.column in term.columns)
    return next(terms, "the fitted values")


def _unusual_rows(fit: "Fit") -> Iterator[str]:
    errors = [f"the {fit.errors} errors"] if fit.errors in ("HC2", "HC3") else []
    undefined = listed(["deletion measures", "PRESS", *errors])
    remarks = {
        "outlier": "far from the fit, beyond what chance explains. Check for a mistake, then "
        "correct or exclude {them}; or set method to huber",
        "influential": "of high influence (Cook's distance above 1). Compare with a fit that "
        "has {them} under exclude",
        "high_leverage": "of high leverage: far from the others in the predictors, so that the "
        "fit follows {them}, right or wrong. Check the values",
    }
    for kind, rows in fit._standing_out().items():
        if not len(rows) or fit.dof <= 0:
            continue
        if kind in remarks:
            remark = remarks[kind].format(them=agreeing(rows, "it", "them"))
            yield f"{named('Row', rows)} {agreeing(rows, 'is', 'are')} {remark}."
        else:
            yield (
                f"{named('Row', rows)} {agreeing(rows, 'has', 'have')} leverage 1: the fit passes "
                f"through whatever is there, and nothing checks it. That leaves {undefined} "
                "undefined."
            )


def _left_out(source: Source, used: int) -> Iterator[str]:
    omitted = source.omissions()
    for reasons, rows in omitted.rows.items():
        were = agreeing(rows, "was", "were")
        yield f"{named('Row', rows)} {were} left out: {listed(reasons)}."
    count, total = omitted.count, omitted.count + used
    gaps = {f"no {name}" for name in source.kinds}  # Filling a response would add nothing.
    if sum(len(rows) for why, rows in omitted.rows.items() if {*why} <= gaps) > _MANY_GAPS * total:
        yield (
            f"In all, {count:,} of {total:,} rows were left out. To keep those that lack only a "
            "predictor, fit fill(data, match=model_columns, draws=20), or use perpend fit --fill."
        )


def _near_dependence(fit: "Fit") -> Iterator[str]:
    """Name columns that earlier ones nearly determine, unless they are made of the same input."""
    factor, source = fit._model.plain, fit._source
    if fit.method == "ridge" or fit.dof < 5:
        return
    inputs = {j: term.inputs for term in source.terms for j in term.columns}
    spreads, centred, found = factor.spreads(), factor.centred_lengths(), []
    for j in factor.basis[1:]:
        if _NEARLY * factor.triangle[j, j] >= centred[j]:
            continue
        left = factor.triangle[j, j] / centred[j]
        shares = np.abs(factor.combinations[j, :j]) * spreads[:j]
        if shares.any() and not inputs[j] & inputs[int(shares.argmax())]:
            partners = [source.names[i] for i in np.flatnonzero(shares > 0.1 * shares.max())]
            found.append((left, f"{source.names[j]} on {listed(partners, 4)}"))
    if found:
        left, closest = min(found)
        others = f", and {len(found) - 1:,} more" if found[1:] else ""
        yield (
            f"Columns are nearly dependent: {closest}, to within {left:.2g} of its "
            f"spread{others}. Their separate coefficients are uncertain, though predictions are "
            "not. Remove one, or set method to ridge."
        )


def _on_method(fit: "Fit") -> Iterator[str]:
    source, reweighting = fit._source, fit._reweighting
    if reweighting is not None:
        if not reweighting.converged:
            yield f"The Huber weights had not settled after {MOST_STEPS} steps."
        lowest = np.argsort(reweighting.weights, kind="stable")
        if len(rows := fit._held.labels[lowest[: (reweighting.weights < _LOW_WEIGHT).sum()]]):
            yield (
                f"{named('Row', rows)} {agreeing(rows, 'is', 'are')} far from the fit, and kept "
                f"less than {_LOW_WEIGHT:.0%} of the usual weight."
            )
    if fit.method != "ols":
        biased = "Ridge shrinks on purpose, so has no tests or intervals. " * (
            fit.method == "ridge"
        )
        yield f"{biased}Deletion measures, likelihood and ANOVA exist for least squares only."
    if fit.errors == "cluster" and fit.sigma > 0 and fit._model.test_dof + 1 < _FEW_CLUSTERS:
        groups = fit._model.test_dof + 1
        yield f"With only {groups} clusters, the errors are rough and tend to be too small."
    if fit.errors != "classical" and fit.rank > 1 and fit.sigma > 0 and math.isnan(fit.f):
        yield f"The {fit.errors} errors rest on too few rows or clusters to give the overall F."
    if not source.intercept:
        yield (
            "There is no intercept, so R² and F compare the fit with 0, not with the mean, and "
            "cannot be compared with those of a model that has one. VIF is undefined."
        )
