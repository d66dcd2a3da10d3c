"""Scalar instructions that Numba does not expose: bit counts, atomics, prefetch and stack memory."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

I32, I64 = ir.IntType(32), ir.IntType(64)
# Widens an int32 or a constant, for each of which Numba would compile a callee anew.
int64 = cast(Callable[[Any], int], np.int64)


def data_of(context: Any, builder: Any, signature: Any, args: Any, position: int) -> Any:
    """The address of the first item of the array passed at `position`."""
    return context.make_array(signature.args[position])(context, builder, args[position]).data


def call_llvm(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    function_type = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), operands)


@intrinsic
def popcount(_: Any, mask: Any) -> Any:
    """How many lanes a mask holds."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


def lowest_bit(builder: Any, mask: Any) -> Any:
    # Masking tells LLVM that indexing by the result needs no wrap-around.
    return builder.and_(builder.cttz(mask, cgutils.false_bit), I64(63))


@intrinsic
def first_lane(_: Any, mask: Any) -> Any:
    """The lowest set bit of a mask that is not empty."""
    return types.int64(types.int64), lambda context, builder, signature, args: lowest_bit(builder, args[0])


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(I64(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), emit


def _on_item(array: Any, result: Any, operands: int, operation: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return operation(builder, builder.gep(data_of(context, builder, signature, args, 0), [args[1]]), *args[2:])

    return result(array, types.int64, *[array.dtype] * operands), emit


@intrinsic
def atomic_read(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` as it is now, though another thread may have written it."""
    size = array.dtype.bitwidth // 8
    return _on_item(array, array.dtype, 0, lambda builder, item: builder.load_atomic(item, "monotonic", size))


@intrinsic
def atomic_replace(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Set `array[index]` to `new` if it holds `old`, and say whether it did."""

    def exchange(builder: Any, item: Any, old: Any, new: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(item, old, new, "monotonic"), 1)

    return _on_item(array, types.boolean, 2, exchange)


@intrinsic
def prefetch(_: Any, array: Any, flat_index: Any) -> Any:
    """Start loading an item that will be needed soon."""

    def hint(builder: Any, item: Any) -> Any:
        address = builder.bitcast(item, cgutils.voidptr_t)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))
        return cgutils.true_bit

    return _on_item(array, types.boolean, 0, hint)


@intrinsic(prefer_literal=True)
def scratch(_: Any, size: Any, dtype: Any) -> Any:
    """An uninitialised array of constant size on the stack. It must not outlive the function that made it."""
    array_type = types.Array(dtype.instance_type, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_data_type(array_type.dtype)
        memory = cgutils.alloca_once(builder, item, size=size.literal_value)
        memory.align = 64
        array, width = context.make_array(array_type)(context, builder), I64(context.get_abi_sizeof(item))
        populate_array(array, memory, [I64(size.literal_value)], [width], width, meminfo=None)
        return array._getvalue()

    return array_type(size, dtype), emit


@intrinsic
def bit_pattern(_: Any, value: Any) -> Any:
    """A float's 64 bits as an integer."""
    return types.int64(types.float64), lambda context, builder, signature, args: builder.bitcast(args[0], I64)
