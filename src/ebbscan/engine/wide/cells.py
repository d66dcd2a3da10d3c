"""Orders wide rows by their nearest pivot, so that a leaf holds similar rows. It affects only speed."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..crew import Crew
from ..jit import kernel
from ..lanes import ALL_LANES, LANES, equal, lowest
from ..loops import claimed
from ..machine import first_lane, scratch
from .products import GROUP, multiply
from .screen import Screen
from .shelves import Shelves, build_shelves
from .sweep import Batch, pick, sweep

ROUNDS = 5
SNUG = 0.4  # of the squared distance between unrelated rows; a wider cell is never ruled out
LOOSE = -1


def cell_order(screen: Screen, crew: Crew) -> tuple[Ints, Ints]:
    """Row numbers in order, and the cell of each. Rows far from every pivot come last, in the cell LOOSE."""
    count = len(screen.halves)
    cells, gaps, loose = np.zeros(count, np.int64), np.full(count, np.inf), np.arange(count)
    snug = SNUG * 2 * float(np.median(screen.halves[:: count // 256 + 1]))
    pivot_count = LANES * (math.isqrt(count) // LANES + 1)
    for _ in range(ROUNDS):  # each round finds the groups that were too small to be sampled before
        spread = np.arange(min(pivot_count, len(loose))) * (math.sqrt(5) - 1) / 2 % 1
        pivots = loose[(spread * len(loose)).astype(np.int64)]
        shelves, _leaves = build_shelves(screen, pivots, np.zeros_like(pivots), crew)
        sweep(crew, "Sorting", _assign, loose, shelves, cells, gaps)
        before, loose = len(loose), loose[gaps[loose] > snug]
        if len(loose) < pivot_count or before - len(loose) < 2 * pivot_count:
            break
    # A leaf for each tiny cell would be mostly empty.
    is_loose = (gaps > snug) | (np.bincount(cells, gaps <= snug)[cells] < LANES // 2)
    keys = (is_loose.astype(np.int64) << 31 | cells) << 31 | np.arange(count)
    keys.sort()
    order = keys & 2**31 - 1
    return order, np.where(is_loose, LOOSE, cells)[order]


@kernel
def _assign(ticket: Ints, loose: Ints, size: int, pivots: Shelves, cells: Ints, gaps: Floats, batch: Batch) -> None:
    """Move each row to a nearer pivot's cell. A gap is half a squared distance."""
    screen, scores = pivots.screen, scratch(LANES, np.float32)
    for item in claimed(ticket):
        rows = loose[item * size : (item + 1) * size]
        for slot in range(len(rows)):
            batch.wanted[slot] = ALL_LANES
        count = pick(batch, rows, ALL_LANES)
        for leaf in range(len(pivots.blocks)):
            for at in range(count):
                if at % GROUP == 0:
                    multiply(screen.singles, batch.rows[at:], pivots.blocks[leaf], batch.dots)
                row, dots, halves = rows[at], batch.dots[at % GROUP * LANES :], pivots.halves[leaf]
                for lane in range(LANES):
                    scores[lane] = halves[lane] - dots[lane]
                best = lowest(scores, ALL_LANES)
                if best + screen.halves[row] < gaps[row]:
                    gaps[row] = best + screen.halves[row]
                    cells[row] = pivots.members[leaf, first_lane(equal(scores, best))]
