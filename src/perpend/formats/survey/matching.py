"""Which visits in a level's files are to the same point.

A wrong join spoils every height near it, while a wrong split only loses a check. So a name that
an operator gave to a mark is trusted, and a turning point's number is not: its visits are joined
only where their heights agree. Every decision is recorded.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from math import inf, isnan, sqrt

from perpend.errors import InputError
from perpend.formats.survey.book import UNNAMED
from perpend.formats.survey.part import MM
from perpend.formats.survey.visits import Run, Visit

# Heights agree within the line's tolerance, but at least this (m), which ordinary levelling keeps.
AGREE = 0.005
# Two visits to a mark that differ by less than this (m) more likely hide a blunder than two marks.
NEAR = 0.1
# Among more points of one name than this, some heights agree by chance.
_MOST_BY_HEIGHT = 3
# So they do on flat ground: for ten reuses of a number within half a metre, one in ten would.
_FLAT, _MOST_ON_FLAT_GROUND = 0.5, 10
_COUNTER = re.compile(rf"(?:t|tp|cp|wp|w|p|pp|pt|x)?\d{{1,3}}|tp|cp|wp|{UNNAMED}")


@dataclass(eq=False)
class Mark:
    """One point on the ground, and the visits to it. The first is the one to compare with."""

    visits: list[Visit]
    name: str = ""


@dataclass(frozen=True)
class Decision:
    """How a `visit` compared with an `other` of a like name.

    `discrepancy` is its height minus the other's, in metres. It is `measured` if levelling
    connects the two, and otherwise rests on typed heights. `agrees` says that it is small.
    """

    visit: Visit
    other: Visit
    discrepancy: float
    measured: bool
    agrees: bool
    joined: bool
    asked: bool = False


def likeness(name: str) -> str:
    """Return what nearly equal names share: "RP 01", "rp1" and "Rp-1" all give "rp1"."""
    words = re.findall(r"[^\W\d_]+|\d+(?:[\W_]+\d+)*", name.casefold())
    return "".join(re.sub(r"^0+(?=\d)", "", word) for word in words) or name


def is_counter(name: str) -> bool:
    """Tell whether a name is like a turning point's, which says nothing of where the point is."""
    return _COUNTER.fullmatch(likeness(name)) is not None


