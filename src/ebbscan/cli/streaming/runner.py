"""Feeds an input to a state, batch by batch, and saves as it goes."""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ebbscan.cli.streaming.batches import WITNESSES, Limits, check_lone_leap, earlier_copies, end_of_batch, leap_error
from ebbscan.cli.streaming.highlights import Highlights
from ebbscan.cli.streaming.history import History
from ebbscan.cli.streaming.learners import Learner, Lesson, RoundLearner
from ebbscan.cli.streaming.recipe import Recipe, Rows, ids_from_text
from ebbscan.cli.streaming.scoring import SCORE_COLUMNS, Memory, Sample
from ebbscan.cli.streaming.settings import WARM_UP_ROWS, Settings
from ebbscan.cli.streaming.sinks import EventSink, RowSink, Sink
from ebbscan.cli.streaming.source import Source
from ebbscan.cli.streaming.state import State
from ebbscan.stream.clock import TimeGapError, show_time
from ebbscan.table import Table
from ebbscan.table.blocks import Block, with_rows
from ebbscan.table.line_parser import JSON_LINE, counted_from
from ebbscan.table.names import count_of
from ebbscan.table.writing import check_new_columns

SHORTEST_INTERVAL = 0.5  # seconds between checkpoints while rows keep coming
WORK_PER_CHECKPOINT = 10  # times the cost of the last one, so that saving takes a tenth of the time at most


class Stopped(Exception):
    """The user asked to stop, and a batch has just ended."""


