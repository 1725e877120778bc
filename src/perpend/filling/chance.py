"""Everything random about filling: each row's luck, and the bootstrap of the donors.

A row's luck is a function of the seed and of a key of its own, not a place in a random stream.
So it stays the same when the row is filled alone, in another order or on another machine.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from perpend.arrays import Floats, Ints
from perpend.filling.rules import Cells, Plan, Rows, find_donors
from perpend.filling.search import fingerprints

Keys = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def luck_of(keys: Keys, seed: int) -> Floats:
    """Return a uniform number in [0, 1) for each key."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return (_scrambled(keys * _GOLDEN + salt) >> 11) / 2.0**53


def content_keys(values: Floats) -> Keys:
    """Return keys for scaled rows that have no label, the same in any unit or column order.

    Identical rows are told apart by counting them. With one key they would all get one donor.
    """
    rounded = np.fmin(np.abs(values) * 2.0**20 + 0.5, 2.0**62).astype(np.uint64)
    keys: Keys = _scrambled(rounded).sum(axis=1)
    prints = fingerprints(values.view(np.uint64), np.arange(len(keys)))
    order = np.argsort(prints, kind="stable")
    repeats = np.arange(len(keys)) - np.searchsorted(prints[order], prints[order])
    keys[order] += repeats.astype(np.uint64)
    return keys


def _scrambled(keys: Keys) -> Keys:
    """The output function of the SplitMix64 generator."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)


def draw_donors(rows: Rows, plan: Plan, plain: Cells, rng: np.random.Generator) -> Cells:
    """Fill the gaps again from a bootstrap sample of the rows, drawn within each group.

    A gap whose possible donors all missed the sample keeps the one that it has in `plain`.
    """
    count = len(rows.values)
    groups = np.zeros(count, np.intp) if rows.groups is None else rows.groups
    drawn = find_donors(rows, rows, plan, rng.random(count), _resampled(groups, rng))
    found = (drawn.donor >= 0) & (plain.donor >= 0)
    return replace(
        plain,
        donor=np.where(found, drawn.donor, plain.donor),
        distance=np.where(found, drawn.distance, plain.distance),
        rule=np.where(found, drawn.rule, plain.rule),
    )


def _resampled(groups: Ints, rng: np.random.Generator) -> Ints:
    order = np.argsort(groups, kind="stable")
    ranked = groups[order]
    return order[rng.integers(np.searchsorted(ranked, ranked), np.searchsorted(ranked, ranked + 1))]
