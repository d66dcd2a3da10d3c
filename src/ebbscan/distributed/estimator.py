"""Exact DBSCAN for Dask arrays and frames."""

from typing import Any, Self

import numpy as np
from distributed import Client, get_client
from sklearn.base import BaseEstimator, ClusterMixin

from ..engine.metrics import check_count, check_density
from ..engine.space import Space
from .chunks import label_array, row_chunks
from .graph import Graph
from .job import label_chunks


class DBSCAN(ClusterMixin, BaseEstimator):
    """Cluster a table that is spread over a Dask cluster, with the labels of `ebbscan.DBSCAN(border="nearest")`.

    Parameters
    ----------
    eps : float, default=0.5
        Rows at most this far apart are neighbours.
    min_samples : int, default=5
        How many neighbours, itself included, make a row a core row.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "chebyshev", "cosine", "haversine" (latitude and longitude in radians) or
        "geo" (the same in degrees, with `eps` in metres).
    client : distributed.Client, optional
        The cluster to run on; by default that of the current client.
    part_rows : int, optional
        About how many rows one task clusters; by default it follows the workers' memory. It never changes the result.

    Attributes
    ----------
    labels_ : dask.array.Array of shape (n_rows,)
        Held by the workers, in chunks that match those of the input.
    n_clusters_ : int
    n_parts_ : int
        Into how many parts space was cut.

    Examples
    --------
    >>> import dask.array as da
    >>> from distributed import Client
    >>> X = da.from_array([[0.0], [9.0], [1.0]], chunks=2)
    >>> with Client(processes=False, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0") as client:
    ...     DBSCAN(eps=1.0, min_samples=2, client=client).fit_predict(X).compute().tolist()
    [0, -1, 0]
    """

    def __init__(
        self,
        eps: float = 0.5,
        min_samples: int = 5,
        *,
        metric: str = "euclidean",
        client: Client | None = None,
        part_rows: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.client = client
        self.part_rows = part_rows

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster a Dask array or frame of shape (n_rows, n_features), and wait until the workers hold `labels_`."""
        check_density(self.eps, self.min_samples)
        if self.part_rows is not None:
            check_count("part_rows", self.part_rows)
        space, graph = Space(self.metric, self.eps), Graph()
        chunks = row_chunks(graph, X)
        result = label_chunks(self._client(), graph, chunks, space, self.min_samples, self.part_rows)
        self.labels_ = label_array(result.labels, result.sizes)
        self.n_clusters_, self.n_parts_, self.n_features_in_ = result.clusters, result.parts, X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.asarray(X.columns, object)
        return self

    def fit_predict(self, X: Any, y: object = None) -> Any:
        """Cluster `X` and return `labels_`."""
        return self.fit(X).labels_

    def _client(self) -> Client:
        try:
            return self.client or get_client()
        except ValueError:
            raise ValueError("There is no Dask client. Pass client=distributed.Client(ADDRESS).") from None

    def __sklearn_clone__(self) -> Self:
        # A connection cannot be copied, so clones share it.
        return type(self)(**self.get_params(deep=False))

    def _export(self) -> dict[str, Any]:
        raise ValueError("This model's labels live on a Dask cluster. Store them with dask.array.to_npy_stack instead.")
