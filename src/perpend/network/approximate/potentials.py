"""Values at the points of a graph, from differences along its edges: heights, bearings, places."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from perpend.arrays import Bools, Ints
from perpend.linear.sparse import factorize

Value = TypeVar("Value", np.float64, np.complex128)

_MOST_STEPS = 20
# A long traverse shares out a misclosure of metres. Counted by their size, the shares would
# all move to a leg measured only once, like a blunder. So this many medians still count as small.
_USUAL = 2


def potentials(
    start: Ints, end: Ints, rise: NDArray[Value], first: NDArray[Value], held: Bools, small: float
) -> NDArray[Value]:
    """Return the z that minimise Huber's loss of z[end] − z[start] − rise.

    Misfits that are usual or up to `small` count by their squares, and larger ones by their size,
    so a blunder is outvoted. The `held` points keep their `first` values, as does one point of any
    other part.
    """
    if not len(rise):
        return first
    signs, ends = np.tile([-1.0, 1.0], len(rise)), np.column_stack([start, end]).ravel()
    design = csr_array((signs, ends, 2 * np.arange(len(rise) + 1)), shape=(len(rise), len(first)))
    values, weights, pattern = first, np.ones(len(rise)), None
    for _ in range(_MOST_STEPS):
        factor = factorize(design, weights, pattern=pattern, held=held)
        pull = (weights * (rise - design @ values)) @ design
        step = factor.solve(pull.real)
        if np.iscomplexobj(pull):
            step = step + 1j * factor.solve(pull.imag)
        values, pattern = values + step, factor.pattern
        misfit = abs(rise - design @ values)
        limit = max(small, _USUAL * float(np.median(misfit))) if misfit.max() > small else small
        weights = limit / np.maximum(misfit, limit)
        if weights.min() == 1 or abs(step).max() < small:
            break
    return values
