"""The algebra of model terms: what +, -, :, *, / and ^ mean outside a function."""

from collections.abc import Sequence
from dataclasses import dataclass

from perpend.errors import InputError
from perpend.regression.formula.syntax import Node, column

# The cross-product and its factor then take about 2 GB.
MOST_COLUMNS = 5000

# Terms in order, each once. A term is the set of the texts of the variables that it multiplies.
Terms = dict[frozenset[str], None]


@dataclass(frozen=True)
class Formula:
    """A response and its terms, each a product of variables, with main effects first as in R."""

    response: Node
    terms: tuple[tuple[Node, ...], ...]
    intercept: bool

    def variables(self) -> list[Node]:
        """Return the variables of the right side, each once."""
        return list({node.text: node for term in self.terms for node in term}.values())

    def predictors(self) -> list[str]:
        """Return the columns that the right side uses."""
        return list(dict.fromkeys(name for node in self.variables() for name in node.columns()))


def expand(sides: Sequence[Node], others: Sequence[str]) -> Formula:
    """Return the formula with these two `sides`. A dot stands for the `others` not on the left."""
    if len(sides) != 2:
        raise InputError("A formula needs one ~ between the response and its terms, like y ~ x.")
    response, right = sides
    if not (left := response.columns()):
        raise InputError(f"The left side of the formula, {response.text}, must name a column.")
    algebra = _Algebra([column(name) for name in others if name not in left])
    terms = algebra.terms(right)
    if frozenset([response.text]) in terms:
        raise InputError(f"{response.text} is on both sides of the formula. Remove one of them.")
    if not terms and not algebra.intercept:
        raise InputError("The formula has no terms and no intercept, so there is nothing to fit.")
    place = {text: i for i, text in enumerate(algebra.variables)}
    products = (
        tuple(algebra.variables[text] for text in sorted(term, key=place.__getitem__))
        for term in sorted(terms, key=len)
    )
    return Formula(response, tuple(products), algebra.intercept)


class _Algebra:
    def __init__(self, others: list[Node]) -> None:
        self.others = others
        self.variables: dict[str, Node] = {}
        self.intercept = True
        self.work = 0

    def terms(self, node: Node, removing: bool = False) -> Terms:
        """Return the terms of `node`, and note what it says of the intercept."""
        match node.kind:
            case "group":
                return self.terms(node.parts[0], removing)
            case "number" if float(node.value) in (0, 1):
                self.intercept = bool(float(node.value)) != removing
                return {}
            case "sign":
                inner = self.terms(node.parts[0], removing != (node.value == "-"))
                return {} if node.value == "-" else inner
            case "chain" if node.marks[1] in "+-*/:":
                return self.chain(node, removing)
            case "chain" if node.marks[1] == "|":
                raise InputError(
                    f"{node.text} is not a term: there are no random or absorbed effects. Add the "
                    'groups as a category, C(name), or set cluster. For "or", write I(a | b).'
                )
            case "power":
                return self.power(node)
        return self.each(self.others if node.kind == "dot" else [node])

    def each(self, nodes: list[Node]) -> Terms:
        self.spend(len(nodes))
        for node in nodes:
            if node.kind in ("number", "text"):
                raise InputError(
                    f"{node.text} cannot be a term. Put arithmetic inside I(), like I(2*x), and a "
                    "column name with spaces or symbols between backticks, like `mass (g)`."
                )
            self.variables.setdefault(node.text, node)
        return _limited({frozenset([node.text]): None for node in nodes})

    def chain(self, node: Node, removing: bool) -> Terms:
        terms = self.terms(node.parts[0], removing)
        for mark, part in zip(node.marks[1:], node.parts[1:], strict=True):
            right = self.terms(part, removing != (mark == "-"))
            if mark in "*/:" and not (terms and right):
                raise InputError(
                    f"{node.text} is not a term. For arithmetic, write I({node.text})."
                )
            if mark == "+":
                terms |= right
            elif mark == "-":
                for term in right:
                    terms.pop(term, None)
            elif mark == "/":
                terms |= self.crossed({frozenset().union(*terms): None}, right)
            else:
                terms = (terms | right if mark == "*" else {}) | self.crossed(terms, right)
            _limited(terms)
        return terms

    def power(self, node: Node) -> Terms:
        """Return all interactions up to an order. R would silently read x^2 as x."""
        base, order = self.terms(node.parts[0]), node.parts[1]
        if len(base) < 2 or not order.value.isdecimal() or order.kind != "number":
            raise InputError(
                f"In a formula ^ crosses several terms, like (a + b + c)^2. "
                f"For a power, write I({node.text})."
            )
        terms = base
        for _ in range(int(min(float(order.value), len(base))) - 1):
            terms = _limited(terms | self.crossed(terms, base))
        return terms

    def crossed(self, left: Terms, right: Terms) -> Terms:
        self.spend(sum(map(len, left)) * len(right))
        return {a | b: None for a in left for b in right}

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > 100 * MOST_COLUMNS:
            raise _too_many()


def _limited(terms: Terms) -> Terms:
    if len(terms) > MOST_COLUMNS:
        raise _too_many()
    return terms


def _too_many() -> InputError:
    return InputError(
        f"The formula has too many terms: the limit is {MOST_COLUMNS:,}. "
        "Use fewer columns or interactions."
    )
