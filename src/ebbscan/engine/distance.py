"""The one distance test, for a pair of rows and for a row or box against 32 at once.

A *block* is an array of shape (columns, LANES). Every form sums float64 differences in column order with no
fused or reordered arithmetic. So all forms agree to the last bit on every CPU, and since rounding is monotonic
a box is never farther than a row inside it: pruning needs no margin.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .arrays import Floats
from .jit import inline
from .lanes import LANES, Vectors
from .machine import I64, call_llvm, data_of

EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)
LOOK_EVERY = 32  # columns


class Radius(NamedTuple):
    """Rows are neighbours when their reduced distance (the square, if Euclidean) is at most `limit`."""

    limit: float
    norm: int


@inline
def reduced_distance(norm: int, row: Floats, other: Floats) -> float:
    distance = 0.0
    for axis in range(len(row)):
        gap = abs(row[axis] - other[axis])
        if norm == CHEBYSHEV:
            distance = gap if gap > distance else distance
        else:
            distance += gap * gap if norm == EUCLIDEAN else gap
    return distance


@inline
def comes_before(row: Floats, other: Floats) -> bool:
    """Lexicographic order, which settles ties between equally near rows."""
    for axis in range(len(row)):
        if row[axis] != other[axis]:
            return bool(row[axis] < other[axis])
    return False


def _row_gap(vectors: Vectors, rows: Any, row: Any) -> Any:
    return vectors.builder.fsub(rows, row)


def _box_gap(vectors: Vectors, lows: Any, highs: Any, low: Any, high: Any) -> Any:
    apart = vectors.larger(vectors.builder.fsub(lows, high), vectors.builder.fsub(low, highs))
    return vectors.larger(apart, vectors.type(None))


def _distances(
    context: Any, builder: Any, signature: Any, args: Any, norm: Any, last: int, gap_of: Any, limit: Any = None
) -> Any:
    """Emit the reduced distances for the arguments (_, blocks..., as many query blocks..., lane), up to `last`.

    Given a `limit`, wide rows are read only until every lane is past it.
    """
    vectors, lane = Vectors(builder, ir.DoubleType()), args[last]
    blocks = [data_of(context, builder, signature, args, position) for position in range(1, last)]
    targets, queries = blocks[: len(blocks) // 2], blocks[len(blocks) // 2 :]
    columns = builder.extract_value(context.make_array(signature.args[1])(context, builder, args[1]).shape, 0)
    distances = cgutils.alloca_once(builder, vectors.type)

    def gap_on(axis: Any) -> Any:
        start = builder.mul(axis, I64(LANES))
        many = [vectors.load(builder.gep(block, [start])) for block in targets]
        one = [vectors.splat(builder.load(builder.gep(block, [builder.add(start, lane)]))) for block in queries]
        return gap_of(vectors, *many, *one)

    def accumulate(term_of: Callable[[Any], Any], combine: Callable[[Any, Any], Any]) -> None:
        builder.store(term_of(gap_on(I64(0))), distances)
        with cgutils.for_range(builder, columns, start=I64(1)) as loop:
            so_far = combine(builder.load(distances), term_of(gap_on(loop.index)))
            builder.store(so_far, distances)
            if limit is not None:
                is_due = builder.icmp_signed("==", builder.urem(loop.index, I64(LOOK_EVERY)), I64(0))
                with builder.if_then(is_due, likely=False):
                    near = vectors.mask("<=", so_far, vectors.splat(limit))
                    with builder.if_then(builder.icmp_signed("==", near, I64(0))):
                        loop.do_break()

    def add_or_keep_larger(distance: Any, term: Any) -> Any:
        is_chebyshev = builder.icmp_signed("==", norm, I64(CHEBYSHEV))
        return builder.select(is_chebyshev, vectors.larger(distance, term), builder.fadd(distance, term))

    with builder.if_else(builder.icmp_signed("==", norm, I64(EUCLIDEAN)), likely=True) as (squared, absolute):
        with squared:
            accumulate(lambda gap: builder.fmul(gap, gap), builder.fadd)
        with absolute:
            accumulate(lambda gap: call_llvm(builder, f"llvm.fabs.v{LANES}f64", gap.type, gap), add_or_keep_larger)
    return builder.load(distances)


def _near_mask(gap_of: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors, (limit, norm) = Vectors(builder, ir.DoubleType()), cgutils.unpack_tuple(builder, args[0], 2)
        distances = _distances(context, builder, signature, args, norm, len(args) - 1, gap_of, limit)
        return vectors.mask("<=", distances, vectors.splat(limit))

    return emit


def _stored(gap_of: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        distances = _distances(context, builder, signature, args, args[0], len(args) - 2, gap_of)
        Vectors(builder, ir.DoubleType()).store(distances, data_of(context, builder, signature, args, len(args) - 1))
        return context.get_dummy_value()

    return emit


@intrinsic
def near_row(_: Any, radius: Any, block: Any, query: Any, lane: Any) -> Any:
    """The lanes of `block` within the radius of `query[:, lane]`."""
    return types.int64(radius, block, query, types.int64), _near_mask(_row_gap)


@intrinsic
def near_box(_: Any, radius: Any, lows: Any, highs: Any, low: Any, high: Any, lane: Any) -> Any:
    """The lanes whose box comes within the radius of the box from `low[:, lane]` to `high[:, lane]`.

    A row is a box with equal corners. With the corners of both sides swapped, it is the lanes whose
    *farthest* points are within the radius.
    """
    return types.int64(radius, lows, highs, low, high, types.int64), _near_mask(_box_gap)


@intrinsic
def row_distances(_: Any, norm: Any, block: Any, query: Any, lane: Any, out: Any) -> Any:
    """Put in `out` the reduced distances that `near_row` tests."""
    return types.none(types.int64, block, query, types.int64, out), _stored(_row_gap)


@intrinsic
def box_distances(_: Any, norm: Any, lows: Any, highs: Any, low: Any, high: Any, lane: Any, out: Any) -> Any:
    """Put in `out` the reduced distances that `near_box` tests."""
    return types.none(types.int64, lows, highs, low, high, types.int64, out), _stored(_box_gap)
