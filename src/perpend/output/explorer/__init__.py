"""The explorer: one offline page that teaches the methods by hand."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from perpend.output.theme import stylesheet


def explorer_page(recorded: Mapping[str, object]) -> str:
    """Return the page, with the `recorded` computations that its later scenes replay."""
    lessons = tomllib.loads((files(__name__) / "lessons.toml").read_text("utf-8"))
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("page.html")
    return page.render(recorded=recorded, stylesheet=stylesheet(), **lessons)