class _Parts:
    """Connected lines, with the height of each line's start above that of its part's first."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.members = {label: [label] for label in labels}
        self.offset = dict.fromkeys(labels, 0.0)

    def height(self, visit: Visit) -> float:
        """Return the levelled height of `visit` within its part."""
        return self.offset[visit.line] + visit.rise

    def connected(self, a: Visit, b: Visit) -> bool:
        """Tell whether levelling connects two visits."""
        return self.members[a.line] is self.members[b.line]

    def connect(self, a: Visit, b: Visit) -> None:
        """Bring the parts of two visits to one point together."""
        if self.connected(a, b):
            return
        if len(self.members[a.line]) > len(self.members[b.line]):
            a, b = b, a
        shift, moved, kept = (
            self.height(b) - self.height(a),
            self.members[a.line],
            self.members[b.line],
        )
        for label in moved:
            self.offset[label] += shift
            self.members[label] = kept
        kept += moved


@dataclass
class Matching:
    """The `marks` that the visits of some runs are to, and the `decisions` that gave them.

    `k` is the tolerance in mm/√km. Names among `known` belong to marks, whatever they look like.
    """

    runs: Sequence[Run]
    k: float
    known: Collection[str]
    marks: dict[Visit, Mark] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.visits = [visit for run in self.runs for visit in run.visits]
        self.parts = _Parts([run.label for run in self.runs])
        self._km = {run.label: run.last.km for run in self.runs}
        self._like = {name: likeness(name) for name in {visit.name for visit in self.visits}}
        self._counters = {name: is_counter(name) for name in self._like}
        self._candidates: dict[str, list[Mark]] = defaultdict(list)
        # A name on both sides of one station was left unchanged from point to point.
        self._stale = {v.name for v in self.visits if any(n.name == v.name for n in v.neighbours)}

    def settle(self, joins: Sequence[Sequence[Visit]], apart: Collection[Visit]) -> None:
        """Match all visits: those that the user `joins`, then line ends, then the rest."""
        for group in joins:
            self._join_as_asked(group)
        spellings = Counter(visit.name for visit in self.visits)
        usual = {self._like[name]: name for name, _ in reversed(spellings.most_common())}
        for visit in sorted(
            (visit for visit in self.visits if visit not in self.marks),
            key=lambda v: (
                v in apart,
                not v.terminal,
                self._numbered(v),
                v.name != usual[self._like[v.name]],
            ),
        ):
            self._place(visit, apart=visit in apart)
        self._name_marks()

    def _numbered(self, visit: Visit) -> bool:
        if visit.name in self._stale and not visit.terminal:
            return True
        return visit.name not in self.known and self._counters[visit.name]

    def _found(self, visit: Visit) -> Mark:
        self.marks[visit] = Mark([visit])
        self._candidates[self._like[visit.name]].append(self.marks[visit])
        return self.marks[visit]

    def _add(self, visit: Visit, mark: Mark) -> None:
        self.parts.connect(visit, mark.visits[0])
        mark.visits.append(visit)
        self.marks[visit] = mark
        if not any(self._like[v.name] == self._like[visit.name] for v in mark.visits[:-1]):
            self._candidates[self._like[visit.name]].append(mark)

    def _beside(self, visit: Visit, mark: Mark) -> bool:
        return any(self.marks.get(neighbour) is mark for neighbour in visit.neighbours)

    def _join_as_asked(self, group: Sequence[Visit]) -> None:
        mark = self._found(group[0])
        for visit in group[1:]:
            if self._beside(visit, mark):
                raise InputError(
                    f"join makes one point of {visit.address} and another that its station "
                    "sighted. Name the visits to join by their addresses in the table of names."
                )
            self.decisions.append(replace(self._compare(visit, mark), joined=True, asked=True))
            self._add(visit, mark)

    def _place(self, visit: Visit, *, apart: bool) -> None:
        candidates = self._candidates[self._like[visit.name]]
        if not candidates or (visit.name == UNNAMED and not visit.terminal):
            self._found(visit)
            return
        likely = candidates
        turning = not visit.terminal and self._numbered(visit)
        if turning and (len(candidates) > _MOST_BY_HEIGHT or self._on_flat_ground):
            likely = self._along_same_way(visit)
        compared = [self._compare(visit, mark) for mark in likely]
        compared = compared or [replace(self._compare(visit, candidates[0]), joined=False)]
        best = min(compared, key=_rank)
        if apart:
            best = replace(best, joined=False, asked=True)
        self.decisions.append(best)
        if best.joined:
            self._add(visit, self.marks[best.other])
        else:
            self._found(visit)

    @cached_property
    def _on_flat_ground(self) -> bool:
        """Whether numbers are often reused at like heights. Asked once the lines are connected."""
        heights = sorted(
            (self._like[visit.name], self.parts.members[visit.line][0], self.parts.height(visit))
            for visit in self.visits
            if self._numbered(visit)
        )
        close = (a[:2] == b[:2] and AGREE < b[2] - a[2] < _FLAT for a, b in pairwise(heights))
        return sum(close) >= _MOST_ON_FLAT_GROUND

    @cached_property
    def _line_ends(self) -> dict[str, list[Mark]]:
        """The candidates at which a line starts or ends. Those are all placed first."""
        return {
            like: [mark for mark in marks if mark.visits[0].terminal]
            for like, marks in self._candidates.items()
        }

    def _along_same_way(self, visit: Visit) -> list[Mark]:
        """Return the candidates that end a line, or that another line passed in the same way."""
        like = self._like[visit.name]
        nearby = dict.fromkeys(
            self.marks[beyond]
            for neighbour in visit.neighbours
            if neighbour in self.marks
            for twin in self.marks[neighbour].visits
            if twin is not neighbour
            for beyond in twin.neighbours
            if beyond in self.marks and self._like[beyond.name] == like
        )
        passed = [mark for mark in nearby if _same_steps(visit, mark)]
        return self._line_ends.get(like, []) + passed

    def _compare(self, visit: Visit, mark: Mark) -> Decision:
        other = mark.visits[0]
        measured = self.parts.connected(visit, other)
        if measured:
            discrepancy = self.parts.height(visit) - self.parts.height(other)
        else:
            discrepancy = visit.height - other.height
        km = self._km[visit.line] + self._km[other.line]
        km = abs(visit.km - other.km) if visit.line == other.line else km
        agrees = abs(discrepancy) <= max(AGREE, self.k * MM * sqrt(km))
        joined = not self._beside(visit, mark) and self._same(
            visit, mark, discrepancy, measured, agrees
        )
        return Decision(visit, other, discrepancy, measured, agrees, joined)

    def _same(
        self, visit: Visit, mark: Mark, discrepancy: float, measured: bool, agrees: bool
    ) -> bool:
        other = mark.visits[0]
        ends = visit.terminal and other.terminal
        near = abs(discrepancy) <= NEAR
        if visit.name in self._stale and not visit.terminal:
            return False
        if agrees:
            return True
        if all(visit.name != earlier.name for earlier in mark.visits):
            return near and not (self._numbered(visit) and not ends)
        if not self._numbered(visit):
            return ends or near or not measured
        if measured:
            return ends and (near or (visit.line == other.line and visit.name not in self._stale))
        continues = {visit.role, other.role} == {"start", "end"}
        return continues or (ends and near) or (isnan(discrepancy) and other.terminal)

    def _name_marks(self) -> None:
        """Give each name to the mark that was found first under it; others take an address."""
        taken: set[str] = set()
        for mark in dict.fromkeys(self.marks.values()):
            first = mark.visits[0]
            name = next((v.name for v in mark.visits if v.name in self.known), first.name)
            mark.name = first.address if name in taken else name
            taken.update([mark.name, *(visit.name for visit in mark.visits)])


def _same_steps(visit: Visit, mark: Mark) -> bool:
    """Tell whether each rise from `visit` to a neighbour was also found from `mark`."""
    steps = [near.rise - other.rise for other in mark.visits for near in other.neighbours]
    return all(
        any(abs(near.rise - visit.rise - step) <= AGREE for step in steps)
        for near in visit.neighbours
        if near.role != "intermediate"
    )


def _rank(decision: Decision) -> tuple[bool, bool, float]:
    """Put joins first, then agreement, then the smallest discrepancy."""
    size = abs(decision.discrepancy)
    return not decision.joined, not decision.agrees, inf if isnan(size) else size
