"""Everything that a run of `stream` tells, kept in step with its state."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ebbscan.cli.ranking import score_names
from ebbscan.cli.streaming.highlights import Highlights
from ebbscan.cli.streaming.history import History
from ebbscan.cli.streaming.learners import Learner, Lesson, RoundLearner
from ebbscan.cli.streaming.recipe import Recipe, Rows
from ebbscan.cli.streaming.row_sink import RowSink
from ebbscan.cli.streaming.scoring import Memory, Sample
from ebbscan.cli.streaming.settings import WARM_UP_ROWS
from ebbscan.cli.streaming.sinks import EventSink, Sink
from ebbscan.cli.streaming.state import State
from ebbscan.table import Table
from ebbscan.table.names import fold
from ebbscan.table.writing import check_new_columns


@dataclass
class Outputs:
    state: State
    learner: Learner
    rows: RowSink | None = None
    events: EventSink | None = None
    final_outliers: RowSink | None = None
    history: History | None = None
    label_column: str = "cluster"
    scores_outliers: bool = False

    def __post_init__(self) -> None:
        self.highlights: Highlights | None = None
        self._score_names: list[str] = []

    @property
    def sinks(self) -> list[Sink]:
        return [sink for sink in (self.rows, self.events, self.final_outliers) if sink]

    def begin(self, sample: Table) -> None:
        """Refuse an input whose columns the output cannot take."""
        if self.rows is None:
            return
        if self.scores_outliers:
            is_taken = fold("outlier_score") in map(fold, [*sample.columns, self.label_column])
            self._score_names = score_names(sample.columns, f"{self.label_column}_score" if is_taken else None)
        check_new_columns(sample, [self.label_column, *self._score_names])
        self.rows.begin(sample, [self.label_column, *self._score_names])

    def add_lesson(self, lesson: Lesson, rows: int) -> None:
        """Tell of a batch that brought the stream to this many rows."""
        if self.history:
            self.history.add(rows, lesson.events)
        if self.events and lesson.events:
            self.events.add(lesson.events, rows, self.state.clock)
        if self.final_outliers and (len(lesson.outliers) or self.final_outliers.is_empty):  # at least a header
            ids = pl.Series("id", list(map(str, lesson.outliers.tolist())), pl.String)
            self.final_outliers.add(ids.to_frame(), {"row": np.full(len(ids), rows)})

    def add_rows(self, rows: Rows, labels: np.ndarray, rows_before: int) -> None:
        """Tell of the first `len(labels)` rows, the state's latest, which follow `rows_before` in their input."""
        recipe = self.state.recipe
        assert recipe
        if recipe.encoder is not None or isinstance(self.learner, RoundLearner):
            self.highlights = self.highlights or Highlights(recipe)
            self.highlights.add(rows, labels, rows_before)
        if self.rows:
            scores = self._scores(recipe, rows, len(labels)) if self.scores_outliers else {}
            self.rows.add(rows.frame.head(len(labels)), {self.label_column: labels} | scores)

    def _scores(self, recipe: Recipe, rows: Rows, count: int) -> dict[str, pl.Series]:
        if self.state.scoring is None:
            warm_up = Sample.of(recipe, rows, np.flatnonzero(rows.usable[:WARM_UP_ROWS]))
            self.state.scoring = Memory(warm_up, len(warm_up.points))
        found = self.state.scoring.score(recipe, rows, count, self.state.rows - count, self.learner.horizon)
        return dict(zip(self._score_names, found, strict=True))
