"""DBSCAN's neighbours for the inputs that the engine does not take, found by scikit-learn a chunk at a time."""

import math
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_array, check_non_negative
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from ..engine.arrays import Floats, Ints
from ..engine.crew import Crew
from ..engine.dbscan import Clustering
from ..engine.graph import Edges, cluster_directed_graph, cluster_graph, label_by_edges
from ..engine.progress import report

PAIRS_PER_CHUNK = 500_000
WORKING_MEGABYTES = 64  # for the metrics that scikit-learn computes as whole blocks
SMALLEST_CHUNK = 32


class GeneralMetric:
    """Any metric of scikit-learn's, a callable, or "precomputed", with the options of `NearestNeighbors`."""

    def __init__(self, X: Any, count: int, **options: Any) -> None:
        """`X` is None if the distances among the `count` rows are precomputed."""
        metric = options["metric"]
        self.dtype = bool if metric in PAIRWISE_BOOLEAN_FUNCTIONS else np.float64
        self.count = count
        self.rows: Any = None if X is None else X.astype(self.dtype)
        if metric == "mahalanobis" and not options["metric_params"]:  # it must not vary by chunk
            options["metric_params"] = {"VI": np.linalg.inv(np.atleast_2d(np.cov(X.T)))}
        self.search: Any = None if X is None else NearestNeighbors(**options, n_jobs=1).fit(self.rows)
        self.ranks = np.argsort(np.lexsort(X.T[::-1])) if isinstance(X, np.ndarray) else np.arange(count)
        # scikit-learn's Mahalanobis distance works in one shared buffer, and a user's function may do the same.
        self.is_thread_safe = isinstance(metric, str) and metric not in ("mahalanobis", "pyfunc")

    def kth_distances(self, X: Any, k: int) -> Floats:
        search = self.search or NearestNeighbors(metric="precomputed").fit(X)
        return search.kneighbors(X, min(k, self.count))[0][:, -1].astype(np.float64)

    def cluster(
        self, X: Any, eps: float, min_samples: int, weights: Floats | None, nearest: bool, threads: int | None
    ) -> Clustering:
        def chunks_of(rows: Ints) -> Iterator[tuple[Ints, Edges]]:
            # A row is its own neighbour, whatever rounding or a sparse matrix says, so it is counted apart.
            for chunk, edges in self._chunks(X, rows, eps, threads):
                yield chunk, edges.where(edges.rows != edges.others)

        self.nearest = nearest
        method = cluster_directed_graph if self.search is None else cluster_graph
        weights = np.ones(self.count) if weights is None else weights
        result = method(chunks_of, weights, min_samples, self.ranks if nearest else None)
        self.remember(np.flatnonzero(result.is_core), result.labels[result.is_core], eps, nearest)
        return result

    def remember(self, cores: Ints, clusters: Ints, eps: float, nearest: bool) -> None:
        self.eps, self.nearest, self.clusters = eps, nearest, np.full(self.count, -1)
        self.clusters[cores] = clusters

    def predict(self, X: Any, threads: int | None) -> Ints:
        chunks = self._chunks(X, np.arange(X.shape[0]), self.eps, threads)
        to_cores = (edges.where(self.clusters[edges.others] >= 0) for _, edges in chunks)
        return label_by_edges(X.shape[0], to_cores, self.clusters, self.ranks if self.nearest else None)

    def _chunks(self, X: Any, rows: Ints, eps: float, threads: int | None) -> Iterator[tuple[Ints, Edges]]:
        def edges_of(chunk: Ints) -> Edges:
            with config_context(working_memory=WORKING_MEGABYTES):
                lines, others, distances = self._pairs(X[chunk], eps)
            return Edges(chunk[lines], others.astype(np.int64), distances.astype(np.float64, copy=False))

        size = max(SMALLEST_CHUNK, PAIRS_PER_CHUNK // self.count)
        if self.search is not None:
            # In a random order, the pairs found so far tell how large a chunk may be, wherever the crowds are.
            rows = np.random.default_rng(0).permutation(rows)
        elif sparse.issparse(X):
            size = len(rows)  # all pairs are in memory already
        done = pairs = 0
        with Crew(10 * len(rows) if self.is_thread_safe and self.search is not None else 0, threads) as crew:
            while done < len(rows):
                report("Finding neighbours", done / len(rows))
                chunk = np.sort(rows[done : done + size])
                edges = _edges_on_threads(edges_of, chunk, crew)
                yield chunk, edges
                done, pairs = done + len(chunk), pairs + len(edges.rows)
                if self.search is not None:
                    size = max(SMALLEST_CHUNK, min(4 * done, PAIRS_PER_CHUNK * done // (pairs + done)))

    def _pairs(self, chunk: Any, eps: float) -> tuple[Any, Any, Any]:
        if self.search is not None:
            if sparse.issparse(self.rows) and self.search.effective_metric_ in ("euclidean", "l2"):
                return self._exact_sparse_pairs(sparse.csr_array(chunk, dtype=np.float64), eps)
            mode = "distance" if self.nearest else "connectivity"  # only the nearest core needs the distances
            graph = self.search.radius_neighbors_graph(chunk.astype(self.dtype), eps, mode=mode).tocoo()
            return graph.row, graph.col, graph.data
        check_non_negative(check_array(chunk, accept_sparse="csr"), "precomputed distances")
        if not sparse.issparse(chunk):
            lines, others = np.nonzero(chunk <= eps)
            return lines, others, chunk[lines, others]
        graph = chunk.tocoo()
        near = graph.data <= eps
        return graph.row[near], graph.col[near], graph.data[near]

    @cached_property
    def _rounding(self) -> tuple[float, int]:
        return _largest_square_and_count(self.rows)

    def _exact_sparse_pairs(self, chunk: Any, eps: float) -> tuple[Any, Any, Any]:
        """scikit-learn expands the square, which cancels far from the origin. Close calls get true differences."""
        (square, count), (chunk_square, chunk_count) = self._rounding, _largest_square_and_count(chunk)
        margin = (count + chunk_count + 8) * 2.0**-51 * (square + chunk_square)
        graph = self.search.radius_neighbors_graph(chunk, math.sqrt(eps * eps + margin), mode="distance").tocoo()
        squares = graph.data**2
        close = np.flatnonzero(squares > eps * eps - margin)
        for part in np.array_split(close, len(close) * count // PAIRS_PER_CHUNK + 1):
            gaps = chunk[graph.row[part]] - sparse.csr_array(self.rows)[graph.col[part]]
            squares[part] = gaps.power(2).sum(axis=1)
        near = squares <= eps * eps
        return graph.row[near], graph.col[near], np.sqrt(squares[near])


_native_pools = cache(ThreadpoolController)


def _edges_on_threads(edges_of: Callable[[Ints], Edges], chunk: Ints, crew: Crew) -> Edges:
    """Each of the crew's threads takes a part, and starts no OpenMP or BLAS threads of its own."""
    if crew.size == 1:
        return edges_of(chunk)

    def alone(part: Ints) -> Edges:
        with _native_pools().limit(limits=1):  # OpenMP's limit is by thread
            return edges_of(part)

    # BLAS's is for the process, and threads that each set and restore it, as scikit-learn does, would leave it at 1.
    with _native_pools().limit(limits=1):
        parts = crew.map(alone, np.array_split(chunk, min(crew.size, len(chunk))))
    return Edges(*map(np.concatenate, zip(*parts, strict=True)))


def _largest_square_and_count(rows: Any) -> tuple[float, int]:
    """The greatest squared length, and the most stored values, of any sparse row."""
    return float(rows.power(2).sum(axis=1).max()), int(np.diff(rows.indptr).max())
