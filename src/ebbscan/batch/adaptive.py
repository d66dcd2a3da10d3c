"""Clustering with nothing to tune."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from ..engine.adaptive.cluster import Territories, cluster_adaptively
from ..engine.arrays import Ints
from ..engine.metrics import METRICS, check_choice
from ..validation import as_rows, threads_for, unchanged_on_error


class AdaptiveDBSCAN(ClusterMixin, BaseEstimator):
    """Find clusters of any shape and density with no radius to choose, and label the other rows -1.

    Data without clusters come back as one. The order of the rows never changes a row's label.

    Parameters
    ----------
    metric : {"euclidean", "manhattan", "chebyshev", "cosine", "haversine", "geo"}, default="euclidean"
        As in `DBSCAN`. Under "cosine" a row of zeros has no direction, and is noise.
    min_cluster_size : int, optional
        No cluster has fewer rows. A smaller group joins the cluster beside it or becomes noise.
        By default a group needs five rows to split off.
    n_jobs : int, optional
        How many threads to use; by default every core. It never changes the result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The clusters are numbered from 0, largest first.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> tight, loose = rng.normal(0, 0.1, (300, 2)), rng.normal(20, 3, (200, 2))
    >>> model = AdaptiveDBSCAN().fit(np.vstack([tight, loose]))
    >>> model.predict([[0, 0], [21, 19], [-50, 80]]).tolist()
    [0, 1, -1]
    """

    def __init__(
        self, *, metric: str = "euclidean", min_cluster_size: int | None = None, n_jobs: int | None = None
    ) -> None:
        self.metric = metric
        self.min_cluster_size = min_cluster_size
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster `X`, of shape (n_rows, n_features), into `labels_`."""
        with unchanged_on_error(self):
            rows, threads = as_rows(self, X, reset=True), threads_for(self.n_jobs)
            self.labels_, self._territories = cluster_adaptively(rows, self.metric, self.min_cluster_size, threads)
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """Give each new row the label of the nearest fitted row, or -1 if it lies outside that row's neighbourhood."""
        check_is_fitted(self)
        return self._territories.predict(as_rows(self, X, reset=False), threads_for(self.n_jobs))

    def _export(self) -> dict[str, Any]:
        if "labels_" not in self.__dict__:
            return {}
        metric, exponent, points, labels, reaches = self._territories
        sites = {"site_points": points, "site_labels": labels, "site_reaches": reaches}
        return {"labels": self.labels_, "fitted_metric": metric, "unit_exponent": exponent} | sites

    def _restore(self, state: dict[str, Any]) -> None:
        if not state:
            return
        check_choice("metric", state["fitted_metric"], METRICS)
        points, labels = np.asarray(state["site_points"], np.float64), np.asarray(state["site_labels"], np.int32)
        reaches = np.asarray(state["site_reaches"], np.float32)
        if points.ndim != 2 or not labels.shape == reaches.shape == (len(points),) or not np.isfinite(points).all():
            raise ValueError("There must be one label and one reach for each site, and every site must be finite.")
        if not abs(state["unit_exponent"]) < 2200:
            raise ValueError("The unit must be a power of two that a float can hold.")
        self.labels_ = state["labels"]
        self._territories = Territories(state["fitted_metric"], int(state["unit_exponent"]), points, labels, reaches)
