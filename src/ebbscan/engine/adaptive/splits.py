"""Measures every split of the density tree in standard errors, and cuts where the measures have their widest gap."""

import math

import numpy as np

from ..arrays import Floats, Indices
from ..jit import kernel
from ..sets import find
from .density import Density
from .graph import Edges
from .spanning import components


def split_tree(
    points: Floats, tree: Edges, levels: Floats, density: Density, sizes: Floats, smallest: float
) -> Indices:
    """Number the clusters of the sites. The tree's edges come by falling level of log density."""
    count, contrasts = len(points), np.empty(len(levels))
    parents = np.arange(count, dtype=np.int32)
    _contrast(tree, levels, smallest, parents, sizes.copy(), density.logs * sizes, contrasts)
    contrasts *= math.sqrt(density.k)
    is_faint = contrasts <= 1
    pieces = components(count, tree.tails[is_faint], tree.heads[is_faint])
    splits = np.flatnonzero(~is_faint)
    splits = splits[np.argsort(contrasts[splits], kind="stable")]
    tails, heads, shares = pieces[tree.tails[splits]], pieces[tree.heads[splits]], np.bincount(pieces) / count
    sure = max(2, math.log(count) / 4.5) * (2 if _is_thin(points) else max(1, 2 / density.dimension))
    kept = _widest_gap(tails, heads, contrasts[splits], shares, sure, np.arange(len(shares), dtype=np.int32))
    return components(len(shares), tails[:kept], heads[:kept]).take(pieces)


def _is_thin(points: Floats) -> bool:
    sample = points[:: len(points) // 1000 + 1]
    axes = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False) ** 2
    return bool(axes[0] > 0.9 * axes.sum())


@kernel
def _contrast(
    tree: Edges, levels: Floats, smallest: float, parents: Indices, sizes: Floats, sums: Floats, contrasts: Floats
) -> None:
    for at in range(len(levels)):
        one, other = find(parents, tree.tails[at]), find(parents, tree.heads[at])
        if sizes[one] > sizes[other]:
            one, other = other, one
        lower = min(sums[one] / sizes[one], sums[other] / sizes[other])
        contrasts[at] = lower - levels[at] if sizes[one] >= smallest else 0.0
        parents[one] = other
        sizes[other] += sizes[one]
        sums[other] += sums[one]


@kernel
def _widest_gap(
    tails: Indices, heads: Indices, contrasts: Floats, shares: Floats, sure: float, parents: Indices
) -> int:
    entropy, largest, best, kept, previous = 0.0, 0.0, -1.0, 0, 1.0
    for share in shares:
        entropy, largest = entropy - share * math.log(share), max(largest, share)
    for at in range(len(contrasts)):
        if previous < sure <= contrasts[at] and largest > 0.9:
            best = -1.0
        score = math.log(contrasts[at] / previous) * entropy
        if score > best:
            best, kept = score, at
        one, other, previous = find(parents, tails[at]), find(parents, heads[at]), contrasts[at]
        both = shares[one] + shares[other]
        entropy += shares[one] * math.log(shares[one] / both) + shares[other] * math.log(shares[other] / both)
        parents[one], shares[other], largest = other, both, max(largest, both)
    return kept if previous >= sure else len(contrasts)
