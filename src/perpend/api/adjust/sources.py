"""Whatever a surveyor passes, as one network."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path

import pandas as pd

from perpend.api.adjust.field_control import groups, new_names, with_control, with_names
from perpend.api.adjust.field_levels import Levels, read_levels
from perpend.api.adjust.field_options import FieldOptions
from perpend.api.inputs import Data, as_table
from perpend.errors import InputError
from perpend.formats.source import Source, load
from perpend.formats.survey.book import Line
from perpend.formats.survey.deviations import Precision, completed
from perpend.formats.survey.field_book import is_field_book, read_field_book
from perpend.formats.survey.gama import read_gama
from perpend.formats.survey.gsi import read_gsi
from perpend.formats.survey.kinds import TURNED
from perpend.formats.survey.levelling import read_levelling
from perpend.formats.survey.m5 import read_m5
from perpend.formats.survey.part import Part, merged
from perpend.formats.survey.plane import is_levelling, read_observations, read_points
from perpend.formats.survey.sheet import TO, VALUE, Sheet, heading, holds_names
from perpend.formats.survey.values import holds_degrees
from perpend.formats.table import ReadOptions, TableFile, read_file
from perpend.network.model import Frame, Network
from perpend.phrases import listed
from perpend.summary import Table

# How each format starts. The test is on bytes, so that a table is decoded only by its own reader.
_SIGNATURES = {
    "gama": re.compile(rb"\A[\s\xef\xbb\xbf\xff\xfe]*<[?!\w]"),
    "m5": re.compile(rb"For[ _]M5 ?\|"),
    "gsi": re.compile(rb"(?:\A|[\r\n\xbf\xfe\xff])[ \t]*\*?(?:11|41)[\d.]{4}[+-][^\s,;]{8}"),
}
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_HEAD = 4096


@dataclass(frozen=True)
class Survey:
    """A network, and what reading it showed.

    `tables` describe levels' files: their "names", "lines" and "sights". `sigma_km` is the mm/√km,
    if any deviation rests on it. `sigma_known` is false if any deviation is only a default.
    """

    network: Network
    notes: tuple[str, ...]
    tables: tuple[Table, ...]
    sigma_km: float | None
    sigma_known: bool
    inputs: tuple[Path, ...]


def read_survey(
    observations: Data,
    *,
    points: Data = None,
    options: FieldOptions | None = None,
    reading: ReadOptions | None = None,
    k: float | None = None,
) -> Survey:
    """Return the network in one table or file of `observations`, or in a list of them.

    `k` is the tolerance, in mm/√km, for the closure of a level's lines on typed heights.
    """
    options, reading = options or FieldOptions(), reading or ReadOptions()
    options.check()
    precision = Precision(**{f.name: getattr(options, f.name) for f in fields(Precision)})
    inputs = list(_inputs(observations))
    parts, lines, notes = _read_all(inputs, reading, precision, options)
    frame = _stated_frame(parts, options)
    if points is not None:
        sheet, read = _sheet("The table of points", points, reading)
        parts.append(_noted(read_points(sheet, frame), read))

    levels = None
    if lines:
        elsewhere = {str(name) for part in parts for name in part.network.points.names}
        levels = read_levels(lines, options, precision, k, elsewhere)
        parts.insert(0, _noted(levels.part, notes))
    elif asked := [name for name in ("lines", "split", "typed_heights") if getattr(options, name)]:
        raise InputError(f"{asked[0]} applies only to a level's file or book. Leave it out.")
    whole = _framed(merged(parts), frame, options.angles)
    network = with_control(_named(whole.network, options, levels), options)
    whole = completed(replace(whole, network=network), precision)
    if len(parts) > 1 or not levels:
        whole = _noted(whole, _twin_notes(network.points.names))

    tables = levels.tables if levels else ()
    paths = [data.path for _, data in inputs if isinstance(data, Source)]
    paths += [Path(points)] if isinstance(points, str | PathLike) else []
    return Survey(whole.network, whole.notes, tables, whole.sigma_km, whole.stated, tuple(paths))


def _read_all(
    inputs: list[tuple[str, Data]],
    reading: ReadOptions,
    precision: Precision,
    options: FieldOptions,
) -> tuple[list[Part], list[Line], tuple[str, ...]]:
    """Return the networks in tables and XML, the lines in levels' files and books, and notes."""
    parts: list[Part] = []
    lines: list[Line] = []
    notes: tuple[str, ...] = ()
    for name, data in inputs:
        form = _form(data) if isinstance(data, Source) else None
        if form is None:
            sheet, read = _sheet(name, data, reading)
            if is_field_book(sheet):
                found, booked = read_field_book(sheet)
                lines += found
                notes += booked + read
            else:
                parts.append(_noted(_read_sheet(sheet, precision, options), read))
            continue
        text = data.decode(reading.encoding, _declared_encoding(data))
        if form == "gama":
            parts.append(_noted(read_gama(data.name, text.text), text.notes))
        else:
            found, read = (read_m5 if form == "m5" else read_gsi)(data.name, text.text)
            lines += found
            notes += read + text.notes
    return parts, lines, notes


