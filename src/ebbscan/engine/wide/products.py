"""Dot products of a group of rows with a block, kept in registers: of float32 values, or of bytes."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from ..lanes import LANES, Vectors
from ..machine import I32, I64, call_llvm, data_of

GROUP = 8
# What Numba compiles for, which its settings may no longer say. Turning a feature off also turns off those built on it.
_FEATURES = set(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
_ALLOWS_256 = _FEATURES.isdisjoint({"-avx", "-avx2"})
_ALLOWS_512 = _ALLOWS_256 and _FEATURES.isdisjoint({"-fma", "-f16c", "-avx512f", "-evex512"})
_ROWS_IN_REGISTERS = GROUP if _ALLOWS_512 and "+avx512f" in _FEATURES else 2
# The width of the instruction that multiplies bytes. Without one they are no faster than floats, and go unused.
BYTE_PRODUCT_BITS = (
    512 if _ALLOWS_512 and "+avx512vnni" in _FEATURES else 256 if _ALLOWS_256 and "+avxvnni" in _FEATURES else 0
)


def _products(item: Any, add_product: Callable[[Any, Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors, floats = Vectors(builder, item), Vectors(builder, ir.FloatType())
        table, rows, block, dots = (data_of(context, builder, signature, args, position) for position in range(4))
        columns = builder.extract_value(context.make_array(signature.args[2])(context, builder, args[2]).shape, 0)
        for first in range(0, GROUP, _ROWS_IN_REGISTERS):
            group = range(first, first + _ROWS_IN_REGISTERS)
            starts = [builder.mul(builder.load(builder.gep(rows, [I64(i)])), columns) for i in group]
            sums = [cgutils.alloca_once_value(builder, vectors.type(None)) for _ in group]
            with cgutils.for_range(builder, columns) as loop:
                column = vectors.load(builder.gep(block, [builder.mul(loop.index, I64(LANES))]))
                for start, total in zip(starts, sums, strict=True):
                    value = vectors.splat(builder.load(builder.gep(table, [builder.add(start, loop.index)])))
                    builder.store(add_product(builder, builder.load(total), column, value), total)
            for i, total in zip(group, sums, strict=True):
                dot = builder.load(total) if vectors.is_float else builder.sitofp(builder.load(total), floats.type)
                floats.store(dot, builder.gep(dots, [I64(i * LANES)]))
        return context.get_dummy_value()

    return emit


def _add_float_product(builder: Any, total: Any, column: Any, value: Any) -> Any:
    return call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", total.type, column, value, total)


def _add_byte_products(builder: Any, total: Any, column: Any, value: Any) -> Any:
    if not BYTE_PRODUCT_BITS:
        return total

    def take(first: Any, second: Any, start: int, count: int) -> Any:
        return builder.shuffle_vector(first, second, ir.VectorType(I32, count)(list(range(start, start + count))))

    name, width = f"llvm.x86.avx512.vpdpbusd.{BYTE_PRODUCT_BITS}", BYTE_PRODUCT_BITS // 32
    slices = (
        [take(whole, whole, start, width) for whole in (total, column, value)] for start in range(0, LANES, width)
    )
    parts = [call_llvm(builder, name, operands[0].type, *operands) for operands in slices]
    while len(parts) > 1:
        parts = [take(low, high, 0, 2 * low.type.count) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@intrinsic
def multiply(_: Any, singles: Any, rows: Any, block: Any, dots: Any) -> Any:
    """Set `dots[i * LANES + lane]` to the product of `singles[rows[i]]` and `block[:, lane]`, for i below GROUP."""
    return types.none(singles, rows, block, dots), _products(ir.FloatType(), _add_float_product)


@intrinsic
def multiply_bytes(_: Any, words: Any, rows: Any, block: Any, dots: Any) -> Any:
    """The same for int32 words of four bytes, which are signed in `words` and unsigned in `block`."""
    return types.none(words, rows, block, dots), _products(I32, _add_byte_products)


@intrinsic
def screened(_: Any, halves: Any, factor: Any, dots: Any, bound: Any) -> Any:
    """The lanes where `halves * factor - dots` is at most `bound`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = Vectors(builder, ir.FloatType())
        halves, dots = (vectors.load(data_of(context, builder, signature, args, position)) for position in (0, 2))
        gaps = builder.fsub(builder.fmul(halves, vectors.splat(args[1])), dots)
        return vectors.mask("<=", gaps, vectors.splat(args[3]))

    return types.int64(halves, types.float32, dots, types.float32), emit
