"""One pass over gama-local XML, which checks its grammar and collects its text."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from xml.parsers import expat

from perpend.errors import InputError
from perpend.network.model import Kind
from perpend.phrases import listed

# The format itself nests five deep; only markup inside a description can go deeper.
MOST_DEPTH = 32

Attributes = dict[str, str]

_SIGHTS = {
    "direction": Kind.DIRECTION,
    "distance": Kind.DISTANCE,
    "s-distance": Kind.SLOPE_DISTANCE,
    "z-angle": Kind.ZENITH_ANGLE,
    "azimuth": Kind.AZIMUTH,
    "angle": Kind.ANGLE,
    "dh": Kind.DH,
}
_CLUSTERS = ("obs", "height-differences", "coordinates", "vectors")
_CHILDREN = {
    "": {"gama-local"},
    "gama-local": {"network"},
    "network": {"description", "parameters", "points-observations"},
    "points-observations": {"point", *_CLUSTERS},
    "obs": {*_SIGHTS, "cov-mat"},
    "height-differences": {"dh", "cov-mat"},
    "coordinates": {"point", "cov-mat"},
    "vectors": {"vec", "cov-mat"},
}
_USUAL = {"from", "to", "val", "stdev", "extern"}
_ATTRIBUTES = {
    **dict.fromkeys(_SIGHTS, _USUAL | {"from_dh", "to_dh"}),
    "angle": _USUAL | {"bs", "fs", "rs", "from_dh", "to_dh", "bs_dh", "fs_dh"},
    "dh": _USUAL | {"dist"},
    "vec": {"from", "to", "dx", "dy", "dz", "from_dh", "to_dh", "extern"},
    "point": {"id", "x", "y", "z", "fix", "adj", "extern"},
    "obs": {"from", "from_dh", "orientation", "extern"},
}
# These elements take further attributes, which only steer Gama's own computation and output.
_SETTINGS = {
    "network": ("axes-xy", "angles"),
    "parameters": ("sigma-apr", "sigma-act", "conf-pr"),
}
_HEADING = re.compile(r"\A\s*<\?xml[^<>]*\?>")
_DOCTYPE = re.compile(r"<!DOCTYPE[^<>\[]*>")


@dataclass
class Element:
    """An element's attributes, and the line on which it starts."""

    attributes: Attributes = field(default_factory=dict)
    line: int = 1


@dataclass
class Cluster(Element):
    """A group of observations: rows from `first` on, under the `defaults` of their section."""

    first: int = 0
    defaults: Element = field(default_factory=Element)
    covariance: Element | None = None
    text: list[str] = field(default_factory=list)


class Document:
    """The parts of a file. Scalar observation i is `kinds[i]`, `rows[i]` and `lines[i]`."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.settings = {tag: Element() for tag in _SETTINGS}
        self.points: list[Attributes] = []
        self.point_lines: list[int] = []
        self.clusters: list[Cluster] = []
        self.kinds: list[int] = []
        self.rows: list[Attributes] = []
        self.lines: list[int] = []
        self._section = Element()
        self._open = [""]
        self._parser = expat.ParserCreate()
        self._parse(text)

    def error(self, line: int, problem: str) -> InputError:
        """Return the error for a `problem` on a `line`."""
        return InputError(f"{self.name}, line {line}: {problem}")

    def _parse(self, text: str) -> None:
        # The text is already decoded. Without its DOCTYPE, no entity can pass unnoticed.
        for pattern in (_HEADING, _DOCTYPE):
            text = pattern.sub(lambda match: "\n" * match[0].count("\n"), text, count=1)
        self._parser.StartDoctypeDeclHandler = self._refuse_definitions
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        try:
            self._parser.Parse(text.encode(errors="replace"), True)
        except expat.ExpatError as error:
            problem = f"the XML is broken here ({expat.ErrorString(error.code)}). Correct it."
            raise self.error(error.lineno, problem) from error
        finally:
            del self._parser  # It refers back to this object, which would delay freeing both.

    def _refuse_definitions(self, *_: object) -> None:
        raise self.error(
            self._parser.CurrentLineNumber,
            "the DOCTYPE makes definitions of its own, and those are never expanded. Remove it.",
        )

    def _start(self, tag: str, attributes: Attributes) -> None:
        parent, line = self._open[-1], self._parser.CurrentLineNumber
        if tag not in _CHILDREN.get(parent, ()):
            self._unexpected(tag, attributes, line)
            return
        self._open.append(tag)
        if tag in _ATTRIBUTES and not _ATTRIBUTES[tag].issuperset(attributes):
            known = _ATTRIBUTES[tag]
            unknown = min(attributes.keys() - known)
            raise self.error(
                line, f"<{tag}> has no attribute {unknown!r}. It takes {listed(sorted(known), 12)}."
            )
        if tag in _SIGHTS:
            self._observe(_SIGHTS[tag], attributes, line)
        elif tag == "point":
            self._point(attributes, line, observed=parent == "coordinates")
        else:
            self._other(tag, attributes, line)

    def _end(self, _: str) -> None:
        if self._open.pop() == "cov-mat":
            self._parser.CharacterDataHandler = None

    def _unexpected(self, tag: str, attributes: Attributes, line: int) -> None:
        parent = self._open[-1]
        if parent == "description":  # Any markup here is part of the description.
            if len(self._open) > MOST_DEPTH:
                raise self.error(line, f"elements nest deeper than the limit of {MOST_DEPTH}.")
            self._open.append(parent)
        elif ":" in tag:
            self._start(tag.rpartition(":")[2], attributes)
        elif not parent:
            raise self.error(line, f"this XML starts with <{tag}>; only <gama-local> is read.")
        else:
            takes = listed(sorted(_CHILDREN.get(parent, ()))) or "no elements"
            raise self.error(line, f"<{tag}> cannot stand in <{parent}>, which takes {takes}.")

    def _observe(self, kind: Kind, attributes: Attributes, line: int) -> None:
        self.kinds.append(kind)
        self.rows.append(attributes)
        self.lines.append(line)

    def _point(self, attributes: Attributes, line: int, *, observed: bool) -> None:
        if observed:
            for axis, kind in zip("xyz", (Kind.X, Kind.Y, Kind.Z), strict=True):
                if axis in attributes:
                    row = {"from": attributes.get("id", ""), "val": attributes[axis]}
                    self._observe(kind, row, line)
            attributes["observed"] = "yes"
        self.points.append(attributes)
        self.point_lines.append(line)

    def _other(self, tag: str, attributes: Attributes, line: int) -> None:
        if tag in _CLUSTERS:
            self.clusters.append(Cluster(attributes, line, len(self.rows), self._section))
        elif tag == "vec":
            for axis, kind in zip(("dx", "dy", "dz"), (Kind.DX, Kind.DY, Kind.DZ), strict=True):
                self._observe(kind, {**attributes, "val": attributes.get(axis, "")}, line)
        elif tag == "cov-mat":
            self.clusters[-1].covariance = Element(attributes, line)
            self._parser.CharacterDataHandler = self.clusters[-1].text.append
        elif tag == "points-observations":
            self._section = Element(attributes, line)
        elif tag in _SETTINGS:
            for key in sorted(attributes.keys() - set(_SETTINGS[tag])):
                if meant := get_close_matches(key.lower(), _SETTINGS[tag], n=1, cutoff=0.7):
                    problem = f"<{tag}> has no attribute {key!r}. Did you mean {meant[0]}?"
                    raise self.error(line, problem)
            self.settings[tag] = Element(self.settings[tag].attributes | attributes, line)
