"""What a formula needs to know of a whole table before its rows can be fitted in chunks."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from perpend.api.fit.columns import Kind, kind_of, refuse_false_category
from perpend.api.fit.pieces import Piece, Pieces
from perpend.blocks.base import Blocks, CannotStreamError, Chunk, stacked
from perpend.errors import InputError
from perpend.regression.formula.design import declared_categories
from perpend.regression.formula.terms import MOST_COLUMNS, Formula
from perpend.regression.formula.values import Category, Evaluator, learns

_TIMES = ("days", "seconds")


def refuse_learning(formula: Formula) -> None:
    """Refuse a transform whose value in one row depends on the other rows."""
    for node in (part for each in [formula.response, *formula.variables()] for part in each.walk()):
        if learns(node):
            instead = {
                "poly": "poly(x, 3, raw = TRUE), which gives the same fit",
                "center": "I(x - 50), with a centre of your own",
                "scale": "I((x - 50)/10), with a centre and spread of your own",
            }.get(node.value, "pieces such as I((x > 5)*(x - 5)^3)")
            raise CannotStreamError(
                f"{node.text} depends on all rows at once, so it cannot be used on data that is "
                f"read in blocks. Write {instead}, or fit a table in memory."
            )


def settle_kinds(
    blocks: Blocks, keys: Mapping[str, Hashable], head: pd.DataFrame
) -> dict[str, Kind]:
    """Return how each column is read. All is read of one whose `head` is empty or whole days."""
    kinds = {name: kind_of(head[key]) for name, key in keys.items()}
    open_ = [key for name, key in keys.items() if kinds[name] == "days" or not head[key].count()]
    found = blocks.fold(partial(_kinds, open_), _merge_kinds, open_) if open_ else {}
    return {name: found.get(key, kinds[name]) for name, key in keys.items()}


def _kinds(keys: list[Hashable], chunk: Chunk) -> dict[Hashable, Kind]:
    return {key: kind_of(cells) for key in keys if (cells := chunk.column(key)).count()}


def _merge_kinds(first: dict[Hashable, Kind], second: dict[Hashable, Kind]) -> dict[Hashable, Kind]:
    finer = [key for key, kind in second.items() if (first.get(key), kind) == _TIMES]
    return second | first | dict.fromkeys(finer, "seconds")


@dataclass(frozen=True)
class Survey:
    """The `counts` of each variable's levels, and a few rows among which every level occurs.

    A design that is settled on those rows is that of the whole table. `first` gives the position
    of each level's row among them.
    """

    counts: Counter[tuple[str, str]]
    first: Mapping[tuple[str, str], int]
    rows: pd.DataFrame

    @classmethod
    def of(cls, formula: Formula, piece: Piece) -> "Survey":
        counts: Counter[tuple[str, str]] = Counter()
        first = {("", ""): 0}
        for text, category in categories(formula, piece).items():
            sizes = np.bincount(category.codes)
            codes = np.flatnonzero(sizes)
            _check_levels(text, len(codes))
            levels = [(text, category.levels[code]) for code in codes]
            counts.update(dict(zip(levels, sizes[codes].tolist(), strict=True)))
            rows = np.full(len(sizes), len(category.codes))
            np.minimum.at(rows, category.codes, np.arange(len(category.codes)))
            first |= zip(levels, rows[codes].tolist(), strict=True)
        rows, places = np.unique(list(first.values()), return_inverse=True)
        at, chunk = piece.positions(rows), piece.chunk
        labels = piece.all_labels[at]
        if chunk.where:
            labels = pd.Index([f"{a} ({b})" for a, b in zip(labels, chunk.places(at), strict=True)])
        first = dict(zip(first, places.tolist(), strict=True))
        return cls(counts, first, chunk.take(at).set_axis(labels))

    def merge(self, other: "Survey") -> "Survey":
        """Return the survey of both sets of rows."""
        counts = self.counts + other.counts
        if not (
            new := {level: row for level, row in other.first.items() if level not in self.first}
        ):
            return Survey(counts, self.first, self.rows)
        _check_levels(*Counter(text for text, _ in counts).most_common(1)[0])
        places = {level: len(self.rows) + i for i, level in enumerate(new)}
        rows = stacked([self.rows, other.rows.take(list(new.values()))])
        return Survey(counts, {**self.first, **places}, rows)


def categories(formula: Formula, piece: Piece) -> dict[str, Category]:
    """Return those of the formula's variables that are categories."""
    rows = Evaluator(piece.columns, len(piece.labels), {}, cast(Sequence[object], piece.labels))
    rows.numbers(formula.response)
    values = {node.text: rows.value(node) for node in formula.variables()}
    return {text: value for text, value in values.items() if isinstance(value, Category)}


def witnesses(pieces: Pieces, formula: Formula) -> Piece:
    """Read the whole table, and return rows that show each level of each category."""
    reader = pieces.reader
    survey = pieces.fold(partial(Survey.of, formula), Survey.merge)
    piece = replace(reader, label=None).visit(lambda piece: piece, Chunk.of(survey.rows))
    declared = declared_categories(formula)
    for node in formula.variables():
        if node.kind != "column" or node.value in declared:
            continue
        column, cells = piece.columns[node.value], survey.rows[reader.keys[node.value]]
        if isinstance(column, Category) and not isinstance(cells.dtype, pd.CategoricalDtype):
            counts = np.array([survey.counts[node.text, level] for level in column.levels])
            refuse_false_category(node.value, column, piece.labels, counts)
    return piece


def _check_levels(text: str, count: int) -> None:
    if count > MOST_COLUMNS + 1:
        raise InputError(
            f"{text} has more than {MOST_COLUMNS:,} different values, which takes the model past "
            "the limit on its columns. If it holds numbers, correct the text among them; if it "
            "identifies rows or is free text, leave it out."
        )
