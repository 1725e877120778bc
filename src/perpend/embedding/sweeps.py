"""The kernels that sweep over condensed pairs.

All serve one family of stresses, Σ w·(d − δ)², where w is the pair's weight, divided by δ for
Sammon's. Gaps drop out, and so does δ = 0 from Sammon's. δ is of the order of 1. Coordinates `y`
are stored by axis, (dims, n), with two axes at least; their type sets the arithmetic. `weight`
lies beside `delta`, or without `weighted` is one row of ones. Kernels pass constants to each other
as NumPy scalars, because Numba would compile the callee anew for each literal.
"""

import numpy as np

from perpend.arrays import Floats, Ints, Singles
from perpend.embedding.sources import Reals, row_start
from perpend.kernels import kernel, vector_kernel

# The smallest d and δ that count as more than zero. Their product is still a normal float32.
TINY = 1e-15

# The heavy ball of `relax`. The curvature is at most 2 in its units, and stability needs
# stride · 2 < 2(1 + momentum).
_STRIDE = 1.7
_MOMENTUM = 0.75

# `settle` stops at a step this small, where δ is of the order of 1, or after this many.
_SETTLED = 1e-7
_MOST_SETTLING_STEPS = 100


@vector_kernel
def sweep(
    delta: Reals,
    weight: Reals,
    weighted: bool | np.bool_,
    sammon: bool,
    y: Reals,
    blur: float,
    first: int | np.intp,
    last: int | np.intp,
    work: Reals,
) -> float:
    """Return Σ w·(d − δ)² over the pairs i < j with first ≤ i < last.

    `work` is (dims + 2, n). Half the gradient, Σⱼ w·(d − δ)/d · (yᵢ − yⱼ), is added to its first
    rows. The first two axes share one loop with the square root and the division, which are what
    takes the time; further axes go through the last two rows of `work`, which start as zeros.
    With a `blur` ε, every d is replaced by √(d² + ε²).
    """
    dims, n = y.shape
    real = y.dtype.type
    zero, one, tiny = real(0), real(1), real(TINY)
    least = tiny if sammon else -one
    softening = real(max(blur, TINY) ** 2)
    total = 0.0
    for i in range(first, last):
        targets = delta[row_start(i, n) :]
        weights = weight[row_start(i, n) if weighted else 0 :]
        further, pulls = work[dims, i + 1 :], work[dims + 1, i + 1 :]
        for axis in range(2, dims):
            own, others = y[axis, i], y[axis, i + 1 :]
            for j in range(len(others)):
                so_far = further[j] if axis > 2 else zero
                further[j] = so_far + (own - others[j]) * (own - others[j])

        own_u, own_v, us, vs = y[0, i], y[1, i], y[0, i + 1 :], y[1, i + 1 :]
        slopes_u, slopes_v = work[0, i + 1 :], work[1, i + 1 :]
        stress = slope_u = slope_v = zero
        for j in range(len(us)):
            u, v, target = own_u - us[j], own_v - vs[j], real(targets[j])
            d = np.sqrt(u * u + v * v + further[j] + softening)
            used = target > least
            residual = d - target if used else zero
            pull = real(weights[j]) * residual / (d * (target if used & sammon else one))
            stress += pull * d * residual
            slope_u += pull * u
            slope_v += pull * v
            slopes_u[j] -= pull * u
            slopes_v[j] -= pull * v
            pulls[j] = pull
        total += stress
        work[0, i] += slope_u
        work[1, i] += slope_v

        for axis in range(2, dims):
            own, others, slopes = y[axis, i], y[axis, i + 1 :], work[axis, i + 1 :]
            slope = zero
            for j in range(len(others)):
                slope += pulls[j] * (own - others[j])
                slopes[j] -= pulls[j] * (own - others[j])
            work[axis, i] += slope
    return total


@vector_kernel
def tally(
    delta: Reals,
    weight: Reals,
    weighted: bool,
    sammon: bool,
    least: float,
    y: Floats,
    first: int,
    last: int,
    work: Floats,
) -> float:
    """Return Σ w·δ² over the pairs i < j with first ≤ i < last and δ > `least`.

    `work` is (3, n). Each point's Σⱼ w·(d − δ)² is added to its first row, and Σⱼ w to the second.
    """
    dims, n = y.shape
    total = 0.0
    for i in range(first, last):
        targets = delta[row_start(i, n) :]
        weights = weight[row_start(i, n) if weighted else 0 :]
        stresses, holds, squares = work[0, i + 1 :], work[1, i + 1 :], work[2, i + 1 :]
        for axis in range(dims):
            own, others = y[axis, i], y[axis, i + 1 :]
            for j in range(len(others)):
                squares[j] = (squares[j] if axis else 0.0) + (own - others[j]) * (own - others[j])
        stress = hold = 0.0
        for j in range(len(squares)):
            used = targets[j] > least
            target = np.float64(targets[j]) if used else 1.0
            w = weights[j] * used / (target if sammon else 1.0)
            residual = np.sqrt(squares[j]) - target
            stress += w * residual * residual
            stresses[j] += w * residual * residual
            hold += w
            holds[j] += w
            total += w * target * target
        work[0, i] += stress
        work[1, i] += hold
    return total


