"""Rows rounded to one byte a column, whose products are four times as fast and rule most far pairs out.

Rounding moves a row by at most half a step in each column, and clipping only brings rows closer.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Indices, Singles
from ..jit import inline
from .products import BYTE_PRODUCT_BITS

COLUMNS = range(48, 2**15)  # narrower rows gain nothing, and wider ones would overflow a product
STEPS_PER_DEVIATION = 24  # so a byte spans five deviations each way
UNSIGNED = -0x7F7F7F80  # flipping these bits of a word adds 128 to each of its bytes


class Sieve(NamedTuple):
    """Half the squared distance of rounded rows is `halves[i] + offsets[j] - (codes[i] + 128) @ codes[j]`."""

    codes: NDArray[np.int8]  # (rows, columns), padded to whole words; no columns if the sieve is not in use
    words: Indices  # the same memory
    halves: Singles
    offsets: Singles
    steps: float  # in one unit of the screen
    blur: float  # the most that rounding adds to a distance, in steps


def empty_sieve(rows: int, columns: int, typical_length: float) -> Sieve:
    is_useful = BYTE_PRODUCT_BITS and columns in COLUMNS and 1e-9 < typical_length < 1e9
    words = np.empty((rows, -(-columns // 4) if is_useful else 0), np.int32)
    halves, offsets = np.empty((2, rows), np.float32)
    steps = STEPS_PER_DEVIATION * math.sqrt(columns) / typical_length if is_useful else 0.0
    return Sieve(words.view(np.int8), words, halves, offsets, steps, 1.02 * math.sqrt(columns))  # 2% for float32


@inline
def round_row(sieve: Sieve, row: int, single: Singles) -> None:
    codes, steps, last = sieve.codes[row], np.float32(sieve.steps), np.float32(127)
    if not len(codes):
        return
    sieve.words[row, -1] = squares = total = 0
    for axis in range(len(single)):
        value = single[axis] * steps
        value = value if value < last else last
        codes[axis] = np.int32(np.rint(value if value > -last else -last))
    for axis in range(len(codes)):
        squares, total = squares + codes[axis] * codes[axis], total + codes[axis]
    sieve.halves[row], sieve.offsets[row] = squares / 2, squares / 2 + 128 * total


@inline
def sieve_bound(sieve: Sieve, row: int, reach: float) -> float:
    """The most that `halves[i] - product` can be for a row i within squared distance `reach` of this one."""
    radius = math.sqrt(reach) * sieve.steps + sieve.blur
    return radius * radius / 2 - sieve.offsets[row]
