"""The nearest donors of one row: collected as a search meets them, then one chosen for each gap.

A search measures roughly, in float32, and offers every donor within a limit that allows for that
rounding. Offered donors are measured exactly. The choice depends only on exact distances and on
the donors' positions, not on the order in which they were met.
"""

from typing import Any, NamedTuple

import numpy as np

from perpend.arrays import Bools, Floats, Ints, Singles
from perpend.dissimilarity.mixed import as_tiles, shared_squares
from perpend.filling.lanes import WIDTH, aligned, first_place, if_below, least, places_at_most
from perpend.kernels import inline_kernel, kernel
from perpend.parallel import map_blocks, spans

# Distances that differ by less than TIE · (1 + distance) are equal. Scaling rounds values, so
# without this margin 2 would be nearer to 1 than to 3 in one unit, and nearer to 3 in another.
TIE = 1e-11
# How far two sums of the same weights may differ by rounding.
_WEIGHT_ROUNDING = 1e-12
# Twice the relative rounding of float32, and a number whose square it holds with room to add.
ROUGHNESS = 2.0**-23
_LARGEST = 1e15

VALUE, CAP = range(2)
# Given a literal 0, Numba would compile the kernel that receives it a second time.
ZERO: Any = np.intp(0)


class Search(NamedTuple):
    """What is looked for, and where the answers go.

    `donors` (m, p) and `rows` (n, p) are scaled tables. A donor must have `share` of the weight
    of a row's columns. Row i's gaps in the `fillable` columns are the cells from `first_cell[i]`
    on; their `donor` and `distance` are written. `luck[i]`, in [0, 1), settles row i's ties.
    """

    donors: Floats
    rows: Floats
    weights: Floats
    caps: Floats
    fillable: Bools
    share: float
    neighbours: int
    luck: Floats
    first_cell: Ints
    donor: Ints
    distance: Floats


class Shortlist(NamedTuple):
    """The state of one row's search.

    `terms` (columns, 2) has value · √weight and cap · weight for each of the `columns` on which the
    row is matched, and `wanted` is their weight. `unwanted` is that of the columns it is `lacking`.
    `best` (gaps, neighbours) holds the least distances so far. `slack` bounds what rounding values
    to float32 does to a distance.
    """

    row: int
    columns: Ints
    terms: Singles
    wanted: float
    lacking: Ints
    unwanted: float
    slack: float
    gaps: Ints
    best: Floats


def rough_tiles(donors: Floats, members: Ints, weights: Floats) -> Singles:
    """Return `donors[members]` · √weights in float32, as tiles (⌈m / 64⌉, p, 64)."""

    def tiles(part: slice) -> Singles:
        return as_tiles((donors[members[part]] * np.sqrt(weights)).astype(np.float32), WIDTH)

    return aligned(map_blocks(tiles, spans(len(members), WIDTH**2)))


@kernel
def plus_term(squares: Any, difference: Any, cap: np.float32) -> Any:
    """Return rough `squares` with one more column in them. NaN stays NaN."""
    if cap == np.inf:
        return squares + difference * difference
    return squares + if_below(cap, difference * difference, cap, difference * difference)


@kernel
def open_list(search: Search, row: int) -> Shortlist:
    """Start the search for the gaps of `row`."""
    p = len(search.weights)
    columns, gaps, terms = np.empty(p, np.intp), np.empty(p, np.intp), np.empty((p, 2), np.float32)
    matched, open_gaps, lacking, wanted, unwanted, length = 0, 0, p, 0.0, 0.0, 0.0
    for j in range(p):
        value, weight = search.rows[row, j], search.weights[j]
        if np.isnan(value):
            gaps[open_gaps] = j
            open_gaps += search.fillable[j]
            lacking -= 1
            columns[lacking] = j
            unwanted += weight
        elif weight:
            value = min(max(value * np.sqrt(weight), -_LARGEST), _LARGEST)  # Can only shorten.
            columns[matched] = j
            terms[matched, VALUE] = value
            terms[matched, CAP] = weight * search.caps[j]
            matched += 1
            wanted += weight
            length += value * value
    slack = 2 * ROUGHNESS * np.sqrt(length)
    best = np.full((open_gaps, search.neighbours), np.inf)
    return Shortlist(
        row,
        columns[:matched],
        terms,
        wanted,
        columns[lacking:],
        unwanted,
        slack,
        gaps[:open_gaps],
        best,
    )


