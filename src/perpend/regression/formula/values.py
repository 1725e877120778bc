"""The values of a formula's variables. Only the functions listed here can be called."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.errors import InputError
from perpend.phrases import listed
from perpend.regression.formula.bases import Polynomials, Spline, Standard
from perpend.regression.formula.syntax import Node

BOOLEAN = ("FALSE", "TRUE")
MOST_DEGREE = 30
MOST_SPLINE_COLUMNS = 500


@dataclass(frozen=True)
class Category:
    """Positions in `levels`, with −1 for a gap."""

    codes: Ints
    levels: tuple[str, ...]

    def __getitem__(self, rows: slice | Ints) -> "Category":
        return Category(self.codes[rows], self.levels)

    def __len__(self) -> int:
        return len(self.codes)


Columns = Mapping[str, Floats | Category]
Transform = Callable[[Floats], Floats]

_ELEMENTWISE: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
}
_ARITHMETIC: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_LOGIC: dict[str, Any] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
CATEGORY_FUNCTIONS = {"C": ("x", "ref"), "factor": ("x", "ref"), "relevel": ("x", "ref")}
LEARNING_FUNCTIONS = {
    "center": ("x",),
    "scale": ("x",),
    "poly": ("x", "degree", "raw"),
    "bs": ("x", "df", "knots", "degree"),
    "ns": ("x", "df", "knots"),
}
_PARAMETERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["I", *_ELEMENTWISE], ("x",)),
    **CATEGORY_FUNCTIONS,
    **LEARNING_FUNCTIONS,
}


def level_name(value: object) -> str:
    """Return a level's name, so that 4, 4.0 and "4" are one level, and True is R's TRUE."""
    if isinstance(value, bool | np.bool_):
        return BOOLEAN[bool(value)]
    if isinstance(value, float | np.floating):
        return repr(float(value) + 0.0).removesuffix(".0")
    return str(value)


def arguments(call: Node) -> dict[str, Node]:
    """Return a call's arguments by the names of the function's parameters."""
    if call.value not in _PARAMETERS:
        raise InputError(
            f"A formula cannot call {call.value}. Its functions are {listed(_PARAMETERS, 99)}. "
            "Put a column name that has brackets between backticks, like `mass (g)`."
        )
    names = _PARAMETERS[call.value]
    unnamed = (name for name in names if name not in call.marks)
    bound = {key or next(unnamed, ""): p for key, p in zip(call.marks, call.parts, strict=True)}
    if "x" not in bound or len(bound) < len(call.parts) or not set(bound) <= set(names):
        raise InputError(f"{call.text} does not match {call.value}({', '.join(names)}).")
    return bound


def learns(node: Node) -> bool:
    """Tell whether `node` calls a function whose value in one row depends on the other rows."""
    if node.kind != "call" or node.value not in LEARNING_FUNCTIONS:
        return False
    return node.value != "poly" or not _whole(arguments(node), "raw", 0, 1, 0)


@dataclass(frozen=True)
class Evaluator:
    """Computes variables on `count` rows without gaps.

    A transform that is not yet in `learnt` learns from these rows and is added. With `labels`
    for the rows, an undefined value is an error that names its row; without, it is left NaN.
    """

    columns: Columns
    count: int
    learnt: dict[str, Transform] = field(default_factory=dict)
    labels: Sequence[object] | None = None

    def value(self, node: Node) -> Floats | Category:
        """Return a category, one line of numbers, or for a basis several."""
        if node.kind == "column":
            return self.columns[node.value]
        with np.errstate(all="ignore"):
            value = self._compute(node)
        if self.labels is not None and not isinstance(value, Category):
            self._check(node, value, self.labels)
        return value

    def numbers(self, node: Node) -> Floats:
        """Return one line of numbers. TRUE counts as 1."""
        value = self.value(node)
        if isinstance(value, Category):
            if value.levels != BOOLEAN:
                raise InputError(
                    f"{node.text} holds categories ({listed(value.levels, 3)}) where the formula "
                    "needs numbers. Correct the column, or choose another."
                )
            return value.codes.astype(np.float64)
        if value.ndim > 1:
            raise InputError(f"{node.text} makes several columns, so it must be a term by itself.")
        return value

    def _compute(self, node: Node) -> Floats | Category:
        match node.kind:
            case "number":
                return np.full(self.count, float(node.value))
            case "group":
                return self.value(node.parts[0])
            case "sign":
                return self.numbers(node.parts[0]) * (-1.0 if node.value == "-" else 1.0)
            case "power":
                return _power(*map(self.numbers, node.parts))
            case "call":
                return self._call(node, arguments(node))
            case "chain" if node.marks[1] in _LOGIC:
                return self._logic(node)
            case "chain" if node.marks[1] in _ARITHMETIC:
                total = self.numbers(node.parts[0])
                for mark, part in zip(node.marks[1:], node.parts[1:], strict=True):
                    total = _ARITHMETIC[mark](total, self.numbers(part))
                return total
        raise InputError(f"{node.text} has no numeric value, so it cannot stand where it does.")

    def _logic(self, node: Node) -> Category:
        first, mark, second = node.parts[0], node.marks[1], node.parts[1]
        if mark not in "&|" and len(node.parts) > 2:
            raise InputError(f"{node.text} compares more than two things. Join pairs with &.")
        if second.kind == "text" and mark in ("==", "!="):
            category = _as_category(self.value(first), first)
            truth = _LOGIC[mark](np.array(category.levels, object), second.value)[category.codes]
        else:
            truth = reduce(_LOGIC[mark], map(self.numbers, node.parts))
        return Category(truth.astype(np.intp), BOOLEAN)

    def _call(self, call: Node, given: dict[str, Node]) -> Floats | Category:
        if call.value == "I":
            return self.value(given["x"])
        if call.value in CATEGORY_FUNCTIONS:
            return _as_category(self.value(given["x"]), given["x"])
        x = self.numbers(given["x"])
        if call.value in _ELEMENTWISE:
            return np.asarray(_ELEMENTWISE[call.value](x))
        if call.value == "poly" and _whole(given, "raw", 0, 1, 0):
            return _power(
                x, np.arange(1.0, _whole(given, "degree", 1, MOST_DEGREE, 1) + 1)[:, None]
            )
        if call.text not in self.learnt:
            try:
                self.learnt[call.text] = _learn(call.value, x, given)
            except InputError as error:
                raise InputError(f"{call.text} cannot be computed. {error}") from None
        return self.learnt[call.text](x)

    def _check(self, node: Node, value: Floats, labels: Sequence[object]) -> None:
        if np.isfinite(value).all():
            return
        rows = np.flatnonzero(~np.isfinite(np.atleast_2d(value)).all(axis=0))
        inputs = {name: self.columns[name] for name in node.columns()}
        cells = [f"{k} = {v[rows[0]]:g}" for k, v in inputs.items() if not isinstance(v, Category)]
        raise InputError(
            f"{node.text} is infinite or undefined in row {labels[rows[0]]}"
            + (f", where {listed(cells)}" if cells else "")
            + (f", and in {len(rows) - 1:,} more" if len(rows) > 1 else "")
            + ". Correct the value, leave the row out, or choose another transform."
        )


def _power(base: Floats, exponent: Floats) -> Floats:
    if exponent.ndim == 1 and (exponent == 2).all():
        return base * base
    return np.asarray(np.power(base, exponent))


def _as_category(value: Floats | Category, node: Node) -> Category:
    if isinstance(value, Category):
        return value
    if value.ndim > 1:
        raise InputError(f"{node.text} makes several columns, so it cannot be a category.")
    levels, codes = np.unique(value, return_inverse=True)
    return Category(codes, tuple(map(level_name, levels)))


def _learn(function: str, x: Floats, given: dict[str, Node]) -> Transform:
    if function in ("center", "scale"):
        return Standard.learn(x, scaled=function == "scale")
    if function == "poly":
        return Polynomials.learn(x, _whole(given, "degree", 1, MOST_DEGREE, 1))
    degree, natural = _whole(given, "degree", 1, MOST_DEGREE, 3), function == "ns"
    least = 1 if natural else degree
    if "knots" not in given:
        inner = _whole(given, "df", least, MOST_SPLINE_COLUMNS, least) - least
        return Spline.learn(x, inner, degree, natural=natural)
    knots = given["knots"]
    places = knots.parts if (knots.kind, knots.value) == ("call", "c") else (knots,)
    if "df" in given or knots.columns() or len(places) > MOST_SPLINE_COLUMNS:
        raise InputError("Give either df or a short list of knots, like knots = c(10, 20).")
    numbers = np.concatenate([Evaluator({}, 1).numbers(place) for place in places])
    return Spline.learn(x, numbers, degree, natural=natural)


def _whole(given: dict[str, Node], name: str, least: int, most: int, default: int) -> int:
    if name not in given:
        return default
    node = given[name]
    if node.kind != "number" or float(node.value) not in range(least, most + 1):
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {node.text}.")
    return int(float(node.value))
