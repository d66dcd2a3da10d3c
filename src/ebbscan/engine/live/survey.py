"""The first half of a step: gives the new rows their slots, then finds the neighbours of all that come or go.

No slot moves after that, so the searches can run on several threads and serve the step more than once. An *item*
is one of the step's rows: the new ones in the order given, then those that go.
"""

import numpy as np

from ..arrays import Indices, Ints
from ..crew import Crew
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES
from ..loops import claimed
from ..machine import int64, prefetch
from .growth import place_site
from .neighbourhood import find_neighbours, outgrows_cache, search, set_weight
from .sites import enrol, home_of
from .state import NONE, Live, slot_of

AHEAD = 4  # rows; in a large window a step waits mostly for memory, so it asks early for what it will need


def survey_on_threads(live: Live, first: int, order: Indices, gone: Ints, budget: int, crew: Crew) -> bool:
    """Like `survey`, for many rows. Each thread gets a *room*: its share of the hits, a workspace and a work count."""
    if not place_rows(live, first, order):
        return False
    share, works = len(live.survey.hits) // crew.size, np.zeros((crew.size, 1), np.int64)
    rooms = ((at * share, (at + 1) * share, np.empty_like(live.hits), works[at]) for at in range(crew.size))
    args = live, first, order, gone, budget // crew.size
    crew.run("Finding neighbours", _search_items, len(order) + len(gone), *args, workspace=rooms.__next__)
    live.components.usage["work"] = works.sum()
    return True


@inline
def survey(live: Live, first: int, order: Indices, gone: Ints, budget: int) -> bool:
    """Return whether the tree had room for the rows `first + order`."""
    if not place_rows(live, first, order):
        return False
    used = work = int64(0)
    for item in range(len(order) + len(gone)):
        stop = len(live.survey.hits) if work <= budget else 0
        used, cost = _search_item(live, first, order, gone, item, used, stop, live.hits)
        work += cost
    live.components.usage[0].work = work
    return True


@kernel
def place_rows(live: Live, first: int, order: Indices) -> bool:
    stop = first + len(order)
    for row in range(first, stop):
        prefetch(live.table, home_of(live.points[min(row + 16, stop - 1)], live.table))
        enrol(live.points, live.table, live.rows, live.sites, row)
    for item in range(len(order)):
        prefetch_row(live, first + order[min(item + AHEAD, len(order) - 1)])
        site = int64(live.rows[first + order[item]].site)
        if live.sites[site].slot == NONE:
            if not place_site(live, site):
                return False
            leaf, lane = slot_of(live.sites, site)
            set_weight(live.slots, leaf, lane, 0.0)
            live.slots.counts[leaf, lane] = live.min_samples  # so that nothing makes it pending until it is counted
    return True


@kernel
def _search_items(
    ticket: Ints, live: Live, first: int, order: Indices, gone: Ints, budget: int, room: tuple[int, int, Ints, Ints]
) -> None:
    (used, stop, hits, total), work = room, 0
    for item in claimed(ticket):
        used, cost = _search_item(live, first, order, gone, item, used, stop if work <= budget else 0, hits)
        work += cost
    total[0] = work


@inline
def _row_of(first: int, order: Indices, gone: Ints, item: int) -> int:
    return first + order[item] if item < len(order) else gone[item - len(order)]


@inline
def _search_item(
    live: Live, first: int, order: Indices, gone: Ints, item: int, used: int, stop: int, hits: Ints
) -> tuple[int, int]:
    """Keep an item's hits from `used` on, if they fit before `stop`. Return where they end, and the work."""
    prefetch_row(live, _row_of(first, order, gone, min(item + AHEAD, len(order) + len(gone) - 1)))
    row = _row_of(first, order, gone, item)
    site, span = int64(live.rows[row].site), live.survey.spans[item]
    span[0] = span[1] = used
    if used >= stop or live.sites[site].oldest != row or live.sites[site].copies > 1:  # a pile may need no search
        return used, 0
    leaf, lane = slot_of(live.sites, site)
    found, work = search(live, leaf, lane, hits)
    if used + found > stop:
        return stop, work
    for at in range(found):
        live.survey.hits[used + at] = hits[at, 0] << LANES | hits[at, 1]
    span[1] = used + found
    return used + found, work


@inline
def recall_neighbours(live: Live, item: int, leaf: int, lane: int) -> int:
    """`find_neighbours` for the slot of an item, or of NONE."""
    start, stop = (live.survey.spans[item, 0], live.survey.spans[item, 1]) if item != NONE else (0, 0)
    if start == stop:
        return find_neighbours(live, leaf, lane)
    for at in range(stop - start):
        other = live.survey.hits[start + at] >> LANES
        live.hits[at, 0], live.hits[at, 1] = other, live.survey.hits[start + at] & ALL_LANES & live.tree.filled[other]
    return stop - start


@inline
def prefetch_row(live: Live, row: int) -> None:
    prefetch(live.rows, row)
    prefetch(live.sites, row)  # most rows found their own site
    prefetch(live.weights, row)
    prefetch(live.points, row * live.points.shape[1])


@inline
def prefetch_around(live: Live, item: int, with_points: bool) -> None:
    if item == NONE or not outgrows_cache(live.tree):
        return
    start = live.survey.spans[item, 0]
    for at in range(start, min(live.survey.spans[item, 1], start + 12)):
        leaf, lanes = live.survey.hits[at] >> LANES, live.survey.hits[at]
        for lane in range(0, LANES, 8):
            prefetch(live.slots.counts[leaf], lane)
            if with_points and lanes >> lane & 255:
                for axis in range(min(live.tree.blocks.shape[1], 4)):
                    prefetch(live.tree.blocks[leaf], axis * LANES + lane)
