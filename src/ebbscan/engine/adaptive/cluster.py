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
from .graph import NEIGHBOURS, Graph, neighbour_graph
from .noise import find_noise
from .sites import Sites, embed, find_sites, rescaled
from .spanning import Costs, spanning_tree
from .splits import split_tree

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
    count, smallest = len(sites.copies), min_cluster_size or SMALLEST_CLUSTER
    if count < 2 * SMALLEST_CLUSTER:
        labels, reaches, usual_copies = np.full(count, -1, np.int32), np.zeros(count, np.float32), 1.0
    else:
        labels, reaches = _label_by_density(sites, norm, graph, smallest, crew)
        usual_copies = float(np.median(sites.copies))
    piles = np.flatnonzero((labels < 0) & (sites.copies >= SMALLEST_CLUSTER * usual_copies))
    labels[piles], reaches[piles] = labels.max(initial=-1) + 1 + np.arange(len(piles)), 0
    return _by_size(labels, sites.copies, min_cluster_size or 0), reaches


def _label_by_density(sites: Sites, norm: int, graph: Graph, smallest: int, crew: Crew) -> tuple[Indices, Singles]:
    density = measure_density(graph, sites.copies, sites.points.shape[1], crew)
    costs = Costs(np.exp(-density.logs / density.dimension).astype(np.float32), density.radii)
    tree, spacings = spanning_tree(sites.points, norm, graph, density.k, costs, crew)
    levels = -density.dimension * np.log(spacings)
    labels = split_tree(sites.points, tree, levels, density, np.ones(len(sites.copies)), float(smallest))
    labels[find_noise(labels, graph, density)] = -1
    return labels, graph.lengths[:, density.k - 1].copy()


def _by_size(labels: Indices, copies: Floats, smallest: int) -> Indices:
    """Number the clusters again, largest first, and make noise of those below `smallest`."""
    sizes = np.bincount(labels + 1, copies)[1:]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero((sizes > 0) & (sizes >= smallest))]
    numbers = np.full(len(sizes) + 1, -1, np.int32)
    numbers[order] = np.arange(len(order))
    return numbers[labels]