@kernel
def relax(
    delta: Singles,
    weight: Singles,
    sammon: bool,
    inverse_hold: Floats,
    y: Singles,
    blurs: Floats,
    work: Singles,
    velocity: Singles,
) -> float:
    """Roll `y` downhill as a heavy ball, one step for each of `blurs`, and return its stress.

    Each point's gradient is divided by its Σⱼ w, as in Guttman's transform. On a small map a step
    takes microseconds, which a minimiser called from Python would spend many times over.
    """
    dims, n = y.shape
    stress = 0.0
    for step in range(len(blurs)):
        stress = sweep(delta, weight, np.bool_(1), sammon, y, blurs[step], np.intp(0), n, work)
        for axis in range(dims if step + 1 < len(blurs) else 0):
            for i in range(n):
                push = _STRIDE * inverse_hold[i] * work[axis, i]
                velocity[axis, i] = _MOMENTUM * velocity[axis, i] - push
                y[axis, i] += velocity[axis, i]
                work[axis, i] = 0
    return stress


@vector_kernel
def settle(
    delta: Singles,
    masses: Singles,
    sammon: bool,
    y: Singles,
    spots: Floats,
    stresses: Floats,
    tolerance: float,
    work: Singles,
    slope: Floats,
) -> None:
    """Move each of `spots` to the nearest minimum of its own stress against fixed anchors.

    `y` holds the anchors after a spare first column, so a spot is row 0 of a condensed matrix.
    The step is the gradient times Barzilai and Borwein's secant estimate of the inverse
    curvature. Where that fails, 1/Σw takes over, which always descends.
    """
    dims = len(y)
    zero, one = np.float32(0), np.float32(1)
    least = np.float32(TINY) if sammon else -one
    for row in range(len(delta)):
        spot, targets, hold = spots[row], delta[row], zero
        for j in range(len(targets)):
            hold += masses[j] / (targets[j] if sammon else one) if targets[j] > least else zero
        safe = 1 / float(hold) if hold else 0.0
        lowest, stride, steepness = np.inf, 0.0, 0.0
        for _ in range(_MOST_SETTLING_STEPS):
            for axis in range(dims):
                y[axis, 0] = spot[axis] - stride * slope[axis]
                work[axis, 0] = 0
            stress = sweep(
                targets, masses, np.bool_(0), sammon, y, 0.0, np.intp(0), np.intp(1), work
            )
            if stress > lowest and stride > safe:
                stride = max(stride / 4, safe)
                continue
            flattening, before, steepness = 0.0, steepness, 0.0
            for axis in range(dims):
                spot[axis] -= stride * slope[axis]
                flattening += slope[axis] * (slope[axis] - work[axis, 0])
                slope[axis] = work[axis, 0]
                steepness += slope[axis] * slope[axis]
            secant = stride * before / flattening if flattening > 0 else 4 * stride
            lowest, stride = stress, max(min(secant, 50 * safe), safe)
            gain = stride * steepness
            if not (gain > tolerance * stress and stride * gain > _SETTLED * _SETTLED):
                break
        stresses[row] = lowest


@kernel
def join_within(delta: Reals, reach: float, leader: Ints) -> None:
    """Join every pair with δ ≤ `reach`, leaving each object's `leader` the first of its group."""
    n = len(leader)
    for i in range(n):
        targets = delta[row_start(i, n) : row_start(i + 1, n)]
        close = 0
        for j in range(len(targets)):
            close += targets[j] <= reach
        for j in range(len(targets) if close else 0):
            if targets[j] <= reach:
                a, b = leader[i], leader[i + 1 + j]
                while a != leader[a]:
                    a = leader[a]
                while b != leader[b]:
                    b = leader[b]
                leader[a] = leader[b] = leader[i] = leader[i + 1 + j] = min(a, b)
    for i in range(n):
        leader[i] = leader[leader[i]]
