"""Families of observation, and what every reader requires of them."""

import numpy as np

from perpend.formats.survey.part import LARGEST, SMALLEST_SIGMA
from perpend.network.model import NO_POINT, Kind, Observations

TURNED = (Kind.DIRECTION, Kind.ANGLE, Kind.AZIMUTH)
ANGULAR = (*TURNED, Kind.ZENITH_ANGLE)
LENGTHS = (Kind.DISTANCE, Kind.SLOPE_DISTANCE)
COORDINATES = (Kind.X, Kind.Y, Kind.Z)
HEIGHTS = (Kind.DH, Kind.Z)
AXES_CHOICES = ("ne", "sw", "es", "wn", "en", "nw", "se", "ws")


def first_fault(observations: Observations) -> tuple[int, str] | None:
    """Return the position of an observation that cannot be right, and what is wrong with it."""
    kind, start, end = observations.kind, observations.start, observations.end
    backsight, value, sigma = observations.backsight, observations.value, observations.sigma
    faults = {
        "the observation does not say from which point it was made.": start == NO_POINT,
        "the observation does not say to which point it was made.": (
            (end == NO_POINT) & (kind < Kind.X)
        ),
        "the angle has no backsight.": (backsight == NO_POINT) & (kind == Kind.ANGLE),
        "the observation names one point twice. Correct one of the names.": (
            (start == end) | (start == backsight) | ((end == backsight) & (kind == Kind.ANGLE))
        ),
        "a distance must be positive.": (
            (value <= 0) & ((kind == Kind.DISTANCE) | (kind == Kind.SLOPE_DISTANCE))
        ),
        "a deviation must be a positive number of a usual size.": (
            (sigma < SMALLEST_SIGMA) | (sigma > LARGEST)
        ),
    }
    return next(((int(np.argmax(at)), fault) for fault, at in faults.items() if at.any()), None)
