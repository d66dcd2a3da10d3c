"""The index: a tree in which every node has up to 32 members, tested together by one vector operation."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Indices, Ints, aligned
from .crew import Crew
from .jit import inline, kernel
from .lanes import ALL_LANES, LANES, assign, highest, lowest
from .loops import claimed
from .machine import int64, prefetch
from .order import spatial_order


class Tree(NamedTuple):
    """Nodes below `len(blocks)` are leaves, whose members are rows. The rest are branches, whose members are nodes.

    A node's box is kept in a lane of its parent. The last node, the crown, is there to hold the root's.
    """

    blocks: Floats  # (leaves, columns, LANES): the rows, column by column; an empty lane is infinite
    lows: Floats  # (branches, columns, LANES): the members' boxes
    highs: Floats
    members: Indices  # (nodes, LANES)
    filled: Ints  # (nodes,): the lanes in use
    places: Ints  # (nodes,): parent * LANES + lane


@inline
def root_of(tree: Tree) -> int:
    return int64(tree.members[len(tree.members) - 1, 0])


@inline
def place_of(tree: Tree, node: int) -> tuple[int, int]:
    """A node's parent and its lane there."""
    return tree.places[node] >> 5, tree.places[node] & LANES - 1


@inline
def boxes_in(tree: Tree, branch: int) -> tuple[Floats, Floats]:
    return tree.lows[branch - len(tree.blocks)], tree.highs[branch - len(tree.blocks)]


def build_tree(points: Floats, crew: Crew, spare: Ints | None = None) -> Tree:
    """Index one or more points. A leaf's members are their row numbers. `spare` is as in `spatial_order`."""
    rows, columns = points.shape
    order, depths = spatial_order(points, crew, spare)
    spans = np.empty((2 * rows + 2 * LANES, 2), np.int32)
    # The more columns, the less a tidy box prunes, and the more a full leaf is worth.
    leaves, nodes = _group(depths, min(columns, 12), spans)
    blocks = aligned((2 * nodes - leaves, columns, LANES), np.float64)
    members, filled, places = np.empty((nodes, LANES), np.int32), np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    tree = Tree(blocks[:leaves], blocks[leaves:nodes], blocks[nodes:], members, filled, places)
    _adopt(tree, spans)
    crew.run("Indexing", _fill_leaves, leaves, tree, points, order, spans)
    _enclose_branches(tree)
    return tree


@kernel
def _group(depths: Indices, worth_of_member: int, spans: Indices) -> tuple[int, int]:
    """Cut the order into leaves, those into branches, and so on up. Return the numbers of leaves and nodes.

    A node ends at the shallowest cut in reach, so that it covers a whole cell of the curve.
    """
    nodes = leaves = first = 0
    items = len(depths)
    while True:
        level, at = nodes, 0
        while at < items:
            size = items - at
            if size > LANES:
                ahead, best = depths[at + 1 :], int64(-(1 << 62))
                for lane in range(1 if leaves else 0, LANES):  # a branch takes two or more, so each level shrinks
                    score = (lane * worth_of_member - 24 * ahead[lane]) * LANES + lane
                    best = score if score > best else best
                size = (best & LANES - 1) + 1
            spans[nodes, 0], spans[nodes, 1], depths[nodes - level] = first + at, size, depths[at]
            nodes, at = nodes + 1, at + size
        if leaves and items == 1:
            return leaves, nodes
        leaves, first, items = leaves or nodes, level, nodes - level


@kernel
def _adopt(tree: Tree, spans: Indices) -> None:
    for branch in range(len(tree.blocks), len(tree.members)):
        first, size = spans[branch, 0], spans[branch, 1]
        tree.filled[branch] = (1 << size) - 1
        for lane in range(size):
            tree.members[branch, lane], tree.places[first + lane] = first + lane, branch * LANES + lane
        lows, highs = boxes_in(tree, branch)
        for axis in range(len(lows)):
            assign(lows[axis], ALL_LANES, np.inf)
            assign(highs[axis], ALL_LANES, -np.inf)


@inline
def enclose(tree: Tree, node: int, lows: Floats, highs: Floats) -> None:
    """Shrink or stretch a node's box to its members, whose corners are `lows` and `highs`."""
    parent, lane = place_of(tree, node)
    parent_lows, parent_highs = boxes_in(tree, parent)
    for axis in range(len(lows)):
        parent_lows[axis, lane] = lowest(lows[axis], tree.filled[node])
        parent_highs[axis, lane] = highest(highs[axis], tree.filled[node])


@kernel
def _fill_leaves(ticket: Ints, tree: Tree, points: Floats, order: Indices, spans: Indices) -> None:
    columns, last = points.shape[1], len(order) - 1
    for leaf in claimed(ticket):
        first, size, block, members = spans[leaf, 0], spans[leaf, 1], tree.blocks[leaf], tree.members[leaf]
        tree.filled[leaf] = (1 << size) - 1
        assign(members, ALL_LANES, 0)
        for axis in range(columns):
            assign(block[axis], ALL_LANES, np.inf)
        for lane in range(size):
            ahead = first + lane + 2 * LANES
            prefetch(points, order[ahead if ahead < last else last] * columns)
            members[lane] = order[first + lane]
            point = points[np.uint32(members[lane])]
            for axis in range(columns):
                block[axis, lane] = point[axis]
        enclose(tree, leaf, block, block)


@kernel
def _enclose_branches(tree: Tree) -> None:
    for branch in range(len(tree.blocks), len(tree.members) - 1):
        lows, highs = boxes_in(tree, branch)
        enclose(tree, branch, lows, highs)
