"""The shortest links that join the islands of a neighbour graph, found exactly by Boruvka's rounds.

The sites of an island share one bound, the shortest link that any has found, so most give up at once.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..choice import suits_tree
from ..crew import Crew
from ..distance import Radius, box_distances, row_distances
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES, at_most, equal
from ..loops import claimed, lanes_of
from ..machine import first_lane, int64, scratch
from ..sets import MIXED, find, number_sets, unite
from ..tree import Tree, boxes_in, build_tree, place_of
from ..walk import STACK, members_near_rows, pop, push, push_ancestors, push_members
from ..wide.cells import cell_order
from ..wide.screen import build_screen, centre_of
from ..wide.shelves import Shelves, build_shelves
from ..wide.sweep import Batch, exact_distance, prune_shelf, screen_leaf, shelves_to_sweep, sweep
from .graph import Edges, length_of


class _Search(NamedTuple):
    islands: Indices  # by site
    bounds: Floats  # by island: the reduced length of some link from it; negative if it sits this round out
    gaps: Floats  # by site: the reduced length of its best link
    targets: Indices  # by site: where that leads


def shortest_links(points: Floats, norm: int, islands: Indices, crew: Crew) -> Iterator[Edges]:
    """Yield, round by round, the edges of the minimum spanning tree of the islands, which are numbered from 0."""
    count = int(islands.max()) + 1
    if count == 1:
        return
    look = _narrow_searcher(points, norm, crew) if suits_tree(points, norm) else _wide_searcher(points, crew)
    while count > 1:
        search = _Search(islands, np.full(count, np.inf), np.full(len(points), np.inf), np.zeros_like(islands))
        search.bounds[np.bincount(islands).argmax()] = -1.0  # the others will find the largest
        look(search)
        merged = np.arange(count, dtype=np.int32)
        links = Edges(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.float32))
        added = _link(search, norm, np.full(count, -1), merged, links)
        yield Edges(links.tails[:added], links.heads[:added], links.lengths[:added])
        number_sets(merged)
        islands, count = merged.take(islands), count - added


@inline
def _record(search: _Search, site: int, target: int, gap: float) -> None:
    if gap < search.gaps[site] or (gap == search.gaps[site] and target < search.targets[site]):
        search.gaps[site], search.targets[site] = gap, target
        if gap < search.bounds[search.islands[site]]:  # a race can only leave the bound looser than it might be
            search.bounds[search.islands[site]] = gap


@kernel
def _link(search: _Search, norm: int, ports: Ints, merged: Indices, links: Edges) -> int:
    for site in range(len(search.gaps)):
        port = ports[search.islands[site]]
        if search.gaps[site] < (np.inf if port < 0 else search.gaps[port]):
            ports[search.islands[site]] = site
    count = 0
    for port in ports:
        if port >= 0:
            one, other = find(merged, search.islands[port]), find(merged, search.islands[search.targets[port]])
            if one != other:
                unite(merged, one, other)
                links.tails[count], links.heads[count] = port, search.targets[port]
                links.lengths[count], count = length_of(search.gaps[port], norm), count + 1
    return count


def _narrow_searcher(points: Floats, norm: int, crew: Crew) -> Callable[[_Search], None]:
    tree = build_tree(points, crew)
    tags, leaves = np.empty_like(tree.members), _scattered(len(tree.blocks))

    def look(search: _Search) -> None:
        _tag(tree, search.islands, tags)
        crew.run("Joining islands", _walk, len(leaves), leaves, tree, tags, norm, search)

    return look


def _scattered(leaves: int) -> Ints:
    """In spatial order each leaf would be a little nearer than the last, and no bound would ever prune.

    So a few scattered leaves go first, and then ever more. Each such wave is in spatial order, for the cache's sake.
    """
    hashes = np.arange(leaves, dtype=np.uint32) * np.uint32(0x9E3779B9)
    return np.argsort(np.frexp(hashes)[1], kind="stable")


@kernel
def _tag(tree: Tree, islands: Indices, tags: Indices) -> None:
    """Give each lane the one island of the sites in it, or MIXED."""
    for node in range(len(tree.members) - 1):
        if node < len(tree.blocks):
            for lane in lanes_of(tree.filled[node]):
                tags[node, lane] = islands[tree.members[node, lane]]
        parent, place = place_of(tree, node)
        tags[parent, place] = MIXED if tree.filled[node] & ~equal(tags[node], tags[node, 0]) else tags[node, 0]


@kernel
def _walk(ticket: Ints, leaves: Ints, tree: Tree, tags: Indices, norm: int, search: _Search) -> None:
    for item in claimed(ticket):
        leaf = leaves[item]
        rest = tree.filled[leaf]
        while rest:
            island = int64(tags[leaf, first_lane(rest)])
            rows = rest & equal(tags[leaf], island)
            rest ^= rows
            if search.bounds[island] >= 0:
                _walk_from(tree, tags, norm, search, leaf, rows, island)


@inline
def _walk_from(tree: Tree, tags: Indices, norm: int, search: _Search, leaf: int, rows: int, island: int) -> None:
    gaps, stack, block = scratch(LANES, np.float64), scratch(STACK, np.int64), tree.blocks[leaf]
    top = push(stack, push_ancestors(stack, tree, leaf, rows, False), leaf, rows, ALL_LANES)
    while top:
        top, node, rows, lanes = pop(stack, top)
        lanes &= tree.filled[node] & ~equal(tags[node], island)
        if not lanes:
            continue
        parent, place = place_of(tree, node)
        lows, highs = boxes_in(tree, parent)
        box_distances(norm, block, block, lows, highs, place, gaps)
        rows &= at_most(gaps, search.bounds[island])
        if node < len(tree.blocks):
            for lane in lanes_of(rows):
                row_distances(norm, tree.blocks[node], block, lane, gaps)
                for hit in lanes_of(lanes & at_most(gaps, search.bounds[island])):
                    _record(search, int64(tree.members[leaf, lane]), int64(tree.members[node, hit]), gaps[hit])
        elif rows:
            lanes &= members_near_rows(Radius(search.bounds[island], norm), tree, node, tree, leaf, rows)
            top = push_members(stack, top, tree, node, rows, lanes)


def _wide_searcher(points: Floats, crew: Crew) -> Callable[[_Search], None]:
    screen = build_screen(points, centre_of(points), 1.0, crew)
    order, cells = cell_order(screen, crew)

    def look(search: _Search) -> None:
        by_island = np.argsort(search.islands[order], kind="stable")
        sites = order[by_island]
        islands = search.islands[sites].astype(np.int64)
        shelves, _leaves = build_shelves(screen, sites, islands << 32 | cells[by_island] + 1, crew)
        tags = np.resize(search.islands[shelves.members[:, 0]], (len(shelves.axes), LANES))
        sweep(crew, "Joining islands", _sweep, sites[search.bounds[islands] >= 0], shelves, tags, search)

    return look


@kernel
def _sweep(
    ticket: Ints, order: Ints, size: int, shelves: Shelves, tags: Indices, search: _Search, batch: Batch
) -> None:
    """No leaf mixes islands, and `tags` has the island of each. The screen's unit is 1."""
    for item in claimed(ticket):
        sites, shelf = order[item * size : (item + 1) * size], 0
        while shelf < shelves_to_sweep(ticket, len(shelves.axes)):
            for slot in range(len(sites)):
                island = search.islands[sites[slot]]
                batch.wanted[slot] = shelves.filled[len(shelves.blocks) + shelf] & ~equal(tags[shelf], island)
                batch.reach[slot] = search.bounds[island]
            for lane in lanes_of(prune_shelf(shelves, shelf, shelves.screen, sites, batch)):
                _sweep_leaf(shelves, shelf << 5 | lane, sites, search, batch)
            shelf += 1


@inline
def _sweep_leaf(shelves: Shelves, leaf: int, sites: Ints, search: _Search, batch: Batch) -> None:
    for at in range(screen_leaf(shelves, leaf, shelves.screen, sites, batch)):
        site = batch.rows[at]
        for hit in lanes_of(batch.possible[at] & shelves.filled[leaf]):
            gap = exact_distance(shelves, leaf, hit, shelves.screen, site)
            _record(search, site, int64(shelves.members[leaf, hit]), gap)
        batch.reach[batch.slots[at]] = search.bounds[search.islands[site]]
