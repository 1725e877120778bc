"""Least squares that shows its work.

The four verbs are `fit`, `adjust`, `embed` and `fill`. Each name is imported on first use, so
`import perpend` loads no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from perpend.errors import InputError

if TYPE_CHECKING:
    from perpend import optimize
    from perpend.api.adjust import Adjustment, adjust
    from perpend.api.embed import Embedding, embed
    from perpend.api.files import read_table, write
    from perpend.api.fill import Filling, fill
    from perpend.api.fit import Fit, fit
    from perpend.api.pictures import plot

__all__ = [
    "Adjustment",
    "Embedding",
    "Filling",
    "Fit",
    "InputError",
    "adjust",
    "embed",
    "fill",
    "fit",
    "optimize",
    "plot",
    "read_table",
    "write",
]

_HOMES = {
    "Adjustment": "adjust",
    "Embedding": "embed",
    "Filling": "fill",
    "Fit": "fit",
    "adjust": "adjust",
    "embed": "embed",
    "fill": "fill",
    "fit": "fit",
    "plot": "pictures",
    "read_table": "files",
    "write": "files",
}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        globals()[name] = getattr(import_module(f"perpend.api.{_HOMES[name]}"), name)
        return globals()[name]
    if name in ("optimize", "estimators"):
        return import_module(f"perpend.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("perpend")
    raise AttributeError(f"module 'perpend' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
