"""IDBSCAN's steps: a row's neighbours count only inside its partition, and the regions found there are joined."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from ..arrays import Flags, Floats, Indices, Ints
from ..crew import Crew
from ..dbscan import Predictor
from ..distance import EUCLIDEAN, Radius, near_row, reduced_distance
from ..jit import inline, kernel
from ..kmeans.split import split_tree
from ..lanes import LANES, equal
from ..loops import claimed, lanes_of
from ..machine import popcount, scratch
from ..narrow.cores import join_inside
from ..narrow.links import link_cores, tag_branches
from ..sets import Sets, empty_sets, number_sets
from ..tree import Tree, build_tree
from ..walk import STACK, members_near_rows, pop, push_ancestors, push_members, rows_near_node
from ..wide.screen import is_wide
from .indexed import ball, cluster_indexed, kept_apart, label_sets, rows_at
from .ranges import RangeIndex

PAIRS_PER_QUERY = 8  # listing this many pairs costs about as much as one search


def partition_and_cluster(
    points: Floats, k: int, eps: float, min_samples: int, threshold: float, crew: Crew
) -> tuple[Floats, Ints, tuple[Ints, Flags]]:
    """The centres of split k-means, each row's partition, and what `cluster_partitions` gives for those."""
    tree, radius = build_tree(points, crew), ball(eps)
    centres, owners = split_tree(tree, len(points), k, crew)
    partitions = owners.by_row(tree, len(points), crew)
    if threshold > 0 or is_wide(points, EUCLIDEAN):
        return centres, partitions, cluster_partitions(points, partitions, eps, min_samples, threshold, crew)
    # Any link joins two regions, so the cores can be linked with no regard to partitions, on the same tree.
    leaves, sets = len(tree.blocks), empty_sets(len(points), len(tree.members))
    crew.run("Counting neighbours", _find_cores, leaves, tree, owners.centres, radius, min_samples, sets)
    tag_branches(tree, sets)
    crew.run("Joining clusters", link_cores, leaves, tree, radius, sets)
    number_sets(sets.parents)
    found = label_sets(tree, sets, (tree.filled & ~sets.cores)[:leaves], radius, crew)
    return centres, partitions, (found.labels, found.is_core)


def find_regions(points: Floats, partitions: Ints, eps: float, min_samples: int, crew: Crew) -> tuple[Ints, Flags]:
    """The labels and core flags of a DBSCAN in each partition."""
    return cluster_indexed(kept_apart(points, partitions, eps), ball(eps), min_samples, crew)[:2]


def cluster_partitions(
    points: Floats, partitions: Ints, eps: float, min_samples: int, threshold: float, crew: Crew
) -> tuple[Ints, Flags]:
    """Labels and core flags, for given partitions."""
    labels, is_core = find_regions(points, partitions, eps, min_samples, crew)
    rows, others = np.flatnonzero(is_core), np.flatnonzero(~is_core)
    if len(rows):
        cores = rows_at(points, rows)
        if threshold > 0:
            clusters = _join_regions(cores, partitions[rows], labels[rows], eps, threshold, crew)
        else:
            clusters = cluster_indexed(cores, ball(eps), 1, crew).labels
        labels[rows] = clusters
        labels[others] = Predictor(cores, clusters, eps, "euclidean", "nearest").predict(points[others], crew.size)
    return labels, is_core


def _join_regions(cores: Floats, partitions: Ints, regions: Ints, eps: float, threshold: float, crew: Crew) -> Ints:
    apart = kept_apart(cores, partitions, eps)
    at_home, near = (RangeIndex(ball(eps)).count(points, points, crew) for points in (apart, cores))
    inside = np.bincount(regions, at_home - 1) / 2
    seam = np.flatnonzero(near > at_home)
    links = _count_links(rows_at(cores, seam), regions[seam], near[seam], len(inside), ball(eps), crew)
    between = links.tocoo()
    strong = between.data > threshold * (inside[between.row] + inside[between.col]) / 2
    joins = coo_array((between.data[strong], (between.row[strong], between.col[strong])), links.shape)
    return connected_components(joins, directed=False)[1].astype(np.int64)[regions]


