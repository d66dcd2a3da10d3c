"""Adds and removes slots in the tree. Full nodes split as in a B-tree, so sorted input keeps it balanced."""

import numpy as np

from ..arrays import Floats, Slab
from ..jit import inline, subroutine
from ..lanes import ALL_LANES, LANES, assign, at_most, highest, lowest
from ..loops import lanes_of
from ..machine import first_lane, int64
from ..tree import Tree, boxes_in, enclose, place_of, root_of
from ..walk import MAX_LEVELS, closest_leaf
from .sketches import Bytes, sketch
from .state import Live, Records, Slots


def with_room(tree: Tree, spare_leaves: int, slab: Slab) -> Tree:
    """A copy with unused leaves after the leaves, and unused branches before the crown."""
    leaves, branches = len(tree.blocks), len(tree.lows) - 1
    spare_branches = spare_leaves // 4 + 2 * MAX_LEVELS
    numbers = np.arange(len(tree.members), dtype=np.int32)
    numbers[leaves:] += spare_leaves
    numbers[-1] += spare_branches
    nodes, shape = numbers[-1] + 1, tree.blocks.shape[1:]
    blocks = slab.empty((leaves + spare_leaves, *shape), np.float64)
    lows, highs = slab.empty((2, branches + spare_branches + 1, *shape), np.float64)
    roomy = Tree(blocks, lows, highs, slab.empty((nodes, LANES), np.int32), *slab.full((2, nodes), 0, np.int64))
    blocks[:leaves], roomy.members[:leaves] = tree.blocks, tree.members[:leaves]
    lows[numbers[leaves:] - len(blocks)], highs[numbers[leaves:] - len(blocks)] = tree.lows, tree.highs
    roomy.members[numbers[leaves:]] = numbers.take(tree.members[leaves:], mode="clip")
    roomy.filled[numbers] = tree.filled
    roomy.places[numbers[:-1]] = numbers[tree.places[:-1] >> 5].astype(np.int64) * LANES + (tree.places[:-1] & 31)
    return roomy


@inline
def _corners(tree: Tree, node: int) -> tuple[Floats, Floats]:
    return (tree.blocks[node], tree.blocks[node]) if node < len(tree.blocks) else boxes_in(tree, node)


@inline
def place_site(live: Live, site: int) -> bool:
    """Give a site a slot, if the tree has room."""
    tree, usage, point, query = live.tree, live.components.usage, live.points[site], live.search.packed[0]
    for axis in range(len(point)):
        query[axis, 0] = point[axis]
    while True:
        leaf = closest_leaf(tree, live.radius.norm, query, int64(0))
        if tree.filled[leaf] != ALL_LANES:
            break
        if usage[0].leaves == len(tree.blocks) or usage[0].branches + 3 > len(tree.lows):
            return False
        _make_room(tree, live.slots, live.sites, live.sketches.codes, usage, leaf)
    lane = first_lane(~tree.filled[leaf])
    tree.filled[leaf] |= 1 << lane
    tree.members[leaf, lane], live.sites[site].slot = site, leaf * LANES + lane
    if len(live.sketches.codes):
        sketch(live.sketches, point, live.sketches.codes[leaf, lane])
    for axis in range(len(point)):
        tree.blocks[leaf, axis, lane] = point[axis]
    node = leaf
    while node != len(tree.members) - 1:
        node, place = place_of(tree, node)
        lows, highs = boxes_in(tree, node)
        for axis in range(len(point)):
            lows[axis, place] = min(lows[axis, place], point[axis])
            highs[axis, place] = max(highs[axis, place], point[axis])
    return True


@inline
def vacate(tree: Tree, leaf: int, lane: int) -> None:
    block = tree.blocks[leaf]
    tree.filled[leaf] &= ~(1 << lane)
    block[0, lane] = np.inf
    if not tree.filled[leaf]:
        enclose(tree, leaf, block, block)


