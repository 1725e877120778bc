"""The rows of a table that is read in chunks: each chunk is screened and fitted as a table is."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from perpend.api.fit.columns import Kind, gaps_in, read_column, refuse_infinite
from perpend.api.fit.source import Omissions, no_row_left, sift
from perpend.api.fit.tables import Designed, surely_finite
from perpend.arrays import Floats, Ints
from perpend.blocks.base import Blocks, Chunk, Outcome
from perpend.errors import InputError
from perpend.formats.layout import UNNAMED
from perpend.linear.moments import PLAIN, Block, Moments, Origin, Precision, summarise
from perpend.phrases import MOST_LISTED
from perpend.regression.direct import MOST_DIRECT, summarise_columns
from perpend.regression.formula.design import Design
from perpend.regression.formula.values import Category, Columns
from perpend.regression.rows import ChangedDataError, HeldRows


@dataclass(frozen=True)
class Reader:
    """Reads the model's columns, which the table has under `keys`, as `kinds`.

    With `sort`, unordered categories are sorted, whatever order they come in.
    """

    keys: Mapping[str, Hashable]
    kinds: Mapping[str, Kind]
    weights: Hashable | None
    cluster: Hashable | None
    label: Hashable | None
    sort: bool

    @property
    def wanted(self) -> list[Hashable]:
        """The table's columns that have to be read."""
        roles = (name for name in (self.weights, self.cluster, self.label) if name is not None)
        return list(dict.fromkeys([*self.keys.values(), *roles]))

    def labels(self, chunk: Chunk) -> pd.Index:
        """Return the labels of all the chunk's rows."""
        if self.label is None:
            return chunk.index
        name = None if self.label == UNNAMED else self.label
        labels: pd.Index = pd.Index(chunk.column(self.label).array, name=name)
        return labels

    def visit(self, work: Callable[["Piece"], Outcome], chunk: Chunk) -> Outcome:
        """Return `work` of the chunk. After an error it runs again, to name the file and line."""
        labels = self.labels(chunk)
        try:
            return work(self._piece(chunk, labels))
        except InputError:
            if not chunk.where:
                raise
        places = zip(labels, chunk.places(range(len(labels))), strict=True)
        return work(self._piece(chunk, pd.Index([f"{row} ({place})" for row, place in places])))

    def _piece(self, chunk: Chunk, labels: pd.Index) -> "Piece":
        def cells(key: Hashable) -> pd.Series:
            return pd.Series(chunk.column(key).array, labels, name=key, copy=False)

        columns: dict[str, Floats | Category] = {}
        for name, key in self.keys.items():
            kind = self.kinds[name]
            floats = chunk.floats(key) if kind == "number" else None
            columns[name] = (
                read_column(cells(key), kind, sort=self.sort) if floats is None else floats
            )
        suspects = [name for name, values in columns.items() if not surely_finite(values)]
        weights, cluster = (
            None if key is None else cells(key) for key in (self.weights, self.cluster)
        )
        used, left_out, precisions = sift(
            {n: gaps_in(columns[n]) for n in suspects}, weights, cluster
        )
        if used is not None:
            columns = {name: values[used] for name, values in columns.items()}
        piece = Piece(chunk, labels, used, left_out, columns, precisions, cluster)
        for name in suspects:
            if not isinstance(values := columns[name], Category):
                refuse_infinite(name, values, piece.labels)
        return piece


@dataclass(frozen=True)
class Piece:
    """A chunk's `columns` and `weights` in the rows `used`, or in all if that is `None`."""

    chunk: Chunk
    all_labels: pd.Index
    used: Ints | None
    left_out: Mapping[str, Ints]
    columns: Columns
    weights: Floats | None
    all_clusters: pd.Series | None

    @cached_property
    def labels(self) -> pd.Index:
        """The labels of the rows used."""
        return self.all_labels if self.used is None else self.all_labels[self.used]

    def positions(self, rows: Ints) -> Ints:
        """Return where some of the rows used are in the chunk."""
        return rows if self.used is None else self.used[rows]

    def rows(self, design: Design) -> HeldRows:
        """Return the rows used, as the blocks of `design`."""
        count = len(self.labels)
        designed = Designed(design, self.columns, count, self.labels)
        return HeldRows(designed, count, len(design.names) + 1, self.weights)


