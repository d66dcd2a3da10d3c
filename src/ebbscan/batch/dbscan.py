"""Exact DBSCAN with scikit-learn's interface and labels."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from ..engine.arrays import Floats, Ints
from ..engine.dbscan import Predictor, cluster, gather_cores
from ..engine.metrics import BORDERS, METRICS, check_choice, check_count, check_density
from ..engine.radius import knee, suggest_eps
from ..engine.weights import exact_weights
from ..validation import as_rows, check_some_weight, is_auto, threads_for, unchanged_on_error
from .sparse_rows import pack_rows, unpack_rows

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}
_MINKOWSKI = {None: "euclidean", 2: "euclidean", 1: "manhattan", math.inf: "chebyshev"}
DENSE_CELLS = 20_000_000  # a sparse matrix up to this size, or a tenth full, is worth making dense


class DBSCAN(ClusterMixin, BaseEstimator):
    """Number the dense groups of rows from 0 and label the rest -1, in memory linear in the rows.

    Parameters
    ----------
    eps : float or "auto", default=0.5
        Rows at most this far apart are neighbours. "auto" chooses it from the data.
    min_samples : int, default=5
        How many neighbours, itself included, make a row a core row; with weights, how much weight.
    metric : str or callable, default="euclidean"
        "euclidean", "manhattan", "chebyshev", "cosine", "haversine" (latitude and longitude in radians) and
        "geo" (the same in degrees, with `eps` in metres) run on the tuned engine. Any other metric of
        scikit-learn's, a callable or "precomputed" runs through scikit-learn, a chunk of rows at a time.
    metric_params, algorithm, leaf_size, p
        As in scikit-learn. The tuned metrics need neither `algorithm` nor `leaf_size`.
    n_jobs : int, optional
        How many threads to use; by default every core. It never changes the result.
    border : {"first", "nearest"}, default="first"
        A row that is near core rows of several clusters joins the lowest-numbered, as in scikit-learn, or
        that of its nearest core row, which does not depend on the order of the rows.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    core_sample_indices_ : ndarray of shape (n_cores,)
    components_ : ndarray of shape (n_cores, n_features)
        A copy of the core rows.
    eps_ : float
        The radius that was used.

    Examples
    --------
    >>> model = DBSCAN(eps=1.0, min_samples=2).fit([[0.0], [1.0], [9.0]])
    >>> model.labels_.tolist(), model.predict([[1.5], [5.0]]).tolist()
    ([0, 0, -1], [0, -1])
    """

    def __init__(
        self,
        eps: float | str = 0.5,
        *,
        min_samples: int = 5,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        border: str = "first",
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.border = border

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_rows, n_features), into `labels_`. A row counts as often as its weight."""
        check_density(1.0 if is_auto(self.eps) else self.eps, self.min_samples)
        check_choice("border", self.border, BORDERS)
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        check_count("leaf_size", self.leaf_size)
        with unchanged_on_error(self):
            rows = as_rows(self, X, reset=True, accept_sparse="csr")
            weights = None if sample_weight is None else exact_weights(sample_weight, rows.shape[0], self.min_samples)
            check_some_weight(weights)
            metric = self._tuned_metric()
            if metric is None or (metric != "geo" and _is_too_sparse(rows)):
                self._fit_general(rows, weights)
            else:
                self._fit_tuned(rows, weights, metric)
        return self

    def fit_predict(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Ints:
        """Cluster `X` and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: ArrayLike) -> Ints:
        """Label new rows as border rows, -1 with no core row within `eps_`. The model does not change.

        With metric="precomputed", `X` holds each new row's distances to the fitted rows.
        """
        check_is_fitted(self)
        rows = as_rows(self, X, reset=False, accept_sparse="csr")
        return self._predictor.predict(
            _dense(rows) if isinstance(self._predictor, Predictor) else rows, threads_for(self.n_jobs)
        )

    def _tuned_metric(self) -> str | None:
        if not isinstance(self.metric, str):
            return None
        if self.metric == "minkowski" and set(self.metric_params or ()) <= {"p"}:
            if self.metric_params and self.p is not None:
                message = "Parameter p is found in metric_params. The corresponding parameter from __init__ is ignored."
                warnings.warn(message, SyntaxWarning, stacklevel=3)
            return _MINKOWSKI.get((self.metric_params or {}).get("p", self.p))
        metric = _ALIASES.get(self.metric, self.metric)
        return metric if metric in METRICS and not self.metric_params else None

    def _fit_tuned(self, X: Any, weights: Floats | None, metric: str) -> None:
        rows, threads = _dense(X), threads_for(self.n_jobs)
        self.eps_ = (
            suggest_eps(rows, self.min_samples, metric, threads, weights) if is_auto(self.eps) else float(self.eps)
        )
        clustering = cluster(rows, self.eps_, self.min_samples, metric, weights, self.border, threads)
        self.labels_ = clustering.labels
        self.core_sample_indices_, cores, clusters = gather_cores(rows, clustering, threads)
        self.components_ = cores if rows is X else _rows_at(X, self.core_sample_indices_)
        self._predictor: Any = Predictor(cores, clusters, self.eps_, metric, self.border)

    def _general(self, X: Any, count: int) -> Any:
        from .general import GeneralMetric

        options = {name: getattr(self, name) for name in ("metric", "metric_params", "algorithm", "leaf_size", "p")}
        return GeneralMetric(X, count, **options)

    def _fit_general(self, X: Any, weights: Floats | None) -> None:
        if self.metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"Precomputed distances must be a square matrix, but the shape is {X.shape}.")
        self._predictor = general = self._general(None if self.metric == "precomputed" else X, X.shape[0])
        self.eps_ = knee(general.kth_distances(X, self.min_samples)) if is_auto(self.eps) else float(self.eps)
        nearest, threads = self.border == "nearest", threads_for(self.n_jobs)
        self.labels_, is_core = general.cluster(X, self.eps_, self.min_samples, weights, nearest, threads)
        self.core_sample_indices_ = cores = is_core.nonzero()[0]
        self.components_ = _rows_at(X, cores)

    def _export(self) -> dict[str, Any]:
        if "labels_" not in self.__dict__:
            return {}
        state = {"eps": self.eps_, "labels": self.labels_, "cores": self.core_sample_indices_}
        if isinstance(self._predictor, Predictor):
            return state | {"components": pack_rows(self.components_), "tuned_metric": self._predictor.space.metric}
        return state | {"components": pack_rows(self.components_), "rows": pack_rows(self._predictor.rows)}

    def _restore(self, state: dict[str, Any]) -> None:
        if not state:
            return
        check_density(state["eps"], self.min_samples)
        check_choice("border", self.border, BORDERS)
        self.eps_, self.labels_, self.core_sample_indices_ = state["eps"], state["labels"], state["cores"]
        self.components_, clusters = unpack_rows(state["components"]), self.labels_[self.core_sample_indices_]
        if "tuned_metric" in state:
            self._predictor = Predictor(
                _dense(self.components_), clusters, self.eps_, state["tuned_metric"], self.border
            )
        else:
            self._predictor = self._general(unpack_rows(state["rows"]), len(self.labels_))
            self._predictor.remember(self.core_sample_indices_, clusters, self.eps_, self.border == "nearest")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = True
        return tags


def _is_too_sparse(X: Any) -> bool:
    return type(X) is not np.ndarray and issparse(X) and X.shape[0] * X.shape[1] > max(DENSE_CELLS, 10 * X.nnz)


def _dense(X: Any) -> Any:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _rows_at(X: Any, cores: Ints) -> Any:
    return X[cores] if len(cores) else np.empty((0, X.shape[1]))


def dbscan(
    X: ArrayLike,
    eps: float | str = 0.5,
    *,
    min_samples: int = 5,
    metric: str | Callable[..., float] = "minkowski",
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    border: str = "first",
) -> tuple[Ints, Ints]:
    """The core rows' indices and every row's label. The parameters are those of `DBSCAN`.

    Examples
    --------
    >>> cores, labels = dbscan([[0.0], [1.0], [2.0], [9.0]], eps=1.0, min_samples=3)
    >>> cores.tolist(), labels.tolist()
    ([1], [0, 0, 0, -1])
    """
    model = DBSCAN(
        eps,
        min_samples=min_samples,
        metric=metric,
        metric_params=metric_params,
        algorithm=algorithm,
        leaf_size=leaf_size,
        p=p,
        n_jobs=n_jobs,
        border=border,
    ).fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_
