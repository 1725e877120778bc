"""A level's readings, gathered into stations and lines."""

from dataclasses import dataclass, field
from math import isnan, nan
from statistics import fmean

from perpend.errors import InputError
from perpend.formats.survey.part import IN_METRES
from perpend.phrases import agreeing, counted, named

UNNAMED = "unnamed"


@dataclass(frozen=True)
class Reading:
    """A rod `value` and sight `length` in metres, from line `row` of a file.

    `step` is the size of the value's last digit.
    """

    point: str
    value: float
    length: float
    step: float
    row: int


@dataclass(frozen=True)
class Intermediate:
    """A point sighted on the way, `rise` above the backsight over sights of `length` in all."""

    point: str
    rise: float
    length: float


@dataclass
class Station:
    """One set-up of the level, with one or two readings each way.

    `length` is that of both sights together, where a book gives only that.
    """

    back: list[Reading] = field(default_factory=list)
    fore: list[Reading] = field(default_factory=list)
    intermediates: list[Intermediate] = field(default_factory=list)
    length: float = nan

    @property
    def rise(self) -> float:
        """The mean backsight minus the mean foresight."""
        return fmean(r.value for r in self.back) - fmean(r.value for r in self.fore)

    @property
    def lengths(self) -> tuple[float, float]:
        """The lengths of the backsight and of the foresight."""
        return fmean(r.length for r in self.back), fmean(r.length for r in self.fore)

    @property
    def span(self) -> float:
        """The length of both sights together."""
        both = sum(self.lengths)
        return self.length if isnan(both) else both

    @property
    def points(self) -> tuple[str, ...]:
        """The names under the backsight and the foresight, as far as they were read."""
        return tuple(side[-1].point for side in (self.back, self.fore) if side)


@dataclass
class Line:
    """A run of stations. Its `method` is such as "BF" or "aBFFB", or empty if unknown.

    The operator typed `start_height` and `closing_height`. `recorded` is the instrument's own
    sum of height differences. Each is NaN where the file does not give it. A line that is not
    `whole` continues one from another file.
    """

    file: str
    number: str
    method: str = ""
    start_height: float = nan
    closing_height: float = nan
    recorded: float = nan
    whole: bool = True
    stations: list[Station] = field(default_factory=list)

    @property
    def measured(self) -> list[Station]:
        """The stations that have both a backsight and a foresight. Only the last can lack one."""
        return [station for station in self.stations if station.back and station.fore]

    @property
    def rise(self) -> float:
        """The sum of the stations' height differences."""
        return sum(station.rise for station in self.measured)

    @property
    def adds_up(self) -> bool:
        """Whether the readings give the instrument's sum, to within their rounding."""
        steps = [station.back[0].step for station in self.measured]
        return (
            isnan(self.recorded)
            or abs(self.rise - self.recorded) <= sum(steps, max(steps, default=0)) * 1.001
        )

    def ends_on(self, point: str) -> bool:
        """Tell whether the last foresight so far was to `point`."""
        last = next((station for station in reversed(self.stations[-2:]) if station.fore), None)
        return last is not None and last.fore[-1].point == point


