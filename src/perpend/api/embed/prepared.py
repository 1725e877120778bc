"""Any of the three kinds of input, checked and ready to be mapped."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from perpend.api.embed.measure import Measure
from perpend.arrays import Bools, Floats
from perpend.embedding.records import Problem


@dataclass(frozen=True)
class Prepared:
    """The `problem` and its objects' `labels`. Nothing here shares memory with the user's data.

    A table also has the `measure` of its rows, those `rows` as measured, and its own `columns`,
    of which `variables` get arrows. Its `empty` rows have labels but are not in the problem.
    `warnings` are the notes that must come first.
    """

    problem: Problem
    labels: pd.Index
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()
    measure: Measure | None = None
    rows: Floats | None = None
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    variables: tuple[Hashable, ...] = ()
    empty: Bools | None = None

    @property
    def mapped(self) -> pd.Index:
        """The labels of the problem's objects."""
        return self.labels if self.empty is None else self.labels[~self.empty]

    @property
    def noun(self) -> str:
        """What the notes call an object."""
        return "object" if self.measure is None else "row"

    def for_all(self, values: Floats) -> Floats:
        """Return values of the problem's objects with NaN put in for the empty rows."""
        if self.empty is None:
            return values
        whole = np.full((len(self.labels), *values.shape[1:]), np.nan)
        whole[~self.empty] = values
        return whole
