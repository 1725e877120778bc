"""Single points that a descent has left on the wrong side of the map."""

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.embedding.descent import Groups
from perpend.embedding.links import ListedPairs
from perpend.embedding.pairs import AllPairs, Tally
from perpend.embedding.placing import Anchors
from perpend.embedding.sources import Condensed

# This many of the most strained points are tried. In a list each has few pairs, and is cheap.
_TRIED, _TRIED_IN_LIST = 16, 256

# A jump must gain this share of the whole stress.
_WORTHWHILE = 1e-5
_TOLERANCE = 1e-4


def strays_moved(
    held: AllPairs | ListedPairs, groups: Groups, y: Floats, tally: Tally
) -> Floats | None:
    """Return the map `y` with strained points moved to better spots, if there are any."""
    worst = np.argsort(-tally.stresses)
    if isinstance(held, ListedPairs):
        strays = worst[:_TRIED_IN_LIST]
        spots, stresses = _in_list(held, y, strays)
    elif held.weight is None:
        strays = worst[:_TRIED]
        delta = Condensed(held.delta.values, held.count).between(strays, slice(None))
        delta[groups.of == groups.of[strays, None]] = np.nan
        anchors = Anchors(np.arange(held.count), y, np.ones(held.count), held.sammon, 1.0)
        spots, stresses = anchors.second_look(delta, _TOLERANCE)
    else:
        return None
    own = tally.stresses[strays]
    jumped = np.linalg.norm(spots - y[strays], axis=1) ** 2 * tally.holds[strays] > own
    better = jumped & (own - stresses > _WORTHWHILE * tally.stresses.sum())
    if not better.any():
        return None
    y = y.copy()
    y[groups.leaders[groups.of[strays[better]]]] = spots[better]
    return y


def _in_list(held: ListedPairs, y: Floats, strays: Ints) -> tuple[Floats, Floats]:
    """Place each stray anew against its own partners."""
    spots, stresses = np.empty((len(strays), y.shape[1])), np.empty(len(strays))
    for row, (partners, delta, weight) in enumerate(held.links.partners(strays)):
        anchors = Anchors(partners, y[partners], weight, held.sammon, 1.0)
        (spots[row],), (stresses[row],) = anchors.second_look(delta[None], _TOLERANCE)
    return spots, stresses
