"""How far each row lies from the mean of its neighbours. A box that is wholly near, as in a pile, counts at once."""

import numpy as np

from ..arrays import Floats, Ints, frozen
from ..crew import Crew
from ..distance import EUCLIDEAN, Radius, near_box, near_row
from ..jit import inline, kernel
from ..lanes import LANES, total
from ..loops import claimed, lanes_of
from ..machine import popcount, scratch
from ..tree import Tree, boxes_in, build_tree, place_of, root_of
from ..walk import STACK, pop, push, push_members


def surface_scores(points: Floats, radius: float) -> Floats:
    """Each row's squared distance from the mean of the rows within `radius` of it."""
    with Crew(points.size) as crew:
        tree, scores, width = build_tree(frozen(points), crew), np.empty(len(points)), points.shape[1] + 1
        sums = np.zeros((len(tree.members), width))
        _sum_nodes(tree, sums)
        args = tree, sums, Radius(radius * radius, EUCLIDEAN), scores
        crew.run("Finding surfaces", _score, len(tree.blocks), *args, workspace=lambda: np.empty((LANES, width)))
    return scores


# A *sum* is the offsets of some rows from one point, column by column, and then the number of those rows.


@inline
def _add_rows(block: Floats, lanes: int, origins: Floats, origin: int, into: Floats) -> None:
    offsets = scratch(LANES, np.float64)
    for axis in range(len(block)):
        values, start = block[axis], origins[axis, origin]
        for lane in range(LANES):
            offsets[lane] = values[lane] - start
        into[axis] += total(offsets, lanes)
    into[len(block)] += popcount(lanes)


@inline
def _add_node(lows: Floats, place: int, node_sum: Floats, origins: Floats, origin: int, into: Floats) -> None:
    rows = node_sum[len(lows)]
    for axis in range(len(lows)):
        into[axis] += node_sum[axis] + rows * (lows[axis, place] - origins[axis, origin])
    into[len(lows)] += rows


@kernel
def _sum_nodes(tree: Tree, sums: Floats) -> None:
    """From the low corner of each node's box, so that distant rows lose no digits."""
    for node in range(len(sums) - 1):  # a node comes after its members
        parent, place = place_of(tree, node)
        corners = boxes_in(tree, parent)[0]
        if node < len(tree.blocks):
            _add_rows(tree.blocks[node], tree.filled[node], corners, place, sums[node])
        else:
            for lane in lanes_of(tree.filled[node]):
                _add_node(boxes_in(tree, node)[0], lane, sums[tree.members[node, lane]], corners, place, sums[node])


@kernel
def _score(ticket: Ints, tree: Tree, sums: Floats, radius: Radius, scores: Floats, pulls: Floats) -> None:
    stack = scratch(STACK, np.int64)
    for leaf in claimed(ticket):
        block = tree.blocks[leaf]
        home, home_place = place_of(tree, leaf)
        low, high = boxes_in(tree, home)
        for lane in lanes_of(tree.filled[leaf]):
            for axis in range(len(block) + 1):
                pulls[lane, axis] = 0.0
        top = push(stack, 0, root_of(tree), tree.filled[leaf], 0)
        while top:
            top, node, rows, _ = pop(stack, top)
            parent, place = place_of(tree, node)
            lows, highs = boxes_in(tree, parent)
            around = rows & near_box(radius, block, block, highs, lows, place)
            for lane in lanes_of(around):
                _add_node(lows, place, sums[node], block, lane, pulls[lane])
            rows &= near_box(radius, block, block, lows, highs, place) & ~around
            if node < len(tree.blocks):
                for lane in lanes_of(rows):
                    hits = tree.filled[node] & near_row(radius, tree.blocks[node], block, lane)
                    _add_rows(tree.blocks[node], hits, block, lane, pulls[lane])
            elif rows:
                lows, highs = boxes_in(tree, node)
                near = tree.filled[node] & near_box(radius, lows, highs, low, high, home_place)
                top = push_members(stack, top, tree, node, rows, near)
        for lane in lanes_of(tree.filled[leaf]):
            score = 0.0
            for axis in range(len(block)):
                score += (pulls[lane, axis] / pulls[lane, len(block)]) ** 2
            scores[tree.members[leaf, lane]] = score
