"""DBSCAN that keeps its tree, so that a method's later steps need not build another."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints, frozen
from ..crew import Crew
from ..distance import EUCLIDEAN, Radius
from ..narrow import dbscan as narrow
from ..narrow.borders import label_borders
from ..narrow.links import tag_branches
from ..sets import Sets
from ..tree import Tree, build_tree
from ..wide import dbscan as wide
from ..wide.screen import is_wide


class Indexed(NamedTuple):
    labels: Ints
    is_core: Flags
    tree: Tree | None  # wide rows have none
    sets: Sets | None

    def label(self, points: Floats, queries: Floats, radius: Radius, crew: Crew) -> Ints:
        """The cluster of each query's nearest core row within the radius, else -1."""
        if not len(queries) or not self.is_core.any():
            return np.full(len(queries), -1)
        index: Any
        if self.tree is None or self.sets is None:
            index = wide.CoreIndex(frozen(points[self.is_core]), self.labels[self.is_core], radius, crew)
        else:
            index = _KnownCores(self.tree, self.sets, radius)
        return index.label(frozen(queries), True, crew)


class _KnownCores(narrow.CoreIndex):
    def __init__(self, tree: Tree, sets: Sets, radius: Radius) -> None:
        self.tree, self.sets, self.radius = tree, sets, radius


def ball(radius: float) -> Radius:
    return Radius(radius * radius, EUCLIDEAN)


def rows_at(points: Floats, rows: Ints) -> Floats:
    """`points[rows]`, several times sooner."""
    return frozen(points.take(rows, axis=0, mode="clip"))


def tree_of(points: Floats, crew: Crew) -> Tree | None:
    """Wide rows get none."""
    return None if is_wide(points, EUCLIDEAN) else build_tree(points, crew)


def cluster_indexed(points: Floats, radius: Radius, min_samples: int, crew: Crew, tree: Tree | None = None) -> Indexed:
    """DBSCAN in which a border row joins its nearest core row. Pass the points' `tree` if there is one already."""
    tree = tree or tree_of(points, crew)
    if tree is None:
        return Indexed(*wide.cluster(points, radius, min_samples, None, True, crew), None, None)
    return label_sets(tree, *narrow.connect(tree, len(points), radius, min_samples, None, crew), radius, crew)


def label_sets(tree: Tree, sets: Sets, fringe: Ints, radius: Radius, crew: Crew) -> Indexed:
    """Label the rows, given the numbered sets of cores and each leaf's lanes that may be border rows."""
    labels, is_core = np.empty(len(sets.parents), np.int64), np.ones(len(sets.parents), np.bool_)
    crew.run("Labelling", narrow.label_cores, len(tree.blocks), tree, sets, labels, is_core)
    tag_branches(tree, sets)
    crew.run("Labelling border rows", label_borders, len(tree.blocks), tree, fringe, tree, radius, sets, True, labels)
    return Indexed(labels, is_core, tree, sets)


def kept_apart(points: Floats, groups: Ints, radius: float) -> Floats:
    """`points` with one more column, which puts rows of different groups out of reach and alters no other distance."""
    return frozen(np.column_stack([points, groups * (2 * radius)]))