def _inputs(observations: Data) -> Iterator[tuple[str, Data]]:
    """Yield each input under the name that messages give it. A path becomes its bytes."""
    several = isinstance(observations, list | tuple) and all(
        isinstance(item, str | PathLike) or hasattr(item, "columns") for item in observations
    )
    if several and not observations:
        raise InputError("There are no observations. Give a table or a file.")
    seen: dict[bytes, str] = {}
    for number, data in enumerate(observations if several else [observations], 1):
        if isinstance(data, str | PathLike):
            data = load(data)
            if several and data.data in seen:
                raise InputError(
                    f"{data.name} is the same as {seen[data.data]}, so every observation would "
                    "count twice. Give it once."
                )
            if several:
                seen[data.data] = data.name
        yield f"Table {number}" if several else "The table", data


def _form(source: Source) -> str | None:
    head = source.data[:_HEAD].replace(b"\0", b"")  # Enough to see through UTF-16.
    return next((form for form, start in _SIGNATURES.items() if start.search(head)), None)


def _declared_encoding(source: Source) -> str | None:
    """Return the legacy encoding that XML declares, if any."""
    match = _DECLARED.search(source.data[:_HEAD])
    if match is None or match[1].lower().startswith(b"utf"):
        return None
    return match[1].decode().lower().replace("cp-", "cp")


def _sheet(name: str, data: Data, reading: ReadOptions) -> tuple[Sheet, tuple[str, ...]]:
    if isinstance(data, str | PathLike | Source):
        data = _read_table(load(data), reading)
    table = as_table(data)
    frame = table.frame
    if table.file is None:
        return Sheet(name, frame, lambda row: f"{name}, row {frame.index[row]}"), table.notes
    numbered = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Sheet(table.file.name, numbered, table.file.place), table.notes


def _read_table(source: Source, reading: ReadOptions) -> TableFile:
    """Read a table. Its values stay text if any is an angle such as 10-11-12, which is no date."""

    def holds_values(header: str) -> bool:
        return heading(header)[0] in VALUE

    file = read_file(source, reading, text=lambda h: holds_names(h) or holds_values(h))
    values = [file.frame[header] for header in file.frame.columns if holds_values(str(header))]
    if not values or any(map(holds_degrees, values)):
        return file
    return read_file(source, reading, text=holds_names)


def _read_sheet(sheet: Sheet, precision: Precision, options: FieldOptions) -> Part:
    if not sheet.has(TO) and (sheet.has({"x"}) or sheet.has({"east", "easting"})):
        raise InputError(f"{sheet.name} lists points, not observations. Give it under points.")
    if is_levelling(sheet):
        return read_levelling(sheet, precision)
    return read_observations(sheet, precision, options.angle_unit)


def _noted(part: Part, notes: tuple[str, ...]) -> Part:
    return replace(part, notes=part.notes + notes)


def _stated_frame(parts: list[Part], options: FieldOptions) -> Frame | None:
    """Return the axes that a gama file or else the options state. They may not disagree."""
    part = next((part for part in parts if part.framed), None)
    if part is None:
        return Frame(options.axes) if options.axes else None
    frame = part.network.frame
    sense = "clockwise" if frame.clockwise else "counterclockwise"
    if options.axes not in (None, frame.axes) or options.angles not in (None, sense):
        raise InputError(f"{part.name} states its own axes and angles. Leave those options out.")
    return frame


def _framed(whole: Part, stated: Frame | None, angles: str | None) -> Part:
    frame = stated or whole.network.frame
    if angles:
        frame = replace(frame, clockwise=angles == "clockwise")
    kind = whole.network.observations.kind
    if not (stated or whole.framed) and any((kind == turned).any() for turned in TURNED):
        whole = _noted(
            whole, ("x was taken as north and y as east. If x is east, set axes to en.",)
        )
    return replace(whole, network=replace(whole.network, frame=frame))


def _named(network: Network, options: FieldOptions, levels: Levels | None) -> Network:
    """Apply `rename` and `join`, as far as the reading of `levels` has not done so."""
    done, became = (levels.renamed, levels.points) if levels else (frozenset(), {})
    changes = {old: new for old, new in new_names(options.rename).items() if old not in done}
    network = with_names(network, "rename", changes)
    for group in groups(options.join):
        names = [became.get(name, name) for name in group]
        network = with_names(network, "join", dict.fromkeys(names, names[0]))
    return network


def _twin_notes(names: pd.Index) -> tuple[str, ...]:
    """Return a note on names that differ only in letter case or spaces, which may be one point."""
    if names.dtype.kind == "i":
        return ()
    joined = names.str.replace(" ", "")
    folded = joined.str.upper()
    if folded.equals(names) or joined.str.lower().equals(names):
        return ()
    alike = folded.duplicated(keep=False)
    if not alike.any():
        return ()
    twins = names[alike][folded[alike].argsort(kind="stable")]
    return (
        f"Points {listed(twins)} differ only in letter case or spaces, and were kept apart. "
        f"If two are one point, set join to {twins[0]}={twins[1]}.",
    )
