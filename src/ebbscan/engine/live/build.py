"""Builds a live index from scratch by the batch path."""

import numpy as np

from ..arrays import Floats, Indices, Ints, Slab, aligned, frozen
from ..choice import suits_tree
from ..crew import Crew
from ..distance import Radius
from ..jit import kernel
from ..lanes import ALL_LANES, LANES
from ..loops import lanes_of
from ..machine import int64, prefetch
from ..narrow import dbscan as narrow
from ..tree import Tree, build_tree
from ..wide import dbscan as wide
from ..wide.screen import is_wide
from . import state
from .components import join
from .growth import with_room
from .lists import new_list
from .neighbourhood import sketches_pay
from .sites import collapse
from .sketches import empty_sketches, sketch_leaves
from .state import COUNT_CEILING, NONE, Components, Live, Search, Slots, Survey

ROWS_PER_SPARE_LEAF = 12
BYTES_PER_ROW = 200
HITS_PER_ROW = 4


def build_live(
    points: Floats, weights: Floats, count: int, radius: Radius, min_samples: int, slab: Slab, crew: Crew
) -> Live:
    """Index the first `count` rows, with room for the rest. Clusters are numbered by their oldest core row.

    Whatever was built in `slab` before is overwritten.
    """
    capacity = len(points)
    slab.recycle(capacity * BYTES_PER_ROW)
    table = slab.full((1 << (capacity * 3 // 2).bit_length(),), NONE, np.int32)
    rows, sites, site_weights = slab.empty((capacity,), state.ROW), slab.empty((capacity,), state.SITE), np.empty(count)
    collapse(points, weights, count, float(min_samples), table, rows, sites, site_weights)
    founders = np.flatnonzero(site_weights >= 0)
    distinct = points[:count]
    if len(founders) < count:
        distinct, site_weights = points.take(founders, axis=0), site_weights.take(founders)
    packed = build_tree(frozen(distinct), crew)
    tree = with_room(packed, (capacity - count) // ROWS_PER_SPARE_LEAF + 4, slab)
    leaves = len(tree.blocks)
    cores, plain = slab.full((2, len(tree.members)), 0, np.int64)
    cores[leaves:] = ALL_LANES
    counts, slot_weights = slab.empty((2, leaves, LANES), np.float64)
    slots = Slots(cores, plain, counts, slot_weights, slab.empty((leaves, LANES), np.int32))
    uneven = None if (site_weights == 1).all() else site_weights
    tags, numbers = _connect(
        packed, frozen(distinct), radius, min_samples, uneven, slots.counts[: len(packed.blocks)], crew
    )

    usage, records = np.zeros(1, state.USAGE), np.empty(2 * capacity, state.COMPONENT)
    usage[0] = len(packed.blocks), len(packed.lows) - 1, numbers.max() + 1, 0, 0
    records[: numbers.max() + 1] = NONE, 0, 0, NONE, NONE, state.UNTOUCHED
    records["cluster"][: numbers.max() + 1] = np.arange(numbers.max() + 1)
    components = Components(records, new_list(2 * capacity), new_list(2 * capacity), new_list(capacity), usage)
    live = Live(
        *(tree, radius, float(min_samples), points, weights, rows, sites, table, slots),
        sketches=empty_sketches(0, points, radius.limit),
        components=components,
        search=_search_space(tree, capacity, slab),
        hits=np.empty((leaves + 1, 2), np.int64),
        survey=Survey(np.empty(capacity * HITS_PER_ROW, np.int64), np.empty((capacity, 2), np.int64)),
        pending=new_list(capacity),
        pending_items=np.empty(capacity, np.int32),
        lost=new_list(capacity),
        doubtful=new_list(capacity),
    )
    _settle(live, founders, site_weights, tags, numbers)
    return _sketched(live, crew) if is_wide(points, radius.norm) else live


def _sketched(live: Live, crew: Crew) -> Live:
    sketched = live._replace(sketches=empty_sketches(len(live.tree.blocks), live.points, live.radius.limit))
    crew.run("Indexing", sketch_leaves, len(live.tree.blocks), sketched.sketches, live.tree)
    return sketched if sketches_pay(sketched) else live


def _connect(
    tree: Tree, points: Floats, radius: Radius, min_samples: int, weights: Floats | None, counts: Floats, crew: Crew
) -> tuple[Indices, Indices]:
    """Fill `counts`. Return tags by leaf and lane, and the component of each tag: negative unless core."""
    if suits_tree(points, radius.norm, radius.limit):
        sets, _ = narrow.connect(tree, len(points), radius, min_samples, weights, crew, counts)
        return sets.tags, sets.parents
    connected = wide.connect(points, radius, min_samples, weights, crew)
    counts[:] = connected.counts.take(tree.members[: len(counts)])
    return tree.members, connected.clusters.astype(np.int32)


def _search_space(tree: Tree, capacity: int, slab: Slab) -> Search:
    leaves, blocks = len(tree.blocks), capacity // LANES + 1
    return Search(
        hits=np.empty((leaves + 1, 2), np.int64),
        seeds=np.empty(capacity, np.int32),
        packed=aligned((blocks, *tree.blocks.shape[1:]), np.float64),
        unreached=np.empty(blocks, np.int64),
        queue=np.empty(capacity + 1, np.int32),
        groups=np.empty(capacity, state.GROUP),
        visits=np.empty(capacity, state.VISIT),
        marks=slab.full((leaves, LANES), NONE, np.int32),
        expanded=np.zeros(leaves, np.int64),
    )


@kernel
def _settle(live: Live, founders: Ints, weights: Floats, tags: Indices, numbers: Indices) -> None:
    """Tie slots to sites, and core sites to components."""
    tree, slots = live.tree, live.slots
    leaves = live.components.usage[0].leaves
    for leaf in range(leaves):
        for member in tree.members[min(leaf + 1, leaves - 1)]:
            prefetch(live.sites, founders[member])
            prefetch(weights, member)
        for lane in lanes_of(tree.filled[leaf]):
            member, tag = tree.members[leaf, lane], tags[leaf, lane]
            tree.members[leaf, lane] = site = founders[member]
            live.sites[site].slot, slots.weights[leaf, lane] = leaf * LANES + lane, weights[member]
            slots.plain[leaf] |= (weights[member] == 1) << lane
            slots.counts[leaf, lane] = min(slots.counts[leaf, lane], COUNT_CEILING * live.min_samples)
            if tag >= 0 and numbers[tag] >= 0:
                slots.cores[leaf] |= 1 << lane
                join(live.components, slots, live.sites, site, int64(numbers[tag]))
                live.components.records[numbers[tag]].rows += live.sites[site].copies
