"""Counts each wide row's neighbours, its own cell first, only until it has enough."""

from ..arrays import Floats, Ints
from ..jit import kernel
from ..lanes import ALL_LANES
from ..loops import claimed, lanes_of
from ..weights import weight_of
from .shelves import Shelves
from .sweep import Batch, neighbours, prune_shelf, round_trip, screen_leaf, shelves_to_sweep


@kernel
def count_neighbours(
    ticket: Ints,
    order: Ints,
    size: int,
    shelves: Shelves,
    homes: Ints,
    weights: Floats,
    enough: float,
    counts: Floats,
    batch: Batch,
) -> None:
    """`counts` and `homes`, the leaf of each row, are by position in `order`."""
    screen = shelves.screen
    for item in claimed(ticket):
        rows, tally, step = order[item * size : (item + 1) * size], counts[item * size :], 0
        while step < shelves_to_sweep(ticket, len(shelves.axes) + 1):
            shelf, lanes = round_trip(shelves, homes[item * size], step)
            pending = 0
            for slot in range(len(rows)):
                batch.wanted[slot] = lanes if tally[slot] < enough else 0
                pending += tally[slot] < enough
            if not pending:
                break
            for lane in lanes_of(prune_shelf(shelves, shelf, screen, rows, batch)):
                leaf = shelf << 5 | lane
                for at in range(screen_leaf(shelves, leaf, screen, rows, batch)):
                    if batch.possible[at]:
                        slot = batch.slots[at]
                        tally[slot] += weight_of(weights, leaf, neighbours(shelves, leaf, ALL_LANES, screen, batch, at))
                        batch.wanted[slot] *= tally[slot] < enough
            step += 1
