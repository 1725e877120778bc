"""64 float32 numbers as one value inside kernels, held in vector registers.

A search adds up a few columns for 64 donors at a time. Written as loops, the running sums would
pass through memory for every column, which takes three times as long. LLVM fits the 64 lanes to
whatever vector instructions the machine has. Comparisons with NaN are false, as for numbers.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from perpend.arrays import Singles

WIDTH = 64
_CACHE_LINE = 64  # Bytes.

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(32), WIDTH)


class _Lanes(types.Type):  # type: ignore[misc]
    """The type by which Numba knows the lanes."""


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))

Operation = Callable[..., Any]


def aligned(parts: Sequence[Singles]) -> Singles:
    """Join arrays (·, p, 64) in memory where no vector straddles two cache lines."""
    size = sum(part.size for part in parts)
    memory = np.empty(size + _CACHE_LINE // 4, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // 4
    return np.concatenate(parts, out=memory[start : start + size].reshape(-1, *parts[0].shape[1:]))


def _operation(result: Any, count: int) -> Callable[[Operation], Operation]:
    """Make a kernel's function of `count` lanes from one that emits its LLVM instructions.

    A number among the arguments stands for 64 copies of itself.
    """

    def decorate(emit: Operation) -> Operation:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

        typers = {
            1: lambda _, a: (result(a), generate),
            2: lambda _, a, b: (result(a, b), generate),
            4: lambda _, a, b, c, d: (result(a, b, c, d), generate),
        }
        operation: Operation = intrinsic(typers[count])
        return operation

    return decorate


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _BITS(None))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return where `array[i, j]` starts, for a C-ordered float32 array (·, ·, 64)."""
    kind = signature.args[0]
    place = [context.cast(builder, values[n], signature.args[n], types.intp) for n in (1, 2)]
    array = context.make_array(kind)(context, builder, values[0])
    start = cgutils.get_item_pointer(context, builder, kind, array, [*place, place[0].type(0)])
    return builder.bitcast(start, _FLOATS.as_pointer())


def _load(_: Any, array: Any, i: Any, j: Any) -> Any:
    """Return `array[i, j]` as lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _LANES(array, i, j), generate


def _store(_: Any, array: Any, i: Any, j: Any, lanes: Any) -> Any:
    """Write lanes to `array[i, j]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.none(array, i, j, lanes), generate


def _first_place(_: Any, places: Any) -> Any:
    """Return the position of the lowest bit that is set."""
    return types.int64(places), lambda _, builder, __, a: builder.cttz(a[0], cgutils.true_bit)


load: Operation = intrinsic(_load)
store: Operation = intrinsic(_store)
first_place: Operation = intrinsic(_first_place)


@_operation(_LANES, 1)
def copies(builder: Any, number: Any) -> Any:
    """Return 64 copies of a number."""
    return number


@_operation(_LANES, 4)
def if_at_most(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` where a ≤ b, and `otherwise` elsewhere."""
    return builder.select(builder.fcmp_ordered("<=", a, b), then, otherwise)


@_operation(_LANES, 4)
def if_below(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` where a < b, and `otherwise` elsewhere."""
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_operation(types.int64, 2)
def places_at_most(builder: Any, a: Any, b: Any) -> Any:
    """Return an integer whose bit k is set if aₖ ≤ bₖ."""
    return builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(WIDTH))


@_operation(types.float32, 1)
def least(builder: Any, lanes: Any) -> Any:
    """Return the least of lanes that are not negative. They sort as their bits do, NaN last."""
    kind = ir.FunctionType(_BITS.element, [_BITS])
    reduce = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.umin.v64i32")
    return builder.bitcast(builder.call(reduce, [builder.bitcast(lanes, _BITS)]), ir.FloatType())


def _define_arithmetic(symbol: Operation, instruction: str) -> None:
    @_operation(_LANES, 2)
    def operation(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=("contract",))

    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _LANES in (a, b) else None)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")
