"""A made-up summary and pictures that use every kind of mark, and ways to read a page."""

import numpy as np
import pandas as pd

from perpend import picture as marks
from perpend.api.pictures import pictures
from perpend.picture import Axis, Panel, Picture, Points, labelled
from perpend.summary import Figure, Summary, Table

AWKWARD = [
    "<script>window.ran=1</script>",
    "</script><b>bold</b>",
    "<img src=x onerror=ran=1>",
    "$x$ and $\\bad{$",
    "Репер Рп1",
    "%{x} &amp; {{ 7*7 }}",
    "_<!-- \"q\" 'q'",
]


def summary_of(frame, text="A made-up result"):
    figures = [Figure("count", text, len(frame), unit=text)]
    return Summary("fit", text, text, [text], figures, [Table("rows", text, lambda: frame, 20)])


def scatter(at, *others, shades=None, labels=None):
    about = labelled(range(len(at)) if labels is None else labels)
    axes = [Axis(name) for name in "xyz"[: at.shape[1]]]
    return Picture(
        "Dots", "Dots.", [Panel(axes, [Points(at, about=about, shades=shades), *others])]
    )


def awkward_picture():
    """Every place where a picture can hold a user's text has some of `AWKWARD`."""
    at = marks.places(np.arange(7), np.arange(7))
    shades = pd.DataFrame({AWKWARD[0]: AWKWARD, AWKWARD[3]: np.arange(7) / 3})
    about = pd.DataFrame({AWKWARD[5]: AWKWARD[::-1]}, index=AWKWARD)
    drawn = [
        marks.Areas(marks.band([0, 6], [-1, 5], [1, 7]), name=AWKWARD[1]),
        marks.Lines(marks.curve([0, 6], [3, 3]), name=AWKWARD[3], arrows=True),
        Points(at, about=about, shades=shades),
        marks.Words(at, texts=AWKWARD),
    ]
    cells = marks.Cells(np.eye(7), edges=np.arange(8.0), texts=[AWKWARD] * 7)
    panels = [
        Panel([Axis(AWKWARD[3]), Axis(AWKWARD[1])], drawn, title=AWKWARD[2]),
        Panel([Axis(limits=(0, 7)), Axis(names=AWKWARD)], [cells]),
    ]
    return Picture(AWKWARD[0], " ".join(AWKWARD), panels, wide=True)


def visit(page, folder, content):
    """Open a page's bytes from a file, and wait until its pictures are drawn."""
    path = folder / "report.html"
    path.write_bytes(content)
    page.goto(path.as_uri())
    page.wait_for_selector("body.drawn")


def tooltip(page, point):
    """Return the lines of the tooltip that pointing at an element brings up."""
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(0, 0)
    page.wait_for_selector(".hovertext", state="detached")
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_selector(".hovertext")
    return page.locator(".hovertext tspan.line").all_text_contents()


def marks_of(picture, kind, tone=None, panel=0):
    found = [mark for mark in picture.panels[panel].marks if isinstance(mark, kind)]
    return [mark for mark in found if tone in (None, mark.tone)]


def drawn(result, kind):
    return pictures(result)[kind]()


def named(picture, name, panel=0):
    (mark,) = [mark for mark in picture.panels[panel].marks if mark.name.startswith(name)]
    return mark
