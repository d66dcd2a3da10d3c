"""Joins core rows across leaves, passing over every node that is already in the same set."""

import numpy as np

from ..arrays import Ints
from ..distance import Radius, near_row
from ..jit import inline, kernel
from ..lanes import ALL_LANES, assign, equal
from ..loops import claimed
from ..machine import first_lane, scratch
from ..sets import MIXED, Sets, refresh, sole_set, unite_with_lanes
from ..tree import Tree, place_of
from ..walk import STACK, members_near_rows, pop, push_ancestors, push_members, rows_near_node


@kernel
def tag_branches(tree: Tree, sets: Sets) -> None:
    """Pass the leaves' cores and tags up the tree."""
    for branch in range(len(tree.blocks), len(tree.members)):
        assign(sets.tags[branch], ALL_LANES, MIXED)
    for node in range(len(tree.members) - 1):
        cores = sets.cores[node]
        if cores:
            parent, lane = place_of(tree, node)
            tag = sets.tags[node, first_lane(cores)]
            sets.cores[parent] |= 1 << lane
            sets.tags[parent, lane] = MIXED if cores & ~equal(sets.tags[node], tag) else tag


@kernel
def link_cores(ticket: Ints, tree: Tree, radius: Radius, sets: Sets) -> None:
    """Join each leaf's cores to those of the leaves before it."""
    stack = scratch(STACK, np.int64)
    for leaf in claimed(ticket):
        tags = sets.tags[leaf]
        top = push_ancestors(stack, tree, leaf, sets.cores[leaf], True) if sets.cores[leaf] else 0
        while top:
            top, node, rows, lanes = pop(stack, top)
            sole = sole_set(sets, node)
            if sole != MIXED:
                parent, lane = place_of(tree, node)
                if sets.tags[parent, lane] != sole:
                    sets.tags[parent, lane] = sole
                rows &= ~equal(tags, sole)
            if rows:
                rows &= rows_near_node(radius, tree.blocks[leaf], tree, node)
            if not rows:
                continue
            if node < len(tree.blocks):
                _link_leaves(tree, radius, sets, leaf, rows, node)
                continue
            root, same = refresh(sets.parents, tags, first_lane(rows))
            lanes &= sets.cores[node] & ~(0 if rows & ~same else equal(sets.tags[node], root))
            if lanes:
                lanes &= members_near_rows(radius, tree, node, tree, leaf, rows)
                top = push_members(stack, top, tree, node, rows, lanes)


@inline
def _link_leaves(tree: Tree, radius: Radius, sets: Sets, leaf: int, rows: int, other: int) -> None:
    while rows:
        root, same = refresh(sets.parents, sets.tags[leaf], first_lane(rows))
        group, rows = rows & same, rows & ~same
        targets = sets.cores[other] & ~equal(sets.tags[other], root)
        while group and targets:
            hits = near_row(radius, tree.blocks[other], tree.blocks[leaf], first_lane(group)) & targets
            group &= group - 1
            if hits:
                root, joined = unite_with_lanes(sets.parents, root, sets.tags[other], hits)
                assign(sets.tags[leaf], same, root)
                targets &= ~joined
