"""The phases of DBSCAN on the box tree, in order."""

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..crew import Crew
from ..distance import Radius
from ..jit import kernel
from ..lanes import LANES, assign, equal
from ..loops import claimed, lanes_of
from ..machine import first_lane, popcount, prefetch
from ..sets import MIXED, Sets, empty_sets, number_sets
from ..tree import Tree, build_tree
from .borders import label_borders
from .cores import find_cores
from .links import link_cores, tag_branches

NO_COUNTS = np.empty((0, LANES))


def connect(
    tree: Tree,
    rows: int,
    radius: Radius,
    min_samples: int,
    weights: Floats | None,
    crew: Crew,
    counts: Floats = NO_COUNTS,
) -> tuple[Sets, Ints]:
    """The numbered sets of core rows, and the fringe as `find_cores` gives it."""
    sets = empty_sets(rows, len(tree.members))
    fringe = find_cores(tree, radius, min_samples, weights, sets, crew, counts)
    tag_branches(tree, sets)
    crew.run("Joining clusters", link_cores, len(tree.blocks), tree, radius, sets)
    number_sets(sets.parents)
    return sets, fringe


def cluster(
    points: Floats, radius: Radius, min_samples: int, weights: Floats | None, nearest: bool, crew: Crew
) -> tuple[Ints, Flags]:
    labels, is_core = np.empty(len(points), np.int64), np.ones(len(points), np.bool_)
    tree = build_tree(points, crew, spare=labels)
    leaves, (sets, fringe) = len(tree.blocks), connect(tree, len(points), radius, min_samples, weights, crew)
    crew.run("Labelling", label_cores, leaves, tree, sets, labels, is_core)
    tag_branches(tree, sets)
    crew.run("Labelling border rows", label_borders, leaves, tree, fringe, tree, radius, sets, nearest, labels)
    return labels, is_core


@kernel
def label_cores(ticket: Ints, tree: Tree, sets: Sets, labels: Ints, is_core: Flags) -> None:
    """Turn the leaves' tags into cluster numbers, and write those out by row."""
    for leaf in claimed(ticket):
        rows, tags, rest = tree.members[leaf], sets.tags[leaf], sets.cores[leaf]
        while rest:
            tag = tags[first_lane(rest)]
            rest &= ~assign(tags, rest & equal(tags, tag), sets.parents[tag])
        ahead = tree.members[leaf + 1]
        for lane in range(popcount(tree.filled[leaf])):
            prefetch(labels, ahead[lane])
            labels[np.uint32(rows[lane])] = tags[lane]  # MIXED, the tag of the other rows, is also the label of noise
        for lane in lanes_of(tree.filled[leaf] & ~sets.cores[leaf]):
            is_core[rows[lane]] = False


class CoreIndex:
    """Core rows and their clusters, indexed to label new rows."""

    def __init__(self, cores: Floats, clusters: Ints, radius: Radius, crew: Crew) -> None:
        self.tree, self.radius = build_tree(cores, crew), radius
        leaves, nodes = len(self.tree.blocks), len(self.tree.members)
        self.sets = Sets(np.empty(0, np.int32), self.tree.filled.copy(), np.full((nodes, LANES), MIXED, np.int32))
        self.sets.tags[:leaves] = clusters.take(self.tree.members[:leaves])
        tag_branches(self.tree, self.sets)

    def label(self, points: Floats, nearest: bool, crew: Crew) -> Ints:
        query, labels = build_tree(points, crew), np.full(len(points), -1, np.int64)
        targets = self.tree, self.radius, self.sets
        crew.run("Labelling", label_borders, len(query.blocks), query, query.filled, *targets, nearest, labels)
        return labels
