"""A summary as a compact block of HTML with no script, for a notebook."""

from collections.abc import Sequence

from perpend.output.report.tables import brief_sheet
from perpend.output.report.templates import template
from perpend.summary import Summary


def as_block(summary: Summary, pictures: Sequence[str]) -> str:
    """Return the verdict, notes, brief figures and tables, and the names of the `pictures`."""
    sheets = [brief_sheet(table) for table in summary.tables if table.brief_rows]
    return template("notebook.html").render(
        summary=summary, sheets=[sheet for sheet in sheets if sheet.rows], pictures=pictures
    )
