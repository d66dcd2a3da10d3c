"""One site's neighbours."""

import numpy as np

from ..arrays import Ints
from ..distance import Radius, near_box, near_row
from ..jit import inline, kernel, subroutine
from ..lanes import total
from ..loops import lanes_of
from ..machine import int64, popcount, prefetch, scratch
from ..tree import Tree, boxes_in, root_of
from ..walk import STACK
from .sketches import scan
from .state import COUNT_CEILING, Live, Slots

PREFETCHED = 12
SAMPLED_SITES = 4
CACHED_LEAVES = 20_000


@inline
def outgrows_cache(tree: Tree) -> bool:
    """Whether prefetching is worth its instructions."""
    return len(tree.blocks) > CACHED_LEAVES


@inline
def search(live: Live, leaf: int, lane: int, hits: Ints) -> tuple[int, int]:
    """Fill `hits` with the (leaf, lanes) within reach of a slot, its own included. Return how many, and the work."""
    if len(live.sketches.codes):
        return scan(live.sketches, live.tree.members, live.tree.filled, leaf, lane, hits)
    return _descend(live.tree, live.radius, leaf, lane, hits)


@inline
def find_neighbours(live: Live, leaf: int, lane: int) -> int:
    """Search into `live.hits`, and return how many there are."""
    found, work = search(live, leaf, lane, live.hits)
    live.components.usage[0].work += work
    return found


@kernel
def sketches_pay(live: Live) -> bool:
    """Whether scanning the sketches is less work than descending the tree, on a sample of sites."""
    saved, leaves = 0, live.components.usage[0].leaves
    for leaf in range(0, leaves, leaves // SAMPLED_SITES + 1):
        saved += _descend(live.tree, live.radius, leaf, int64(0), live.hits)[1]
        saved -= scan(live.sketches, live.tree.members, live.tree.filled, leaf, int64(0), live.hits)[1]
    return saved >= 0


@subroutine
def _descend(tree: Tree, radius: Radius, leaf: int, lane: int, hits: Ints) -> tuple[int, int]:
    queue, block, leaves = scratch(STACK, np.int64), tree.blocks[leaf], len(tree.blocks)
    node = root_of(tree)
    queue[0], hits[0, 0] = node, node
    top, candidates, visited = int64(node >= leaves), int64(node < leaves), 0
    while top:
        top, visited = top - 1, visited + 1
        node = queue[top]
        lows, highs = boxes_in(tree, node)
        for place in lanes_of(near_box(radius, lows, highs, block, block, lane)):
            member = tree.members[node, place]
            queue[top] = hits[candidates, 0] = member
            top, candidates = top + (member >= leaves), candidates + (member < leaves)
    # Testing the leaves in a loop of their own, with no branch, lets their cache misses overlap.
    found = 0
    for at in range(min(candidates, PREFETCHED) if outgrows_cache(tree) else 0):
        for start in range(0, min(block.size, PREFETCHED * 8), 8):
            prefetch(tree.blocks[hits[at, 0]], start)
    for at in range(candidates):
        other = hits[at, 0]
        hits[found, 0], hits[found, 1] = other, near_row(radius, tree.blocks[other], block, lane)
        found += hits[found, 1] != 0
    return found, visited + candidates


@inline
def weight_in(hits: Ints, found: int, slots: Slots, min_samples: float) -> float:
    weight = 0.0
    for at in range(found):
        leaf, lanes = hits[at, 0], hits[at, 1]
        weight += total(slots.weights[leaf], lanes) if lanes & ~slots.plain[leaf] else popcount(lanes)
    return min(weight, COUNT_CEILING * min_samples)


@inline
def set_weight(slots: Slots, leaf: int, lane: int, weight: float) -> None:
    slots.weights[leaf, lane] = weight
    slots.plain[leaf] = slots.plain[leaf] & ~(1 << lane) | (weight == 1) << lane
