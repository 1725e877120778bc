"""Where dissimilarities come from: any block of them on request, without the whole matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from perpend.arrays import Floats, Ints
from perpend.dissimilarity.euclidean import distances_by_lengths, squared_lengths
from perpend.embedding.limits import check_room
from perpend.kernels import inline_kernel, kernel
from perpend.parallel import map_blocks, spans

Reals = NDArray[Any]  # Floats of single or double precision.
Selection = Ints | slice
Outcome = TypeVar("Outcome")

# Cells in a block of work: half a megabyte, which stays in a core's own cache.
BLOCK_CELLS = 2**16


class Source(ABC):
    """The dissimilarities δ among `count` objects. NaN is a gap."""

    count: int

    @abstractmethod
    def between(self, rows: Selection, columns: Selection) -> Floats:
        """Return δ between two selections of objects. The result must not be written to."""

    def largest(self) -> float:
        """Return a δ of the order of the largest: for a metric, at least half of it."""
        few = np.unique(np.linspace(0, self.count - 1, 4).astype(np.intp))
        return float(np.fmax.reduce(self.between(few, slice(None)), axis=None, initial=0.0))

    def each_block(self, columns: Ints, work: Callable[[slice, Floats], Outcome]) -> list[Outcome]:
        """Return `work(rows, δ)` for each block of rows, with their δ to the objects `columns`."""
        to_columns = self.towards(columns)
        blocks = spans(self.count, max(1, _block_cells(self.count) // len(columns)))
        return map_blocks(lambda rows: work(rows, to_columns(rows)), blocks, task="Placing objects")

    def towards(self, columns: Selection) -> Callable[[Selection], Floats]:
        """Return a function that gives δ from any rows to `columns`."""
        return lambda rows: self.between(rows, columns)

    def condensed(self, dtype: type, unit: float = 1.0) -> "Condensed":
        """Return all δ ÷ `unit` in a new array of `dtype`."""
        n = self.count
        check_room(n, np.dtype(dtype).itemsize)
        values: Reals = np.empty(n * (n - 1) // 2, dtype)

        def pack(tile: tuple[slice, slice]) -> None:
            rows, columns = tile
            block = np.ascontiguousarray(self.between(rows, columns))
            _pack(block, rows.start, columns.start, n, unit, values)

        map_blocks(pack, upper_tiles(n), task="Measuring pairs")
        return Condensed(values, n, unit)


def _block_cells(count: int) -> int:
    """Return a size of block whose temporary arrays stay small beside all pairs of `count`."""
    return min(max(count * count // 400, BLOCK_CELLS // 8), 4 * BLOCK_CELLS)


def upper_tiles(count: int) -> list[tuple[slice, slice]]:
    """Cover the upper triangle of a square matrix with blocks that start on its diagonal."""
    height = 64
    width = min(_block_cells(count), BLOCK_CELLS) // height
    return [
        (rows, slice(start, min(start + width, count)))
        for rows in spans(count, height)
        for start in range(rows.start, count, width)
    ]


@dataclass
class Rows(Source):
    """What `distance` gives between any two blocks of the rows of `values`."""

    values: Floats
    distance: Callable[[Floats, Floats], Floats]

    def __post_init__(self) -> None:
        self.count = len(self.values)

    def between(self, rows: Selection, columns: Selection) -> Floats:
        return self.distance(self.values[rows], self.values[columns])


@dataclass
class Euclidean(Source):
    """The distances among the rows of `values`, (n, p), which should be roughly centred."""

    values: Floats

    def __post_init__(self) -> None:
        self.count = len(self.values)
        self._squares = squared_lengths(self.values)

    def between(self, rows: Selection, columns: Selection) -> Floats:
        return self.towards(columns)(rows)

    def towards(self, columns: Selection) -> Callable[[Selection], Floats]:
        values, squares = self.values, self._squares
        those, their_squares = values[columns], squares[columns]
        return lambda rows: distances_by_lengths(values[rows], those, squares[rows], their_squares)


@dataclass
class Square(Source):
    """A symmetric matrix, of which the upper triangle is read."""

    values: Floats

    def __post_init__(self) -> None:
        self.count = len(self.values)

    def between(self, rows: Selection, columns: Selection) -> Floats:
        if isinstance(rows, slice) or isinstance(columns, slice):
            return np.asarray(self.values[rows, columns], dtype=float)
        return np.asarray(self.values[np.ix_(rows, columns)], dtype=float)


@dataclass
class Condensed(Source):
    """δ ÷ `unit` for the pairs i < j in SciPy's order: (0, 1), (0, 2), ..., (1, 2), ..."""

    values: Reals
    count: int
    unit: float = 1.0

    def largest(self) -> float:
        if self.unit != 1:  # Packed by this very measure.
            return self.unit
        return float(np.fmax.reduce(self.values, initial=0.0))

    def condensed(self, dtype: type, unit: float = 1.0) -> "Condensed":
        """Return all δ ÷ `unit` in `dtype`, in a new array only if they differ from these."""
        if self.values.dtype == dtype and unit == self.unit:
            return self
        values = np.multiply(self.values, self.unit / unit, out=np.empty(len(self.values), dtype))
        return Condensed(values, self.count, unit)

    def between(self, rows: Selection, columns: Selection) -> Floats:
        these, those = positions(rows, self.count), positions(columns, self.count)
        block = np.empty((len(these), len(those)))
        _gather(self.values, self.count, these, those, block)
        block *= self.unit
        return block

    def ends(self, places: Ints) -> tuple[Ints, Ints]:
        """Return i and j of the pairs at `places`, which ascend."""
        rows = np.arange(self.count)
        starts = rows * (2 * self.count - rows - 1) // 2
        counts = np.diff(np.searchsorted(places, starts), append=len(places))
        second = np.repeat(rows + 1 - starts, counts)
        second += places
        return np.repeat(rows, counts), second


