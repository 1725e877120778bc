"""A k-d tree over donors, for the rules under which a donor has every column of the row.

A box spans the present values of the donors below it. A row skips its own gaps, so its distance
to a box is at most its distance to any suitable donor inside: the search is exact. Six levels of
halving make one node, whose 64 boxes are measured at once by vector instructions, as are the 64
donors of a leaf.
"""

from typing import Any, NamedTuple

import numpy as np

from perpend.arrays import Floats, Ints, Singles
from perpend.dissimilarity.mixed import Metric, as_tiles
from perpend.filling.lanes import (
    WIDTH,
    aligned,
    copies,
    first_place,
    if_below,
    least,
    load,
    places_at_most,
    store,
)
from perpend.filling.shortlist import Search, choose, offer_near, open_list, rough_tiles
from perpend.kernels import kernel
from perpend.parallel import spans

_DEEPEST = 8  # 64⁸ leaves are more than any memory holds.
_SAMPLE = 128  # Rows from which the widest column of a part is judged.


class Tree(NamedTuple):
    """Nodes, the root first, and leaves. Empty places hold NaN, which is never near.

    The boxes of node b's children run from `low[b]` to `high[b]` (p, 64). Its child k is node
    `first_child[b] + k`, where numbers past the last node count leaves. A leaf holds the donors
    `members[leaf]` as `tiles[leaf]` (p, 64).
    """

    first_child: Ints
    low: Singles
    high: Singles
    members: Ints
    tiles: Singles


def grow(donors: Floats, pool: Ints, metric: Metric) -> Tree:
    """Build the tree over `donors[pool]`."""
    members = pool[spatial_order(donors, pool, metric)]
    tiles = rough_tiles(donors, members)
    levels = [(tiles, tiles)]
    while len(levels) == 1 or len(levels[0][0]) > 1:
        low, high = np.fmin.reduce(levels[0][0], axis=2), np.fmax.reduce(levels[0][1], axis=2)
        levels.insert(0, (as_tiles(low, WIDTH), as_tiles(high, WIDTH)))
    lows, highs = zip(*levels[:-1], strict=True)
    ends = np.cumsum([len(level) for level in lows])
    first_child = [end + WIDTH * np.arange(len(each)) for end, each in zip(ends, lows, strict=True)]
    return Tree(np.concatenate(first_child), aligned(lows), aligned(highs), members, tiles)


def spatial_order(values: Floats, rows: Ints, metric: Metric) -> Ints:
    """Return the order of `rows` in which each run of 64 · 2ⁱ is one cell of a k-d tree.

    All whole parts of a size are halved at once, and then the shorter part at the end.
    """
    order = np.arange(len(rows))
    half = WIDTH << ((len(rows) - 1) // WIDTH).bit_length()
    while (half := half // 2) >= WIDTH:
        whole = len(rows) - len(rows) % (2 * half)
        for parts in (order[:whole].reshape(-1, 2 * half), order[None, whole:]):
            if parts.size > half:
                members = rows[parts]
                widest = _widest_columns(values, members, metric)
                keys = np.fmin(values[members, widest[:, None]], np.inf)  # Gaps go last.
                parts[:] = np.take_along_axis(parts, np.argpartition(keys, half, axis=1), axis=1)
    return order


def _widest_columns(values: Floats, members: Ints, metric: Metric) -> Ints:
    """Return, for each part, the column that adds most to the distances within a sample."""
    sample = members[:, :: max(1, members.shape[1] // _SAMPLE)]
    widest = np.empty(len(members), np.intp)
    for parts in spans(len(members), 64):
        rows = values[sample[parts]]
        squares = np.minimum((rows - np.roll(rows, rows.shape[1] // 2, axis=1)) ** 2, metric.caps)
        widest[parts] = (np.einsum("nij->nj", np.fmax(squares, 0.0)) * metric.weights).argmax(1)
    return widest


@kernel
def home_leaves(search: Search, rows: Ints, tree: Tree) -> Ints:
    """Return a leaf near each of `rows`, found by always entering the nearest box."""
    first_child, low, high, _, _ = tree
    homes = np.empty(len(rows), np.intp)
    for i in range(len(rows)):
        shortlist = open_list(search, rows[i])
        node = np.intp(0)
        while node < len(first_child):
            boxes = _box_squares(shortlist.columns, shortlist.terms, low, high, node)
            near = places_at_most(boxes, least(boxes))
            node = first_child[node] + (first_place(near) if near else 0)
        homes[i] = node - len(first_child)
    return homes


@kernel
def search_tree(search: Search, order: Ints, starts: Ints, tree: Tree) -> None:
    """Find donors for the runs of identical rows `order[starts[r] : starts[r + 1]]`."""
    first_child, low, high, members, tiles = tree
    # The squares to the boxes not yet visited, for each node on the path from the root.
    waiting, path = np.empty((1, _DEEPEST, WIDTH), np.float32), np.empty(_DEEPEST, np.intp)
    kept = np.empty(len(members), np.intp)
    for r in range(len(starts) - 1):
        shortlist = open_list(search, order[starts[r]])
        columns, terms = shortlist.columns, shortlist.terms
        count, limit, depth, node = 0, np.float32(np.inf), -1, np.intp(0)
        while True:
            leaf = node - len(first_child)
            if leaf < 0:
                depth += 1
                path[depth] = node
                store(waiting, 0, depth, _box_squares(columns, terms, low, high, node))
            elif leaf < len(tiles):
                squares = _leaf_squares(columns, terms, tiles, leaf)
                if places_at_most(squares, limit):
                    count, limit = offer_near(
                        search, shortlist, squares, members, leaf, kept, count, limit
                    )
            while depth >= 0 and not places_at_most(load(waiting, 0, depth), limit):
                depth -= 1
            if depth < 0:
                break
            boxes = load(waiting, 0, depth)
            child = first_place(places_at_most(boxes, least(boxes)))
            waiting[0, depth, child] = np.nan
            node = first_child[path[depth]] + child
        choose(search, shortlist, kept[:count], order[starts[r] : starts[r + 1]])


@kernel
def _box_squares(columns: Ints, terms: Singles, low: Singles, high: Singles, node: int) -> Any:
    """Return the squares to a node's boxes; NaN where a box lacks one of the row's columns."""
    squares = copies(0)
    for c in range(len(columns)):
        value, weight, cap = terms[c, 0], terms[c, 1], terms[c, 2]
        start, end = load(low, node, columns[c]), load(high, node, columns[c])
        nearest = if_below(start, value, if_below(value, end, value, end), start)
        square = (value - nearest) * (value - nearest)
        squares = squares + weight * if_below(cap, square, cap, square)
    return squares


@kernel
def _leaf_squares(columns: Ints, terms: Singles, tiles: Singles, leaf: int) -> Any:
    """Return the squares to a leaf's donors; NaN where one lacks one of the row's columns."""
    squares = copies(0)
    for c in range(len(columns)):
        value, weight, cap = terms[c, 0], terms[c, 1], terms[c, 2]
        difference = value - load(tiles, leaf, columns[c])
        square = difference * difference
        squares = squares + weight * if_below(cap, square, cap, square)
    return squares
