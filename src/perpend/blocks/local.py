"""What files of either kind share: they are read on this machine's threads, in waves."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

import pandas as pd

from perpend import progress
from perpend.blocks.base import Blocks, Chunk, Outcome, Wanted
from perpend.errors import InputError
from perpend.parallel import map_blocks, serial_blas

Item = TypeVar("Item")
# Reads some rows wherever it is sent, given the columns and the number of its first row.
Part = Callable[[Wanted, int], Iterable[Chunk]]

# Each item in hand takes tens of MB, so more cores than this do not help with one table.
_MOST_AT_ONCE = 8


class Files(Blocks):
    """Files that make one table. Its rows are numbered through all of them, from `first`."""

    def __init__(self, paths: Sequence[Path], first: int) -> None:
        self.paths, self.first = tuple(paths), first
        self._stamps = [_stamp(path) for path in paths]

    @abstractmethod
    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """Yield the chunks in order. Without `wanted`, each has the columns of its own file."""

    @abstractmethod
    def parts(self) -> list[Part]:
        """Return the pieces into which the files can be cut for other machines to read."""

    def lengths(self) -> Sequence[int] | None:
        """Return how many rows each of the `parts` has, if that is known without reading them."""
        return None

    def each(self, work: Callable[[Chunk], Outcome], wanted: Wanted) -> Iterator[Outcome]:
        self.check_unchanged()
        for done, outcome in enumerate(in_waves(work, self.chunks(wanted)), 1):
            progress.report("Reading blocks", done)
            yield outcome
        self.check_unchanged()

    def first_frames(self, rows: int) -> Iterator[pd.DataFrame]:
        return (chunk.frame for chunk in self.chunks(None))

    def check_unchanged(self) -> None:
        for path, stamp in zip(self.paths, self._stamps, strict=True):
            if _stamp(path) != stamp:
                from perpend.regression.rows import ChangedDataError  # That module loads Numba.

                raise ChangedDataError(
                    f"{path} was changed or removed after it was first read. Fit again."
                )


def numbered(start: int, count: int, first: int) -> pd.Index:
    """Return the numbers of `count` rows. Those that count from 1, as people do, have a name."""
    return pd.RangeIndex(start, start + count, name="row" if first else None)


def lacking(path: Path, name: object) -> InputError:
    """Return the error for a column that one of several files does not have."""
    return InputError(
        f"{path} has no column {name}, which other files have. Leave out the file or the column."
    )


def in_waves(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Yield `work` of each item, computed on the pool, with only a few items held at a time."""
    with serial_blas() as threads:
        size = min(2 * threads, _MOST_AT_ONCE)
    items = iter(items)
    while outcomes := map_blocks(work, list(islice(items, size))):
        yield from outcomes


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
