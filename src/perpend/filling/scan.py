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
    WEIGHT,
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
    """The donors `members`, as `tiles` (⌈m / 64⌉, p, 64)."""

    members: Ints
    tiles: Singles


def lay_out(donors: Floats, pool: Ints, weights: Floats) -> Scan:
    """Prepare `donors[pool]` for scanning."""
    members = np.sort(pool)  # Then tied donors are met in order, and are quick to sort.
    return Scan(members, rough_tiles(donors, members, weights))


@kernel
def search_all(search: Search, order: Ints, starts: Ints, scan: Scan) -> None:
    """Find donors for the runs of identical rows `order[starts[r] : starts[r + 1]]`."""
    members, tiles = scan
    runs, stretch = len(starts) - 1, 1 + _STRETCH_CELLS // (WIDTH * tiles.shape[1])
    squares = np.empty((_ROWS, len(tiles), WIDTH), np.float32)
    kept = np.empty(len(members), np.intp)
    for first in range(0, runs, _ROWS):
        batch = range(first, min(first + _ROWS, runs))
        for start in range(0, len(tiles), stretch):
            for r in batch:
                shortlist = open_list(search, order[starts[r]])
                _measure(shortlist, search.share, tiles, start, stretch, squares, r - first)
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
    shortlist: Shortlist,
    share: float,
    tiles: Singles,
    start: int,
    stretch: int,
    squares: Singles,
    slot: int,
) -> None:
    """Write the rough squares to a stretch of tiles; NaN where a donor shares too little."""
    columns, terms, wanted = shortlist.columns, shortlist.terms, shortlist.wanted
    enough = wanted * share * (1 - ROUGHNESS * (len(columns) + 4))
    for t in range(start, min(start + stretch, len(tiles))):
        total = shared = copies(0)
        for c in range(len(columns)):
            cells = load(tiles, t, columns[c])
            added = plus_term(total, terms[c, VALUE] - cells, terms[c, CAP])
            total = if_at_most(cells, cells, added, total)  # Only a gap is not at most itself.
            shared = if_at_most(cells, cells, shared + terms[c, WEIGHT], shared)
        if wanted:
            total = if_at_most(enough, shared, total * wanted / shared, np.nan)
        store(squares, slot, t, total)
