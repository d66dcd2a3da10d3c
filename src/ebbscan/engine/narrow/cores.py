"""Finds the core rows, counting each row's neighbours only until it has enough."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..crew import Crew
from ..distance import Radius, near_box, near_row
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES, assign, at_most, below, lowest, total
from ..loops import claimed, lanes_of
from ..machine import first_lane, popcount, scratch
from ..sets import MIXED, Sets
from ..tree import Tree, boxes_in, place_of
from ..walk import STACK, members_near_rows, pop, push_ancestors, push_members, rows_near_node
from ..weights import leaf_weights, sure_weight, weight_of

HEADROOM = 1.5


class Density(NamedTuple):
    min_samples: float
    enough: float  # counting stops here
    row_weights: Floats  # (leaves, LANES), or empty if every row counts once
    node_weights: Floats  # (branches, LANES)


def find_cores(
    tree: Tree, radius: Radius, min_samples: int, weights: Floats | None, sets: Sets, crew: Crew, kept: Floats
) -> Ints:
    """Mark the cores in `sets`, joined within each leaf. Return each leaf's lanes that may be border rows.

    Unless it is empty, `kept` gets the counts by leaf and lane, taken further so that they last a while.
    """
    leaves, enough = len(tree.blocks), sure_weight(weights, min_samples) * (HEADROOM if len(kept) else 1)
    row_weights, node_weights = leaf_weights(weights, tree.members[:leaves]), np.empty((len(tree.lows), LANES))
    density, fringe = Density(float(min_samples), enough, row_weights, node_weights), np.empty(leaves, np.int64)
    _weigh_nodes(tree, density)
    crew.run("Counting neighbours", _find_cores, leaves, tree, radius, density, sets, fringe, kept)
    return fringe


@kernel
def _weigh_nodes(tree: Tree, density: Density) -> None:
    leaves = len(tree.blocks)
    for node in range(len(tree.members) - 1):
        parent, lane = place_of(tree, node)
        if node < leaves:
            weight = weight_of(density.row_weights, node, tree.filled[node])
        else:
            weight = total(density.node_weights[node - leaves], tree.filled[node])
        density.node_weights[parent - leaves, lane] = weight


@inline
def _wholly_near(radius: Radius, tree: Tree, branch: int, leaf: int) -> int:
    """The lanes of a branch whose every row is a neighbour of every row of a leaf."""
    parent, lane = place_of(tree, leaf)
    lows, highs = boxes_in(tree, branch)
    low, high = boxes_in(tree, parent)
    return near_box(radius, highs, lows, high, low, lane) & tree.filled[branch]


@kernel
def _find_cores(
    ticket: Ints, tree: Tree, radius: Radius, density: Density, sets: Sets, fringe: Ints, kept: Floats
) -> None:
    passing, reach, stack = scratch(LANES, np.float64), scratch(LANES, np.int64), scratch(STACK, np.int64)
    for leaf in claimed(ticket):
        block, filled, counts = tree.blocks[leaf], tree.filled[leaf], kept[leaf] if len(kept) else passing
        parent, place = place_of(tree, leaf)
        if _wholly_near(radius, tree, parent, leaf) >> place & 1:
            assign(reach, ALL_LANES, filled)
            assign(counts, ALL_LANES, weight_of(density.row_weights, leaf, filled))
        else:
            for lane in range(popcount(filled)):
                reach[lane] = near_row(radius, block, block, lane)
                counts[lane] = weight_of(density.row_weights, leaf, reach[lane])
        pending = filled & below(counts, density.enough)
        if pending:
            _count_outside(tree, radius, density, leaf, pending, counts, stack)
        sets.cores[leaf] = cores = filled & ~below(counts, density.min_samples)
        alone = 0 if len(density.row_weights) else at_most(counts, 1.0)
        fringe[leaf] = filled & ~cores & ~alone
        join_inside(tree.members[leaf], cores, reach, sets.parents, sets.tags[leaf])


@inline
def _count_outside(
    tree: Tree, radius: Radius, density: Density, leaf: int, pending: int, counts: Floats, stack: Ints
) -> None:
    leaves, block = len(tree.blocks), tree.blocks[leaf]
    top = push_ancestors(stack, tree, leaf, pending, False)
    while top and pending:
        top, node, rows, lanes = pop(stack, top)
        rows &= pending & rows_near_node(radius, block, tree, node)
        if node < leaves:
            for lane in lanes_of(rows):
                counts[lane] += weight_of(density.row_weights, node, near_row(radius, tree.blocks[node], block, lane))
                pending &= ~((counts[lane] >= density.enough) << lane)
        elif rows:
            lanes &= members_near_rows(radius, tree, node, tree, leaf, rows)
            whole = lanes & _wholly_near(radius, tree, node, leaf) if lanes else 0
            if whole:
                weight = total(density.node_weights[node - leaves], whole)
                for lane in range(LANES):
                    counts[lane] += weight * (rows >> lane & 1)
                pending &= below(counts, density.enough)
            if pending:
                top = push_members(stack, top, tree, node, rows, lanes & ~whole)


@inline
def join_inside(rows: Indices, cores: int, reach: Ints, parents: Indices, tags: Indices) -> None:
    """Make one set of each group of a leaf's cores that are connected within it."""
    assign(tags, ALL_LANES, MIXED)
    while cores:
        group = frontier = cores & -cores
        cores ^= group
        while frontier and cores:
            found = reach[first_lane(frontier)] & cores
            frontier, group, cores = frontier & frontier - 1 | found, group | found, cores ^ found
        root = lowest(rows, group)
        parents[root] = root
        assign(tags, group, root)
