"""A list of measured pairs as the input of a map."""

from collections.abc import Hashable
from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd

from perpend.api.embed.matrices import as_numbers, refuse_value
from perpend.api.embed.measure import LARGEST
from perpend.api.embed.prepared import Prepared
from perpend.api.inputs import Data, as_table
from perpend.arrays import Floats, Ints
from perpend.embedding.links import Links
from perpend.embedding.records import Problem
from perpend.errors import InputError
from perpend.formats.table import read_file
from perpend.phrases import counted, listed

_HEADERS = {
    "from": ("from", "source"),
    "to": ("to", "target"),
    "dissimilarity": ("dissimilarity", "distance"),
    "weight": ("weight",),
}


class PairList(NamedTuple):
    """The rows of a list: the numbers of their two ends among `labels`, δ and the weight."""

    labels: pd.Index
    ends: Ints
    delta: Floats
    weight: Floats


def names_an_end(header: str) -> bool:
    """Tell whether a column of a pair file holds labels, which must stay as they were typed."""
    return header.strip().casefold() in (*_HEADERS["from"], *_HEADERS["to"])


def from_pairs(data: Data) -> Prepared:
    """Return the objects that the list names. A pair that is listed again is averaged."""
    table = as_table(
        read_file(data, text=names_an_end) if isinstance(data, str | PathLike) else data
    )
    frame = table.frame
    labels, ends, delta, weight = pair_list(frame)
    first, second = ends.min(axis=1), ends.max(axis=1)
    if (wrong := (first == second) & (delta > 0)).any():
        k = wrong.argmax()
        raise InputError(
            f"Row {frame.index[k]} gives {labels[first[k]]} a dissimilarity of {delta[k]:g} "
            "to itself. Correct the row or remove it; similarities must be turned round first."
        )
    used = np.flatnonzero((first != second) & ~np.isnan(delta) & (weight > 0))
    if not len(used):
        raise InputError(
            "The list has no measured pair of two objects, so there is nothing to map."
        )

    n, notes = len(labels), []
    keys, pair, repeats = np.unique(
        first[used] * n + second[used], return_inverse=True, return_counts=True
    )
    delta, weight = delta[used], weight[used]
    total, one = np.bincount(pair, weight), np.empty(len(keys))
    one[pair] = delta
    offset = np.bincount(pair, weight * (delta - one[pair])) / total
    if differing := len(np.unique(pair[np.abs(delta - one[pair]) > 1e-9 * delta])):
        notes.append(
            f"Repeated measurements that differ were averaged in {counted(differing, 'pair')}."
        )
    links = Links(n, keys // n, keys % n, one + offset, total / repeats)
    inputs = (table.file.path,) if table.file else ()
    return Prepared(Problem(links), labels, (*notes, *table.notes), inputs=inputs)


def is_pair_list(frame: pd.DataFrame) -> bool:
    """Tell whether a table has the headers of a list of pairs."""
    return {"from", "to", "dissimilarity"} <= _named_columns(frame).keys()


def pair_list(frame: pd.DataFrame) -> PairList:
    """Return a checked list. Labels that are numbers are sorted; others keep their order."""
    found = _named_columns(frame)
    if frame.columns.equals(pd.RangeIndex(frame.shape[1])) and frame.shape[1] in (3, 4):
        found = dict(zip(_HEADERS, frame.columns, strict=False))
    if lacking := [name for name in list(_HEADERS)[:3] if name not in found]:
        raise InputError(
            f"A list of pairs needs the columns from, to and dissimilarity, and may have weight. "
            f"This one lacks {listed(lacking)}; its columns are {listed(frame.columns, 20)}."
        )
    both = pd.concat([frame[found["from"]], frame[found["to"]]], ignore_index=True)
    row_by_row = np.arange(len(both)).reshape(2, -1).T.ravel()
    codes, labels = pd.factorize(both.take(row_by_row), sort=both.dtype.kind in "fiu")
    ends = codes.reshape(-1, 2)
    if (ends < 0).any():
        row = frame.index[int((ends < 0).any(axis=1).argmax())]
        raise InputError(f"Row {row} of the pairs lacks one of its two labels. Type it in.")
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)

    values = {"weight": np.ones(len(frame))}
    for noun in ("dissimilarity", "weight"):
        if noun in found:
            values[noun] = as_numbers(frame[found[noun]], f"values of {noun}").astype(float)
        if (wrong := np.isinf(values[noun]) | (values[noun] < 0)).any():
            refuse_value(noun, labels[ends[wrong.argmax()]], values[noun][wrong.argmax()])
    delta, weight = values["dissimilarity"], values["weight"]
    if (wrong := (np.isnan(weight) & ~np.isnan(delta)) | (delta > LARGEST)).any():
        raise InputError(
            f"Row {frame.index[wrong][0]} of the pairs has no weight, or a dissimilarity too "
            "large to be squared. Correct it, or give a weight of 0 to leave the pair out."
        )
    return PairList(pd.Index(labels), ends, delta, weight)


def _named_columns(frame: pd.DataFrame) -> dict[str, Hashable]:
    folded = {str(column).strip().casefold(): column for column in frame.columns}
    return {
        name: folded[spelling]
        for name, spellings in _HEADERS.items()
        for spelling in reversed(spellings)
        if spelling in folded
    }
