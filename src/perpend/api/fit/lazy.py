"""Dask frames and arrays, as the data of a fit and as its new rows."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from perpend.api.fit.questions import Predictor
from perpend.api.fit.source import is_name
from perpend.api.fit.tables import Roles, response_name
from perpend.api.inputs import Data, is_dask
from perpend.blocks.base import Chunk
from perpend.blocks.cluster import Partitions, as_frame, da, with_columns
from perpend.errors import InputError
from perpend.regression.formula.syntax import column

if TYPE_CHECKING:
    from perpend.api.fit.result import Fit


def from_dask(model: str | Data, data: Data, roles: Roles) -> tuple[str, Partitions, Roles]:
    """Return a formula and one frame, in which y, the weights and the clusters are columns."""
    if not isinstance(model, str) and not is_dask(model):
        raise InputError(
            "y is Dask's and X is in memory. Call compute on y, or give X to Dask too."
        )
    table = data if isinstance(model, str) else model
    frame, added = as_frame(table), {}
    if not isinstance(model, str):
        if pd.api.types.is_integer_dtype(frame.columns):
            frame = frame.rename(columns={j: f"x{j}" for j in frame.columns})
        name = response_name(getattr(data, "_meta", data), frame.columns)
        added[name], model = data, f"{column(name).text} ~ ."
    named: dict[str, Any] = {}
    for option, values in (("weights", roles.weights), ("cluster", roles.cluster)):
        if values is not None and not is_name(values):
            name = option
            while name in frame.columns or name in added:
                name += "_"
            added[name], named[option] = values, name
    frame = with_columns(frame, added, labelled=not isinstance(table, da.Array))
    return model, Partitions(frame), replace(roles, **named)


def predicted(fit: "Fit", new: Data, weights: Any) -> Data:
    """Return the predictions for a Dask frame or array, as a lazy frame."""
    frame, predictor = as_frame(new), Predictor.of(fit)
    names = fit._source.new_table(frame._meta).frame.columns
    frame = frame.rename(columns=dict(zip(frame.columns, names, strict=True)))
    if weights is not None and not pd.api.types.is_scalar(weights):
        name = "weights" + "_" * max(len(str(each)) for each in frame.columns)
        frame = with_columns(frame, {name: weights}, labelled=not isinstance(new, da.Array))
        predictor, weights = replace(predictor, weight_column=name), None
    return Partitions(frame).table(partial(_predicted, predictor, weights), None)


def _predicted(predictor: Predictor, weights: Any, chunk: Chunk) -> pd.DataFrame:
    return predictor(chunk.frame, weights)[0]
