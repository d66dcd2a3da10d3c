"""Measures every split of the density tree in standard errors, and cuts where the measures have their widest gap."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..crew import Crew
from ..grouping import rows_by_label
from ..jit import kernel
from ..machine import int64, prefetch
from ..sets import find
from .axes import straightness
from .chance import sure_contrast
from .contact import Splits, cleanness
from .density import Density
from .graph import Edges, Graph
from .spanning import components

NEGLIGIBLE = 0.45  # of the sure contrast: gaps below this mean nothing
DOMINANT = 0.9  # of the sites
ROUND = 0.5  # the straightness of a disc
CURVE = 1.5  # dimensions
LOOK_AHEAD = 12
STRAY = 4  # times the radius of the farthest neighbour


class Smallest(NamedTuple):
    """What a group needs to be a cluster of its own."""

    sites: int
    rows: float


def find_splits(
    copies: Floats, tree: Edges, levels: Floats, density: Density, smallest: Smallest
) -> tuple[Indices, Splits]:
    """Each site's piece, and the splits of over one standard error. The edges come by falling level of log density."""
    count, contrasts = len(copies), np.empty(len(levels))
    totals = np.column_stack([np.ones(count), copies, density.logs])
    _contrast(tree, levels, smallest, np.arange(count, dtype=np.int32), totals, contrasts)
    contrasts *= math.sqrt(density.k)
    is_faint = contrasts <= 1
    pieces = components(count, tree.tails[is_faint], tree.heads[is_faint])
    edges = np.flatnonzero(~is_faint)
    return pieces, _weakest_first(Splits(pieces[tree.tails[edges]], pieces[tree.heads[edges]], contrasts[edges]))


def choose_branches(
    points: Floats, pieces: Indices, splits: Splits, graph: Graph, density: Density, crew: Crew
) -> Indices:
    """Number the branches that the sites fall into once the strongest splits are cut."""
    # One remote site would make any shape look like a line.
    sites = np.flatnonzero(density.radii < STRAY * density.radii.take(graph.near[:, density.k - 1]))
    weights = cleanness(pieces, splits, graph, density, crew) / _thinness(points, sites, pieces, splits, crew)
    weights *= _step(pieces, splits, density)
    splits, shares = _weakest_first(splits._replace(contrasts=splits.contrasts * weights)), np.bincount(pieces)
    sure, parents = sure_contrast(points, sites, density, crew), np.arange(len(shares), dtype=np.int32)
    kept = _widest_gap(splits, shares / len(pieces), sure, parents)
    return components(len(shares), splits.tails[:kept], splits.heads[:kept]).take(pieces)


def _thinness(points: Floats, sites: Ints, pieces: Indices, splits: Splits, crew: Crew) -> Floats:
    """That of the thinner piece at each split. Chance cuts a band into long pieces, but seldom makes two round ones."""
    order, bounds = rows_by_label(pieces[sites], len(splits.tails) + 1)
    shares = np.maximum(straightness(points, sites[order], bounds, crew), ROUND)
    return np.maximum(shares[splits.tails], shares[splits.heads])


def _step(pieces: Indices, splits: Splits, density: Density) -> Floats:
    """A weight from 1 to 2 for a sparse cluster beside a dense one, whose own low density hides the valley.

    It starts where one side's spacing is 1.6 times the other's, and only for sides that fill a neighbourhood.
    """
    if density.dimension < CURVE:  # along a line the tail of any cluster is such a step
        return np.ones(len(splits.tails))
    sizes = np.bincount(pieces)
    levels = np.bincount(pieces, density.logs) / sizes / density.dimension
    height = 2 * np.abs(levels[splits.tails] - levels[splits.heads]) - 1
    bulk = (np.minimum(sizes[splits.tails], sizes[splits.heads]) / density.k - 1) / 2
    return 1 + height.clip(0, 1) * bulk.clip(0, 1)


def _weakest_first(splits: Splits) -> Splits:
    order = np.argsort(splits.contrasts, kind="stable")
    return Splits._make(column[order] for column in splits)


@kernel
def _contrast(
    tree: Edges, levels: Floats, smallest: Smallest, parents: Indices, totals: Floats, contrasts: Floats
) -> None:
    """How far the weaker side's mean stands above each edge. A side's peak would grow with its size by chance.

    `totals` holds each set's sites, rows and sum of log densities.
    """
    for at in range(len(levels)):
        # Edges of one level lie all over the table, so a large one would wait for memory at each.
        ahead = min(at + LOOK_AHEAD, len(levels) - 1)
        for site in (int64(tree.tails[ahead]), int64(tree.heads[ahead])):
            prefetch(parents, site)
            prefetch(totals, 3 * site)
        one, other = find(parents, tree.tails[at]), find(parents, tree.heads[at])
        if totals[one, 0] > totals[other, 0]:
            one, other = other, one
        small, large = totals[one], totals[other]
        has_room = small[0] >= smallest.sites and min(small[1], large[1]) >= smallest.rows
        contrasts[at] = min(small[2] / small[0], large[2] / large[0]) - levels[at] if has_room else 0.0
        parents[one] = other
        for field in range(3):
            large[field] += small[field]


@kernel
def _widest_gap(splits: Splits, shares: Floats, sure: float, parents: Indices) -> int:
    """How many of the splits, which come weakest first, to leave uncut.

    A cut scores the ratio of contrasts across it times the entropy of its clusters, so no remote speck decides.
    Ratios above `sure` count half, or a distant cluster would hide the clear splits between the near ones.
    """
    entropy, largest, best, kept, previous = 0.0, 0.0, -1.0, 0, NEGLIGIBLE * sure
    for share in shares:
        entropy, largest = entropy - share * math.log(share), max(largest, share)
    for at in range(len(splits.contrasts)):
        contrast = max(min(splits.contrasts[at], math.sqrt(splits.contrasts[at] * sure)), previous)
        if previous < sure <= contrast and largest > DOMINANT:
            best = -1.0  # the sure cuts only trim one cluster, which is no reason to believe the others
        score = math.log(contrast / previous) * entropy
        if score > best:
            best, kept = score, at
        one, other, previous = find(parents, splits.tails[at]), find(parents, splits.heads[at]), contrast
        both = shares[one] + shares[other]
        entropy += shares[one] * math.log(shares[one] / both) + shares[other] * math.log(shares[other] / both)
        parents[one], shares[other], largest = other, both, max(largest, both)
    return kept if previous >= sure else len(splits.contrasts)
