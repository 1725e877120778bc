"""The cross-product of a few plain columns, taken from where they lie without building a block.

Columns that have just been read from a file are used once, so copying them costs as much as
multiplying them. Here a tile of rows is shifted into the cache and multiplied there.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from perpend.arrays import Floats
from perpend.kernels import vector_kernel
from perpend.linear.moments import PLAIN, Moments, Origin

# With more columns than this, BLAS gains more on the product than the copy loses.
MOST_DIRECT = 64
_TILE = 512


def summarise_columns(columns: Sequence[Floats], origin: Origin, weights: Floats | None) -> Moments:
    """Return what `summarise` would in plain precision, for the block [1, *columns]."""
    held = [np.ascontiguousarray(column, dtype=np.float64) for column in columns]
    count, size = len(held[0]), len(held) + 1
    roots = np.empty(0) if weights is None else np.sqrt(weights)
    lines = held if weights is None else [*held, roots]
    if any(line.shape != (count,) for line in lines) or len(origin.shift) != size:
        raise ValueError("The columns must be of one length, and match the origin.")
    # A tuple of arrays would be compiled anew for each length.
    addresses = np.array([column.ctypes.data for column in held], np.uintp)
    padded = -(-size // 4) * 4
    high = np.zeros((padded, padded))
    tile = np.zeros((padded, _TILE))
    _add_products(addresses, count, origin.shift, origin.scale, roots, tile, high)
    logs = 0.0 if weights is None else float(np.log(weights).sum())
    return Moments(origin, PLAIN, count, logs, high[:size, :size].copy(), np.zeros((size, size)))


@intrinsic  # type: ignore[untyped-decorator]
def _floats_at(context: Any, address: Any) -> Any:
    pointer = types.CPointer(types.float64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(types.uintp), generate


@vector_kernel
def _add_products(
    addresses: NDArray[np.uintp],
    count: int,
    shift: Floats,
    scale: Floats,
    roots: Floats,
    z: Floats,
    out: Floats,
) -> None:
    for start in range(0, count, _TILE):
        rows = min(_TILE, count - start)
        root = z[0]  # The constant column, √w·1. Its scale is 1.
        root[:rows] = 1.0
        for i in range(rows if len(roots) else 0):
            root[i] = roots[start + i]
        z[:, rows:] = 0.0
        for j in range(1, len(addresses) + 1):
            column = carray(_floats_at(addresses[j - 1]), count)[start : start + rows]
            line, centre, factor = z[j], shift[j], scale[j]
            for i in range(rows):
                line[i] = (column[i] - centre) * factor * root[i]
        for j in range(0, len(z), 4):
            _add_triangle(z, j, out)
            for k in range(j + 4, len(z), 4):
                _add_square(z, j, k, out)


@vector_kernel
def _add_triangle(z: Floats, j: int, out: Floats) -> None:
    """Add the ten products of four lines among themselves."""
    aa = ab = ac = ad = bb = bc = bd = cc = cd = dd = 0.0
    for i in range(z.shape[1]):
        a, b, c, d = z[j, i], z[j + 1, i], z[j + 2, i], z[j + 3, i]
        aa, ab, ac, ad, bb = aa + a * a, ab + a * b, ac + a * c, ad + a * d, bb + b * b
        bc, bd, cc, cd, dd = bc + b * c, bd + b * d, cc + c * c, cd + c * d, dd + d * d
    sums = (aa, ab, ac, ad, 0.0, bb, bc, bd, 0.0, 0.0, cc, cd, 0.0, 0.0, 0.0, dd)
    for i in range(16):
        out[j + i // 4, j + i % 4] += sums[i]


@vector_kernel
def _add_square(z: Floats, j: int, k: int, out: Floats) -> None:
    """Add the products of four lines with four others. The sixteen sums stay in registers."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = 0.0
    for i in range(z.shape[1]):
        a, b, c, d = z[j, i], z[j + 1, i], z[j + 2, i], z[j + 3, i]
        p, q, r, s = z[k, i], z[k + 1, i], z[k + 2, i], z[k + 3, i]
        a0, a1, a2, a3 = a0 + a * p, a1 + a * q, a2 + a * r, a3 + a * s
        b0, b1, b2, b3 = b0 + b * p, b1 + b * q, b2 + b * r, b3 + b * s
        c0, c1, c2, c3 = c0 + c * p, c1 + c * q, c2 + c * r, c3 + c * s
        d0, d1, d2, d3 = d0 + d * p, d1 + d * q, d2 + d * r, d3 + d * s
    sums = (a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3, d0, d1, d2, d3)
    for i in range(16):
        out[j + i // 4, k + i % 4] += sums[i]
