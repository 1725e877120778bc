"""The ways in which a table gives height differences: as such, by readings, or as rise and fall."""

from collections.abc import Hashable, Mapping

import numpy as np

from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.formats.survey.part import IN_METRES, MM
from perpend.formats.survey.sheet import Sheet, heading, spelled
from perpend.phrases import listed, named

_QUALIFIED = "|obs|observed|measured|mean|avg|average"
_HEIGHT = "height|ht|hgt|elevation|elev|level|lvl|h"
_DIFFERENCES = (
    spelled("dh|δh|deltah|dz|δz|deltaz|delev|dheight|risefall|riseorfall|riseandfall|rf")
    | spelled(f"|{_HEIGHT}", "diff|difference")
    | spelled("diff|diffin|diffof|difference|differencein|differenceof|delta|δ", _HEIGHT)
)
DH = (
    spelled(_QUALIFIED, "|".join(_DIFFERENCES))
    | spelled("dh|δh", _QUALIFIED)
    | spelled("value|val|observed|measured|h|höhenunterschied|hoehenunterschied|превышение")
)
_READING = "|reading|rdg|staff|rod|staffreading|rodreading"
_LENGTH = "dist|distance|length"
# A bare Back or Fore is missing here: beside from and to, those may be the two runs of a section.
READINGS = {
    "back": spelled("bs|backsight|rückblick", _READING) | spelled("back", _READING[1:]),
    "fore": spelled("fs|foresight|vorblick", _READING) | spelled("fore", _READING[1:]),
}
SIGHT_LENGTHS = {
    key: spelled(sight, _LENGTH) | spelled(_LENGTH, sight)
    for key, sight in (("back_length", "bs|back|backsight"), ("fore_length", "fs|fore|foresight"))
}
SPELLINGS = {"dh": DH, **READINGS, "rise": spelled("rise|rises"), "fall": spelled("fall|falls")}
# No staff is longer, in metres or in feet.
_LONGEST_STAFF = 30.0
# Two readings and their difference, each rounded to 1 mm, agree to within this.
_ROUNDING = 1.6 * MM


def height_differences(sheet: Sheet, found: Mapping[str, Hashable], notes: list[str]) -> Floats:
    """Return each row's height difference in metres, or NaN, from the first way that has any."""
    ways: list[tuple[list[Hashable], Floats]] = []
    if "dh" in found:
        ways.append(([found["dh"]], sheet.metres(found["dh"], "m")))
    sights = [found[key] for key in READINGS if key in found]
    if len(sights) == 2 and all(map(sheet.holds_numbers, sights)):
        back, fore = (staff_readings(sheet, header) for header in sights)
        if not ways:
            sheet.refuse(
                np.isnan(back) != np.isnan(fore),
                f"this row needs both {listed(sights)}, read on its own two points.",
            )
        ways.append((sights, back - fore))
    if sides := [found[key] for key in ("rise", "fall") if key in found]:
        ways.append((sides, _rise_or_fall(sheet, found.get("rise"), found.get("fall"))))
    ways = [way for way in ways if not np.isnan(way[1]).all()]
    if not ways:
        return np.full(len(sheet.frame), np.nan)
    (used, dh), *others = ways
    notes += feet_notes(sheet, used[0])
    for headers, other in others:
        if len(rows := sheet.ids(found.get("id"))[np.abs(dh - other) > _ROUNDING]):
            notes.append(
                f"{sheet.name}: in {named('row', rows)}, the height difference from "
                f"{listed(headers)} is not that from {listed(used)}, which was used."
            )
    return dh


def staff_readings(sheet: Sheet, header: Hashable | None) -> Floats:
    """Return a column of readings in metres. An inverted staff reads negative."""
    readings = sheet.metres(header, "m")
    sheet.refuse_cell(
        header,
        np.abs(readings) > _LONGEST_STAFF,
        f"a staff reading in metres (for millimetres, name the column {header} (mm))",
    )
    return readings


def feet_notes(sheet: Sheet, header: Hashable) -> list[str]:
    """Return a note if the measurements under `header` are in feet."""
    return [f"{sheet.name} is in feet. {IN_METRES}"] if heading(header)[1] == "ft" else []


def _rise_or_fall(sheet: Sheet, rises: Hashable | None, falls: Hashable | None) -> Floats:
    """Return rise − fall. Falls may all carry a minus sign; a rise alone may have either sign."""
    rise, fall = sheet.metres(rises, "m"), sheet.metres(falls, "m")
    if np.isnan(fall).all():
        return rise
    if (fall < 0).any() and (fall > 0).any():
        raise InputError(
            f"{sheet.name}: column {falls} has both signs. Write every fall without a sign, or "
            "give one column dh."
        )
    sheet.refuse_cell(rises, rise < 0, f"positive, beside a column {falls}")
    sheet.refuse((rise > 0) & (np.abs(fall) > 0), "this row has both a rise and a fall. Keep one.")
    dh = np.nan_to_num(rise) - np.nan_to_num(np.abs(fall))
    return np.where(np.isnan(rise) & np.isnan(fall), np.nan, dh)
