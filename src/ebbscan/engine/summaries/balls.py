"""Finds the rows in a ball, so that a round need not compare its rows with summaries that lie far from them."""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, frozen
from ..crew import Crew
from ..distance import EUCLIDEAN, Radius, near_box, near_row
from ..jit import kernel, subroutine
from ..lanes import LANES
from ..loops import lanes_of
from ..machine import int64, scratch
from ..tree import Tree, boxes_in, build_tree, root_of
from ..walk import STACK

FEW = 48  # summaries or rows: up to this many, trying every pair is sooner done than building a tree
_ROUNDING = 1 + 1e-9


class Index(NamedTuple):
    tree: Tree
    query: Floats  # a block whose first lane holds the centre of the ball
    found: Indices

    @classmethod
    def over(cls, points: Floats) -> "Index":
        with Crew(points.size) as crew:
            tree = build_tree(frozen(points), crew)
        return cls(tree, np.zeros((points.shape[1], LANES)), np.empty(len(points), np.int32))


@subroutine
def rows_in_ball(index: Index, centre: Floats, squared_radius: float, most: int) -> int:
    """List them in `index.found` and count them, erring on the side of too many. Stop once there are `most`."""
    tree, query, radius = index.tree, index.query, Radius(squared_radius * _ROUNDING, EUCLIDEAN)
    for axis in range(len(centre)):
        query[axis, 0] = centre[axis]
    stack, first, count = scratch(STACK, np.int64), int64(0), 0
    stack[0], top = root_of(tree), 1
    while top and count < most:
        top, node = top - 1, stack[top - 1]
        if node < len(tree.blocks):
            for lane in lanes_of(tree.filled[node] & near_row(radius, tree.blocks[node], query, first)):
                index.found[count], count = tree.members[node, lane], count + 1
        else:
            lows, highs = boxes_in(tree, node)
            for lane in lanes_of(tree.filled[node] & near_box(radius, lows, highs, query, query, first)):
                stack[top], top = tree.members[node, lane], top + 1
    return count


def hold_rows(points: Floats, centres: Floats, squared_radii: Floats) -> Flags:
    """Whether each ball holds any of the points."""
    flags = np.empty(len(centres), np.bool_)
    _hold_rows(Index.over(points), centres, squared_radii, flags)
    return flags


@kernel
def _hold_rows(index: Index, centres: Floats, squared_radii: Floats, flags: Flags) -> None:
    for ball in range(len(centres)):
        flags[ball] = rows_in_ball(index, centres[ball], squared_radii[ball], int64(1)) > 0
