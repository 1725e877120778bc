"""Approximate coordinates for the points that lack them: a start for the adjustment."""

from perpend.network.approximate.stages import Approximation, approximate, is_confirmed

__all__ = ["Approximation", "approximate", "is_confirmed"]
