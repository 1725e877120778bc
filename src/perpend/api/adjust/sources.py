"""Whatever a surveyor passes, as one network."""

import codecs
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from perpend.api.adjust.field_control import groups, new_names, with_control, with_names
from perpend.api.adjust.field_levels import read_levels
from perpend.api.adjust.field_options import FieldOptions
from perpend.api.inputs import Data, as_table
from perpend.errors import InputError
from perpend.formats.source import Source, load
from perpend.formats.survey.book import Line
from perpend.formats.survey.deviations import Precision, completed
from perpend.formats.survey.gama import read_gama
from perpend.formats.survey.gsi import read_gsi
from perpend.formats.survey.kinds import ANGULAR
from perpend.formats.survey.levelling import read_levelling
from perpend.formats.survey.m5 import read_m5
from perpend.formats.survey.part import Part, merged
from perpend.formats.survey.plane import is_levelling, read_observations, read_points
from perpend.formats.survey.sheet import Sheet, holds_names
from perpend.formats.table import ReadOptions, read_file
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
    if points is not None:
        sheet, read = _sheet("The table of points", points, reading)
        given = next((part.network.frame for part in parts if part.framed), None)
        parts.append(
            _noted(read_points(sheet, Frame(options.axes) if options.axes else given), read)
        )

    changes, joins = new_names(options.rename), groups(options.join)
    tables: tuple[Table, ...] = ()
    handled: Mapping[str, str] = {}
    if lines:
        elsewhere = {str(name) for part in parts for name in part.network.points.names}
        levels = read_levels(lines, options, precision, k, elsewhere)
        parts.insert(0, _noted(levels.part, notes))
        tables, handled = levels.tables, levels.points
        changes = {
            old: new for old, new in changes.items() if old in elsewhere or old not in levels.found
        }
    elif asked := [name for name in ("lines", "split", "typed_heights") if getattr(options, name)]:
        raise InputError(f"{asked[0]} applies only to a digital level's file. Leave it out.")
    whole = _framed(merged(parts), options, parts)
    network = with_names(whole.network, "rename", changes)
    for group in joins:
        names = [handled.get(name, name) for name in group]
        network = with_names(network, "join", dict.fromkeys(names, names[0]))
    whole = completed(replace(whole, network=with_control(network, options)), precision)

    notes = (
        *whole.notes,
        *(() if lines and len(parts) == 1 else _case_notes(network.points.names)),
    )
    paths = [data.path for _, data in inputs if isinstance(data, Source)]
    paths += [Path(points)] if isinstance(points, str | PathLike) else []
    return Survey(whole.network, notes, tables, whole.sigma_km, whole.stated, tuple(paths))


def _read_all(
    inputs: list[tuple[str, Data]],
    reading: ReadOptions,
    precision: Precision,
    options: FieldOptions,
) -> tuple[list[Part], list[Line], tuple[str, ...]]:
    """Return the networks in tables and XML, the lines in levels' files, and notes on those."""
    parts: list[Part] = []
    lines: list[Line] = []
    notes: tuple[str, ...] = ()
    for name, data in inputs:
        form = _form(data) if isinstance(data, Source) else None
        if form is None:
            sheet, read = _sheet(name, data, reading)
            parts.append(_noted(_read_sheet(sheet, precision, options), read))
            continue
        text = data.decode(reading.encoding or _declared_encoding(data))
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
    """Return the legacy encoding that XML declares, unless an editor has saved it as UTF-8."""
    match = _DECLARED.search(source.data[:_HEAD])
    if match is None or match[1].lower().startswith(b"utf"):
        return None
    if codecs.decode(source.data, "utf-8", "ignore").encode() == source.data:
        return None
    return match[1].decode().lower().replace("cp-", "cp")


def _sheet(name: str, data: Data, reading: ReadOptions) -> tuple[Sheet, tuple[str, ...]]:
    if isinstance(data, str | PathLike | Source):
        data = read_file(data, reading, text=holds_names)
    table = as_table(data)
    frame = table.frame
    if table.file is None:
        return Sheet(name, frame, lambda row: f"{name}, row {frame.index[row]}"), table.notes
    numbered = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Sheet(table.file.name, numbered, table.file.place), table.notes


def _read_sheet(sheet: Sheet, precision: Precision, options: FieldOptions) -> Part:
    if is_levelling(sheet):
        return read_levelling(sheet, precision)
    return read_observations(sheet, precision, options.angle_unit)


def _noted(part: Part, notes: tuple[str, ...]) -> Part:
    return replace(part, notes=part.notes + notes)


def _framed(whole: Part, options: FieldOptions, parts: list[Part]) -> Part:
    """Apply `axes` and `angles`, which may not contradict a gama file."""
    own = whole.network.frame
    clockwise = own.clockwise if options.angles is None else options.angles == "clockwise"
    frame = Frame(options.axes or own.axes, clockwise)
    for part in parts:
        if frame != own and part.framed and len(part.network.observations) and part.network.level:
            raise InputError(
                f"{part.name} states its own axes and angles. Leave those options out."
            )
    notes: tuple[str, ...] = ()
    if (
        not (whole.framed or options.axes)
        and np.isin(whole.network.observations.kind, ANGULAR[:3]).any()
    ):
        notes = ("x was taken to point north, and y east. If x is east, set axes to en.",)
    return replace(_noted(whole, notes), network=replace(whole.network, frame=frame))


def _case_notes(names: pd.Index) -> tuple[str, ...]:
    """Return a note on names that differ only in letter case, which may be one point."""
    if names.dtype.kind == "i":
        return ()
    folded = names.str.upper()
    if folded.equals(names) or names.str.lower().equals(names):
        return ()
    alike = folded.duplicated(keep=False)
    if not alike.any():
        return ()
    twins = names[alike][folded[alike].argsort(kind="stable")]
    return (
        f"Points {listed(twins)} differ only in letter case, and were kept apart. "
        f"If two are one point, set join to {twins[0]}={twins[1]}.",
    )
