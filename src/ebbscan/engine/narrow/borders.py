"""Gives a cluster to rows that are not core: the border rows of a fit, and new rows to predict."""

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..distance import Radius, comes_before, near_box, near_row, reduced_distance
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES, assign, at_most, equal, lowest
from ..loops import claimed, lanes_of
from ..machine import int64, scratch
from ..sets import MIXED, UNREACHED, Sets
from ..tree import Tree, boxes_in, place_of, root_of
from ..walk import STACK, members_near_rows, pop, push, push_members, rows_near_node


@kernel
def label_borders(
    ticket: Ints, query: Tree, wanted: Ints, tree: Tree, radius: Radius, sets: Sets, nearest: bool, labels: Ints
) -> None:
    """Label the `wanted` lanes of each query leaf that are near a core row. The tags of `sets` are clusters."""
    found, stack = scratch(LANES, np.int32), scratch(STACK, np.int64)
    for leaf in claimed(ticket):
        rows = wanted[leaf]
        if not rows:
            continue
        contested = _lowest_clusters(query, leaf, rows, tree, radius, sets, nearest, found, stack)
        for lane in lanes_of(rows & ~equal(found, UNREACHED)):
            if contested >> lane & 1:
                core_leaf, core_lane = nearest_core(tree, sets.cores, radius, query.blocks[leaf], lane, stack)
                found[lane] = sets.tags[core_leaf, core_lane]
            labels[query.members[leaf, lane]] = found[lane]


@inline
def _lowest_clusters(
    query: Tree,
    leaf: int,
    wanted: int,
    tree: Tree,
    radius: Radius,
    sets: Sets,
    nearest: bool,
    found: Indices,
    stack: Ints,
) -> int:
    """Put in `found` the lowest cluster that reaches each row. If `nearest`, return the rows that several reach.

    Most rows are near one cluster only, and for them it does not matter which of its cores is nearest.
    """
    block, contested = query.blocks[leaf], 0
    assign(found, ALL_LANES, UNREACHED)
    top = push(stack, int64(0), root_of(tree), wanted, ALL_LANES)
    while top:
        top, node, rows, _ = pop(stack, top)
        parent, place = place_of(tree, node)
        sole = sets.tags[parent, place]
        if sole != MIXED:
            rows &= ~(equal(found, sole) if nearest else at_most(found, sole))
        rows &= ~contested
        if rows:
            rows &= rows_near_node(radius, block, tree, node)
        if not rows:
            continue
        if node >= len(tree.blocks):
            lanes = sets.cores[node] & members_near_rows(radius, tree, node, query, leaf, rows)
            top = push_members(stack, top, tree, node, rows, lanes)
            continue
        for lane in lanes_of(rows):
            hits = near_row(radius, tree.blocks[node], block, lane) & sets.cores[node]
            cluster = lowest(sets.tags[node], hits) if sole == MIXED else sole if hits else UNREACHED
            before = found[lane]
            found[lane] = cluster if cluster < before else before
            if nearest and hits & ~equal(sets.tags[node], cluster if before == UNREACHED else before):
                contested |= 1 << lane
    return contested


@inline
def nearest_core(tree: Tree, cores: Ints, radius: Radius, block: Floats, lane: int, stack: Ints) -> tuple[int, int]:
    """The leaf and lane of the core row nearest to `block[:, lane]`, or leaf -1 if none is within the radius."""
    best_leaf, best_lane = int64(-1), int64(0)
    top = push(stack, int64(0), root_of(tree), ALL_LANES, ALL_LANES)
    while top:
        top, node, _, _ = pop(stack, top)
        if node >= len(tree.blocks):
            lows, highs = boxes_in(tree, node)
            lanes = cores[node] & near_box(radius, lows, highs, block, block, lane)
            if best_leaf >= 0:  # copies of the best row cannot beat it, however many there are
                best = tree.blocks[best_leaf]
                lanes &= ~near_box(Radius(0.0, radius.norm), highs, lows, best, best, best_lane)
            top = push_members(stack, top, tree, node, lanes, lanes)
            continue
        for hit in lanes_of(cores[node] & near_row(radius, tree.blocks[node], block, lane)):
            core = tree.blocks[node, :, hit]
            distance = reduced_distance(radius.norm, core, block[:, lane])
            tied = distance == radius.limit
            if distance < radius.limit or (
                tied and (best_leaf < 0 or comes_before(core, tree.blocks[best_leaf, :, best_lane]))
            ):
                best_leaf, best_lane, radius = node, hit, Radius(distance, radius.norm)
    return best_leaf, best_lane
