"""One step: add some rows and remove others.

Counts rise first, then cores are lost and components split, and last cores are gained and components merge.
So no site changes twice, and every split is of rows that shared one cluster before the step.
"""

from ..arrays import Indices, Ints
from ..jit import inline, kernel
from ..lanes import LANES, below, equal, increase
from ..loops import lanes_of
from ..machine import first_lane, int64, prefetch
from .components import close_step, join, leave, merge, new_component, touch
from .growth import vacate
from .labels import component_of, label_new_rows, stir_borders
from .lists import append, listed, take_last
from .neighbourhood import find_neighbours, set_weight, weight_in
from .sites import reweigh, withdraw
from .splits import group_seeds, search_from_seeds, split_off
from .state import COUNT_CEILING, NONE, RESHAPED, SHRUNK, Live, slot_of
from .survey import AHEAD, prefetch_around, prefetch_row, recall_neighbours, survey

GAVE_UP = -1


@kernel
def step(
    live: Live,
    first: int,
    order: Indices,
    gone: Ints,
    moves: Ints,
    budget: int,
    is_surveyed: bool,
    overlaps: Ints,
    labels: Ints,
) -> int:
    """Add the rows `first + order` and remove `gone`. `moves` pairs a row of `gone` with the row that replaces it.

    Return how many `overlaps` there are (see `close_step`), or GAVE_UP if room or budget ran out. After that the
    index is good only for `labels_of_rows` with `cores_only`, which still tells how things stood before the step.
    With no overlaps no id is in question, and the new rows' `labels` are filled in.
    """
    if not is_surveyed and not survey(live, first, order, gone, budget):
        return GAVE_UP
    components, usage, stop = live.components, live.components.usage[0], first + len(order)
    for at in range(len(moves)):
        component = component_of(live.slots, live.sites, int64(live.rows[moves[at, 0]].site))
        moves[at, 0] = NONE
        if component != NONE:
            touch(components, component, int64(RESHAPED))
            moves[at, 0] = components.records[component].cluster
    for item in range(len(order)):
        prefetch_around(live, min(item + AHEAD, len(order) - 1), False)
        prefetch_row(live, first + order[min(item + AHEAD, len(order) - 1)])
        _add_row(live, first + order[item], item)
        if usage.work > budget:
            return GAVE_UP
    for at in range(len(gone)):
        prefetch_around(live, len(order) + min(at + AHEAD, len(gone) - 1), True)
        _prefetch_leavers(live, gone, at)
        _remove_row(live, gone[at], len(order) + at, budget)
        if usage.work > budget:
            return GAVE_UP
    # Merges cannot be undone, so this is the last chance to give up. A promotion costs about as much as a row.
    if live.pending[0] * usage.work > 2 * budget * (len(order) + len(gone)):
        return GAVE_UP
    for at in range(live.pending[0]):
        ahead = min(at + AHEAD, live.pending[0] - 1)
        prefetch(live.sites, listed(live.pending)[ahead])
        prefetch_around(live, int64(live.pending_items[ahead]), False)
        _promote_if_dense(live, int64(listed(live.pending)[at]), int64(live.pending_items[at]))
    count = _finish(live, first, stop, moves, overlaps)
    if not count:
        label_new_rows(live, first, order, labels)
    return count


@inline
def _prefetch_leavers(live: Live, gone: Ints, at: int) -> None:
    """A row's site leads to its slot and its ring, so it is asked for earlier than they are."""
    last = len(gone) - 1
    prefetch_row(live, gone[min(at + 2 * AHEAD, last)])
    site = live.sites[live.rows[gone[min(at + AHEAD, last)]].site]
    prefetch(live.slots.weights, site.slot)
    prefetch(live.slots.tags, site.slot)
    if live.slots.cores[site.slot >> 5] >> (site.slot & 31) & 1:
        prefetch(live.sites, site.before)
        prefetch(live.sites, site.after)


@inline
def _add_row(live: Live, row: int, item: int) -> None:
    slots, hits, site = live.slots, live.hits, int64(live.rows[row].site)
    (leaf, lane), is_new = slot_of(live.sites, site), live.sites[site].oldest == row
    gain = reweigh(live.sites, site, live.weights[row], 1.0, live.min_samples) - slots.weights[leaf, lane]
    if not gain and not is_new:
        return
    set_weight(slots, leaf, lane, slots.weights[leaf, lane] + gain)
    found = recall_neighbours(live, item, leaf, lane)
    for at in range(found):
        other, counts = hits[at, 0], slots.counts[hits[at, 0]]
        sparse = hits[at, 1] & below(counts, live.min_samples)
        increase(counts, hits[at, 1], gain, COUNT_CEILING * live.min_samples)
        for crossed in lanes_of(sparse & ~below(counts, live.min_samples)):
            _make_pending(live, int64(live.tree.members[other, crossed]), int64(NONE))
    if is_new and _count_anew(live, leaf, lane, found):
        _make_pending(live, site, item)


@inline
def _make_pending(live: Live, site: int, item: int) -> None:
    live.pending_items[live.pending[0]] = item
    append(live.pending, site)


