"""Isotonic regression: the weighted least-squares fit that never falls."""

import numpy as np

from perpend.arrays import Floats, Ints
from perpend.kernels import kernel, vector_kernel

_RUN = 64


class Monotone:
    """Fits sequences of one `length`, again and again, without allocating.

    The fit is the slope of the lower convex hull of the running sums. A corner of that hull lies
    on or below the hull of every 64th sum, so the values between such points can be pooled
    first. That leaves little for the pooling of adjacent violators, which branches at random.
    """

    def __init__(self, length: int) -> None:
        self._pools = np.empty(length), np.empty(length), np.empty(length, np.intp)
        self._coarse, self._fitted = np.empty(-(-length // _RUN)), np.empty(length)

    def fit(self, values: Floats, weight: Floats) -> Floats:
        """Return the fit, in an array that the next call overwrites."""
        _pool_runs(values, weight, *self._pools)
        _merge_violators(*self._pools, len(self._coarse), self._coarse)
        pools = _pool_above(values, weight, self._coarse, *self._pools)
        _merge_violators(*self._pools, pools, self._fitted)
        return self._fitted


@vector_kernel
def _pool_runs(values: Floats, weight: Floats, sums: Floats, masses: Floats, sizes: Ints) -> None:
    """Make one pool, of size 1, of each run."""
    for run in range(-(-len(values) // _RUN)):
        these, weights = values[run * _RUN : (run + 1) * _RUN], weight[run * _RUN :]
        total = mass = 0.0
        for k in range(len(these)):
            total += weights[k] * these[k]
            mass += weights[k]
        sums[run], masses[run], sizes[run] = total, mass, 1


@kernel
def _pool_above(
    values: Floats, weight: Floats, coarse: Floats, sums: Floats, masses: Floats, sizes: Ints
) -> int:
    """End a pool at the end of each run, and wherever Σ w·(value − `coarse`) is not above 0."""
    pools, above = 0, 0.0
    for run in range(len(coarse)):
        these, weights = values[run * _RUN : (run + 1) * _RUN], weight[run * _RUN :]
        level, total, mass, size = coarse[run], 0.0, 0.0, 0
        for k in range(len(these)):
            above += weights[k] * (these[k] - level)
            total, mass, size = total + weights[k] * these[k], mass + weights[k], size + 1
            if above <= 0 or k == len(these) - 1:
                sums[pools], masses[pools], sizes[pools] = total, mass, size
                pools, total, mass, size = pools + 1, 0.0, 0.0, 0
    return pools


@kernel
def _merge_violators(sums: Floats, masses: Floats, sizes: Ints, pools: int, fitted: Floats) -> None:
    """Merge neighbouring pools until their means rise, and write each mean `sizes` times."""
    kept = 0
    for k in range(pools):
        total, mass, size = sums[k], masses[k], sizes[k]
        while kept and sums[kept - 1] * mass > total * masses[kept - 1]:
            kept -= 1
            total, mass, size = total + sums[kept], mass + masses[kept], size + sizes[kept]
        sums[kept], masses[kept], sizes[kept] = total, mass, size
        kept += 1
    start = 0
    for pool in range(kept):
        run, mean = fitted[start : start + sizes[pool]], sums[pool] / masses[pool]
        for k in range(len(run)):
            run[k] = mean
        start += len(run)
