"""Each row's distance to its k-th nearest row. With no row numbers to carry, a leaf's rows keep their lists in step."""

from functools import partial
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..arrays import Floats, Ints, aligned
from ..crew import Crew
from ..distance import Radius, box_distances, near_row, row_distances
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES, Vectors, assign, each_at_most
from ..loops import claimed, lanes_of
from ..machine import data_of, scratch
from ..tree import Tree, boxes_in, place_of
from ..walk import STACK, pop, push_ancestors, push_nearest_last


def spacings(tree: Tree, count: int, norm: int, k: int, crew: Crew) -> Floats:
    """The reduced distance from each of the tree's `count` rows to its `k`-th nearest, or to the farthest."""
    found, room = np.empty(count), partial(aligned, (min(k, count), LANES), np.float64)
    crew.run("Finding neighbours", _search, len(tree.blocks), tree, norm, found, workspace=room)
    return found


@intrinsic
def _exchange(_: Any, smaller: Any, larger: Any) -> Any:
    """Swap the lanes that are out of order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = Vectors(builder, context.get_data_type(smaller.dtype))
        first, second = (data_of(context, builder, signature, args, at) for at in (0, 1))
        kept, offered = vectors.load(first), vectors.load(second)
        vectors.store(vectors.smaller(offered, kept), first)
        vectors.store(vectors.larger(kept, offered), second)
        return context.get_dummy_value()

    return types.none(smaller, larger), emit


@inline
def _offer(norm: int, block: Floats, others: Floats, lanes: int, ranked: Floats) -> None:
    gaps = scratch(LANES, np.float64)
    for lane in lanes_of(lanes):
        row_distances(norm, block, others, lane, gaps)
        for rank in range(len(ranked)):
            _exchange(ranked[rank], gaps)


@kernel
def _search(ticket: Ints, tree: Tree, norm: int, found: Floats, ranked: Floats) -> None:
    """`ranked` has each lane's least reduced distances so far, rank by rank."""
    bounds, gaps, stack = ranked[len(ranked) - 1], scratch(LANES, np.float64), scratch(STACK, np.int64)
    for leaf in claimed(ticket):
        block, filled = tree.blocks[leaf], tree.filled[leaf]
        for rank in range(len(ranked)):
            assign(ranked[rank], ALL_LANES, np.inf)
        _offer(norm, block, block, filled, ranked)
        top = push_ancestors(stack, tree, leaf, filled, False)
        while top:
            top, node, rows, lanes = pop(stack, top)
            parent, place = place_of(tree, node)
            lows, highs = boxes_in(tree, parent)
            box_distances(norm, block, block, lows, highs, place, gaps)
            rows &= ~each_at_most(bounds, gaps)  # a tie changes no distance, so a pile is never searched
            if node < len(tree.blocks):
                hits = 0
                for lane in lanes_of(rows):
                    hits |= near_row(Radius(bounds[lane], norm), tree.blocks[node], block, lane)
                _offer(norm, block, tree.blocks[node], hits & tree.filled[node], ranked)
            elif rows:
                top = push_nearest_last(stack, top, tree, node, lanes, tree, leaf, rows, bounds, norm)
        for lane in lanes_of(filled):
            found[tree.members[leaf, lane]] = bounds[lane]
