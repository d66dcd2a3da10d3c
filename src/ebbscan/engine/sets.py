"""Sets of connected core rows: a union-find that threads share without locks.

A set's root is its lowest row, so sets and their numbers do not depend on the order of the unions.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Indices, Ints
from .jit import inline, kernel
from .lanes import LANES, assign, equal
from .machine import atomic_read, atomic_replace, first_lane, int64

MIXED = -1
UNREACHED = 2**31 - 1  # above every cluster number


class Sets(NamedTuple):
    """`tags` let one comparison find the lanes of a node that are known to share a set.

    A tag is some row of the lane's set, or MIXED for a node with several. It may be out of date but is never
    untrue, so threads may overwrite each other's. Once the sets are numbered, a tag is the cluster.
    """

    parents: Indices  # (rows,): -1 for a row that no tag or parent names
    cores: Ints  # (nodes,): the lanes that hold a core row, or have one below them
    tags: Indices  # (nodes, LANES)


def empty_sets(rows: int, nodes: int) -> Sets:
    return Sets(np.full(rows, -1, np.int32), np.zeros(nodes, np.int64), np.empty((nodes, LANES), np.int32))


@inline
def find(parents: Indices, member: int) -> int:
    row = int64(member)
    while True:
        parent = atomic_read(parents, row)
        if parent == row:
            return row
        grandparent = atomic_read(parents, parent)
        if grandparent != parent:
            parents[row] = grandparent
        row = int64(grandparent)


@inline
def unite(parents: Indices, row: int, other: int) -> int:
    """Join two rows' sets and return the root."""
    while True:
        row, other = find(parents, row), find(parents, other)
        if row > other:
            row, other = other, row
        if row == other or atomic_replace(parents, other, other, row):
            return row


@inline
def refresh(parents: Indices, tags: Indices, lane: int) -> tuple[int, int]:
    """Bring a lane's tag up to date. Return its root, and the lanes that had the same tag."""
    tag = int64(atomic_read(tags, lane))
    if tag == MIXED:
        return tag, 1 << lane
    lanes, root = equal(tags, tag) | 1 << lane, find(parents, tag)
    if root != tag:
        assign(tags, lanes, root)
    return root, lanes


@inline
def sole_set(sets: Sets, node: int) -> int:
    """The root of the one set that a node's core rows are known to share, or MIXED."""
    rest, sole = sets.cores[node], int64(MIXED)
    while rest:
        root, lanes = refresh(sets.parents, sets.tags[node], first_lane(rest))
        if root == MIXED or (sole != MIXED and root != sole):
            return MIXED
        sole, rest = root, rest & ~lanes
    return sole


@inline
def unite_with_lanes(parents: Indices, root: int, tags: Indices, hits: int) -> tuple[int, int]:
    """Join a set with those of some core lanes of a leaf. Return the root, and the lanes now known to share it."""
    joined = 0
    while hits:
        lane = first_lane(hits)
        tag = int64(atomic_read(tags, lane))
        joined |= equal(tags, tag) | 1 << lane
        root, hits = unite(parents, root, tag), hits & ~joined
    assign(tags, joined, root)
    return root, joined


@kernel
def number_sets(parents: Indices) -> None:
    """Replace each parent by the number of its set. Sets are numbered in the order of their first rows."""
    count = 0
    for row in range(len(parents)):
        if parents[row] == row:
            parents[row], count = count, count + 1
        elif parents[row] >= 0:
            parents[row] = parents[parents[row]]
