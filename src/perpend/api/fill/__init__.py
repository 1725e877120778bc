"""`fill`: the gaps of a table, filled from its nearest rows."""

from perpend.api.fill.result import Filling
from perpend.api.fill.verb import fill

__all__ = ["Filling", "fill"]