@subroutine
def _make_room(tree: Tree, slots: Slots, sites: Records, codes: Bytes, usage: Records, leaf: int) -> None:
    """Split a full leaf, or first the highest of the full branches straight above it."""
    node, used = leaf, usage[0]
    while tree.filled[place_of(tree, node)[0]] == ALL_LANES:
        node = place_of(tree, node)[0]
    if node == root_of(tree):
        _add_level(tree, len(tree.blocks) + used.branches)
        used.branches += 1
    if node != leaf:
        sibling = len(tree.blocks) + used.branches
        used.branches += 1
        for lane in lanes_of(_split(tree, node, sibling)):
            tree.places[tree.members[sibling, lane]] = sibling * LANES + lane
        return
    sibling = used.leaves
    used.leaves += 1
    moved = _split(tree, leaf, sibling)
    slots.cores[sibling], slots.cores[leaf] = slots.cores[leaf] & moved, slots.cores[leaf] & ~moved
    slots.plain[sibling] = slots.plain[leaf]
    for lane in lanes_of(moved):
        slots.counts[sibling, lane], slots.weights[sibling, lane] = slots.counts[leaf, lane], slots.weights[leaf, lane]
        slots.tags[sibling, lane], sites[tree.members[leaf, lane]].slot = slots.tags[leaf, lane], sibling * LANES + lane
        for axis in range(codes.shape[2] if len(codes) else 0):
            codes[sibling, lane, axis] = codes[leaf, lane, axis]


@inline
def _add_level(tree: Tree, branch: int) -> None:
    """Put a new root above the old, which is about to split. Until then the old root's own box is not set."""
    crown, root = len(tree.members) - 1, root_of(tree)
    lows, highs = boxes_in(tree, branch)
    for axis in range(len(lows)):
        assign(lows[axis], ALL_LANES, np.inf)
        assign(highs[axis], ALL_LANES, -np.inf)
    tree.members[branch, 0], tree.filled[branch], tree.places[root] = root, 1, branch * LANES
    tree.members[crown, 0], tree.places[branch] = branch, crown * LANES


@inline
def _split(tree: Tree, node: int, sibling: int) -> int:
    """Move some members of a full node to the same lanes of a new sibling, and return those lanes."""
    (lows, highs), (new_lows, new_highs) = _corners(tree, node), _corners(tree, sibling)
    moved = _lower_side(lows)
    for axis in range(len(lows)):
        for lane in range(LANES):
            new_lows[axis, lane], new_highs[axis, lane] = lows[axis, lane], highs[axis, lane]
        # Lows come last, because in a leaf they are the highs too.
        assign(highs[axis], moved, -np.inf)
        assign(lows[axis], moved, np.inf)
        assign(new_highs[axis], ~moved, -np.inf)
        assign(new_lows[axis], ~moved, np.inf)
    for lane in range(LANES):
        tree.members[sibling, lane] = tree.members[node, lane]
    parent = place_of(tree, node)[0]
    place = first_lane(~tree.filled[parent])
    tree.filled[parent] |= 1 << place
    tree.members[parent, place], tree.places[sibling] = sibling, parent * LANES + place
    tree.filled[node], tree.filled[sibling] = ALL_LANES ^ moved, moved
    enclose(tree, node, lows, highs)
    enclose(tree, sibling, new_lows, new_highs)
    return moved


@inline
def _lower_side(lows: Floats) -> int:
    """The lanes below the middle of the widest axis: some, but not all."""
    best_side, lanes, finite = 0.0, 0, at_most(lows[0], 1.7e308)  # the box of an emptied leaf is infinite
    for axis in range(len(lows)):
        low, high = lowest(lows[axis], finite) / 2, highest(lows[axis], finite) / 2
        if high - low > best_side:
            best_side, lanes = high - low, at_most(lows[axis], low + high)
    return lanes if 0 < lanes < ALL_LANES else ALL_LANES >> LANES // 2
