"""A matrix of dissimilarities, or of weights, as the input of a map."""

import math
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from perpend.api.embed.measure import LARGEST
from perpend.api.embed.prepared import Prepared
from perpend.api.inputs import Data, as_table
from perpend.arrays import Floats
from perpend.embedding.limits import SMALL, check_room
from perpend.embedding.records import Problem, Settings
from perpend.embedding.sources import Condensed, Selection, Source, Square, Subset, positions
from perpend.errors import InputError
from perpend.formats.matrix import MatrixFile, read_matrix
from perpend.phrases import listed

# Differences up to this share of the largest value are rounding: the sixth digit of a printout.
_ROUNDING = 1e-5
# A negative value is rounding only at the level of single precision, as from 1 − correlation.
_NEGATIVE_ROUNDING = 1e-7


@dataclass(frozen=True)
class _Matrix:
    """A square or condensed array that may be the user's own, and its labels if it has any."""

    values: np.ndarray
    count: int
    labels: pd.Index | None = None
    notes: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()

    @property
    def names(self) -> pd.Index:
        return pd.RangeIndex(self.count) if self.labels is None else self.labels


def from_matrix(data: Data, settings: Settings) -> Prepared:
    """Return a checked copy of the dissimilarities `data`."""
    matrix = _as_matrix(data, "dissimilarities")
    if matrix.values.ndim == 2:
        _check_diagonal(matrix)
    delta, notes = _packed(matrix, "dissimilarity", settings.precision(matrix.count))
    return Prepared(Problem(delta), matrix.names, (*notes, *matrix.notes), inputs=matrix.inputs)


def with_weights(prepared: Prepared, data: Data, settings: Settings) -> Prepared:
    """Return `prepared` with the pair weights `data`. A weight of zero makes its pair a gap."""
    matrix, labels, given = _as_matrix(data, "weights"), prepared.labels, prepared.problem.given
    assert isinstance(given, Source)
    if matrix.count != len(labels):
        raise InputError(
            f"The weights are for {matrix.count:,} objects, but there are {len(labels):,}. "
            "Give one weight for each pair, in a square or a condensed matrix."
        )
    dtype = settings.precision(given.count)
    weights, _ = _packed(replace(matrix, labels=matrix.names), "weight", dtype)
    order = np.arange(len(labels))
    if matrix.labels is not None and not isinstance(labels, pd.RangeIndex):
        order = _order_of(labels, matrix.labels, "the objects", "the weights")
    if prepared.empty is not None or (np.diff(order) != 1).any():
        order = order if prepared.empty is None else order[~prepared.empty]
        weights = Subset(weights, order).condensed(dtype, weights.unit)

    delta = given if isinstance(given, Condensed) else given.condensed(dtype, given.largest() or 1)
    if (missing := np.isnan(weights.values) & ~np.isnan(delta.values)).any():
        pair = prepared.mapped[np.ravel(delta.ends(np.flatnonzero(missing)[:1]))]
        raise InputError(f"The weight for {listed(pair)} is missing. Give 0 to leave a pair out.")
    np.nan_to_num(weights.values, copy=False)
    delta.values[weights.values == 0] = np.nan
    weights.values /= weights.values.max() or 1
    problem = Problem(delta, Condensed(weights.values, weights.count))
    return replace(prepared, problem=problem, inputs=(*prepared.inputs, *matrix.inputs))


