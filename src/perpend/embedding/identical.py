"""Which objects are one and the same, and so move as one."""

import numpy as np

from perpend.arrays import Ints
from perpend.embedding.links import Links, ListedPairs
from perpend.embedding.pairs import AllPairs
from perpend.embedding.sources import BLOCK_CELLS
from perpend.parallel import spans

# Two rows of δ agree if they differ by no more than the rounding of single precision.
_ROUNDING = 1e-6


def identical(pairs: AllPairs | ListedPairs) -> Ints:
    """Return for each object the first that is identical to it."""
    return (
        _in_matrix(pairs)
        if isinstance(pairs, AllPairs)
        else _in_list(pairs.links, pairs.negligible)
    )


def _in_matrix(pairs: AllPairs) -> Ints:
    """Join the objects that zeros link, then part those whose rows disagree.

    Objects are identical if δ = 0 between them and their δ to all others agree. Sammon's weight
    1/δ forbids any distance at δ = 0, so there they need only agree among themselves. Zeros can
    contradict each other: a row with gaps may match two rows that differ.
    """
    delta = pairs.delta
    linked = pairs.leaders(pairs.negligible)
    leader = linked.copy()
    followers = np.flatnonzero(linked != np.arange(pairs.count))
    first_with: dict[int, int] = {}
    for block in spans(len(followers), max(1, BLOCK_CELLS // 2 // pairs.count)):
        these = followers[block]
        own = delta.between(these, slice(None))
        allowed = _ROUNDING * own + 2 * pairs.negligible * delta.unit
        differ = np.abs(own - delta.between(linked[these], slice(None))) > allowed
        if pairs.sammon:
            differ &= linked == linked[these, None]
        for row in np.flatnonzero(differ.any(axis=1)):
            pattern = hash(own[row].astype(np.float32).tobytes())
            leader[these[row]] = first_with.setdefault(pattern, these[row])
    return leader


def _in_list(links: Links, negligible: float) -> Ints:
    """Join the objects that zeros link, unless another pair among them is not zero."""
    leader = links.leaders(negligible)
    parted = (leader[links.first] == leader[links.second]) & (links.delta > 2 * negligible)
    return np.where(np.isin(leader, leader[links.first[parted]]), np.arange(links.count), leader)
