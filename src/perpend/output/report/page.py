"""A whole result as one page that works offline."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from perpend.arrays import Bools
from perpend.output.pictures.interactive import panel_spec
from perpend.output.pictures.layout import columns, laid_out
from perpend.output.pictures.shading import RAMP, Shading, legend, shadings
from perpend.output.report.pool import Pool
from perpend.output.report.tables import page_sheet
from perpend.output.report.templates import template
from perpend.output.theme import plotly_script, stylesheet
from perpend.picture import Picture
from perpend.summary import Summary

# A page must fit in an email.
MOST_BYTES = 15_000_000
# Rows of a table that are in the page's markup. Its script adds the others when asked.
_FIRST_ROWS = 50
_KINDS = {
    "fit": "Regression",
    "adjust": "Network adjustment",
    "embed": "Map",
    "fill": "Gap filling",
}


def as_page(
    summary: Summary, pictures: Mapping[str, Picture], flagged: Mapping[str, Bools]
) -> bytes:
    """Return the page. `flagged` marks, by table, the rows that thinning must keep."""
    # The limits suit ordinary labels. With very long ones, less is kept.
    for share in (1, 1 / 2, 1 / 4, 1 / 16):
        page = _page(summary, pictures, flagged, share).encode("utf-8", "replace")
        if len(page) < MOST_BYTES:
            break
    return page


def _page(
    summary: Summary, pictures: Mapping[str, Picture], flagged: Mapping[str, Bools], share: float
) -> str:
    pool = Pool()
    drawn = {key: _drawn(laid_out(picture, share), pool) for key, picture in pictures.items()}
    sheets = [page_sheet(table, flagged.get(table.key), share) for table in summary.tables]
    sheets = [sheet for sheet in sheets if sheet.rows]
    return template("page.html").render(
        summary=summary,
        kind=_KINDS.get(summary.kind, summary.kind),
        pictures=drawn,
        arrays=pool.arrays,
        sheets=sheets,
        first_rows=_FIRST_ROWS,
        ramp=", ".join(RAMP),
        stylesheet=stylesheet(),
        plotly=plotly_script() if pictures else "",
        version=version("perpend"),
    )


def _drawn(picture: Picture, pool: Pool) -> dict[str, Any]:
    """Return the picture with a legend and plotly's panels for each way of colouring it."""
    ways: list[Shading | None] = [*shadings(picture)] or [None]
    return {
        "picture": picture,
        "columns": columns(picture),
        "legends": [(way, legend(picture, way)) for way in ways],
        "specs": [
            [pool.pooled(panel_spec(panel, way)) for panel in picture.panels] for way in ways
        ],
    }
