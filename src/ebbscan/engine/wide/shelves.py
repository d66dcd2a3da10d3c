"""Wide rows packed into leaves, and leaves onto shelves of 32, with a bound that rules a whole leaf out.

A leaf's axis points from the centre to its mean. A row has a position along that axis and a distance from it,
and two rows are at least as far apart as those pairs of numbers. So a leaf is a box in that plane, which is
tighter than a ball around the mean and costs the same one product to test.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints, Singles, aligned
from ..crew import Crew
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES, assign, at_most, total
from ..loops import claimed
from ..machine import scratch
from .screen import Screen
from .sieve import UNSIGNED

NEAR, FAR, INNER, OUTER = range(4)


class Shelves(NamedTuple):
    screen: Screen
    blocks: Singles  # (leaves, columns, LANES)
    halves: Singles  # (leaves, LANES); infinite in an empty lane
    members: Indices  # (leaves, LANES): rows of the screen
    filled: Ints  # (leaves + shelves,): the lanes in use
    axes: Singles  # (shelves, columns, LANES)
    bounds: Floats  # (shelves, 4, LANES)
    words: Indices  # (leaves, words, LANES): the blocks again for the sieve, with unsigned bytes
    word_halves: Singles  # (leaves, LANES)


def build_shelves(screen: Screen, rows: Ints, cells: Ints, crew: Crew) -> tuple[Shelves, Ints]:
    """Pack `rows` in order, never mixing two `cells` in a leaf. Also return the leaf of each."""
    positions = np.arange(len(rows))
    cell_starts = np.maximum.accumulate(np.where(np.diff(cells, prepend=cells[0]), positions, 0))
    opens_leaf = (positions - cell_starts) % LANES == 0
    starts = np.append(np.flatnonzero(opens_leaf), len(rows))
    leaves, columns = len(starts) - 1, screen.singles.shape[1]
    count = -(-leaves // LANES)
    blocks = aligned((leaves + count, columns, LANES), np.float32)
    blocks[-1] = 0
    filled = np.full(leaves + count, ALL_LANES)
    filled[-1] >>= count * LANES - leaves
    halves, word_halves = np.full((2, leaves, LANES), np.inf, np.float32)
    members, bounds = np.zeros((leaves, LANES), np.int32), np.zeros((count, 4, LANES))
    words = aligned((leaves, screen.sieve.words.shape[1], LANES), np.int32)
    shelves = Shelves(screen, blocks[:leaves], halves, members, filled, blocks[leaves:], bounds, words, word_halves)
    crew.run("Indexing", _pack, leaves, shelves, rows, starts, workspace=lambda: np.empty(columns, np.float32))
    return shelves, np.cumsum(opens_leaf) - 1


@inline
def _plane_box(along: float, half: float, slack: float) -> tuple[float, float, float, float]:
    """Bounds on a row's position along an axis and its distance from it, allowing for rounding."""
    length = math.sqrt(2.0 * half)
    off_axis, error = length * length - np.float64(along) * along, 4 * slack * length * length
    inner = off_axis - error if off_axis > error else 0.0
    return along - slack * length, along + slack * length, math.sqrt(inner), math.sqrt(abs(off_axis) + error)


@kernel
def _pack(ticket: Ints, shelves: Shelves, rows: Ints, starts: Ints, axis: Singles) -> None:
    screen, along = shelves.screen, scratch(LANES, np.float32)
    for leaf in claimed(ticket):
        block, size = shelves.blocks[leaf], starts[leaf + 1] - starts[leaf]
        shelves.filled[leaf] = (1 << size) - 1
        for column in range(len(block) if size < LANES else 0):
            assign(block[column], ALL_LANES, 0.0)
        for lane in range(size):
            _put(shelves, leaf, lane, rows[starts[leaf] + lane])
        squares = 0.0
        for column in range(len(block)):
            axis[column] = total(block[column], ALL_LANES)
            squares += np.float64(axis[column]) * axis[column]
        shrink = 1 / math.sqrt(squares) if squares else 0.0
        assign(along, ALL_LANES, 0.0)
        for column in range(len(block)):
            component, values = np.float32(axis[column] * shrink), block[column]
            shelves.axes[leaf >> 5, column, leaf & 31] = component
            for lane in range(LANES):
                along[lane] += component * values[lane]
        _bound(shelves.bounds[leaf >> 5, :, leaf & 31], along, shelves.halves[leaf], size, screen.slack)


@inline
def _put(shelves: Shelves, leaf: int, lane: int, row: int) -> None:
    screen, block, words = shelves.screen, shelves.blocks[leaf], shelves.words[leaf]
    shelves.members[leaf, lane], shelves.halves[leaf, lane] = row, screen.halves[row]
    for column in range(len(block)):
        block[column, lane] = screen.singles[row, column]
    shelves.word_halves[leaf, lane] = screen.sieve.halves[row]
    for column in range(len(words)):
        words[column, lane] = screen.sieve.words[row, column] ^ UNSIGNED


@inline
def _bound(bounds: Floats, along: Singles, halves: Singles, size: int, slack: float) -> None:
    near, far, inner, outer = np.inf, -np.inf, np.inf, -np.inf
    for lane in range(size):
        box = _plane_box(along[lane], halves[lane], slack)
        near, far = min(near, box[NEAR]), max(far, box[FAR])
        inner, outer = min(inner, box[INNER]), max(outer, box[OUTER])
    bounds[NEAR], bounds[FAR], bounds[INNER], bounds[OUTER] = near, far, inner, outer


@inline
def leaves_in_reach(bounds: Floats, along: Singles, half: float, slack: float, reach: float) -> int:
    """The leaves of a shelf that may lie within squared distance `reach` of a row, given its products with the axes."""
    gaps = scratch(LANES, np.float64)
    for lane in range(LANES):
        near, far, inner, outer = _plane_box(along[lane], half, slack)
        gap = _gap(near, far, bounds[NEAR, lane], bounds[FAR, lane])
        off_axis_gap = _gap(inner, outer, bounds[INNER, lane], bounds[OUTER, lane])
        gaps[lane] = gap * gap + off_axis_gap * off_axis_gap
    return at_most(gaps, reach)


@inline
def _gap(low: float, high: float, other_low: float, other_high: float) -> float:
    gap = low - other_high if low > other_high else other_low - high
    return gap if gap > 0 else 0.0