def _as_matrix(data: Data, what: str) -> _Matrix:
    if isinstance(data, str | PathLike):
        data = read_matrix(data)
    if isinstance(data, MatrixFile):
        return replace(_as_matrix(data.frame, what), notes=data.notes, inputs=(data.path,))
    labels = None
    if hasattr(data, "toarray"):
        raise InputError(
            f"The {what} are a sparse matrix, in which a zero may or may not be a gap. "
            "Pass its entries as pairs: from, to and dissimilarity."
        )
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(np.ma.getmaskarray(data), np.nan, data.data)
    if isinstance(data, np.ndarray | list | tuple | pd.Series):
        values = as_numbers(data, what)
    else:
        values, labels = _from_frame(as_table(data).frame, what)

    count = len(values) if values.ndim else 0
    if values.ndim == 1:
        count = (1 + math.isqrt(1 + 8 * count)) // 2
    if values.shape not in ((count, count), (count * (count - 1) // 2,)):
        raise InputError(
            f"The {what} have shape {values.shape}, which is neither square nor the n(n − 1)/2 "
            "values of a condensed matrix. A table of variables goes in as the data instead."
        )
    if count < 2:
        raise InputError(f"A map needs at least 2 objects, and the {what} have {count}.")
    check_room(count, 4)
    return _Matrix(values, count, labels)


def as_numbers(data: Data, what: str) -> np.ndarray:
    """Return an array, a list or a frame as real numbers, without a copy where they are already."""
    try:
        if isinstance(data, pd.DataFrame | pd.Series):
            plain = np.asarray(data)
            return plain if plain.dtype.kind in "fiu" else data.to_numpy(float, na_value=np.nan)
        values = np.asarray(data)
        if values.dtype.kind in "cmM":
            raise TypeError(f"they are of type {values.dtype}")
        return values if values.dtype.kind in "fiu" else values.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The {what} must be rows of numbers, with NaN for gaps: {error}"
        ) from error


def _from_frame(frame: pd.DataFrame, what: str) -> tuple[np.ndarray, pd.Index | None]:
    """Return the numbers with columns in the order of the rows. A spare first column has labels."""
    if frame.shape[1] == len(frame) + 1:
        frame = frame.set_index(frame.columns[0]).rename_axis(None)
    numbered = [isinstance(axis, pd.RangeIndex) for axis in frame.axes]
    labels = frame.columns if numbered[0] else frame.index
    if not labels.is_unique:
        raise InputError(f"The label {labels[labels.duplicated()][0]} is used twice. Rename one.")
    if frame.shape[0] == frame.shape[1] and not any(numbered):
        order = _order_of(labels, frame.columns, "the rows", "the columns")
        frame = frame.iloc[:, order] if (np.diff(order) != 1).any() else frame
    plain = all(numbered) and labels.equals(pd.RangeIndex(len(labels)))
    return as_numbers(frame, what), None if plain else labels.copy(deep=True)


def _order_of(wanted: pd.Index, found: pd.Index, these: str, those: str) -> np.ndarray:
    """Return where each label is. Labels spelt otherwise, as R does in headers, go by position."""
    keys, others = (labels.astype(str).str.casefold() for labels in (wanted, found))
    if not (keys.is_unique and others.is_unique):
        keys, others = wanted.astype(str), found.astype(str)
    in_place = np.arange(len(wanted))
    order = others.get_indexer(keys) if others.is_unique else np.full(len(wanted), -1)
    if (order >= 0).all():
        return order
    if ((order >= 0) & (order != in_place)).any():
        raise InputError(
            f"The labels of {these} and of {those} differ: {those} lack "
            f"{listed(wanted[order < 0], 3)}. Give both the same labels."
        )
    return in_place


def _check_diagonal(matrix: _Matrix) -> None:
    diagonal = matrix.values.diagonal().astype(float)
    if not np.nan_to_num(diagonal).any():
        return
    largest = np.fmax.reduce(matrix.values, axis=None)
    wrong = np.isinf(diagonal) | (np.abs(diagonal) > _ROUNDING * abs(largest))
    if not wrong.any():
        return
    i = wrong.argmax()
    cell = f"the cell of {matrix.names[i]} with itself is {diagonal[i]:g}, not 0"
    if wrong.all() and (diagonal > 0).all():
        raise InputError(
            f"These look like similarities, not dissimilarities: {cell}. Turn each similarity s "
            "into a dissimilarity first, such as 1 − s, or √(2 − 2s) for a correlation."
        )
    raise InputError(
        f"The diagonal must be zero or empty, but {cell}. Correct it, or if this is a table of "
        "variables, pass it as the data instead."
    )


def _packed(matrix: _Matrix, noun: str, dtype: type) -> tuple[Condensed, tuple[str, ...]]:
    """Return the matrix checked, condensed and copied, and a note if one triangle was ignored."""
    values = matrix.values
    notes: tuple[str, ...] = ()
    largest = float(np.fmax.reduce(values, axis=None))
    if math.isinf(largest):  # Perhaps only on the diagonal of weights such as 1/δ.
        largest = float(np.max(values, where=np.isfinite(values), initial=0))
    largest = largest if largest > 0 else 1.0
    if not 1 / LARGEST < largest < LARGEST:
        raise InputError(
            f"The largest {noun} is {largest:g}, too far from 1 to be squared. Change the unit."
        )
    checked = _Checked(matrix, noun, largest)
    if values.ndim == 2:
        for side, whole in (("upper", values), ("lower", values.T)):
            if matrix.count > 2 and _zero_above(whole) and _positive_above(whole.T):
                checked = _Checked(replace(matrix, values=whole.T), noun, largest, one_sided=True)
                notes = (f"The {side} triangle is all zero, so only the other was read.",)
    return checked.condensed(dtype, 1.0 if matrix.count <= SMALL else largest), notes


def _zero_above(square: np.ndarray) -> bool:
    return not any(row[i + 1 :].any() for i, row in enumerate(square))


def _positive_above(square: np.ndarray) -> bool:
    return any((row[i + 1 :] > 0).any() for i, row in enumerate(square))


@dataclass
class _Checked(Source):
    """A user's matrix, checked as it is read. Mirror cells fill each other's gaps."""

    matrix: _Matrix
    noun: str
    top: float
    one_sided: bool = False

    def __post_init__(self) -> None:
        self.count = self.matrix.count
        values = self.matrix.values
        if values.ndim == 1:
            values = np.require(values, np.float32 if values.dtype == np.float32 else float, "C")
        self._cells = Square(values) if values.ndim == 2 else Condensed(values, self.count)

    def between(self, rows: Selection, columns: Selection) -> Floats:
        block = mirror = self._cells.between(rows, columns)
        if isinstance(self._cells, Square) and not self.one_sided:
            mirror = self._cells.between(columns, rows).T
        if block.min() >= 0 and block.max() <= self.top and np.array_equal(block, mirror):
            return block

        i, j = positions(rows, self.count), positions(columns, self.count)
        above = i[:, None] < j
        block, mirror = np.where(above, block, 0.0), np.where(above, mirror, 0.0)
        for cells in (block, mirror):
            if (wrong := np.isinf(cells) | (cells < -_NEGATIVE_ROUNDING * self.top)).any():
                a, b = np.argwhere(wrong)[0]
                refuse_value(self.noun, self.matrix.names[[i[a], j[b]]], cells[a, b])
        if (wrong := np.abs(block - mirror) > _ROUNDING * self.top).any():
            a, b = np.argwhere(wrong)[0]
            one, other = self.matrix.names[[i[a], j[b]]]
            raise InputError(
                f"The {self.noun} from {one} to {other} is {block[a, b]:.10g}, but back it is "
                f"{mirror[a, b]:.10g}. Correct one, average the matrix with its transpose, or "
                "give only one triangle."
            )
        mean: Floats = (np.fmax(block, mirror) + np.fmin(block, mirror)) / 2
        return mean.clip(min=0)


def refuse_value(noun: str, pair: pd.Index | list[object], value: float) -> NoReturn:
    """Refuse a negative or infinite dissimilarity or weight."""
    way_out = "make it 0" if noun == "weight" else "leave it empty (NaN) if it was not measured"
    problem = "infinite" if math.isinf(value) else f"negative ({value:g})"
    raise InputError(f"The {noun} of {listed(pair)} is {problem}. Correct it, or {way_out}.")
