"""Clusters of any density, with no parameter to choose."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Ints, Singles
from ..crew import Crew
from ..distance import CHEBYSHEV, EUCLIDEAN, MANHATTAN
from ..metrics import check_count
from ..neighbours import nearest
from ..space import Space
from .density import measure_density
from .grades import blurred
from .graph import NEIGHBOURS, Graph, neighbour_graph
from .handful import HANDFUL, PILE, are_all_piles, groups_apart
from .lumps import part_lumps
from .noise import find_noise
from .sites import Sites, embed, find_sites, rescaled
from .spanning import Costs, spanning_tree
from .splits import Smallest, choose_branches, find_splits
from .votes import settle_borders

SMALLEST_CLUSTER = 5
_METRIC_OF_NORM = {EUCLIDEAN: "euclidean", MANHATTAN: "manhattan", CHEBYSHEV: "chebyshev"}


class Territories(NamedTuple):
    """A new row takes the label of the nearest site, if it lies within that site's reach."""

    metric: str
    exponent: int
    points: Floats
    labels: Indices
    reaches: Singles

    def predict(self, rows: NDArray[Any], threads: int | None = None) -> Ints:
        space = Space(self.metric)
        with Crew(rows.size, threads) as crew:
            points, is_placed = embed(rows, space, crew)
        if len(self.points) == 0:
            return np.full(len(rows), -1, np.int64)
        found = nearest(self.points, 1, _METRIC_OF_NORM[space.radius.norm], rescaled(points, self.exponent), threads)
        sites = found.rows[:, 0]
        is_member = is_placed & (found.distances[:, 0] <= self.reaches[sites])
        return np.where(is_member, self.labels[sites], -1).astype(np.int64)


class AdaptiveClustering(NamedTuple):
    labels: Ints
    territories: Territories


def cluster_adaptively(
    rows: NDArray[Any], metric: str = "euclidean", min_cluster_size: int | None = None, threads: int | None = None
) -> AdaptiveClustering:
    """Number the clusters of `rows` from 0, largest first. Noise is -1. The order of the rows changes nothing."""
    if min_cluster_size is not None:
        check_count("min_cluster_size", min_cluster_size)
    space = Space(metric)
    with Crew(rows.size + NEIGHBOURS * len(rows), threads) as crew:
        sites = find_sites(rows, space, None, crew)
        if len(rows) == 0:
            raise ValueError("The table has no rows, so there is nothing to cluster.")
        graph = neighbour_graph(sites.points, space.radius.norm, crew)
        labels, reaches = label_sites(sites, space.radius.norm, graph, min_cluster_size, crew)
    territories = Territories(metric, sites.exponent, sites.points, labels, reaches)
    return AdaptiveClustering(np.append(labels, -1).astype(np.int64)[sites.of_row], territories)


def label_sites(
    sites: Sites, norm: int, graph: Graph, min_cluster_size: int | None, crew: Crew
) -> tuple[Indices, Singles]:
    """Each site's cluster, and how far from it a new row may lie and still join."""
    count, pile = len(sites.copies), float(min(PILE, max(2, min_cluster_size or PILE)))
    labels, reaches = np.full(count, -1, np.int32), np.zeros(count, np.float32)
    if 2 <= count < HANDFUL:
        smallest = min_cluster_size or min(SMALLEST_CLUSTER, max(2, count // 5))
        labels, reaches = groups_apart(sites, norm, graph, smallest, crew)
    if count and len(np.unique(labels[labels >= 0])) < 2:
        if are_all_piles(sites):
            labels[:] = -1
        elif count >= 2 * SMALLEST_CLUSTER:
            labels, reaches = _label_by_density(sites, norm, graph, min_cluster_size, crew)
            pile *= float(np.median(sites.copies))
    # A much repeated row far from the others, such as a placeholder, is a cluster of its own.
    piles = np.flatnonzero((labels < 0) & (sites.copies >= pile))
    labels[piles], reaches[piles] = labels.max(initial=-1) + 1 + np.arange(len(piles)), 0
    return _by_size(labels, sites.copies, min_cluster_size or 0), reaches


def _label_by_density(
    sites: Sites, norm: int, graph: Graph, min_cluster_size: int | None, crew: Crew
) -> tuple[Indices, Singles]:
    points, copies = sites.points, sites.copies
    smallest = Smallest(int(min(SMALLEST_CLUSTER, min_cluster_size or SMALLEST_CLUSTER)), float(min_cluster_size or 0))
    if (spread := blurred(points, graph)) is not None:
        points, graph = spread, neighbour_graph(spread, norm, crew)
    density = measure_density(graph, copies, points.shape[1], crew)
    costs = Costs(np.exp(-density.logs / density.dimension).astype(np.float32), density.radii)
    tree, spacings = spanning_tree(points, norm, graph, density.k, costs, crew)
    pieces, splits = find_splits(copies, tree, -density.dimension * np.log(spacings), density, smallest)
    labels = choose_branches(points, pieces, splits, graph, density, crew)
    labels[find_noise(labels, graph, density)] = -1
    labels = part_lumps(labels, points, copies, density.logs, smallest, crew)
    return settle_borders(labels, graph, density, crew), graph.lengths[:, density.k - 1].copy()


def _by_size(labels: Indices, copies: Floats, smallest: int) -> Indices:
    """Number the clusters again, largest first, and make noise of those below `smallest`."""
    sizes = np.bincount(labels + 1, copies)[1:]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero((sizes > 0) & (sizes >= smallest))]
    numbers = np.full(len(sizes) + 1, -1, np.int32)
    numbers[order] = np.arange(len(order))
    return numbers[labels]
