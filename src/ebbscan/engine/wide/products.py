"""Float32 dot products of a group of rows with a block, kept in registers."""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from ..lanes import LANES, Vectors
from ..machine import I64, call_llvm, data_of

GROUP = 8


def _rows_that_fit_registers() -> int:
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return GROUP if "+avx512f" in features else 2


@intrinsic
def multiply(_: Any, singles: Any, rows: Any, block: Any, dots: Any) -> Any:
    """Set `dots[i * LANES + lane]` to the product of `singles[rows[i]]` and `block[:, lane]`, for i below GROUP."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors, at_once = Vectors(builder, ir.FloatType()), _rows_that_fit_registers()
        singles, rows, block, dots = (data_of(context, builder, signature, args, position) for position in range(4))
        columns = builder.extract_value(context.make_array(signature.args[2])(context, builder, args[2]).shape, 0)
        for first in range(0, GROUP, at_once):
            group = range(first, first + at_once)
            starts = [builder.mul(builder.load(builder.gep(rows, [I64(i)])), columns) for i in group]
            sums = [cgutils.alloca_once_value(builder, vectors.type(None)) for _ in group]
            with cgutils.for_range(builder, columns) as loop:
                column = vectors.load(builder.gep(block, [builder.mul(loop.index, I64(LANES))]))
                for start, total in zip(starts, sums, strict=True):
                    value = vectors.splat(builder.load(builder.gep(singles, [builder.add(start, loop.index)])))
                    terms = column, value, builder.load(total)
                    builder.store(call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", vectors.type, *terms), total)
            for i, total in zip(group, sums, strict=True):
                vectors.store(builder.load(total), builder.gep(dots, [I64(i * LANES)]))
        return context.get_dummy_value()

    return types.none(singles, rows, block, dots), emit


@intrinsic
def screened(_: Any, halves: Any, factor: Any, dots: Any, bound: Any) -> Any:
    """The lanes where `halves * factor - dots` is at most `bound`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = Vectors(builder, ir.FloatType())
        halves, dots = (vectors.load(data_of(context, builder, signature, args, position)) for position in (0, 2))
        gaps = builder.fsub(builder.fmul(halves, vectors.splat(args[1])), dots)
        return vectors.mask("<=", gaps, vectors.splat(args[3]))

    return types.int64(halves, types.float32, dots, types.float32), emit
