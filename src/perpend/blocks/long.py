"""The summary of a result whose tables of rows may be too long to hold."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields

import pandas as pd

from perpend.summary import Summary


@dataclass(frozen=True)
class Long:
    """A table that only a .parquet, .csv or .tsv file gets, one of its `frames` at a time."""

    frames: Callable[[], Iterable[pd.DataFrame]]
    keep_index: bool = True


@dataclass(frozen=True)
class LongSummary(Summary):
    """The `long` tables are not among `tables`. One of them may be the `main` table."""

    long: Mapping[str, Long] = field(default_factory=dict)
    main: str | None = None

    @classmethod
    def of(
        cls, summary: Summary, long: Mapping[str, Long], main: str | None = None
    ) -> "LongSummary":
        """Return `summary` with these long tables."""
        parts = {each.name: getattr(summary, each.name) for each in fields(Summary)}
        return cls(**parts, long=long, main=main)
