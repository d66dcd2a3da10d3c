"""The phases of DBSCAN on wide rows, in order."""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..crew import Crew
from ..distance import Radius
from ..sets import MIXED, empty_sets, number_sets
from ..weights import leaf_weights, sure_weight
from .borders import label_borders
from .cells import cell_order
from .cores import count_neighbours
from .links import link_cores
from .screen import build_screen, centre_of
from .shelves import Shelves, build_shelves
from .sweep import sweep


class Connected(NamedTuple):
    clusters: Ints  # by row; -1 if it is not core
    counts: Floats  # by row; for a core, only a lower bound
    order: Ints
    cores: Shelves | None


def connect(points: Floats, radius: Radius, min_samples: int, weights: Floats | None, crew: Crew) -> Connected:
    screen = build_screen(points, centre_of(points), radius.limit, crew)
    order, cells = cell_order(screen, crew)
    shelves, homes = build_shelves(screen, order, cells, crew)
    counts, density = np.zeros(len(points)), (leaf_weights(weights, shelves.members), sure_weight(weights, min_samples))
    sweep(crew, "Counting neighbours", count_neighbours, order, shelves, homes, *density, counts)
    dense = counts >= min_samples
    counts[order] = counts.copy()
    if not dense.any():
        return Connected(np.full(len(points), -1), counts, order, None)

    del shelves  # the cores get leaves of their own, which are fewer and tighter
    cores = order[dense]
    shelves, homes = build_shelves(screen, cores, cells[dense], crew)
    sets, leaves = empty_sets(len(points), len(shelves.filled)), len(shelves.blocks)
    sets.parents[cores], sets.cores[:], sets.tags[leaves:] = cores, shelves.filled, MIXED
    sets.tags[:leaves] = np.where(np.isinf(shelves.halves), MIXED, shelves.members)
    sweep(crew, "Joining clusters", link_cores, cores, shelves, homes, sets)
    number_sets(sets.parents)
    return Connected(sets.parents.astype(np.int64), counts, order, shelves)


def cluster(
    points: Floats, radius: Radius, min_samples: int, weights: Floats | None, nearest: bool, crew: Crew
) -> tuple[Ints, Flags]:
    labels, counts, order, cores = connect(points, radius, min_samples, weights, crew)
    is_core = labels >= 0
    if cores is not None:
        fringe = order[(~is_core & (counts > 1) if weights is None else ~is_core)[order]]
        labels[fringe] = label_borders(cores, labels, cores.screen, fringe, nearest, crew)
    return labels, is_core


class CoreIndex:
    """Core rows and their clusters, indexed to label new rows."""

    def __init__(self, cores: Floats, clusters: Ints, radius: Radius, crew: Crew) -> None:
        self.centre, self.clusters = centre_of(cores), clusters
        screen = build_screen(cores, self.centre, radius.limit, crew)
        self.shelves, _homes = build_shelves(screen, *cell_order(screen, crew), crew)

    def label(self, points: Floats, nearest: bool, crew: Crew) -> Ints:
        query = build_screen(points, self.centre, self.shelves.screen.limit, crew)
        return label_borders(self.shelves, self.clusters, query, np.arange(len(points)), nearest, crew)