@dataclass(frozen=True)
class Some:
    """So many rows, of which only the `first` are known by their labels."""

    count: int
    first: tuple[object, ...]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[object]:
        return iter(self.first)

    def __contains__(self, label: object) -> bool:
        return label in self.first

    def __add__(self, other: "Some") -> "Some":
        return Some(self.count + other.count, (self.first + other.first)[:MOST_LISTED])


@dataclass(frozen=True)
class Ledger:
    """How many rows there are and how many are `used`, the range of their weights, and notes."""

    total: int
    used: int
    left_out: Mapping[str, Some]
    weights: tuple[float, float]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, piece: Piece) -> "Ledger":
        labels, weights = piece.all_labels, piece.weights
        left_out = {
            why: Some(len(rows), tuple(labels[rows[:MOST_LISTED]]))
            for why, rows in piece.left_out.items()
        }
        span = (1, 1) if weights is None else (weights.min(initial=np.inf), weights.max(initial=0))
        return cls(len(labels), len(piece.labels), left_out, span, piece.chunk.notes)

    def merge(self, other: "Ledger") -> "Ledger":
        """Return the ledger of both sets of rows."""
        left_out = dict(self.left_out)
        for why, rows in other.left_out.items():
            left_out[why] = left_out[why] + rows if why in left_out else rows
        (low, high), (other_low, other_high) = self.weights, other.weights
        return Ledger(
            self.total + other.total,
            self.used + other.used,
            left_out,
            (min(low, other_low), max(high, other_high)),
            tuple(dict.fromkeys(self.notes + other.notes))[: 2 * MOST_LISTED],
        )

    def omissions(self, columns: Iterable[str]) -> Omissions:
        """Return the rows left out, by `columns`. Reasons merge if all their rows are known."""
        alike: dict[object, list[str]] = {}
        order = dict.fromkeys([*(f"no {name}" for name in columns), *self.left_out])
        for why in filter(self.left_out.__contains__, order):
            rows = self.left_out[why]
            alike.setdefault(rows if rows.count == len(rows.first) else why, []).append(why)
        groups = {tuple(whys): self.left_out[whys[0]] for whys in alike.values()}
        return Omissions(self.total - self.used, groups)


@dataclass(eq=False)
class Pieces:
    """A table and its reader. The first pass over it also draws up the `ledger`."""

    blocks: Blocks
    reader: Reader
    ledger: Ledger | None = None

    def fold(
        self,
        work: Callable[[Piece], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome],
        shortcut: Callable[[Chunk], tuple[Ledger, Outcome] | None] | None = None,
    ) -> Outcome:
        """Return `work` of every piece that has a row to use, merged in order.

        A `shortcut` may give the ledger and outcome of a chunk without screening it.
        """
        reader = self.reader

        def visit(chunk: Chunk) -> tuple[Ledger, Any]:
            return (shortcut and shortcut(chunk)) or reader.visit(
                partial(_with_ledger, work), chunk
            )

        ledger, outcome = self.blocks.fold(visit, partial(_merge_both, merge), reader.wanted)
        if not ledger.used:
            raise no_row_left({why: len(rows) for why, rows in ledger.left_out.items()})
        self.ledger = self.ledger or ledger
        if (ledger.total, ledger.used) != (self.ledger.total, self.ledger.used):
            raise ChangedDataError(
                "The table gives other rows each time that it is read. Fit again, or persist it."
            )
        merged: Outcome = outcome
        return merged

    def each(self, work: Callable[[Piece], Outcome]) -> Iterator[Outcome]:
        """Yield `work` of every piece, in order."""
        return self.blocks.each(partial(self.reader.visit, work), self.reader.wanted)

    def table(self, work: Callable[[Piece], pd.DataFrame]) -> Any:
        """Return the frames that `work` makes as one: in pandas for files, and lazy for Dask."""
        return self.blocks.table(partial(self.reader.visit, work), self.reader.wanted)


