"""The one form in which any result reaches any renderer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Figure:
    """One number or word about the whole result.

    `key` names it in JSON and matches the result's attribute; `label` names it for a reader.
    A figure that is not `brief` is left out of the terminal summary. `spec` is a format
    specification, for a value that the default of five significant digits does not suit.
    """

    key: str
    label: str
    value: float | int | str | bool | None
    unit: str = ""
    brief: bool = True
    spec: str = ""


@dataclass(frozen=True)
class Table:
    """One table of a result, computed only when a renderer calls `load`.

    The terminal summary shows its first `brief_rows` rows (with none, it is not computed there),
    and of those the `brief_columns` if any are named. `specs` gives format specifications by
    column. `keep_index` is false where the index means nothing to the user.

    `source` is the `TableFile` of which this table is a copy, row for row, with gaps filled and
    perhaps columns added. A writer then gives that file back as it came, with only those changes.
    """

    key: str
    title: str
    load: Callable[[], pd.DataFrame]
    brief_rows: int = 0
    brief_columns: Sequence[str] = ()
    specs: Sequence[tuple[str, str]] = ()
    keep_index: bool = True
    source: object = None


@dataclass(frozen=True)
class Summary:
    """A whole result.

    `kind` is the verb that made it. `verdict` is the one sentence to read first. The first of
    `tables` is the main one: a file that holds a single table gets that. `inputs` are the
    files that the result was made from, which no writer may replace.
    """

    kind: str
    title: str
    verdict: str
    notes: Sequence[str]
    figures: Sequence[Figure]
    tables: Sequence[Table]
    inputs: Sequence[Path] = ()
