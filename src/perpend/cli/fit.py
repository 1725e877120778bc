"""`perpend fit`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from perpend.cli.options import File, Output, Reading, Scheduler
from perpend.errors import InputError

if TYPE_CHECKING:
    from perpend.api.result import Result


def fit(
    file: File,
    formula: str,
    /,
    *more: Annotated[str, Parameter(show=False)],
    weights: str | None = None,
    intercept: bool = True,
    method: Literal["ols", "ridge", "huber"] = "ols",
    penalty: float | None = None,
    scale: Literal["standard", "none"] = "standard",
    covariance: str | None = None,
    cluster: str | None = None,
    lags: int | None = None,
    baseline: tuple[str, ...] = (),
    level: float = 0.95,
    solver: Literal["auto", "qr", "svd", "normal"] = "auto",
    label: str | None = None,
    ignore: tuple[str, ...] = (),
    exclude: tuple[str, ...] = (),
    predict: Path | None = None,
    invert: tuple[float, ...] = (),
    test: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = (),
    compare: str | None = None,
    fill: Annotated[bool, Parameter(negative=())] = False,
    draws: int = 20,
    seed: int = 0,
    scheduler: str | None = None,
    reading: Reading = Reading(),  # noqa: B008
    output: Output = Output(),  # noqa: B008
) -> None:
    """Fit a regression, with its diagnostics.

    Args:
        file: The table; or several files as one, by a pattern like 'data/*.parquet' or a folder.
        formula: The model in R's notation, such as "y ~ log(x) + group".
        weights: The column of precisions, 1/variance. A weight of 0 leaves the row out.
        intercept: Whether the model has a constant.
        method: What is minimised.
        penalty: Ridge's penalty. By default, the one with the least leave-one-out error.
        scale: Whether ridge penalises the slopes of standardized columns, or as given.
        covariance: The standard errors: classical, HC0 to HC3, cluster or newey-west.
        cluster: The column of groups within which errors may be correlated.
        lags: How many rows apart Newey-West errors may be correlated.
        baseline: COLUMN=LEVEL, the level that a category's others are compared with. Repeatable.
        level: The confidence level of all intervals.
        solver: How it is minimised. auto is the fastest that is accurate.
        label: The column that names the rows.
        ignore: A column that the formula's dot should not include. Repeatable.
        exclude: A row to leave out, by the label or number that the notes give it. Repeatable.
        predict: A table of new rows to predict. Its columns are matched by name.
        invert: A reading of the response, for which to find the predictor. Repeatable.
        test: A hypothesis on the coefficients, such as "a = b". Repeatable.
        compare: Another formula, to fit to the same table and compare with this one.
        fill: Fill the gaps several times from the nearest rows, and pool the fits.
        draws: How many times to fill.
        seed: The seed of the filling.
        scheduler: The address of a Dask scheduler, whose workers then read the files.
    """
    if "~" in str(file)[1:] and "~" not in formula and not os.path.lexists(file):
        raise InputError(f'The file comes before the formula: perpend fit FILE "{file}".')
    *others, formula = formula, *more  # A shell has expanded the pattern.
    if others and ("~" not in formula or not all(map(os.path.exists, others))):
        raise InputError('Put the formula last, and in quotation marks: FILE "y ~ a + b".')
    files = reading.files(file, *map(Path, others))
    if (fill or compare) and (scheduler or (files.streams and not files.fits)):
        raise InputError(
            f"--{'fill' if fill else 'compare'} needs all rows in memory, so it cannot be used on "
            "files that are read in blocks. Leave it out, or give one file of a sample of the rows."
        )
    if any("=" not in pair for pair in baseline):
        raise InputError("Write baseline as COLUMN=LEVEL, like group=control.")
    if fill and (predict or invert or test or compare):
        raise InputError("predict, invert, test and compare need a single fit. Leave fill out.")
    options: dict[str, Any] = {
        "weights": weights,
        "intercept": intercept,
        "method": method,
        "penalty": penalty,
        "scale": scale,
        "covariance": covariance,
        "cluster": cluster,
        "lags": lags,
        "level": level,
        "solver": solver,
        "label": label,
        "ignore": ignore,
        "exclude": exclude or None,
        "baseline": dict(pair.split("=", 1) for pair in baseline),
    }

    def job() -> "Result":
        import perpend

        table: Any = workers.spread(files) if scheduler else files
        if not scheduler and (fill or compare or not files.streams):
            table = reading.table(file)
        if fill:
            from perpend.api.pooled import fill_for_formula

            filling = fill_for_formula(
                formula, table, draws=draws, seed=seed, label=label, ignore=ignore
            )
            return perpend.fit(formula, filling, **options)
        other: dict[str, Any] = options | {"baseline": None}
        return perpend.fit(formula, table, **options).asking(
            predict=None if predict is None else reading.table(predict),
            invert=invert or None,
            test=test,
            compare=None if compare is None else perpend.fit(compare, table, **other),
        )

    with Scheduler(scheduler) as workers:
        output.deliver(job, inputs=[*files.paths, predict])
