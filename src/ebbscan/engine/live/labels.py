"""Reads labels from a live index. A border row's is worked out when it is asked for."""

import numpy as np

from ..arrays import Floats, Ints
from ..distance import Radius
from ..jit import inline, kernel, subroutine
from ..loops import claimed, lanes_of
from ..machine import int64, scratch
from ..narrow.borders import nearest_core
from ..tree import Tree
from ..walk import STACK
from .components import stir
from .lists import listed
from .neighbourhood import find_neighbours
from .state import NONE, Live, Records, Slots, slot_of


@inline
def component_of(slots: Slots, sites: Records, site: int) -> int:
    """NONE unless the site is in the tree and is core."""
    leaf, lane = slot_of(sites, site)
    return int64(slots.tags[leaf, lane]) if leaf >= 0 and slots.cores[leaf] >> lane & 1 else NONE


@subroutine
def _nearest_cluster(tree: Tree, radius: Radius, slots: Slots, records: Records, block: Floats, lane: int) -> int:
    leaf, lane = nearest_core(tree, slots.cores, radius, block, lane, scratch(STACK, np.int64))
    return records[slots.tags[leaf, lane]].cluster if leaf >= 0 else NONE


@inline
def label_of(live: Live, row: int, cores_only: bool) -> int:
    """With `cores_only`, a row that is not core gets -1, or the cluster it was in before a step that gave up."""
    site, records = int64(live.rows[row].site), live.components.records
    component = component_of(live.slots, live.sites, site)
    if component != NONE:
        return records[component].cluster
    if cores_only:
        return live.sites[site].former_cluster
    leaf, lane = slot_of(live.sites, site)
    return _nearest_cluster(live.tree, live.radius, live.slots, records, live.tree.blocks[leaf], lane)


@kernel
def label_rows(ticket: Ints, live: Live, rows: Ints, cores_only: bool, labels: Ints) -> None:
    for at in claimed(ticket):
        labels[at] = label_of(live, rows[at], cores_only)


@kernel
def label_points(ticket: Ints, live: Live, points: Floats, labels: Ints, block: Floats) -> None:
    for at in claimed(ticket):
        for axis in range(len(block)):
            block[axis, 0] = points[at, axis]
        labels[at] = _nearest_cluster(live.tree, live.radius, live.slots, live.components.records, block, int64(0))


@kernel
def stirred_rows(live: Live, rows: Ints) -> int:
    """List the rows whose label may have changed since `calm`, and return how many."""
    components, sites, count = live.components, live.sites, 0
    for site in listed(components.stirred):
        if component_of(live.slots, sites, int64(site)) != NONE:
            leaf, lane = slot_of(sites, int64(site))
            for at in range(find_neighbours(live.tree, live.radius, leaf, lane, live.hits, components.usage)):
                other = live.hits[at, 0]
                for border in lanes_of(live.hits[at, 1] & ~live.slots.cores[other]):
                    stir(components, sites, int64(live.tree.members[other, border]))
    for site in listed(components.stirred):
        row = sites[site].oldest
        while row != NONE:
            rows[count] = row
            count, row = count + live.rows[row].is_live, live.rows[row].next_copy
    return count


@kernel
def calm(live: Live) -> None:
    for site in listed(live.components.stirred):
        live.sites[site].is_stirred = False
    live.components.stirred[0] = 0
