"""The steps of a sweep, which carries a batch of rows past the shelves so that each leaf is read once for all."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Singles, aligned
from ..crew import Crew
from ..distance import EUCLIDEAN, reduced_distance
from ..jit import inline, subroutine
from ..lanes import ALL_LANES, LANES
from ..loops import STOP, lanes_of
from ..machine import atomic_read, int64
from .products import GROUP, multiply, multiply_bytes, screened
from .screen import Screen
from .shelves import Shelves, leaves_in_reach
from .sieve import Sieve, sieve_bound

LARGEST_BATCH = 384
ROUNDING = 1e-6  # of the radius itself, in float32


class Batch(NamedTuple):
    """A thread's workspace. A *slot* is a row's position in the batch, a *pick* one of those that want a leaf."""

    wanted: Ints  # by slot: the leaves of this shelf that the row still needs
    reach: Floats  # by slot: the squared radius, as a share of the screen's
    slots: Ints  # by pick
    rows: Ints  # by pick
    sure: Ints  # by pick: the lanes that are within reach
    possible: Ints  # by pick: those, and the close calls
    dots: Singles


def sweep(
    crew: Crew, phase: str, kernel: Any, rows: Ints, *args: object, extra: Callable[[int], object] | None = None
) -> None:
    """Call `kernel(ticket, rows, batch size, *args, batch)` on each thread, `batch` paired with any `extra(size)`."""
    size = min(LARGEST_BATCH, GROUP * (len(rows) // (6 * GROUP * crew.size) + 4))

    def workspace() -> object:
        wanted, slots, picked, sure, possible = np.zeros((5, size + GROUP), np.int64)
        batch = Batch(wanted, np.ones(size), slots, picked, sure, possible, aligned((GROUP * LANES,), np.float32))
        return (batch, extra(size)) if extra else batch

    crew.run(phase, kernel, -(-len(rows) // size), rows, size, *args, workspace=workspace)


@inline
def shelves_to_sweep(ticket: Ints, count: int) -> int:
    """`count`, or none after Ctrl-C: on a large table one batch is too long to wait for."""
    return count if atomic_read(ticket, STOP) else 0


@inline
def round_trip(shelves: Shelves, home: int, step: int) -> tuple[int, int]:
    """The shelf and lanes at a step of a sweep from leaf `home` round to it again: one step more than shelves."""
    count, onward = len(shelves.axes), ALL_LANES << (home & 31)
    shelf, lanes = ((home >> 5) + step) % count, onward if step == 0 else ~onward if step == count else ALL_LANES
    return shelf, shelves.filled[len(shelves.blocks) + shelf] & lanes


@inline
def pick(batch: Batch, rows: Ints, lanes: int) -> int:
    """List the rows that want any of these lanes of the shelf, padded to a whole group. Return how many."""
    count = 0
    for slot in range(len(rows)):
        batch.slots[count], batch.rows[count] = slot, rows[slot]
        count += batch.wanted[slot] & lanes != 0
    for padding in range(count, count + GROUP):
        batch.rows[padding] = batch.rows[0]
    return count


@inline
def _sift(shelves: Shelves, leaf: int, sieve: Sieve, batch: Batch, count: int) -> int:
    """Drop the picks that are out of reach of the whole leaf even when rounded to bytes. Return how many stay."""
    kept = 0
    for at in range(count):
        if at % GROUP == 0:
            multiply_bytes(sieve.words, batch.rows[at:], shelves.words[leaf], batch.dots)
        slot, row = batch.slots[at], batch.rows[at]
        bound = sieve_bound(sieve, row, batch.reach[slot] + ROUNDING)
        batch.slots[kept], batch.rows[kept] = slot, row
        kept += screened(shelves.word_halves[leaf], 1.0, batch.dots[at % GROUP * LANES :], bound) != 0
    return kept


@subroutine
def prune_shelf(shelves: Shelves, shelf: int, query: Screen, rows: Ints, batch: Batch) -> int:
    """Take from `wanted` the leaves that are out of each row's reach. Return those that some row still wants."""
    count, lanes = pick(batch, rows, int64(-1)), 0
    for at in range(count):
        if at % GROUP == 0:
            multiply(query.singles, batch.rows[at:], shelves.axes[shelf], batch.dots)
        slot, along, half = batch.slots[at], batch.dots[at % GROUP * LANES :], query.halves[batch.rows[at]]
        reach = batch.reach[slot] + ROUNDING
        batch.wanted[slot] &= leaves_in_reach(shelves.bounds[shelf], along, half, query.slack, reach)
        lanes |= batch.wanted[slot]
    return lanes


@subroutine
def screen_leaf(shelves: Shelves, leaf: int, query: Screen, rows: Ints, batch: Batch) -> int:
    """Fill `sure` and `possible` for the rows that want this leaf and may reach it. Return how many."""
    count, halves = pick(batch, rows, 1 << (leaf & 31)), shelves.halves[leaf]
    if shelves.words.shape[1]:
        count = _sift(shelves, leaf, query.sieve, batch, count)
    under, over = 1 - query.slack, 1 + query.slack
    for at in range(count):
        if at % GROUP == 0:
            multiply(query.singles, batch.rows[at:], shelves.blocks[leaf], batch.dots)
        dots, half, reach = batch.dots[at % GROUP * LANES :], query.halves[batch.rows[at]], batch.reach[batch.slots[at]]
        batch.possible[at] = screened(halves, under, dots, reach / 2 + ROUNDING - half * under)
        batch.sure[at] = screened(halves, over, dots, reach / 2 - ROUNDING - half * over)
    return count


@inline
def exact_distance(shelves: Shelves, leaf: int, lane: int, query: Screen, row: int) -> float:
    return reduced_distance(EUCLIDEAN, shelves.screen.points[shelves.members[leaf, lane]], query.points[row])


@inline
def neighbours(shelves: Shelves, leaf: int, lanes: int, query: Screen, batch: Batch, at: int) -> int:
    """Those of `lanes` that are within the radius of pick `at`. Close calls get the exact test."""
    hits = batch.sure[at] & lanes
    for lane in lanes_of(batch.possible[at] & lanes & ~hits):
        hits |= (exact_distance(shelves, leaf, lane, query, batch.rows[at]) <= query.limit) << lane
    return hits
