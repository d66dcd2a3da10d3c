"""Reads labels from a live index. A border row's is worked out when it is asked for."""

import numpy as np

from ..arrays import Floats, Indices, Ints, frozen
from ..crew import Crew
from ..distance import Radius
from ..jit import inline, kernel, subroutine
from ..lanes import LANES, equal
from ..loops import claimed, lanes_of
from ..machine import first_lane, int64, scratch
from ..narrow.borders import nearest_core
from ..tree import Tree
from ..walk import STACK
from ..wide.dbscan import CoreIndex
from .components import all_stirred, stir
from .lists import listed
from .neighbourhood import find_neighbours
from .sketches import Bytes, scan_for_nearest, sketch
from .state import NONE, Live, Records, Slots, slot_of
from .survey import AHEAD, prefetch_row

UNKNOWN = -2
MANY_SCANS = 200  # they take as long as indexing the cores for the batch path


def labels_of_rows(live: Live, rows: Ints, cores_only: bool, crew: Crew) -> Ints:
    labels, in_bulk = np.empty(len(rows), np.int64), _is_bulk(live, len(rows))
    crew.run("Labelling", _label_rows, len(rows), live, rows, cores_only or in_bulk, labels)
    if in_bulk and not cores_only:
        labels[labels < 0] = labels_of_points(live, frozen(live.points[rows[labels < 0]]), crew)
    return labels


def labels_of_points(live: Live, points: Floats, crew: Crew) -> Ints:
    if _is_bulk(live, len(points)):
        return _labels_in_bulk(live, points, crew)

    def workspace() -> tuple[Floats, Bytes]:
        return np.empty((points.shape[1], LANES)), np.empty(live.sketches.codes.shape[2], np.int8)

    labels = np.empty(len(points), np.int64)
    crew.run("Labelling", _label_points, len(points), live, points, labels, workspace=workspace)
    return labels


def _is_bulk(live: Live, count: int) -> bool:
    return len(live.sketches.codes) > 0 and count > MANY_SCANS


def _labels_in_bulk(live: Live, points: Floats, crew: Crew) -> Ints:
    slots = np.nonzero(live.slots.cores[: len(live.tree.blocks), None] >> np.arange(LANES) & 1)
    if not len(slots[0]):
        return np.full(len(points), NONE)
    cores, tags = frozen(live.points[live.tree.members[slots]]), live.slots.tags[slots].astype(np.int64)
    components = CoreIndex(cores, tags, live.radius, crew).label(points, True, crew)
    return np.where(components < 0, NONE, live.components.records["cluster"][components])


@inline
def component_of(slots: Slots, sites: Records, site: int) -> int:
    """NONE unless the site is in the tree and is core."""
    leaf, lane = slot_of(sites, site)
    return int64(slots.tags[leaf, lane]) if leaf >= 0 and slots.cores[leaf] >> lane & 1 else NONE


@subroutine
def _nearest_in_tree(tree: Tree, cores: Ints, radius: Radius, block: Floats, lane: int) -> tuple[int, int]:
    return nearest_core(tree, cores, radius, block, lane, scratch(STACK, np.int64))


@inline
def _cluster_at(live: Live, slot: tuple[int, int]) -> int:
    return live.components.records[live.slots.tags[slot]].cluster if slot[0] >= 0 else NONE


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
    tree, cores, sketches = live.tree, live.slots.cores, live.sketches
    if len(sketches.codes):
        point, code = live.points[site], sketches.codes[leaf, lane]
        return _cluster_at(live, scan_for_nearest(sketches, tree.members, cores, point, code))
    return _cluster_at(live, _nearest_in_tree(tree, cores, live.radius, tree.blocks[leaf], lane))


@kernel
def label_new_rows(live: Live, first: int, order: Indices, labels: Ints) -> None:
    """Label the rows of the last step, whose survey tells for most which cluster is near."""
    for item in range(len(order)):
        prefetch_row(live, first + order[min(item + AHEAD, len(order) - 1)])
        row = first + order[item]
        component = component_of(live.slots, live.sites, int64(live.rows[row].site))
        if component == NONE:
            component = _only_component_near(live, item)
        if component == UNKNOWN:
            labels[order[item]] = label_of(live, row, False)
        else:
            labels[order[item]] = NONE if component == NONE else live.components.records[component].cluster


@inline
def _only_component_near(live: Live, item: int) -> int:
    """NONE if there is none, and UNKNOWN if there are several or the item's hits were not kept."""
    start, stop = live.survey.spans[item, 0], live.survey.spans[item, 1]
    component = int64(UNKNOWN if start == stop else NONE)
    for hit in live.survey.hits[start:stop]:
        tags, cores = live.slots.tags[hit >> LANES], hit & live.slots.cores[hit >> LANES]
        if cores and component == NONE:
            component = int64(tags[first_lane(cores)])
        if cores and cores & ~equal(tags, component):
            return UNKNOWN
    return component


@kernel
def _label_rows(ticket: Ints, live: Live, rows: Ints, cores_only: bool, labels: Ints) -> None:
    for at in claimed(ticket):
        labels[at] = label_of(live, rows[at], cores_only)


@kernel
def _label_points(ticket: Ints, live: Live, points: Floats, labels: Ints, workspace: tuple[Floats, Bytes]) -> None:
    (block, code), tree, cores = workspace, live.tree, live.slots.cores
    for at in claimed(ticket):
        if len(live.sketches.codes):
            sketch(live.sketches, points[at], code)
            labels[at] = _cluster_at(live, scan_for_nearest(live.sketches, tree.members, cores, points[at], code))
            continue
        for axis in range(len(block)):
            block[axis, 0] = points[at, axis]
        labels[at] = _cluster_at(live, _nearest_in_tree(tree, cores, live.radius, block, int64(0)))


@kernel
def stirred_rows(live: Live, rows: Ints) -> int:
    """List the rows whose label may have changed since `calm`, and return how many, or NONE if any may have."""
    components, sites, count = live.components, live.sites, 0
    for site in listed(components.stirred):
        if component_of(live.slots, sites, int64(site)) != NONE and not all_stirred(components):
            leaf, lane = slot_of(sites, int64(site))
            stir_borders(live, find_neighbours(live, leaf, lane))
    if all_stirred(components):
        return NONE
    for site in listed(components.stirred):
        row = sites[site].oldest
        while row != NONE:
            rows[count] = row
            count, row = count + live.rows[row].is_live, live.rows[row].next_copy
    return count


@inline
def stir_borders(live: Live, found: int) -> None:
    """Stir the sites in `live.hits` that are not core."""
    for at in range(0 if all_stirred(live.components) else found):
        leaf = live.hits[at, 0]
        for lane in lanes_of(live.hits[at, 1] & ~live.slots.cores[leaf]):
            stir(live.components, live.sites, int64(live.tree.members[leaf, lane]))


@kernel
def calm(live: Live, most_stirred: int) -> None:
    for site in listed(live.components.stirred):
        live.sites[site].is_stirred = False
    live.components.stirred[0], live.components.usage[0].most_stirred = 0, most_stirred
