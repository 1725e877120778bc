"""The search among the many local minima of a small map."""

from operator import itemgetter

import numpy as np

from perpend import progress
from perpend.arrays import Floats
from perpend.embedding.pairs import AllPairs, by_axis
from perpend.embedding.sources import Condensed
from perpend.embedding.sweeps import relax
from perpend.parallel import map_blocks

# The blur at each step, as a share of the typical δ: fading from large, or none at all.
_COOLING = np.append(np.linspace(0.7, 0, 60), np.zeros(10))
_SHARP = np.zeros(45)

# A round is four kicks. There are as many rounds as this many pairs allow, up to the most.
_EFFORT = 1e6
_MOST_ROUNDS = 40

# A sample's stress errs by a few thousandths, so there a kick must gain more than that.
_SAMPLING_ERROR = 3e-3


def lowest_basin(
    pairs: AllPairs, start: Floats, rng: np.random.Generator, *, sampled: bool = False
) -> Floats:
    """Return a map near the lowest minimum that annealing and random kicks can find.

    Annealing replaces d by √(d² + ε²) and lets ε fade. The blur smooths the small minima away, so
    that clusters can pass through each other while the large features settle. Each round then
    kicks the best map so far, lets it roll to rest, and keeps what is lower.
    """
    n, dims = start.shape
    delta = pairs.delta.values.astype(np.float32, copy=False)
    weight = np.ones_like(delta) if pairs.weight is None else pairs.weight.astype(np.float32)
    holds = pairs.totals.holds
    inverse_hold = np.divide(1, holds, out=np.zeros(n), where=holds > 0)
    typical = float(np.sqrt(pairs.totals.norm / (holds.sum() / 2)))
    cooling = typical * _COOLING

    def rolled(trial: tuple[Floats, Floats]) -> tuple[float, Floats]:
        y, blurs = trial
        axes = by_axis(y, np.float32)
        work = np.zeros((len(axes) + 2, n), np.float32)
        velocity = np.zeros_like(axes)
        stress = relax(delta, weight, pairs.sammon, inverse_hold, axes, blurs, work, velocity)
        return stress, axes[:dims].T.astype(float)

    def scattered() -> Floats:
        return typical * rng.normal(size=(n, dims))

    opening = [(start, cooling), (start, _SHARP), (scattered(), cooling), (scattered(), cooling)]
    annealed, *others = map_blocks(rolled, opening)
    margin = 1 - _SAMPLING_ERROR * sampled
    best = min([(annealed[0] * margin, annealed[1]), *others], key=itemgetter(0))
    rounds = 0 if sampled else min(int(_EFFORT / len(delta)), _MOST_ROUNDS)
    for done in range(rounds):
        progress.report("Searching for the best map", done, rounds)
        kicks = [(y, _SHARP) for y in _kicked(best[1], Condensed(delta, n), rng)]
        best = min(map_blocks(rolled, [(best[1], _SHARP), *kicks]), key=itemgetter(0))
    return best[1]


def _kicked(y: Floats, delta: Condensed, rng: np.random.Generator) -> list[Floats]:
    """Return `y` shaken twice, bent along new directions, and with a neighbourhood moved."""
    n, dims = y.shape
    size = np.sqrt(y.var(axis=0).mean())
    shaken = [y + size * rng.uniform(0.2, 1.5) * rng.normal(size=y.shape) for _ in range(2)]

    # The δ to a few objects are smooth functions of position, so similar objects move together.
    waves = delta.between(slice(None), rng.integers(n, size=dims + 4))
    bend = np.where(np.isnan(waves), 1, waves) @ rng.normal(size=(dims + 4, dims))
    bend -= bend.mean(axis=0)
    bent = y + size * rng.uniform(0.5, 2) * bend / (bend.std() or 1)

    near = np.argsort(waves[:, 0])[: int((n / 3) ** rng.random()) or 1]
    moved = y.copy()
    moved[near] += y[rng.integers(n)] - y[near].mean(axis=0) + 0.1 * size * rng.normal(size=dims)
    return [*shaken, bent, moved]
