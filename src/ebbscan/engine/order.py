"""Sorts rows along a space-filling curve, so that neighbours in the order are neighbours in space.

A key halves its run's box again and again on the widest axis, one bit each time. Rows that end with equal
keys form a *run*, which is keyed again inside its own box. So skew and far rows cost a round, not the order.
"""

import numpy as np

from .arrays import Floats, Indices, Ints
from .crew import Crew
from .jit import inline, kernel
from .lanes import LANES
from .loops import claimed
from .machine import bit_length, scratch

TILE = 256
KEY_BITS = 63
CELL_BITS = 30
CELLS = KEY_BITS * TILE
BOX_SAMPLE = 256
RUN, POSITION, KEY, SIZE = range(4)


def spatial_order(points: Floats, crew: Crew, spare: Ints | None = None) -> tuple[Indices, Indices]:
    """Row numbers in order, and at each position the number of halvings that parted it from the one before.

    `spare`, with one item for each row, is overwritten. That saves touching fresh memory, which is slow.
    """
    rows, columns = points.shape
    order, depths = np.arange(rows, dtype=np.int32), np.zeros(rows, np.int32)
    runs, row_bits, depth, longest = np.array([[0, rows]]), rows.bit_length(), 0, rows
    while longest > LANES:
        boxes = np.empty((len(runs), 2, columns))
        crew.run("Sorting", _measure, len(runs), points, order, runs, boxes)
        tiles = np.empty((rows // TILE + len(runs), 4), np.int64)
        tile_count, key_count = _tile(runs, boxes, tiles)
        if not key_count:
            break
        bits = min(KEY_BITS - row_bits - (len(runs) - 1).bit_length(), longest.bit_length() + 8 + 2 * columns)
        keys = np.empty(key_count, np.int64) if spare is None else spare[:key_count]
        crew.run("Sorting", _encode, tile_count, points, order, tiles, boxes, bits, row_bits, keys)
        _sort(keys, crew)
        crew.run("Sorting", _decode, tile_count, keys, tiles, runs, bits, row_bits, depth, order, depths)
        depth += bits + 1
        runs = np.empty((rows // LANES + 1, 2), np.int64)
        run_count, longest = _find_runs(depths, depth, runs)
        runs = runs[:run_count]
    return order, depths


def _sort(keys: Ints, crew: Crew) -> None:
    parts = [keys]
    while len(parts) < crew.size and len(parts[0]) > 50_000:
        crew.map(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in (part[: len(part) // 2], part[len(part) // 2 :])]
    if len(parts) == 1:
        keys.sort()
    else:
        crew.map(np.ndarray.sort, parts)


@kernel
def _measure(ticket: Ints, points: Floats, order: Indices, runs: Ints, boxes: Floats) -> None:
    """Each run's low corner and side lengths, both halved so that no difference overflows.

    They come from a sample, unless that has no extent. Rows outside share the edge cells, which later rounds part.
    """
    for run in claimed(ticket):
        rows, lows, sides = order[runs[run, 0] : runs[run, 1]], boxes[run, 0], boxes[run, 1]
        step, has_extent = 2 + len(rows) // BOX_SAMPLE, False
        while step and not has_extent:
            for axis in range(len(lows)):
                low, high = np.inf, -np.inf
                for start in range(0, len(rows) - step + 1, step):
                    at = start + (start * 2654435761 >> 13) % step  # an even stride could fall in with a table's period
                    value = points[rows[at], axis] / 2
                    low, high = value if value < low else low, value if value > high else high
                lows[axis], sides[axis] = low, high - low if high - low > 1e-290 else 0.0
                has_extent |= sides[axis] > 0
            step = 1 if step > 1 else 0


@inline
def _widest(sides: Floats, axes: Ints, chosen: int) -> tuple[int, int]:
    """The axis that is widest after halving the first `chosen` of `axes`, and how often it was halved."""
    best, best_halvings, best_side = 0, 0, -1.0
    for axis in range(len(sides)):
        if sides[axis] > best_side:
            halvings = 0
            for bit in range(chosen):
                halvings += axes[bit] == axis
            side = sides[axis] / (1 << halvings)
            if side > best_side:
                best, best_halvings, best_side = axis, halvings, side
    return best, best_halvings


@kernel
def _tile(runs: Ints, boxes: Floats, tiles: Ints) -> tuple[int, int]:
    """Cut runs into tiles of work, leaving out piles of equal rows, which no key can part."""
    count = keys = 0
    for run in range(len(runs)):
        has_extent = False
        for side in boxes[run, 1]:
            has_extent |= side > 0
        position, stop = runs[run, 0], runs[run, 1]
        while has_extent and position < stop:
            size = TILE if stop - position > TILE else stop - position
            tiles[count, RUN], tiles[count, POSITION], tiles[count, KEY], tiles[count, SIZE] = run, position, keys, size
            count, keys, position = count + 1, keys + size, position + size
    return count, keys


@kernel
def _encode(
    ticket: Ints, points: Floats, order: Indices, tiles: Ints, boxes: Floats, bits: int, row_bits: int, keys: Ints
) -> None:
    """A key is the run, the halvings and the row number, so one vectorised `np.sort` does the ordering."""
    axes, halvings, first_use = scratch(KEY_BITS, np.int64), scratch(KEY_BITS, np.int64), scratch(KEY_BITS, np.int64)
    cells, code = scratch(CELLS, np.int32), scratch(TILE, np.int64)
    planned = -1
    for tile in claimed(ticket):
        run, position, size = tiles[tile, RUN], tiles[tile, POSITION], tiles[tile, SIZE]
        if run != planned:
            planned = run
            for bit in range(bits):
                axes[bit], halvings[bit] = _widest(boxes[run, 1], axes, bit)
                first_use[bit] = 0
                while axes[first_use[bit]] != axes[bit]:
                    first_use[bit] += 1
        rows = order[position : position + size]
        for at in range(size):
            code[at] = run
        for bit in range(bits):
            column, shift = cells[first_use[bit] * TILE :], CELL_BITS - 1 - halvings[bit]
            if first_use[bit] == bit:
                _quantise(points, rows, axes[bit], boxes[run], column)
            keep = 1 if shift >= 0 else 0
            for at in range(size):
                code[at] = code[at] << 1 | (column[at] >> shift * keep) & keep
        out = keys[tiles[tile, KEY] :]
        for at in range(size):
            out[at] = code[at] << row_bits | rows[at]


@inline
def _quantise(points: Floats, rows: Indices, axis: int, box: Floats, cells: Indices) -> None:
    last = float((1 << CELL_BITS) - 1)
    low, scale = box[0, axis], last / box[1, axis] if box[1, axis] else 0.0
    for at in range(len(rows)):
        cell = (points[np.uint32(rows[at]), axis] / 2 - low) * scale
        cell = cell if cell > 0 else 0.0
        cells[at] = np.int32(cell if cell < last else last)


@kernel
def _decode(
    ticket: Ints,
    keys: Ints,
    tiles: Ints,
    runs: Ints,
    bits: int,
    row_bits: int,
    depth: int,
    order: Indices,
    depths: Indices,
) -> None:
    for tile in claimed(ticket):
        position, key, size = tiles[tile, POSITION], tiles[tile, KEY], tiles[tile, SIZE]
        here, rows = keys[key:], order[position:]
        for at in range(size):
            rows[at] = here[at] & (1 << row_bits) - 1
        skip = 1 if position == runs[tiles[tile, RUN], 0] else 0  # an earlier round parted the runs
        here, before, parted = keys[key + skip :], keys[key + skip - 1 :], depths[position + skip :]
        for at in range(size - skip):
            parted[at] = depth + bits + 1 - bit_length((here[at] ^ before[at]) >> row_bits)


@kernel
def _find_runs(depths: Indices, tied: int, runs: Ints) -> tuple[int, int]:
    """List the runs of equal keys that overflow a leaf; return their number and the longest's length."""
    count = longest = 0
    probe = 1
    while probe < len(depths):
        start = stop = probe
        while depths[start] == tied:
            start -= 1
        while stop < len(depths) and depths[stop] == tied:
            stop += 1
        if stop - start > LANES:
            runs[count, 0], runs[count, 1] = start, stop
            count, longest = count + 1, stop - start if stop - start > longest else longest
        probe = stop + LANES
    return count, longest
