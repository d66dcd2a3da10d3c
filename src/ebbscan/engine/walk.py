"""The steps of a depth-first walk that carries the rows of one leaf through a tree together.

A stack entry is a node, the rows that may still reach it, and the lanes of it that the walk may enter.
"""

import numpy as np

from .arrays import Floats, Ints
from .distance import Radius, box_distances, near_box
from .jit import inline
from .lanes import ALL_LANES, LANES, equal, highest, lowest
from .loops import lanes_of
from .machine import first_lane, int64, popcount, scratch
from .tree import Tree, boxes_in, place_of, root_of

MAX_LEVELS = 34  # every level at least halves the one below
STACK = 3 * LANES * MAX_LEVELS
FEW_ROWS = 3


@inline
def push(stack: Ints, top: int, node: int, rows: int, lanes: int) -> int:
    stack[top], stack[top + 1], stack[top + 2] = node, rows, lanes
    return top + 3


@inline
def pop(stack: Ints, top: int) -> tuple[int, int, int, int]:
    return top - 3, stack[top - 3], stack[top - 2], stack[top - 1]


@inline
def push_members(stack: Ints, top: int, tree: Tree, branch: int, rows: int, lanes: int) -> int:
    for lane in lanes_of(lanes):
        top = push(stack, top, tree.members[branch, lane], rows, ALL_LANES)
    return top


@inline
def push_ancestors(stack: Ints, tree: Tree, leaf: int, rows: int, earlier_only: bool) -> int:
    """Start a walk that spreads outward from a leaf, so that the nearest rows tend to come first."""
    node, root, top = leaf, root_of(tree), 0
    while node != root:
        node, top = place_of(tree, node)[0], top + 3
    node, at = leaf, top
    while at:
        node, lane = place_of(tree, node)
        at -= 3
        push(stack, at, node, rows, (1 << lane) - 1 if earlier_only else ALL_LANES ^ 1 << lane)
    return top


@inline
def rows_near_node(radius: Radius, block: Floats, tree: Tree, node: int) -> int:
    """The lanes of `block` that come within the radius of a node's box."""
    parent, lane = place_of(tree, node)
    lows, highs = boxes_in(tree, parent)
    return near_box(radius, block, block, lows, highs, lane)


@inline
def members_near_rows(radius: Radius, tree: Tree, branch: int, query: Tree, leaf: int, rows: int) -> int:
    """The lanes of a branch that may hold a neighbour of these rows of a query leaf."""
    lows, highs = boxes_in(tree, branch)
    if popcount(rows) > FEW_ROWS:
        parent, lane = place_of(query, leaf)
        low, high = boxes_in(query, parent)
        rows = 1 << lane  # the leaf's box stands in for its rows
    else:
        low = high = query.blocks[leaf]
    lanes = 0
    for lane in lanes_of(rows):
        lanes |= near_box(radius, lows, highs, low, high, lane)
    return lanes


@inline
def push_nearest_last(
    stack: Ints,
    top: int,
    tree: Tree,
    branch: int,
    lanes: int,
    query: Tree,
    leaf: int,
    rows: int,
    bounds: Floats,
    norm: int,
) -> int:
    """Push the members within the rows' `bounds`. Those that nearly touch go on top, as they shrink the bounds most."""
    far, close = Radius(highest(bounds, rows), norm), Radius(lowest(bounds, rows) / 16, norm)
    lanes &= tree.filled[branch] & members_near_rows(far, tree, branch, query, leaf, rows)
    first = lanes & members_near_rows(close, tree, branch, query, leaf, rows)
    return push_members(stack, push_members(stack, top, tree, branch, rows, lanes ^ first), tree, branch, rows, first)


@inline
def closest_leaf(tree: Tree, norm: int, block: Floats, lane: int) -> int:
    """The leaf reached by always entering the box nearest to `block[:, lane]`, or the tightest of several."""
    node, gaps = root_of(tree), scratch(LANES, np.float64)
    while node >= len(tree.blocks):
        lows, highs = boxes_in(tree, node)
        box_distances(norm, lows, highs, block, block, lane, gaps)
        nearest = tree.filled[node] & equal(gaps, lowest(gaps, tree.filled[node]))
        if nearest & nearest - 1:
            box_distances(norm, highs, lows, block, block, lane, gaps)
            nearest &= equal(gaps, lowest(gaps, nearest))
        node = int64(tree.members[node, first_lane(nearest)])
    return node
