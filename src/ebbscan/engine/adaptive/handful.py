"""Clusters tables that have too few distinct rows for a density to mean much."""

import numpy as np

from ..arrays import Indices, Singles
from ..crew import Crew
from .grades import step_of
from .graph import Graph
from .sites import Sites
from .spanning import Costs, components, spanning_tree

HANDFUL = 40
CLEAR_GAP = 4.0  # times the longest link within a group
PILE = 5  # copies


def groups_apart(sites: Sites, norm: int, graph: Graph, smallest: float, crew: Crew) -> tuple[Indices, Singles]:
    """Cut the links that are far longer than the rest. Also return how far from each site a new row may join."""
    count = len(sites.copies)
    costs = Costs(np.zeros(count, np.float32), np.zeros(0, np.float32))
    tree, lengths = spanning_tree(sites.points, norm, graph, graph.near.shape[1], costs, crew)
    gaps = np.flatnonzero(lengths[1:] > CLEAR_GAP * lengths[:-1]) + 1
    kept = int(gaps[2 * gaps >= count].min(initial=count - 1))  # a few close pairs are no scale for the rest
    groups = components(count, tree.tails[:kept], tree.heads[:kept])
    groups[np.bincount(groups, sites.copies)[groups] < smallest] = -1
    return groups, np.full(count, 2 * lengths[kept - 1], np.float32)


def are_all_piles(sites: Sites) -> bool:
    """Whether the table is a few rows, each repeated many times, that are not the cells of a rounded measurement."""
    count = len(sites.copies)
    if count > sites.copies.max(initial=0) * 3 or np.median(sites.copies) < max(PILE, count / 3):
        return False
    varying = sites.points.T[np.ptp(sites.points, axis=0) > 0]
    return count < 2 * PILE or not all(step_of(column) for column in varying)