@kernel
def offer_near(
    search: Search,
    shortlist: Shortlist,
    squares: Any,
    members: Ints,
    tile: int,
    kept: Ints,
    count: int,
    limit: np.float32,
) -> tuple[int, np.float32]:
    """Offer those donors of a tile whose rough `squares` are within `limit`.

    Those worth keeping are added to `kept[:count]`. Return the new count and limit.
    """
    untried, near = -1, places_at_most(squares, least(squares))  # The nearest goes first.
    while near:
        place = first_place(near)
        if tile * WIDTH + place >= len(members):
            break
        kept[count] = members[tile * WIDTH + place]
        keep, limit = _offer(search, shortlist, kept[count])
        count += keep
        untried &= ~(1 << place)
        near = untried & places_at_most(squares, limit)
    return count, limit


@inline_kernel
def _distance(search: Search, shortlist: Shortlist, donor: int) -> float:
    """Return the exact distance, or NaN for a donor that shares too little."""
    total, shared = shared_squares(
        search.rows, shortlist.row, search.donors, donor, search.weights, search.caps
    )
    if shared < shortlist.wanted * (search.share - _WEIGHT_ROUNDING):
        return np.nan
    return np.sqrt(total * shortlist.wanted / shared) if shortlist.wanted else 0.0


@inline_kernel
def _reach(distance: float) -> float:
    """Return a bound on the distances that tie with `distance`."""
    return distance + 2 * TIE * (1 + distance)


@kernel
def _offer(search: Search, shortlist: Shortlist, donor: int) -> tuple[int, np.float32]:
    """Measure `donor`, and rank it for each gap that it can fill.

    Return 1 if it is worth keeping, else 0, and the rough square beyond which no donor is.
    """
    distance = _distance(search, shortlist, donor)
    best, last = shortlist.best, search.neighbours - 1
    keep, worst = 0, 0.0
    for g, column in enumerate(shortlist.gaps):
        if distance <= _reach(best[g, last]) and not np.isnan(search.donors[donor, column]):
            keep = 1
            carried = distance
            for rank in range(last + 1):
                if carried < best[g, rank]:
                    carried, best[g, rank] = best[g, rank], carried
        worst = max(worst, best[g, last])
    limit = _reach(worst) * (1 + ROUGHNESS * (len(search.weights) + 4)) + shortlist.slack
    return keep, np.float32(limit * limit)


@kernel
def choose(search: Search, shortlist: Shortlist, kept: Ints, alike: Ints) -> None:
    """Give each gap of the identical rows `alike` one of its k nearest donors among `kept`.

    Each donor nearer than the k-th has chance 1/k, and those tied with it share the rest evenly.
    """
    _sort(kept)
    distances = np.empty(len(kept))
    for c in range(len(kept)):
        distances[c] = _distance(search, shortlist, kept[c])

    ranked = np.empty(len(kept), np.intp)  # The nearer from the front, the tied from the back.
    for g, column in enumerate(shortlist.gaps):
        k = search.neighbours
        while k and shortlist.best[g, k - 1] == np.inf:
            k -= 1
        cut = shortlist.best[g, k - 1]
        nearer = tied = 0
        for c in range(len(kept) if k else 0):
            if np.isnan(search.donors[kept[c], column]):
                continue
            if abs(distances[c] - cut) <= TIE * (1 + cut):
                tied += 1
                ranked[-tied] = c
            elif distances[c] < cut:
                ranked[nearer] = c
                nearer += 1
        for row in alike[: len(alike) if tied else 0]:
            spot = search.luck[row] * k
            if spot < nearer:
                c = ranked[int(spot)]
            else:
                c = ranked[-1 - min(int((spot - nearer) / (k - nearer) * tied), tied - 1)]
            search.donor[search.first_cell[row] + g] = kept[c]
            search.distance[search.first_cell[row] + g] = distances[c]


@inline_kernel
def _sort(items: Ints) -> None:
    """Shell's sort: lists are mostly short, and Numba's own takes seconds to compile."""
    stride = len(items)
    while stride > 1:
        stride = max(1, (stride * 5 - 1) // 11)
        for i in range(stride, len(items)):
            item, place = items[i], i
            while place >= stride and items[place - stride] > item:
                items[place] = items[place - stride]
                place -= stride
            items[place] = item
