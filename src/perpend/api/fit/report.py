"""A fit as a summary."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from perpend.phrases import counted
from perpend.regression.rows import ChangedDataError
from perpend.summary import Figure, Summary, Table

if TYPE_CHECKING:
    from perpend.api.fit.result import Fit

_METHODS = {"ols": "Least squares", "ridge": "Ridge regression", "huber": "Huber regression"}
_P = (("p", ".3g"),)
_LONGEST_TITLE = 200
_BRIEF_ROWS = 40


def summarise(fit: "Fit") -> Summary:
    """Return the summary. Answers that were asked for come first, so they are the main table."""
    source = fit._source
    title = source.title[:_LONGEST_TITLE] + "…" * (len(source.title) > _LONGEST_TITLE)
    return Summary(
        "fit",
        f"{_METHODS[fit.method]}: {title}",
        _verdict(fit),
        fit.notes,
        _figures(fit),
        _tables(fit),
        [*source.paths, *(path for answer in fit._answers for path in answer.paths)],
    )


def _verdict(fit: "Fit") -> str:
    rows = counted(fit.n, "row")
    if not fit.sigma > 0 or math.isnan(fit.r_squared):
        return f"The model fits {'most of the ' * bool(fit.rss)}{rows} exactly."
    if fit.method == "huber":
        return f"Over {rows}, the model misses {fit.response} by typically {fit.sigma:.4g}."
    # Enough decimals that a close fit does not read as a perfect one.
    decimals = min(12, max(1, math.ceil(-math.log10(max(1 - fit.r_squared, 1e-16))) - 1))
    about = "variation in" if fit._source.intercept else "sum of squares of"
    verdict = f"The model explains {fit.r_squared:z.{decimals}%} of the {about} {fit.response}"
    with suppress(ChangedDataError):
        if fit._findings.curvature:
            return f"{verdict} over {rows}, but its shape is wrong."
    if fit.f_p > 1 - fit.level:
        return f"{verdict} over {rows}, which chance alone could do."
    return f"{verdict} over {rows}."


def _figures(fit: "Fit") -> list[Figure]:
    options, ols, press = fit._options, fit.method == "ols", math.nan
    with suppress(ChangedDataError):
        press = fit.press
    overall = fit._model.overall()
    figures = [
        Figure("method", "Method", fit.method, brief=False),
        Figure("n", "Rows used", fit.n, brief=False),
        Figure("rank", "Rank", fit.rank, brief=False),
        Figure("sigma", "Residual deviation", fit.sigma),
        Figure("dof", "Degrees of freedom", fit.dof),
        Figure("r_squared", "R²", fit.r_squared, brief=False, spec=".8g"),
        Figure("adj_r_squared", "Adjusted R²", fit.adj_r_squared, brief=ols, spec=".6g"),
        Figure("f", f"F for {counted(overall.df, 'coefficient')}", overall.f, brief=ols),
        Figure("f_p", "p of F", float(overall.p), brief=ols, spec=".3g"),
        Figure("rss", "Residual sum of squares", fit.rss, brief=False),
        Figure("press", "Leave-one-out sum of squares", press, brief=fit.method == "ridge"),
        Figure("loglik", "Log-likelihood", fit.loglik, brief=False),
        Figure("aic", "AIC", fit.aic, brief=False),
        Figure("bic", "BIC", fit.bic, brief=False),
        Figure("digits", "Digits safe from rounding", fit.digits, brief=False),
        Figure("level", "Confidence level", fit.level, brief=False),
        Figure("errors", "Standard errors", fit.errors, brief=fit.errors != "classical"),
    ]
    if fit.lags is not None:
        figures.append(Figure("lags", "Lags", fit.lags))
    if fit.penalty is not None:
        how = "on standardized columns" if options.scale == "standard" else "on unscaled columns"
        chosen = ", chosen by leave-one-out" if options.penalty is None else ""
        figures.append(Figure("penalty", "Penalty", fit.penalty, how + chosen))
    if fit.weighting is not None:
        figures.append(Figure("weighting", "Weights", fit.weighting))
    return figures


def _tables(fit: "Fit") -> list[Table]:
    def table(key: str, title: str, brief_rows: int = 0) -> Table:
        return Table(key, title, partial(getattr, fit, key), brief_rows, specs=_P)

    # One column's t test is its F test already.
    several = any(len(term.columns) > 1 for term in fit._source.terms) and fit.method != "ridge"
    terms = table("terms", f"Coefficients, with {100 * fit.level:g}% intervals", _BRIEF_ROWS)
    if fit.method == "ridge":
        terms = replace(terms, title="Coefficients", brief_columns=("estimate", "se"))
    deletion = [table("dfbetas", "Each row's effect on each coefficient, in standard errors")]
    return [
        *(Table(a.key, a.title, a.table.copy, _BRIEF_ROWS, specs=_P) for a in fit._answers),
        terms,
        table("term_tests", "Each term, adjusted for the others", _BRIEF_ROWS * several),
        table("anova", "Analysis of variance, each term after those before it"),
        table("vif", "Variance inflation (needs an intercept and two or more independent terms)"),
        table("flagged", "Rows that stand out"),
        table("rows", "Rows"),
        *(deletion if fit.method == "ols" else []),
        table("covariance", "Covariance of the coefficients"),
        Table("dropped", "Rows left out", lambda: fit.dropped.to_frame()),
    ]
