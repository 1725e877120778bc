"""The tables of an adjustment, in the user's names and units."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from perpend.arrays import Floats, Ints
from perpend.network.adjustment import Reason
from perpend.network.analysis import Analysis
from perpend.network.closures import Closures
from perpend.network.links import READS_PLAN
from perpend.network.model import (
    AXES,
    NO_POINT,
    SMALL_UNIT_NAMES,
    SMALL_UNIT_SIZES,
    UNIT_NAMES,
    UNIT_SIZES,
    Codes,
    Kind,
    Observations,
    Role,
    Unit,
)
from perpend.network.precision import Ellipses, ellipses
from perpend.network.reweighting import FAMILIES, components_of

_MM_PER_METRE = 1000.0
KIND_NAMES = tuple(kind.name.lower() for kind in Kind)
REASONS = {
    Reason.EXCLUDED: "named under exclude",
    Reason.UNMEASURED: "no measured value",
    Reason.UNUSED_POINT: "a coordinate is neither fixed nor adjusted",
    Reason.LONE_DIRECTION: "only one target in the direction set",
    Reason.UNPLACED_POINT: "a point could not be located",
    Reason.UNDETERMINED_POINT: "a point is undetermined",
}


def angle_unit(observations: Observations) -> Unit:
    """Return the unit of angles that belong to no observation: gon, unless all are in degrees."""
    present = np.bincount(observations.unit, minlength=len(Unit)) > 0
    return Unit.DEGREE if present[Unit.DEGREE] and not present[Unit.GON] else Unit.GON


def points_table(analysis: Analysis) -> pd.DataFrame:
    """Return every point, with the axes that some observation reads."""
    solution, points = analysis.solution, analysis.outcome.given.points
    used = solution.design.coordinates(solution.design.used)
    axes = [axis for axis in range(3) if used[:, axis].any()]
    values, deviations = {}, {}
    fixed = np.ones(len(points), np.bool_)
    for axis in axes:
        held = points.roles[:, axis] == Role.FIXED
        slots = np.arange(axis, 3 * len(points), 3)
        adjusted = used[:, axis] & (not analysis.planned)
        given = np.where(held | used[:, axis], points.coordinates[:, axis], np.nan)
        values[AXES[axis]] = np.where(adjusted, solution.state[slots], given)
        sigma = analysis.precision.deviations(slots) * (analysis.scale * _MM_PER_METRE)
        deviations[f"s{AXES[axis]}_mm"] = np.where(held, 0.0, sigma)
        fixed &= held | ~used[:, axis]
    fixed &= (points.roles[:, axes] == Role.FIXED).any(axis=1)
    columns = {**values, **deviations, "fixed": fixed}
    return pd.DataFrame(columns, index=points.names.rename("point"), copy=False)


def named_points(names: pd.Index, points: Ints) -> object:
    """Return the names at `points`, with a gap for `NO_POINT`."""
    if points.min(initial=0) > NO_POINT:
        return names.array.take(points)
    if pd.api.types.is_integer_dtype(names):
        names = names.astype("Int64")
    return names.array.take(points, allow_fill=True)


def _words(codes: Codes, words: Sequence[str]) -> object:
    return pd.Categorical.from_codes(codes, pd.Index(words), validate=False)


def described(observations: Observations, names: pd.Index) -> dict[str, object]:
    """Return the columns that say which observation a row is."""
    return {
        "kind": _words(observations.kind, KIND_NAMES),
        "from": named_points(names, observations.start),
        "to": named_points(names, observations.end),
        "backsight": named_points(names, observations.backsight),
    }


def _in_own_units(values: Floats, unit: Codes) -> Floats:
    """Return metres as they are, and angles without the last digit that radians have cost."""
    if not unit.any():
        return values.copy()
    return np.where(unit == Unit.METRE, values, np.round(values / UNIT_SIZES[unit], 12))


def observations_table(analysis: Analysis) -> pd.DataFrame:
    """Return the observations that were used, with their residuals and reliability."""
    solution, reliability = analysis.solution, analysis.reliability
    observations = solution.network.observations
    unit, value = observations.unit, observations.value
    per_small_unit = (1 / SMALL_UNIT_SIZES)[unit]
    residual = np.where(np.isnan(value), np.nan, solution.residual)
    adjusted = value + residual
    if unit.any():
        adjusted = np.where((unit != Unit.METRE) & (value >= 0), adjusted % (2 * np.pi), adjusted)
    sigma, detectable = observations.sigma * per_small_unit, analysis.detectable
    columns = {
        **described(observations, solution.network.points.names),
        "observed": _in_own_units(value, unit),
        "adjusted": _in_own_units(adjusted, unit),
        "unit": _words(unit, UNIT_NAMES),
        "residual": residual * per_small_unit,
        "residual_unit": _words(unit, SMALL_UNIT_NAMES),
        "sigma": sigma,
        "sigma_adjusted": sigma * analysis.scale * np.sqrt(np.maximum(reliability.leverage, 0.0)),
        "redundancy": reliability.redundancy.copy(),
        "standardized": analysis.standardized,
        "mdb": detectable * per_small_unit,
        "effect_mm": detectable * reliability.pull * _MM_PER_METRE,
        "effect_sigmas": analysis.distortion,
    }
    if len(solution.network.correlations):
        columns["w_test"] = analysis.w_tests
    if analysis.robust_weights is not None:
        columns["weight"] = analysis.robust_weights.copy()
    return pd.DataFrame(columns, index=observations.ids.rename("id"), copy=False)


def dropped_table(analysis: Analysis) -> pd.DataFrame:
    """Return the observations that were not used, and why."""
    given, reasons = analysis.outcome.given, analysis.outcome.reasons
    rows = np.flatnonzero(reasons)
    observations = given.observations.take(rows)
    columns = {
        **described(observations, given.points.names),
        "observed": _in_own_units(observations.value, observations.unit),
        "unit": _words(observations.unit, UNIT_NAMES),
        "reason": _words(reasons[rows] - 1, list(REASONS.values())),
    }
    return pd.DataFrame(columns, index=observations.ids.rename("id"))


def orientations_table(analysis: Analysis) -> pd.DataFrame:
    """Return the zero of each direction set's circle, counted from +x towards +y."""
    solution, design = analysis.solution, analysis.solution.design
    observations = solution.network.observations
    first = design.directions[np.unique(design.set_of, return_index=True)[1]]
    slots, unit = 3 * design.point_count + np.arange(len(first)), observations.unit[first]
    zero = design.frame.sense * solution.state[slots] % (2 * np.pi)
    columns = {
        "station": solution.network.points.names[observations.start[first]],
        "orientation": np.nan if analysis.planned else zero / UNIT_SIZES[unit],
        "unit": _words(unit, UNIT_NAMES),
        "sigma": analysis.precision.deviations(slots) * analysis.scale / SMALL_UNIT_SIZES[unit],
        "sigma_unit": _words(unit, SMALL_UNIT_NAMES),
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(first) + 1, name="set"))


