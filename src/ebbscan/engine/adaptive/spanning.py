"""The cheapest tree that spans the neighbour graph, by Boruvka's rounds on the graph's own arrays.

Edges are ranked by cost, then length, then position, so the tree does not depend on the threads.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints, Singles
from ..crew import Crew
from ..jit import inline, kernel
from ..loops import claimed, lanes_of
from ..machine import atomic_read, atomic_replace, int64
from ..sets import find, number_sets, unite
from .graph import Edges, Graph
from .islands import shortest_links

NO_EDGE = -1
RANK_BITS = 5  # an edge is named by its site and its rank among that site's neighbours


class Costs(NamedTuple):
    """An edge costs the higher floor of its ends, or more if it is long.

    With `radii`, that floor is multiplied by the length over the smaller radius, where this exceeds 1.
    With none, the cost is at least the length: the mutual reachability of DBSCAN.
    """

    floors: Singles
    radii: Singles


class _Round(NamedTuple):
    parts: Indices  # by site: the number of its part of the forest
    open_edges: Indices  # by site: a bit for each edge that may still lead to another part
    choices: Ints  # by part: its cheapest edge so far
    ceilings: Floats  # by part: the cost of some edge on offer; threads may overwrite each other's


def spanning_tree(points: Floats, norm: int, graph: Graph, k: int, costs: Costs, crew: Crew) -> tuple[Edges, Floats]:
    """Span each site's first `k` edges, and the shortest links between their islands. Cheapest edge first."""
    forest, islands = _spanning_forest(graph, k, costs, crew)
    edges = Edges(*map(np.concatenate, zip(forest, *shortest_links(points, norm, islands, crew), strict=True)))
    prices = np.empty(len(edges.tails))
    _price(edges, costs, prices)
    # Positive floats sort as their bits do. The position takes the place of the length's last bits.
    position_bits = len(prices).bit_length()
    keys = prices.astype(np.float32).view(np.int32).astype(np.int64) << 32 | edges.lengths.view(np.uint32) << 1
    keys = keys >> position_bits << position_bits | np.arange(len(prices))
    keys.sort()
    order = keys & (1 << position_bits) - 1
    return Edges._make(column.take(order) for column in edges), prices.take(order)


def components(count: int, tails: Indices, heads: Indices) -> Indices:
    """Number the groups that these edges make of `count` items, in the order of their first items."""
    parents = np.arange(count, dtype=np.int32)
    _unite_all(parents, tails, heads)
    number_sets(parents)
    return parents


def _spanning_forest(graph: Graph, k: int, costs: Costs, crew: Crew) -> tuple[Edges, Indices]:
    sites = count = len(graph.near)
    parts, open_edges = np.arange(sites, dtype=np.int32), np.full(sites, (1 << k) - 1, np.int32)
    chosen, found, choose = np.empty(sites, np.int64), 0, _choose_plain_edges
    while count > 1:
        state = _Round(parts, open_edges, np.full(count, NO_EDGE), np.full(count, np.inf))
        crew.run("Linking", choose, sites, graph, costs, state)
        merged = np.arange(count, dtype=np.int32)
        added = _merge(graph, state, merged, chosen[found:])
        if not added and choose is _choose:
            break
        choose = _choose
        number_sets(merged)
        parts, found, count = merged.take(parts), found + added, count - added
    tails = chosen[:found] >> RANK_BITS
    cells = tails * graph.near.shape[1] + (chosen[:found] & (1 << RANK_BITS) - 1)
    return Edges(tails.astype(np.int32), graph.near.take(cells), graph.lengths.take(cells)), parts


@inline
def _cost(costs: Costs, tail: int, head: int, length: float) -> float:
    one, other = np.uint32(tail), np.uint32(head)
    floor, stretched = np.float64(max(costs.floors[one], costs.floors[other])), np.float64(length)
    if len(costs.radii):
        stretched *= floor / min(costs.radii[one], costs.radii[other])
    return stretched if stretched > floor else floor


@inline
def _unpack(graph: Graph, edge: int) -> tuple[int, int, float]:
    site, rank = edge >> RANK_BITS, edge & (1 << RANK_BITS) - 1
    return site, int64(graph.near[site, rank]), graph.lengths[site, rank]


@inline
def _offer(graph: Graph, costs: Costs, state: _Round, part: int, edge: int, cost: float) -> None:
    length = _unpack(graph, edge)[2]
    while True:
        rival = atomic_read(state.choices, part)
        if rival != NO_EDGE:
            tail, head, rival_length = _unpack(graph, rival)
            rival_cost = _cost(costs, tail, head, rival_length)
            is_shorter = length < rival_length or (length == rival_length and edge < rival)
            if cost > rival_cost or (cost == rival_cost and not is_shorter):
                return
        if atomic_replace(state.choices, part, rival, edge):
            state.ceilings[part] = cost
            return


@kernel
def _choose_plain_edges(ticket: Ints, graph: Graph, costs: Costs, state: _Round) -> None:
    """A quick first round. No edge costs less than its site's floor, so the shortest that costs just that is best."""
    for site in claimed(ticket):
        for rank in lanes_of(int64(state.open_edges[site])):
            if _cost(costs, site, int64(graph.near[site, rank]), graph.lengths[site, rank]) <= costs.floors[site]:
                state.choices[site] = site << RANK_BITS | rank
                break


@kernel
def _choose(ticket: Ints, graph: Graph, costs: Costs, state: _Round) -> None:
    """Offer every edge between two parts to both."""
    for site in claimed(ticket):
        if not state.open_edges[site]:
            continue
        part, near, still_open, best, lowest = state.parts[site], graph.near[site], 0, 0, np.inf
        for rank in range(len(near)):
            still_open |= int64(state.parts[np.uint32(near[rank])] != part) << rank
        still_open &= state.open_edges[site]
        state.open_edges[site] = still_open
        for rank in lanes_of(still_open):
            head = int64(np.uint32(near[rank]))
            cost, other = _cost(costs, site, head, graph.lengths[site, rank]), int64(np.uint32(state.parts[head]))
            if cost < lowest:
                best, lowest = rank, cost
            if cost <= state.ceilings[other]:
                _offer(graph, costs, state, other, site << RANK_BITS | rank, cost)
        if still_open and lowest <= state.ceilings[part]:
            _offer(graph, costs, state, int64(part), site << RANK_BITS | best, lowest)


@kernel
def _merge(graph: Graph, state: _Round, merged: Indices, chosen: Ints) -> int:
    count = 0
    for edge in state.choices:
        if edge != NO_EDGE:
            tail, head, _length = _unpack(graph, edge)
            one, other = find(merged, state.parts[tail]), find(merged, state.parts[head])
            if one != other:
                unite(merged, one, other)
                chosen[count], count = edge, count + 1
    return count


@kernel
def _price(edges: Edges, costs: Costs, prices: Floats) -> None:
    for at in range(len(prices)):
        prices[at] = _cost(costs, int64(edges.tails[at]), int64(edges.heads[at]), edges.lengths[at])


@kernel
def _unite_all(parents: Indices, tails: Indices, heads: Indices) -> None:
    for at in range(len(tails)):
        unite(parents, int64(tails[at]), int64(heads[at]))
