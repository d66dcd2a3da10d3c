"""One step: add some rows and remove others.

Counts rise first, then cores are lost and components split, and last cores are gained and components merge.
So no site changes twice, and every split is of rows that shared one cluster before the step.
    With no overlaps no id is in question, and `labels` is filled for as many new rows as it has room for.
"""

from ..arrays import Indices, Ints
from ..jit import inline, kernel
from ..lanes import LANES, below, equal, increase
from ..loops import lanes_of
from ..machine import first_lane, int64, prefetch
from .components import close_step, join, leave, merge, new_component, stir, touch
from .growth import place_site, vacate
from .labels import component_of, label_of
from .lists import append, listed, take_last
from .neighbourhood import find_neighbours, outgrows_cache, set_weight, weight_in
from .sites import enrol, home_of, reweigh, withdraw
from .splits import group_seeds, search_from_seeds, split_off
from .state import COUNT_CEILING, NONE, RESHAPED, SHRUNK, Live, slot_of

GAVE_UP = -1


@kernel
def step(
    live: Live, first: int, order: Indices, gone: Ints, moves: Ints, budget: int, overlaps: Ints, labels: Ints
) -> int:
    """Add the rows `first + order` and remove `gone`. `moves` pairs a row of `gone` with the row that replaces it.

    Return how many `overlaps` there are (see `close_step`), or GAVE_UP if room or budget ran out. After that the
    index is good only for `label_rows` with `cores_only`, which still tells how things stood before the step.
    With no overlaps no id is in question, and `labels` is filled for as many new rows as it has room for.
    """
    components, usage = live.components, live.components.usage[0]
    usage.work, stop = 0, first + len(order)
    for at in range(len(moves)):
        component = component_of(live.slots, live.sites, int64(live.rows[moves[at, 0]].site))
        moves[at, 0] = NONE
        if component != NONE:
            touch(components, component, int64(RESHAPED))
            moves[at, 0] = components.records[component].cluster
    for row in range(first, stop):
        prefetch(live.table, home_of(live.points[min(row + 8, stop - 1)], live.table))
        enrol(live.points, live.table, live.rows, live.sites, row)
    for offset in order:
        if not _add_row(live, first + offset) or usage.work > budget:
            return GAVE_UP
    for at in range(len(gone)):
        _prefetch_row(live, gone[min(at + 2, len(gone) - 1)])
        _remove_row(live, gone[at], budget)
        if usage.work > budget:
            return GAVE_UP
    # Merges cannot be undone, so this is the last chance to give up. A promotion costs about as much as a row.
    if live.pending[0] * usage.work > 2 * budget * (stop - first + len(gone)):
        return GAVE_UP
    for site in listed(live.pending):
        _promote_if_dense(live, int64(site))
    count = _finish(live, first, stop, moves, overlaps)
    for at in range(0 if count else len(labels)):
        labels[at] = label_of(live, first + at, False)
    return count


@inline
def _prefetch_row(live: Live, row: int) -> None:
    site = live.sites[live.rows[row].site]
    leaf = int64(site.slot) >> 5
    if live.slots.cores[leaf] >> (site.slot & 31) & 1:
        prefetch(live.sites, site.before)
        prefetch(live.sites, site.after)
    prefetch(live.slots.weights, site.slot)
    _prefetch_leaf(live, leaf)
    for start in range(0, live.tree.blocks[leaf].size, 8):
        prefetch(live.tree.blocks[leaf], start)


@inline
def _prefetch_leaf(live: Live, leaf: int) -> None:
    """In a large window a step waits mostly for memory, so ask for all that it will need at once."""
    for start in range(0, LANES, 8):
        prefetch(live.slots.counts[leaf], start)
    for start in range(0, LANES, 16):
        prefetch(live.slots.tags[leaf], start)
        prefetch(live.tree.members[leaf], start)


@inline
def _neighbours(live: Live, leaf: int, lane: int) -> int:
    found = find_neighbours(live.tree, live.radius, leaf, lane, live.hits, live.components.usage)
    for at in range(found if outgrows_cache(live.tree) else 0):
        _prefetch_leaf(live, live.hits[at, 0])
    return found