def _ellipse_columns(analysis: Analysis, standard: Ellipses) -> dict[str, Floats]:
    a, b = standard.a * analysis.scale * _MM_PER_METRE, standard.b * analysis.scale * _MM_PER_METRE
    factor = analysis.criteria.ellipse_factor(analysis.solution.dof)
    alpha = standard.angle / UNIT_SIZES[angle_unit(analysis.outcome.given.observations)]
    return {
        "a_mm": a,
        "b_mm": b,
        "alpha": alpha,
        "a_level_mm": a * factor,
        "b_level_mm": b * factor,
    }


def ellipses_table(analysis: Analysis) -> pd.DataFrame:
    """Return the error ellipse of each point that is adjusted in plan."""
    design = analysis.solution.design
    points = np.flatnonzero((design.coordinates(design.column)[:, :2] >= 0).any(axis=1))
    columns = _ellipse_columns(analysis, analysis.precision.point_ellipses(points))
    return pd.DataFrame(columns, index=analysis.outcome.given.points.names[points].rename("point"))


def relative_ellipses_table(analysis: Analysis) -> pd.DataFrame:
    """Return the relative ellipse of each pair of points that a sight or a vector joins."""
    network = analysis.solution.network
    observations, names = network.observations, network.points.names
    rows = READS_PLAN[observations.kind]
    ends = np.append(observations.end[rows], observations.backsight[rows])
    pairs = np.sort([np.tile(observations.start[rows], 2), ends], axis=0)[:, ends != NO_POINT]
    start, end = np.divmod(np.unique(pairs[0] * len(names) + pairs[1]), len(names))
    columns = _ellipse_columns(analysis, analysis.precision.relative_ellipses(start, end))
    return pd.DataFrame({"from": names[start], "to": names[end], **columns})


