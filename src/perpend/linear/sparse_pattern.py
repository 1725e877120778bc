"""Where the factor of a sparse symmetric matrix has its entries, found before any arithmetic.

The unknowns are put in an order that keeps L sparse. Runs of columns of L with (nearly) the same
rows form supernodes, and each is stored as one dense panel, a column after a column.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import spilu

from perpend.arrays import Bools, Ints
from perpend.errors import InputError
from perpend.kernels import kernel

# Wide enough for matrix products to run at full speed, narrow enough that plain loops will do
# inside a panel.
WIDEST_PANEL = 48
# A panel may hold this share of zeros: fewer, larger products are worth the idle arithmetic.
PADDING = 0.15
# 8 GB for the factor, and as much for its selected inverse.
MOST_ENTRIES = 1_000_000_000
# Cut a map into regions, and each borders on six others. Where it is `MOST_BORDERS`, the factor
# has tens of thousands of full columns, and merely ordering the unknowns would take minutes.
REGIONS = 2_000
MOST_BORDERS = 100
_FEWEST_CHECKED = 50_000  # Unknowns. In fewer, the regions are too small to tell.
_BUSY = 100  # An unknown with more ties, such as a base station, belongs to no region.


class Pattern(NamedTuple):
    """The layout of L. All but `order` count unknowns by their place in the elimination."""

    order: Ints  # (n,) the unknown that is eliminated at each place
    place: Ints  # (n,) the inverse of `order`
    node: Ints  # (n,) the supernode of each column
    first: Ints  # (supernodes + 1,) the first column of each supernode
    row_start: Ints  # (supernodes + 1,) where each supernode's rows begin in `rows`
    rows: Ints  # Ascending in each supernode: its own columns, then the rows below them
    panel_start: Ints  # (supernodes + 1,) where each panel begins among the values


def analyse(matrix: csr_array) -> Pattern:
    """Lay out the factor of any matrix with the stored entries of the symmetric `matrix`."""
    starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)
    _refuse_tangle(starts, columns)
    order = _minimum_degree(starts, columns)
    parent = _elimination_tree(starts, columns, order, _inverse(order))
    rank = _postorder(parent)
    moved = _inverse(rank)
    order, parent = order[moved], np.append(rank, -1)[parent[moved]]
    place = _inverse(order)

    counts = _column_counts(starts, columns, order, place, parent)
    if counts.sum() > MOST_ENTRIES:
        raise InputError(
            f"The observations tie the {len(order):,} unknowns together so densely that solving "
            f"for them needs {counts.sum():,} numbers in memory, and the limit is "
            f"{MOST_ENTRIES:,}. Check the point names, or adjust the network in parts."
        )
    first = _supernodes(parent, counts)
    widths, last = np.diff(first), first[1:] - 1
    heights = widths + counts[last]
    node = np.repeat(np.arange(len(widths)), widths)
    row_start = np.append(0, np.cumsum(heights))
    rows = np.empty(row_start[-1], np.intp)
    node_parent = np.append(node, -1)[parent[last]]
    _list_rows(starts, columns, order, place, node, node_parent, row_start[:-1].copy(), rows)
    panel_start = np.append(0, np.cumsum(widths * heights))
    return Pattern(order, place, node, first, row_start, rows, panel_start)


def _refuse_tangle(starts: Ints, columns: Ints) -> None:
    size = len(starts) - 1
    beyond_a_tree = len(columns) - 3 * size
    if size < _FEWEST_CHECKED or beyond_a_tree < MOST_BORDERS * REGIONS:
        return
    seeds = np.random.default_rng(0).choice(size, REGIONS, replace=False)
    borders = _borders(starts, columns, seeds).sum() / REGIONS
    if borders > MOST_BORDERS:
        raise InputError(
            f"The observations tie the {size:,} unknowns together as if at random: a region of "
            f"the network borders on {borders:,.0f} others, and the limit is {MOST_BORDERS}. "
            "Check that each row has its own point names, or adjust the network in parts."
        )


@kernel
def _borders(starts: Ints, columns: Ints, seeds: Ints) -> Bools:
    """Grow a region from each seed, breadth first, and mark the pairs of regions that meet."""
    region, queue = np.zeros(len(starts), np.intp) - 1, np.zeros(len(starts), np.intp)
    meeting = np.zeros((len(seeds), len(seeds)), np.bool_)
    for k in range(len(seeds)):
        region[seeds[k]], queue[k] = k, seeds[k]
    done, found = 0, len(seeds)
    while done < found:
        i, done = queue[done], done + 1
        for entry in range(starts[i], starts[i + 1]):
            j = columns[entry]
            if max(starts[i + 1] - starts[i], starts[j + 1] - starts[j]) > _BUSY:
                continue
            if region[j] < 0:
                region[j], queue[found], found = region[i], j, found + 1
            elif region[j] != region[i]:
                meeting[region[i], region[j]] = True
    return meeting


def _inverse(permutation: Ints) -> Ints:
    inverse = np.empty(len(permutation), np.intp)
    inverse[permutation] = np.arange(len(permutation))
    return inverse


def _minimum_degree(starts: Ints, columns: Ints) -> Ints:
    """Return SuperLU's minimum degree order.

    SciPy gives the order only along with a factor, so it is asked for the cheapest one: the
    incomplete factor of an identity matrix that stores zeros on one triangle of the pattern.
    Hubs, such as a base station, would make it quadratic. They are left out and go last.
    """
    size = len(starts) - 1
    if size == 0:
        return np.empty(0, np.intp)
    hub = np.diff(starts) > 10 * np.sqrt(size)
    upper_starts, upper = _triangle(starts, columns, hub)
    values = np.zeros(len(upper))
    values[upper_starts[1:] - 1] = 1.0
    identity = csc_array((values, upper, upper_starts), shape=(size, size))
    incomplete = spilu(
        identity,
        permc_spec="MMD_AT_PLUS_A",
        drop_rule="basic",
        fill_factor=1,
        diag_pivot_thresh=0,
        relax=1,
        panel_size=1,
        options={"SymmetricMode": True, "Equil": False, "RowPerm": "NOROWPERM"},
    )
    order = _inverse(incomplete.perm_c)
    return np.append(order[~hub[order]], np.flatnonzero(hub))


@kernel
def _triangle(starts: Ints, columns: Ints, hub: Bools) -> tuple[Ints, Ints]:
    """Return each row's entries before the diagonal, but for the hubs', and then its diagonal."""
    size = len(starts) - 1
    kept_starts, kept = np.zeros(size + 1, np.intp), np.zeros(len(columns) + size, np.intp)
    count = 0
    for i in range(size):
        for entry in range(starts[i], starts[i + 1]):
            if columns[entry] < i and not (hub[i] or hub[columns[entry]]):
                kept[count] = columns[entry]
                count += 1
        kept[count] = i
        count += 1
        kept_starts[i + 1] = count
    return kept_starts, kept[:count]


@kernel
def _elimination_tree(starts: Ints, columns: Ints, order: Ints, place: Ints) -> Ints:
    """Return each column's parent: the first row below its diagonal in L, or −1 (Liu)."""
    parent, ancestor = np.zeros(len(order), np.intp), np.zeros(len(order), np.intp)
    for i in range(len(order)):
        parent[i] = ancestor[i] = -1
        for entry in range(starts[order[i]], starts[order[i] + 1]):
            j = place[columns[entry]]
            while 0 <= j < i:
                above = ancestor[j]
                ancestor[j] = i
                if above < 0:
                    parent[j] = i
                j = above
    return parent


