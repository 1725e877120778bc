"""A priori deviations for observations that do not state their own."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from perpend.arrays import Bools, Floats, Ints
from perpend.errors import InputError
from perpend.formats.survey.kinds import ANGULAR, LENGTHS
from perpend.formats.survey.part import MM, Part
from perpend.network.model import SMALL_UNIT_SIZES, Kind, Network, Unit

# The defaults suit a digital level with an ordinary rod, and an ordinary total station.
SIGMA_KM = 1.0
SIGMA_STATION = 0.3
SIGMA_EQUAL = 1.0
SIGMA_DISTANCE, PPM = 2.0, 2.0
SIGMA_ANGLE_CC = 10.0


@dataclass(frozen=True)
class Precision:
    """What the user said of the instruments: in mm, or for angles in cc or arcseconds."""

    sigma_km: float | None = None
    sigma_station: float | None = None
    sigma_distance: float | None = None
    ppm: float | None = None
    sigma_angle: float | None = None
    centring: float | None = None


@dataclass(frozen=True)
class Weighting:
    """What deviations rest on: that of unit weight, the mm/√km if used, and whether stated."""

    sigma0: float = 1.0
    sigma_km: float | None = None
    stated: bool = True


def levelled(
    sigma: Floats, length_km: Floats, stations: Floats, precision: Precision
) -> tuple[Floats, Weighting]:
    """Fill gaps in `sigma` (m) with σₖₘ·√km, or else σₛ·√stations.

    Stations come first if only their deviation was stated. If no row has a deviation, a length
    or stations, all get the same.
    """
    rules = [
        (length_km, precision.sigma_km, SIGMA_KM),
        (stations, precision.sigma_station, SIGMA_STATION),
    ]
    if precision.sigma_station and not precision.sigma_km:
        rules.reverse()
    used = []
    for count, stated, default in rules:
        rows = np.isnan(sigma) & (count > 0)
        if rows.any():
            unit = stated or default
            sigma = np.where(rows, MM * unit * np.sqrt(count), sigma)
            used.append(Weighting(unit, unit if count is length_km else None, bool(stated)))
    if np.isnan(sigma).all():
        stated = precision.sigma_station or precision.sigma_km
        unit = stated or SIGMA_EQUAL
        return np.full(len(sigma), MM * unit), Weighting(unit, None, bool(stated))
    return sigma, Weighting(
        used[0].sigma0 if used else 1.0,
        next((rule.sigma_km for rule in used if rule.sigma_km), None),
        all(rule.stated for rule in used),
    )


def completed(part: Part, precision: Precision) -> Part:
    """Give each distance and angle that lacks a deviation its default, and add centring errors."""
    network = part.network
    observations = network.observations
    lacking = np.isnan(observations.sigma)
    if not lacking.any() and not precision.centring:
        return part
    sigma, assumed = observations.sigma.copy(), []
    if (rows := lacking & np.isin(observations.kind, LENGTHS)).any():
        constant, ppm = precision.sigma_distance or 0.0, precision.ppm or 0.0
        if not constant and not ppm:
            constant, ppm = SIGMA_DISTANCE, PPM
            assumed.append(f"{constant:g} mm + {ppm:g} ppm for distances (sigma_distance, ppm)")
        sigma[rows] = MM * constant
        if ppm:
            spans = observations.value[rows]
            if np.isnan(spans).any():
                spans = _spans(network, observations.start[rows], observations.end[rows])
            sigma[rows] += 1e-6 * ppm * spans
    if (rows := lacking & np.isin(observations.kind, ANGULAR)).any():
        if precision.sigma_angle:
            sigma[rows] = precision.sigma_angle * SMALL_UNIT_SIZES[observations.unit[rows]]
        else:
            sigma[rows] = SIGMA_ANGLE_CC * SMALL_UNIT_SIZES[Unit.GON]
            assumed.append(f"{SIGMA_ANGLE_CC:g} cc, or 3.24″, for angles (sigma_angle)")
    network = replace(network, observations=replace(observations, sigma=sigma))
    if precision.centring:
        network = _centred(network, MM * precision.centring)
    notes = (f"Deviations were assumed: {' and '.join(assumed)}.",) if assumed else ()
    return replace(
        part, network=network, notes=part.notes + notes, stated=part.stated and not assumed
    )


def _centred(network: Network, error: float) -> Network:
    """Add the variance that an `error` c in each axis of instrument and targets causes.

    A distance gains 2c², and a direction over a distance d gains 2c²/d². An angle with arms a and
    b, whose ends are e apart, gains c²(1/a² + 1/b² + e²/a²b²).
    """
    observations, pairs = network.observations, network.correlations
    kind, start, end = observations.kind, observations.start, observations.end
    factor = np.where(np.isin(kind, LENGTHS), 2.0, 0.0)
    rows: Bools = np.isin(kind, (Kind.DIRECTION, Kind.AZIMUTH))
    factor[rows] = 2 / _spans(network, start[rows], end[rows]) ** 2
    rows = kind == Kind.ANGLE
    a = _spans(network, start[rows], observations.backsight[rows])
    b = _spans(network, start[rows], end[rows])
    angle = observations.value[rows]
    if np.isnan(angle).any():
        apart = _spans(network, observations.backsight[rows], end[rows]) ** 2
    else:
        apart = a**2 + b**2 - 2 * a * b * np.cos(angle)
    factor[rows] = 1 / a**2 + 1 / b**2 + apart / (a * b) ** 2
    sigma = np.sqrt(observations.sigma**2 + factor * error**2)
    share = observations.sigma / sigma  # Covariances stay as they were, so correlations weaken.
    coefficient = pairs.coefficient * share[pairs.first] * share[pairs.second]
    return replace(
        network,
        observations=replace(observations, sigma=sigma),
        correlations=replace(pairs, coefficient=coefficient),
    )


def _spans(network: Network, start: Ints, end: Ints) -> Floats:
    """Return rough horizontal distances between points, from given or else found coordinates."""
    spans = _apart(network.points.coordinates, start, end)
    if np.isnan(spans).any() and not np.isnan(network.observations.value).any():
        from perpend.network.approximate import approximate

        spans = _apart(approximate(network).coordinates, start, end)
    if not (spans > 0).all():
        row = int(np.argmin(spans > 0))
        names: pd.Index = network.points.names
        raise InputError(
            f"The deviations depend on the distance from {names[start[row]]} to "
            f"{names[end[row]]}, which is unknown or zero. Give both approximate coordinates."
        )
    return spans


def _apart(coordinates: Floats, start: Ints, end: Ints) -> Floats:
    dx, dy = (coordinates[end, :2] - coordinates[start, :2]).T
    return np.asarray(np.hypot(dx, dy))
