"""Keeps each component's ring of sites, and notes what a step does to them."""

from ..arrays import Ints
from ..jit import inline, kernel, subroutine
from ..machine import int64
from .lists import append, listed, take_last
from .state import NONE, RESHAPED, UNTOUCHED, Components, Records, Slots, slot_of


@inline
def touch(components: Components, component: int, change: int) -> None:
    record = components.records[component]
    if record.change == UNTOUCHED:
        append(components.touched, component)
    record.change = max(record.change, change)


@inline
def all_stirred(components: Components) -> bool:
    return components.stirred[0] >= components.usage[0].most_stirred


@inline
def stir(components: Components, sites: Records, site: int) -> None:
    if not all_stirred(components) and not sites[site].is_stirred:
        sites[site].is_stirred = True
        append(components.stirred, site)


@inline
def new_component(components: Components, cluster: int) -> int:
    if components.free[0]:
        component = take_last(components.free)
    else:
        component = components.usage[0].components
        components.usage[0].components += 1
    record = components.records[component]
    record.cluster, record.rows, record.sites, record.merged_into, record.change = cluster, 0, 0, NONE, UNTOUCHED
    touch(components, component, int64(RESHAPED))
    return component


@inline
def join(components: Components, slots: Slots, sites: Records, site: int, component: int) -> None:
    record = components.records[component]
    if record.sites:
        last = sites[record.head].before
        sites[site].before, sites[site].after = last, record.head
        sites[last].after = sites[record.head].before = site
    else:
        record.head = sites[site].before = sites[site].after = site
    record.sites += 1
    leaf, lane = slot_of(sites, site)
    slots.tags[leaf, lane] = component


@inline
def leave(components: Components, sites: Records, site: int, component: int) -> None:
    record, before, after = components.records[component], sites[site].before, sites[site].after
    sites[before].after, sites[after].before, record.head = after, before, after
    record.sites -= 1


@subroutine
def merge(components: Components, slots: Slots, sites: Records, one: int, other: int) -> int:
    """Move the smaller component's sites into the larger, and return that."""
    records = components.records
    large, small = (one, other) if records[one].sites >= records[other].sites else (other, one)
    touch(components, large, int64(RESHAPED))
    touch(components, small, int64(RESHAPED))
    site = int64(records[small].head)
    for _ in range(records[small].sites):
        following = int64(sites[site].after)
        join(components, slots, sites, site, large)
        stir(components, sites, site)
        site = following
    records[small].sites, records[small].merged_into = 0, large
    return large


@inline
def survivor_of(records: Records, component: int) -> int:
    while records[component].merged_into != NONE:
        component = int64(records[component].merged_into)
    return component


@subroutine
def close_step(components: Components, overlaps: Ints) -> int:
    """List (old cluster, component now, rows in both) wherever ids are in question, and return how many."""
    records, count = components.records, 0
    for component in listed(components.touched):
        record = records[component]
        if record.change == RESHAPED or record.rows == 0:
            survivor = survivor_of(records, int64(component))
            overlaps[count, 0], overlaps[count, 2] = record.cluster, record.rows
            overlaps[count, 1] = survivor if records[survivor].sites else NONE
            count += 1
    for component in listed(components.touched):
        record = records[component]
        record.change = UNTOUCHED
        if record.merged_into != NONE:
            records[survivor_of(records, int64(component))].rows += record.rows
        if record.sites == 0:
            record.cluster = NONE
            append(components.free, int64(component))
    components.touched[0] = 0
    return count


@kernel
def oldest_row(components: Components, sites: Records, component: int) -> int:
    site = components.records[component].head
    oldest = sites[site].oldest
    for _ in range(components.records[component].sites):
        oldest, site = min(oldest, sites[site].oldest), sites[site].after
    return oldest


@kernel
def rename(components: Components, sites: Records, names: Ints) -> None:
    """Give each component in the first column of `names` the cluster id in the second."""
    for at in range(len(names)):
        record = components.records[names[at, 0]]
        if record.cluster != names[at, 1]:
            record.cluster, site = names[at, 1], int64(record.head)
            for _ in range(0 if all_stirred(components) else record.sites):
                stir(components, sites, site)
                site = int64(sites[site].after)
