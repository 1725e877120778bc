"""Cross-products and elimination in double-double arithmetic.

A number is held as the unevaluated sum of two floats, high + low, which carries about 31 digits.
AᵀA squares the condition number, and doubling the digits pays for exactly that. These kernels
rely on each operation being rounded as written, so none is compiled with reordering.
"""

import math
from collections.abc import Callable
from typing import Any, cast

from numba import float64
from numba.extending import intrinsic

from perpend.arrays import Bools, Floats
from perpend.kernels import kernel

Pair = tuple[float, float]

# Rows summed against one anchor. Fewer would round less; more would spend less time on set-up.
_TILE = 512


def _emit_fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    return float64(float64, float64, float64), lambda _, builder, __, args: builder.fma(*args)


def _emit_free_add(context: Any, a: Any, b: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.fadd(*args, flags=("reassoc", "nsz"))

    return float64(float64, float64), emit


# ab + c with one rounding; and a + b in a sum whose order the compiler may change to vectorise it.
_fma = cast(Callable[[float, float, float], float], intrinsic(_emit_fma))
_free_add = cast(Callable[[float, float], float], intrinsic(_emit_free_add))


@kernel
def _add(a_high: float, a_low: float, b_high: float, b_low: float) -> Pair:
    """Return a + b. Knuth's two-sum recovers what adding the high parts rounds away."""
    high = a_high + b_high
    part = high - a_high
    low = (a_high - (high - part)) + (b_high - part) + (a_low + b_low)
    total = high + low
    return total, low - (total - high)


@kernel
def _less_product(
    c_high: float, c_low: float, a_high: float, a_low: float, b_high: float, b_low: float
) -> Pair:
    """Return c − ab."""
    high = a_high * b_high
    low = _fma(a_low, b_high, _fma(a_high, b_low, _fma(a_high, b_high, -high)))
    return _add(c_high, c_low, -high, -low)


@kernel
def _dot(a: Floats, b: Floats, anchor: float) -> Pair:
    """Return a·b, given an anchor of at least 4|a||b|.

    Adding the anchor and taking it away rounds each product to one grid, on which sums are exact
    in any order. What that rounding removes is summed apart.
    """
    high = low = 0.0
    for i in range(len(a)):
        on_grid = _fma(a[i], b[i], anchor) - anchor
        high = _free_add(high, on_grid)
        low = _free_add(low, _fma(a[i], b[i], -on_grid))
    return high, low


@kernel
def add_cross_product(z: Floats, high: Floats, low: Floats, norms: Floats) -> None:
    """Add the upper triangle of zzᵀ to high + low. `z` is (p, m); `norms` is scratch, (p,)."""
    for start in range(0, z.shape[1], _TILE):
        stop = start + _TILE
        for j in range(len(z)):
            b = z[j, start:stop]
            square = 0.0
            for row in range(len(b)):
                square = _free_add(square, b[row] * b[row])
            norms[j] = math.sqrt(square)
            for i in range(j + 1):
                top, rest = _dot(z[i, start:stop], b, 4.0 * norms[i] * norms[j])
                high[i, j], low[i, j] = _add(high[i, j], low[i, j], top, rest)


@kernel
def _subtract_multiple(
    high: Floats, low: Floats, f_high: float, f_low: float, by_high: Floats, by_low: Floats
) -> None:
    for i in range(len(high)):
        high[i], low[i] = _less_product(high[i], low[i], f_high, f_low, by_high[i], by_low[i])


@kernel
def eliminate(
    high: Floats, low: Floats, noise: Floats, kept: Bools, most: int, start: int, stop: int
) -> None:
    """Project columns `start` to `stop` out of all later ones, working on G = ZᵀZ alone.

    On entry the upper triangle holds G. With G = LDLᵀ, it ends as DLᵀ, and the part below the
    diagonal as T = L⁻¹: row j of T is the combination of columns that is left of column j once
    the earlier ones are projected out, and Dⱼ is its squared length.

    Column j is `kept` if that length exceeds Σᵢ |Tⱼᵢ|·noiseᵢ, the most that rounding could
    leave of an exact relation, and fewer than `most` columns are kept already.
    """
    for j in range(start, stop):
        rounding = noise[j]
        rank = 0
        for i in range(j):
            rounding += abs(high[j, i]) * noise[i]
            rank += kept[i]
        kept[j] = rank < most and high[j, j] > rounding * rounding
        if not kept[j]:
            continue
        for i in range(j + 1, len(high)):
            f_high = high[j, i] / high[j, j]
            rest, _ = _less_product(high[j, i], low[j, i], f_high, 0.0, high[j, j], low[j, j])
            f_low = rest / high[j, j]
            _subtract_multiple(high[i, :j], low[i, :j], f_high, f_low, high[j, :j], low[j, :j])
            _subtract_multiple(high[i, i:], low[i, i:], f_high, f_low, high[j, i:], low[j, i:])
            high[i, j], low[i, j] = _add(-f_high, 0.0, -f_low, 0.0)


@kernel
def unpack(
    high: Floats, low: Floats, kept: Bools, shift: Floats, scale: Floats, out: Floats
) -> None:
    """Turn the result of `eliminate` into three (p, p) matrices in the data's own units.

    out[0] holds the rows of T; those of kept columns but the last are divided by √Dⱼ. out[1] is
    the same for unshifted columns, which changes only the constant's entry: a sum that cancels
    badly, so is formed here. out[2] is the triangle R = D^½Lᵀ.
    """
    size = len(high)
    for j in range(size):
        length = math.sqrt(high[j, j]) if kept[j] else 0.0
        divisor = length if kept[j] and j < size - 1 else scale[j]
        top, rest = (high[j, 0], low[j, 0]) if j else (1.0, 0.0)
        for i in range(j + 1):
            t_high, t_low = (high[j, i], low[j, i]) if i < j else (1.0, 0.0)
            top, rest = _less_product(top, rest, t_high, t_low, shift[i] * scale[i], 0.0)
            out[0, j, i] = out[1, j, i] = t_high * scale[i] / divisor
        out[1, j, 0] = top / divisor
        if kept[j]:
            for i in range(j, size):
                out[2, j, i] = high[j, i] / length / scale[i]
