"""Finds every row's nearest anchor. Anchors are few, so a leaf's rows share one search."""

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, Radius, box_distances, near_box, row_distances
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES, assign, at_most, each_at_most, highest, lowest
from ..loops import claimed, lanes_of
from ..machine import int64, popcount, scratch
from ..neighbours import nearest
from ..shortlist import NO_ROW
from ..tree import Tree, boxes_in, build_tree, place_of, root_of
from ..walk import STACK, closest_leaf


def nearest_anchors(points: Floats, tree: Tree | None, anchors: Floats, crew: Crew) -> Indices:
    """Ties go to the lowest anchor. `tree` holds the points, unless they are wide."""
    if tree is None:
        return nearest(anchors, 1, queries=points, threads=crew.size).rows[:, 0]
    targets = np.empty(len(points), np.int32)
    crew.run("Finding targets", _nearest_anchors, len(tree.blocks), tree, build_tree(anchors, crew), targets)
    return targets


@kernel
def _nearest_anchors(ticket: Ints, tree: Tree, anchors: Tree, targets: Indices) -> None:
    gaps, least, found = scratch(LANES, np.float64), scratch(LANES, np.float64), scratch(LANES, np.int32)
    stack, norm = scratch(STACK, np.int64), int64(EUCLIDEAN)
    for leaf in claimed(ticket):
        block, filled = tree.blocks[leaf], tree.filled[leaf]
        parent, place = place_of(tree, leaf)
        low, high = boxes_in(tree, parent)
        assign(least, ALL_LANES, np.inf)
        assign(found, ALL_LANES, NO_ROW)
        home = closest_leaf(anchors, norm, block, int64(0))
        box_distances(norm, anchors.blocks[home], anchors.blocks[home], high, low, place, gaps)
        reach = lowest(gaps, anchors.filled[home])  # one anchor is at most this far from every row
        stack[0], top = root_of(anchors), 1
        while top:
            top, node = top - 1, stack[top - 1]
            is_leaf = node < len(anchors.blocks)
            lows, highs = (anchors.blocks[node], anchors.blocks[node]) if is_leaf else boxes_in(anchors, node)
            for lane in lanes_of(anchors.filled[node] & near_box(Radius(reach, norm), lows, highs, low, high, place)):
                member = anchors.members[node, lane]
                if is_leaf:
                    row_distances(norm, block, lows, lane, gaps)
                    _keep_nearer(gaps, member, least, found)
                    reach = min(reach, highest(least, filled))
                else:
                    stack[top], top = member, top + 1
        for lane in range(popcount(filled)):
            targets[tree.members[leaf, lane]] = found[lane]


@inline
def _keep_nearer(gaps: Floats, anchor: int, least: Floats, found: Indices) -> None:
    nearer = each_at_most(gaps, least) & ~(each_at_most(least, gaps) & at_most(found, anchor))
    assign(found, nearer, anchor)
    for lane in range(LANES):
        least[lane] = gaps[lane] if gaps[lane] < least[lane] else least[lane]