def _count_links(points: Floats, regions: Ints, near: Ints, count: int, radius: Radius, crew: Crew) -> csr_array:
    """The links between each two of `count` regions, on one side of the diagonal or both.

    `near` bounds each row's neighbours. A crowded region's links are counted by whole boxes, and never listed.
    """
    links = csr_array((count, count))
    is_crowded = np.bincount(regions, near, count) > PAIRS_PER_QUERY * len(points)
    for region in np.flatnonzero(is_crowded):
        reached = RangeIndex(radius).count(rows_at(points, np.flatnonzero(regions == region)), points, crew)
        links += csr_array((reached.astype(np.float64), (np.full(len(points), region), regions)), links.shape)
    others = np.flatnonzero(~is_crowded[regions])
    points, regions = rows_at(points, others), regions[others]
    for lists in RangeIndex(radius).lists(points, points, 1, crew):
        pairs = np.repeat(regions[lists.queries], np.diff(lists.starts)), regions[lists.rows]
        links += csr_array((np.ones(len(lists.rows)), pairs), links.shape)
    return links


@kernel
def follow_centres(ticket: Ints, points: Floats, centres: Floats, sizes: Ints, partitions: Ints) -> None:
    """Give each row in turn to its nearest centre, which moves to the mean of its rows. For one thread only."""
    for row in claimed(ticket):
        nearest, least = 0, np.inf
        for centre in range(len(centres)):
            distance = reduced_distance(EUCLIDEAN, points[row], centres[centre])
            if distance < least:
                nearest, least = centre, distance
        partitions[row] = nearest
        sizes[nearest] += 1
        for axis in range(points.shape[1]):
            centres[nearest, axis] += (points[row, axis] - centres[nearest, axis]) / sizes[nearest]


@kernel
def _find_cores(ticket: Ints, tree: Tree, partitions: Indices, radius: Radius, min_samples: int, sets: Sets) -> None:
    """`partitions` is by leaf and lane."""
    reach, missing, stack = scratch(LANES, np.int64), scratch(LANES, np.int64), scratch(STACK, np.int64)
    for leaf in claimed(ticket):
        block, own, short = tree.blocks[leaf], partitions[leaf], 0
        for lane in range(popcount(tree.filled[leaf])):
            reach[lane] = near_row(radius, block, block, lane)
            missing[lane] = min_samples - popcount(reach[lane] & equal(own, own[lane]))
            short |= (missing[lane] > 0) << lane
        if short:
            short = _count_outside(tree, partitions, radius, leaf, short, missing, stack)
        sets.cores[leaf] = tree.filled[leaf] & ~short
        join_inside(tree.members[leaf], sets.cores[leaf], reach, sets.parents, sets.tags[leaf])


@inline
def _count_outside(
    tree: Tree, partitions: Indices, radius: Radius, leaf: int, short: int, missing: Ints, stack: Ints
) -> int:
    """Return the lanes that are still short of neighbours."""
    block, top = tree.blocks[leaf], push_ancestors(stack, tree, leaf, short, False)
    while top and short:
        top, node, rows, lanes = pop(stack, top)
        rows &= short & rows_near_node(radius, block, tree, node)
        if node < len(tree.blocks):
            for lane in lanes_of(rows):
                alike = equal(partitions[node], partitions[leaf, lane])
                missing[lane] -= popcount(near_row(radius, tree.blocks[node], block, lane) & alike)
                short &= ~((missing[lane] <= 0) << lane)
        elif rows:
            lanes &= members_near_rows(radius, tree, node, tree, leaf, rows)
            top = push_members(stack, top, tree, node, rows, lanes)
    return short
