"""The live rows in order of arrival, with their ids, times and weights."""

from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import Floats, Ints
from ..engine.live.expiry import BLOCK_BITS, aged_rows, oldest_rows, turn_over
from .ids import Ids, is_rising

NO_ROWS = np.empty(0, np.int64)
SMALLEST_ROOM = 1024


class Batch(NamedTuple):
    rows: Floats
    ids: Ids
    weights: Floats | None
    times: Floats | None

    def at(self, index: Any) -> "Batch":
        return Batch(*(None if field is None else field[index] for field in self))  # type: ignore[arg-type]


class Ledger:
    """An append-only log, in which a row's *position* is its number in the live index. When full it is copied.

    New rows are first staged past the end, where they change nothing, and count only once committed.
    """

    def __init__(self, count: int, columns: int) -> None:
        self.capacity = capacity = count + max(count * 5 // 8, SMALLEST_ROOM)
        self.first = self.end = self.count = 0
        self.rows, self.ids = np.empty((capacity, columns)), np.empty(capacity + 1, np.int64)
        self.weights, self.times = np.ones(capacity), np.zeros(capacity)
        self.is_live, self.reported = np.zeros(capacity + 1, np.bool_), np.empty(capacity, np.int64)
        self._earliest, self._found = np.full((capacity >> BLOCK_BITS) + 1, -np.inf), np.empty(capacity + 1, np.int64)
        self._positions: dict[int | str, int] | None = None  # while ids only rise, bisection serves instead

    def positions(self) -> Ints:
        return np.flatnonzero(self.is_live[: self.end])

    def batch_at(self, positions: Ints) -> Batch:
        return Batch(
            self.rows.take(positions, axis=0), self.ids[positions], self.weights[positions], self.times[positions]
        )

    def find(self, ids: Ids) -> Ints:
        """The position of each id, or -1 if it is not live."""
        if self._positions is None and ids.dtype != object:
            at = self.ids[: self.end].searchsorted(ids)
            return np.where(self.is_live[at] & (self.ids[at] == ids), at, -1)
        lookup = self._lookup()
        return np.array([lookup.get(item, -1) for item in ids.tolist()], np.int64)

    def locate(self, ids: Ids) -> Ints:
        positions = self.find(ids)
        if len(ids) and positions.min() < 0:
            raise KeyError(f"No live row has the id {ids[positions < 0].tolist()[0]!r}. Nothing was changed.")
        return positions

    def aged(self, cutoff: float) -> Ints:
        count = aged_rows(self.times, self.is_live, self._earliest, self.first, self.end, cutoff, self._found)
        return self._found[:count].copy()

    def oldest(self, count: int, skipped: Ints) -> Ints:
        found = np.empty(count, np.int64)
        oldest_rows(self.is_live, self.first, skipped, found)
        return found

    def stage(self, batch: Batch, offset: int = 0) -> None:
        span = slice(self.end + offset, self.end + offset + len(batch.ids))
        if batch.ids.dtype == object and self.ids.dtype != object:
            self._lookup()
            self.ids = self.ids.astype(object)
        self.rows[span], self.ids[span] = batch.rows, batch.ids
        self.weights[span] = 1.0 if batch.weights is None else batch.weights
        if batch.times is not None:
            self.times[span] = batch.times
            self._earliest[span.start >> BLOCK_BITS : (span.stop >> BLOCK_BITS) + 1] = -np.inf

    def commit(self, added: int, gone: Ints) -> None:
        end = self.end + added
        if self._positions is None and not is_rising(self.ids[max(self.end - 1, 0) : end]):
            self._lookup()
        if self._positions is not None:
            for item in self.ids[gone].tolist():
                del self._positions[item]
            self._positions.update(zip(self.ids[self.end : end].tolist(), range(self.end, end), strict=True))
        self.first = turn_over(self.is_live, self.first, self.end, end, gone)
        self.end, self.count = end, self.count + added - len(gone)

    def renewed(self, kept: Ints, batch: Batch) -> "Ledger":
        """A new ledger of the `kept` positions and then the batch. This one stays as it is."""
        ledger = Ledger(len(kept) + len(batch.ids), self.rows.shape[1])
        ledger.stage(self.batch_at(kept))
        ledger.stage(batch, len(kept))
        ledger.commit(len(kept) + len(batch.ids), NO_ROWS)
        ledger.reported[: len(kept)] = self.reported[kept]
        return ledger

    def _lookup(self) -> dict[int | str, int]:
        if self._positions is None:
            live = self.positions()
            self._positions = dict(zip(self.ids[live].tolist(), live.tolist(), strict=True))
        return self._positions