@dataclass
class Subset(Source):
    """Some `members` of another source."""

    whole: Source
    members: Ints

    def __post_init__(self) -> None:
        self.count = len(self.members)

    def between(self, rows: Selection, columns: Selection) -> Floats:
        return self.whole.between(self.members[rows], self.members[columns])


def nearest_in(delta: Floats) -> Ints:
    """Return the column of each row's least δ, passing over gaps."""
    # As bit patterns, floats from +0 up keep their order, and every NaN comes after them.
    nearest: Ints = delta.view(np.uint64).argmin(axis=1)
    return nearest


def positions(selection: Selection, count: int) -> Ints:
    """Return a selection as a list of objects."""
    if isinstance(selection, slice):
        return np.arange(*selection.indices(count))
    return np.ascontiguousarray(selection, dtype=np.intp)


def products(masses: Floats) -> Reals:
    """Return mᵢ·mⱼ for the pairs i < j."""
    return Rows(masses, np.outer).condensed(np.float32).values


@inline_kernel
def row_start(i: int, n: int) -> int:
    """Return the place of the pair (i, i + 1) in condensed order."""
    return i * (2 * n - i - 1) // 2


@kernel
def _pack(block: Floats, top: int, left: int, n: int, unit: float, values: Reals) -> None:
    factor = 1 / unit
    for row in range(len(block)):
        i = top + row
        first = max(left, i + 1)
        cells = block[row, first - left :]
        target = values[row_start(i, n) + first - i - 1 :]
        for j in range(len(cells)):
            target[j] = cells[j] * factor


@kernel
def _gather(values: Reals, n: int, rows: Ints, columns: Ints, block: Floats) -> None:
    for a in range(len(rows)):
        for b in range(len(columns)):
            i, j = min(rows[a], columns[b]), max(rows[a], columns[b])
            block[a, b] = values[row_start(i, n) + j - i - 1] if i < j else 0.0
