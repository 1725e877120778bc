"""Where a fit's rows come from: any source that can fold a function over its blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from perpend.arrays import Floats, Ints
from perpend.errors import InputError
from perpend.kernels import kernel
from perpend.linear.moments import PLAIN, Block, Moments, Origin, Precision, summarise
from perpend.parallel import map_blocks, spans
from perpend.regression.direct import summarise_columns

Outcome = TypeVar("Outcome")

# A block of 2 MB stays in cache between its steps, and is long enough to hide Python's share.
_BLOCK_CELLS = 250_000
_LEAST_BLOCK_ROWS = 1000
_SAMPLE_ROWS = 500
# BLAS is slow at the cross-product of so few columns.
_NARROW = 24
# Block summaries have p² cells. This many cells of them may wait to be merged.
_WAITING_CELLS = 16_000_000


class ChangedDataError(InputError):
    """The caller's data is no longer what was fitted."""


class Rows(Protocol):
    """Rows without gaps and with positive weights. Functions passed to `fold` can be pickled."""

    @property
    def count(self) -> int:
        """The number of rows. An estimate will do: it only chooses the precision to try first."""

    def sample(self) -> Block:
        """Return a few rows, from which the origin is chosen."""

    def fold(
        self, work: Callable[[Block], Outcome], merge: Callable[[Outcome, Outcome], Outcome]
    ) -> Outcome:
        """Return `work` of every block, merged in the order of the rows."""

    def moments(self, origin: Origin, precision: Precision) -> Moments:
        """Return the merged cross-product of all blocks."""


@dataclass(frozen=True)
class HeldRows:
    """Rows in memory. `load` gives a new (width, m) array of the values of a slice of rows.

    With `checksums`, the rows are still the caller's. Each block's checksum is recorded when it
    is first loaded, and a later load that differs is refused.
    """

    load: Callable[[slice], Floats]
    count: int
    width: int
    weights: Floats | None
    checksums: dict[int, int] | None = field(default=None)

    def sample(self) -> Block:
        """Return rows spread evenly through the data."""
        span = slice(0, self.count, max(1, self.count // _SAMPLE_ROWS))
        return Block(self.load(span), None, span)

    def fold(
        self, work: Callable[[Block], Outcome], merge: Callable[[Outcome, Outcome], Outcome]
    ) -> Outcome:
        """Return `work` of every block, merged in the order of the rows."""
        return reduce(merge, self.each(work))

    def moments(self, origin: Origin, precision: Precision) -> Moments:
        """Return the merged cross-product of all blocks."""

        def work(block: Block) -> Moments:
            if precision is PLAIN and self.width <= _NARROW:
                return summarise_columns(list(block.values[1:]), origin, block.weights)
            return summarise(block, origin, precision)

        return self.fold(work, Moments.merge)

    def each(self, work: Callable[[Block], Outcome]) -> Iterator[Outcome]:
        """Yield `work` of every block in order, computed on the thread pool."""
        if self.count <= self._size:
            yield work(self._block(slice(0, self.count)))
            return
        blocks = spans(self.count, self._size)
        for wave in spans(len(blocks), max(2, _WAITING_CELLS // self.width**2)):
            yield from map_blocks(
                lambda span: work(self._block(span)), blocks[wave], task="Fitting"
            )

    def blocks(self) -> Iterator[Block]:
        """Yield the blocks in order, on this thread."""
        return map(self._block, spans(self.count, self._size))

    def gather(self, work: Callable[[Block], Floats], lines: int) -> Floats:
        """Return the (lines, n) array that holds `work` of each block at the block's rows."""
        whole = np.empty((lines, self.count))
        self.visit(lambda block: np.copyto(whole[:, block.span], work(block)))
        return whole

    def visit(self, work: Callable[[Block], object] = id) -> None:
        """Run `work` on every block. On its own, this checks that the rows are unchanged."""
        for _ in self.each(work):
            pass

    def reweighted(self, factors: Floats) -> "HeldRows":
        """Return the same rows with their weights multiplied by `factors`."""
        return replace(self, weights=factors if self.weights is None else factors * self.weights)

    @property
    def _size(self) -> int:
        """An odd number of cache lines to a column keeps columns from sharing cache sets."""
        return max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // self.width) // 16 * 16 + 8

    def _block(self, span: slice) -> Block:
        values = self.load(span)
        if self.checksums is not None:
            found = _checksum(values.reshape(-1).view(np.uint64))
            if self.checksums.setdefault(span.start, found) != found:
                raise ChangedDataError(
                    "The data was changed after it was fitted, so results for its rows can no "
                    "longer be computed. Fit again, or fit a copy."
                )
        return Block(values, None if self.weights is None else self.weights[span], span)


@kernel
def _checksum(bits: NDArray[np.uint64]) -> int:
    """Return a sum, modulo 2⁶⁴, that depends on every bit and on its position."""
    total = np.uint64(0)
    for i in range(len(bits)):
        total += (bits[i] ^ (bits[i] >> np.uint64(32))) * np.uint64(2 * i + 1)
    return int(total)


@dataclass(frozen=True)
class Matrix:
    """Loads blocks from an (n, k) array of any numeric type, at the rows `used` or at all."""

    x: NDArray[np.generic]
    y: Floats
    used: Ints | None = None

    def __call__(self, span: slice) -> Floats:
        rows = span if self.used is None else self.used[span]
        x = self.x[rows]
        values = np.empty((x.shape[1] + 2, len(x)))
        values[0], values[-1] = 1.0, self.y[rows]
        if x.size > _BLOCK_CELLS // 4 and x.flags.c_contiguous:
            _transpose(np.asarray(x, dtype=np.float64), values[1:-1])
        else:
            values[1:-1] = x.T
        return values


@kernel
def _transpose(x: Floats, out: Floats) -> None:
    """Copy xᵀ eight rows at a time, so that each cache line is written once."""
    whole = len(x) // 8 * 8
    for start in range(0, whole, 8):
        for j in range(x.shape[1]):
            for i in range(8):
                out[j, np.uintp(start + i)] = x[np.uintp(start + i), j]
    for i in range(whole, len(x)):
        for j in range(x.shape[1]):
            out[j, i] = x[i, j]
