"""Formula text as a tree. The grammar is R's, and nothing in it is ever run as Python."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NoReturn

from perpend.errors import InputError

MOST_CHARACTERS = 100_000
MOST_NESTING = 30

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
    | (?P<name>[\w.]+) | (?P<quoted>`(?:[^`]|``)*`) | (?P<text>"[^"]*"|'[^']*')
    | (?P<symbol>\*\*|[<>=!]=|\S))""",
    re.VERBOSE,
)
_SPELLINGS = {"**": "^", "−": "-"}
# Binary operators, loosest first. Signs bind tighter than all of these, and powers tighter still.
_LEVELS = [("|",), ("&",), ("<", "<=", ">", ">=", "==", "!="), ("+", "-"), ("*", "/"), (":",)]
_CONSTANTS = {"pi": math.pi, "TRUE": 1.0, "True": 1.0, "FALSE": 0.0, "False": 0.0}
_QUOTE_HINT = "Put a column name that has spaces or symbols between backticks, like `mass (g)`."

Kind = Literal["column", "number", "text", "dot", "call", "group", "chain", "sign", "power"]


@dataclass(frozen=True)
class Node:
    """A piece of a formula, and the `text` by which R would name it.

    `value` is a column's or function's name, a string's content, a number's digits or a sign.
    `marks` go with the `parts`: in a chain the operator before each, in a call each keyword.
    """

    kind: Kind
    text: str
    value: str = ""
    parts: tuple["Node", ...] = ()
    marks: tuple[str, ...] = ()

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def columns(self) -> list[str]:
        """Return the columns that this piece names, each once."""
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "column"))


def column(name: str) -> Node:
    """Return the node for a column."""
    plain = name.replace(".", "_").isidentifier()
    return Node("column", name if plain else f"`{name}`", name)


def parse(
    text: str, separator: str, columns: Collection[str], find: Callable[[str], str]
) -> list[Node]:
    """Return the tree of each side of `separator`.

    `find` is asked for each name that is not among `columns`, and gives the column or raises.
    """
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"The formula has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}. "
            "A dot stands for all other columns."
        )
    parser = _Parser(text, columns, find)
    sides = [parser.expression()]
    while parser.take(separator):
        sides.append(parser.expression())
    if parser.ahead() == "=":
        raise InputError(f"Write {separator} between the two sides of a formula, not =.")
    parser.expect("")
    return sides


class _Parser:
    """Recursive descent. Runs of one operator are kept flat, so only brackets add depth."""

    def __init__(self, text: str, columns: Collection[str], find: Callable[[str], str]) -> None:
        self.text, self.columns, self.find = text.rstrip(), columns, find
        self.tokens = [
            (str(m.lastgroup), _SPELLINGS.get(word := m[str(m.lastgroup)], word), m.end())
            for m in _TOKEN.finditer(self.text)
        ] + [("symbol", "", len(self.text))] * 2
        self.at = self.depth = 0

    def ahead(self, distance: int = 0) -> str:
        return self.tokens[self.at + distance][1]

    def take(self, *symbols: str) -> str:
        if (symbol := self.ahead()) not in symbols:
            return ""
        self.at += 1
        return symbol

    def expect(self, symbol: str) -> None:
        if self.ahead() != symbol:
            self.fail(f"{symbol!r} is missing" if symbol else "")
        self.at += 1

    def fail(self, lack: str) -> NoReturn:
        _, word, end = self.tokens[self.at]
        if not word:
            raise InputError(f"The formula ends too soon, at {self.text[-40:]!r}: {lack}.")
        place = self.text[max(0, end - 40) : end]
        raise InputError(f"The formula cannot have {word[:40]!r} in {place!r}. {_QUOTE_HINT}")

    def expression(self, level: int = 0) -> Node:
        if level == len(_LEVELS):
            return self.signed()
        parts, marks = [self.expression(level + 1)], [""]
        while mark := self.take(*_LEVELS[level]):
            marks.append(mark)
            parts.append(self.expression(level + 1))
        if len(parts) == 1:
            return parts[0]
        spaced = (mark if mark in "/:" else f" {mark} " for mark in marks)
        text = "".join(mark + part.text for mark, part in zip(spaced, parts, strict=True))
        return Node("chain", text, "", tuple(parts), tuple(marks))

    def signed(self) -> Node:
        self.depth += 1
        if self.depth > MOST_NESTING:
            raise InputError(f"The formula nests more than {MOST_NESTING} deep. Simplify it.")
        if sign := self.take("+", "-"):
            part = self.signed()
            node = Node("sign", sign + part.text, sign, (part,))
        else:
            node = self.atom()
            if self.take("^"):
                power = self.signed()
                node = Node("power", f"{node.text}^{power.text}", "", (node, power))
        self.depth -= 1
        return node

    def atom(self) -> Node:
        if self.take("("):
            inner = self.expression()
            self.expect(")")
            return Node("group", f"({inner.text})", "", (inner,))
        if self.take("["):
            return self.call("c", "]")
        kind, word, _ = self.tokens[self.at]
        if kind == "symbol":
            self.fail("a column or number is missing")
        self.at += 1
        if kind == "number":
            return Node("number", word, word)
        if kind == "text":
            return Node("text", f'"{word[1:-1]}"', word[1:-1])
        if kind == "quoted":
            return self.column(word[1:-1].replace("``", "`"))
        if self.take("("):
            return self.call(word, ")")
        if word in _CONSTANTS and word not in self.columns:
            return Node("number", word, repr(_CONSTANTS[word]))
        return Node("dot", word) if word == "." else self.column(word)

    def column(self, name: str) -> Node:
        if name in self.columns:
            return column(name)
        try:
            return column(self.find(name))
        except InputError as error:
            partial = any(each.startswith(name) and each in self.text for each in self.columns)
            raise InputError(f"{error} {_QUOTE_HINT}" if partial else str(error)) from None

    def call(self, function: str, closing: str) -> Node:
        parts: list[Node] = []
        keywords = []
        while not parts or self.take(","):
            named = self.tokens[self.at][0] == "name" and self.ahead(1) == "="
            keywords.append(self.ahead() if named else "")
            self.at += 2 * named
            parts.append(self.expression())
        self.expect(closing)
        if function == "Q" and [part.kind for part in parts] == ["text"]:
            return self.column(parts[0].value)
        pairs = zip(keywords, parts, strict=True)
        inside = ", ".join(f"{key} = {part.text}" if key else part.text for key, part in pairs)
        return Node("call", f"{function}({inside})", function, tuple(parts), tuple(keywords))
