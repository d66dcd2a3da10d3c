"""Wide sites as one byte a column, so that reading all of them is cheap where boxes rule nothing out.

A byte is a value in small steps of the radius, modulo 256. Wrapping round only shortens a difference, so sketches
need no centre or range, and stay good however the rows drift.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Ints, aligned
from ..distance import EUCLIDEAN, comes_before, reduced_distance
from ..jit import inline, kernel, subroutine
from ..lanes import LANES
from ..loops import claimed, lanes_of
from ..machine import I32, I64, call_llvm, data_of, int64, popcount
from ..tree import Tree

Bytes = NDArray[np.int8]
CHUNK = 64
STEPS = 24  # by which rows a radius apart differ in an average column
LARGEST = 2.0**45  # in steps; up to here a product is exact enough, and clipping only brings rows closer
# Work is counted in tests of a node. One reads as many bytes as 256 sketches, and an exact test takes as long as 32.
SKETCHES_PER_TEST, SKETCHES_PER_ROW = 256, 32


class Sketches(NamedTuple):
    codes: Bytes  # (leaves, LANES, columns padded to whole chunks); no leaves if the tree is used instead
    points: Floats  # by site
    limit: float  # the squared radius
    steps: float  # in one unit of the points
    code_limit: int


def empty_sketches(leaves: int, points: Floats, limit: float) -> Sketches:
    columns = points.shape[1]
    codes = aligned((leaves, LANES, -(-columns // CHUNK) * CHUNK), np.int8)
    steps = STEPS * math.sqrt(columns / max(limit, 1e-290))
    return Sketches(codes, points, limit, steps, math.ceil(columns * (STEPS + 1.02) ** 2))  # rounding adds a step


@inline
def sketch(sketches: Sketches, point: Floats, code: Bytes) -> None:
    for axis in range(len(point)):
        value = point[axis] * sketches.steps
        value = value if value < LARGEST else LARGEST
        code[axis] = int64(np.rint(value if value > -LARGEST else -LARGEST))
    for axis in range(len(point), len(code)):
        code[axis] = 0


@kernel
def sketch_leaves(ticket: Ints, sketches: Sketches, tree: Tree) -> None:
    for leaf in claimed(ticket):
        for lane in lanes_of(tree.filled[leaf]):
            sketch(sketches, sketches.points[tree.members[leaf, lane]], sketches.codes[leaf, lane])


@intrinsic
def _wrapped_distance(_: Any, code: Any, other: Any) -> Any:
    """The sum of squared differences modulo 256. On very wide rows it may overflow, which only lowers it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chunk, sums = ir.VectorType(ir.IntType(8), CHUNK), ir.VectorType(I32, CHUNK // 2)
        codes = [builder.bitcast(data_of(context, builder, signature, args, at), chunk.as_pointer()) for at in (0, 1)]
        size, total = context.make_array(code)(context, builder, args[0]).nitems, cgutils.alloca_once(builder, sums)
        builder.store(sums(None), total)
        with cgutils.for_range(builder, builder.udiv(size, I64(CHUNK))) as loop:
            gaps = builder.sub(*(builder.load(builder.gep(side, [loop.index]), align=1) for side in codes))
            gaps = builder.sext(gaps, ir.VectorType(I32, CHUNK))
            squares = builder.mul(gaps, gaps)
            pairs = (builder.shuffle_vector(squares, squares, sums(list(range(odd, CHUNK, 2)))) for odd in (0, 1))
            builder.store(builder.add(builder.load(total), builder.add(*pairs)), total)
        return call_llvm(builder, f"llvm.vector.reduce.add.v{CHUNK // 2}i32", I32, builder.load(total))

    return types.int32(code, other), emit


@inline
def _possible(sketches: Sketches, leaf: int, lanes: int, code: Bytes) -> int:
    possible = 0
    for lane in lanes_of(lanes):
        possible |= (_wrapped_distance(code, sketches.codes[leaf, lane]) <= sketches.code_limit) << lane
    return possible


@subroutine
def scan(sketches: Sketches, members: Indices, wanted: Ints, leaf: int, lane: int, hits: Ints) -> tuple[int, int]:
    """Fill `hits` with the (leaf, lanes), of those `wanted` by leaf, within reach of a slot.

    Return how many there are, and the work done.
    """
    code, point, found, work = sketches.codes[leaf, lane], sketches.points[members[leaf, lane]], 0, 0
    for other in range(len(sketches.codes)):
        near, possible = 0, _possible(sketches, other, wanted[other], code)
        for hit in lanes_of(possible):
            near |= (reduced_distance(EUCLIDEAN, sketches.points[members[other, hit]], point) <= sketches.limit) << hit
        hits[found, 0], hits[found, 1] = other, near
        found, work = found + (near != 0), work + popcount(wanted[other]) + SKETCHES_PER_ROW * popcount(possible)
    return found, work // SKETCHES_PER_TEST + 1


@subroutine
def scan_for_nearest(sketches: Sketches, members: Indices, cores: Ints, point: Floats, code: Bytes) -> tuple[int, int]:
    """The leaf and lane of the core nearest to a point, or leaf -1 if none is within the radius."""
    best_leaf, best_lane, best, least = int64(-1), int64(0), point, sketches.limit
    for leaf in range(len(sketches.codes)):
        for lane in lanes_of(_possible(sketches, leaf, cores[leaf], code)):
            core = sketches.points[members[leaf, lane]]
            distance = reduced_distance(EUCLIDEAN, core, point)
            if distance < least or (distance == least and (best_leaf < 0 or comes_before(core, best))):
                best_leaf, best_lane, best, least = leaf, lane, core, distance
    return best_leaf, best_lane
