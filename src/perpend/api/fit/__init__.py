"""Regression: the verb `fit` and its result."""

from perpend.api.fit.result import Fit
from perpend.api.fit.verb import fit

__all__ = ["Fit", "fit"]
