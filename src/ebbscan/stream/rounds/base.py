"""The estimator that runs rounds. A method supplies only its summary and what one round does to it."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.exceptions import NotFittedError

from ...batch.published import resolve_min_samples
from ...engine.arrays import Floats, Ints
from ...engine.metrics import check_count
from ...engine.space import check_finite
from ...validation import as_rows, is_auto, unchanged_on_error
from ..ids import Ids, as_ids
from ..lineage import Event
from ..one_row import OneRowMixin
from ..river_names import RiverNames
from . import saving, timing
from .numbering import heirs, named, renumbered
from .state import HISTORY, NO_IDS, Batch, Clock, Outcome, Round, Rows, Stream

LARGEST_VALUE = 1e100  # sums of squares must stay finite


class _Result(NamedTuple):
    stream: Stream
    serials: Ints  # of the batch
    labels: Ints
    events: list[Event]
    outliers: Ids  # final ones


class RoundClusterer(OneRowMixin, ClusterMixin, RiverNames):
    """Sees each chunk once, and keeps a summary and a bounded pool of outliers. A call that raises changes nothing."""

    min_samples: Any
    chunk_size: int
    min_chunk: int
    max_pool: int
    lifetime: Any = None

    @abstractmethod
    def _no_summary(self, columns: int) -> Any:
        """The summary of no rows."""

    @abstractmethod
    def _round(self, summary: Any, batch: Batch) -> Outcome:
        """Build, merge and prune, leaving `summary` as it was."""

    @abstractmethod
    def _label(self, summary: Any, points: Floats) -> Ints:
        """The id of each row's cluster, or -1."""

    def fit(
        self, X: ArrayLike, y: object = None, time: Any = None, ids: Any = None, *, allow_gaps: bool = False
    ) -> Self:
        """Forget all, then learn `X` in chunks of `chunk_size`.

        `labels_` is each row's cluster in its last round, carried through later merges and numbered from 0.
        The clusters take those numbers as their ids, so `predict` agrees with `labels_`.
        """
        with unchanged_on_error(self):
            for learnt in "_stream", "feature_keys_":
                self.__dict__.pop(learnt, None)
            rows = as_rows(self, X, reset=True)
            self._check_parameters()
            _check_values(rows)
            if time is not None:
                timing.advance(Clock(), self.lifetime, time, len(rows), allow_gaps=allow_gaps)
            self._run_all(rows, np.broadcast_to(np.asarray(time), len(rows)), _checked_ids(ids, 0, len(rows)))
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, time: Any = None, ids: Any = None, *, allow_gaps: bool = False
    ) -> Self:
        """Learn one chunk in one round. While fewer than `min_chunk` rows wait, hold them and label them by `predict`.

        `time` is one number or datetime, or one for each row; the latest must not precede an earlier call's.
        One over 1,000 lifetimes ahead is refused as a typo unless `allow_gaps`.
        `ids` are integers or strings that name the rows in `outliers_`, by default 0, 1, 2... in order of arrival.
        """
        with unchanged_on_error(self):
            if not isinstance(X, list | tuple) or len(X):
                X = self._as_rows(X, reset="_stream" not in self.__dict__)
            self._learn(np.asarray(X), time, ids, allow_gaps=allow_gaps)
        return self

    def learn_one(self, x: Any, time: Any = None, ids: Any = None, *, allow_gaps: bool = False) -> None:  # type: ignore[override]
        """Learn one row, as `partial_fit` would."""
        # River's pipelines read this signature, and hold back the options that are meant for other steps.
        super().learn_one(x, time=time, ids=ids, allow_gaps=allow_gaps)

    def flush(self) -> Self:
        """Run a round on the rows that wait, however few. `labels_` then covers those rows."""
        with unchanged_on_error(self):
            self._check_parameters()
            stream = self._current()
            if len(stream.waiting.ids):
                self._publish_round(stream, len(stream.waiting.ids))
            else:
                self._publish_nothing()
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """Each row's cluster id, or -1 for an outlier and before any learning. The model does not change."""
        return self._predict(self._as_rows(X, reset=False))

    @property
    def cluster_ids_(self) -> Ints:
        return np.unique(self._stream.summary.ids)

    @property
    def n_clusters_(self) -> int:
        return len(self.cluster_ids_)

    @property
    def history_(self) -> list[Round]:
        return list(self._stream.history)

    @property
    def pool_ids_(self) -> Ids:
        return self._stream.pool.ids.copy()

    @property
    def waiting_ids_(self) -> Ids:
        return self._stream.waiting.ids.copy()

    @property
    def min_samples_(self) -> int:
        return resolve_min_samples(self.min_samples, self.n_features_in_)

    @cached_property
    def _stream(self) -> Stream:
        raise NotFittedError(f"This {type(self).__name__} has learnt no rows yet. Call fit or partial_fit first.")

    def _check_parameters(self) -> None:
        if not is_auto(self.min_samples):
            check_count("min_samples", self.min_samples)
        check_count("chunk_size", self.chunk_size)
        check_count("min_chunk", self.min_chunk)
        if self.max_pool != 0:
            check_count("max_pool", self.max_pool)
        timing.as_lifetime(self.lifetime)

    def _current(self) -> Stream:
        if "_stream" in self.__dict__:
            return self._stream
        columns = self.__dict__.get("n_features_in_", 0)
        return Stream(self._no_summary(columns), Rows.none(columns), Rows.none(columns))

    def _learn(self, rows: Floats, time: Any = None, ids: Any = None, *, allow_gaps: bool = False) -> None:  # type: ignore[override]
        self._check_parameters()
        if not len(rows):
            self._publish_nothing()
            return
        _check_values(rows)
        stream = self._admit(self._current(), rows, time, ids, allow_gaps=allow_gaps)
        if len(stream.waiting.ids) >= self.min_chunk:
            self._publish_round(stream, len(rows))
        else:
            self._publish(stream, self._predict(rows), [], NO_IDS)

    def _predict(self, rows: Floats) -> Ints:
        check_finite(rows)
        if "_stream" not in self.__dict__ or not len(self._stream.summary.ids):
            return np.full(len(rows), -1)
        return self._label(self._stream.summary, rows)

    def _admit(self, stream: Stream, rows: Floats, time: Any, ids: Any, *, allow_gaps: bool) -> Stream:
        clock, times = timing.advance(stream.clock, self.lifetime, time, len(rows), allow_gaps=allow_gaps)
        arrivals = stream.arrivals + len(rows)
        chunk = Rows(
            rows,
            np.full(len(rows), stream.rounds + 1.0) if times is None else times,
            _checked_ids(ids, stream.arrivals, len(rows)),
            np.arange(stream.arrivals, arrivals),
        )
        return stream._replace(waiting=stream.waiting.followed_by(chunk), clock=clock, arrivals=arrivals)

    def _run_all(self, rows: Floats, times: Any, ids: Ids) -> None:
        stream, labels, events, outliers = self._current(), np.full(len(rows), -1), [], []
        for start in range(0, len(rows), self.chunk_size):
            chunk = slice(start, start + self.chunk_size)
            time = None if times[0] is None else times[chunk]
            result = self._run(self._admit(stream, rows[chunk], time, ids[chunk], allow_gaps=True))
            stream, labels[result.serials] = result.stream, result.labels
            events += result.events
            outliers.append(result.outliers)
        labels = named(labels, heirs(events, stream.next_id))
        self._publish(*renumbered(stream, labels, events), np.concatenate(outliers))

    def _run(self, stream: Stream) -> _Result:
        """One round on the pool and the rows that wait."""
        number, lifetime = stream.rounds + 1, timing.as_lifetime(self.lifetime)
        now = float(number) if stream.clock.unit == "rounds" else stream.clock.newest
        is_expired = now - stream.pool.times >= lifetime
        rows, fresh = stream.pool.take((~is_expired).nonzero()[0]).followed_by(stream.waiting), len(stream.waiting.ids)
        elapsed = now - stream.last_round if stream.history else 0.0
        batch = Batch(
            rows.points, len(rows.ids) - fresh, number, now, elapsed, lifetime, self.min_samples_, stream.next_id
        )
        summary, labels, events, next_id = self._round(stream.summary, batch)

        strays = (labels < 0).nonzero()[0]
        stays = now - rows.times[strays] < lifetime  # a chunk may span more than a lifetime
        stays[: max(0, len(stays) - self.max_pool)] = False
        pool = rows.take(strays[stays])
        outliers = np.concatenate((stream.pool.ids[is_expired], rows.ids[strays[~stays]]))
        clusters = summary.count_clusters()
        line = Round(number, stream.clock.shown(), fresh, clusters, len(pool.ids), len(outliers), tuple(events))
        history, nobody = (*stream.history[1 - HISTORY :], line), Rows.none(rows.points.shape[1])
        after = Stream(summary, pool, nobody, stream.clock, now, stream.arrivals, next_id, history)
        return _Result(after, rows.serials, labels, events, outliers)

    def _publish(self, stream: Stream, labels: Ints, events: list[Event], outliers: Ids) -> None:
        self._stream, self.labels_, self.events_, self.outliers_ = stream, labels, events, outliers

    def _publish_round(self, stream: Stream, rows: int) -> None:
        result = self._run(stream)
        self._publish(result.stream, result.labels[-rows:], result.events, result.outliers)

    def _publish_nothing(self) -> None:
        self.labels_, self.events_, self.outliers_ = NO_IDS, [], NO_IDS

    def _export(self) -> dict[str, Any]:
        if "_stream" not in self.__dict__:
            return {}
        return saving.export(self._stream, self.labels_, self.events_, self.outliers_)

    def _restore(self, state: dict[str, Any]) -> None:
        if state:
            self._check_parameters()
            self._publish(*saving.restore(state, self._current()))


def _check_values(rows: Floats) -> None:
    if not float(np.abs(rows).max(initial=0)) <= LARGEST_VALUE:
        check_finite(rows)
        row, column = np.argwhere(np.abs(rows) > LARGEST_VALUE)[0]
        raise ValueError(
            f"Row {row} has {rows[row, column]:g} in column {column}, and the limit is ±{LARGEST_VALUE:g}. "
            "Drop that row or rescale the column."
        )


def _checked_ids(ids: Any, first: int, count: int) -> Ids:
    values = np.arange(first, first + count) if ids is None else as_ids(ids)
    if len(values) != count:
        raise ValueError(f"There are {count} rows but {len(values)} ids. Give one id for each row.")
    return values
