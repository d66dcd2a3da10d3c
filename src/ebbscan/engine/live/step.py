"""One step: add some rows and remove others.

Counts rise first, then cores are lost and components split, and last cores are gained and components merge.
So no site changes twice, and every split is of rows that shared one cluster before the step.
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
    index is good only for `labels_of_rows` with `cores_only`, which still tells how things stood before the step.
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
    for offset in order:  # all slots first, so that none moves while its neighbourhood is kept
        if not _place_row(live, first + offset):
            return GAVE_UP
    kept = int64(0)
    for offset in order:
        kept = _add_row(live, first + offset, kept)
        if usage.work > budget:
            return GAVE_UP
    for at in range(len(gone)):
        _prefetch_row(live, gone[min(at + 2, len(gone) - 1)])
        _remove_row(live, gone[at], budget)
        if usage.work > budget:
            return GAVE_UP
    # Merges cannot be undone, so this is the last chance to give up. A promotion costs about as much as a row.
    if live.pending[0] * usage.work > 2 * budget * (stop - first + len(gone)):
        return GAVE_UP
    for at in range(live.pending[0]):
        _promote_if_dense(live, int64(listed(live.pending)[at]), live.pending_hits[at])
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
def _neighbours(live: Live, leaf: int, lane: int, hits: Ints) -> int:
    found = find_neighbours(live, leaf, lane, hits)
    for at in range(found if outgrows_cache(live.tree) else 0):
        _prefetch_leaf(live, hits[at, 0])
    return found


@inline
def _place_row(live: Live, row: int) -> bool:
    site = int64(live.rows[row].site)
    if live.sites[site].slot == NONE:
        if not place_site(live, site):
            return False
        leaf, lane = slot_of(live.sites, site)
        set_weight(live.slots, leaf, lane, 0.0)
        live.slots.counts[leaf, lane] = live.min_samples  # so that nothing makes it pending until it is counted
    return True


@inline
def _add_row(live: Live, row: int, kept: int) -> int:
    """Count a row in. A new site's neighbourhood joins the `kept` hits; return how many of those there are."""
    slots, site = live.slots, int64(live.rows[row].site)
    (leaf, lane), is_new = slot_of(live.sites, site), live.sites[site].oldest == row
    gain = reweigh(live.sites, site, live.weights[row], 1.0, live.min_samples) - slots.weights[leaf, lane]
    if not gain and not is_new:
        return kept
    set_weight(slots, leaf, lane, slots.weights[leaf, lane] + gain)
    hits = live.kept_hits[kept:]
    found = _neighbours(live, leaf, lane, hits)
    for at in range(found):
        other, counts = hits[at, 0], slots.counts[hits[at, 0]]
        sparse = hits[at, 1] & below(counts, live.min_samples)
        increase(counts, hits[at, 1], gain, COUNT_CEILING * live.min_samples)
        for crossed in lanes_of(sparse & ~below(counts, live.min_samples)):
            _make_pending(live, int64(live.tree.members[other, crossed]), kept, kept)
    if not is_new:
        return kept
    slots.counts[leaf, lane] = weight_in(hits, found, slots, live.min_samples)
    if slots.counts[leaf, lane] < live.min_samples:
        return kept
    stop = kept + found if len(hits) - found >= len(live.hits) else kept
    _make_pending(live, site, kept, stop)
    return stop


@inline
def _make_pending(live: Live, site: int, first_hit: int, stop: int) -> None:
    live.pending_hits[live.pending[0], 0], live.pending_hits[live.pending[0], 1] = first_hit, stop
    append(live.pending, site)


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
    found = _neighbours(live, leaf, lane, hits)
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
            leaf, lane = slot_of(live.sites, site)
            found = find_neighbours(live, leaf, lane, hits)
            if not _is_dense(live, site, hits, found):
                _demote(live, site, found, budget)


@inline
def _is_dense(live: Live, site: int, hits: Ints, found: int) -> bool:
    """Count a site anew."""
    leaf, lane = slot_of(live.sites, site)
    live.slots.counts[leaf, lane] = count = weight_in(hits, found, live.slots, live.min_samples)
    return count >= live.min_samples


@inline
def _stir_borders(live: Live, hits: Ints, found: int) -> None:
    for at in range(found):
        leaf = hits[at, 0]
        for lane in lanes_of(hits[at, 1] & ~live.slots.cores[leaf]):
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
    _stir_borders(live, live.hits, found)
    seeds = group_seeds(live.tree, live.radius, slots.cores, live.sketches, live.hits, found, live.search, usage)
    if seeds and usage[0].work <= budget:
        visits = search_from_seeds(
            live.tree, live.radius, slots.cores, live.sketches, live.search, seeds, usage, budget
        )
        if usage[0].work <= budget:
            split_off(live.tree, slots, live.sites, components, live.search, visits, component)


@inline
def _promote_if_dense(live: Live, site: int, kept: Indices) -> None:
    slots, component, (leaf, lane) = live.slots, int64(NONE), slot_of(live.sites, site)
    if leaf < 0:
        return
    hits, found = live.kept_hits[kept[0] :], int64(kept[1] - kept[0])
    for at in range(found):
        hits[at, 1] &= live.tree.filled[hits[at, 0]]
    if not found:
        hits, found = live.hits, find_neighbours(live, leaf, lane, live.hits)
    if not _is_dense(live, site, hits, found):
        return
    for at in range(found):
        tags, cores = slots.tags[hits[at, 0]], hits[at, 1] & slots.cores[hits[at, 0]]
        while cores:
            met = int64(tags[first_lane(cores)])
            is_another = component != NONE and component != met
            component = merge(live.components, slots, live.sites, component, met) if is_another else met
            cores &= ~equal(tags, component)
    _stir_borders(live, hits, found)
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
