"""What lasts from round to round. A round builds new values and changes none, so a failed call leaves no trace."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...engine.arrays import Floats, Ints
from ..ids import Ids
from ..lineage import Event

HISTORY = 1000  # rounds
NO_IDS = np.empty(0, np.int64)


class Rows(NamedTuple):
    """Rows that have no cluster yet, oldest first."""

    points: Floats
    times: Floats  # of arrival, on the clock that ages are read from
    ids: Ids
    serials: Ints  # how many rows came before

    @classmethod
    def none(cls, columns: int) -> "Rows":
        return cls(np.empty((0, columns)), np.empty(0), NO_IDS, NO_IDS)

    def take(self, which: Ints) -> "Rows":
        return Rows(self.points.take(which, axis=0), self.times[which], self.ids[which], self.serials[which])

    def followed_by(self, other: "Rows") -> "Rows":
        return Rows(*map(np.concatenate, zip(self, other, strict=True)))


class Round(NamedTuple):
    """One line of a model's history."""

    number: int  # from 1
    time: Any  # the newest given, or None
    rows: int  # new in this round
    clusters: int  # after it
    outliers: int  # in the pool after it
    final_outliers: int  # left the pool for good
    events: tuple[Event, ...]


class Clock(NamedTuple):
    unit: str = ""  # of ages: "rounds", "numbers" or "dates"; empty before the first row
    newest: float = -math.inf  # of the times given
    dated: bool = False  # whether those were dates

    def shown(self) -> Any:
        if self.newest == -math.inf:
            return None
        return np.datetime64(int(self.newest), "us") if self.dated else self.newest


class Batch(NamedTuple):
    """What a method needs to know for one round."""

    points: Floats  # the pool, then the chunk
    pooled: int  # how many of them are the pool
    number: int
    now: float
    elapsed: float  # since the round before
    lifetime: float
    min_samples: int
    next_id: int


class Outcome(NamedTuple):
    summary: Any  # a named tuple of arrays and floats, with `ids`, `count_clusters()` and `check()`
    labels: Ints  # of the batch
    events: list[Event]
    next_id: int


class Stream(NamedTuple):
    summary: Any
    pool: Rows
    waiting: Rows
    clock: Clock = Clock()
    last_round: float = 0.0  # its time
    arrivals: int = 0
    next_id: int = 0
    history: tuple[Round, ...] = ()

    @property
    def rounds(self) -> int:
        return self.history[-1].number if self.history else 0
