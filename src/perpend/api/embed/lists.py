"""A list of measured pairs as the input of a map."""

import re
from collections.abc import Hashable
from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd

from perpend.api.embed.matrices import as_numbers, refuse_value
from perpend.api.embed.measure import LARGEST
from perpend.api.embed.prepared import Prepared
from perpend.api.inputs import Data, Input, as_table
from perpend.arrays import Floats, Ints
from perpend.embedding.links import Links
from perpend.embedding.records import Problem
from perpend.errors import InputError
from perpend.formats.table import read_file
from perpend.phrases import agreeing, counted, listed, named

_HEADERS = {
    "from": ("from", "source"),
    "to": ("to", "target"),
    "dissimilarity": ("dissimilarity", "distance"),
    "weight": ("weight",),
}
_UNNAMED = re.compile(r"V?\d")  # The columns of an array, or of a file without a header.
_NUMBER = re.compile(r"[\d.,]*\d(e[-+]?\d+)?", re.IGNORECASE)

# Repeated measurements that agree to this share of their size differ by rounding alone.
_SAME = 1e-9

# Columns that rise with likeness, and so must not be taken for dissimilarities by their place.
_LIKENESS = re.compile(
    r"(?i)(?<!dis)sim|corr|cos|score|affinit|proximit|identity|overlap|match|strength|count|freq"
    r"|weight|^(r|n|cor|rho|ani)$"
)


class PairList(NamedTuple):
    """The rows of a list: the numbers of their two ends among `labels`, δ and the weight."""

    labels: pd.Index
    ends: Ints
    delta: Floats
    weight: Floats
    notes: tuple[str, ...]


def names_an_end(header: str) -> bool:
    """Tell whether a column of a pair file holds labels, which must stay as they were typed."""
    return header.strip().casefold() in (*_HEADERS["from"], *_HEADERS["to"], "v1", "v2")


