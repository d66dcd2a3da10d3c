"""Operations on all 32 lanes of a node at once. A set of lanes is a bit mask.

They emit LLVM's generic vectors, which it lowers to whatever the CPU has: AVX-512, AVX2, SSE or NEON.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .machine import I32, I64, data_of

LANES = 32
ALL_LANES = (1 << LANES) - 1


class Vectors:
    """Builds vector instructions on LANES items of one type."""

    def __init__(self, builder: Any, item: Any) -> None:
        self.builder, self.type = builder, ir.VectorType(item, LANES)
        self.is_float = not isinstance(item, ir.IntType)

    def load(self, address: Any) -> Any:
        return self.builder.load(self.builder.bitcast(address, self.type.as_pointer()), align=4)

    def store(self, vector: Any, address: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(address, self.type.as_pointer()), align=4)

    def splat(self, value: Any) -> Any:
        first = self.builder.insert_element(self.type(ir.Undefined), value, I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(I32, LANES)(None))

    def compare(self, operator: str, left: Any, right: Any) -> Any:
        return (self.builder.fcmp_ordered if self.is_float else self.builder.icmp_signed)(operator, left, right)

    def mask(self, operator: str, left: Any, right: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(self.compare(operator, left, right), ir.IntType(LANES)), I64)

    def choose(self, mask: Any, inside: Any, outside: Any) -> Any:
        bits = self.builder.bitcast(self.builder.trunc(mask, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        return self.builder.select(bits, inside, outside)

    def larger(self, left: Any, right: Any) -> Any:
        return self.builder.select(self.compare(">", left, right), left, right)

    def smaller(self, left: Any, right: Any) -> Any:
        return self.builder.select(self.compare("<", left, right), left, right)

    def reduce(self, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
        while (half := vector.type.count // 2) > 0:
            picks = (ir.VectorType(I32, half)(list(range(first, first + half))) for first in (0, half))
            vector = combine(*(self.builder.shuffle_vector(vector, vector, pick) for pick in picks))
        return self.builder.extract_element(vector, I32(0))


def _on_lanes(signature: Any, operation: Callable[..., Any]) -> Any:
    """An intrinsic whose first argument is an array of LANES items."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = Vectors(builder, context.get_data_type(signature.args[0].dtype))
        return operation(vectors, data_of(context, builder, signature, args, 0), *args[1:])

    return signature, emit


def _comparison(operator: str, values: Any) -> Any:
    def operation(vectors: Vectors, address: Any, value: Any) -> Any:
        return vectors.mask(operator, vectors.load(address), vectors.splat(value))

    return _on_lanes(types.int64(values, values.dtype), operation)


def _reduction(values: Any, neutral: float, combiner: Callable[[Vectors], Any]) -> Any:
    def operation(vectors: Vectors, address: Any, mask: Any) -> Any:
        chosen = vectors.choose(mask, vectors.load(address), vectors.type([neutral] * LANES))
        return vectors.reduce(chosen, combiner(vectors))

    return _on_lanes(values.dtype(values, types.int64), operation)


def _extreme(dtype: Any) -> float:
    return dtype.maxval if isinstance(dtype, types.Integer) else math.inf


@intrinsic
def equal(_: Any, values: Any, value: Any) -> Any:
    """The lanes that hold `value`."""
    return _comparison("==", values)


@intrinsic
def at_most(_: Any, values: Any, value: Any) -> Any:
    """The lanes that hold `value` or less."""
    return _comparison("<=", values)


@intrinsic
def below(_: Any, values: Any, value: Any) -> Any:
    """The lanes that hold less than `value`."""
    return _comparison("<", values)


@intrinsic
def increase(_: Any, values: Any, mask: Any, amount: Any, ceiling: Any) -> Any:
    """Add to the lanes of `mask`, up to a ceiling."""

    def operation(vectors: Vectors, address: Any, mask: Any, amount: Any, ceiling: Any) -> Any:
        old = vectors.load(address)
        new = vectors.smaller(vectors.builder.fadd(old, vectors.splat(amount)), vectors.splat(ceiling))
        vectors.store(vectors.choose(mask, new, old), address)
        return mask

    return _on_lanes(types.int64(values, types.int64, values.dtype, values.dtype), operation)


@intrinsic
def each_at_most(_: Any, values: Any, bounds: Any) -> Any:
    """The lanes where `values` holds no more than `bounds` does."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = Vectors(builder, context.get_data_type(values.dtype))
        return vectors.mask("<=", *(vectors.load(data_of(context, builder, signature, args, at)) for at in (0, 1)))

    return types.int64(values, bounds), emit


@intrinsic
def insert(_: Any, values: Any, later: Any, value: Any) -> Any:
    """Move the lanes of `later`, a run that ends at the last, up by one, and put `value` in the gap."""

    def operation(vectors: Vectors, address: Any, later: Any, value: Any) -> Any:
        builder, old = vectors.builder, vectors.load(address)
        moved = builder.shuffle_vector(old, old, ir.VectorType(I32, LANES)([0, *range(LANES - 1)]))
        kept_or_new = vectors.choose(later, vectors.splat(value), old)
        vectors.store(vectors.choose(builder.shl(later, I64(1)), moved, kept_or_new), address)
        return later

    return _on_lanes(types.int64(values, types.int64, values.dtype), operation)


@intrinsic
def lowest(_: Any, values: Any, mask: Any) -> Any:
    return _reduction(values, _extreme(values.dtype), lambda vectors: vectors.smaller)


@intrinsic
def highest(_: Any, values: Any, mask: Any) -> Any:
    return _reduction(values, -_extreme(values.dtype), lambda vectors: vectors.larger)


@intrinsic
def total(_: Any, values: Any, mask: Any) -> Any:
    return _reduction(values, 0, lambda vectors: vectors.builder.fadd if vectors.is_float else vectors.builder.add)


@intrinsic
def sum_of_squares(_: Any, values: Any) -> Any:
    """In float64, and in whatever order is fastest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(values)(context, builder, args[0])
        total = cgutils.alloca_once_value(builder, ir.DoubleType()(0))
        with cgutils.for_range(builder, array.nitems) as loop:
            value = builder.fpext(builder.load(builder.gep(array.data, [loop.index])), ir.DoubleType())
            builder.store(builder.fadd(builder.load(total), builder.fmul(value, value), flags=["reassoc"]), total)
        return builder.load(total)

    return types.float64(values), emit


@intrinsic
def assign(_: Any, values: Any, mask: Any, value: Any) -> Any:
    """Set the lanes of `mask` to `value`. The other lanes are written back as they were read."""

    def operation(vectors: Vectors, address: Any, mask: Any, value: Any) -> Any:
        vectors.store(vectors.choose(mask, vectors.splat(value), vectors.load(address)), address)
        return mask

    return _on_lanes(types.int64(values, types.int64, values.dtype), operation)
