"""The distinct rows of a table, in an order and a unit that do not depend on how the table was written."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices, Ints, frozen
from ..crew import Crew
from ..jit import kernel
from ..loops import claimed
from ..machine import bit_pattern
from ..order import spatial_order
from ..space import Space

LARGEST = 2.0**400  # in typical spreads; squares of such values stay finite
UNIT_GRID = 2.0**40  # proportional rows give unit vectors that differ in their last bits
NOWHERE = -1


class Sites(NamedTuple):
    """A *site* is a place where one or more rows lie. Sites that are near in space are near in the order."""

    points: Floats  # embedded, and divided by 2**exponent
    copies: Floats  # the number of rows at each, or their weight
    of_row: Indices  # NOWHERE for a row with no weight, or with no direction under the cosine metric
    exponent: int


def find_sites(rows: NDArray[Any], space: Space, weights: Floats | None, crew: Crew) -> Sites:
    points, is_placed = embed(rows, space, crew)
    if weights is not None:
        is_placed &= weights > 0
    of_row = np.full(len(points), NOWHERE, np.int32)
    if not is_placed.any():
        return Sites(points[:0], np.empty(0), of_row, 0)
    if not is_placed.all():
        points, weights = points[is_placed], None if weights is None else weights[is_placed]
    # The first scaling gives tables that differ by a power of two the same bits, and so the same order.
    top = math.frexp(max(points.max(), -points.min()))[1] - 1000
    points, sites = distinct(frozen(np.ldexp(points, -top)), crew)
    exponent = _typical_exponent(points)
    points = rescaled(points, exponent)
    order = spatial_order(points, crew)[0]
    places = np.empty_like(order)
    places[order] = np.arange(len(order), dtype=np.int32)
    of_row[is_placed] = sites = places.take(sites)
    copies = np.bincount(sites, weights).astype(np.float64)
    return Sites(frozen(points.take(order, axis=0)), copies, of_row, top + exponent)


def embed(rows: NDArray[Any], space: Space, crew: Crew) -> tuple[Floats, Flags]:
    """The rows' points, and which rows have one."""
    points = space.embed(rows, crew)
    if space.metric != "cosine":
        return points, np.ones(len(points), np.bool_)
    return np.round(points * UNIT_GRID) / UNIT_GRID, np.asarray(rows.any(axis=1))


def rescaled(points: Floats, exponent: int) -> Floats:
    with np.errstate(over="ignore"):
        scaled = np.ldexp(points, -exponent)
    return frozen(np.clip(scaled, -LARGEST, LARGEST, out=scaled))


def _typical_exponent(points: Floats) -> int:
    """From the median step between sites in hash order, which a few remote ones cannot move."""
    steps = np.abs(np.diff(points[:256], axis=0)).max(axis=1)
    if len(steps) == 0:
        return 1000
    return math.frexp(np.sort(steps)[(len(steps) - 1) // 2])[1]


def distinct(points: Floats, crew: Crew) -> tuple[Floats, Indices]:
    """The distinct points in the order of their hashes, and the position of each point among them."""
    hashes, sites, firsts = np.empty(len(points), np.int64), *np.empty((2, len(points)), np.int32)
    crew.run("Merging equal rows", _hash, len(points), points, hashes)
    count = _number(points, hashes, np.argsort(hashes), sites, firsts)
    return points.take(firsts[:count], axis=0), sites


@kernel
def _hash(ticket: Ints, points: Floats, hashes: Ints) -> None:
    for row in claimed(ticket):
        state = np.uint64(0)
        for value in points[row]:
            state ^= np.uint64(bit_pattern(value + 0.0))  # adding zero turns -0.0 into 0.0
            for _ in range(2):
                state = (state ^ state >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
        hashes[row] = state


@kernel
def _number(points: Floats, hashes: Ints, order: Ints, sites: Indices, firsts: Indices) -> int:
    count = 0
    for at in range(len(order)):
        row, previous = order[at], order[at - 1]
        is_new = at == 0 or hashes[row] != hashes[previous]
        if not is_new:
            for axis in range(points.shape[1]):
                is_new |= points[row, axis] != points[previous, axis]
        if is_new:
            firsts[count], count = row, count + 1
        sites[row] = count - 1
    return count
