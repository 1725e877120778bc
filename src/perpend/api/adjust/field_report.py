"""What a level's files show besides their height differences: names, closures and sights."""

from collections.abc import Iterator
from itertools import pairwise
from math import isnan, nan, sqrt

import pandas as pd

from perpend.formats.survey.matching import NEAR, Decision, Matching, is_counter
from perpend.formats.survey.part import MM
from perpend.formats.survey.visits import Run
from perpend.phrases import agreeing, listed, named
from perpend.summary import Table

# A collimation error of 10″ costs 0.05 mm for each metre by which the two sights differ.
MOST_STATION_IMBALANCE = 5.0
MOST_LINE_IMBALANCE = 10.0

_NAME_COLUMNS = [
    "name",
    "line",
    "role",
    "compared_with",
    "discrepancy_mm",
    "basis",
    "joined",
    "point",
    "reason",
]
_SIGHT_COLUMNS = ["line", "from", "to", "back_m", "fore_m", "imbalance_m", "station_difference_mm"]


def report(matching: Matching, *, held: bool) -> tuple[tuple[Table, ...], tuple[str, ...]]:
    """Return the tables "lines", "names" and "sights", and notes. `held` means there is control."""
    lines, names, sights = _lines(matching), _names(matching), _sights(matching)
    notes = [*_line_notes(lines), *_name_notes(matching), *_sight_notes(lines, sights)]
    if not held and any(visit.typed for visit in matching.visits):
        notes.append("The typed heights were not held fixed. To hold them, set typed_heights.")
    heights = [(key, ".5f") for key in ("dh", "instrument_dh", "start_height", "closing_height")]
    small = [(key, ".2f") for key in ("closure_mm", "tolerance_mm", "discrepancy_mm")]
    brief = ("from", "to", "stations", "length_km", "dh", "closure_mm", "tolerance_mm", "passed")
    tables = (
        Table("lines", "Lines", lines.copy, 10, brief, [*heights, *small, ("length_km", ".3f")]),
        Table(
            "names",
            "Repeated names",
            names.copy,
            10,
            ("compared_with", "discrepancy_mm", "joined", "reason"),
            small,
        ),
        Table("sights", "Sights", sights.copy),
    )
    return tables, tuple(notes)


def shared_number_notes(matching: Matching, elsewhere: set[str]) -> tuple[str, ...]:
    """Return a note on turning points that another input names too, perhaps by chance."""
    shared = [
        visit.address
        for visit in matching.visits
        if visit.role == "turning"
        and matching.marks[visit].name in elsewhere
        and is_counter(visit.name)
    ]
    note = (
        f"{named('Turning point', shared)} {agreeing(shared, 'was', 'were')} joined by name to the "
        "other input. If that is by chance, give another name under rename."
    )
    return (note,) if shared else ()


def _lines(matching: Matching) -> pd.DataFrame:
    rows = [_line(matching, run) for run in matching.runs]
    labels = pd.Index([run.label for run in matching.runs], name="line")
    return pd.DataFrame(rows, index=labels).astype({"passed": "boolean", "adds_up": "boolean"})


def _line(matching: Matching, run: Run) -> dict[str, object]:
    line, first, last = run.line, matching.marks[run.visits[0]], matching.marks[run.last]
    closing = line.closing_height
    if isnan(closing) and first is last and line.measured:
        closing = line.start_height
    closure = (line.start_height + line.rise - closing) / MM
    km = run.last.km or nan
    tolerance = matching.k * sqrt(km)
    return {
        "file": line.file,
        "method": line.method,
        "from": first.name,
        "to": last.name,
        "stations": len(line.measured),
        "length_km": km,
        "dh": line.rise,
        "instrument_dh": line.recorded,
        "adds_up": None if isnan(line.recorded) else line.adds_up,
        "start_height": line.start_height,
        "closing_height": closing,
        "closure_mm": closure,
        "tolerance_mm": tolerance,
        "passed": None if isnan(closure + tolerance) else abs(closure) <= tolerance,
        "imbalance_m": sum((s.lengths[0] - s.lengths[1] for s in line.measured), 0.0),
    }


def _names(matching: Matching) -> pd.DataFrame:
    """Return a row for each visit after the first to a name; those in doubt come first."""
    decisions = sorted(matching.decisions, key=lambda decision: decision.joined and decision.agrees)
    rows = [
        (
            d.visit.name,
            d.visit.line,
            d.visit.role,
            d.other.address,
            d.discrepancy / MM,
            "levelled" if d.measured else "none" if isnan(d.discrepancy) else "typed heights",
            d.joined,
            matching.marks[d.visit].name,
            _reason(d),
        )
        for d in decisions
    ]
    addresses = pd.Index([d.visit.address for d in decisions], name="visit", dtype=str)
    frame = pd.DataFrame(rows, index=addresses, columns=_NAME_COLUMNS)
    return frame.astype({"discrepancy_mm": float, "joined": bool})


