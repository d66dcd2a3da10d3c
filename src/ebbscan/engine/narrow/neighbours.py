"""Exact k nearest neighbours on the box tree."""

import numpy as np

from ..arrays import Floats, Ints
from ..crew import Crew
from ..distance import box_distances, row_distances
from ..jit import kernel
from ..lanes import ALL_LANES, LANES, at_most, each_at_most
from ..loops import claimed, lanes_of
from ..machine import first_lane, int64, scratch
from ..shortlist import Nearest, bound_of, clear, copy_out, empty_shortlists, offer
from ..tree import Tree, boxes_in, build_tree, place_of
from ..walk import STACK, closest_leaf, pop, push, push_ancestors, push_nearest_last


def search(points: Floats, queries: Floats | None, norm: int, k: int, result: Nearest, crew: Crew) -> None:
    tree = build_tree(points, crew)
    query = tree if queries is None else build_tree(queries, crew)
    args = query, tree, queries is None, norm, k, result
    crew.run("Finding neighbours", _search, len(query.blocks), *args, workspace=lambda: empty_shortlists(LANES, k))


@kernel
def _search(
    ticket: Ints, query: Tree, tree: Tree, same: bool, norm: int, k: int, result: Nearest, lists: Nearest
) -> None:
    bounds, gaps, stack = scratch(LANES, np.float64), scratch(LANES, np.float64), scratch(STACK, np.int64)
    for leaf in claimed(ticket):
        block, filled = query.blocks[leaf], query.filled[leaf]
        for lane in lanes_of(filled):
            clear(lists, lane)
            bounds[lane] = np.inf
        home = leaf if same else closest_leaf(tree, norm, block, first_lane(filled))
        top = push(stack, push_ancestors(stack, tree, home, filled, False), home, filled, ALL_LANES)
        while top:
            top, node, rows, lanes = pop(stack, top)
            parent, place = place_of(tree, node)
            lows, highs = boxes_in(tree, parent)
            box_distances(norm, block, block, lows, highs, place, gaps)
            rows &= each_at_most(gaps, bounds)
            if node < len(tree.blocks):
                for lane in lanes_of(rows):
                    row_distances(norm, tree.blocks[node], block, lane, gaps)
                    for hit in lanes_of(tree.filled[node] & at_most(gaps, bounds[lane])):
                        offer(lists, lane, gaps[hit], int64(tree.members[node, hit]))
                    bounds[lane] = bound_of(lists, lane, k)
            elif rows:
                top = push_nearest_last(stack, top, tree, node, lanes, query, leaf, rows, bounds, norm)
        for lane in lanes_of(filled):
            copy_out(lists, lane, k, result, query.members[leaf, lane])