@dataclass
class Run:
    state: State
    learner: Learner
    settings: Settings
    source: Source
    rows_out: RowSink | None = None
    events_out: EventSink | None = None
    outliers_out: RowSink | None = None
    history: History | None = None
    label_column: str = "cluster"
    date_format: str | None = None
    allow_gaps: bool = False
    scores_outliers: bool = False
    should_stop: Callable[[], bool] = lambda: False
    counts: Counter[str] = field(default_factory=Counter)  # this run's rows, gaps, late rows and events by kind
    notes: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._held: Table | None = None  # the first rows, until they settle how to read the rest
        self._waiting: Rows | None = None  # rows that are read; those with labels come first
        self._labels: list[np.ndarray] = []
        self.highlights: Highlights | None = None
        self._done, self._is_started, self._is_text, self._ends_open = 0, False, True, False
        self._is_dirty, self._has_told = False, False
        self._due = time.monotonic() + SHORTEST_INTERVAL

    @property
    def sinks(self) -> list[Sink]:
        return [sink for sink in (self.rows_out, self.events_out, self.outliers_out) if sink]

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
        for sink in self.sinks:
            sink.create()

    def _read_all(self) -> None:
        try:
            for block in self.source.new_blocks():
                self._receive(block)
                if block.is_lull:
                    self._drain(is_all=True)
                    self._checkpoint()
                if self.should_stop():
                    if self.source.is_pipe:  # its rows cannot be read again, so none is left waiting
                        break
                    raise Stopped
        except ValueError:
            if self.source.is_pipe and self._is_started:
                self._drain(is_all=True)
            raise
        if self._held is not None:
            self._start(self._held)
        self._drain(is_all=True)

    def _receive(self, block: Block) -> None:
        table = block.table
        self.notes += [note for note in table.notes if note not in self.notes]
        self.columns = [name for name in table.columns if name != JSON_LINE] or self.columns
        if len(table):
            self._ends_open = block.is_open
        if self._is_started:
            self._enqueue(table)
        elif len(table) or self._held is not None:
            frames = [part.frame for part in (self._held, table) if part is not None and len(part)]
            self._held = with_rows(self._held or table, pl.concat(frames))
            if len(self._held) >= WARM_UP_ROWS or (block.is_lull and self._may_start_early(self._held)):
                self._start(self._held)
        self._drain(is_all=False)

    def _may_start_early(self, held: Table) -> bool:
        if self.scores_outliers and self.state.scoring is None:
            need = "to compare the first with"
        elif self.state.recipe is not None:
            return True
        elif self.learner.is_new and self.learner.chooses_parameters:
            need = "to choose the settings from"
        elif self.settings.space.scale not in (None, "none"):
            need = "to fit the scaling on"
        elif not self.settings.knows_columns(held):
            need = "until every column has shown a value (--columns skips this wait)"
        else:
            return True
        if not self._has_told:
            print(f"Holding up to {WARM_UP_ROWS:,} rows {need}.", file=sys.stderr, flush=True)
            self._has_told = True
        return False

    def _start(self, held: Table) -> None:
        state, record = self.state, self.source.record
        sample = with_rows(held, held.frame.head(WARM_UP_ROWS).drop(JSON_LINE, strict=False))
        added = [self.label_column] + SCORE_COLUMNS * self.scores_outliers
        if self.rows_out:
            check_new_columns(sample, added)
            self.rows_out.check_columns(sample.columns + added)
        if state.recipe is None:
            is_dated = None if self.learner.age is None else self.learner.is_dated
            state.recipe, notes = self.settings.new_recipe(
                sample, state.model, is_dated=is_dated, date_format=self.date_format
            )
            state.rows, state.newest = self.learner.progress()
            self.notes += notes
        if "decimal_marks" in record and not held.decimal:
            state.recipe.decimal_marks = record["decimal_marks"]
        else:
            state.recipe.adopt_marks(sample)
        record["decimal_marks"] = dict(state.recipe.decimal_marks)
        if self.date_format and self.date_format not in state.recipe.date_formats[:1]:
            state.recipe.date_formats = [self.date_format]
        self._held, self._is_started, self._is_text = None, True, held.separator is not None
        if state.recipe.encoder is not None or isinstance(self.learner, RoundLearner):
            self.highlights = Highlights(state.recipe)
        self._enqueue(held)

    @property
    def _recipe(self) -> Recipe:
        assert self.state.recipe
        return self.state.recipe

    def _enqueue(self, table: Table) -> None:
        if not len(table):
            return
        try:
            rows = self._recipe.read(table)
        except ValueError as error:
            before = self.source.taken + (len(self._waiting.frame) if self._waiting else 0)
            if self.source.is_pipe and (good := _rows_before(error)):
                self._enqueue(with_rows(table, table.frame.head(good)))
            raise counted_from(error, "Row", before) from error
        self._waiting = self._waiting.then(rows) if self._waiting else rows

    def _drain(self, *, is_all: bool) -> None:
        """Learn the batches whose ends are certain, or with `is_all` every row that waits."""
        rows = self._waiting
        if rows is None or not len(rows.frame):
            return
        ids, copies = (None, None) if rows.ids is None else (ids_from_text(rows.ids), earlier_copies(rows.ids))
        start, total, first_row = self._done, len(rows.frame), self.source.taken
        while start < total:
            end = end_of_batch(rows.times, copies, start, self._newest, self._limits())
            if end + WITNESSES >= total and not is_all:
                break
            try:
                self._check_leaps(rows.times, start, end)
                self._learn(rows, ids, start, end)
            except ValueError as error:
                self._hand_over()
                self._waiting = None
                raise counted_from(error, "Row", first_row) from error
            self._done, start = self._done + end - start, end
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
        if learner.is_new and learner.chooses_parameters:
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
        at = start + np.flatnonzero(rows.usable[start:end])
        values, times, first_id = rows.values[at], rows.times[at], state.rows - is_redone
        labels, newest = np.full(end - start, -1), self._newest
        if len(at):
            if learner.is_new and learner.chooses_parameters:
                self.notes.append(f"Automatic settings were first chosen from {count_of(len(at), 'warm-up row')}.")
            try:
                batch_ids = at + (first_id - start) if ids is None else ids[at]
                lesson = learner.learn(values, batch_ids, times, newest, allow_gaps=self.allow_gaps)
            except TimeGapError as error:
                raise leap_error(at[error.row], times[error.row], newest, dated=learner.is_dated) from error
            labels[at - start], state.newest = lesson.labels, max(newest, float(times.max()))
            self._tell(lesson, first_id + end - start)
        if is_redone:
            self.source.must_redo_last = False
            self.notes.append("The last row had been read while half written, and was replaced.")
            if self.rows_out:
                self.rows_out.withdraw_last_line()
        if learner.keeps_every_row and len(at) < end - start:
            state.gaps = np.append(np.asarray(state.gaps, np.int64), first_id + np.flatnonzero(~rows.usable[start:end]))
        state.rows, state.is_whole_table, self._is_dirty = first_id + end - start, False, True
        self.counts["rows"] += end - start
        self.counts["gaps"] += end - start - len(at)
        self.counts["noise"] += int(np.count_nonzero(labels < 0))
        self._labels.append(labels)

    def _tell(self, lesson: Lesson, rows: int) -> None:
        for event in lesson.events:
            self.counts[event.kind] += 1
        self.counts["late"] += lesson.late
        self.counts["moved"] += lesson.moved
        self.counts["outliers"] += len(lesson.outliers)
        if self.history:
            self.history.add(rows, lesson.events)
        if self.events_out and lesson.events:
            self.events_out.add(lesson.events, rows, clock_of(self.state))
        if self.outliers_out and len(lesson.outliers):
            ids = pl.Series("id", list(map(str, lesson.outliers.tolist())))
            self.outliers_out.add(ids.to_frame(), {"row": np.full(len(ids), rows)}, is_text=True)

    def _hand_over(self) -> None:
        """Pass the labelled rows on. Once a block, since a call to Polars costs more than a small batch."""
        if not self._done or self._waiting is None:
            return
        rows, labels, first_row = self._waiting, np.concatenate(self._labels), self.state.rows - self._done
        frame = rows.frame.head(self._done)
        if self.highlights:
            self.highlights.add(rows, labels, self.source.taken)
        if self.rows_out:
            added = {self.label_column: labels} | (self._scores(rows, first_row) if self.scores_outliers else {})
            self.rows_out.add(frame, added, is_text=self._is_text)
        self._waiting = rows.after(self._done)
        self.source.take(frame, self.state.rows if self._ends_open and not len(self._waiting.frame) else None)
        self._done, self._labels = 0, []

    def _scores(self, rows: Rows, first_row: int) -> dict[str, pl.Series]:
        if self.state.scoring is None:
            warm_up = Sample.of(self._recipe, rows, np.flatnonzero(rows.usable[:WARM_UP_ROWS]))
            self.state.scoring = Memory(warm_up, len(warm_up.points))
        return self.state.scoring.score(self._recipe, rows, self._done, first_row).to_dict()

    def _checkpoint(self) -> None:
        self._hand_over()
        if not self._is_dirty and not any(sink.queued for sink in self.sinks):
            return
        started = time.monotonic()
        for sink in self.sinks:
            sink.stage()
        self.state.save()
        for sink in self.sinks:
            sink.flush()
        now, self._is_dirty = time.monotonic(), False
        self._due = now + max(SHORTEST_INTERVAL, WORK_PER_CHECKPOINT * (now - started))
        self.counts["checkpoints"] += 1

    def _close(self) -> None:
        self._checkpoint()
        if self.counts["checkpoints"] and any(sink.path != "-" for sink in self.sinks):
            self.state.save()  # now without the text that the outputs were waiting for
        for sink in self.sinks:
            sink.finish()


def clock_of(state: State) -> str | float | None:
    """The latest time seen, as a user would write it."""
    if state.recipe is None or state.newest is None or state.newest == -math.inf:
        return None
    return show_time(state.newest, dated=True) if state.recipe.has_dates else state.newest


def _rows_before(error: ValueError) -> int:
    words = str(error).split()
    return int(words[1].replace(",", "")) - 1 if words[0] == "Row" else 0
