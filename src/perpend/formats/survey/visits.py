"""Each time that a line of levels stood on, or sighted, a named point."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan, nan
from pathlib import PurePath

from perpend.errors import InputError
from perpend.formats.survey.book import Line, Station
from perpend.phrases import listed


@dataclass(eq=False)
class Visit:
    """A point as one `line` met it, `rise` above the line's start and `km` along it.

    `address` is unique: "101@2" is point 101 in line 2, and "101@2#2" its second visit there.
    `role` is "start", "turning", "end" or "intermediate". `height` is the one `typed` for this
    visit, or else that carried from the line's typed start. `neighbours` were sighted from the
    same station, so they are other points.
    """

    name: str
    address: str
    line: str
    role: str
    rise: float
    km: float
    height: float
    typed: bool = False
    neighbours: list["Visit"] = field(default_factory=list, repr=False)

    @property
    def terminal(self) -> bool:
        """Whether the line starts or ends here."""
        return self.role in ("start", "end")


@dataclass(frozen=True)
class Leg:
    """One height difference. Intermediate sights have no `station` of their own."""

    id: str
    start: Visit
    end: Visit
    rise: float
    km: float
    station: Station | None = None


@dataclass
class Run:
    """A line under its unique `label`, as visits and the legs between them."""

    label: str
    line: Line
    visits: list[Visit] = field(default_factory=list)
    legs: list[Leg] = field(default_factory=list)
    _seen: Counter[str] = field(default_factory=Counter)

    @property
    def last(self) -> Visit:
        """Where the line ends: at its start, if it has only intermediate sights."""
        return next(visit for visit in reversed(self.visits) if visit.terminal)

    def visit(self, name: str, role: str, rise: float, km: float) -> Visit:
        """Add a visit."""
        self._seen[name] += 1
        again = f"#{self._seen[name]}" if self._seen[name] > 1 else ""
        address, height = f"{name}@{self.label}{again}", self.line.start_height + rise
        self.visits.append(Visit(name, address, self.label, role, rise, km, height))
        return self.visits[-1]

    def reach(
        self,
        id: str,
        start: Visit,
        name: str,
        role: str,
        rise: float,
        metres: float,
        station: Station | None = None,
    ) -> Visit:
        """Add a leg from `start`, and the visit at its end."""
        km = metres / 1000 if metres > 0 else nan
        end = self.visit(name, role, start.rise + rise, start.km + (0 if isnan(km) else km))
        start.neighbours.append(end)
        end.neighbours.append(start)
        self.legs.append(Leg(id, start, end, rise, km, station))
        return end


def runs_of(lines: Sequence[Line], chosen: Collection[str]) -> list[Run]:
    """Return the `chosen` lines, or all if none is. A label or a line's own number chooses it."""
    labels = _labels(lines)
    for choice in chosen:
        if choice not in labels and all(choice != line.number for line in lines):
            raise InputError(f"There is no line {choice}. The lines are {listed(labels, 30)}.")
    return [
        _run(label, line)
        for label, line in zip(labels, lines, strict=True)
        if not chosen or label in chosen or line.number in chosen
    ]


def _labels(lines: Sequence[Line]) -> list[str]:
    """Label lines by number: "2"; with the file where files share numbers; "2.2" for a repeat."""
    labels = [line.number for line in lines]
    if len({(line.file, line.number) for line in lines}) > len(set(labels)):
        labels = [f"{PurePath(line.file).stem}:{line.number}" for line in lines]
    seen: Counter[str] = Counter()
    for index, label in enumerate(labels):
        seen[label] += 1
        if seen[label] > 1:
            labels[index] = f"{label}.{seen[label]}"
    return labels


def _run(label: str, line: Line) -> Run:
    run = Run(label, line)
    here = run.visit(line.stations[0].points[0], "start", 0.0, 0.0)
    here.typed = not isnan(line.start_height)
    count = len(line.measured)
    for number, station in enumerate(line.stations, 1):
        for index, sight in enumerate(station.intermediates, 1):
            run.reach(
                f"L{label}-{number}i{index}",
                here,
                sight.point,
                "intermediate",
                sight.rise,
                sight.length,
            )
        if station.back and station.fore:
            role = "end" if number == count else "turning"
            here = run.reach(
                f"L{label}-{number}",
                here,
                station.points[1],
                role,
                station.rise,
                station.span,
                station,
            )
    if count and not isnan(line.closing_height):
        here.height, here.typed = line.closing_height, True
    return run


def addressed(visits: Sequence[Visit], wanted: str) -> list[Visit]:
    """Return the visit at the address `wanted`, or all visits to that name."""
    return [visit for visit in visits if wanted in (visit.address, visit.name)]


def rename_visits(visits: Sequence[Visit], changes: Mapping[str, str]) -> None:
    """Give new names to visits, by address or by name."""
    for visit in visits:
        visit.name = changes.get(visit.address, changes.get(visit.name, visit.name))
