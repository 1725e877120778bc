"""Each kind of observation: the values that it reads, what it should measure, and the derivatives.

Nothing else in the adjustment knows one kind's geometry from another's. The model is flat, with
no curvature or refraction. Below, Δ is `end` minus `start`, s the horizontal and r the slope
distance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from perpend.arrays import Floats
from perpend.network.model import Frame, Kind, Observations

# A value that an equation reads: a field of `Observations` that names a point, and an axis.
Read = tuple[str, int]
ORIENTATION: Read = ("direction_set", -1)

Evaluated = tuple[Floats, Sequence[Floats | float]]


@dataclass(frozen=True)
class Equation:
    """`evaluate(at, observations, frame)` returns the values, and a derivative for each read.

    `at` holds one row for each of `reads`. A `circular` value repeats after a full turn.
    `family` names the kinds that share a variance component.
    """

    family: str
    reads: tuple[Read, ...]
    evaluate: Callable[[Floats, Observations, Frame], Evaluated]
    linear: bool = False
    circular: bool = False


def _reads(axes: Sequence[int], *fields: str) -> tuple[Read, ...]:
    return tuple((field, axis) for field in fields or ("start", "end") for axis in axes)


def _bearing(dx: Floats, dy: Floats, frame: Frame) -> tuple[Floats, Floats, Floats]:
    """Return t = ±atan2(Δy, Δx), and ∂t/∂Δx = ∓Δy/s² and ∂t/∂Δy = ±Δx/s²."""
    scale = frame.sense / (dx * dx + dy * dy)
    return frame.sense * np.arctan2(dy, dx), -dy * scale, dx * scale


def _direction(at: Floats, _: Observations, frame: Frame) -> Evaluated:
    """The bearing, less the bearing of the circle's zero."""
    bearing, by_x, by_y = _bearing(at[2] - at[0], at[3] - at[1], frame)
    return bearing - at[4], (-by_x, -by_y, by_x, by_y, -1.0)


def _azimuth(at: Floats, _: Observations, frame: Frame) -> Evaluated:
    """The bearing, less the bearing of north."""
    bearing, by_x, by_y = _bearing(at[2] - at[0], at[3] - at[1], frame)
    return bearing - frame.north, (-by_x, -by_y, by_x, by_y)


def _angle(at: Floats, _: Observations, frame: Frame) -> Evaluated:
    """The bearing of the foresight, less that of the backsight."""
    fore, fore_x, fore_y = _bearing(at[2] - at[0], at[3] - at[1], frame)
    back, back_x, back_y = _bearing(at[4] - at[0], at[5] - at[1], frame)
    return fore - back, (back_x - fore_x, back_y - fore_y, fore_x, fore_y, -back_x, -back_y)


def _distance(at: Floats, _: Observations, __: Frame) -> Evaluated:
    """s = √(Δx² + Δy²)."""
    dx, dy = at[2] - at[0], at[3] - at[1]
    s = np.sqrt(dx * dx + dy * dy)
    return s, (-dx / s, -dy / s, dx / s, dy / s)


def _sight(at: Floats, observations: Observations) -> Floats:
    """Return Δx, Δy and Δz from the instrument to the target."""
    sight: Floats = at[3:] - at[:3]
    sight[2] += observations.target_height - observations.instrument_height
    return sight


def _slope_distance(at: Floats, observations: Observations, _: Frame) -> Evaluated:
    """r = √(Δx² + Δy² + Δz²)."""
    sight = _sight(at, observations)
    r = np.sqrt((sight * sight).sum(axis=0))
    return r, (*(-sight / r), *(sight / r))


def _zenith_angle(at: Floats, observations: Observations, _: Frame) -> Evaluated:
    """ζ = atan2(s, Δz), or a full turn less that in the second face."""
    dx, dy, dz = _sight(at, observations)
    s = np.sqrt(dx * dx + dy * dy)
    face = np.where(observations.value > np.pi, -1.0, 1.0)
    scale = face / (s * s + dz * dz)
    # A plumb sight leans no way, so it says nothing about x and y.
    sideways = scale * np.divide(dz, s, out=np.zeros_like(s), where=s > 0)
    by_end = dx * sideways, dy * sideways, -s * scale
    return face * np.arctan2(s, dz), (*(-by for by in by_end), *by_end)


def _linear(family: str, axis: int, **signs: float) -> Equation:
    """Return the sum of one coordinate of the points in `signs`, each times its sign.

    x and y are always read together, so that the factor holds their covariance for the ellipses.
    """
    reads = _reads((2,) if axis == 2 else (0, 1), *signs)
    derivatives = [signs[field] * (read_axis == axis) for field, read_axis in reads]

    def evaluate(at: Floats, _: Observations, __: Frame) -> Evaluated:
        return np.array(derivatives) @ at, derivatives

    return Equation(family, reads, evaluate, linear=True)


_PLANE, _SPACE = (0, 1), (0, 1, 2)

EQUATIONS: dict[int, Equation] = {
    Kind.DH: _linear("dh", 2, start=-1.0, end=1.0),
    Kind.DIRECTION: Equation(
        "direction", (*_reads(_PLANE), ORIENTATION), _direction, circular=True
    ),
    Kind.ANGLE: Equation(
        "angle", _reads(_PLANE, "start", "end", "backsight"), _angle, circular=True
    ),
    Kind.AZIMUTH: Equation("azimuth", _reads(_PLANE), _azimuth, circular=True),
    Kind.DISTANCE: Equation("distance", _reads(_PLANE), _distance),
    Kind.SLOPE_DISTANCE: Equation("slope_distance", _reads(_SPACE), _slope_distance),
    Kind.ZENITH_ANGLE: Equation("zenith_angle", _reads(_SPACE), _zenith_angle, circular=True),
    **{Kind.DX + axis: _linear("vector", axis, start=-1.0, end=1.0) for axis in _SPACE},
    **{Kind.X + axis: _linear("coordinate", axis, start=1.0) for axis in _SPACE},
}


def by_kind(property_of: Callable[[Equation], object]) -> np.ndarray:
    """Return one property of every equation, as an array that `Observations.kind` can index."""
    return np.array([property_of(EQUATIONS[kind]) for kind in Kind])
