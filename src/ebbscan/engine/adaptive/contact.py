"""How cleanly the two sides of each split keep apart where they face each other.

The tree judges a split by its one best edge. A gap that opens by chance is short, and close pairs still cross it.
Between two spirals, many sites see the other side and none is close to it.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..crew import Crew
from ..jit import inline, kernel
from ..loops import claimed
from ..machine import int64
from .density import Density
from .graph import Graph

STEADYING = 8  # added to both counts, so that a few edges cannot decide


class Splits(NamedTuple):
    """Edges of the density tree, between the pieces that are left when all of them are cut."""

    tails: Indices
    heads: Indices
    contrasts: Floats


class _History(NamedTuple):
    """The pieces, joined along the splits in order. Paths are not shortened, so they tell which split joined what."""

    parents: Indices
    joined_at: Indices


def cleanness(pieces: Indices, splits: Splits, graph: Graph, density: Density, crew: Crew) -> Floats:
    """For each split, a weight that rises with the sites that face the other side, and falls with close pairs across.

    It falls faster than it rises, so that a narrow neck counts for more than a broad border of the same kind.
    The splits come weakest first, and each one's sides are what the weaker ones have joined.
    """
    count = len(splits.tails)
    if count == 0:
        return np.empty(0)
    history = _History(np.arange(count + 1, dtype=np.int32), np.full(count + 1, count, np.int32))
    _join(splits, history, np.ones(count + 1, np.int32))
    tallies = np.zeros((crew.size, count, 2), np.int64)  # one for each thread
    crew.run("Weighing splits", _tally, len(pieces), pieces, history, graph, density, workspace=iter(tallies).__next__)
    facing, crossing = tallies.sum(axis=0).T + STEADYING
    return np.cbrt(facing) / np.sqrt(crossing)


@kernel
def _join(splits: Splits, history: _History, sizes: Indices) -> None:
    for split in range(len(splits.tails)):
        small, large = _root(history, splits.tails[split]), _root(history, splits.heads[split])
        if sizes[small] > sizes[large]:
            small, large = large, small
        history.parents[small], history.joined_at[small] = large, split
        sizes[large] += sizes[small]


@inline
def _root(history: _History, piece: int) -> int:
    while history.parents[piece] != piece:
        piece = history.parents[piece]
    return piece


@inline
def _split_between(history: _History, one: int, other: int) -> int:
    split = 0
    while one != other:
        if history.joined_at[one] > history.joined_at[other]:
            one, other = other, one
        split, one = int64(history.joined_at[one]), history.parents[one]
    return split


@kernel
def _tally(ticket: Ints, pieces: Indices, history: _History, graph: Graph, density: Density, counts: Ints) -> None:
    """A site faces the split that its nearest neighbour in another piece lies across."""
    for site in claimed(ticket):
        near, own, is_first = graph.near[site], pieces[site], True
        for rank in range(density.k):
            other = np.uint32(near[rank])
            if pieces[other] != own:
                split = _split_between(history, own, pieces[other])
                counts[split, 0] += is_first
                counts[split, 1] += graph.lengths[site, rank] < min(density.radii[site], density.radii[other])
                is_first = False
