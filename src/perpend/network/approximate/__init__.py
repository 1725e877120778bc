"""Approximate coordinates for the points that lack them: a start for the adjustment."""

from perpend.network.approximate.stages import Approximation, approximate

__all__ = ["Approximation", "approximate"]
