"""A survey network as arrays: its points, its observations and its conventions.

Inside, every length is in metres and every angle in radians, deviations included. Coordinates
stay in the user's own x, y and z, and `Frame` says how angles relate to them. Each observation
remembers the `Unit` in which it was given, and results go back in that unit.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from math import pi
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from perpend.arrays import Bools, Floats, Ints

Codes = NDArray[np.int8]

AXES = "xyz"
NO_POINT = -1


class Kind(IntEnum):
    """What an observation measures. In lower case, the names are those that results show."""

    DH = 0  # Levelled height of `end` minus that of `start`.
    DIRECTION = 1  # Circle reading at `start` towards `end`; each set has an unknown zero.
    ANGLE = 2  # At `start`, from `backsight` to `end`.
    AZIMUTH = 3  # At `start`, from north to `end`.
    DISTANCE = 4  # Horizontal.
    SLOPE_DISTANCE = 5  # From the instrument to the target.
    ZENITH_ANGLE = 6  # From the instrument to the target; above π, read in the second face.
    DX = 7  # The three components of a vector, `end` minus `start`.
    DY = 8
    DZ = 9
    X = 10  # An observed coordinate of `start`, which is weighted control. It has no `end`.
    Y = 11
    Z = 12


class Unit(IntEnum):
    """The unit in which an observation was given."""

    METRE = 0
    GON = 1
    DEGREE = 2


# Indexed by `Unit`: names and sizes (in metres or radians) of the units of values, and of the
# small units of deviations and residuals.
UNIT_NAMES = ("m", "gon", "deg")
UNIT_SIZES = np.array([1.0, pi / 200, pi / 180])
SMALL_UNIT_NAMES = ("mm", "cc", "arcsec")
SMALL_UNIT_SIZES = UNIT_SIZES / [1_000, 10_000, 3_600]


class Role(IntEnum):
    """What the adjustment does with one coordinate of one point."""

    FREE = 0  # Adjusted, if any observation depends on it.
    FIXED = 1
    DATUM = 2  # Adjusted, and among those whose corrections a free network minimises.
    UNUSED = 3  # Neither fixed nor adjusted: observations that need it are left out, with a note.


@dataclass(frozen=True)
class Frame:
    """Where +x and +y point, as two of the letters n, e, s, w, and which way angles turn."""

    axes: str = "ne"
    clockwise: bool = True

    @property
    def left_handed(self) -> bool:
        """Whether the turn from +x to +y is clockwise, seen from above."""
        return self.axes in ("ne", "es", "sw", "wn")

    @property
    def sense(self) -> float:
        """1 if angles grow from +x towards +y, else −1. A bearing is sense · atan2(Δy, Δx)."""
        return 1.0 if self.left_handed == self.clockwise else -1.0

    @property
    def north(self) -> float:
        """The bearing of north, so that an azimuth is a bearing minus this."""
        x_from_north = "nesw".index(self.axes[0]) * pi / 2
        return -x_from_north if self.clockwise else x_from_north


@dataclass(frozen=True)
class Points:
    """n points. `names` are unique, and keep the type that the user gave them.

    `coordinates` is (n, 3): fixed or approximate values, NaN where none is known.
    `roles` is (n, 3), of `Role`.
    """

    names: pd.Index
    coordinates: Floats
    roles: Codes

    @classmethod
    def unknown(cls, names: pd.Index) -> Self:
        """Return free points of which only the names are known."""
        shape = (len(names), 3)
        return cls(names, np.full(shape, np.nan), np.zeros(shape, np.int8))

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Observations:
    """m scalar observations, one array of length m for each field. A vector is three of them.

    `ids` are unique, and do not change when observations are left out. `start`, `end` and
    `backsight` are positions in `Points`, or `NO_POINT`. `value` is NaN where an observation is
    only planned. `sigma` is its a priori deviation, positive and finite. Directions that share a
    zero share a `direction_set`, any number from 0; for other kinds it is −1. The heights of
    instrument and target above their marks affect slope distances and zenith angles only.
    `length_km` is the length of a levelled section, NaN where unknown.

    The arrays may be read-only views.
    """

    ids: pd.Index
    kind: Codes
    start: Ints
    end: Ints
    value: Floats
    sigma: Floats
    backsight: Ints
    unit: Codes
    direction_set: Ints
    instrument_height: Floats
    target_height: Floats
    length_km: Floats

    @classmethod
    def of(
        cls, start: ArrayLike, ids: pd.Index | list[Hashable] | None = None, **given: ArrayLike
    ) -> Self:
        """Build the record from arrays or single values; `kind`, `value` and `sigma` are needed.

        Without `ids`, observations are numbered from 1.
        """
        count = len(np.asarray(start))
        chosen = {**_DEFAULTS, **given, "start": start}
        arrays: dict[str, Any] = {
            name: np.broadcast_to(np.asarray(values, _TYPES.get(name, np.float64)), count)
            for name, values in chosen.items()
        }
        return cls(pd.RangeIndex(1, count + 1) if ids is None else pd.Index(ids), **arrays)

    def take(self, rows: Ints | Bools) -> Self:
        """Return the observations in `rows`."""
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def followed_by(self, others: Self) -> Self:
        """Return these observations and then `others`, whose ids and sets must be new."""
        arrays = (
            np.concatenate([getattr(self, column.name), getattr(others, column.name)])
            for column in fields(self)[1:]
        )
        return type(self)(self.ids.append(others.ids), *arrays)

    def __len__(self) -> int:
        return len(self.kind)


_DEFAULTS: dict[str, ArrayLike] = {
    "end": NO_POINT,
    "backsight": NO_POINT,
    "unit": Unit.METRE,
    "direction_set": -1,
    "instrument_height": 0.0,
    "target_height": 0.0,
    "length_km": np.nan,
}
_TYPES: dict[str, type] = {
    **dict.fromkeys(("kind", "unit"), np.int8),
    **dict.fromkeys(("start", "end", "backsight", "direction_set"), np.intp),
}


@dataclass(frozen=True)
class Correlations:
    """Correlation coefficients between observations, each pair once, by position.

    With `Observations.sigma` they make the covariance matrix: Cᵢⱼ = ρᵢⱼσᵢσⱼ. Its blocks are the
    groups that these pairs connect; the adjustment checks that each is positive definite.
    """

    first: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    second: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    coefficient: Floats = field(default_factory=lambda: np.empty(0))

    def among(self, kept: Bools) -> Self:
        """Return the pairs of `kept` observations, numbered by their new positions."""
        both = kept[self.first] & kept[self.second]
        position = np.cumsum(kept) - 1
        return type(self)(
            position[self.first[both]], position[self.second[both]], self.coefficient[both]
        )

    def __len__(self) -> int:
        return len(self.coefficient)


@dataclass(frozen=True)
class Network:
    """Everything that an adjustment needs.

    `sigma0` is the a priori deviation of unit weight. It only scales the reported σ̂₀, which is
    `sigma0` · √(vᵀC⁻¹v / dof): for a levelling table it is the assumed mm/√km. `sigma_known` says
    whether deviations and tests rest on the a priori scale (True) or the estimated one (False),
    and `level` is the confidence level; both are None unless the input states them.
    """

    points: Points
    observations: Observations
    correlations: Correlations = field(default_factory=Correlations)
    frame: Frame = Frame()
    sigma0: float = 1.0
    sigma_known: bool | None = None
    level: float | None = None

    def keeping(self, kept: Bools) -> Self:
        """Return the network with only the `kept` observations."""
        return replace(
            self,
            observations=self.observations.take(kept),
            correlations=self.correlations.among(kept),
        )
