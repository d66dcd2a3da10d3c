"""DBSCAN on neighbour lists that come a chunk of rows at a time, for distances the engine does not compute."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Flags, Floats, Indices, Ints
from .dbscan import Clustering
from .jit import kernel
from .sets import UNREACHED, number_sets, unite


class Edges(NamedTuple):
    """Pairs within `eps`."""

    rows: Ints
    others: Ints
    distances: Floats

    def where(self, kept: Flags) -> "Edges":
        return Edges(self.rows[kept], self.others[kept], self.distances[kept])


def cluster_graph(
    count: int,
    edges_of: Callable[[Ints], Iterator[Edges]],
    min_samples: int,
    weights: Floats | None,
    ranks: Ints | None,
) -> Clustering:
    """`edges_of(rows)` gives the pairs of those rows. `ranks` is as in `label_by_edges`."""
    totals = np.zeros(count)
    for edges in edges_of(np.arange(count)):
        np.add.at(totals, edges.rows, 1.0 if weights is None else weights[edges.others])
    is_core = totals >= min_samples
    parents = np.where(is_core, np.arange(count), -1).astype(np.int32)
    for edges in edges_of(np.flatnonzero(is_core)):
        _unite_cores(edges.rows, edges.others, is_core, parents)
    number_sets(parents)
    labels = parents.astype(np.int64)
    # Seen from the cores, as scikit-learn has it; that differs only if the distances are not symmetric.
    reached = (Edges(edges.others, edges.rows, edges.distances) for edges in edges_of(np.flatnonzero(is_core)))
    borders = (edges.where(~is_core[edges.rows]) for edges in reached)
    return Clustering(np.where(is_core, labels, label_by_edges(count, borders, labels, ranks)), is_core)


def label_by_edges(count: int, chunks: Iterator[Edges], clusters: Ints, ranks: Ints | None) -> Ints:
    """Each row's lowest cluster among its `others`, or given `ranks` its nearest one's (ties: the lowest rank)."""
    labels, best = np.full(count, UNREACHED), np.full((count, 2), np.inf)
    for edges in chunks:
        if ranks is None:
            np.minimum.at(labels, edges.rows, clusters[edges.others])
        else:
            _keep_nearest(edges, clusters, ranks, best, labels)
    return np.where(labels == UNREACHED, -1, labels)


@kernel
def _unite_cores(rows: Ints, others: Ints, is_core: Flags, parents: Indices) -> None:
    for edge in range(len(rows)):
        if is_core[others[edge]]:
            unite(parents, rows[edge], others[edge])


@kernel
def _keep_nearest(edges: Edges, clusters: Ints, ranks: Ints, best: Floats, labels: Ints) -> None:
    for edge in range(len(edges.rows)):
        row, other, distance = edges.rows[edge], edges.others[edge], edges.distances[edge]
        if distance < best[row, 0] or (distance == best[row, 0] and ranks[other] < best[row, 1]):
            best[row, 0], best[row, 1], labels[row] = distance, ranks[other], clusters[other]
