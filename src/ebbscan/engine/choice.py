"""Chooses between the box tree and the path for wide rows. It affects only speed.

What counts is not the columns but how well boxes part the rows: thirty sensors that follow three quantities suit
the tree, and sixteen independent ones do not. So where the table is large enough to matter, samples are tried.
"""

import math

import numpy as np

from .arrays import Floats, frozen
from .crew import Crew
from .distance import EUCLIDEAN, Radius, near_box
from .jit import kernel
from .lanes import below
from .machine import popcount
from .narrow.spacing import spacings
from .tree import Tree, boxes_in, build_tree, place_of
from .wide.screen import is_wide

TRIED_COLUMNS = range(14, 129)
FEWEST_ROWS = 20_000
SMALL_SAMPLE, LARGE_SAMPLE = 1024, 4096
# The tree loses if a larger share of its pairs of leaves is within reach. WIDE_SHARE is divided by the columns.
NARROW_SHARE, WIDE_SHARE = 0.8, 3.0


def suits_tree(points: Floats, norm: int, limit: float | None = None) -> bool:
    """`limit` is the reduced radius of the search. With none, it is a search for nearest neighbours."""
    rows, columns = points.shape
    if norm != EUCLIDEAN or columns not in TRIED_COLUMNS or rows < FEWEST_ROWS:
        return not is_wide(points, norm)
    crew, sample = Crew(0), frozen(points[np.random.default_rng(0).integers(rows, size=LARGE_SAMPLE)])
    trees = build_tree(sample[:SMALL_SAMPLE], crew), build_tree(sample, crew)
    if limit is None:
        limit = float(np.median(spacings(trees[0], SMALL_SAMPLE, norm, 2, crew)))
    small, large = (_share_in_reach(tree, Radius(limit, norm)) for tree in trees)
    # The share falls as leaves get smaller, by about the same factor each time the rows grow as the samples did.
    share = large * min(large / small, 1.0) ** math.log(rows / LARGE_SAMPLE, LARGE_SAMPLE / SMALL_SAMPLE)
    return share < (WIDE_SHARE / columns if is_wide(points, norm) else NARROW_SHARE)


@kernel
def _share_in_reach(tree: Tree, radius: Radius) -> float:
    leaves, pairs = len(tree.blocks), 0
    for leaf in range(leaves):
        parent, lane = place_of(tree, leaf)
        low, high = boxes_in(tree, parent)
        for branch in range(leaves, len(tree.members) - 1):
            lows, highs = boxes_in(tree, branch)
            its_leaves = tree.filled[branch] & below(tree.members[branch], leaves)
            pairs += popcount(its_leaves & near_box(radius, lows, highs, low, high, lane))
    return pairs / leaves**2