@inline
def _add_row(live: Live, row: int) -> bool:
    slots, hits, usage = live.slots, live.hits, live.components.usage
    site = int64(live.rows[row].site)
    is_new = live.sites[site].slot == NONE
    if is_new:
        slot = place_site(
            live.tree, slots, live.sites, usage, live.radius.norm, live.points[row], live.search.packed[0]
        )
        if slot == NONE:
            return False
        live.sites[site].slot, live.tree.members[slot >> 5, slot & 31] = slot, site
        slots.weights[slot >> 5, slot & 31] = slots.counts[slot >> 5, slot & 31] = 0.0
    leaf, lane = slot_of(live.sites, site)
    gain = reweigh(live.sites, site, live.weights[row], 1.0, live.min_samples) - slots.weights[leaf, lane]
    if not gain and not is_new:
        return True
    set_weight(slots, leaf, lane, slots.weights[leaf, lane] + gain)
    found = _neighbours(live, leaf, lane)
    for at in range(found):
        other, counts = hits[at, 0], slots.counts[hits[at, 0]]
        sparse = hits[at, 1] & below(counts, live.min_samples)
        increase(counts, hits[at, 1], gain, COUNT_CEILING * live.min_samples)
        for crossed in lanes_of(sparse & ~below(counts, live.min_samples)):
            append(live.pending, int64(live.tree.members[other, crossed]))
    if is_new and slots.counts[leaf, lane] < live.min_samples:
        slots.counts[leaf, lane] = weight_in(hits, found, slots, live.min_samples)
        if slots.counts[leaf, lane] >= live.min_samples:
            append(live.pending, site)
    return True


@inline
def _remove_row(live: Live, row: int, budget: int) -> None:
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
    found = _neighbours(live, leaf, lane)
    for at in range(found):
        other, counts = hits[at, 0], slots.counts[hits[at, 0]]
        increase(counts, hits[at, 1], -loss, COUNT_CEILING * live.min_samples)
        for doubted in lanes_of(hits[at, 1] & slots.cores[other] & below(counts, live.min_samples)):
            append(live.doubtful, int64(live.tree.members[other, doubted]))
    if is_empty:
        if component != NONE:
            _demote(live, site, found, budget)
        vacate(live.tree, leaf, lane)
        live.sites[site].slot = NONE
    while live.doubtful[0] and live.components.usage[0].work <= budget:
        site = take_last(live.doubtful)
        if live.sites[site].slot != NONE:
            found, is_dense = _recount(live, site)
            if not is_dense:
                _demote(live, site, found, budget)


@inline
def _recount(live: Live, site: int) -> tuple[int, bool]:
    leaf, lane = slot_of(live.sites, site)
    found = find_neighbours(live.tree, live.radius, leaf, lane, live.hits, live.components.usage)
    live.slots.counts[leaf, lane] = count = weight_in(live.hits, found, live.slots, live.min_samples)
    return found, count >= live.min_samples


@inline
def _stir_borders(live: Live, found: int) -> None:
    for at in range(found):
        leaf = live.hits[at, 0]
        for lane in lanes_of(live.hits[at, 1] & ~live.slots.cores[leaf]):
            stir(live.components, live.sites, int64(live.tree.members[leaf, lane]))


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
    _stir_borders(live, found)
    seeds = group_seeds(live.tree, live.radius, slots.cores, live.hits, found, live.search, usage)
    if seeds and usage[0].work <= budget:
        visits = search_from_seeds(live.tree, live.radius, slots.cores, live.search, seeds, usage, budget)
        if usage[0].work <= budget:
            split_off(live.tree, slots, live.sites, components, live.search, visits, component)


@inline
def _promote_if_dense(live: Live, site: int) -> None:
    slots, hits, component = live.slots, live.hits, int64(NONE)
    found, is_dense = _recount(live, site) if live.sites[site].slot != NONE else (0, False)
    if not is_dense:
        return
    for at in range(found):
        tags, cores = slots.tags[hits[at, 0]], hits[at, 1] & slots.cores[hits[at, 0]]
        while cores:
            met = int64(tags[first_lane(cores)])
            is_another = component != NONE and component != met
            component = merge(live.components, slots, live.sites, component, met) if is_another else met
            cores &= ~equal(tags, component)
    _stir_borders(live, found)
    component = new_component(live.components, int64(NONE)) if component == NONE else component
    join(live.components, slots, live.sites, site, component)
    leaf, lane = slot_of(live.sites, site)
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
