"""The arithmetic of N = LDLᵀ on dense panels: the factor, solves and the selected inverse.

Entry (i, j) of supernode s lies at `panel_start[s] + j * height + i`, where j counts the
supernode's columns and i its rows. L's unit diagonal is not read, and D is kept as 1/D, with 0
for an unknown that is left out. Indices are unsigned in inner loops, which spares them the test
for negative indices and lets them use vector instructions.
"""

import numpy as np

from perpend.arrays import Bools, Floats, Ints
from perpend.kernels import inline_kernel, kernel, vector_kernel
from perpend.linear.sparse_pattern import WIDEST_PANEL, Pattern

# Pivot j is zᵀNz for z = L⁻ᵀeⱼ, and rounding leaves about ε·Σ Nᵢᵢzᵢ² in it. A pivot within a
# hundred times that is zero. The sum is the mean square of (L⁻¹g)ⱼ for random g with variances Nᵢᵢ.
SINGULAR = 100 * float(np.finfo(np.float64).eps)
PROBES = 8
# Multiplications from which a call to BLAS pays for itself.
SMALLEST_PRODUCT = 400


@vector_kernel
def _subtract(y: Floats, y_at: int, scale: float, x: Floats, x_at: int, count: int) -> None:
    """y ← y − scale·x, over `count` entries from the given places."""
    for i in range(count):
        y[np.uintp(y_at + i)] -= scale * x[np.uintp(x_at + i)]


