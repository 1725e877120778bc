"""The verb `embed`."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from perpend.api.embed.alignment import axis_names
from perpend.api.embed.lists import from_pairs
from perpend.api.embed.matrices import as_numbers, from_matrix, with_weights
from perpend.api.embed.notes import map_notes, refusal
from perpend.api.embed.placer import Placer
from perpend.api.embed.prepared import Prepared
from perpend.api.embed.result import Embedding
from perpend.api.embed.tables import from_table
from perpend.api.embed.variables import with_variables
from perpend.api.inputs import Data, Names, find_column, find_columns, is_spread
from perpend.arrays import Floats
from perpend.embedding.descent import SOLVERS
from perpend.embedding.limits import MOST_DIMS
from perpend.embedding.mapping import draw
from perpend.embedding.records import METHODS, DisconnectedError, GapError, Settings
from perpend.errors import InputError, check_between, check_choice, check_whole
from perpend.parallel import serial_blas
from perpend.phrases import counted


@serial_blas()
def embed(
    data: Data = None,
    *,
    dissimilarities: Data = None,
    pairs: Data = None,
    method: str = "sammon",
    dims: int = 2,
    metric: str = "euclidean",
    scale: str = "auto",
    weights: Data = None,
    label: Hashable | None = None,
    ignore: Names = None,
    color: Hashable | None = None,
    variables: Data = None,
    exact: bool | None = None,
    spectrum: bool = False,
    start: Any = "auto",
    solver: str = "lbfgs",
    max_steps: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> Embedding:
    """Give each object a point, so that distances between points match the dissimilarities.

    Give one of `data`, `dissimilarities` and `pairs`.

    Args:
        data: A table, whose rows are the objects. It may have categories, dates and gaps.
            Of a Dask frame or array, a sample is mapped and all rows are placed lazily.
        dissimilarities: A square, triangular or condensed matrix, or a file. NaN is a gap.
        pairs: A table with the columns from, to, dissimilarity and optionally weight.
        method: What is minimised: "sammon", "metric", "classical" or "nonmetric".
        dims: The number of dimensions of the map.
        metric: The distance between rows: "euclidean", or another of SciPy's, by name.
        scale: "standard", "none", "range" or "robust". "auto" standardizes for Euclidean distance.
        weights: A weight for each pair, as a square or condensed matrix.
        label: The column that names the rows. False keeps the first column as a variable.
        ignore: Columns to keep out of the distances.
        color: A column to colour the map by. It stays out of the distances.
        variables: A second table, joined by label, whose columns get arrows and can be the color.
        exact: True uses all pairs at any size; False uses landmarks. By default, the size decides.
        spectrum: Find every eigenvalue of a large classical map.
        start: "auto" searches for the lowest minimum. One plain descent begins at "classical"
            (the principal components), "random", a list of columns, or given coordinates.
        solver: "lbfgs", "polak-ribiere" (or "cg"), "fletcher-reeves" or "steepest".
        max_steps: The most steps that the descent may take.
        tolerance: The descent stops at a step that gains less than this share of the stress.
        seed: Fixes the search and the samples.
    """
    if is_spread(data):
        same = {name: value for name, value in locals().items() if name != "data"}
        from perpend.api.embed.lazy import embed_spread

        return embed_spread(embed, data, same)
    settings = Settings(method, dims, solver, None, seed, max_steps, tolerance, exact, spectrum)
    _check(settings)
    if sum(given is not None for given in (data, dissimilarities, pairs)) != 1:
        raise InputError("Give exactly one of data, dissimilarities and pairs.")
    if data is not None:
        prepared = from_table(
            data, metric=metric, scale=scale, label=label, ignore=ignore, color=color
        )
    else:
        _refuse_table_options(metric != "euclidean", scale not in ("auto", "none"), label, ignore)
        prepared = from_matrix(dissimilarities, settings) if pairs is None else from_pairs(pairs)
    if weights is not None:
        if pairs is not None or method == "classical":
            raise InputError(
                "A list of pairs has its weights in a column named weight."
                if pairs is not None
                else "Classical scaling cannot weight pairs. Set method to metric or sammon."
            )
        prepared = with_weights(prepared, weights, settings)
    if variables is not None:
        prepared = with_variables(prepared, variables)
    color = _color(color, prepared)
    settings = replace(settings, start=_start(start, prepared, dims))

    try:
        drawn = draw(prepared.problem, settings)
    except (DisconnectedError, GapError) as error:
        raise refusal(error, prepared) from None
    path = drawn.path
    if path is not None and prepared.empty is not None:
        path = prepared.for_all(path.swapaxes(0, 1)).swapaxes(0, 1)
    return Embedding(
        method=method,
        coordinates=prepared.for_all(drawn.coordinates).copy(),
        stress=drawn.stress,
        stress_error=drawn.stress_error,
        history=drawn.history,
        path=path,
        stopped=drawn.stopped,
        converged=drawn.converged,
        color=color,
        notes=map_notes(prepared, drawn, settings),
        placer=Placer.of(prepared, drawn),
        _prepared=prepared,
        _map=drawn,
        _settings=settings,
    )


def _check(settings: Settings) -> None:
    check_choice("method", settings.method, METHODS)
    check_choice("solver", settings.solver, SOLVERS)
    check_whole("dims", settings.dims, least=1)
    check_whole("seed", settings.seed, least=0)
    if settings.dims > MOST_DIMS:
        raise InputError(f"dims is {settings.dims:,}; the limit is {MOST_DIMS:,}.")
    if settings.max_steps is not None:
        check_whole("max_steps", settings.max_steps, least=0)
    if settings.tolerance is not None:
        check_between("tolerance", settings.tolerance, 0, 1)
    if settings.exact not in (None, True, False):
        raise InputError(f"exact must be True, False or None, not {settings.exact!r}.")


def _refuse_table_options(metric: bool, scale: bool, label: object, ignore: Names) -> None:
    options = {
        "metric": metric,
        "scale": scale,
        "label": label is not None,
        "ignore": ignore is not None,
    }
    for option, given in options.items():
        if given:
            raise InputError(f"{option} applies to a table, not to dissimilarities. Leave it out.")


def _color(name: Hashable | None, prepared: Prepared) -> Hashable | None:
    if name is None:
        return None
    names = dict.fromkeys([*prepared.columns.columns, *prepared.variables])
    if not names:
        raise InputError(
            f"Dissimilarities have no column {name!r} to colour by. Give a table that has it, "
            "with the same labels, as variables."
        )
    return find_column(name, names)


def _start(
    start: Any, prepared: Prepared, dims: int
) -> Literal["classical", "random"] | Floats | None:
    """Return the name of a start, or its coordinates: those given, or chosen columns."""
    if start is None or (isinstance(start, str) and start == "auto"):
        return None
    if isinstance(start, str) and start in ("classical", "pca", "random"):
        return "random" if start == "random" else "classical"
    if isinstance(start, str) and (dims > 1 or prepared.measure is None):
        check_choice("start", start, ("auto", "classical", "random"))
    if isinstance(start, str) or (isinstance(start, list | tuple) and all(map(np.isscalar, start))):
        return _start_from_columns(start, prepared, dims)
    return _start_from_coordinates(start, prepared, dims)


def _start_from_columns(wanted: Names, prepared: Prepared, dims: int) -> Floats:
    if prepared.measure is None or prepared.rows is None:
        raise InputError("start can name columns only for a table. Give coordinates instead.")
    names = prepared.measure.columns.names
    y = prepared.rows[:, [names.index(name) for name in find_columns(wanted, names)]]
    if y.shape[1] != dims:
        raise InputError(f"start names {counted(y.shape[1], 'column')}, but dims is {dims}.")
    return np.where(np.isnan(y), np.nanmean(y, axis=0), y)


def _start_from_coordinates(start: Any, prepared: Prepared, dims: int) -> Floats:
    start = start.points if isinstance(start, Embedding) else start
    if isinstance(start, pd.DataFrame):
        start = start[axis_names(dims)] if set(axis_names(dims)) <= set(start.columns) else start
        if start.index.is_unique and prepared.labels.isin(start.index).all():
            start = start.loc[prepared.labels]
    y = as_numbers(start, "start coordinates").astype(float)
    if y.shape != (len(prepared.labels), dims):
        raise InputError(
            f"start has shape {y.shape}, but the map has {(len(prepared.labels), dims)}."
        )
    y = y if prepared.empty is None else y[~prepared.empty]
    if not np.isfinite(y).all():
        where = prepared.mapped[int(np.isfinite(y).all(axis=1).argmin())]
        raise InputError(f"start is not finite for {prepared.noun} {where}. Give it a position.")
    return y
