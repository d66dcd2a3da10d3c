"""The clusters of a ledger's rows, kept current by single steps or by a rebuild, whichever is cheaper."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import int64, typeof

from ..engine.arrays import Floats, Indices, Ints, Slab, frozen
from ..engine.crew import Crew
from ..engine.interrupts import uninterrupted
from ..engine.jit import unchecked
from ..engine.lanes import LANES
from ..engine.live.build import build_live
from ..engine.live.components import oldest_row, rename
from ..engine.live.labels import calm, label_new_rows, labels_of_points, labels_of_rows, stirred_rows
from ..engine.live.state import Live
from ..engine.live.step import GAVE_UP, step
from ..engine.live.survey import survey_on_threads
from ..engine.order import spatial_order
from ..engine.space import Space
from .ledger import NO_ROWS, SMALLEST_ROOM, Batch, Ledger
from .lineage import Event, pair_clusters, pair_labellings

NO_MOVES = np.empty((0, 2), np.int64)
IN_TURN = np.arange(800, dtype=np.int32)  # the order of a step's rows; more are worth sorting in space
# Work is counted in tests of a node. These figures say when a rebuild is cheaper, and never change a result.
REBUILD_OVERHEAD = 20_000
REBUILD_PER_ROW = 6
FIRST_GUESS_PER_ROW = 30.0
WORTH_THREADS = 400_000  # work times columns


class Counters(NamedTuple):
    """What a stream has seen, beyond its live rows."""

    arrivals: int = 0
    next_id: int = 0
    newest: float = -math.inf
    next_choice: int = 0  # the number of arrivals at which an automatic radius is chosen again


class Change(NamedTuple):
    batch: Batch
    points: Floats  # the batch, embedded
    gone: Ints  # positions
    moves: Ints  # pairs of a position in `gone` and the row of the batch that replaces it
    counters: Counters
    choose: Callable[[Batch], Space] | None = None  # a new space for the rows that are live afterwards


class LiveClusters:
    """The rows and `core_clusters()` are the whole state. The index follows from them and may be dropped."""

    def __init__(self, space: Space, min_samples: int, ledger: Ledger, threads: int | None) -> None:
        self.space, self.min_samples, self.ledger, self.threads = space, min_samples, ledger, threads
        self.counters, self.next_cluster = Counters(), 0
        self._live: Live | None = None
        self._core_clusters = NO_ROWS  # while there is no index
        self._slab = Slab()
        self._work_per_row = FIRST_GUESS_PER_ROW

    def no_change(self) -> Change:
        batch = self.ledger.batch_at(NO_ROWS)
        return Change(batch, batch.rows, NO_ROWS, NO_MOVES, self.counters)

    def restore(self, core_clusters: Ints, next_cluster: int, counters: Counters) -> None:
        self._core_clusters, self.next_cluster, self.counters = core_clusters, next_cluster, counters
        self._rebuild(self.no_change())
        if not np.array_equal(self.core_clusters(), core_clusters):
            raise ValueError("the saved clusters are not those of the saved rows")

    def apply(self, change: Change) -> tuple[Ints, list[Event]]:
        """Make a change, wholly or not at all. Return the batch's labels and the events."""
        ledger, added, removed = self.ledger, len(change.points), len(change.gone)
        budget = REBUILD_OVERHEAD + ledger.count * REBUILD_PER_ROW
        fits = ledger.end + added <= ledger.capacity <= 3 * (ledger.count + added - removed + SMALLEST_ROOM)
        if self._live and fits and not change.choose and (added + removed) * self._work_per_row < budget:
            if not rename.overloads:  # type: ignore[attr-defined]
                self._load_kernels(self._live)
            with uninterrupted():
                if outcome := self._step(self._live, change, 2 * budget):
                    return outcome
        self._work_per_row *= 0.9  # so that steps are tried again once in a while
        return self._rebuild(change)

    def labels(self, positions: Ints, *, cores_only: bool = False) -> Ints:
        if not self._live or not len(positions):
            return np.empty(0, np.int64)
        with Crew(0 if cores_only else 2 * len(positions) * self.ledger.rows.shape[1], self.threads) as crew:
            return labels_of_rows(self._live, positions, cores_only, crew)

    def core_clusters(self) -> Ints:
        """By live row: its cluster if it is core, else -1."""
        return self.labels(self.ledger.positions(), cores_only=True) if self._live else self._core_clusters

    def reindex(self) -> None:
        """Build the index if an interrupted change left none. Positions hold from here to the next change."""
        if not self._live and self.ledger.count:
            self._rebuild(self.no_change())

    def predict(self, rows: Floats) -> Ints:
        with Crew(8 * rows.size, self.threads) as crew:
            points = self.space.embed(rows, crew, first_serial=self.counters.arrivals)
            return labels_of_points(self._live, points, crew) if self._live else np.full(len(rows), -1)

    def changes(self) -> tuple[Ints, Ints]:
        """The positions and labels of the rows whose label is not the one last reported."""
        live, ledger = self._live, self.ledger
        if not live:
            return NO_ROWS, NO_ROWS
        positions = np.empty(ledger.count + 1, np.int64)
        count = stirred_rows(live, positions)
        positions = ledger.positions() if count < 0 else np.sort(positions[:count])
        labels = self.labels(positions)
        changed = labels != ledger.reported[positions]
        ledger.reported[positions] = labels
        calm(live, ledger.count // 4 + LANES)
        return positions[changed], labels[changed]

    def _load_kernels(self, live: Live) -> None:
        """Compile with nothing to do: Ctrl-C is still let through, and no later step will stall."""
        step(live, 0, IN_TURN[:0], NO_ROWS, NO_MOVES, 0, False, self._overlaps, NO_ROWS)
        survey_on_threads(live, 0, IN_TURN[:0], NO_ROWS, 0, Crew(0))
        label_new_rows(live, 0, IN_TURN[:0], NO_ROWS)
        oldest_row.compile((typeof(live.components), typeof(live.sites), int64))  # type: ignore[attr-defined]
        rename(live.components, live.sites, NO_MOVES)

    def _drop_index(self) -> Ints:
        self._core_clusters, self._live = self.core_clusters(), None
        return self._core_clusters

    def _step(self, live: Live, change: Change, budget: int) -> tuple[Ints, list[Event]] | None:
        ledger, added, changed = self.ledger, len(change.points), len(change.points) + len(change.gone)
        first, moves = ledger.end, change.moves
        if added:
            ledger.stage(change.batch)
            live.points[first : first + added] = change.points
        if len(moves):
            moves = np.column_stack([moves[:, 0], moves[:, 1] + first])
        order, gone = (IN_TURN[:added], change.gone) if changed <= len(IN_TURN) else _in_spatial_order(live, change)
        labels, cells = ledger.reported[first : first + added], changed * self._work_per_row * live.points.shape[1]
        is_large = cells > WORTH_THREADS
        if is_large and not self._survey(live, order, gone, budget):
            count = GAVE_UP
        else:
            gone, moves = np.ascontiguousarray(gone, np.int64), np.ascontiguousarray(moves, np.int64)
            count = unchecked(step)(live, first, order, gone, moves, budget, is_large, self._overlaps, labels)
        if count == GAVE_UP:
            self._work_per_row = max(self._work_per_row, budget / changed)
            self._drop_index()
            return None
        if changed:
            work = live.components.usage["work"].item() / changed
            self._work_per_row += (work - self._work_per_row) * changed / (changed + LANES)
        ledger.commit(added, change.gone)
        self.counters, events = change.counters, self._settle_ids(live, count) if count else []
        if count:
            label_new_rows(live, first, order, labels)
        return labels.copy(), events

    def _survey(self, live: Live, order: Indices, gone: Ints, budget: int) -> bool:
        try:
            with Crew(budget, self.threads) as crew:
                return survey_on_threads(live, self.ledger.end, order, gone, budget, crew)
        except BaseException:  # no memory or no thread, after slots have been added
            self._drop_index()
            raise

    def _settle_ids(self, live: Live, overlaps: int) -> list[Event]:
        seniority = partial(oldest_row, live.components, live.sites)
        ids, events = pair_clusters(self._overlaps[:overlaps].tolist(), seniority, self.next_cluster)
        if ids:
            rename(live.components, live.sites, np.array(list(ids.items())))
            self.next_cluster = max(self.next_cluster, max(ids.values()) + 1)
        return events

    def _rebuild(self, change: Change) -> tuple[Ints, list[Event]]:
        """Work on the side and swap at the end, so that an interrupted rebuild changes nothing."""
        stays, before = self.ledger.is_live[: self.ledger.end].copy(), np.full(self.ledger.end, -1)
        before[stays] = self._drop_index()
        stays[change.gone] = False
        kept = np.flatnonzero(stays)
        carried = np.append(before[kept], np.full(len(change.points), -1))
        carried[len(kept) + change.moves[:, 1]] = before[change.moves[:, 0]]

        new = LiveClusters(self.space, self.min_samples, self.ledger.renewed(kept, change.batch), self.threads)
        new.counters, new._work_per_row = change.counters, self._work_per_row
        if len(carried):
            new._slab = self._slab
        if change.choose and new.ledger.count:
            new.space = change.choose(new.ledger.batch_at(new.ledger.positions()))
        if new.ledger.count:
            new._build()
        ids, events = pair_labellings(before[change.gone], carried, new.core_clusters(), self.next_cluster)
        if new._live:
            new._live.components.records["cluster"][: len(ids)] = ids
        new.next_cluster = max(self.next_cluster, int(ids.max(initial=-1)) + 1)
        labels = new.labels(np.arange(len(kept), new.ledger.end))
        new.ledger.reported[len(kept) : new.ledger.end] = labels
        self.__dict__ = new.__dict__
        return labels, events

    def _build(self) -> None:
        ledger = self.ledger
        with Crew(ledger.rows[: ledger.count].size, self.threads) as crew:
            embedded, points = self.space.embed(ledger.rows[: ledger.count], crew), ledger.rows
            if not np.may_share_memory(embedded, points):
                points = np.empty((ledger.capacity, embedded.shape[1]))
                points[: ledger.count] = embedded
            self._live = build_live(
                points, ledger.weights, ledger.count, self.space.radius, self.min_samples, self._slab, crew
            )
        self._overlaps = np.empty((3 * ledger.capacity, 3), np.int64)


def _in_spatial_order(live: Live, change: Change) -> tuple[Indices, Ints]:
    """The order changes no result, and neighbours in space share their cache lines."""
    order = spatial_order(frozen(change.points), Crew(0))[0] if len(change.points) else IN_TURN[:0]
    return order, change.gone[live.sites["slot"][live.rows["site"][change.gone]].argsort()]
