"""The templates in this folder. They escape every value that they are given."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from perpend.output.text import printable
from perpend.output.theme import COLOURS
from perpend.output.values import figure_text, value_text
from perpend.phrases import counted


@cache
def template(name: str) -> Template:
    """Return the template in the file `name`."""
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(printable=printable, figure_text=figure_text, value_text=value_text)
    environment.globals.update(colours=COLOURS, counted=counted)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(name)
