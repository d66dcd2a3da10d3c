"""Feeds an input to a state, batch by batch, and saves as it goes."""

import math
import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from ebbscan.cli.errors import naming_cells
from ebbscan.cli.streaming.batches import WITNESSES, Limits, check_lone_leap, earlier_copies, end_of_batch, leap_error
from ebbscan.cli.streaming.intake import Intake
from ebbscan.cli.streaming.outputs import Outputs
from ebbscan.cli.streaming.recipe import Rows, ids_from_text
from ebbscan.cli.streaming.sinks import save_and_flush
from ebbscan.stream.clock import TimeGapError
from ebbscan.table.line_parser import counted_from
from ebbscan.table.names import count_of

SHORTEST_INTERVAL = 0.5  # seconds between checkpoints while rows keep coming
WORK_PER_CHECKPOINT = 10  # times the cost of the last one, so that saving takes a tenth of the time at most


class Stopped(Exception):
    """The user asked to stop, and a batch has just ended."""


class Run:
    def __init__(self, intake: Intake, outputs: Outputs, should_stop: Callable[[], bool], *, allow_gaps: bool) -> None:
        self.intake, self.outputs, self.should_stop, self.allow_gaps = intake, outputs, should_stop, allow_gaps
        self.state, self.learner, self.source, self.notes = intake.state, intake.learner, intake.source, intake.notes
        self.counts: Counter[str] = Counter()  # this run's rows, gaps, late rows and events by kind
        self._labels: list[np.ndarray] = []  # of the first rows that wait, which are learnt but not handed over
        self._is_dirty, self._due = False, time.monotonic() + SHORTEST_INTERVAL

    def feed(self) -> None:
        """Take all of the input. Whatever stops that, the batches before it are saved and written out."""
        try:
            self._read_all()
        except Stopped:
            pass
        except ValueError as error:
            self._close()
            if not self.counts["rows"]:
                raise
            raise ValueError(f"{error} The state has this input up to row {self.source.taken:,}.") from error
        self._close()
        for sink in self.outputs.sinks:
            sink.create()

    def _read_all(self) -> None:
        try:
            for block in self.source.new_blocks():
                self.intake.receive(block)
                self._drain(is_all=block.is_lull)
                if block.is_lull:
                    self._checkpoint()
                if self.should_stop():
                    if self.source.is_pipe:  # its rows cannot be read again, so none is left waiting
                        break
                    raise Stopped
        except ValueError:
            if self.source.is_pipe:
                self._drain(is_all=True)
            raise
        self.intake.release()
        self._drain(is_all=True)

    def _drain(self, *, is_all: bool) -> None:
        """Learn the batches whose ends are certain, or with `is_all` every row that waits."""
        rows = self.intake.waiting
        if rows is None or not len(rows.frame):
            return
        ids, copies = (None, None) if rows.ids is None else (ids_from_text(rows.ids), earlier_copies(rows.ids))
        start, total, first_row = 0, len(rows.frame), self.source.taken
        while start < total:
            end = end_of_batch(rows.times, copies, start, self._newest, self._limits())
            if end + WITNESSES >= total and not is_all:
                break
            try:
                self._check_leaps(rows.times, start, end)
                self._learn(rows, ids, start, end)
            except ValueError as error:
                self._hand_over()
                self.intake.waiting = None
                raise counted_from(error, "Row", first_row) from error
            start = end
            if time.monotonic() > self._due:
                self._checkpoint()
            if self.should_stop() and not self.source.is_pipe:
                raise Stopped
        self._hand_over()

    @property
    def _newest(self) -> float:
        return -math.inf if self.state.newest is None else self.state.newest

    def _limits(self) -> Limits:
        learner, span = self.learner, self.learner.span
        if learner.needs_warm_up:
            return learner.warm_up_limits()
        rows = self.state.batch or learner.default_batch(self.state.rows)
        return Limits(min(rows, max(1, learner.window // 10)) if learner.window else rows, span and span / 10)

    def _check_leaps(self, times: np.ndarray, start: int, end: int) -> None:
        """Refuse a batch with a mistyped time. Only the warm-up batch can hold one past its first row."""
        learner = self.learner
        if learner.span and not self.allow_gaps:
            clock = np.maximum.accumulate(np.r_[self._newest, times[start:end]]) if learner.is_new else [self._newest]
            for at in range(start, end if learner.is_new else start + 1):
                check_lone_leap(times, at, clock[at - start], learner.span, dated=learner.is_dated)

    def _learn(self, rows: Rows, ids: np.ndarray | None, start: int, end: int) -> None:
        state, learner, is_redone = self.state, self.learner, self.source.must_redo_last
        assert state.recipe
        at = start + np.flatnonzero(rows.usable[start:end])
        values, times, first_id = rows.values[at], rows.times[at], state.rows - is_redone
        labels, newest = np.full(end - start, -1), self._newest
        if len(at):
            if learner.needs_warm_up:
                self.notes.append(f"Automatic settings were first chosen from {count_of(len(at), 'warm-up row')}.")
            try:
                batch_ids = at + (first_id - start) if ids is None else ids[at]
                with naming_cells(at, state.recipe.sources):
                    lesson = learner.learn(values, batch_ids, times, newest, allow_gaps=self.allow_gaps)
            except TimeGapError as error:
                raise leap_error(at[error.row], times[error.row], newest, dated=learner.is_dated) from error
            labels[at - start], state.newest = lesson.labels, max(newest, float(times.max()))
            self.counts.update(event.kind for event in lesson.events)
            self.counts.update(late=lesson.late, moved=lesson.moved, outliers=len(lesson.outliers))
            self.outputs.add_lesson(lesson, first_id + end - start)
        if is_redone:
            self.source.must_redo_last = False
            self.notes.append("The last row had been read while half written, and was replaced.")
            if self.outputs.rows:
                self.outputs.rows.withdraw_last_line()
        if learner.keeps_every_row and len(at) < end - start:
            state.gaps = np.append(np.asarray(state.gaps, np.int64), first_id + np.flatnonzero(~rows.usable[start:end]))
        state.rows, state.is_whole_table, self._is_dirty = first_id + end - start, False, True
        self.counts["rows"] += end - start
        self.counts["gaps"] += end - start - len(at)
        self.counts["noise"] += int(np.count_nonzero(labels < 0))
        self._labels.append(labels)

    def _hand_over(self) -> None:
        """Pass the labelled rows on. Once a block, since a call to Polars costs more than a small batch."""
        if self._labels and self.intake.waiting:
            labels, self._labels = np.concatenate(self._labels), []
            self.outputs.add_rows(self.intake.waiting, labels, self.source.taken)
            self.intake.take(len(labels))

    def _checkpoint(self) -> None:
        self._hand_over()
        if not self._is_dirty and not any(sink.queued for sink in self.outputs.sinks):
            return
        started = time.monotonic()
        save_and_flush(self.state, self.outputs.sinks)
        now, self._is_dirty = time.monotonic(), False
        self._due = now + max(SHORTEST_INTERVAL, WORK_PER_CHECKPOINT * (now - started))
        self.counts["checkpoints"] += 1

    def _close(self) -> None:
        self._checkpoint()
        if self.counts["checkpoints"] and any(sink.path != "-" for sink in self.outputs.sinks):
            self.state.save()  # now without the text that the outputs were waiting for
        for sink in self.outputs.sinks:
            sink.finish()
