"""Linear hypotheses in the coefficients' own names, such as "2*a - b = 1"."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.regression.formula.syntax import Node, parse


def read_contrast(text: str, names: Sequence[str], find: Callable[[str], str]) -> Floats:
    """Return the multiplier of each coefficient and then the value that their sum should have.

    Names are written as the coefficient table has them. Without "=", the value is 0.
    """
    longest_first = sorted((name for name in names if name in text), key=len, reverse=True)
    known = "|".join([*map(re.escape, longest_first), "(?!)"])

    def quote(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else f"`{match[1].replace('`', '``')}`"

    quoted = re.sub(rf"(?<![\w.])({known})(?![\w.])|`[^`]*`", quote, text)
    sides = parse(quoted, "=", names, find)
    if len(sides) > 2:
        raise InputError(f"{text!r} has more than one =. Give each equation separately.")
    with np.errstate(all="ignore"):
        left, *right = (_linear(side, names, text) for side in sides)
        difference = left - sum(right, np.zeros(len(left)))
    return np.append(difference[:-1], 0.0 - difference[-1])


def _linear(node: Node, names: Sequence[str], text: str) -> Floats:
    """Return the multipliers of the coefficients, and last the constant."""
    form = np.zeros(len(names) + 1)
    if node.kind == "column":
        form[names.index(node.value)] = 1.0
        return form
    if node.kind == "number":
        form[-1] = float(node.value)
        return form
    if node.kind not in ("group", "sign", "chain"):
        raise _not_linear(text)
    form, *others = (_linear(part, names, text) for part in node.parts)
    for mark, other in zip(node.marks[1:], others, strict=True):
        if mark in "+-":
            form = form + other if mark == "+" else form - other
        elif mark in "*/" and not other[:-1].any():
            form = form * other[-1] if mark == "*" else form / other[-1]
        elif mark == "*" and not form[:-1].any():
            form = form[-1] * other
        else:
            raise _not_linear(text)
    return -form if node.value == "-" else form


def _not_linear(text: str) -> InputError:
    return InputError(f"{text!r} is not a sum of multiples of coefficients, like 2*a - b = 1.")
