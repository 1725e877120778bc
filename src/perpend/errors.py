"""The error that bad input raises, and the checks of options that every verb shares."""

from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType

# What each of perpend's extras installs.
_EXTRAS = {"plot": "matplotlib", "sklearn": "scikit-learn", "dask": '"dask[dataframe,distributed]"'}


class InputError(ValueError):
    """The input cannot be used. The message says what is wrong, where, and what to do."""


class MissingExtraError(ImportError):
    """An optional library is not installed. The message gives the install command."""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a `value` that is not among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} cannot be {value!r}. Choose one of: {', '.join(choices)}.")


def check_whole(option: str, value: object, *, least: int) -> None:
    """Refuse a `value` that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} must be a whole number, {least} or more, not {value!r}.")


def check_between(option: str, value: object, low: float, high: float = float("inf")) -> None:
    """Refuse a `value` that is not a number strictly between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        span = f"above {low:g}" if high == float("inf") else f"between {low:g} and {high:g}"
        raise InputError(f"{option} must be a finite number {span}, not {value!r}.")


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import a library that comes with one of perpend's extras."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module.partition('.')[0]}, from the extra perpend[{extra}]. "
            f"Run: pip install {_EXTRAS[extra]}"
        ) from error
