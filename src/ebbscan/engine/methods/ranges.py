"""Lists the rows within a fixed radius of query rows, in a table that may grow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, Radius, near_box, near_row
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES
from ..loops import claimed, lanes_of
from ..machine import int64, popcount, scratch
from ..order import spatial_order
from ..tree import Tree, boxes_in, build_tree, place_of, root_of
from ..walk import STACK
from ..wide.cells import cell_order
from ..wide.screen import Centre, Screen, build_screen, centre_of, is_wide
from ..wide.shelves import Shelves, build_shelves
from ..wide.sweep import Batch, neighbours, prune_shelf, screen_leaf, shelves_to_sweep, sweep
from .indexed import rows_at

PAIRS_AT_ONCE = 1 << 22


class Lists(NamedTuple):
    """The neighbours of `queries[i]` are `rows[starts[i] : starts[i + 1]]`."""

    queries: Ints
    starts: Ints
    rows: Indices


class _Output(NamedTuple):
    cursors: Ints  # by query
    rows: Indices  # empty if neighbours are only counted
    first_row: int


class _Part(NamedTuple):
    start: int
    stop: int
    layout: Tree | tuple[Shelves, Centre]
    sizes: Ints  # the rows under each node of a tree

    @classmethod
    def of(cls, start: int, stop: int, layout: Tree | tuple[Shelves, Centre]) -> "_Part":
        sizes = np.zeros(len(layout.filled) if isinstance(layout, Tree) else 0, np.int64)
        if isinstance(layout, Tree):
            _count_rows(layout, sizes)
        return cls(start, stop, layout, sizes)


class RangeIndex:
    """Indexes of runs of rows, each over twice the size of the next, so a row is indexed a logarithmic number of times.

    Every call takes all the rows so far, which must begin with those of the calls before.
    """

    def __init__(self, radius: Radius) -> None:
        self.radius, self.parts = radius, tuple[_Part, ...]()

    def adopt(self, tree: Tree | None, rows: int) -> None:
        """Start from a tree of the first rows, if there is one."""
        self.parts = () if tree is None else (_Part.of(0, rows, tree),)

    def count(self, points: Floats, queries: Floats, crew: Crew) -> Ints:
        """How many rows are within the radius of each query."""
        order, counts = _near_together(queries, crew), np.zeros(len(queries), np.int64)
        counts[order] = self._scan(points, rows_at(queries, order), counts.copy(), np.empty(0, np.int32), crew)
        return counts

    def lists(self, points: Floats, queries: Floats, fewest: int, crew: Crew) -> Iterator[Lists]:
        """The neighbours of each query that has at least `fewest`, a bounded number at a time."""
        order = _near_together(queries, crew)
        counts = self._scan(points, rows_at(queries, order), np.zeros_like(order), np.empty(0, np.int32), crew)
        order, bounds = order[counts >= fewest], np.r_[0, np.cumsum(counts[counts >= fewest])]
        first = 0
        while first < len(order):
            stop = max(first + 1, int(np.searchsorted(bounds, bounds[first] + PAIRS_AT_ONCE, "right")) - 1)
            starts = bounds[first : stop + 1] - bounds[first]
            found = Lists(order[first:stop], starts, np.empty(starts[-1], np.int32))
            self._scan(points, rows_at(queries, found.queries), starts[:-1].copy(), found.rows, crew)
            yield found
            first = stop

    def _scan(self, points: Floats, queries: Floats, cursors: Ints, rows: Indices, crew: Crew) -> Ints:
        for start, _, index, sizes in self._covering(points, crew) if len(queries) else ():
            output = _Output(cursors, rows, start)
            if isinstance(index, Tree):
                args = index, sizes, self.radius, queries, output
                crew.run("Searching", _scan_tree, len(queries), *args, workspace=lambda: lone_row(queries.shape[1]))
            else:
                query = build_screen(queries, index[1], self.radius.limit, crew)
                sweep(crew, "Searching", _scan_shelves, np.arange(len(queries)), index[0], query, output)
        return cursors

    def _covering(self, points: Floats, crew: Crew) -> tuple[_Part, ...]:
        parts = self.parts
        start = parts[-1].stop if parts else 0
        if start < len(points):
            while parts and parts[-1].stop - parts[-1].start <= 2 * (len(points) - start):
                parts, start = parts[:-1], parts[-1].start
            self.parts = parts = (*parts, _Part.of(start, len(points), self._index(points[start:], crew)))
        return parts

    def _index(self, points: Floats, crew: Crew) -> Tree | tuple[Shelves, Centre]:
        if not is_wide(points, EUCLIDEAN):
            return build_tree(points, crew)
        centre = centre_of(points)
        screen = build_screen(points, centre, self.radius.limit, crew)
        return build_shelves(screen, *cell_order(screen, crew), crew)[0], centre


def lone_row(columns: int) -> Floats:
    """A block in whose first lane a kernel can put one row, to test it against a node."""
    return np.zeros((columns, LANES))


def _near_together(queries: Floats, crew: Crew) -> Ints:
    """An order in which one query finds in the cache what the last one read."""
    if len(queries) <= LANES or is_wide(queries, EUCLIDEAN):
        return np.arange(len(queries))
    return spatial_order(queries, crew)[0].astype(np.int64)


@inline
def _record(output: _Output, query: int, members: Indices, hits: int) -> None:
    cursor = output.cursors[query]
    output.cursors[query] = cursor + popcount(hits)
    for lane in lanes_of(hits if len(output.rows) else 0):
        output.rows[cursor] = output.first_row + members[lane]
        cursor += 1


@kernel
def _count_rows(tree: Tree, sizes: Ints) -> None:
    for node in range(len(sizes) - 1):  # a node comes after its members
        if node < len(tree.blocks):
            sizes[node] = popcount(tree.filled[node])
        sizes[place_of(tree, node)[0]] += sizes[node]


@kernel
def _scan_tree(
    ticket: Ints, tree: Tree, sizes: Ints, radius: Radius, queries: Floats, output: _Output, block: Floats
) -> None:
    stack, first = scratch(STACK, np.int64), int64(0)
    for query in claimed(ticket):
        for axis in range(len(block)):
            block[axis, 0] = queries[query, axis]
        stack[0], top = root_of(tree), 1
        while top:
            top, node = top - 1, stack[top - 1]
            if node < len(tree.blocks):
                hits = tree.filled[node] & near_row(radius, tree.blocks[node], block, first)
                _record(output, query, tree.members[node], hits)
                continue
            lows, highs = boxes_in(tree, node)
            lanes = tree.filled[node] & near_box(radius, lows, highs, block, block, first)
            if not len(output.rows):
                for lane in lanes_of(lanes & near_box(radius, highs, lows, block, block, first)):  # wholly near
                    output.cursors[query] += sizes[tree.members[node, lane]]
                    lanes ^= 1 << lane
            for lane in lanes_of(lanes):
                stack[top], top = tree.members[node, lane], top + 1


@kernel
def _scan_shelves(
    ticket: Ints, queries: Ints, size: int, shelves: Shelves, query: Screen, output: _Output, batch: Batch
) -> None:
    for item in claimed(ticket):
        rows, shelf = queries[item * size : (item + 1) * size], int64(0)
        while shelf < shelves_to_sweep(ticket, len(shelves.axes)):
            batch.wanted[: len(rows)] = shelves.filled[len(shelves.blocks) + shelf]
            for lane in lanes_of(prune_shelf(shelves, shelf, query, rows, batch)):
                leaf = shelf << 5 | lane
                for at in range(screen_leaf(shelves, leaf, query, rows, batch)):
                    if batch.possible[at]:
                        hits = neighbours(shelves, leaf, ALL_LANES, query, batch, at)
                        _record(output, batch.rows[at], shelves.members[leaf], hits)
            shelf += 1
