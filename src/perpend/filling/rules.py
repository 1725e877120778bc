"""Which rows may donate to which: the three rules, and the choice among them.

| rule   | donors of a gap                                                            |
| row    | complete rows                                                              |
| cell   | rows that have the gap's column and every column that its row has          |
| shared | rows that have the gap's column and half the weight of those its row has   |

`auto` gives each row the first rule that leaves each of its gaps at least √n of the n donors.
"""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from perpend.arrays import Bools, Floats, Ints
from perpend.dissimilarity.mixed import Metric
from perpend.filling.search import search_pool
from perpend.filling.shortlist import Search
from perpend.kernels import kernel
from perpend.parallel import map_blocks, spans

Rule = Literal["auto", "row", "cell", "shared"]
RULES = ("row", "cell", "shared")
ROW, CELL, SHARED = range(3)
# Why a row was given no rule.
EMPTY_ROW, NO_GROUP = -1, -2

_SHARE = (1.0, 1.0, 0.5)  # Of the weight of a row's columns, by rule.


@dataclass(frozen=True)
class Plan:
    """How to fill. Columns of weight 0 are not matched on; only `fillable` ones are filled."""

    metric: Metric
    fillable: Bools
    rule: Rule = "auto"
    neighbours: int = 1


@dataclass(frozen=True)
class Rows:
    """Scaled `values` (n, p) in C order, with NaN for gaps.

    Where there are `groups` (n,), donors stay within them. Group −1 neither gives nor takes.
    """

    values: Floats
    groups: Ints | None = None


@dataclass(frozen=True)
class Cells:
    """Each gap of the fillable columns, row by row. Its `donor` is −1 where none was found.

    `rule` is a position in `RULES`, or else `EMPTY_ROW` or `NO_GROUP`.
    """

    row: Ints
    column: Ints
    donor: Ints
    distance: Floats
    rule: NDArray[np.int8]


def find_donors(
    donors: Rows, rows: Rows, plan: Plan, luck: Floats, pool: Ints | None = None
) -> Cells:
    """Find a donor for each gap of `rows`. `luck` (n,), in [0, 1), settles each row's ties.

    `pool` lists the donors that take part, by default all. It may list one more than once.
    """
    missing, matched = np.isnan(rows.values), plan.metric.weights > 0
    row, column = np.divmod(np.flatnonzero(missing & plan.fillable), missing.shape[1])
    counts = np.bincount(row, minlength=len(missing))
    takers = np.flatnonzero(counts)
    rules = np.full(len(missing), EMPTY_ROW if rows.groups is None else NO_GROUP, np.int8)
    if rows.groups is None:
        takers = takers[~missing[takers] @ matched]
    complete = ~(np.isnan(donors.values) @ (matched | plan.fillable))
    pool = np.arange(len(complete)) if pool is None else pool

    unit = plan.metric.weights.max(initial=0) or 1.0  # Tolerances suit a largest weight of 1.
    search = Search(
        donors.values,
        rows.values,
        plan.metric.weights / unit,
        plan.metric.caps,
        plan.fillable,
        1.0,
        plan.neighbours,
        luck,
        np.cumsum(counts) - counts,
        np.full(len(row), -1),
        np.full(len(row), np.nan),
    )
    for taking, giving in _by_group(takers, rows.groups, pool, donors.groups):
        whole = giving[complete[giving]]
        rules[taking] = chosen = _choose_rules(search, plan.rule, taking, giving, len(whole))
        for rule, members in ((ROW, whole), (CELL, giving), (SHARED, giving)):
            if len(members) and len(served := taking[chosen == rule]):
                search_pool(search._replace(share=_SHARE[rule]), served, members)
    return Cells(row, column, search.donor, search.distance * sqrt(unit), rules[row])


def _by_group(
    takers: Ints, taker_groups: Ints | None, pool: Ints, donor_groups: Ints | None
) -> list[tuple[Ints, Ints]]:
    """Return the takers and the donors of each group that has takers."""
    if taker_groups is None or donor_groups is None:
        return [(takers, pool)]
    takers = takers[np.argsort(taker_groups[takers])]
    pool = pool[np.argsort(donor_groups[pool], kind="stable")]
    groups = np.unique(taker_groups[takers])
    bounds = groups[groups >= 0, None] + [0, 1]
    taking = np.searchsorted(taker_groups[takers], bounds)
    giving = np.searchsorted(donor_groups[pool], bounds)
    return [(takers[a:b], pool[c:d]) for (a, b), (c, d) in zip(taking, giving, strict=True)]


def _choose_rules(search: Search, rule: Rule, rows: Ints, pool: Ints, complete: int) -> Ints:
    if rule != "auto":
        return np.full(len(rows), RULES.index(rule))
    least = ceil(sqrt(len(pool)))
    if complete >= least:
        return np.full(len(rows), ROW)
    present = np.zeros((search.donors.shape[1], -(-len(pool) // 64) * 64), bool)
    for part in spans(len(pool), 1 << 14):
        present[:, part] = ~np.isnan(search.donors[pool[part]].T)
    words = np.ascontiguousarray(np.packbits(present, axis=1).view(np.int64).T)
    enough = map_blocks(
        lambda block: _have_cell_pools(search, rows[block], words, least),
        spans(len(rows), 1 + (1 << 25) // words.size),
    )
    return np.where(np.concatenate([np.empty(0, bool), *enough]), CELL, SHARED)


@kernel
def _have_cell_pools(search: Search, rows: Ints, words: NDArray[np.int64], least: int) -> Bools:
    """Tell for each row whether `cell` gives all of its gaps `least` donors.

    Each bit of `words[w, j]` says whether one of 64 donors has column j.
    """
    p = words.shape[1]
    enough = np.empty(len(rows), np.bool_)
    excused, lacking = np.empty(p, np.int64), np.empty(p, np.int64)
    for i in range(len(rows)):
        short = 0
        for j in range(p):
            gap = np.isnan(search.rows[rows[i], j])
            excused[j] = -1 if gap or not search.weights[j] else 0
            lacking[j] = least if gap and search.fillable[j] else 0
            short += lacking[j]
        for w in range(len(words)):
            suitable = -1
            for j in range(p):
                suitable &= words[w, j] | excused[j]
            for j in range(p if suitable else 0):
                donors = suitable & words[w, j]
                while donors and lacking[j]:
                    donors &= donors - 1
                    lacking[j] -= 1
                    short -= 1
            if not short:
                break
        enough[i] = not short
    return enough
