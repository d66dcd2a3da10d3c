"""Joins wide core rows, passing over every leaf that is already in the same set."""

from ..arrays import Ints
from ..jit import inline, kernel
from ..lanes import equal
from ..loops import claimed
from ..machine import bit_length
from ..sets import MIXED, Sets, find, sole_set, unite_with_lanes
from .shelves import Shelves
from .sweep import Batch, neighbours, prune_shelf, screen_leaf, shelves_to_sweep


@kernel
def link_cores(ticket: Ints, cores: Ints, size: int, shelves: Shelves, homes: Ints, sets: Sets, batch: Batch) -> None:
    """Join each core to those in its own leaf and the leaves before it, the nearest first."""
    leaves = len(shelves.blocks)
    for item in claimed(ticket):
        rows, own = cores[item * size : (item + 1) * size], homes[item * size :]
        shelf = own[len(rows) - 1] >> 5
        while 0 <= shelf < shelves_to_sweep(ticket, len(shelves.axes)):
            for slot in range(len(rows)):
                reached = min(max(own[slot] + 1 - (shelf << 5), 0), 32)
                joined = equal(sets.tags[leaves + shelf], find(sets.parents, rows[slot]))
                batch.wanted[slot] = (1 << reached) - 1 & ~joined
            lanes = prune_shelf(shelves, shelf, shelves.screen, rows, batch)
            while lanes:
                lane = bit_length(lanes) - 1
                lanes ^= 1 << lane
                _link_leaf(shelves, shelf << 5 | lane, sets, rows, batch)
            shelf -= 1


@inline
def _link_leaf(shelves: Shelves, leaf: int, sets: Sets, rows: Ints, batch: Batch) -> None:
    sole, lane = sole_set(sets, leaf), leaf & 31
    if sole != MIXED:
        sets.tags[len(shelves.blocks) + (leaf >> 5), lane] = sole
        for slot in range(len(rows)):
            if batch.wanted[slot] >> lane & 1 and find(sets.parents, rows[slot]) == sole:
                batch.wanted[slot] ^= 1 << lane
    for at in range(screen_leaf(shelves, leaf, shelves.screen, rows, batch)):
        if batch.possible[at]:
            root = find(sets.parents, batch.rows[at])
            hits = neighbours(shelves, leaf, ~equal(sets.tags[leaf], root), shelves.screen, batch, at)
            if hits:
                unite_with_lanes(sets.parents, root, sets.tags[leaf], hits)
