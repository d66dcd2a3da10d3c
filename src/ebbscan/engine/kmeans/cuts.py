"""Cuts the rows into groups. A group is a chain of *pieces*, each some lanes of one leaf with their moments."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..crew import Crew
from ..jit import inline, kernel, subroutine
from ..lanes import LANES, at_most, highest, lowest, total
from ..loops import claimed
from ..machine import int64, popcount, scratch
from ..tree import Tree

# Sums are taken from the lowest value, so identical rows have no spread and distant ones lose no digits.
LOW, HIGH, EXCESS, SCATTER = range(4)
END = -1


class Pieces(NamedTuple):
    leaves: Ints
    lanes: Ints
    following: Ints  # the next piece of the same group, or END
    moments: Floats  # (pieces, columns, 4)


class Groups(NamedTuple):
    heads: Ints
    means: Floats
    errors: Floats
    axes: Ints  # the column of largest variance


def leaf_pieces(tree: Tree, room: int, crew: Crew) -> Pieces:
    """One group, with a piece for each leaf."""
    leaves, lanes, following = np.empty((3, room), np.int64)
    pieces = Pieces(leaves, lanes, following, np.empty((room, tree.blocks.shape[1], 4)))
    crew.run("Measuring", _whole_leaves, len(tree.blocks), tree, pieces)
    return pieces


def cut_means(tree: Tree, pieces: Pieces, k: int) -> Floats:
    groups = Groups(np.zeros(k, np.int64), np.empty((k, tree.blocks.shape[1])), np.empty(k), np.empty(k, np.int64))
    return groups.means[: _cut_groups(tree, pieces, groups)]


@kernel
def _whole_leaves(ticket: Ints, tree: Tree, pieces: Pieces) -> None:
    for leaf in claimed(ticket):
        _set_piece(tree.blocks, pieces, leaf, leaf, tree.filled[leaf])
        pieces.following[leaf] = leaf + 1 if leaf + 1 < len(tree.blocks) else END


@subroutine
def _set_piece(blocks: Floats, pieces: Pieces, piece: int, leaf: int, lanes: int) -> None:
    pieces.leaves[piece], pieces.lanes[piece], terms = leaf, lanes, scratch(LANES, np.float64)
    for axis in range(blocks.shape[1]):
        values, moments = blocks[leaf, axis], pieces.moments[piece, axis]
        low = lowest(values, lanes)
        for lane in range(LANES):
            terms[lane] = values[lane] - low
        excess = total(terms, lanes)
        middle = excess / popcount(lanes)
        for lane in range(LANES):
            terms[lane] = (terms[lane] - middle) * (terms[lane] - middle)
        moments[LOW], moments[HIGH] = low, highest(values, lanes)
        moments[EXCESS], moments[SCATTER] = excess, total(terms, lanes)


@kernel
def _cut_groups(tree: Tree, pieces: Pieces, groups: Groups) -> int:
    count, used = int64(1), len(tree.blocks)
    _measure(pieces, groups, int64(0))
    while count < len(groups.heads):
        worst = int64(0)
        for group in range(count):
            worst = group if groups.errors[group] > groups.errors[worst] else worst
        if not groups.errors[worst] > 0:
            break
        axis = groups.axes[worst]
        left, right, used = _cut(tree.blocks, pieces, groups.heads[worst], axis, groups.means[worst, axis], used)
        if left == END or right == END:  # the values are so close that their mean rounds to one end
            groups.errors[worst] = 0.0
            continue
        groups.heads[worst], groups.heads[count] = left, right
        _measure(pieces, groups, worst)
        _measure(pieces, groups, count)
        count += 1
    return count


@inline
def _cut(blocks: Floats, pieces: Pieces, head: int, axis: int, mean: float, used: int) -> tuple[int, int, int]:
    """Part a chain in two. Return their heads, and how many pieces there now are."""
    left, right, piece = int64(END), int64(END), head
    while piece != END:
        following, moments = pieces.following[piece], pieces.moments[piece, axis]
        if moments[LOW] > mean:
            pieces.following[piece], right = right, piece
        else:
            if moments[HIGH] > mean:
                leaf, lanes = pieces.leaves[piece], pieces.lanes[piece]
                lower = lanes & at_most(blocks[leaf, axis], mean)
                _set_piece(blocks, pieces, piece, leaf, lower)
                _set_piece(blocks, pieces, used, leaf, lanes ^ lower)
                pieces.following[used], right, used = right, used, used + 1
            pieces.following[piece], left = left, piece
        piece = following
    return left, right, used


@subroutine
def _measure(pieces: Pieces, groups: Groups, group: int) -> None:
    head, error, widest = groups.heads[group], 0.0, -1.0
    groups.axes[group] = 0
    for axis in range(groups.means.shape[1]):
        origin, piece, rows, excess, squares = pieces.moments[head, axis, LOW], head, 0, 0.0, 0.0
        while piece != END:
            moments, size = pieces.moments[piece, axis], popcount(pieces.lanes[piece])
            offset = moments[EXCESS] + size * (moments[LOW] - origin)
            rows, excess, squares = rows + size, excess + offset, squares + moments[SCATTER] + offset * offset / size
            piece = pieces.following[piece]
        scatter = squares - excess * excess / rows
        groups.means[group, axis], error = origin + excess / rows, error + scatter
        if scatter > widest:
            groups.axes[group], widest = axis, scatter
    groups.errors[group] = error
