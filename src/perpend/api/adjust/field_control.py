"""Fixed points, weighted control, datum points and new names, as options give them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import TypeVar

import numpy as np
import pandas as pd

from perpend.api.adjust.field_options import ByPoint, FieldOptions
from perpend.api.adjust.names import positions
from perpend.api.inputs import as_list
from perpend.arrays import Floats
from perpend.errors import InputError
from perpend.formats.survey.kinds import HEIGHTS
from perpend.formats.survey.part import LARGEST, MM, SMALLEST_SIGMA, renamed
from perpend.formats.survey.plane import observed_coordinates
from perpend.formats.survey.values import number, point_name
from perpend.network.model import AXES, Kind, Network, Points, Role
from perpend.phrases import listed

T = TypeVar("T")


def items(given: ByPoint) -> list[str]:
    """Return an option that takes one name or several as a list."""
    return [point_name(item) for item in as_list(given)]


def entries(option: str, given: ByPoint) -> dict[str, object]:
    """Return a mapping, or strings such as "Rp=100" and "Rp", as a value or None by name."""
    if isinstance(given, pd.DataFrame):
        given = given.to_dict("index")
    if isinstance(given, Mapping | pd.Series):
        return {point_name(name): value for name, value in given.items()}
    found: dict[str, object] = {}
    for item in items(given):
        name, equals, value = (text.strip() for text in item.rpartition("="))
        name, meant = (name, value) if equals else (value, None)
        if found.setdefault(name, meant) != meant:
            raise InputError(f"{option} gives point {name} two values. Keep one.")
    return found


def groups(given: ByPoint) -> list[list[str]]:
    """Return the sets of names that `join` asks for: "A=B", {"A": "B"} or [("A", "B")]."""
    if isinstance(given, Mapping):
        given = [[name, *items(others)] for name, others in given.items()]
    sets = (item.split("=") if isinstance(item, str) else item for item in as_list(given))
    return united(map(items, sets))


def united(sets: Iterable[list[T]]) -> list[list[T]]:
    """Return `sets`, with those that share a member made one. Members keep their order."""
    found: list[list[T]] = []
    for members in filter(None, sets):
        touching = [group for group in found if not set(group).isdisjoint(members)]
        found = [group for group in found if group not in touching]
        found.append(list(dict.fromkeys(chain(*touching, members))))
    return found


def new_names(given: ByPoint) -> dict[str, str]:
    """Return the new name for each old one that `rename` gives."""
    found = entries("rename", given)
    for old, new in found.items():
        if new is None or not str(new).strip():
            raise InputError(f"rename needs a new name for {old}, as in {old}=NEW.")
    return {old: point_name(new) for old, new in found.items()}


def with_names(network: Network, option: str, changes: Mapping[str, str]) -> Network:
    """Return `network` with some points renamed. Points that get the same name become one."""
    if not changes:
        return network
    names = network.points.names.astype(str).to_numpy(object, copy=True)
    names[positions(option, changes, network.points.names)] = list(changes.values())
    network = renamed(network, pd.Index(names, dtype=str))
    observations = network.observations
    if (
        closed := (observations.start == observations.end)
        | (observations.start == observations.backsight)
    ).any():
        raise InputError(
            f"{option} makes one point of both ends of observation {observations.ids[closed][0]}. "
            "Keep those two apart."
        )
    return network


def with_control(network: Network, options: FieldOptions) -> Network:
    """Return `network` with the options `datum`, `control` and `fixed` applied."""
    fixed, control = entries("fixed", options.fixed), entries("control", options.control)
    datum = items(options.datum)
    if not (fixed or control or datum):
        return network
    old = network.points
    points = Points(old.names, old.coordinates.copy(), old.roles.copy())
    network = replace(network, points=points)
    if datum:
        points.roles[points.roles == Role.DATUM] = Role.FREE
        rows = positions("datum", datum, points.names)
        points.roles[rows] = np.where(
            points.roles[rows] == Role.FREE, Role.DATUM, points.roles[rows]
        )
    observed = _observed_axes(network)
    for name, row in zip(fixed, positions("fixed", fixed, points.names), strict=True):
        values = _coordinates(f"fixed {name}", fixed[name], points.coordinates[row], observed)
        known = ~np.isnan(values)
        points.coordinates[row, known], points.roles[row, known] = values[known], Role.FIXED
    if both := fixed.keys() & control.keys():
        raise InputError(f"{listed(sorted(both))} cannot be both fixed and control. Choose one.")
    return _with_weighted(network, control, observed) if control else network


def _with_weighted(network: Network, control: Mapping[str, object], observed: str) -> Network:
    points = network.points
    rows = positions("control", control, points.names)
    coordinates, sigma = np.empty((len(rows), 3)), np.empty((len(rows), 3))
    for index, (name, row) in enumerate(zip(control, rows, strict=True)):
        given, deviation = _value_and_sigma(name, control[name])
        values = _coordinates(f"control {name}", given, points.coordinates[row], observed)
        known = ~np.isnan(values)
        coordinates[index], sigma[index] = values, np.where(known, deviation, np.nan)
        points.coordinates[row, known], points.roles[row, known] = values[known], Role.FREE
    added = observed_coordinates(pd.Index(list(control)), coordinates, sigma)
    added = replace(added, start=rows[added.start])
    observations = network.observations
    if observations.ids.dtype.kind not in "iu" and observations.ids.isin(added.ids).any():
        raise InputError(
            "control names a point that the input already weights. Keep one of the two."
        )
    return replace(network, observations=observations.followed_by(added))


def _value_and_sigma(name: str, given: object) -> tuple[object, float]:
    """Split "100:2", (100, 2) or {"z": 100, "sigma_mm": 2}. The deviation comes back in metres."""
    value: object = None
    sigma: object = None
    if isinstance(given, str) and ":" in given:
        text, _, sigma = given.rpartition(":")
        value = text or None
    elif isinstance(given, Mapping):
        sigma = given.get("sigma_mm")
        value = {key: item for key, item in given.items() if key != "sigma_mm"} or None
    elif isinstance(given, tuple | list) and len(given) > 1:
        value, sigma = given[0] if len(given) == 2 else given[:-1], given[-1]
    if sigma is None or MM * (deviation := _number(f"control {name}", sigma)) < SMALLEST_SIGMA:
        raise InputError(
            f"control {name} needs a value and a positive deviation in mm, as in {name}=100.000:2."
        )
    return value, MM * deviation


def _observed_axes(network: Network) -> str:
    """Return the axes that the observations bear on: "z", "xy" or "xyz"."""
    kinds = set(np.flatnonzero(np.bincount(network.observations.kind)).tolist())
    vertical = kinds & {*HEIGHTS, Kind.DZ, Kind.SLOPE_DISTANCE, Kind.ZENITH_ANGLE}
    return ("xy" if kinds - {*HEIGHTS, Kind.DZ} else "") + ("z" if vertical else "")


def _coordinates(what: str, given: object, present: Floats, observed: str) -> Floats:
    """Return x, y and z, NaN where not given. With nothing given, they are those `present`."""
    if given is None:
        values = present.copy()
    else:
        if isinstance(given, str):
            given = given.split(",")
        elif isinstance(given, pd.Series):
            given = given.dropna().to_dict()
        elif isinstance(given, np.ndarray):
            given = given.tolist()
        if not isinstance(given, Mapping):
            parts = list(given) if isinstance(given, tuple | list) else [given]
            axes = {1: "z", 2: "xy", 3: "xyz"}.get(len(parts), "")
            given = dict(zip(axes, parts, strict=False))
        by_axis = {str(axis).lower(): value for axis, value in given.items()}
        if by_axis.keys() - set(AXES):
            raise InputError(f"{what} takes x, y and z, not {listed(list(by_axis))}.")
        values = np.array(
            [_number(what, by_axis[axis]) if axis in by_axis else np.nan for axis in AXES]
        )
    if np.isnan(values[[AXES.index(axis) for axis in observed]]).all():
        form = {"z": "a height, as in =100.000", "xy": "x and y, as in =10.5,20.5"}
        raise InputError(f"{what} needs {form.get(observed, 'x, y and z')}, with a decimal point.")
    return values


def _number(what: str, given: object) -> float:
    value = number(str(given)) if isinstance(given, str | Real | Decimal) else None
    if value is None or abs(value) > LARGEST:
        raise InputError(f"{what} needs a number, not {given!r}.")
    return value