def differences_table(analysis: Analysis, start: Ints, end: Ints) -> pd.DataFrame:
    """Return `end` minus `start` for any pairs of points, with the precision of each difference."""
    solution = analysis.solution
    names, coordinates = solution.network.points.names, solution.coordinates
    found = map(analysis.precision.difference_covariance, start, end)
    covariance = np.array(list(found)).reshape(-1, 3, 3)
    sigma = (
        np.sqrt(np.maximum(covariance.diagonal(axis1=1, axis2=2), 0.0))
        * analysis.scale
        * _MM_PER_METRE
    )
    unknown = np.isnan(sigma) | analysis.planned
    difference = np.where(unknown, np.nan, coordinates[end] - coordinates[start])
    columns: dict[Hashable, object] = {"from": names[start], "to": names[end]}
    if not np.isnan(coordinates[:, 2]).all():
        columns |= {"dh": difference[:, 2], "sdh_mm": sigma[:, 2]}
    if not np.isnan(coordinates[:, 0]).all():
        columns |= {"dx": difference[:, 0], "dy": difference[:, 1]}
        standard = ellipses(covariance[:, 0, 0], covariance[:, 1, 1], covariance[:, 0, 1])
        columns |= _ellipse_columns(analysis, standard).items()
    return pd.DataFrame(columns)


def components_table(analysis: Analysis) -> pd.DataFrame:
    """Return, for each kind of observation, how its residuals compare with its deviations."""
    components = components_of(analysis.solution, analysis.reliability)
    ratio = components.ratio * (np.nan if analysis.planned else 1.0)
    columns = {"observations": components.observations, "redundancy": components.redundancy}
    if analysis.factors is None:
        columns["ratio"] = ratio
    else:
        applied = analysis.factors[components.families]
        columns |= {"ratio": ratio * applied, "applied": applied}
    return pd.DataFrame(columns, index=pd.Index(FAMILIES[components.families], name="kind"))


def loops_table(closures: Closures, names: pd.Index) -> pd.DataFrame:
    """Return the loops and the lines between known heights, with those that fail first."""
    loops, tolerance = closures.loops, closures.tolerance
    unjudged = np.isnan(tolerance) | np.isnan(loops.misclosure)
    failed = np.abs(loops.misclosure) > tolerance * (1 + 1e-9)
    columns = {
        "route": loops.routes(names),
        "closed": loops.closed,
        "sections": np.diff(loops.point_start) - 1,
        "length_km": loops.length_km,
        "misclosure_mm": loops.misclosure * _MM_PER_METRE,
        "tolerance_mm": tolerance * _MM_PER_METRE,
        "passed": pd.arrays.BooleanArray(~failed, unjudged),
    }
    table = pd.DataFrame(columns, index=pd.RangeIndex(1, len(loops) + 1, name="loop"))
    return table.take(np.argsort(~failed, kind="stable")) if failed.any() else table


def loop_observations_table(closures: Closures) -> pd.DataFrame:
    """Return the observations along each loop; `sign` is −1 where the route runs against one."""
    conditions = closures.loops.conditions
    loop = np.repeat(np.arange(1, len(closures.loops) + 1), np.diff(conditions.indptr))
    ids = closures.ids[conditions.indices]
    return pd.DataFrame({"loop": loop, "id": ids, "sign": conditions.data.astype(np.int8)})
