"""What the results of all four verbs share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import pandas as pd

from perpend.summary import Summary

_TABLES = (pd.DataFrame, pd.Series)


class Result(ABC):
    """A result that can be printed, shown in a notebook and written to a file.

    Subclasses are frozen dataclasses with `repr=False` and a `notes` tuple: plain sentences, the
    most important first, on what was done to the data and what deserves a look.
    """

    @abstractmethod
    def summary(self) -> Summary:
        """Return the verdict, notes, figures and tables that every output is made from."""

    @property
    def verdict(self) -> str:
        """The one sentence to read first."""
        return self.summary().verdict

    if not TYPE_CHECKING:  # A type checker would take this to mean that any attribute exists.

        def __getattribute__(self, name: str) -> object:
            """Hand out each table as a lazy copy, so that editing it leaves the result as it is."""
            value = object.__getattribute__(self, name)
            return value.copy(deep=False) if isinstance(value, _TABLES) else value

    def for_picture(self, kind: str | None = None) -> "Result":
        """Return the result that the picture `kind`, or those offered unasked, are drawn from."""
        return self

    def __repr__(self) -> str:
        from perpend.output.text import as_text

        return as_text(self.summary())

    def _repr_html_(self) -> str:
        from perpend.api.pictures import pictures
        from perpend.output.report.notebook import as_block

        return as_block(self.summary(), list(pictures(self.for_picture())))
