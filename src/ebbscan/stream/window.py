"""Decides which rows a call adds and which it pushes out, without changing anything."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import Floats, Ints
from ..engine.crew import Crew
from ..engine.metrics import check_count
from .clock import as_age, as_times, check_gaps, is_duration
from .ids import DEFAULT_IDS, Ids, as_ids, check_distinct, highest_integer
from .ledger import NO_ROWS, Batch, Ledger
from .live_clusters import NO_MOVES, Change, Counters, LiveClusters


class Arrival(NamedTuple):
    ids: Ids
    admitted: Ints | None  # the rows that outlive the call; None if all do
    expired: Ids  # oldest first
    change: Change


class Window:
    """Rows older than `max_age` leave, and then the earliest to arrive until `size` are left."""

    def __init__(self, size: int | None, max_age: Any) -> None:
        if size is not None:
            check_count("window", size)
        self.size, self.dated = None if size is None else int(size), is_duration(max_age)
        self.age = None if max_age is None else as_age("max_age", max_age)

    def admit(
        self,
        clusters: LiveClusters,
        rows: Floats,
        ids: Any,
        weights: Floats | None,
        times: Any,
        *,
        replace: bool,
        allow_gaps: bool,
    ) -> Arrival:
        ledger, count, (arrivals, next_id, newest, next_choice) = clusters.ledger, len(rows), clusters.counters
        with Crew(rows.size, clusters.threads) as crew:
            points = clusters.space.embed(rows, crew, first_serial=arrivals)
        if ids is None:
            ids, moves = np.arange(next_id, next_id + count), NO_MOVES
            if next_id + count > DEFAULT_IDS:
                raise ValueError("The ids given so far leave no default ones. Pass ids=.")
            next_id += count
        else:
            ids = as_ids(ids)
            moves = _replacements(ledger, ids, count, replace=replace)
            next_id = max(next_id, arrivals + count, highest_integer(ids) + 1)
        if self.age is None or not count:
            times = None
        else:
            times = self._checked_times(times, count, newest, allow_gaps=allow_gaps)
            newest = max(newest, float(times.max()))
        batch = Batch(rows, ids, weights, times)
        admitted, gone, expired = self._expiry(ledger, batch, moves, newest)
        if admitted is not None:
            batch, points, moves = batch.at(admitted), points[admitted], moves[np.isin(moves[:, 1], admitted)]
            moves[:, 1] = admitted.searchsorted(moves[:, 1])
        counters = Counters(arrivals + count, next_id, newest, next_choice)
        return Arrival(ids, admitted, expired, Change(batch, points, gone, moves, counters))

    def advance(self, clusters: LiveClusters, now: Any) -> tuple[Ids, Change]:
        if self.age is None:
            raise ValueError("advance() expires rows by age, so the model needs a max_age.")
        change = clusters.no_change()
        newest = max(change.counters.newest, float(as_times(now, 1, dated=self.dated)[0]))
        _, gone, expired = self._expiry(clusters.ledger, change.batch, NO_MOVES, newest)
        return expired, change._replace(gone=gone, counters=change.counters._replace(newest=newest))

    def _checked_times(self, times: Any, count: int, newest: float, *, allow_gaps: bool) -> Floats:
        if times is None:
            raise ValueError("With max_age, every row needs a time. Pass times=.")
        checked = as_times(times, count, dated=self.dated)
        if not allow_gaps:
            check_gaps(checked, newest, self.age or math.inf, dated=self.dated)
        return checked

    def _expiry(self, ledger: Ledger, batch: Batch, moves: Ints, newest: float) -> tuple[Ints | None, Ints, Ids]:
        """The batch's rows that stay, the positions that leave (replaced ones too), and the ids that expire."""
        added, admitted = len(batch.ids), None
        gone = replaced = np.sort(moves[:, 0]) if len(moves) else NO_ROWS
        if self.age is not None:
            cutoff = min(newest - self.age, math.nextafter(newest, -math.inf))  # an age may be lost in rounding
            gone = _union(gone, ledger.aged(cutoff))
            if added and batch.times is not None and batch.times.min() <= cutoff:
                admitted = np.flatnonzero(batch.times > cutoff)
                added = len(admitted)
        if self.size is not None:
            if added > self.size:
                admitted, added = (np.arange(added) if admitted is None else admitted)[-self.size :], self.size
            if (excess := ledger.count - len(gone) + added - self.size) > 0:
                gone = _union(gone, ledger.oldest(excess, gone))
        expired = ledger.ids[np.delete(gone, gone.searchsorted(replaced)) if len(replaced) else gone]
        if admitted is not None:
            expired = np.concatenate([expired, np.delete(batch.ids, admitted)])
        return admitted, gone, expired


def _union(positions: Ints, others: Ints) -> Ints:
    return others if not len(positions) else positions if not len(others) else np.union1d(positions, others)


def _replacements(ledger: Ledger, ids: Ids, count: int, *, replace: bool) -> Ints:
    """Pairs of a live row's position and the row of the batch that has its id."""
    if len(ids) != count:
        raise ValueError(f"There are {count} rows but {len(ids)} ids. Give one id for each row.")
    check_distinct(ids)
    positions = ledger.find(ids)
    rows = (positions >= 0).nonzero()[0]
    if not len(rows):
        return NO_MOVES
    if not replace:
        raise ValueError(
            f"The id {ids[rows].tolist()[0]!r} is already live. No rows were added. Pass replace=True to move it."
        )
    return np.column_stack([positions[rows], rows])