@kernel
def _postorder(parent: Ints) -> Ints:
    """Return new places in which every subtree is one run that ends with its root."""
    size = len(parent)
    descendants = np.zeros(size + 1, np.intp)
    for j in range(size):
        descendants[parent[j]] += descendants[j] + 1
    rank, free = np.zeros(size, np.intp), np.zeros(size + 1, np.intp)
    free[-1] = size  # The roots' parent, −1, holds everything.
    for j in range(size - 1, -1, -1):
        rank[j] = free[j] = free[parent[j]] - 1
        free[parent[j]] -= descendants[j] + 1
    return rank


@kernel
def _column_counts(starts: Ints, columns: Ints, order: Ints, place: Ints, parent: Ints) -> Ints:
    """Count each column's entries below the diagonal.

    Row i of L has an entry in every column on the tree's paths from the matrix's row i up to i.
    """
    counts, reached = np.zeros(len(order), np.intp), np.zeros(len(order), np.intp)
    for i in range(len(order)):
        for entry in range(starts[order[i]], starts[order[i] + 1]):
            j = place[columns[entry]]
            while j < i and reached[j] != i:
                reached[j] = i
                counts[j] += 1
                j = parent[j]
    return counts


@kernel
def _supernodes(parent: Ints, counts: Ints) -> Ints:
    """Return the first column of each run of columns that share a panel, and then n."""
    first = np.zeros(len(parent) + 1, np.intp)
    found, entries = 0, 0
    for j in range(len(parent)):
        width = j - first[found] + 1
        entries += counts[j] + 1
        if parent[j] == j + 1 and width < WIDEST_PANEL:
            stored = (width + 1) * counts[j + 1] + (width + 1) * (width + 2) // 2
            if entries + counts[j + 1] + 1 >= (1 - PADDING) * stored:
                continue
        found, entries = found + 1, 0
        first[found] = j + 1
    return first[: found + 1]


@kernel
def _list_rows(
    starts: Ints,
    columns: Ints,
    order: Ints,
    place: Ints,
    node: Ints,
    node_parent: Ints,
    ends: Ints,
    rows: Ints,
) -> None:
    """Fill `rows` by walking the same paths as `_column_counts`, a supernode at a step."""
    reached = np.zeros(len(ends), np.intp)
    for i in range(len(order)):
        rows[ends[node[i]]] = i
        ends[node[i]] += 1
        for entry in range(starts[order[i]], starts[order[i] + 1]):
            s = node[place[columns[entry]]]
            while s < node[i] and reached[s] != i:
                reached[s] = i
                rows[ends[s]] = i
                ends[s] += 1
                s = node_parent[s]
