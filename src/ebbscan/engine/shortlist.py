"""A row's nearest rows so far, kept sorted by distance and then by row number with no branch per entry."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Indices
from .jit import inline
from .lanes import ALL_LANES, LANES, assign, at_most, equal, insert
from .machine import int64

NO_ROW = 2**31 - 1


class Nearest(NamedTuple):
    """One line for each query row, nearest first."""

    distances: Floats
    rows: Indices


def empty_shortlists(count: int, k: int) -> Nearest:
    width = -(-k // LANES) * LANES
    return Nearest(np.empty((count, width)), np.empty((count, width), np.int32))


@inline
def clear(lists: Nearest, line: int) -> None:
    for start in range(0, lists.rows.shape[1], LANES):
        assign(lists.distances[line][start:], ALL_LANES, np.inf)
        assign(lists.rows[line][start:], ALL_LANES, NO_ROW)


@inline
def offer(lists: Nearest, line: int, distance: float, row: int) -> None:
    start = 0
    while True:
        distances, rows = lists.distances[line][start:], lists.rows[line][start:]
        later = ALL_LANES & ~at_most(distances, distance) | equal(distances, distance) & ~at_most(rows, row)
        last_distance, last_row = distances[LANES - 1], int64(rows[LANES - 1])
        insert(distances, later, distance)
        insert(rows, later, row)
        start += LANES
        if start == lists.rows.shape[1]:
            return
        if later:
            distance, row = last_distance, last_row


@inline
def bound_of(lists: Nearest, line: int, k: int) -> float:
    """How far a row may be to enter the first k. Negative once those are copies, lest a pile be searched whole."""
    distance = lists.distances[line, k - 1]
    return distance if distance > 0 else -1.0


@inline
def copy_out(lists: Nearest, line: int, k: int, result: Nearest, row: int) -> None:
    """Copy the last of the first k entries, as many as the result has room for."""
    width = result.rows.shape[1]
    for rank in range(width):
        result.distances[row, rank] = lists.distances[line, k - width + rank]
        result.rows[row, rank] = lists.rows[line, k - width + rank]
