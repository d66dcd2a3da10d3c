"""Sends each row to the part that owns it, and a copy to every part whose halo holds it."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..distance import comes_before
from ..jit import inline, kernel
from ..machine import int64

NOBODY, SEVERAL = -1, -2


class Cuts(NamedTuple):
    """A binary tree of cuts. A node from 0 up is a cut, and the node `~part` is a part."""

    root: int
    axes: Ints
    places: Floats  # rows below this value belong to the first child
    children: Ints  # (cuts, 2)
    reach: float  # how far a halo extends past a cut


def route(points: Floats, cuts: Cuts, leaders: Indices) -> list[Indices]:
    """For each part, in order, the rows it owns as `row` and those of its halo as `~row`. Followers stay behind."""
    homes, stack = np.empty(len(points), np.int32), np.empty((len(cuts.axes) + 1, 2), np.int64)
    sizes = np.zeros(len(cuts.axes) + 1, np.int64)
    _find_homes(points, cuts, leaders, homes, sizes, stack)
    ends = np.cumsum(sizes)
    rows = np.empty(ends[-1], np.int32)
    _fill_routes(points, cuts, homes, ends - sizes, rows, stack)
    return np.split(rows, ends[:-1])


def find_leaders(points: Floats, piles: Floats, kept: int) -> Indices:
    """For each copy of a pile after the first `kept`, the row of the first copy; for other rows NOBODY.

    `piles` is in lexicographic order. With `min_samples` copies left, whatever is near a pile stays core.
    """
    leaders = np.full(len(points), NOBODY, np.int32)
    _follow(points, piles, kept, np.zeros((len(piles), 2), np.int64), leaders)
    return leaders


@kernel
def _find_homes(points: Floats, cuts: Cuts, leaders: Indices, homes: Indices, sizes: Ints, stack: Ints) -> None:
    for row in range(len(points)):
        if len(leaders) and leaders[row] != NOBODY:
            homes[row] = NOBODY
            continue
        # Most rows are far from every cut, and this descent has no branch to mispredict.
        node, is_near = cuts.root, False
        while node >= 0:
            gap = points[row, cuts.axes[node]] - cuts.places[node]
            is_near |= abs(gap) <= cuts.reach
            node = cuts.children[node, int64(gap >= 0)]
        if is_near:
            homes[row] = SEVERAL
            _visit_parts(points, row, cuts, sizes, homes[:0], stack)
        else:
            homes[row] = ~node
            sizes[~node] += 1


@kernel
def _fill_routes(points: Floats, cuts: Cuts, homes: Indices, cursors: Ints, rows: Indices, stack: Ints) -> None:
    for row in range(len(points)):
        home = homes[row]
        if home >= 0:
            rows[cursors[home]] = row
            cursors[home] += 1
        elif home == SEVERAL:
            _visit_parts(points, row, cuts, cursors, rows, stack)


@inline
def _visit_parts(points: Floats, row: int, cuts: Cuts, cursors: Ints, rows: Indices, stack: Ints) -> None:
    """Advance the cursor of each part that needs the row, and write the row there unless `rows` is empty."""
    stack[0, 0], stack[0, 1], top = cuts.root, row, 1
    while top:
        top -= 1
        node, entry = stack[top, 0], stack[top, 1]
        while node >= 0:
            gap = points[row, cuts.axes[node]] - cuts.places[node]
            side = int64(gap >= 0)
            if abs(gap) <= cuts.reach:
                stack[top, 0], stack[top, 1] = cuts.children[node, 1 - side], ~row
                top += 1
            node = cuts.children[node, side]
        if len(rows):
            rows[cursors[~node]] = entry
        cursors[~node] += 1


@kernel
def _follow(points: Floats, piles: Floats, kept: int, seen: Ints, leaders: Indices) -> None:
    """`seen` holds each pile's count so far and its first row."""
    for row in range(len(points)):
        pile, end = 0, len(piles)
        while pile < end:
            middle = (pile + end) // 2
            if comes_before(piles[middle], points[row]):
                pile = middle + 1
            else:
                end = middle
        if pile == len(piles) or comes_before(points[row], piles[pile]):
            continue
        if seen[pile, 0] == 0:
            seen[pile, 1] = row
        elif seen[pile, 0] >= kept:
            leaders[row] = seen[pile, 1]
        seen[pile, 0] += 1