def _reason(decision: Decision) -> str:
    if decision.asked:
        return "as asked"
    if decision.joined:
        if decision.agrees:
            return "heights agree"
        return "possible blunder" if decision.measured else "links the lines"
    if decision.agrees:
        return "may agree by chance"
    return "nothing to compare" if isnan(decision.discrepancy) else "heights differ"


def _sights(matching: Matching) -> pd.DataFrame:
    rows = {}
    for run in matching.runs:
        for leg in run.legs:
            if station := leg.station:
                back, fore = station.lengths
                rises = [
                    b.value - f.value for b, f in zip(station.back, station.fore, strict=False)
                ]
                difference = (rises[0] - rises[1]) / MM if len(rises) > 1 else nan
                ends = matching.marks[leg.start].name, matching.marks[leg.end].name
                rows[leg.id] = (run.label, *ends, back, fore, back - fore, difference)
    frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="id"), _SIGHT_COLUMNS)
    return frame.assign(unbalanced=frame["imbalance_m"].abs() > MOST_STATION_IMBALANCE)


def _line_notes(lines: pd.DataFrame) -> Iterator[str]:
    wrong = lines[~lines["adds_up"].fillna(True)]
    if len(wrong):
        sums = [
            f"line {label} ({row.dh:.5f} m against {row.instrument_dh:.5f} m)"
            for label, row in wrong.iterrows()
        ]
        yield (
            f"The readings do not add up to the recorded sum in {listed(sums)}. "
            "A figure was changed or miscopied; the readings were used as they stand."
        )
    failed = lines.loc[~lines["passed"].fillna(True), "closure_mm"]
    if len(failed):
        misses = [f"{label} ({closure:+,.1f} mm)" for label, closure in failed.items()]
        yield (
            f"{named('Line', misses)} {agreeing(misses, 'misses its', 'miss their')} typed "
            "closing height by more than the tolerance. A typed height or a reading may be wrong."
        )


def _name_notes(matching: Matching) -> Iterator[str]:
    own = [decision for decision in matching.decisions if not decision.asked]
    joined = [d for d in own if d.joined]
    if differing := [d for d in joined if d.measured and not d.agrees]:
        yield (
            f"These visits were joined although their heights differ: {_pairs(differing)}. "
            "Each is a blunder or another point of that name; if another, name it under split."
        )
    apart = [d for d in own if not d.joined]
    if apart:
        apart.sort(key=lambda d: not (d.visit.terminal or abs(d.discrepancy) <= NEAR))
        yield (
            f"These visits share a name, or nearly, but were taken as different points: "
            f"{_pairs(apart)}. If any pair is one point, its difference is a blunder: name the "
            "pair under join."
        )
    if unchecked := [d for d in joined if not d.measured and abs(d.discrepancy) > NEAR]:
        yield f"These visits were joined although their typed heights differ: {_pairs(unchecked)}."
    if spelled := {
        f"{d.visit.name} = {d.other.name}": 0 for d in joined if d.visit.name != d.other.name
    }:
        yield f"Nearly equal names were taken as one point: {listed(spelled)}."
    if changed := [
        f"{before.points[1]} = {after.points[0]} in line {run.label}"
        for run in matching.runs
        for before, after in pairwise(run.line.measured)
        if before.points[1] != after.points[0]
    ]:
        yield f"A foresight and the next backsight were taken as one point: {listed(changed)}."


def _pairs(decisions: list[Decision]) -> str:
    return listed(
        [
            f"{d.visit.address}={d.other.address}"
            + ("" if isnan(d.discrepancy) else f" ({d.discrepancy / MM:+,.1f} mm)")
            for d in decisions
        ]
    )


def _sight_notes(lines: pd.DataFrame, sights: pd.DataFrame) -> Iterator[str]:
    for where, imbalances, most in (
        ("at station", sights["imbalance_m"], MOST_STATION_IMBALANCE),
        ("in sum over line", lines["imbalance_m"], MOST_LINE_IMBALANCE),
    ):
        beyond = imbalances[imbalances.abs() > most].sort_values(key=abs, ascending=False)
        if len(beyond):
            places = [f"{label} ({metres:+.1f} m)" for label, metres in beyond.items()]
            yield (
                f"Backsights and foresights are unbalanced by more than {most:g} m "
                f"{named(where, places)}, so a collimation error does not cancel there."
            )
