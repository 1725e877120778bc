"""Regression on other shapes, by other methods and through other doors. All data is invented."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import perpend as pp
from benchmarks.bench_fit import agreement, as_frame, errors_of, problem
from benchmarks.harness import Row, timed, timed_python


def beside(work, peer, ours, theirs, repeats=5):
    """Time two functions that should return the same numbers."""
    ours()
    our_time, answer = timed(ours, repeats=repeats)
    their_time, theirs = timed(theirs, repeats=repeats, budget=5)
    return Row(work, peer, our_time, their_time, 2, **agreement(answer, theirs))


def errors(fit):
    return fit.terms[["estimate", "se"]]


def polars_report(table, **options):
    """Return a function that gives coefficients and errors by polars-ds, the intercept first."""
    import polars_ds

    columns = [name for name in table.columns if name not in ("y", "w")]
    report = polars_ds.lin_reg_report(*columns, target="y", add_bias=True, **options)
    return lambda: np.roll(table.select(report).to_series().struct.unnest()[:, 1:3], 1, axis=0)


def bench_polars():
    import polars as pl

    for rows, columns in [(100, 3), (10_000, 10), (10_000_000, 3), (5000, 1000)]:
        x, y = problem(rows, columns)
        table = pl.DataFrame(x).with_columns(y=y)
        yield beside(
            f"{rows:,} × {columns:,}, polars frame",
            "polars-ds",
            lambda table=table: errors(pp.fit("y ~ .", table)),
            polars_report(table),
            repeats=50,
        )
    x, y = problem(1_000_000, 20)
    table = pl.DataFrame(x).with_columns(y=y)
    yield beside(
        "1M × 20, polars frame, HC3 errors",
        "polars-ds",
        lambda: errors(pp.fit("y ~ .", table, covariance="HC3")),
        polars_report(table, std_err="hc3"),
    )


def bench_formulas():
    import statsmodels.formula.api as smf

    rng = np.random.default_rng(0)
    for rows, levels in [(200_000, 10), (50_000, 1000)]:
        frame, _ = as_frame(*problem(rows, 2))
        frame["g"] = pd.Series(np.sort(rng.integers(levels, size=rows))).map("g{:04}".format)
        frame.loc[::50, "x0"] = np.nan
        formula = "y ~ g + x0 + x1"
        yield beside(
            f"{rows:,} sorted rows with gaps, {levels:,} categories",
            "statsmodels formula",
            lambda frame=frame, formula=formula: errors(pp.fit(formula, frame)),
            lambda frame=frame, formula=formula: errors_of(smf.ols(formula, frame)),
        )


def bench_methods():
    import statsmodels.api as sm
    from sklearn.linear_model import RidgeCV

    x, y = problem(200_000, 20)
    design, groups = sm.add_constant(x), np.arange(len(y)) % 5000

    def clustered():
        fitted = sm.OLS(y, design).fit(cov_type="cluster", cov_kwds={"groups": groups})
        return np.column_stack([fitted.params, fitted.bse])

    work = "200,000 × 20, clustered errors"
    yield beside(work, "statsmodels", lambda: errors(pp.fit(x, y, cluster=groups)), clustered)

    pp.fit(x[:99], y[:99], method="ridge")
    ours, fit = timed(lambda: pp.fit(x, y, method="ridge", scale="none"))
    theirs, peer = timed(lambda: RidgeCV(np.geomspace(1e-3, 1e6, 48)).fit(x, y))
    press = -peer.best_score_ * len(y)
    remark = f"leave-one-out error {fit.press / press:.7f} of the peer's"
    work = "200,000 × 20, ridge by leave-one-out"
    accurate = fit.press < press * (1 + 1e-9)
    yield Row(work, "RidgeCV, 48 penalties", ours, theirs, 2, remark=remark, accurate=accurate)

    y[::20] += 30
    ours, terms = timed(lambda: pp.fit(x, y, method="huber").terms)
    theirs, answer = timed(lambda: sm.RLM(y, design).fit().params)
    # The two round the normal distribution's quartile, 0.6745, differently.
    close = agreement(terms.estimate, answer, within=1e-6)
    yield Row("200,000 × 20, Huber", "statsmodels RLM", ours, theirs, 2, **close)


def bench_estimator():
    from sklearn.linear_model import LinearRegression

    from perpend.estimators import LeastSquares

    for rows, columns in [(100, 3), (10_000, 10), (500_000, 30)]:
        x, y = problem(rows, columns)
        x = pd.DataFrame(x).add_prefix("x")
        yield beside(
            f"{rows:,} × {columns}, `LeastSquares` on a frame",
            "LinearRegression",
            lambda x=x, y=y: LeastSquares().fit(x, y).coef_,
            lambda x=x, y=y: LinearRegression().fit(x, y).coef_,
            repeats=50,
        )


def bench_command():
    script = (
        "import sys, pandas, statsmodels.formula.api as smf;"
        "print(smf.ols(sys.argv[2], pandas.read_csv(sys.argv[1])).fit().summary())"
    )
    frame, formula = as_frame(*problem(1_000_000, 20))
    with tempfile.TemporaryDirectory() as folder:
        for rows in 100_000, 1_000_000:
            path = Path(folder) / "data.csv"
            frame.head(rows).round(4).to_csv(path, index=False)
            ours = timed_python("-m", "perpend", "fit", path, formula, repeats=2)
            theirs = timed_python("-c", script, path, formula, repeats=2)
            yield Row(
                f"`perpend fit` on a {rows:,} × 20 CSV", "a statsmodels script", ours, theirs, 1
            )
