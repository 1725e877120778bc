"""A summary as plain text, for a terminal."""

import re
import textwrap

import pandas as pd
from rich.cells import cell_len

from perpend.output.values import figure_text, table_text
from perpend.phrases import counted
from perpend.summary import Summary, Table

_WIDTH = 100
_WIDEST_CELL = 48
# C0 and C1 controls, line separators, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a label cannot command the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def as_text(summary: Summary) -> str:
    """Return the short form: verdict, notes, the brief figures and the heads of brief tables."""
    parts = [f"{printable(summary.title)}\n{_wrapped(summary.verdict)}"]
    if summary.notes:
        parts.append("\n".join(["Notes", *(_wrapped(note, "- ") for note in summary.notes)]))
    figures = [(printable(each.label), figure_text(each)) for each in summary.figures if each.brief]
    if figures:
        width = max(cell_len(label) for label, _ in figures)
        lines = (f"{_padded(label, width, left=True)}  {printable(v)}" for label, v in figures)
        parts.append("\n".join(lines))
    parts += [_table(table) for table in summary.tables if table.brief_rows]
    return "\n\n".join(filter(None, parts))


def _wrapped(sentence: str, bullet: str = "") -> str:
    return textwrap.fill(
        printable(sentence),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(table: Table) -> str:
    whole = table.load()
    if whole.empty:
        return ""
    head = whole.head(table.brief_rows)
    if table.brief_columns:
        head = head[[name for name in table.brief_columns if name in head]]
    cells = table_text(head, table.specs)
    columns = [
        _column(name, cells[name], left=not pd.api.types.is_numeric_dtype(head[name]))
        for name in head
    ]
    if table.keep_index:
        columns.insert(0, _column(head.index.name or "", head.index.to_series(), left=True))
    lines = [printable(table.title), *("  ".join(r).rstrip() for r in zip(*columns, strict=True))]
    if len(whole) > len(head):
        lines.append(f"… and {counted(len(whole) - len(head), 'more row')}")
    return "\n".join(lines)


def _column(header: object, cells: pd.Series, *, left: bool) -> list[str]:
    texts = [printable(str(cell)) for cell in (header, *cells)]
    texts = [
        text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 1] + "…" for text in texts
    ]
    width = max(map(cell_len, texts))
    return [_padded(text, width, left=left) for text in texts]


def _padded(text: str, width: int, *, left: bool) -> str:
    gap = " " * (width - cell_len(text))
    return text + gap if left else gap + text
