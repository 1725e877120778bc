"""The stress of a map too large for all its pairs to be visited."""

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.embedding.links import Links
from perpend.embedding.ordinal import RankedPairs
from perpend.embedding.pairs import AllPairs, Pairs
from perpend.embedding.sources import Source, Subset
from perpend.parallel import map_blocks

_GROUPS, _GROUP_SIZE = 128, 256


def estimated_stress(
    source: Source, y: Floats, method: str, unit: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Return the stress over all pairs within random groups, and its standard error.

    The groups are dealt from shuffles of the objects, so each object counts about equally often.
    With aₖ and bₖ the numerator and denominator of group k, the estimate is S = Σaₖ ÷ Σbₖ, and
    its error is the spread of aₖ − S·bₖ, as for any ratio.
    """
    size = min(_GROUP_SIZE, source.count)
    groups: list[Ints] = []
    while len(groups) < _GROUPS:
        dealt = min(source.count // size, _GROUPS - len(groups))
        groups += list(rng.choice(source.count, (dealt, size), replace=False))

    def sums(members: Ints) -> tuple[float, float]:
        delta = Subset(source, members).condensed(np.float64, unit)
        pairs: Pairs = AllPairs(delta, method == "sammon")
        if method == "nonmetric":
            pairs = RankedPairs(Links.measured(delta, None))
        tally = pairs.tally(y[members] / unit)
        return tally.stresses.sum() / 2, tally.norm

    a, b = np.array(map_blocks(sums, groups, task="Estimating the stress")).T
    if not a.any() or not b.any():
        return 0.0, 0.0
    stress = a.sum() / b.sum()
    error = np.std(a - stress * b, ddof=1) / (b.mean() * np.sqrt(len(b)))
    if method == "nonmetric":
        return float(np.sqrt(stress)), float(error / (2 * np.sqrt(stress)))
    return float(stress), float(error)
