"""A table as a run of chunks, over which any work can be folded or mapped."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from perpend.arrays import Floats, Ints
from perpend.errors import InputError

Outcome = TypeVar("Outcome")
# The columns to read, or `None` for all.
Wanted = Sequence[Hashable] | None

# A head is long enough that text without a repeat in it cannot be a category of a model.
_HEAD_ROWS = (6000, 100_000)
_HEAD_CELLS = 500_000


class CannotStreamError(InputError):
    """This needs the whole table in memory."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, and `notes` on how they were read.

    Those of a file are at `lines` of it, and `where` is what a message puts before such a number.
    """

    cells: Any
    index: pd.Index
    where: str = ""
    lines: Any = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Chunk":
        """Return rows that come from no file."""
        return cls(frame, frame.index)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows in pandas."""
        frame: pd.DataFrame = self.cells.set_axis(self.index)
        return frame

    def column(self, name: Hashable) -> pd.Series:
        """Return one column in pandas."""
        column: pd.Series = self.cells[name]
        return column

    def take(self, positions: Ints) -> pd.DataFrame:
        """Return some of the rows in pandas."""
        return self.frame.take(positions)

    def floats(self, name: Hashable) -> Floats | None:
        """Return a column as floats with NaN for gaps, if it has one of NumPy's numeric types."""
        cells = self.cells[name]
        plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiu"
        return np.asarray(cells, dtype=np.float64) if plain else None

    def places(self, positions: Iterable[int]) -> list[str]:
        """Return where in its file each of these rows is."""
        return [f"{self.where} {self.lines[i]}" for i in positions]


class Blocks(ABC):
    """A table with these `columns`, which may come from `paths`. Work must be picklable."""

    columns: list[Hashable]
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    # The number of the first row, where rows have no labels of their own.
    first = 0
    # Whether the order of unordered categories is the user's own, as it is in pandas.
    keeps_order = False

    @abstractmethod
    def each(self, work: Callable[[Chunk], Outcome], wanted: Wanted) -> Iterator[Outcome]:
        """Yield `work` of every chunk, in order."""

    @abstractmethod
    def first_frames(self, rows: int) -> Iterator[pd.DataFrame]:
        """Yield the table from its start, reading no more than is needed for so many `rows`."""

    def fold(
        self,
        work: Callable[[Chunk], Outcome],
        merge: Callable[[Outcome, Outcome], Outcome],
        wanted: Wanted,
    ) -> Outcome:
        """Return `work` of every chunk, merged in order."""
        return reduce(merge, self.each(work, wanted))

    def table(self, work: Callable[[Chunk], pd.DataFrame], wanted: Wanted) -> Any:
        """Return the frames that `work` makes, one under another."""
        return stacked(list(self.each(work, wanted)))

    def check_unchanged(self) -> None:  # noqa: B027
        """Refuse to go on with a file that is no longer the one that was opened."""

    def head(self) -> tuple[pd.DataFrame, bool]:
        """Return the first rows, and whether they are all that there are."""
        most = int(np.clip(_HEAD_CELLS // max(len(self.columns), 1), *_HEAD_ROWS))
        frames, count = [], 0
        for frame in self.first_frames(most):
            frames.append(frame.iloc[: most - count])
            if (count := count + len(frame)) >= most:
                break
        if not count or not self.columns:
            raise InputError("The table has no rows or no columns.")
        return stacked(frames).reindex(columns=self.columns), count < most


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Put frames one under another. The types of an empty frame or column have no say."""
    full = [frame for frame in frames if len(frame)] or [frames[0]]
    whole = pd.concat(full)
    return whole.infer_objects() if len(full) > 1 else whole
