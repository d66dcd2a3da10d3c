"""Finds the leaders of canopies, and the rows that each owns."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..crew import Crew
from ..dbscan import Predictor
from ..distance import EUCLIDEAN, Radius, near_box, near_row
from ..jit import inline, kernel
from ..loops import claimed, lanes_of
from ..machine import int64, scratch
from ..tree import Tree, boxes_in, build_tree, place_of, root_of
from ..walk import STACK
from .ranges import lone_row


def weka_radius(points: Floats) -> float:
    """The root of half the sum over columns of standard deviation times range; 1 if that is 0."""
    if len(points) < 2:
        return 1.0
    offsets = (column - column[0] for column in points.T)
    return math.sqrt(sum(offset.std(ddof=1) * np.ptp(offset) for offset in offsets) / 2) or 1.0


def earliest_leader(leaders: Floats, t2: float) -> Predictor:
    """Predicts the first of `leaders` that is nearer than `t2`, else -1."""
    predictor = Predictor(leaders, np.arange(len(leaders)), t2, "euclidean", "first")
    predictor.space.radius = _nearer_than(t2)
    return predictor


def choose_leaders(points: Floats, t2: float, threads: int | None) -> tuple[Ints, Ints]:
    """The rows that lead, and for each row the number of the leader that owns it.

    A new leader at once takes every free row in its reach. That is the same as each row seeking its earliest
    leader, and lets the tree do the search.
    """
    with Crew(points.size, threads) as crew:
        tree = build_tree(points, crew)
    owners, leaders, count = np.full(len(points), -1), np.empty(len(points), np.int64), np.zeros(1, np.int64)
    with Crew(points.size, 1) as in_order:
        args = tree, tree.filled.copy(), points, _nearer_than(t2), owners, leaders, count, lone_row(points.shape[1])
        in_order.run("Choosing leaders", _lead, len(points), *args)
    return leaders[: count[0]].copy(), owners


def _nearer_than(radius: float) -> Radius:
    return Radius(math.nextafter(radius * radius, 0), EUCLIDEAN)


@kernel
def _lead(
    ticket: Ints,
    tree: Tree,
    free: Ints,
    points: Floats,
    radius: Radius,
    owners: Ints,
    leaders: Ints,
    count: Ints,
    block: Floats,
) -> None:
    stack = scratch(STACK, np.int64)
    for row in claimed(ticket):
        if owners[row] < 0:
            for axis in range(len(block)):
                block[axis, 0] = points[row, axis]
            _take_rows(tree, free, radius, block, count[0], owners, stack)
            leaders[count[0]] = row
            count[0] += 1


@inline
def _take_rows(tree: Tree, free: Ints, radius: Radius, block: Floats, leader: int, owners: Ints, stack: Ints) -> None:
    """`free` holds each node's lanes with a row that nobody owns yet."""
    stack[0], top, first = root_of(tree), 1, int64(0)
    while top:
        top, node = top - 1, stack[top - 1]
        if node >= len(tree.blocks):
            lows, highs = boxes_in(tree, node)
            for lane in lanes_of(free[node] & near_box(radius, lows, highs, block, block, first)):
                stack[top], top = tree.members[node, lane], top + 1
            continue
        taken = free[node] & near_row(radius, tree.blocks[node], block, first)
        for lane in lanes_of(taken):
            owners[tree.members[node, lane]] = leader
        free[node] ^= taken
        while not free[node] and node != root_of(tree):
            node, lane = place_of(tree, node)
            free[node] &= ~(1 << lane)