def _with_ledger(work: Callable[[Piece], Any], piece: Piece) -> tuple[Ledger, Any]:
    return Ledger.of(piece), work(piece) if len(piece.labels) else None


def _merge_both(
    merge: Callable[[Any, Any], Any], first: tuple[Ledger, Any], second: tuple[Ledger, Any]
) -> tuple[Ledger, Any]:
    """A piece without a row to use has `None` for its outcome."""
    a, b = first[1], second[1]
    return first[0].merge(second[0]), b if a is None else a if b is None else merge(a, b)


@dataclass(frozen=True)
class StreamedRows:
    """The `Rows` of pieces: about `count` of them, of which `examples` are at hand."""

    pieces: Pieces
    design: Design
    examples: HeldRows = field(repr=False)
    count: int
    weighted: bool = True

    def sample(self) -> Block:
        """Return some of the first rows."""
        return self.examples.sample()

    def fold(
        self, work: Callable[[Block], Outcome], merge: Callable[[Outcome, Outcome], Outcome]
    ) -> Outcome:
        """Return `work` of every block, merged in the order of the rows."""
        return self.pieces.fold(partial(_folded, self.design, self.weighted, work, merge), merge)

    def moments(self, origin: Origin, precision: Precision) -> Moments:
        """Return the merged cross-product. Bare columns without a gap need no block for it."""
        work = partial(summarise, origin=origin, precision=precision)
        folded = partial(_folded, self.design, self.weighted, work, Moments.merge)
        keys = self._bare_columns() if precision is PLAIN else None
        weights = self.pieces.reader.weights
        shortcut = partial(_direct, keys, weights, origin) if keys and self.weighted else None
        return self.pieces.fold(folded, Moments.merge, shortcut)

    def _bare_columns(self) -> list[Hashable] | None:
        """Return the table's columns that are the block's, if all are that."""
        formula, reader = self.design.formula, self.pieces.reader
        terms = [*formula.terms, (formula.response,)]
        bare = all(len(term) == 1 and term[0].kind == "column" for term in terms)
        plain = set(reader.kinds.values()) == {"number"} and len(terms) <= MOST_DIRECT
        if not (bare and plain and reader.cluster is None):
            return None
        return [reader.keys[term[0].value] for term in terms]


def _folded(
    design: Design,
    weighted: bool,
    work: Callable[[Block], Outcome],
    merge: Callable[[Outcome, Outcome], Outcome],
    piece: Piece,
) -> Outcome:
    rows = (piece if weighted else replace(piece, weights=None)).rows(design)
    return reduce(merge, map(work, rows.blocks()))


def _direct(
    keys: list[Hashable], weight: Hashable | None, origin: Origin, chunk: Chunk
) -> tuple[Ledger, Moments] | None:
    """Return the chunk's summary, unless it needs screening: a gap or an infinity shows in it."""
    columns = [floats for key in keys if (floats := chunk.floats(key)) is not None]
    weights = None if weight is None else chunk.floats(weight)
    count = len(chunk.index)
    if not count or len(columns) < len(keys) or (weights is None and weight is not None):
        return None
    span = (1, 1) if weights is None else (weights.min(), weights.max())
    if not span[0] > 0:
        return None
    moments = summarise_columns(columns, origin, weights)
    ledger = Ledger(count, count, {}, span, chunk.notes)
    return (ledger, moments) if np.isfinite(moments.high).all() else None
