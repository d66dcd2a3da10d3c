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


Chunks = Callable[[Ints], Iterator[tuple[Ints, Edges]]]  # some of these rows at a time, and their pairs with other rows


def cluster_graph(chunks_of: Chunks, weights: Floats, min_samples: int, ranks: Ints | None) -> Clustering:
    """For distances that are symmetric. `ranks` is as in `label_by_edges`."""
    count = len(weights)
    totals, parents, has_company = weights.copy(), np.full(count, -1, np.int32), np.zeros(count, np.bool_)
    for rows, edges in chunks_of(np.arange(count)):
        np.add.at(totals, edges.rows, weights[edges.others])
        cores = rows[totals[rows] >= min_samples]
        parents[cores], has_company[edges.rows] = cores, True
        _unite_cores(edges.rows, edges.others, parents)  # a pair of cores is joined when the later one comes up
    number_sets(parents)
    return _with_borders(parents, (edges for _, edges in chunks_of(np.flatnonzero(has_company & (parents < 0)))), ranks)


def cluster_directed_graph(chunks_of: Chunks, weights: Floats, min_samples: int, ranks: Ints | None) -> Clustering:
    """For given distances, in which a row need not be its neighbour's neighbour. Chunks must come in order."""
    count, totals = len(weights), weights.copy()
    for _, edges in chunks_of(np.arange(count)):
        np.add.at(totals, edges.rows, weights[edges.others])
    is_core = totals >= min_samples
    degrees, targets = np.zeros(count + 1, np.int64), [np.empty(0, np.int32)]
    for _, edges in chunks_of(np.flatnonzero(is_core)):
        np.add.at(degrees, edges.rows + 1, 1)
        targets.append(edges.others.astype(np.int32))
    parents = np.where(is_core, np.arange(count), -1).astype(np.int32)
    _flood(degrees.cumsum(), np.concatenate(targets), parents, np.empty(count, np.int32))
    number_sets(parents)
    # Borders are seen from the cores, as in scikit-learn.
    reached = (Edges(edges.others, edges.rows, edges.distances) for _, edges in chunks_of(np.flatnonzero(is_core)))
    return _with_borders(parents, reached, ranks)


def _with_borders(clusters: Indices, chunks: Iterator[Edges], ranks: Ints | None) -> Clustering:
    labels, is_core = clusters.astype(np.int64), clusters >= 0
    borders = (edges.where(~is_core[edges.rows] & is_core[edges.others]) for edges in chunks)
    return Clustering(np.where(is_core, labels, label_by_edges(len(labels), borders, labels, ranks)), is_core)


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
def _unite_cores(rows: Ints, others: Ints, parents: Indices) -> None:
    for edge in range(len(rows)):
        if parents[rows[edge]] >= 0 and parents[others[edge]] >= 0:
            unite(parents, rows[edge], others[edge])


@kernel
def _flood(starts: Ints, targets: Indices, parents: Indices, stack: Indices) -> None:
    """Point each core at the lowest core that leads to it, as scikit-learn's search does."""
    for seed in range(len(parents)):
        stack[0], top = seed, 1 if parents[seed] == seed else 0
        while top:
            top -= 1
            row = stack[top]
            for other in targets[starts[row] : starts[row + 1]]:
                if other > seed and parents[other] == other:
                    parents[other], stack[top], top = seed, other, top + 1


@kernel
def _keep_nearest(edges: Edges, clusters: Ints, ranks: Ints, best: Floats, labels: Ints) -> None:
    for edge in range(len(edges.rows)):
        row, other, distance = edges.rows[edge], edges.others[edge], edges.distances[edge]
        if distance < best[row, 0] or (distance == best[row, 0] and ranks[other] < best[row, 1]):
            best[row, 0], best[row, 1], labels[row] = distance, ranks[other], clusters[other]
