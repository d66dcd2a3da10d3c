"""Exact k nearest neighbours of wide rows."""

import numpy as np

from ..arrays import Floats, Ints
from ..crew import Crew
from ..jit import kernel
from ..loops import claimed, lanes_of
from ..machine import int64
from ..shortlist import Nearest, bound_of, clear, copy_out, empty_shortlists, offer
from .cells import cell_order
from .screen import Screen, build_screen, centre_of
from .shelves import Shelves, build_shelves
from .sweep import Batch, exact_distance, prune_shelf, round_trip, screen_leaf, shelves_to_sweep, sweep


def search(points: Floats, queries: Floats | None, k: int, result: Nearest, crew: Crew) -> None:
    centre = centre_of(points)
    unit = centre.spread  # there is no radius, so the screen's unit is a typical distance
    query = screen = build_screen(points, centre, unit, crew)
    order, cells = cell_order(screen, crew)
    shelves, homes = build_shelves(screen, order, cells, crew)
    if queries is not None:
        query = build_screen(queries, centre, unit, crew)
        order, homes = np.arange(len(queries)), np.zeros(len(queries), np.int64)
    args = shelves, homes, query, k, result
    sweep(crew, "Finding neighbours", _search, order, *args, extra=lambda size: empty_shortlists(size, k))


@kernel
def _search(
    ticket: Ints,
    order: Ints,
    size: int,
    shelves: Shelves,
    homes: Ints,
    query: Screen,
    k: int,
    result: Nearest,
    workspace: tuple[Batch, Nearest],
) -> None:
    batch, lists = workspace
    for item in claimed(ticket):
        rows, step = order[item * size : (item + 1) * size], 0
        for slot in range(len(rows)):
            clear(lists, slot)
            batch.reach[slot] = np.inf
        while step < shelves_to_sweep(ticket, len(shelves.axes) + 1):
            shelf, lanes = round_trip(shelves, homes[item * size], step)
            for slot in range(len(rows)):
                batch.wanted[slot] = lanes if batch.reach[slot] >= 0 else 0
            for lane in lanes_of(prune_shelf(shelves, shelf, query, rows, batch)):
                leaf = shelf << 5 | lane
                for at in range(screen_leaf(shelves, leaf, query, rows, batch)):
                    slot = batch.slots[at]
                    for hit in lanes_of(batch.possible[at] & shelves.filled[leaf]):
                        distance = exact_distance(shelves, leaf, hit, query, rows[slot])
                        offer(lists, slot, distance, int64(shelves.members[leaf, hit]))
                        batch.reach[slot] = bound_of(lists, slot, k) / query.limit
            step += 1
        for slot in range(len(rows)):
            copy_out(lists, slot, k, result, rows[slot])
