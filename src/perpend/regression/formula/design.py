"""A design: a formula with its levels and transforms settled, which turns any rows into columns."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.phrases import listed
from perpend.regression.anova import Term
from perpend.regression.formula.syntax import Node
from perpend.regression.formula.terms import MOST_COLUMNS, Formula
from perpend.regression.formula.values import (
    BOOLEAN,
    CATEGORY_FUNCTIONS,
    Category,
    Columns,
    Evaluator,
    Transform,
    arguments,
    level_name,
)

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class Design:
    """Everything about a model's columns that depends on the data as a whole.

    `levels` are by variable, baseline first. `skipped` says, for each variable of each term, how
    many leading levels get no column. `names` cover a block's columns but the response.
    """

    formula: Formula
    levels: dict[str, tuple[str, ...]]
    learnt: dict[str, Transform]
    skipped: tuple[tuple[int, ...], ...]
    terms: tuple[Term, ...]
    names: tuple[str, ...]

    def values(
        self, columns: Columns, count: int, labels: Sequence[object] | None = None
    ) -> Floats:
        """Return the (p, count) values of a block of rows without gaps.

        The last line is 0 if `columns` lacks the response. `labels` are as for `Evaluator`.
        """
        formula = self.formula
        rows = Evaluator(columns, count, self.learnt, labels)
        lines = {node.text: self._lines(node, rows) for node in formula.variables()}
        values = np.empty((len(self.names) + 1, count))
        measured = all(name in columns for name in formula.response.columns())
        values[0], values[-1] = 1.0, rows.numbers(formula.response) if measured else 0.0
        for nodes, skips, term in zip(formula.terms, self.skipped, self.terms, strict=True):
            product = lines[nodes[0].text][skips[0] :]
            for node, skip in zip(nodes[1:], skips[1:], strict=True):
                with np.errstate(over="ignore", invalid="ignore"):
                    product = np.concatenate(lines[node.text][skip:, None] * product)
            values[term.columns.start : term.columns.stop] = product
        return values

    def _lines(self, node: Node, rows: Evaluator) -> Floats:
        """Return a variable's numbers, or an indicator for each of its levels."""
        value = rows.value(node)
        if not isinstance(value, Category):
            return value if value.ndim > 1 else value[None]
        levels = self.levels[node.text]
        place = {level: i for i, level in enumerate(levels)}
        codes = np.array([place.get(level, -1) for level in value.levels], np.intp)[value.codes]
        if (codes < 0).any():
            row = int(codes.argmin())
            where = "" if rows.labels is None else f" in row {rows.labels[row]}"
            raise InputError(
                f"{_name(node)} is {value.levels[value.codes[row]]!r}{where}, a category that the "
                f"fit has not seen. It knows {listed(levels, 20)}."
            )
        indicators = np.zeros((len(levels), len(codes)))
        indicators[codes, np.arange(len(codes))] = 1.0
        return indicators


def settle(
    formula: Formula, columns: Columns, labels: Sequence[object], baseline: Mapping[str, object]
) -> Design:
    """Return the design that the rows of `columns`, which have no gaps, give to `formula`.

    `baseline` maps a column to the level that the others are compared with, by default the first.
    """
    rows = Evaluator(columns, len(labels), {}, labels)
    rows.numbers(formula.response)
    levels, suffixes = {}, {}
    for node in formula.variables():
        value = rows.value(node)
        if isinstance(value, Category):
            present = np.flatnonzero(np.bincount(value.codes))
            names = [value.levels[code] for code in present]
            suffixes[node.text] = levels[node.text] = _baseline_first(node, names, baseline)
        else:
            several = value.ndim > 1 and len(value) > 1
            suffixes[node.text] = tuple(map(str, range(1, len(value) + 1))) if several else ("",)
    categories = {name for v in formula.variables() if v.text in levels for name in v.columns()}
    if stray := [name for name in baseline if name not in categories]:
        raise InputError(f"baseline names {listed(stray)}, which is not a category in the formula.")
    skipped = _coding(formula, levels)
    return Design(formula, levels, rows.learnt, skipped, *_lay_out(formula, suffixes, skipped))


def declared_categories(formula: Formula) -> set[str]:
    """Return the columns that the formula itself calls categories, or compares with text."""
    return {
        name
        for variable in [formula.response, *formula.variables()]
        for node in variable.walk()
        if _declares(node) or any(part.kind == "text" for part in node.parts)
        for name in node.columns()
    }


def _declares(node: Node) -> bool:
    return node.kind == "call" and node.value in CATEGORY_FUNCTIONS


def _baseline_first(
    node: Node, levels: list[str], baseline: Mapping[str, object]
) -> tuple[str, ...]:
    chosen = [baseline[name] for name in node.columns() if name in baseline]
    if _declares(node) and (ref := arguments(node).get("ref")):
        chosen = [ref.value if ref.kind == "text" else ref.text]
    if not chosen:
        return tuple(levels)
    first = level_name(chosen[0])
    if first not in levels and first.upper() in BOOLEAN:
        first = first.upper()
    if first not in levels:
        raise InputError(
            f"{first!r} cannot be the baseline of {_name(node)}, which is {listed(levels, 20)} "
            "in the rows used."
        )
    return (first, *(level for level in levels if level != first))


def _coding(formula: Formula, levels: dict[str, tuple[str, ...]]) -> tuple[tuple[int, ...], ...]:
    """Decide as R does where a category's baseline gets no column.

    It gets none if an earlier term covers the rest of its own term. Without an intercept, the
    first category stands in for it. A lone level keeps its column, and shows up as constant.
    """
    earlier: list[set[str]] = [set()]
    needs_constant = not formula.intercept
    skipped = []
    for term in formula.terms:
        texts = {node.text for node in term}
        skips = []
        for node in term:
            known = levels.get(node.text, ())
            covered = len(known) > 1 and any(texts - {node.text} <= other for other in earlier)
            skips.append(int(covered and not needs_constant))
            needs_constant = needs_constant and not known
        skipped.append(tuple(skips))
        earlier.append(texts)
    return tuple(skipped)


def _lay_out(
    formula: Formula, suffixes: dict[str, tuple[str, ...]], skipped: tuple[tuple[int, ...], ...]
) -> tuple[tuple[Term, ...], tuple[str, ...]]:
    """Return the terms and the columns' names. A term's first variable changes fastest."""
    names = {INTERCEPT: None}
    terms = []
    for nodes, skips in zip(formula.terms, skipped, strict=True):
        pairs = zip(nodes, skips, strict=True)
        factors = [
            [_name(node) + end for end in suffixes[node.text][skip:]] for node, skip in pairs
        ]
        name, start = ":".join(map(_name, nodes)), len(names)
        width = math.prod(map(len, factors))
        if start - 1 + width > MOST_COLUMNS:
            raise InputError(
                f"{name} makes {width:,} columns, which takes the model past the limit of "
                f"{MOST_COLUMNS:,}. If it identifies rows or is free text, leave it out."
            )
        for parts in itertools.product(*factors[::-1]):
            label = ":".join(parts[::-1])
            while label in names:  # Level 1 of x would otherwise pass for the column x1.
                label += "'"
            names[label] = None
        inputs = frozenset(name for node in nodes for name in node.columns())
        terms.append(Term(name, range(start, len(names)), frozenset(n.text for n in nodes), inputs))
    return tuple(terms), tuple(names)


def _name(node: Node) -> str:
    return node.value if node.kind == "column" else node.text
