"""Finds a row's nearest row among chosen rows of its own group."""

import numpy as np

from ..arrays import Flags, Floats, Indices, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, Radius, near_box, reduced_distance, row_distances
from ..jit import inline, kernel
from ..lanes import LANES, at_most, equal
from ..loops import claimed, lanes_of
from ..machine import int64, popcount, scratch
from ..narrow.links import tag_branches
from ..neighbours import nearest
from ..sets import MIXED, Sets, empty_sets
from ..tree import Tree, boxes_in
from ..walk import STACK, pop, push, push_ancestors, push_members
from .indexed import rows_at


def nearest_alike(points: Floats, tree: Tree | None, groups: Ints, targets: Flags, seekers: Flags, crew: Crew) -> Ints:
    """For each seeker in row order, the lowest of the nearest targets in its group, which must have one."""
    asked, found = np.flatnonzero(seekers), np.empty(len(points), np.int64)
    if not len(asked):
        return asked
    if tree is None:
        _search_by_group(points, groups, np.flatnonzero(targets), asked, found, crew)
        return found[asked]
    # A row's group and role share one number, since reading by row in the tree's order misses the cache.
    codes = groups.astype(np.int32) * 2 + seekers
    codes[~(targets | seekers)] = -1
    leaves, sets = len(tree.blocks), empty_sets(0, len(tree.members))
    wanted = np.empty(leaves, np.int64)
    crew.run("Indexing", _tag_leaves, leaves, tree, codes, sets, wanted)
    tag_branches(tree, sets)
    crew.run("Finding neighbours", _search, leaves, tree, sets, wanted, found)
    return found[asked]


def _search_by_group(points: Floats, groups: Ints, targets: Ints, seekers: Ints, found: Ints, crew: Crew) -> None:
    targets, seekers = (rows[np.argsort(groups[rows], kind="stable")] for rows in (targets, seekers))
    target_groups = groups[targets]
    for asked in np.split(seekers, np.flatnonzero(np.diff(groups[seekers])) + 1):
        offered = targets[slice(*np.searchsorted(target_groups, groups[asked[0]] + np.arange(2)))]
        closest = nearest(rows_at(points, offered), 1, queries=rows_at(points, asked), threads=crew.size)
        found[asked] = offered[closest.rows[:, 0]]


@kernel
def _tag_leaves(ticket: Ints, tree: Tree, codes: Indices, sets: Sets, wanted: Ints) -> None:
    """Make the targets the cores of `sets`, and the groups its tags."""
    for leaf in claimed(ticket):
        targets = seekers = 0
        for lane in range(popcount(tree.filled[leaf])):
            code = codes[tree.members[leaf, lane]]
            sets.tags[leaf, lane] = code >> 1
            targets |= ((code >= 0) & (code & 1 == 0)) << lane
            seekers |= ((code >= 0) & (code & 1 == 1)) << lane
        sets.cores[leaf], wanted[leaf] = targets, seekers


@kernel
def _search(ticket: Ints, tree: Tree, sets: Sets, wanted: Ints, found: Ints) -> None:
    stack, best = scratch(STACK, np.int64), int64(-1)
    for leaf in claimed(ticket):
        for lane in lanes_of(wanted[leaf]):
            # The last seeker was close by, so its answer is a good first guess.
            guess = best if best >= 0 and sets.tags[best >> 5, best & 31] == sets.tags[leaf, lane] else int64(-1)
            best = _improve(tree, sets, leaf, lane, guess, stack)
            found[tree.members[leaf, lane]] = tree.members[best >> 5, best & 31]


@inline
def _improve(tree: Tree, sets: Sets, leaf: int, lane: int, best: int, stack: Ints) -> int:
    """The nearest target, as leaf * LANES + lane, starting from the guess `best`, or from none if that is -1."""
    block, group, gaps, least = tree.blocks[leaf], sets.tags[leaf, lane], scratch(LANES, np.float64), np.inf
    if best >= 0:
        least = reduced_distance(EUCLIDEAN, tree.blocks[best >> 5, :, best & 31], block[:, lane])
    top = push(stack, push_ancestors(stack, tree, leaf, int64(0), False), leaf, int64(0), int64(-1))
    while top:
        top, node, _, lanes = pop(stack, top)
        lanes &= sets.cores[node] & (equal(sets.tags[node], group) | equal(sets.tags[node], MIXED))
        if lanes and node >= len(tree.blocks):
            lows, highs = boxes_in(tree, node)
            lanes &= near_box(Radius(least, EUCLIDEAN), lows, highs, block, block, lane)
            top = push_members(stack, top, tree, node, int64(0), lanes)
        elif lanes:
            row_distances(EUCLIDEAN, tree.blocks[node], block, lane, gaps)
            for hit in lanes_of(lanes & at_most(gaps, least)):
                is_earlier = best < 0 or tree.members[node, hit] < tree.members[best >> 5, best & 31]
                if gaps[hit] < least or (gaps[hit] == least and is_earlier):
                    best, least = node << 5 | hit, gaps[hit]
    return best
