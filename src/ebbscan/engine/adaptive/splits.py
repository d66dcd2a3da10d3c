"""Measures every split of the density tree in standard errors, and cuts where the measures have their widest gap."""

import math
import sys
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices
from ..jit import kernel
from ..sets import find
from .density import Density
from .graph import Edges
from .spanning import components

STANDS_CLEAR = 1.8  # times the next split
DOMINANT = 0.9  # of the sites, or of the variance
SHAPE_SAMPLE = 500
PROBES, SHORTEST_STRETCH = 16, 20  # where a curve is looked for, and in how many sites at least


class Smallest(NamedTuple):
    """What a group needs to be a cluster of its own."""

    sites: int
    rows: float


def split_tree(
    points: Floats, copies: Floats, tree: Edges, levels: Floats, density: Density, smallest: Smallest
) -> Indices:
    """Number the branches that the sites fall into. The tree's edges come by falling level of log density."""
    count, contrasts = len(points), np.empty(len(levels))
    totals = np.column_stack([np.ones(count), copies, density.logs])
    _contrast(tree, levels, smallest, np.arange(count, dtype=np.int32), totals, contrasts)
    contrasts *= math.sqrt(density.k)
    is_faint = contrasts <= 1
    pieces = components(count, tree.tails[is_faint], tree.heads[is_faint])
    splits = np.flatnonzero(~is_faint)
    splits = splits[np.argsort(contrasts[splits], kind="stable")]
    tails, heads, contrasts = pieces[tree.tails[splits]], pieces[tree.heads[splits]], contrasts[splits]
    shares, sure = np.bincount(pieces) / count, _sure_contrast(points, density.dimension, contrasts)
    kept = _widest_gap(tails, heads, contrasts, shares, sure, np.arange(len(shares), dtype=np.int32))
    return components(len(shares), tails[:kept], heads[:kept]).take(pieces)


def _sure_contrast(points: Floats, dimension: float, contrasts: Floats) -> float:
    """About the highest contrast that data without clusters reach. Chance gaps cut thin shapes more easily."""
    chance = max(2, math.log(len(points)) / 4.5)
    sample = points[:: len(points) // SHAPE_SAMPLE + 1]
    if _are_straight(sample[None])[0]:
        return chance * max(2, dimension)
    if _is_curve(sample):
        dimension = 1
    # The lesser splits show what chance does to this very shape.
    if len(contrasts) > 3 and contrasts[-1] >= max(chance, STANDS_CLEAR * contrasts[-2]):
        return min(float(contrasts[-1]), chance * max(1, 2 / dimension))
    return chance * max(1, 2 / dimension)


def _is_curve(sample: Floats) -> bool:
    """Whether most stretches are straight. Among near neighbours a ring with some width looks like a plane."""
    size = min(len(sample), max(SHORTEST_STRETCH, len(sample) // 8))
    gaps = [np.einsum("ij,ij->i", *[sample - probe] * 2) for probe in sample[:: len(sample) // PROBES + 1]]
    stretches = sample[np.argpartition(gaps, size - 1)[:, :size]]
    return bool(_are_straight(stretches).mean() > 0.5)


def _are_straight(groups: Floats) -> Flags:
    """For each group of points, whether its first principal axis holds nearly all the variance."""
    groups = groups - groups.mean(axis=1, keepdims=True)
    squares = np.einsum("gij,gij->gi", groups, groups)
    axes = groups[np.arange(len(groups)), squares.argmax(axis=1)]
    for _ in range(4):  # power iteration is quick to converge when the answer is yes
        axes = axes / np.maximum(np.abs(axes).max(axis=1, keepdims=True), sys.float_info.min)
        along = np.einsum("gij,gj->gi", groups, axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1))
        axes = np.einsum("gij,gi->gj", groups, along)
    return np.square(along).sum(axis=1) > DOMINANT * squares.sum(axis=1)


@kernel
def _contrast(
    tree: Edges, levels: Floats, smallest: Smallest, parents: Indices, totals: Floats, contrasts: Floats
) -> None:
    """How far the weaker side's mean stands above each edge. A side's peak would grow with its size by chance.

    `totals` holds each set's sites, rows and sum of log densities.
    """
    for at in range(len(levels)):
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
def _widest_gap(
    tails: Indices, heads: Indices, contrasts: Floats, shares: Floats, sure: float, parents: Indices
) -> int:
    """How many of the splits, which come weakest first, to leave uncut.

    A cut scores the ratio of contrasts across it times the entropy of its clusters, so no remote speck decides.
    """
    entropy, largest, best, kept, previous = 0.0, 0.0, -1.0, 0, 1.0
    for share in shares:
        entropy, largest = entropy - share * math.log(share), max(largest, share)
    for at in range(len(contrasts)):
        if previous < sure <= contrasts[at] and largest > DOMINANT:
            best = -1.0  # the sure cuts only trim one cluster, which is no reason to believe the others
        score = math.log(contrasts[at] / previous) * entropy
        if score > best:
            best, kept = score, at
        one, other, previous = find(parents, tails[at]), find(parents, heads[at]), contrasts[at]
        both = shares[one] + shares[other]
        entropy += shares[one] * math.log(shares[one] / both) + shares[other] * math.log(shares[other] / both)
        parents[one], shares[other], largest = other, both, max(largest, both)
    return kept if previous >= sure else len(contrasts)
