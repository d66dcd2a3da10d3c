"""Cluster sizes and events during one run, in bounded memory, for `--report`."""

from collections import deque
from typing import Any

import numpy as np

from ebbscan.cli.streaming.learners import Learner, RoundLearner
from ebbscan.cli.streaming.state import State
from ebbscan.report.phrases import describe_settings
from ebbscan.stream.lineage import Event

_MOST_STEPS, _MOST_EVENTS, _STEPS_PER_TURNOVER = 1000, 100_000, 20


class History:
    def __init__(self, state: State, learner: Learner) -> None:
        self.state, self.learner = state, learner
        self.steps: list[dict[str, Any]] = []
        self.events: deque[dict[str, Any]] = deque(maxlen=_MOST_EVENTS)
        self._first_row, self._next_row, self._stride = state.rows, 0, 1

    def add(self, rows: int, events: list[Event]) -> None:
        """Note a batch that brought the stream to this many rows."""
        at = self._at(rows)
        self.events.extend({"at": at, **event._asdict()} for event in events)
        if rows < self._next_row:
            return
        labels = self._count(at)
        if len(self.steps) >= _MOST_STEPS:
            del self.steps[::2]
            self._stride = 2 * (rows - self._first_row) // _MOST_STEPS
        self._next_row = rows + max(self._stride, labels // _STEPS_PER_TURNOVER)  # a count is a pass over the window

    def write(self, path: str, title: str, summary: dict[str, Any]) -> None:
        from ebbscan.report.stream_page import write_stream_report

        settings, notes = describe_settings(summary), summary["notes"]
        self._count(self._at(self.state.rows))
        if isinstance(self.learner, RoundLearner):
            notes = [*notes, "This method keeps no rows, so sizes count the rows of one batch."]
        if len(self.events) == _MOST_EVENTS:
            notes = [*notes, f"Only the last {_MOST_EVENTS:,} events are shown."]
        axis = (self.state.recipe and self.state.recipe.time) or "rows read"
        write_stream_report(path, self.steps, list(self.events), title=title, axis=axis, settings=settings, notes=notes)

    def _count(self, at: Any) -> int:
        ids, sizes = np.unique(self.learner.labels(), return_counts=True)
        self.steps.append({"at": at, "sizes": dict(zip(ids.tolist(), sizes.tolist(), strict=True))})
        return int(sizes.sum())

    def _at(self, rows: int) -> Any:
        recipe, newest = self.state.recipe, self.state.newest
        if recipe is None or newest is None or newest == -np.inf:
            return rows
        return np.datetime64(int(newest), "us") if recipe.has_dates else newest
