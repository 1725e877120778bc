"""The pair of tables, observations and points, of a plane or spatial network."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.formats.survey import levelling
from perpend.formats.survey.deviations import Precision, Weighting, levelled
from perpend.formats.survey.kinds import ANGULAR, COORDINATES, LENGTHS, first_fault
from perpend.formats.survey.part import LARGEST, SMALLEST_SIGMA, Part
from perpend.formats.survey.sheet import (
    BACKSIGHT,
    FROM,
    ID,
    METRES,
    POINT,
    SIGMA,
    TO,
    VALUE,
    Sheet,
    heading,
    spelled,
)
from perpend.formats.survey.values import degrees, number
from perpend.network.model import (
    AXES,
    NO_POINT,
    SMALL_UNIT_SIZES,
    UNIT_SIZES,
    Codes,
    Correlations,
    Frame,
    Kind,
    Network,
    Observations,
    Points,
    Role,
    Unit,
)

T = TypeVar("T")

_KIND = spelled("kind|type|obstype|observationtype")
_KINDS = {kind.name.lower().replace("_", ""): kind for kind in Kind} | {
    word: kind
    for kind, words in {
        Kind.DH: "heightdiff|heightdifference|level|levelling|leveling",
        Kind.DIRECTION: "dir|hz",
        Kind.ANGLE: "ang|horizontalangle",
        Kind.AZIMUTH: "az|azi|bearing",
        Kind.DISTANCE: "dist|hd|horizontaldistance",
        Kind.SLOPE_DISTANCE: "sdistance|sd|slope|slopedist",
        Kind.ZENITH_ANGLE: "zangle|za|zenith",
    }.items()
    for word in spelled(words)
}
ANGLE_UNITS = {
    **dict.fromkeys(spelled("gon|gons|grad|grads"), Unit.GON),
    **dict.fromkeys(spelled("deg|degree|degrees|dms"), Unit.DEGREE),
}
_UNITS = {"": -1, **dict.fromkeys(spelled("m|metre|meter", "|s"), Unit.METRE), **ANGLE_UNITS}
_PAIRS = {"corr_xy": (0, 1), "corr_xz": (0, 2), "corr_yz": (1, 2)}
_OBSERVATIONS = {
    "kind": _KIND,
    "from": FROM,
    "to": TO,
    "backsight": BACKSIGHT,
    "value": VALUE,
    "unit": spelled("unit|units"),
    "sigma": SIGMA,
    "set": spelled("set|setup|round|directionset"),
    "instrument_height": spelled("instrumentheight|hi|ih|fromdh"),
    "target_height": spelled("targetheight|ht|th|hr|todh|reflectorheight|prismheight"),
    "length": spelled("length"),
    "stations": spelled("stations|setups"),
    **{key: spelled(key.replace("_", "")) for key in _PAIRS},
    "id": ID,
}
_POINTS = {
    "point": POINT - {"id"},
    "id": {"id"},
    "x": {"x"},
    "y": {"y"},
    "east": spelled("e|east|easting|rechtswert"),
    "north": spelled("n|north|northing|hochwert"),
    "z": spelled("z|h|height|elevation|elev|level|rl|höhe"),
    "fixed": spelled("fix|fixed"),
    "datum": {"datum"},
    "sigma": SIGMA,
    **{f"s{axis}": spelled("s|sigma|sd", axis) for axis in AXES},
}
_FLAGS = {
    **dict.fromkeys(spelled("|no|n|false|0|00|free|none"), ""),
    **dict.fromkeys(spelled("yes|y|true|1|10|x|fix|fixed"), "given"),  # 1.0 is read as "10".
    **{letters: letters for letters in ("xy", "z", "xyz")},
}


def is_levelling(sheet: Sheet) -> bool:
    """Tell a levelling table, which may have its own column "type", from one of mixed kinds."""
    if sheet.has(VALUE):
        return not sheet.has(_KIND | _OBSERVATIONS["unit"] | _OBSERVATIONS["set"])
    measured = (levelling.SPELLINGS[key] for key in ("dh", "rise", "fall"))
    angles = {word for word, kind in _KINDS.items() if kind in ANGULAR}
    return any(map(sheet.has, measured)) or not sheet.has(_KIND | angles)


def read_observations(sheet: Sheet, precision: Precision, angle_unit: str | None) -> Part:
    """Return the network in a table of observations of any kind.

    A distance or angle that states no deviation gets NaN, for `deviations.completed` to fill.
    """
    found = sheet.columns(_OBSERVATIONS)
    sheet.require(found, "kind", "from", "to")
    kinds = "one of " + ", ".join(kind.name.lower() for kind in Kind)
    kind = np.array(_coded(sheet, found["kind"], _KINDS, kinds), np.int8)
    ends = [found[key] for key in ("from", "to", "backsight") if key in found]
    names, (start, end, *back) = sheet.names(*ends)
    value, unit = _values(sheet, found, kind, angle_unit)
    if np.isnan(value).all():
        sheet.check_plan(found.values(), "value")
    sheet.refuse(np.isnan(value) & ~np.isnan(value).all(), "the value is missing. Give one.")
    length = sheet.metres(found.get("length"), "km") / 1000
    sigma, weighting = _sigmas(sheet, found, kind, unit, length, precision)
    observations = Observations.of(
        start,
        sheet.ids(found.get("id")),
        end=np.where(np.isin(kind, COORDINATES), NO_POINT, end),
        backsight=np.where(kind == Kind.ANGLE, back[0], NO_POINT) if back else NO_POINT,
        kind=kind,
        value=value * UNIT_SIZES[unit],
        unit=unit,
        sigma=sigma,
        direction_set=_direction_sets(sheet, found.get("set"), kind, start, end),
        instrument_height=np.nan_to_num(sheet.metres(found.get("instrument_height"), "m")),
        target_height=np.nan_to_num(sheet.metres(found.get("target_height"), "m")),
        length_km=length,
    )
    if fault := first_fault(observations):
        raise InputError(f"{sheet.place(fault[0])}: {fault[1]}")
    network = Network(
        Points.unknown(names), observations, _correlations(sheet, found, observations)
    )
    return Part(sheet.name, network, sheet.unused(found), weighting.sigma_km, weighting.stated)


def _coded(sheet: Sheet, header: Hashable | None, codes: Mapping[str, T], wanted: str) -> list[T]:
    """Return the code for each cell of a column of words."""
    position, texts = sheet.words(header)
    words = ["".join(filter(str.isalnum, text.casefold())) for text in texts]
    sheet.refuse_cell(header, np.array([word not in codes for word in words])[position], wanted)
    return list(np.array([codes[word] for word in words])[position].tolist())


def _values(
    sheet: Sheet, found: dict[str, Hashable], kind: Codes, angle_unit: str | None
) -> tuple[Floats, Ints]:
    """Return each value in its own unit, and that unit."""
    header, angular = found.get("value"), np.isin(kind, ANGULAR)
    unit = np.array(_coded(sheet, found.get("unit"), _UNITS, "m, gon, deg or dms"))
    if header is None or sheet.frame[header].dtype.kind in "iuf":
        value, sexagesimal = sheet.numbers(header), np.zeros(len(kind), bool)
    else:
        position, texts = sheet.numerals(header)
        plain = np.array([number(text) for text in texts], float)[position]
        written = np.array([degrees(text) for text in texts], float)[position]
        sexagesimal = angular & ~np.isnan(written)
        value = np.where(sexagesimal, written, plain)
        wrong = ~(np.abs(value) < LARGEST) & np.array(texts, bool)[position]
        sheet.refuse_cell(header, wrong, "a number, or an angle such as 57-32-28.4")
    if angle_unit == "dms" or "unit" in found:  # 57.3228 could mean 57°32'28" or decimal degrees.
        position, texts = sheet.words(found.get("unit"))
        packed = np.array([(text.lower() or angle_unit) == "dms" for text in texts])[position]
        packed &= angular & ~sexagesimal & (value % 1 > 0)
        sheet.refuse_cell(header, packed, "written as 57-32-28.4, since its unit is dms")

    usual = ANGLE_UNITS.get(angle_unit or heading(header)[1], -1)
    if usual < 0 and sexagesimal.any() and not value[angular & ~sexagesimal].any():
        usual = Unit.DEGREE
    unit = np.where(unit < 0, np.where(angular, usual, Unit.METRE), unit)
    unit[sexagesimal] = Unit.DEGREE
    sheet.refuse(
        unit < 0,
        "this angle could be in gon or in degrees. Set angle_unit, or add a column named unit.",
    )
    sheet.refuse_cell(found.get("unit"), angular == (unit == Unit.METRE), "a unit for this kind")
    if heading(header)[1] in METRES:
        value = np.where(angular, value, value * METRES[heading(header)[1]])
    return value, unit


def _sigmas(
    sheet: Sheet,
    found: dict[str, Hashable],
    kind: Codes,
    unit: Ints,
    length: Floats,
    precision: Precision,
) -> tuple[Floats, Weighting]:
    header = found.get("sigma")
    sigma = sheet.numbers(header) * SMALL_UNIT_SIZES[unit]
    if headed := heading(header)[1]:
        sizes = {"cc": SMALL_UNIT_SIZES[Unit.GON], "arcsec": SMALL_UNIT_SIZES[Unit.DEGREE]}
        sizes |= {"gon": UNIT_SIZES[Unit.GON], "deg": UNIT_SIZES[Unit.DEGREE], **METRES}
        sigma = sheet.numbers(header) * sizes[headed]
        sheet.refuse(
            ~np.isnan(sigma) & ((unit == Unit.METRE) != (headed in METRES)),
            f"this deviation cannot be in {headed}. Name the column sigma, to mix units.",
        )
    weighting, rows = Weighting(), kind == Kind.DH
    if rows.any():
        stations = sheet.numbers(found.get("stations"))
        sheet.refuse((length < 0) | (stations < 0), "a length or count cannot be negative.")
        sigma[rows], weighting = levelled(sigma[rows], length[rows], stations[rows], precision)
    sheet.refuse(
        np.isnan(sigma) & ~np.isin(kind, (*ANGULAR, *LENGTHS)),
        "this observation needs a sigma, in mm.",
    )
    return sigma, weighting


def _direction_sets(
    sheet: Sheet, header: Hashable | None, kind: Codes, start: Ints, end: Ints
) -> Ints:
    """Number the sets: one for each station and each value in the column `header`."""
    rows = kind == Kind.DIRECTION
    position, texts = sheet.words(header)
    sets = np.full(len(kind), -1)
    sets[rows] = pd.factorize((start * len(texts) + position)[rows])[0]
    if header is None:
        again = np.zeros(len(kind), bool)
        again[rows] = pd.Index((sets * (end.max() + 2) + end)[rows]).duplicated()
        sheet.refuse(
            again,
            "this direction repeats an earlier one, so the circle may have been set anew. "
            "Add a column named set, whose value is the same for directions that share a zero.",
        )
    return sets


def _correlations(
    sheet: Sheet, found: dict[str, Hashable], observations: Observations
) -> Correlations:
    """Return the correlations within vectors and points, which their x rows give."""
    kind, start, end = observations.kind, observations.start, observations.end
    pairs = []
    for key in sorted(_PAIRS.keys() & found.keys()):
        coefficient = np.nan_to_num(sheet.numbers(found[key]))
        sheet.refuse_cell(found[key], np.abs(coefficient) >= 1, "between -1 and 1")
        rows = np.flatnonzero(coefficient)
        first, second = _PAIRS[key]
        misplaced = np.zeros(len(kind), bool)
        misplaced[rows] = ~np.isin(kind[rows], (Kind.DX, Kind.X))
        for step in (first, second):
            later = np.minimum(rows + step, len(kind) - 1)
            misplaced[rows] |= kind[later] != kind[rows] + step
            misplaced[rows] |= (start[later] != start[rows]) | (end[later] != end[rows])
        sheet.refuse(misplaced, f"{key} belongs on a row of dx or x that its y and z rows follow.")
        pairs.append((rows + first, rows + second, coefficient[rows]))
    return Correlations(*map(np.concatenate, zip(*pairs, strict=True)))


def read_points(sheet: Sheet, frame: Frame | None) -> Part:
    """Return the points in a table, with an observation for each coordinate that has a deviation.

    Columns headed east and north go to x and y as `frame` says, and without one in that order.
    """
    found = sheet.columns(_POINTS)
    if "point" not in found and "id" in found:
        found["point"] = found.pop("id")
    if "point" not in found and not isinstance(sheet.frame.index, pd.RangeIndex):
        return read_points(replace(sheet, frame=sheet.frame.reset_index(names="point")), frame)
    sheet.require(found, "point")
    names, (owner,) = sheet.names(found["point"])
    sheet.refuse(owner < 0, "the point has no name.")
    sheet.refuse(pd.Index(owner).duplicated(), "this point is listed twice. Keep one row for it.")
    coordinates = np.column_stack([sheet.metres(found.get(axis), "m") for axis in AXES])
    by_compass = bool(found.keys() & {"east", "north"}) and "x" not in found
    if by_compass:
        sheet.require(found, "east", "north")
        frame = frame or Frame("en")
        east, north = (sheet.metres(found[key], "m") for key in ("east", "north"))
        towards = {"e": east, "w": -east, "n": north, "s": -north}
        coordinates[:, :2] = np.column_stack([towards[letter] for letter in frame.axes])
    given = ~np.isnan(coordinates)
    sheet.refuse(given[:, 0] != given[:, 1], "this point needs both x and y, or neither.")

    roles = np.zeros(coordinates.shape, np.int8)
    for key, role in (("datum", Role.DATUM), ("fixed", Role.FIXED)):
        roles[_flagged(sheet, found.get(key), given)] = role
    sigma = np.column_stack([sheet.metres(found.get(f"s{axis}"), "mm") for axis in AXES])
    sigma = np.where(np.isnan(sigma), sheet.metres(found.get("sigma"), "mm")[:, None], sigma)
    sigma[~given | (roles == Role.FIXED)] = np.nan
    sheet.refuse(
        np.any(sigma < SMALLEST_SIGMA, axis=1), "a deviation must be positive. Or fix the point."
    )
    points = Points(names, coordinates, roles)
    network = Network(
        points, observed_coordinates(names, coordinates, sigma), frame=frame or Frame()
    )
    return Part(sheet.name, network, sheet.unused(found), framed=by_compass)


def _flagged(sheet: Sheet, header: Hashable | None, given: Bools) -> Bools:
    """Return which coordinates a column names. "yes" names all that the row gives."""
    flags = np.array(_coded(sheet, header, _FLAGS, "xy, z, xyz, yes or no"))
    chosen = np.column_stack([np.isin(flags, [axis, "xyz"]) for axis in ("xy", "xy", "z")])
    chosen |= given & (flags == "given")[:, None]
    lacking = (chosen & ~given).any(axis=1) | ((flags == "given") & ~given.any(axis=1))
    sheet.refuse(lacking, f"{header} names coordinates that this row does not give.")
    return chosen


def observed_coordinates(names: pd.Index, coordinates: Floats, sigma: Floats) -> Observations:
    """Return weighted control: an observation, such as "A.z", wherever `sigma` is a number."""
    rows, axes = np.nonzero(~np.isnan(sigma))
    return Observations.of(
        rows,
        [f"{name}.{AXES[axis]}" for name, axis in zip(names[rows], axes, strict=True)],
        kind=Kind.X + axes,
        value=coordinates[rows, axes],
        sigma=sigma[rows, axes],
    )
