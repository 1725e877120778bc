"""How far a map can be trusted: pair by pair, and neighbourhood by neighbourhood."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perpend import progress
from perpend.arrays import Floats, Ints
from perpend.embedding.links import Links
from perpend.embedding.ordinal import RankedPairs
from perpend.embedding.records import Map, Problem
from perpend.embedding.sources import BLOCK_CELLS, Selection, Source, positions
from perpend.parallel import map_blocks, spans

# A Shepard diagram gets at most this many pairs: all of those among 316 objects.
_SHEPARD_PAIRS = 50_000
_SHEPARD_OBJECTS = 316

# On a map from landmarks, the worst pairs are sought among this many of the most strained
# objects and as many others.
_SUSPECTS = 500

# Neighbourhoods are examined for this many objects at most, among that many at most.
_MOST_EXAMINED, _MOST_NEIGHBOURS = 2000, 10_000


class Misfits(NamedTuple):
    """Pairs with their δ, their distance d on the map, its target, and w·(d − target)²."""

    first: Ints
    second: Ints
    delta: Floats
    distance: Floats
    target: Floats
    stress: Floats

    def taken(self, which: Ints) -> "Misfits":
        """Return some of the pairs."""
        return Misfits._make(column[which] for column in self)

    def worst(self, count: int) -> "Misfits":
        """Return the `count` pairs with the most stress, the worst first."""
        top = np.argpartition(-self.stress, count)[:count] if len(self.stress) > count else None
        top = np.arange(len(self.stress)) if top is None else np.sort(top)
        return self.taken(top[np.argsort(-self.stress[top], kind="stable")])


def shepard(problem: Problem, drawn: Map, method: str) -> Misfits:
    """Return all pairs in the order of δ or, where they are many, a random sample."""
    rng, n = np.random.default_rng(0), problem.given.count
    whole = drawn.gaps or (method == "nonmetric" and drawn.stress_error is None)
    some = np.arange(n)
    if not whole and n > _SHEPARD_OBJECTS:
        some = np.sort(rng.choice(n, _SHEPARD_OBJECTS, replace=False))
    found = _misfits(_links(problem, some, some), drawn.coordinates, method)
    if len(found.delta) > _SHEPARD_PAIRS:
        found = found.taken(rng.choice(len(found.delta), _SHEPARD_PAIRS, replace=False))
    return found.taken(np.lexsort((found.distance, found.delta)))


def worst_pairs(problem: Problem, drawn: Map, method: str, count: int) -> Misfits:
    """Return the `count` pairs that add most to the stress."""
    n, y = problem.given.count, drawn.coordinates
    some = np.arange(n)
    if drawn.stress_error is not None and n > 2 * _SUSPECTS:
        others = np.random.default_rng(0).choice(n, _SUSPECTS, replace=False)
        some = np.union1d(np.argsort(-drawn.stresses)[:_SUSPECTS], others)
    at_once = isinstance(problem.given, Links) or method == "nonmetric"

    def block(rows: slice) -> Misfits:
        return _misfits(_links(problem, some[rows], some[rows.start :]), y, method).worst(count)

    blocks = spans(len(some), len(some) if at_once else max(1, 4 * BLOCK_CELLS // len(some)))
    parts = map_blocks(block, blocks, task="Finding the worst pairs")
    return Misfits._make(map(np.concatenate, zip(*parts, strict=True))).worst(count)


def _links(problem: Problem, rows: Selection, columns: Selection) -> Links:
    """Return the measured pairs i < j of a block of a matrix. A list is returned whole."""
    given = problem.given
    if isinstance(given, Links):
        return given
    i, j = positions(rows, given.count), positions(columns, given.count)
    delta = given.between(i, j)
    a, b = np.nonzero((i[:, None] < j) & ~np.isnan(delta))
    weight = np.ones(len(a)) if problem.weights is None else problem.weights.between(i, j)[a, b]
    return Links(given.count, i[a], j[b], delta[a, b], weight)


def _misfits(links: Links, y: Floats, method: str) -> Misfits:
    ranked = RankedPairs(links) if method == "nonmetric" and len(links.delta) else None
    if ranked:
        links = ranked.links
    elif method == "sammon":
        inverse = np.divide(1, links.delta, out=np.zeros_like(links.delta), where=links.delta > 0)
        links = replace(links, weight=links.weight * inverse)
    d, target = ranked.fit(y) if ranked else (links.lengths(y), links.delta)
    stress = links.weight * (d - target) ** 2
    return Misfits(links.first, links.second, links.delta, d, target, stress)


def neighbourhoods(given: Source | Links, y: Floats, k: int) -> tuple[Ints, Floats]:
    """Return the objects examined and for each, (m, 3), how well its `k` neighbours are kept.

    The columns are the share of its k nearest objects that are also its k nearest on the map, and
    Venna and Kaski's trustworthiness and continuity. With r the rank by δ among n − 1 others,

        trustworthiness = 1 − 2 Σ max(r − k, 0) ÷ (k·(2n − 3k − 1))

    over the k nearest on the map; continuity swaps map and δ. Only measured pairs are ranked.
    """
    rng, n = np.random.default_rng(0), given.count
    among = np.arange(n)
    if isinstance(given, Source) and n > _MOST_NEIGHBOURS:
        among = np.sort(rng.choice(n, _MOST_NEIGHBOURS, replace=False))
    examined = np.sort(rng.permutation(among)[:_MOST_EXAMINED])
    scores = np.full((len(examined), 3), np.nan)
    for row, (partners, delta) in enumerate(_partners(given, examined, among)):
        progress.report("Comparing neighbourhoods", row, len(examined))
        d = np.sum((y[partners] - y[examined[row]]) ** 2, axis=1)
        by_delta, by_d = _ranks(delta), _ranks(d)
        if len(d) >= k:
            scores[row, 0] = np.mean(by_d[by_delta <= k] <= k)
        if len(d) >= 2 * k:
            worst = k * (2 * len(d) + 1 - 3 * k) / 2
            scores[row, 1] = 1 - np.maximum(by_delta[by_d <= k] - k, 0).sum() / worst
            scores[row, 2] = 1 - np.maximum(by_d[by_delta <= k] - k, 0).sum() / worst
    return examined, scores


def _ranks(values: Floats) -> Ints:
    ranks = np.empty(len(values), np.intp)
    ranks[np.argsort(values)] = np.arange(1, len(values) + 1)
    return ranks


def _partners(given: Source | Links, examined: Ints, among: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Yield for each object examined the others that it was measured against, and their δ."""
    if isinstance(given, Links):
        yield from ((others, delta) for others, delta, _ in given.partners(examined))
        return
    for rows in spans(len(examined), 64):
        for i, delta in zip(examined[rows], given.between(examined[rows], among), strict=True):
            measured = ~np.isnan(delta) & (among != i)
            yield among[measured], delta[measured]
