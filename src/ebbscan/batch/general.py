"""DBSCAN's neighbours for the inputs that the engine does not take, found by scikit-learn a chunk at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_array, check_non_negative

from ..engine.arrays import Floats, Ints
from ..engine.dbscan import Clustering
from ..engine.graph import Edges, cluster_graph, label_by_edges
from ..engine.progress import report

PAIRS_PER_CHUNK = 500_000  # at the worst, when every row is near every other
SMALLEST_CHUNK = 32


class GeneralMetric:
    """Any metric of scikit-learn's, a callable, or "precomputed", with the options of `NearestNeighbors`."""

    def __init__(self, X: Any, count: int, **options: Any) -> None:
        """`X` is None if the distances among the `count` rows are precomputed."""
        self.rows, self.count = None if X is None else X.astype(np.float64), count
        self.search: Any = None if X is None else NearestNeighbors(**options).fit(self.rows)
        self.ranks = np.argsort(np.lexsort(X.T[::-1])) if isinstance(X, np.ndarray) else np.arange(count)

    def kth_distances(self, X: Any, k: int) -> Floats:
        search = self.search or NearestNeighbors(metric="precomputed").fit(X)
        return search.kneighbors(X, min(k, self.count))[0][:, -1].astype(np.float64)

    def cluster(self, X: Any, eps: float, min_samples: int, weights: Floats | None, nearest: bool) -> Clustering:
        def edges_of(rows: Ints) -> Iterator[Edges]:
            for edges, chunk in self._edges(X, rows, eps):
                # A row is its own neighbour, whatever rounding or a sparse matrix says.
                yield edges.where(edges.rows != edges.others)
                yield Edges(chunk, chunk, np.zeros(len(chunk)))

        result = cluster_graph(self.count, edges_of, min_samples, weights, self.ranks if nearest else None)
        self.remember(np.flatnonzero(result.is_core), result.labels[result.is_core], eps, nearest)
        return result

    def remember(self, cores: Ints, clusters: Ints, eps: float, nearest: bool) -> None:
        self.eps, self.nearest, self.clusters = eps, nearest, np.full(self.count, -1)
        self.clusters[cores] = clusters

    def predict(self, X: Any, threads: int | None = None) -> Ints:
        chunks = (edges for edges, _ in self._edges(X, np.arange(X.shape[0]), self.eps))
        to_cores = (edges.where(self.clusters[edges.others] >= 0) for edges in chunks)
        return label_by_edges(X.shape[0], to_cores, self.clusters, self.ranks if self.nearest else None)

    def _edges(self, X: Any, rows: Ints, eps: float) -> Iterator[tuple[Edges, Ints]]:
        is_listed = self.search is None and sparse.issparse(X)  # all pairs are in memory already
        size = len(rows) + 1 if is_listed else max(SMALLEST_CHUNK, PAIRS_PER_CHUNK // self.count)
        for start in range(0, len(rows), size):
            report("Finding neighbours", start / len(rows))
            chunk = rows[start : start + size]
            lines, others, distances = self._pairs(X[chunk], eps)
            yield Edges(chunk[lines], others.astype(np.int64), distances.astype(np.float64)), chunk

    def _pairs(self, chunk: Any, eps: float) -> tuple[Any, Any, Any]:
        if self.search is not None:
            graph = self.search.radius_neighbors_graph(chunk.astype(np.float64), eps, mode="distance").tocoo()
            return graph.row, graph.col, graph.data
        check_non_negative(check_array(chunk, accept_sparse="csr"), "precomputed distances")
        if not sparse.issparse(chunk):
            lines, others = np.nonzero(chunk <= eps)
            return lines, others, chunk[lines, others]
        graph = chunk.tocoo()
        near = graph.data <= eps
        return graph.row[near], graph.col[near], graph.data[near]
