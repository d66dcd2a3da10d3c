"""DBSCAN that stays exact, with lasting cluster ids, as rows arrive and leave."""

import threading
from datetime import timedelta
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from ..engine.arrays import Flags, Floats, Ints
from ..engine.metrics import check_density
from ..engine.radius import suggest_eps
from ..engine.space import Space
from ..engine.weights import exact_weights
from ..validation import as_rows, check_some_weight, is_auto, threads_for, unchanged_on_error
from .ids import Ids, as_ids, check_distinct
from .ledger import NO_ROWS, Batch, Ledger
from .lineage import Event
from .live_clusters import Change, LiveClusters
from .one_row import OneRowMixin
from .river_names import RiverNames
from .snapshot import export_clusters, restore_clusters
from .window import Window


class Update(NamedTuple):
    """What one call did."""

    ids: Ids  # the rows just inserted
    labels: Ints  # their clusters
    expired: Ids  # the rows that left the window
    events: list[Event]


class IncrementalDBSCAN(OneRowMixin, ClusterMixin, RiverNames):
    """After every call, the partition is that of `DBSCAN(border="nearest")` on the live rows.

    Across a call, old and new clusters are paired greedily by most shared core rows (ties: the older id).
    A paired cluster keeps its id, and any other gets one never used before. A call that raises changes nothing.

    Parameters
    ----------
    eps : float or "auto", default=0.5
        Rows at most this far apart are neighbours. "auto" chooses it again as the rows turn over.
    min_samples : int, default=5
        How many neighbours, itself included, make a row a core row; with weights, how much weight.
    metric : {"euclidean", "manhattan", "chebyshev", "cosine", "haversine", "geo"}, default="euclidean"
    window : int, optional
        Keep only this many rows, the latest to arrive.
    max_age : float or timedelta, optional
        Keep only rows with `time > newest - max_age`. Times are numbers, or datetimes for a timedelta.
    n_jobs : int, optional
        How many threads large batches use; by default every core. It never changes the result.

    Attributes
    ----------
    ids_, labels_ : ndarray of shape (n_live_rows,)
        The live rows, oldest first, and their clusters now.
    n_live_ : int
        How many rows are live.
    eps_ : float
        The radius in use.

    Examples
    --------
    >>> model = IncrementalDBSCAN(eps=1.0, min_samples=2)
    >>> model.insert([[0.0], [1.0], [3.0], [4.0]], ids=list("abde")).labels.tolist()
    [0, 0, 1, 1]
    >>> model.insert([[2.0]], ids=["c"]).events
    [Event(kind='merged', cluster=0, others=(1,))]
    >>> model.delete(["c"]).events
    [Event(kind='split', cluster=0, others=(2,))]
    """

    def __init__(
        self,
        eps: float | str = 0.5,
        min_samples: int = 5,
        metric: str = "euclidean",
        window: int | None = None,
        max_age: float | timedelta | np.timedelta64 | None = None,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.window = window
        self.max_age = max_age
        self.n_jobs = n_jobs

    def insert(
        self,
        X: ArrayLike,
        ids: Any = None,
        times: Any = None,
        sample_weight: ArrayLike | None = None,
        replace: bool = False,
        *,
        allow_gaps: bool = False,
    ) -> Update:
        """Add rows, and drop those that leave the window.

        `ids` are integers or strings, by default 0, 1, 2... A live id is an error, unless `replace` lets the new
        row take its place, as the newest. `times` are needed with `max_age`; one more than 1,000 times `max_age`
        past the newest is refused as a typo unless `allow_gaps`.
        """
        options = ids, times, sample_weight, replace, allow_gaps
        with self._lock():
            if "n_features_in_" in self.__dict__:
                return self._learn(self._as_rows(X, reset=False), *options)
            with unchanged_on_error(self):
                return self._learn(self._as_rows(X, reset=True), *options)

    def delete(self, ids: Any) -> Update:
        """Remove rows. An id that is not live is a KeyError."""
        wanted = as_ids(ids)
        check_distinct(wanted)
        with self._lock():
            clusters = self._current()
            events = clusters.apply(clusters.no_change()._replace(gone=clusters.ledger.locate(wanted)))[1]
        return Update(NO_ROWS, NO_ROWS, NO_ROWS, events)

    def advance(self, now: Any) -> Update:
        """Move the clock on to `now`, so that rows expire by `max_age` though none arrive."""
        with self._lock():
            clusters = self._unaltered()
            expired, change = self._window.advance(clusters, now)
            events, self._clusters = clusters.apply(change)[1], clusters
        return Update(NO_ROWS, NO_ROWS, expired, events)

    @property
    def ids_(self) -> Ids:
        with self._lock():
            ledger = self._current().ledger
            return ledger.ids[ledger.positions()]

    @property
    def n_live_(self) -> int:
        with self._lock():
            return self._current().ledger.count

    @property
    def labels_(self) -> Ints:
        return self.labels_of()

    @property
    def eps_(self) -> float:
        return self._clusters.space.eps

    def labels_of(self, ids: Any = None) -> Ints:
        """The rows' clusters now; by default every live row's, in the order of `ids_`."""
        return self._labels(ids, cores_only=False)

    def core_of(self, ids: Any = None) -> Flags:
        """Whether each of the rows is a core row."""
        return self._labels(ids, cores_only=True) >= 0

    def changes(self) -> tuple[Ids, Ints]:
        """The ids and labels of the live rows whose label differs from what `insert` or `changes` last gave."""
        with self._lock():
            clusters = self._current()
            positions, labels = clusters.changes()
            return clusters.ledger.ids[positions], labels

    def predict(self, X: ArrayLike) -> Ints:
        """The cluster of the nearest core row within `eps_`, else -1. The model does not change."""
        return self._predict(self._as_rows(X, reset=False))

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Self:
        """`insert`, under scikit-learn's name. `labels_` then covers all live rows."""
        self.insert(X, sample_weight=sample_weight, **options)
        return self

    def learn_one(  # type: ignore[override]
        self,
        x: Any,
        ids: Any = None,
        times: Any = None,
        sample_weight: float | None = None,
        replace: bool = False,
        *,
        allow_gaps: bool = False,
    ) -> None:
        """`insert` one row: a mapping from feature to number, or a sequence."""
        # River's pipelines read this signature, and hold back the options that are meant for other steps.
        with self._lock():
            super().learn_one(
                x, ids=ids, times=times, sample_weight=sample_weight, replace=replace, allow_gaps=allow_gaps
            )

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, **options: Any) -> Self:
        """Forget all rows, then `insert` these."""
        self.fit_predict(X, sample_weight=sample_weight, **options)
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Ints:
        """`fit`, and return a label for every row of `X`, even one that the window did not keep."""
        check_some_weight(sample_weight)
        with self._lock(), unchanged_on_error(self):
            for learnt in "_clusters", "_window", "feature_keys_":
                self.__dict__.pop(learnt, None)
            return self._learn(as_rows(self, X, reset=True), sample_weight=sample_weight, **options).labels

    def _lock(self) -> threading.RLock:
        """Kernels release the GIL, so calls from several threads must take turns."""
        return self.__dict__.get("_turn") or self.__dict__.setdefault("_turn", threading.RLock())

    def _parameters(self) -> tuple[Any, ...]:
        return self.eps, self.min_samples, self.metric, self.window, self.max_age

    def _current(self) -> LiveClusters:
        """The clusters, or before any learning an empty set of them that is not kept."""
        clusters = self.__dict__.get("_clusters")
        if clusters is None:
            return self._begin(self._parameters())
        clusters.threads = threads_for(self.n_jobs)
        clusters.reindex()
        return clusters

    def _begin(self, parameters: tuple[Any, ...]) -> LiveClusters:
        eps, min_samples, metric, window, max_age = parameters
        eps = 0.5 if is_auto(eps) else eps
        check_density(eps, min_samples)
        self._window, self._begun_with = Window(window, max_age), parameters
        return LiveClusters(Space(metric, eps), int(min_samples), Ledger(0, 0), threads_for(self.n_jobs))

    def _unaltered(self) -> LiveClusters:
        clusters = self._current()
        if self._parameters() != self._begun_with:
            raise ValueError(
                "A parameter has changed since the first rows came. Set it back, or start anew with fit()."
            )
        return clusters

    def _learn(  # type: ignore[override]
        self,
        rows: Floats,
        ids: Any = None,
        times: Any = None,
        sample_weight: ArrayLike | None = None,
        replace: bool = False,
        allow_gaps: bool = False,
    ) -> Update:
        with self._lock():
            clusters = self._unaltered()
            if not clusters.counters.arrivals:
                clusters.ledger = Ledger(0, rows.shape[1])
            weights = None if sample_weight is None else _checked_weights(sample_weight, len(rows), self.min_samples)
            arrival = self._window.admit(clusters, rows, ids, weights, times, replace=replace, allow_gaps=allow_gaps)
            change = self._with_new_radius(arrival.change, clusters) if is_auto(self.eps) else arrival.change
            (labels, events), self._clusters = clusters.apply(change), clusters
        if arrival.admitted is not None:
            labels, admitted_labels = np.full(len(rows), -1), labels
            labels[arrival.admitted] = admitted_labels
        return Update(arrival.ids, labels, arrival.expired, events)

    def _with_new_radius(self, change: Change, clusters: LiveClusters) -> Change:
        counters, live = change.counters, clusters.ledger.count + len(change.points) - len(change.gone)
        if counters.arrivals < counters.next_choice or not len(change.points):
            return change

        # A small window's radius follows chance and goes stale fast; a large one's is steadier and dearer to find.
        interval = max(live // 10, live // 2 - 2000)

        def choose(batch: Batch) -> Space:
            return Space(
                self.metric, suggest_eps(batch.rows, self.min_samples, self.metric, clusters.threads, batch.weights)
            )

        return change._replace(counters=counters._replace(next_choice=counters.arrivals + interval), choose=choose)

    def _labels(self, ids: Any, *, cores_only: bool) -> Ints:
        with self._lock():
            clusters = self._current()
            positions = clusters.ledger.positions() if ids is None else clusters.ledger.locate(as_ids(ids))
            return clusters.labels(positions, cores_only=cores_only)

    def _predict(self, rows: Floats) -> Ints:
        with self._lock():
            return self._current().predict(rows)

    def _export(self) -> dict[str, Any]:
        with self._lock():
            return export_clusters(self._unaltered()) if "_clusters" in self.__dict__ else {}

    def _restore(self, state: dict[str, Any]) -> None:
        if state:
            self._clusters = restore_clusters(self._current(), state)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock():
            state = {name: value for name, value in self.__dict__.items() if not name.startswith("_")}
            if "_clusters" in self.__dict__:
                state["_learnt"] = self._begun_with, export_clusters(self._current())
            return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_learnt" in state:
            parameters, exported = self.__dict__.pop("_learnt")
            self._clusters = restore_clusters(self._begin(parameters), exported)


def _checked_weights(sample_weight: ArrayLike, rows: int, min_samples: int) -> Floats:
    weights = exact_weights(sample_weight, rows, min_samples)
    if (weights < 0).any():
        raise ValueError(f"sample_weight is negative for row {weights.argmin()}. To take weight away, delete a row.")
    return weights
