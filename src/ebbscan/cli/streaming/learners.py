"""What the commands need of a model, whichever method it is."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ebbscan.cli.streaming.batches import Limits
from ebbscan.cli.streaming.settings import WARM_UP_ROWS
from ebbscan.stream.clock import as_age, check_gaps, is_duration
from ebbscan.stream.incremental import IncrementalDBSCAN
from ebbscan.stream.lineage import Event
from ebbscan.stream.rounds.base import RoundClusterer


class Lesson(NamedTuple):
    """What learning one batch gave."""

    labels: np.ndarray
    events: list[Event]
    late: int = 0  # rows that were too old for the window on arrival
    moved: int = 0  # rows that took the place of a live one
    outliers: np.ndarray = np.empty(0, np.int64)  # the ids of rows that will now never join a cluster


class Learner:
    """An estimator that keeps every row, in order and with no ids, as Canopy, IDBSCAN and AMF-IDBSCAN do."""

    window: int | None = None
    keeps_every_row = True

    def __init__(self, model: Any) -> None:
        if not hasattr(model, "partial_fit"):
            raise ValueError(
                f"{type(model).__name__} clusters a whole table at once and cannot take more rows; "
                "stream into a new state with another --method, or make the state with cluster --eps auto."
            )
        self.model = model

    @property
    def age(self) -> Any:
        """How long the model remembers by the clock, if it does."""
        return None

    @cached_property
    def span(self) -> float | None:
        """`age` in the unit of the rows' times."""
        return None if self.age is None else as_age("The age", self.age)

    @cached_property
    def is_dated(self) -> bool:
        return is_duration(self.age)

    @property
    def is_new(self) -> bool:
        return not hasattr(self.model, "n_features_in_")

    @property
    def chooses_parameters(self) -> bool:
        return any(isinstance(value, str) and value == "auto" for value in self.model.get_params().values())

    @property
    def needs_warm_up(self) -> bool:
        return self.is_new and self.chooses_parameters

    @property
    def horizon(self) -> float:
        """How many of the latest rows the model is sure to remember."""
        return math.inf if self.keeps_every_row else 0

    def default_batch(self, rows_so_far: int) -> int:
        """Labelling a batch is a pass over all rows, so batches grow with those to keep the total linear."""
        return max(10_000, rows_so_far // 2)

    def warm_up_limits(self) -> Limits:
        """The first batch, from which automatic parameters are chosen."""
        return Limits(WARM_UP_ROWS, None)

    def learn(
        self, values: np.ndarray, ids: np.ndarray, times: np.ndarray, newest: float, *, allow_gaps: bool
    ) -> Lesson:
        self.model.partial_fit(values)
        return Lesson(self.model.labels_[-len(values) :], [])

    def live_rows(self) -> np.ndarray | None:
        """The values of the live rows, if the model can give them."""
        return None

    def labels(self) -> np.ndarray:
        """The labels of the rows that the model holds, or else those of its last batch."""
        return np.empty(0, np.int64) if self.is_new else self.model.labels_

    def cluster_count(self) -> int:
        labels = self.labels()
        return len(np.unique(labels[labels >= 0]))

    def progress(self) -> tuple[int, float | None]:
        """The next default id and the latest time, for a model that was saved from Python."""
        return len(self.labels()), None

    def _count_late(self, times: np.ndarray, clock: float | np.ndarray) -> int:
        return int(np.count_nonzero(times <= clock - self.span)) if self.span else 0

    def _clock(self, times: np.ndarray) -> np.ndarray | None:
        if self.age is None:
            return None
        return times.astype(np.int64).view("datetime64[us]") if self.is_dated else times


class WindowLearner(Learner):
    """IncrementalDBSCAN, which knows each live row by its id."""

    keeps_every_row = False

    def __init__(self, model: IncrementalDBSCAN) -> None:
        super().__init__(model)
        model.labels_of()  # refuses bad parameters before any input is read
        self.window = model.window

    @property
    def age(self) -> Any:
        return self.model.max_age

    @property
    def horizon(self) -> float:
        return (self.window or math.inf) if self.age is None else 0

    def learn(
        self, values: np.ndarray, ids: np.ndarray, times: np.ndarray, newest: float, *, allow_gaps: bool
    ) -> Lesson:
        before = self.model.n_live_
        update = self.model.insert(values, ids, self._clock(times), replace=True, allow_gaps=allow_gaps)
        moved = before + len(values) - len(update.expired) - self.model.n_live_
        return Lesson(update.labels, update.events, self._count_late(times, max(newest, times.max())), moved)

    def default_batch(self, rows_so_far: int) -> int:
        return 10_000

    def warm_up_limits(self) -> Limits:
        return Limits(min(WARM_UP_ROWS, self.window or WARM_UP_ROWS), self.span and 0.9 * self.span)  # all stay live

    def live_rows(self) -> np.ndarray:
        return self.model._export().get("rows", np.empty((0, 0)))

    def progress(self) -> tuple[int, float | None]:
        saved = self.model._export()
        return saved.get("next_id", 0), saved.get("newest")


class RoundLearner(Learner):
    """ODED, EINCKM and EDDS, which learn in rounds and give up on outliers after a while."""

    keeps_every_row = False

    def __init__(self, model: RoundClusterer, has_times: bool) -> None:
        super().__init__(model)
        model._check_parameters()
        self.has_times = has_times

    @property
    def age(self) -> Any:
        lifetime = self.model.lifetime
        is_number = isinstance(lifetime, int | float) and lifetime < math.inf
        return lifetime if is_duration(lifetime) or (is_number and self.has_times) else None

    def learn(
        self, values: np.ndarray, ids: np.ndarray, times: np.ndarray, newest: float, *, allow_gaps: bool
    ) -> Lesson:
        if self.span and not allow_gaps:
            check_gaps(times, newest, self.span, dated=self.is_dated)
        is_first = self.is_new
        # The model's clock cannot run backwards, so a late row counts as arriving now.
        self.model.partial_fit(values, time=self._clock(np.maximum(times, newest)), ids=ids, allow_gaps=True)
        if is_first and len(self.model.waiting_ids_):
            self.model.flush()
        # The warm-up batch may span many lifetimes, so each row is measured against the rows before it.
        late = self._count_late(times, np.maximum.accumulate(np.maximum(times, newest)))
        return Lesson(self.model.labels_, self.model.events_, late, outliers=self.model.outliers_)

    def default_batch(self, rows_so_far: int) -> int:
        return 500

    def cluster_count(self) -> int:
        return 0 if self.is_new else self.model.n_clusters_

    def progress(self) -> tuple[int, float | None]:
        stream = self.model._current()
        return stream.arrivals, stream.clock.newest


def learner_for(model: Any, *, has_times: bool) -> Learner:
    if isinstance(model, RoundClusterer):
        return RoundLearner(model, has_times)
    return WindowLearner(model) if isinstance(model, IncrementalDBSCAN) else Learner(model)


def with_row_ids(model: Any, command: str) -> IncrementalDBSCAN:
    if not isinstance(model, IncrementalDBSCAN):
        raise ValueError(
            f"The state holds {type(model).__name__}, which keeps no rows by id, so {command} cannot work on it; "
            "label rows with predict, or make the state with stream or cluster --eps auto and no --method."
        )
    return model
