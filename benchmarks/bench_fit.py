"""Regression against polars-ds and statsmodels. All data is invented."""

import numpy as np
import pandas as pd

import perpend as pp
from benchmarks.harness import Row, peak_megabytes, timed


def problem(rows, columns, seed=0):
    """Return columns of mixed units and origins, and a noisy response."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    y = x @ rng.standard_normal(columns) + rng.standard_normal(rows)
    x *= 10 ** rng.uniform(-1, 1, columns)
    x += rng.uniform(-5, 5, columns)
    return x, y


def as_frame(x, y):
    """Return the problem as a table, and its formula."""
    frame = pd.DataFrame(x).add_prefix("x")
    return frame.assign(y=y), "y ~ " + " + ".join(frame.columns)


def agreement(ours, theirs, within=1e-8):
    """Return the fields of a row that say how closely both sides' numbers agree."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    gap = np.max(np.abs(ours - theirs) / np.abs(theirs).max(axis=0))
    return {"remark": f"they agree to {gap:.0e}", "accurate": bool(gap < within)}


def errors_of(model):
    fitted = model.fit()
    return np.column_stack([fitted.params, fitted.bse])


def table_of(model):
    """Return what `terms` holds, from statsmodels."""
    fitted = model.fit()
    columns = [fitted.params, fitted.bse, fitted.tvalues, fitted.pvalues, fitted.conf_int()]
    return np.column_stack(columns)


def bench_arrays():
    import polars as pl
    import polars_ds
    import statsmodels.api as sm

    x, y = problem(1_000_000, 50)
    ours, terms = timed(lambda: pp.fit(x, y).terms, repeats=8, budget=10)
    terms, work = terms[["estimate", "se"]], "1M × 50 arrays, coefficients and errors"

    table = pl.DataFrame(x).with_columns(y=y)
    report = polars_ds.lin_reg_report(*table.columns[:-1], target="y", add_bias=True)
    theirs, answer = timed(lambda: table.select(report).to_series().struct.unnest(), budget=10)
    answer = np.roll(answer.select("beta", "std_err").to_numpy(), 1, axis=0)
    yield Row(work, "polars-ds lin_reg_report", ours, theirs, 2, **agreement(terms, answer))

    with_constant = sm.add_constant(x)
    theirs, answer = timed(lambda: errors_of(sm.OLS(y, with_constant)))
    yield Row(work, "statsmodels OLS", ours, theirs, 25, **agreement(terms, answer))

    used = peak_megabytes(lambda: pp.fit(x, y).terms)
    yield Row("1M × 50 arrays, added memory", "X itself", used, x.nbytes / 1e6, 10, unit="MB")


def bench_formula():
    import statsmodels.formula.api as smf

    frame, formula = as_frame(*problem(1_000_000, 50))
    ours, terms = timed(lambda: pp.fit(formula, frame).terms, budget=10)
    theirs, answer = timed(lambda: errors_of(smf.ols(formula, frame)))
    close = agreement(terms[["estimate", "se"]], answer)
    yield Row("1M × 50, formula on pandas", "statsmodels formula", ours, theirs, 10, **close)


def bench_ill_conditioned():
    x, y = problem(1_000_000, 50)
    plain, _ = timed(lambda: pp.fit(x, y).terms, repeats=8, budget=10)

    # Whole numbers keep y exact. Each row comes twice, with opposite errors, so the planted
    # coefficients are exactly the least-squares solution.
    rng = np.random.default_rng(1)
    x = rng.integers(-3, 4, (500_000, 50)) + rng.integers(0, 10**8, (500_000, 1))
    planted = rng.integers(1, 10, 51)
    y, noise = planted[0] + x @ planted[1:], rng.integers(-9, 10, 500_000)
    x, y = np.vstack([x, x], dtype=float), np.concatenate([y + noise, y - noise], dtype=float)
    ours, terms = timed(lambda: pp.fit(x, y).terms, budget=10)
    error = np.abs(terms.estimate / planted - 1).max()
    yield Row(
        "1M × 50, condition number 1e8",
        "perpend, well conditioned",
        ours,
        plain,
        at_most=5,
        remark=f"coefficients off by {error:.0e}",
        accurate=bool(error < 1e-12),
    )


def influence(x, y):
    fit = pp.fit(x, y)
    return fit.rows, fit.dfbetas


def bench_influence():
    import statsmodels.api as sm

    x, y = problem(5000, 10)
    ours, (rows, dfbetas) = timed(lambda: influence(x, y), repeats=30, budget=10)
    model = sm.OLS(y, sm.add_constant(x))
    theirs, answer = timed(lambda: model.fit().get_influence().summary_frame(), repeats=1)
    close = agreement(
        np.column_stack([dfbetas, rows[["cooks_distance", "studentized", "dffits"]]]),
        answer[[*answer.columns[:11], "cooks_d", "student_resid", "dffits"]],
    )
    work = "5,000 × 10, fit and all influence measures"
    yield Row(work, "statsmodels summary_frame", ours, theirs, 1000, **close)


def bench_large_influence():
    x, y = problem(1_000_000, 50)
    one_fit, _ = timed(lambda: pp.fit(x, y).terms, repeats=8, budget=10)
    for work, tables in {"rows": ["rows"], "rows and dfbetas": ["rows", "dfbetas"]}.items():
        fits = [pp.fit(x, y) for _ in range(5)]

        def measure(fits=fits, tables=tables):
            fit = fits.pop()
            return [getattr(fit, name).shape for name in tables]

        ours, _ = timed(measure, budget=10)
        yield Row(f"1M × 50, influence: {work}", "perpend, one fit", ours, one_fit, at_most=4)


def bench_small():
    import statsmodels.api as sm
    import statsmodels.formula.api as smf

    x, y = problem(100, 3)
    frame, formula = as_frame(x, y)
    for door, fit, model in [
        ("arrays", lambda: pp.fit(x, y), lambda: sm.OLS(y, sm.add_constant(x))),
        ("formula", lambda: pp.fit(formula, frame), lambda: smf.ols(formula, frame)),
    ]:
        ours, terms = timed(lambda fit=fit: fit().terms, repeats=500, budget=10)
        for what, read in [("the same table", table_of), ("estimates and errors only", errors_of)]:
            theirs, answer = timed(lambda read=read, model=model: read(model()), repeats=500)
            close = agreement(terms.iloc[:, : answer.shape[1]], answer)
            work = f"100 × 3, {door}, coefficient table"
            yield Row(work, f"statsmodels, {what}", ours, theirs, 1, **close)
