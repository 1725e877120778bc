"""The options that say how surveyors' files become a network."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from perpend.errors import check_between, check_choice

# By point, as a mapping; or as strings, the way the command line takes them.
ByPoint = Mapping[Any, Any] | Iterable[Any] | str | None

_LARGEST = 1e6


@dataclass(frozen=True, kw_only=True)
class FieldOptions:
    """What the user adds to the input: control, deviations, conventions and point names."""

    fixed: ByPoint = None
    """A point held fixed: Rp=100.000, A=X,Y or A=X,Y,Z; or its name, if the input gives values."""
    control: ByPoint = None
    """A point known to within a deviation in mm: Rp=100.000:2 or A=X,Y:5."""
    datum: ByPoint = None
    """A point among those on which a free network is placed. The default is all of them."""
    sigma_km: float | None = None
    """The deviation of 1 km of levelling, in mm. The default is 1."""
    sigma_station: float | None = None
    """The deviation of one levelling station, in mm. The default is 0.3."""
    sigma_distance: float | None = None
    """The constant part of a distance's deviation, in mm."""
    ppm: float | None = None
    """The part of a distance's deviation that grows with it, in mm per km."""
    sigma_angle: float | None = None
    """The deviation of a direction or angle: in cc for gon, in arcseconds for degrees."""
    centring: float | None = None
    """The centring error of the instrument and of each target, in mm."""
    angle_unit: str | None = None
    """The unit of angles in a table: gon, degrees or dms."""
    axes: str | None = None
    """Where +x and +y point in a table, such as ne (the default) or en."""
    angles: str | None = None
    """Which way a table's angles turn: clockwise (the default) or counterclockwise."""
    lines: ByPoint = None
    """A line of a level's file to use. The default is all of them."""
    join: ByPoint = None
    """Points that are one: RP1=rp1, or 101 for every visit to that name in a level's file."""
    split: ByPoint = None
    """A name in a level's file whose visits are different points: 101, or 101@2 for one visit."""
    rename: ByPoint = None
    """A new name for a point, as OLD=NEW, or for one visit, as 101@2=NEW."""
    typed_heights: bool = False
    """Hold fixed the heights that the operator typed into the level."""

    def check(self) -> None:
        """Refuse a number or word that its option does not take."""
        from perpend.formats.survey.kinds import AXES_CHOICES

        for name in ("sigma_km", "sigma_station", "sigma_angle"):
            if getattr(self, name) is not None:
                check_between(name, getattr(self, name), 1 / _LARGEST, _LARGEST)
        for name in ("sigma_distance", "ppm", "centring"):
            if getattr(self, name) not in (None, 0):
                check_between(name, getattr(self, name), 1 / _LARGEST, _LARGEST)
        for name, choices in {
            "angle_unit": ("gon", "degrees", "deg", "dms"),
            "axes": AXES_CHOICES,
            "angles": ("clockwise", "counterclockwise"),
        }.items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