class Book:
    """The lines of the file called `name`. Readings go to the open `line`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: list[Line] = []
        self.line: Line | None = None
        self.in_feet = False
        self.ignored: list[int] = []
        self._replaced: list[int] = []
        self._declared = False

    def error(self, row: int, problem: str) -> InputError:
        """Return the error for a `problem` on line `row` of the file."""
        return InputError(f"{self.name}, line {row}: {problem}")

    def start(self, number: str = "", method: str = "", *, declared: bool = True) -> Line:
        """Open a line. One that the file has not `declared` lasts while its names connect."""
        self.line = Line(self.name, number or str(len(self.lines) + 1), method)
        self.lines.append(self.line)
        self._declared = declared
        return self.line

    def resume(self, number: str) -> None:
        """Open the latest line of this number again."""
        earlier = (line for line in reversed(self.lines) if number in (line.number, ""))
        self.line, self._declared = next(earlier, None), True
        if self.line is None:
            self.start(number).whole = False

    def typed_start(self, height: float) -> None:
        """Take a height that stands before any reading as that of the first backsight."""
        line = self.line
        if line is None or (
            not self._declared and any(s.fore or s.intermediates for s in line.stations[-1:])
        ):
            line = self.start(declared=False)
        if not line.stations:
            line.start_height = height

    def sight(self, reading: Reading, *, back: bool) -> None:
        """Add a backsight or a foresight."""
        line = self.line
        if line is None or (back and not self._declared and _breaks(line, reading)):
            line = self.start(declared=False)
        if not line.stations or _opens_station(line, reading, back):
            line.stations.append(Station())
        station = line.stations[-1]
        side = station.back if back else station.fore
        if line.method and len(side) == line.method.count("B"):
            self._replaced.append(side.pop().row)
        side.append(reading)
        if station.back and station.fore:
            line.recorded = line.closing_height = nan
            self._drop_repeated(line)

    def intermediate(self, reading: Reading) -> None:
        """Add an intermediate sight, which belongs to the latest backsight."""
        stations = self.line.stations if self.line else []
        if not stations or not stations[-1].back:
            self.ignored.append(reading.row)
            return
        back = stations[-1].back
        rise = fmean(r.value for r in back) - reading.value
        sighted = Intermediate(reading.point, rise, back[-1].length + reading.length)
        stations[-1].intermediates.append(sighted)

    def finished(self) -> tuple[list[Line], tuple[str, ...]]:
        """Return the lines that hold a height difference, and notes on the readings not used."""
        for line in self.lines:
            for station in line.stations:
                if not station.back or not (station.fore or station.intermediates):
                    self.ignored += [reading.row for reading in station.back + station.fore]
        lines = [
            line
            for line in self.lines
            if line.measured or any(station.intermediates for station in line.stations)
        ]
        if not lines:
            raise InputError(
                f"{self.name} holds no backsight with a foresight. "
                "Export the lines of a digital level, with their readings."
            )
        notes = [
            f"{self.name}: {counted(len(rows), 'reading')} {why} not used "
            f"({named('line', sorted(rows))} of the file)."
            for rows, why in (
                (self.ignored, "outside any complete station " + _be(self.ignored)),
                (self._replaced, "that a repeat replaced " + _be(self._replaced)),
            )
            if rows
        ]
        if self.in_feet:
            notes.append(f"{self.name} is in feet. {IN_METRES}")
        return lines, tuple(notes)

    def _drop_repeated(self, line: Line) -> None:
        """Let a station from A to B replace the one before, if that also ran from A to B."""
        points = line.stations[-1].points
        if len(line.stations) > 1 and line.stations[-2].points == points and len(set(points)) == 2:
            earlier = line.stations.pop(-2)
            self._replaced += [reading.row for reading in earlier.back + earlier.fore]
            line.stations[-1].intermediates[:0] = earlier.intermediates


def _be(rows: list[int]) -> str:
    return agreeing(rows, "was", "were")


def _breaks(line: Line, backsight: Reading) -> bool:
    """Tell whether a backsight is to a point that the last station did not sight."""
    if not line.stations:
        return False
    last = line.stations[-1]
    radial = bool(last.intermediates) and not last.fore
    return radial or (bool(last.back) and backsight.point not in last.points)


def _opens_station(line: Line, reading: Reading, back: bool) -> bool:
    station = line.stations[-1]
    if len(station.back) != len(station.fore) or len(station.back) < line.method.count("B"):
        return False
    behind, ahead = station.points
    again = behind != ahead and reading.point == (behind if back else ahead)
    if line.method:  # Only a method that can begin with a foresight opens a station with one.
        return back or not again or not line.method.startswith("B")
    return not again