@inline
def _remove_row(live: Live, row: int, item: int, budget: int) -> None:
    slots, hits, site = live.slots, live.hits, int64(live.rows[row].site)
    leaf, lane = slot_of(live.sites, site)
    withdraw(live.rows, live.sites, row)
    component = component_of(slots, live.sites, site)
    if component != NONE:
        touch(live.components, component, int64(SHRUNK))
        live.components.records[component].rows -= 1
    loss = slots.weights[leaf, lane] - reweigh(live.sites, site, live.weights[row], -1.0, live.min_samples)
    is_empty = live.sites[site].oldest == NONE
    if not loss and not is_empty:
        return
    set_weight(slots, leaf, lane, slots.weights[leaf, lane] - loss)
    found = recall_neighbours(live, item, leaf, lane)
    for at in range(found):
        other, counts = hits[at, 0], slots.counts[hits[at, 0]]
        increase(counts, hits[at, 1], -loss, COUNT_CEILING * live.min_samples)
        for doubted in lanes_of(hits[at, 1] & slots.cores[other] & below(counts, live.min_samples)):
            append(live.doubtful, other * LANES + doubted)
    if is_empty:
        if component != NONE:
            _demote(live, site, found, budget)
        vacate(live.tree, leaf, lane)
        live.sites[site].slot = NONE
    while live.doubtful[0] and live.components.usage[0].work <= budget:
        slot = take_last(live.doubtful)
        leaf, lane = slot >> 5, slot & 31
        if slots.cores[leaf] >> lane & 1:
            found = find_neighbours(live, leaf, lane)
            if not _count_anew(live, leaf, lane, found):
                _demote(live, int64(live.tree.members[leaf, lane]), found, budget)


@inline
def _count_anew(live: Live, leaf: int, lane: int, found: int) -> bool:
    """Set a slot's count from its neighbourhood in `hits`, and return whether that makes it dense."""
    live.slots.counts[leaf, lane] = count = weight_in(live.hits, found, live.slots, live.min_samples)
    return count >= live.min_samples


@inline
def _demote(live: Live, site: int, found: int, budget: int) -> None:
    """Take a core site, whose neighbourhood is in `hits`, out of its component."""
    slots, components, usage = live.slots, live.components, live.components.usage
    leaf, lane = slot_of(live.sites, site)
    component = int64(slots.tags[leaf, lane])
    touch(components, component, int64(SHRUNK))
    leave(components, live.sites, site, component)
    components.records[component].rows -= live.sites[site].copies
    slots.cores[leaf] &= ~(1 << lane)
    live.sites[site].former_cluster = components.records[component].cluster
    append(live.lost, site)
    stir_borders(live, found)
    seeds = group_seeds(live.tree, live.radius, slots.cores, live.sketches, live.hits, found, live.search, usage)
    if seeds and usage[0].work <= budget:
        visits = search_from_seeds(
            live.tree, live.radius, slots.cores, live.sketches, live.search, seeds, usage, budget
        )
        if usage[0].work <= budget:
            split_off(live.tree, slots, live.sites, components, live.search, visits, component)


@inline
def _promote_if_dense(live: Live, site: int, item: int) -> None:
    slots, hits, component, (leaf, lane) = live.slots, live.hits, int64(NONE), slot_of(live.sites, site)
    found = recall_neighbours(live, item, leaf, lane) if leaf >= 0 else 0
    if not found or not _count_anew(live, leaf, lane, found):
        return
    for at in range(found):
        tags, cores = slots.tags[hits[at, 0]], hits[at, 1] & slots.cores[hits[at, 0]]
        while cores:
            met = int64(tags[first_lane(cores)])
            is_another = component != NONE and component != met
            component = merge(live.components, slots, live.sites, component, met) if is_another else met
            cores &= ~equal(tags, component)
    stir_borders(live, found)
    component = new_component(live.components, int64(NONE)) if component == NONE else component
    join(live.components, slots, live.sites, site, component)
    slots.cores[leaf] |= 1 << lane


@inline
def _finish(live: Live, first: int, stop: int, moves: Ints, overlaps: Ints) -> int:
    components, sites, count = live.components, live.sites, 0
    for at in range(len(moves)):
        component = component_of(live.slots, sites, int64(live.rows[moves[at, 1]].site))
        if moves[at, 0] != NONE and component != NONE:
            touch(components, component, int64(RESHAPED))
            overlaps[count, 0], overlaps[count, 1], overlaps[count, 2] = moves[at, 0], component, 1
            count += 1
    count += close_step(components, overlaps[count:])
    for site in listed(live.pending):
        component = component_of(live.slots, sites, int64(site))
        if component != NONE:
            components.records[component].rows += sites[site].copies
    for row in range(first, stop):
        sites[live.rows[row].site].copies += 1
        component = component_of(live.slots, sites, int64(live.rows[row].site))
        if component != NONE:
            components.records[component].rows += 1
    for site in listed(live.lost):
        sites[site].former_cluster = NONE
    live.pending[0] = live.lost[0] = 0
    return count
