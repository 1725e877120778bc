"""The `adjust` verb. Its names load on first use, so the command's help needs no NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from perpend.api.adjust.result import Adjustment
    from perpend.api.adjust.verb import adjust

__all__ = ["Adjustment", "adjust"]

_HOMES = {"Adjustment": "result", "adjust": "verb"}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
