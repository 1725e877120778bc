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
from perpend.filling.shortlist import (
    CAP,
    VALUE,
    ZERO,
    Search,
    choose,
    offer_near,
    open_list,
    plus_term,
    rough_tiles,
)
from perpend.kernels import kernel
from perpend.parallel import map_blocks, spans

_DEEPEST = 8  # 64⁸ leaves are more than any memory holds.
_SMALL_PART = 1 << 15
_WORTH_SORTING = 1000  # For fewer cells than this, visiting every leaf is quicker than sorting.
_SAMPLE = 128  # Rows from which the widest column of a part is judged.


class Tree(NamedTuple):
    """Nodes, the root first, and leaves. Empty places hold NaN, which is never near.

    The children of node b are numbered from `first_child[b]` up to `first_child[b + 1]`, where
    numbers past the last node count leaves. Their boxes run from `low[b]` to `high[b]` (p, 64).
    A leaf holds the next 64 of the donors `members`, as `tiles[leaf]` (p, 64).
    """

    first_child: Ints
    low: Singles
    high: Singles
    members: Ints
    tiles: Singles


def grow(donors: Floats, pool: Ints, metric: Metric, searches: int) -> Tree:
    """Build the tree over `donors[pool]`, for so many `searches`."""
    members = pool.copy()
    if searches * donors.shape[1] > _WORTH_SORTING:
        _halve(donors, members, metric)
    tiles = rough_tiles(donors, members, metric.weights)
    levels = [(tiles, tiles)]
    while len(levels) == 1 or len(levels[0][0]) > 1:
        low, high = np.fmin.reduce(levels[0][0], axis=2), np.fmax.reduce(levels[0][1], axis=2)
        levels.insert(0, (as_tiles(low, WIDTH), as_tiles(high, WIDTH)))
    lows, highs = zip(*levels[:-1], strict=True)
    sizes = [len(low) for low, _ in levels]
    children = [np.minimum(WIDTH, size - np.arange(0, size, WIDTH)) for size in sizes[1:]]
    first_child = np.cumsum(np.concatenate([[1], *children]))
    return Tree(first_child, aligned(lows), aligned(highs), members, tiles)


def _halve(donors: Floats, members: Ints, metric: Metric) -> None:
    """Reorder `members` so that each run of 64 · 2ⁱ is one cell of a k-d tree.

    All whole parts of a size are halved at once, and then the shorter part at the end. Once parts
    are small enough for the cache, each is finished by itself.
    """
    half = WIDTH << ((len(members) - 1) // WIDTH).bit_length()
    while (half := half // 2) >= WIDTH:
        whole = len(members) - len(members) % (2 * half)
        for parts in (members[:whole].reshape(-1, 2 * half), members[None, whole:]):
            if parts.size > half:
                widest = _widest_columns(donors, parts, metric)
                keys = np.fmin(donors[parts, widest[:, None]], np.inf)  # Gaps go last.
                parts[:] = np.take_along_axis(parts, np.argpartition(keys, half, axis=1), axis=1)
        if half == _SMALL_PART:
            map_blocks(lambda s: _halve(donors, members[s], metric), spans(len(members), half))
            return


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
        node = ZERO
        while node < len(low):
            boxes = _box_squares(shortlist.columns, shortlist.terms, low, high, node)
            near = places_at_most(boxes, least(boxes))
            node = first_child[node] + (first_place(near) if near else 0)
        homes[i] = node - len(low)
    return homes


@kernel
def search_tree(search: Search, order: Ints, starts: Ints, tree: Tree) -> None:
    """Find donors for the runs of identical rows `order[starts[r] : starts[r + 1]]`."""
    waiting, path = np.empty((1, _DEEPEST, WIDTH), np.float32), np.empty(_DEEPEST, np.intp)
    kept = np.empty(len(tree.members), np.intp)
    for r in range(len(starts) - 1):
        shortlist = open_list(search, order[starts[r]])
        columns, terms = shortlist.columns, shortlist.terms
        count, limit, depth = ZERO, np.float32(np.inf), ZERO
        path[0] = 0
        store(waiting, 0, 0, _box_squares(columns, terms, tree.low, tree.high, depth))
        while True:
            leaf, squares, depth = _next_leaf(columns, terms, tree, waiting, path, depth, limit)
            if depth < 0:
                break
            count, limit = offer_near(
                search, shortlist, squares, tree.members, leaf, kept, count, limit
            )
        choose(search, shortlist, kept[:count], order[starts[r] : starts[r + 1]])


@kernel
def _next_leaf(
    columns: Ints,
    terms: Singles,
    tree: Tree,
    waiting: Singles,
    path: Ints,
    depth: int,
    limit: np.float32,
) -> tuple[int, Any, int]:
    """Walk on, nearest box first, to a leaf that has a donor within `limit`.

    `path[: depth + 1]` are the nodes from the root, and `waiting` the squares to their boxes that
    are not yet visited. Return the leaf, its squares and the depth, which is −1 at the end.
    """
    while depth >= 0:
        boxes = load(waiting, 0, depth)
        first, end = tree.first_child[path[depth]], tree.first_child[path[depth] + 1]
        # The mask matters to a row that is matched on no column: even empty places are near it.
        near = places_at_most(boxes, limit) & ~(-2 << (end - first - 1))
        child = first_place(places_at_most(boxes, least(boxes))) if near else 0
        if near and first < len(tree.low):
            waiting[0, depth, child] = np.nan
            depth += 1
            path[depth] = first + child
            store(waiting, 0, depth, _box_squares(columns, terms, tree.low, tree.high, path[depth]))
            continue
        while near:  # Leaves after the nearest come as they are stored, which is quicker.
            waiting[0, depth, child] = np.nan
            leaf = first + child - len(tree.low)
            squares = _leaf_squares(columns, terms, tree.tiles, leaf)
            if places_at_most(squares, limit):
                return leaf, squares, depth
            near &= ~(1 << child)
            child = first_place(near) if near else 0
        depth -= 1
    return 0, copies(0), depth


@kernel
def _box_squares(columns: Ints, terms: Singles, low: Singles, high: Singles, node: int) -> Any:
    """Return the squares to a node's boxes; NaN where a box lacks one of the row's columns."""
    squares = copies(0)
    for c in range(len(columns)):
        value = terms[c, VALUE]
        start, end = load(low, node, columns[c]), load(high, node, columns[c])
        nearest = if_below(start, value, value, start)
        squares = plus_term(squares, value - if_below(end, nearest, end, nearest), terms[c, CAP])
    return squares


@kernel
def _leaf_squares(columns: Ints, terms: Singles, tiles: Singles, leaf: int) -> Any:
    """Return the squares to a leaf's donors; NaN where one lacks one of the row's columns."""
    squares = copies(0)
    for c in range(len(columns)):
        squares = plus_term(squares, terms[c, VALUE] - load(tiles, leaf, columns[c]), terms[c, CAP])
    return squares
