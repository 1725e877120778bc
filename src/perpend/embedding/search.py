"""The search among the many local minima of a small map."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from perpend import progress
from perpend.arrays import Floats
from perpend.embedding.geometry import canonical
from perpend.embedding.pairs import AllPairs, by_axis
from perpend.embedding.sources import Condensed
from perpend.embedding.sweeps import relax
from perpend.parallel import map_blocks

# The blur at each step, as a share of the typical δ: fading from large, or none at all.
_COOLING = np.append(np.linspace(0.7, 0, 60), np.zeros(10))
_SHARP = np.zeros(45)

_WAVES = 4

# Above this many objects, the search ends after so many rounds in a row that gain less than that
# share of the stress. A smaller map's rounds are cheap, and a late one can still gain 0.2%.
_CHEAP, _PATIENCE, _GAIN = 200, 5, 3e-4


def lowest_basin(
    pairs: AllPairs,
    start: Floats,
    rng: np.random.Generator,
    rounds: int,
    rivals: Sequence[Floats] = (),
    margin: float = 0.0,
) -> Floats:
    """Return a map near the lowest minimum that annealing and random kicks can find.

    Annealing replaces d by √(d² + ε²) and lets ε fade. The blur smooths the small minima away, so
    that clusters can pass through each other while the large features settle. The annealed `start`
    competes with `rivals`, or else random starts, which must be lower by the share `margin`. Each
    round then kicks the best map so far, lets it roll to rest, and keeps what is lower.
    """
    n, dims = start.shape
    delta = pairs.delta.values.astype(np.float32, copy=False)
    weight = np.ones_like(delta) if pairs.weight is None else np.asarray(pairs.weight, np.float32)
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

    scattered = typical * rng.normal(size=(2, n, dims))
    trials = [(y, _SHARP) for y in rivals] or [(y, cooling) for y in scattered]
    annealed, *others = map_blocks(rolled, [(start, cooling), (start, _SHARP), *trials])
    best = min([(annealed[0] * (1 - margin), annealed[1]), *others], key=itemgetter(0))
    idle = 0
    for done in range(rounds):
        progress.report("Searching for the best map", done, rounds)
        kicks = [(y, _SHARP) for y in kicked(best[1], Condensed(delta, n), rng)]
        lowest = min(map_blocks(rolled, [(best[1], _SHARP), *kicks]), key=itemgetter(0))
        idle = 0 if lowest[0] < (1 - _GAIN) * best[0] else idle + 1
        best = lowest
        if idle == _PATIENCE and n > _CHEAP:
            break
    return best[1]


def kicked(y: Floats, delta: Condensed, rng: np.random.Generator) -> list[Floats]:
    """Return `y` shaken, bent, with a new last axis, and with a neighbourhood moved."""
    n, dims = y.shape
    y = canonical(y).apply(y)
    size = np.sqrt(y.var(axis=0).mean())
    shaken = [y + size * rng.uniform(0.2, 1.5) * rng.normal(size=y.shape) for _ in range(2)]

    # The δ to a few objects are smooth functions of position, so similar objects move together.
    # Of these, take the part that the map does not show yet.
    near = delta.between(slice(None), rng.integers(n, size=_WAVES))
    waves = np.column_stack([np.ones(n), y, np.where(np.isnan(near), 1, near) ** 2])
    unseen = np.linalg.qr(waves)[0][:, min(dims + 1, n - 1) :] * np.sqrt(n / _WAVES)
    bend = unseen @ rng.normal(size=(unseen.shape[1], dims + 1))
    bent = y + size * rng.uniform(0.5, 2) * bend[:, :dims]
    turned = np.column_stack([y[:, :-1], y[:, -1].std() * bend[:, -1]])

    group = np.argsort(near[:, 0])[: int((n / 3) ** rng.random()) or 1]
    moved = y.copy()
    moved[group] += y[rng.integers(n)] - y[group].mean(axis=0) + 0.1 * size * rng.normal(size=dims)
    return [*shaken, bent, turned, moved]
