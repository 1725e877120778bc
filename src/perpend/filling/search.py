"""One pool of donors, many rows: which search to use, and how its work is cut up."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from perpend.arrays import Bools, Ints
from perpend.dissimilarity.mixed import Metric
from perpend.filling.scan import lay_out, search_all
from perpend.filling.shortlist import Search
from perpend.filling.tree import grow, home_leaves, search_tree
from perpend.kernels import kernel
from perpend.parallel import map_blocks, spans

# A block is at most this many differences, a fraction of a second even where nothing is pruned.
_BLOCK_TERMS = 1 << 32
_BLOCK_ROWS = 1024
_CACHE = 1 << 20  # Bytes that stay near a core.


def search_pool(search: Search, rows: Ints, pool: Ints) -> None:
    """Find donors among `search.donors[pool]` for `search.rows[rows]`.

    Identical rows share one search, which keeps tables of a few answers from costing
    rows × ties.
    """
    bits = search.rows.view(np.uint64)
    keys = fingerprints(bits, rows)
    work: Callable[[Search, Ints, Ints], None]
    if search.share == 1:
        tree = grow(search.donors, pool, Metric(search.weights, search.caps), len(rows))
        work = partial(search_tree, tree=tree)
        if tree.tiles.nbytes > _CACHE:  # Then let neighbours follow each other, to share leaves.
            parts = spans(len(rows), 4 * _BLOCK_ROWS)
            homes = map_blocks(lambda part: home_leaves(search, rows[part], tree), parts)
            keys = np.concatenate(homes).astype(np.uint64) << np.uint64(36) | keys >> np.uint64(28)
    else:
        work = partial(search_all, scan=lay_out(search.donors, pool, search.weights))
    order = rows[np.argsort(keys)]
    starts = np.flatnonzero(_run_bounds(bits, order))
    size = min(_BLOCK_ROWS, 64 + len(starts) // 64, 1 + _BLOCK_TERMS // (len(pool) * bits.shape[1]))
    blocks = spans(len(starts) - 1, size)
    map_blocks(
        lambda runs: work(search, order, starts[runs.start : runs.stop + 1]),
        blocks,
        task="Finding donors" if len(blocks) > 1 else None,
    )


@kernel
def fingerprints(bits: NDArray[np.uint64], rows: Ints) -> NDArray[np.uint64]:
    """Return numbers that are equal for identical rows, and seldom for others."""
    prints = np.empty(len(rows), np.uint64)
    for i in range(len(rows)):
        mixed = np.uint64(0)
        for j in range(bits.shape[1]):
            mixed ^= bits[rows[i], j]
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        prints[i] = mixed
    return prints


@kernel
def _run_bounds(bits: NDArray[np.uint64], order: Ints) -> Bools:
    """Mark each row in `order` that differs from the one before it, and both ends."""
    bounds = np.empty(len(order) + 1, np.bool_)
    bounds[0] = bounds[-1] = True
    for i in range(1, len(order)):
        j = 0
        while j < bits.shape[1] and bits[order[i], j] == bits[order[i - 1], j]:
            j += 1
        bounds[i] = j < bits.shape[1]
    return bounds
