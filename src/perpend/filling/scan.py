"""A search through all donors, for the rule under which a donor may lack some of a row's columns.

No box bounds such a distance: a donor that lacks the column in which it differs is near.
"""

from typing import NamedTuple

import numpy as np

from perpend.arrays import Floats, Ints, Singles
from perpend.filling.lanes import WIDTH, copies, if_at_most, least, load, places_at_most, store
from perpend.filling.shortlist import (
    CAP,
    ROUGHNESS,
    VALUE,
    ZERO,
    Search,
    Shortlist,
    choose,
    offer_near,
    open_list,
    plus_term,
    rough_tiles,
)
from perpend.kernels import inline_kernel, kernel

_ROWS = 16  # Rows that use a stretch of donors while it is in the cache.
_STRETCH_CELLS = 1 << 16


class Scan(NamedTuple):
    """The donors `members`, as `tiles` (⌈m / 64⌉, p, 64).

    `held` (⌈m / 64⌉, 1, 64) is the weight of each donor's columns, raised by what float32 may
    lose when weights are taken off it.
    """

    members: Ints
    tiles: Singles
    held: Singles


def lay_out(donors: Floats, pool: Ints, weights: Floats) -> Scan:
    """Prepare `donors[pool]` for scanning."""
    members = np.sort(pool)  # Then tied donors are met in order, and are quick to sort.
    tiles = rough_tiles(donors, members, weights)
    held = np.einsum("tjk,j->tk", tiles == tiles, weights)[:, None]
    held += ROUGHNESS * (len(weights) + 4) * weights.sum()
    return Scan(members, tiles, held.astype(np.float32, order="C"))


@kernel
def search_all(search: Search, order: Ints, starts: Ints, scan: Scan) -> None:
    """Find donors for the runs of identical rows `order[starts[r] : starts[r + 1]]`."""
    members, tiles, _ = scan
    runs, stretch = len(starts) - 1, 1 + _STRETCH_CELLS // (WIDTH * tiles.shape[1])
    squares = np.empty((_ROWS, len(tiles), WIDTH), np.float32)
    kept = np.empty(len(members), np.intp)
    for first in range(0, runs, _ROWS):
        batch = range(first, min(first + _ROWS, runs))
        for start in range(0, len(tiles), stretch):
            for r in batch:
                shortlist = open_list(search, order[starts[r]])
                _measure(search, shortlist, scan, start, stretch, squares, r - first)
        for r in batch:
            shortlist = open_list(search, order[starts[r]])
            count, limit = ZERO, np.float32(np.inf)
            nearest = _nearest_tile(squares, r - first)  # It goes first, to set a tight limit.
            for step in range(len(tiles)):
                t = step - (step <= nearest) if step else nearest
                tile = load(squares, r - first, t)
                if places_at_most(tile, limit):
                    count, limit = offer_near(
                        search, shortlist, tile, members, t, kept, count, limit
                    )
            choose(search, shortlist, kept[:count], order[starts[r] : starts[r + 1]])


@inline_kernel
def _nearest_tile(squares: Singles, slot: int) -> int:
    nearest, square = 0, np.float32(np.inf)
    for t in range(squares.shape[1]):
        if places_at_most(load(squares, slot, t), square):
            nearest, square = t, least(load(squares, slot, t))
    return nearest


@kernel
def _measure(
    search: Search,
    shortlist: Shortlist,
    scan: Scan,
    start: int,
    stretch: int,
    squares: Singles,
    slot: int,
) -> None:
    """Write the rough squares to a stretch of tiles; NaN where a donor shares too little."""
    columns, terms, wanted, tiles = shortlist.columns, shortlist.terms, shortlist.wanted, scan.tiles
    enough = wanted * search.share * (1 - ROUGHNESS * (len(columns) + 4))
    # The shared weight is summed over the row's columns or, if those it lacks weigh less, is
    # what remains of the donor's without them.
    subtract = wanted > shortlist.unwanted
    counted, sign = (shortlist.lacking, -1.0) if subtract else (columns, 1.0)
    for t in range(start, min(start + stretch, len(tiles))):
        total = copies(0)
        for c in range(len(columns)):
            cells = load(tiles, t, columns[c])  # Only a gap is not at most itself.
            difference = if_at_most(cells, cells, terms[c, VALUE] - cells, 0)
            total = plus_term(total, difference, terms[c, CAP])
        shared = load(scan.held, t, 0) if subtract else copies(0)
        for j in counted:
            cells = load(tiles, t, j)
            shared = shared + if_at_most(cells, cells, sign * search.weights[j], 0)
        if wanted:
            total = if_at_most(enough, shared, total * wanted / shared, np.nan)
        store(squares, slot, t, total)
