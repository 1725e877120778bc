"""A table of levelled height differences."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from perpend.arrays import Bools, Floats
from perpend.errors import InputError
from perpend.formats.survey import rises
from perpend.formats.survey.deviations import Precision, Weighting, levelled
from perpend.formats.survey.kinds import first_fault
from perpend.formats.survey.part import MM, Part
from perpend.formats.survey.sheet import (
    BACKSIGHT,
    END,
    FORESIGHT,
    FROM,
    ID,
    SIGMA,
    Sheet,
    heading,
    spelled,
)
from perpend.network.model import Kind, Network, Observations, Points
from perpend.phrases import agreeing, listed, named

SPELLINGS = {
    "from": FROM,
    "to": END,
    **rises.SPELLINGS,
    **rises.SIGHT_LENGTHS,
    "length": spelled("length|len|l|distance|dist|km|linelength|sectionlength|länge|strecke|длина"),
    "stations": spelled("|n|no|noof|num|numberof", "stations|setups")
    | spelled("n|станций|штативы"),
    "sigma": SIGMA | spelled("sigmadh|sdh"),
    "weight": spelled("weight|w|p|gewicht|вес"),
    "id": ID,
}
# A header with no unit is read by the size of its middle value: levelled sections are seldom
# longer than 20 km or shorter than 20 m, and no level is good to 0.02 mm or as bad as 20 mm.
_MOST_KM = 20.0
_LEAST_MM = 0.02
# One set-up of a level spans more than 1 m and less than 1 km.
_MOST_SETUP_KM = 1.0


def read_levelling(sheet: Sheet, precision: Precision) -> Part:
    """Return the network in a table with the columns from, to and, unless planned, a rise."""
    notes: list[str] = []
    sheet = _headed(sheet, notes)
    found = _columns(sheet)
    sheet.require(found, "from", "to")
    names, (start, end) = sheet.names(found["from"], found["to"])
    dh = rises.height_differences(sheet, found, notes)
    if np.isnan(dh).all():
        sheet.check_plan([found[key] for key in found if key not in rises.SPELLINGS], "dh")
    of_setups = "dh" not in found and found.keys() >= rises.READINGS.keys()
    length = lengths_km(sheet, found.get("length"), notes, of_setups=of_setups)
    if "length" not in found:
        back, fore = (sheet.metres(found.get(key), "m") for key in rises.SIGHT_LENGTHS)
        length = (back + fore) / 1000
    sigma = _stated_sigmas(sheet, found.get("sigma"), notes)

    gaps = np.isnan(dh)
    wanted = ~gaps | gaps.all()
    sheet.refuse_cell(found.get("length"), length < 0, "positive")
    sigma, weighting = _weighted(sheet, found, sigma, length, precision, wanted)
    observations = Observations.of(
        start,
        sheet.ids(found.get("id")),
        end=end,
        kind=Kind.DH,
        value=dh,
        sigma=sigma,
        length_km=length,
    )
    if not wanted.all():
        left = observations.ids[gaps]
        verb = agreeing(left, "was", "were")
        notes.append(f"{sheet.name}: {named('row', left)} {verb} left out: no height difference.")
        observations = observations.take(wanted)
    if fault := first_fault(observations):
        raise InputError(f"{sheet.place(np.flatnonzero(wanted)[fault[0]])}: {fault[1]}")
    network = Network(Points.unknown(names), observations, sigma0=weighting.sigma0)
    notes += sheet.unused(found)
    return Part(sheet.name, network, tuple(notes), weighting.sigma_km, weighting.stated)


def _columns(sheet: Sheet) -> dict[str, Hashable]:
    """Find the columns. Backsight and Foresight hold point names if no others do."""
    readings = rises.READINGS["back"] | rises.READINGS["fore"]
    starts, ends = [FROM, BACKSIGHT - readings, BACKSIGHT], [END, FORESIGHT - readings, FORESIGHT]
    if not sheet.has(END):  # Beside a foresight, a station is where the level stood.
        starts.append(starts.pop(0))
    start, end = (next(filter(sheet.has, choices), choices[0]) for choices in (starts, ends))
    return sheet.columns(SPELLINGS | {"from": start, "to": end})


def _weighted(
    sheet: Sheet,
    found: dict[str, Hashable],
    sigma: Floats,
    length: Floats,
    precision: Precision,
    wanted: Bools,
) -> tuple[Floats, Weighting]:
    """Give a deviation to each `wanted` row that does not state one."""
    stations, weight = sheet.numbers(found.get("stations")), sheet.numbers(found.get("weight"))
    sheet.refuse_cell(found.get("stations"), stations <= 0, "positive")
    sheet.refuse_cell(found.get("weight"), weight <= 0, "positive")
    if "weight" in found:
        sigma = np.where(np.isnan(sigma), MM / np.sqrt(weight), sigma)
    sigma, weighting = levelled(sigma, length, stations, precision)
    sheet.refuse(
        np.isnan(sigma) & wanted,
        "this row has no length above zero, stations or sigma_mm to weight it by, "
        "though other rows do. Give it one.",
    )
    return sigma, replace(weighting, stated=weighting.stated and "weight" not in found)


def _headed(sheet: Sheet, notes: list[str]) -> Sheet:
    """Name the columns of an array or a file that has no header."""
    headers = ["from", "to", "dh", "length"][: sheet.frame.shape[1]]
    unnamed = all(re.fullmatch(r"(V|column_)?\d+", str(header)) for header in sheet.frame.columns)
    if not unnamed or not 3 <= sheet.frame.shape[1] <= 4:
        return sheet
    notes.append(f"{sheet.name} has no header; its columns were taken as {listed(headers)}.")
    return replace(sheet, frame=sheet.frame.set_axis(headers, axis=1))


def lengths_km(
    sheet: Sheet, header: Hashable | None, notes: list[str], *, of_setups: bool
) -> Floats:
    """Return a column of lengths of sections, or `of_setups`, in km."""
    word, unit = heading(header)
    if header is not None and not unit and word != "km":
        most_km = _MOST_SETUP_KM if of_setups else _MOST_KM
        unit = "m" if _middle(sheet.numbers(header)) > most_km else "km"
        notes.append(
            f"{sheet.name}: column {header} was read in {unit}. "
            "To settle its unit, name it length_km or length_m."
        )
    return sheet.numbers(header) if unit in ("", "km") else sheet.metres(header, unit) / 1000


def _stated_sigmas(sheet: Sheet, header: Hashable | None, notes: list[str]) -> Floats:
    unit = heading(header)[1]
    if header is not None and not unit:
        unit = "m" if _middle(sheet.numbers(header)) < _LEAST_MM else "mm"
        notes.append(
            f"{sheet.name}: column {header} was read in {unit}. "
            "To settle its unit, name it sigma_mm or sigma_m."
        )
    return sheet.metres(header, unit or "mm")


def _middle(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