@vector_kernel
def _dot(x: Floats, x_at: int, y: Floats, y_at: int, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += x[np.uintp(x_at + i)] * y[np.uintp(y_at + i)]
    return total


@vector_kernel
def _multiply(
    left: Floats, right: Floats, product: Floats, rows: int, inner: int, columns: int
) -> None:
    """product ← left · right, for matrices stored row by row at the start of flat arrays."""
    if inner > 1 and rows * inner * columns >= SMALLEST_PRODUCT:
        np.dot(
            left[: rows * inner].reshape(rows, inner),
            right[: inner * columns].reshape(inner, columns),
            product[: rows * columns].reshape(rows, columns),
        )
        return
    for i in range(rows):
        for j in range(columns):
            product[np.uintp(i * columns + j)] = left[i * inner] * right[np.uintp(j)]
        for k in range(1, inner):
            _subtract(product, i * columns, -left[i * inner + k], right, k * columns, columns)


@kernel
def _search(rows: Ints, low: int, high: int, row: int) -> int:
    """Return where `row` is in the ascending `rows[low:high]`, or `high` if it comes after all."""
    if rows[low] == row:
        return low
    while low < high:
        middle = (low + high) >> 1
        if rows[np.uintp(middle)] < row:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _match(rows: Ints, start: int, stop: int, low: int, high: int, local: Ints) -> None:
    """Write into `local` the positions of `rows[start:stop]` within `rows[low:high]`."""
    at = low
    for i in range(stop - start):
        at = _search(rows, at, high, rows[start + i])
        local[i] = at - low
        at += 1


@kernel
def scatter(pattern: Pattern, starts: Ints, columns: Ints, entries: Floats, values: Floats) -> None:
    """Copy the lower triangle of a symmetric matrix, given by rows, into the panels."""
    order, place, _, first, row_start, rows, panel_start = pattern
    local = np.zeros(len(order), np.intp)
    for s in range(len(first) - 1):
        height = row_start[s + 1] - row_start[s]
        for i in range(height):
            local[rows[row_start[s] + i]] = i
        for j in range(first[s], first[s + 1]):
            column = panel_start[s] + (j - first[s]) * height
            for entry in range(starts[order[j]], starts[order[j] + 1]):
                i = place[columns[entry]]
                if i >= j:
                    values[column + local[i]] = entries[entry]


@vector_kernel
def _probes(diagonal: Floats) -> Floats:
    """Return `PROBES` fixed pseudo-random numbers for each unknown, with mean square Nᵢᵢ."""
    probes = np.zeros(len(diagonal) * PROBES)
    state = np.uint64(1)
    for i in range(len(diagonal)):
        size = np.sqrt(3 * diagonal[i])
        for k in range(PROBES):  # Knuth's 64-bit linear congruential generator.
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            probes[i * PROBES + k] = size * (np.int64(state) * 2.0**-63)
    return probes


@vector_kernel
def factor(pattern: Pattern, values: Floats, diagonal: Floats, held: Bools, tallest: int) -> Floats:
    """Turn the panels of N into those of L, and return 1/D.

    A held or singular unknown gets a zero column and 1/D = 0, as if it were fixed.
    """
    _, _, node, first, row_start, rows, panel_start = pattern
    reciprocal, probes = np.zeros(len(node)), _probes(diagonal)
    local, room = np.zeros(tallest, np.intp), tallest * WIDEST_PANEL
    left, right, product = np.zeros(room), np.zeros(room), np.zeros(room)
    pivots = np.zeros(WIDEST_PANEL)
    for s in range(len(first) - 1):
        width, top, end = first[s + 1] - first[s], row_start[s], row_start[s + 1]
        height, panel = end - top, panel_start[s]
        for j in range(width):
            unknown, column = first[s] + j, panel + j * height
            for k in range(j):
                at = panel + k * height + j
                _subtract(values, column + j, values[at] * pivots[k], values, at, height - j)
            pivots[j] = values[column + j]
            reach = _dot(probes, unknown * PROBES, probes, unknown * PROBES, PROBES) / PROBES
            if not held[unknown] and pivots[j] > SINGULAR * max(reach, diagonal[unknown]):
                reciprocal[unknown] = 1 / pivots[j]
            for i in range(j + 1, height):
                entry = values[np.uintp(column + i)] * reciprocal[unknown]
                values[np.uintp(column + i)] = entry
                _subtract(probes, rows[top + i] * PROBES, entry, probes, unknown * PROBES, PROBES)

        # Subtract L D Lᵀ from the later supernodes, one at a time.
        done = width
        while done < height:
            t, below = node[rows[top + done]], height - done
            _match(rows, top + done, end, row_start[t], row_start[t + 1], local)
            shared = _search(local, 0, below, first[t + 1] - first[t])
            for k in range(width):
                at = panel + k * height + done
                for i in range(below):
                    right[np.uintp(k * below + i)] = values[np.uintp(at + i)]
                for j in range(shared):
                    left[j * width + k] = values[at + j] * pivots[k]
            _multiply(left, right, product, shared, width, below)
            for j in range(shared):
                column = panel_start[t] + local[j] * (row_start[t + 1] - row_start[t])
                for i in range(j, below):
                    values[np.uintp(column + local[np.uintp(i)])] -= product[
                        np.uintp(j * below + i)
                    ]
            done += shared
    return reciprocal


@vector_kernel
def forward(pattern: Pattern, values: Floats, x: Floats) -> None:
    """x ← L⁻¹x."""
    _, _, node, first, row_start, rows, panel_start = pattern
    for j in range(len(x)):
        known = x[j]
        if known != 0:
            s = node[j]
            top, height = row_start[s], row_start[s + 1] - row_start[s]
            column = panel_start[s] + (j - first[s]) * height
            for i in range(j - first[s] + 1, height):
                x[np.uintp(rows[np.uintp(top + i)])] -= values[np.uintp(column + i)] * known


@vector_kernel
def backward(pattern: Pattern, values: Floats, x: Floats, start: int, stop: int) -> None:
    """x ← L⁻ᵀx, working on the entries from `start` to `stop` only."""
    _, _, node, first, row_start, rows, panel_start = pattern
    for j in range(stop - 1, start - 1, -1):
        s = node[j]
        top, height = row_start[s], row_start[s + 1] - row_start[s]
        column, total = panel_start[s] + (j - first[s]) * height, 0.0
        for i in range(j - first[s] + 1, height):
            total += values[np.uintp(column + i)] * x[np.uintp(rows[np.uintp(top + i)])]
        x[j] -= total


@kernel
def subtree_starts(pattern: Pattern) -> Ints:
    """Return the first column that descends from each supernode in the elimination tree."""
    _, _, node, first, row_start, rows, _ = pattern
    starts = first[:-1].copy()
    for s in range(len(starts)):
        below = row_start[s] + first[s + 1] - first[s]
        if below < row_start[s + 1]:
            starts[node[rows[below]]] = min(starts[node[rows[below]]], starts[s])
    return starts


@vector_kernel
def invert(pattern: Pattern, values: Floats, reciprocal: Floats, z: Floats, tallest: int) -> None:
    """Fill the panels `z` with the entries of N⁻¹, by Takahashi's recurrence from the last column.

        Zᵢⱼ = δᵢⱼ/Dⱼ − Σₖ Zᵢₖ Lₖⱼ  over k > j

    The part of the sum over the rows below a supernode is one dense product.
    """
    _, _, node, first, row_start, rows, panel_start = pattern
    local, room = np.zeros(tallest, np.intp), tallest * WIDEST_PANEL
    left, known, product = np.zeros(room), np.zeros(tallest * tallest), np.zeros(room)
    for s in range(len(first) - 2, -1, -1):
        width, top, end = first[s + 1] - first[s], row_start[s], row_start[s + 1]
        height, panel = end - top, panel_start[s]
        below, done = height - width, 0
        while done < below:
            t = node[rows[top + width + done]]
            _match(rows, top + width + done, end, row_start[t], row_start[t + 1], local)
            shared = _search(local, 0, below - done, first[t + 1] - first[t])
            for j in range(shared):
                column = panel_start[t] + local[j] * (row_start[t + 1] - row_start[t])
                corner = (done + j) * below + done
                for i in range(below - done):
                    known[np.uintp(corner + i)] = z[np.uintp(column + local[np.uintp(i)])]
            for i in range(done + shared, below):
                for j in range(done, done + shared):
                    known[np.uintp(i * below + j)] = known[np.uintp(j * below + i)]
            done += shared
        for j in range(width):
            for i in range(below):
                left[np.uintp(j * below + i)] = values[np.uintp(panel + j * height + width + i)]
        if below:
            _multiply(left, known, product, width, below, below)
        _finish_panel(values, reciprocal, product, z, first[s], panel, width, height)


@vector_kernel
def _finish_panel(
    values: Floats,
    reciprocal: Floats,
    product: Floats,
    z: Floats,
    first: int,
    panel: int,
    width: int,
    height: int,
) -> None:
    """Add the terms of the recurrence that come from the supernode's own columns."""
    below = height - width
    for j in range(width - 1, -1, -1):
        column, rest = panel + j * height, height - j - 1
        _subtract(z, column + width, 1.0, product, j * below, below)
        for k in range(j + 1, width):
            other = panel + k * height
            _subtract(z, column + width, values[column + k], z, other + width, below)
            z[column + k] = z[other + j] = -_dot(z, other + j + 1, values, column + j + 1, rest)
        passed_on = _dot(z, column + j + 1, values, column + j + 1, rest)
        z[column + j] = reciprocal[first + j] - passed_on


@inline_kernel
def _entry(pattern: Pattern, z: Floats, one: int, other: int) -> float:
    """Return Z[one, other], or NaN where the panels do not hold it."""
    i, j = max(one, other), min(one, other)
    s = pattern.node[j]
    first, top, end = pattern.first[s], pattern.row_start[s], pattern.row_start[s + 1]
    at = top + i - first if i < pattern.first[s + 1] else _search(pattern.rows, top, end, i)
    stored = at < end and pattern.rows[min(at, end - 1)] == i
    entry: float = z[pattern.panel_start[s] + (j - first) * (end - top) + min(at, end - 1) - top]
    return entry if stored else np.nan


@kernel
def entries_at(pattern: Pattern, z: Floats, rows: Ints, columns: Ints) -> Floats:
    """Return Z[rows, columns], pair by pair."""
    entries = np.zeros(len(rows))
    for k in range(len(rows)):
        entries[k] = _entry(pattern, z, rows[k], columns[k])
    return entries


@kernel
def row_images(
    pattern: Pattern, z: Floats, starts: Ints, places: Ints, entries: Floats, images: Floats
) -> None:
    """Add to `images` the entries of AZ that lie where a sparse A, given by rows, has its own."""
    for row in range(len(starts) - 1):
        for a in range(starts[row], starts[row + 1]):
            for b in range(a, starts[row + 1]):
                entry = _entry(pattern, z, places[a], places[b])
                images[a] += entry * entries[b]
                if a != b:
                    images[b] += entry * entries[a]
