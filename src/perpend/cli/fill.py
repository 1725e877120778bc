"""`perpend fill`."""

import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from perpend.cli.options import File, Output, Reading, Scheduler
from perpend.errors import InputError

if TYPE_CHECKING:
    from perpend.api.fill import Filling

Flag = Annotated[bool, Parameter(negative=())]


def fill(
    file: File,
    /,
    *,
    rule: Literal["auto", "row", "cell", "shared"] = "auto",
    columns: tuple[str, ...] = (),
    match: tuple[str, ...] = (),
    weights: tuple[str, ...] = (),
    by: tuple[str, ...] = (),
    neighbours: int | None = None,
    draws: int | None = None,
    flag: Flag = False,
    check: Flag = False,
    label: str | None = None,
    ignore: tuple[str, ...] = (),
    seed: int = 0,
    scheduler: str | None = None,
    reading: Reading = Reading(),  # noqa: B008
    output: Output = Output(),  # noqa: B008
) -> None:
    """Fill the gaps of a table from the nearest rows.

    Args:
        file: The table. It is not changed: write the filled one with -o.
        rule: Which rows may donate: complete ones (row), those with all of a row's columns
            (cell), or those with half of them (shared). auto takes the first with enough donors.
        columns: A column to fill; by default all. May be repeated.
        match: A column on which nearness is measured; by default all. May be repeated.
        weights: A column's weight in the match, as in age=2. May be repeated.
        by: A column whose groups donors may not cross. May be repeated.
        neighbours: Take the donor at random from this many nearest rows: 1, or 5 with --draws.
        draws: Also fill this many tables from resampled donors. Write them with --table tables.
        flag: Add columns that are true where a cell was filled.
        check: Hide known cells, fill them, and compare with mean filling.
        label: The column that names the rows.
        ignore: A column to leave alone. May be repeated.
        seed: Settles ties and all else that is random.
        scheduler: The address of a Dask scheduler, whose workers then read the files.
    """
    weight_of = dict(map(_weight, weights))
    files = reading.files(file) if scheduler else None

    def job() -> "Filling":
        from perpend.api.fill import fill

        return fill(
            workers.spread(files) if files else reading.table(file),
            rule=rule,
            columns=columns or None,
            match=match or None,
            weights=weight_of,
            by=by,
            neighbours=neighbours,
            draws=draws,
            flag=flag,
            check=check,
            label=label,
            ignore=ignore,
            seed=seed,
        )

    with Scheduler(scheduler) as workers:
        output.deliver(job, inputs=files.paths if files else [file])
    if not output.output and not output.json and sys.stdout.isatty():
        print("\nNothing was written. To keep the filled table, add -o FILE.")


def _weight(text: str) -> tuple[Hashable, float]:
    name, _, weight = text.rpartition("=")
    try:
        return name, float(weight if name else "")
    except ValueError:
        raise InputError(
            f"--weights takes one column and its weight, as in --weights age=2, not {text!r}."
        ) from None
