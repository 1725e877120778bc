"""`perpend embed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from perpend.cli.options import File, Output, Reading, Scheduler
from perpend.errors import InputError

if TYPE_CHECKING:
    from perpend.api.embed import Embedding

Flag = Annotated[bool, Parameter(negative=())]


def embed(
    file: File,
    /,
    *,
    dissimilarities: Flag = False,
    pairs: Flag = False,
    method: str = "sammon",
    dims: int = 2,
    metric: str = "euclidean",
    scale: str = "auto",
    weights: Path | None = None,
    label: str | None = None,
    ignore: tuple[str, ...] = (),
    color: str | None = None,
    variables: Path | None = None,
    place: Path | None = None,
    align: Path | None = None,
    stress_by_dims: int | None = None,
    exact: bool | None = None,
    spectrum: Flag = False,
    start: tuple[str, ...] = ("auto",),
    solver: str = "lbfgs",
    max_steps: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    reading: Reading = Reading(),  # noqa: B008
    output: Output = Output(),  # noqa: B008
) -> None:
    """Map rows or dissimilarities so that distances are kept.

    Args:
        file: A table whose rows are mapped, unless one of the next two options says otherwise.
        dissimilarities: The file is a matrix of dissimilarities, square or one triangle.
        pairs: The file lists pairs: from, to, dissimilarity and optionally weight.
        method: sammon, metric, classical or nonmetric.
        dims: The number of dimensions of the map.
        metric: The distance between rows: euclidean, braycurtis, cosine, jaccard and so on.
        scale: standard, none, range or robust. auto standardizes for Euclidean distance.
        weights: A matrix file with a weight for each pair.
        label: The column that names the rows.
        ignore: A column to keep out of the distances. May be repeated.
        color: A column to colour the map by. It stays out of the distances.
        variables: A second table, joined by label, whose columns get arrows and can be the colour.
        place: A file of new rows, or of their dissimilarities, to put on the map.
        align: A file of coordinates, such as an earlier map, to lay this map over.
        stress_by_dims: Also give the stress in 1 to this many dimensions.
        exact: Use all pairs at any size. By default, large tables are mapped from landmarks.
        spectrum: Find every eigenvalue of a large classical map.
        start: auto searches for the best map. Or classical, random, or a column for each axis.
        solver: lbfgs, polak-ribiere, fletcher-reeves or steepest.
        max_steps: The most steps that the descent may take.
        tolerance: Stop at a step that gains less than this share of the stress.
        seed: Fixes the search and the samples.
        scheduler: The address of a Dask scheduler, whose workers then read the files.
    """
    if dissimilarities and pairs:
        raise InputError(
            "The file is either a matrix or a list. Give one of --dissimilarities and --pairs."
        )
    if scheduler and (dissimilarities or pairs):
        raise InputError("--scheduler is for a table of rows. Map dissimilarities without it.")
    files = reading.files(file) if scheduler else None

    def job() -> "Embedding":
        from perpend.api.embed import embed
        from perpend.api.embed.lists import names_an_end
        from perpend.formats.matrix import read_matrix

        options = reading.options()
        given: dict[str, Any]
        if dissimilarities:
            given = {"dissimilarities": read_matrix(file, options)}
        elif pairs:
            given = {"pairs": reading.table(file, text=names_an_end)}
        else:
            given = {"data": workers.spread(files) if files else reading.table(file)}
        new = place and reading.table(place, text=None if "data" in given else names_an_end)
        other = align and reading.table(align)
        result = embed(
            **given,
            method=method,
            dims=dims,
            metric=metric,
            scale=scale,
            weights=weights and read_matrix(weights, options),
            label=label,
            ignore=ignore or None,
            color=color,
            variables=variables and reading.table(variables),
            exact=exact,
            spectrum=spectrum,
            start=start[0] if len(start) == 1 else start,
            solver=solver,
            max_steps=max_steps,
            tolerance=tolerance,
            seed=seed,
        )
        return _with_more(result, new, other, stress_by_dims)

    with Scheduler(scheduler) as workers:
        tables = files.paths if files else [file]
        output.deliver(job, inputs=[*tables, weights, variables, place, align])


def _with_more(result: "Embedding", new: Any, other: Any, most_dims: int | None) -> "Embedding":
    """Add to the summary what Python's users get from the result's methods."""
    import pandas as pd

    from perpend.api.embed.alignment import axis_names
    from perpend.summary import Table

    if new is not None:
        labels, spots = result.placer.labelled(new)
        placed = pd.DataFrame(spots, index=labels, columns=axis_names(result.dims))
        result = result.extended(Table("placed", "New points", lambda: placed, 25), notes=new.notes)
    if other is not None:
        alignment = result.align(other)
        result = result.extended(
            Table("aligned", "Laid over the other map", lambda: alignment.points, 5),
            notes=(f"The Procrustes disparity from {other.name} is {alignment.disparity:.3g}.",),
        )
    if most_dims is not None:
        stresses = result.stress_by_dims(most_dims)
        table = Table("stress_by_dims", "Stress by dimensions", lambda: stresses, len(stresses))
        result = result.extended(table)
    return result
