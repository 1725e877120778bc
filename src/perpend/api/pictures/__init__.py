"""The pictures of each result, and the pages and image files that hold them.

Each result has a module here with two functions. `pictures` names what can be drawn, the main
picture first, and draws nothing until asked. `flagged` marks the rows that deserve a look.
"""

from collections.abc import Callable, Hashable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from perpend.api.result import Result
from perpend.arrays import Bools
from perpend.errors import InputError, check_choice, import_extra
from perpend.output.pictures.layout import laid_out
from perpend.output.pictures.shading import Shading, shadings
from perpend.picture import Picture

if TYPE_CHECKING:
    from types import ModuleType

# By name, so that drawing one verb's result does not import the other verbs.
_MODULES = {
    "Fit": "fit",
    "StreamedFit": "coefficients",
    "Adjustment": "adjust",
    "Embedding": "embed",
    "Filling": "fill",
    "PooledFit": "coefficients",
}


def plot(
    result: Result,
    kind: str | None = None,
    *,
    color: Hashable | None = None,
    library: Literal["plotly", "matplotlib"] = "plotly",
) -> Any:
    """Return one picture of `result` as a figure of plotly or of matplotlib.

    `kind` names the picture, and is the result's main one if left out:

    - Fit: fit, residuals, qq, leverage, coefficients, pythagoras
    - Embedding: map, shepard, convergence
    - Adjustment: network, residuals, loops
    - Filling: gaps, distributions, check

    `color` colours a map by one of its `columns`, or by "stress".
    """
    check_choice("library", library, ("plotly", "matplotlib"))
    result = result.for_picture(kind) if isinstance(result, Result) else result
    if color is not None:
        from perpend.api.pictures.embed import coloured

        result = coloured(result, color)
    if library == "matplotlib":
        return _static().as_figure(*_ready(result, kind))
    from plotly.graph_objects import Figure

    from perpend.output.pictures.interactive import whole_spec

    return Figure(whole_spec(*_ready(result, kind)))


def render(result: Result, suffix: str, picture: str | None = None) -> bytes:
    """Return the whole report for ".html", or one picture for ".png" or ".svg"."""
    if suffix != ".html":
        image: bytes = _static().as_image(*_ready(result.for_picture(picture), picture), suffix)
        return image
    from perpend.output.report.page import as_page

    shown = result.for_picture()
    module = _module(shown)
    flagged: Mapping[str, Bools] = module.flagged(shown) if module else {}
    drawn = {kind: draw() for kind, draw in pictures(shown).items()}
    return as_page(result.summary(), drawn, flagged)


def pictures(result: Result) -> Mapping[str, Callable[[], Picture]]:
    """Return what draws each picture that `result` has, by name."""
    module = _module(result)
    return module.pictures(result) if module else {}


def _module(result: Result) -> "ModuleType | None":
    names = (_MODULES.get(each.__name__) for each in type(result).__mro__)
    name = next(filter(None, names), None)
    return import_module(f"{__name__}.{name}") if name else None


def _ready(result: Result, kind: str | None) -> tuple[Picture, Shading | None]:
    offered = pictures(result)
    if not offered:
        name = type(result).__name__
        raise InputError(f"A {name} has no pictures. Give a result of fit, adjust, embed or fill.")
    kind = next(iter(offered)) if kind is None else kind
    check_choice("The picture", kind, offered)
    picture = laid_out(offered[kind]())
    return picture, next(iter(shadings(picture)), None)


def _static() -> "ModuleType":
    import_extra("matplotlib", extra="plot")
    return import_module("perpend.output.pictures.static")