def from_pairs(data: Data) -> Prepared:
    """Return the objects that the list names. A pair that is listed again is averaged."""
    table = as_table(
        read_file(data, text=names_an_end) if isinstance(data, str | PathLike) else data
    )
    labels, ends, delta, weight, said = pair_list(table)
    first, second = np.minimum(*ends.T), np.maximum(*ends.T)
    if (wrong := (first == second) & (delta > 0)).any():
        k = int(wrong.argmax())
        raise InputError(
            f"{_place(table, k)} gives {labels[first[k]]} a dissimilarity of {delta[k]:g} "
            "to itself. Correct the row or remove it; similarities must be turned round first."
        )
    used = np.flatnonzero((first != second) & ~np.isnan(delta) & (weight > 0))
    if not len(used):
        raise InputError(
            "The list has no measured pair of two objects, so there is nothing to map."
        )

    n, notes = len(labels), [*said]
    keys, pair, repeats = np.unique(
        first[used] * n + second[used], return_inverse=True, return_counts=True
    )
    delta, weight = delta[used], weight[used]
    total, one = np.bincount(pair, weight), np.empty(len(keys))
    one[pair] = delta
    offset = np.bincount(pair, weight * (delta - one[pair])) / total
    apart = np.abs(delta - one[pair]) > _SAME * delta
    if differing := int(np.count_nonzero(np.bincount(pair[apart]))):
        notes.append(
            f"Repeated measurements that differ were averaged in {counted(differing, 'pair')}."
        )
    links = Links(n, keys // n, keys % n, one + offset, total / repeats)
    inputs = (table.file.path,) if table.file else ()
    return Prepared(Problem(links), labels, (*notes, *table.notes), _twins(labels), inputs)


def is_pair_list(frame: pd.DataFrame) -> bool:
    """Tell whether a table has the headers of a list of pairs."""
    return {"from", "to", "dissimilarity"} <= _named_columns(frame).keys()


def pair_list(table: Input) -> PairList:
    """Return a checked list. Labels that are numbers are sorted; others keep their order."""
    frame = table.frame.reset_index() if table.frame.index.nlevels == 2 else table.frame
    found, notes = _roles(frame)
    labels, ends = _ends(frame[found["from"]], frame[found["to"]])
    if ends.min(initial=0) < 0:
        place = _place(table, int((ends < 0).any(axis=1).argmax()))
        raise InputError(f"{place} lacks one of its two labels. Type it in.")

    values = {"weight": np.ones(len(frame))}
    for noun in ("dissimilarity", "weight"):
        if noun in found:
            values[noun] = as_numbers(frame[found[noun]], f"values of {noun}").astype(float)
        if (wrong := np.isinf(values[noun]) | (values[noun] < 0)).any():
            refuse_value(noun, labels[ends[wrong.argmax()]], values[noun][wrong.argmax()])
    delta, weight = values["dissimilarity"], values["weight"]
    if (wrong := (np.isnan(weight) & ~np.isnan(delta)) | (delta > LARGEST)).any():
        raise InputError(
            f"{_place(table, int(wrong.argmax()))} has no weight, or a dissimilarity too large "
            "to be squared. Correct it, or give a weight of 0 to leave the pair out."
        )
    return PairList(labels, ends, delta, weight, notes)


def _place(table: Input, row: int) -> str:
    return table.file.place(row) if table.file else f"Row {table.frame.index[row]} of the pairs"


def _roles(frame: pd.DataFrame) -> tuple[dict[str, Hashable], tuple[str, ...]]:
    """Return the column for each part of a list: by its name, or by its place if none is spare."""
    if frame.shape[1] in (3, 4) and all(_UNNAMED.fullmatch(str(name)) for name in frame.columns):
        return dict(zip(_HEADERS, frame.columns, strict=False)), ()
    found = _named_columns(frame)
    lacking = [role for role in ("from", "to", "dissimilarity") if role not in found]
    spare = [name for name in frame.columns if name not in found.values()]
    if not lacking:
        return found, ()
    if len(spare) != len(lacking):
        raise InputError(
            "A list of pairs needs the columns from, to and dissimilarity, and may have weight. "
            f"This one lacks {listed(lacking)}; its columns are {listed(frame.columns, 20)}."
        )
    if "dissimilarity" in lacking and isinstance(spare[-1], str) and _NUMBER.fullmatch(spare[-1]):
        raise InputError(
            f"The header of the pairs ({listed(frame.columns)}) looks like a pair itself. "
            "If it is one, set no-header, or type from, to and dissimilarity above it."
        )
    if "dissimilarity" in lacking and _LIKENESS.search(str(spare[-1])):
        raise InputError(
            f"Column {spare[-1]} may hold similarities. If so, turn each similarity s into a "
            "dissimilarity first, such as 1 − s. Then name the column dissimilarity."
        )
    note = f"{named('Column', spare)} {agreeing(spare, 'was', 'were')} taken as {listed(lacking)}."
    return found | dict(zip(lacking, spare, strict=True)), (note,)


def _ends(first: pd.Series, second: pd.Series) -> tuple[pd.Index, Ints]:
    """Return the labels, and for each row the numbers of its two, with −1 where one is missing."""
    numeric = first.dtype.kind in "fiu" and second.dtype.kind in "fiu"
    # Beside a column of words, 1 and "1" are the same label.
    columns = [
        cells.convert_dtypes().astype("str") if cells.dtype.kind in "fiu" and not numeric else cells
        for cells in (first, second)
    ]
    both = pd.concat(columns, ignore_index=True)
    row_by_row = np.arange(len(both)).reshape(2, -1).T.ravel()
    codes, labels = pd.factorize(both.take(row_by_row), sort=numeric)
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)
    return pd.Index(labels), codes.reshape(-1, 2)


def _twins(labels: pd.Index) -> tuple[str, ...]:
    """Return a note if two labels look like one that was typed in two ways."""
    if labels.dtype.kind in "fiu":
        return ()
    keys = labels.astype(str).str.normalize("NFKC").str.casefold().str.strip(" .,;")
    if keys.is_unique:
        return ()
    twins = [repr(label) for label in labels[keys == keys[keys.duplicated()][0]]]
    return (
        f"The labels {listed(twins)} are different objects. If they are one, spell them alike.",
    )


def _named_columns(frame: pd.DataFrame) -> dict[str, Hashable]:
    folded = {str(column).strip().casefold(): column for column in frame.columns}
    return {
        name: folded[spelling]
        for name, spellings in _HEADERS.items()
        for spelling in reversed(spellings)
        if spelling in folded
    }
