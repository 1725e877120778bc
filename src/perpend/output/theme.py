"""The colours of every page and picture, and the stylesheet that pages share."""

from importlib.resources import files

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {
    "blue": "#0072b2",
    "vermilion": "#d55e00",
    "green": "#009e73",
    "orange": "#e69f00",
    "purple": "#cc79a7",
    "sky": "#56b4e9",
    "ink": "#1b2430",
    "muted": "#5d6877",
    "rule": "#dde2e8",
    "wash": "#f5f7f9",
}


def stylesheet() -> str:
    """Return the shared CSS, with each colour as a variable such as `--blue`."""
    variables = "".join(f"--{name}: {colour}; " for name, colour in COLOURS.items())
    return f":root {{ {variables}}}\n" + (files(__package__) / "theme.css").read_text("utf-8")


def plotly_script() -> str:
    """Return plotly.js, which comes in plotly's wheel, for a page to carry."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
