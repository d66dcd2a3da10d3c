"""Finds the rows that leave a window, without reading the rest."""

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..jit import kernel

BLOCK_BITS = 8
BLOCK = 1 << BLOCK_BITS


@kernel
def aged_rows(times: Floats, is_live: Flags, earliest: Floats, first: int, stop: int, cutoff: float, out: Ints) -> int:
    """List the live rows with a time up to `cutoff`, and return how many.

    `earliest` holds a lower bound on the times in each block of rows, which this tightens.
    """
    count = 0
    for block in range(first >> BLOCK_BITS, stop + BLOCK - 1 >> BLOCK_BITS):
        if earliest[block] <= cutoff:
            earliest[block] = np.inf
            for row in range(block * BLOCK, min(block * BLOCK + BLOCK, stop)):
                if is_live[row]:
                    earliest[block] = min(earliest[block], times[row])
                    out[count], count = row, count + (times[row] <= cutoff)
    return count


@kernel
def oldest_rows(is_live: Flags, first: int, skipped: Ints, out: Ints) -> None:
    """Fill `out` with the first live rows that are not among the sorted `skipped`."""
    count = passed = 0
    row = first
    while count < len(out):
        while passed < len(skipped) and skipped[passed] < row:
            passed += 1
        if is_live[row] and not (passed < len(skipped) and skipped[passed] == row):
            out[count], count = row, count + 1
        row += 1


@kernel
def turn_over(is_live: Flags, first: int, end: int, new_end: int, gone: Ints) -> int:
    """Mark the rows from `end` to `new_end` live and `gone` not, and return the first live row."""
    for row in range(end, new_end):
        is_live[row] = True
    for row in gone:
        is_live[row] = False
    while first < new_end and not is_live[first]:
        first += 1
    return first
