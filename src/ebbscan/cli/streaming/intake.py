"""Turns an input's blocks into a model's rows. The first are held until they settle how to read the rest."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import polars as pl

from ebbscan.cli.streaming.learners import Learner
from ebbscan.cli.streaming.recipe import Recipe, Rows
from ebbscan.cli.streaming.settings import WARM_UP_ROWS, Settings
from ebbscan.cli.streaming.source import Source
from ebbscan.cli.streaming.state import State
from ebbscan.table import Table
from ebbscan.table.blocks import Block, with_rows
from ebbscan.table.line_parser import JSON_LINE, counted_from


@dataclass
class Intake:
    source: Source
    state: State
    learner: Learner
    settings: Settings
    check_sample: Callable[[Table], None]  # may refuse the first rows, before the state is touched
    date_format: str | None = None
    scores_outliers: bool = False
    notes: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    waiting: Rows | None = None  # read, and not yet taken by the state

    def __post_init__(self) -> None:
        self._held: Table | None = None
        self._recipe: Recipe | None = None  # once the first rows have settled it
        self._ends_open, self._has_told = False, False

    def receive(self, block: Block) -> None:
        table = block.table
        self.notes += [note for note in table.notes if note not in self.notes]
        self.columns = [name for name in table.columns if name != JSON_LINE] or self.columns
        if len(table):
            self._ends_open = block.is_open
            if self._recipe:
                self._enqueue(self._recipe, table)
            else:
                self._held = replace(table, frame=pl.concat([self._held.frame, table.frame])) if self._held else table
        if self._held and (len(self._held) >= WARM_UP_ROWS or (block.is_lull and self._may_start_early(self._held))):
            self.release()

    def release(self) -> None:
        """Hold no more rows, and settle how to read the input by those at hand."""
        if (held := self._held) is None:
            return
        sample = replace(held, frame=held.frame.head(WARM_UP_ROWS).drop(JSON_LINE, strict=False), notes=[])
        self.check_sample(sample)
        recipe, record = self.state.recipe or self._new_recipe(sample), self.source.record
        if "decimal_marks" in record and not held.decimal:
            recipe.decimal_marks = record["decimal_marks"]
        else:
            recipe.adopt_marks(sample)
        record["decimal_marks"] = dict(recipe.decimal_marks)
        if self.date_format and self.date_format not in recipe.date_formats[:1]:
            recipe.date_formats = [self.date_format]
        self.state.recipe, self._recipe, self._held = recipe, recipe, None
        self._enqueue(recipe, held)

    def take(self, count: int) -> None:
        """Note that the state now has the first of the waiting rows."""
        assert self.waiting
        frame, self.waiting = self.waiting.frame.head(count), self.waiting.after(count)
        self.source.take(frame, self.state.rows if self._ends_open and not len(self.waiting.frame) else None)

    def _may_start_early(self, held: Table) -> bool:
        if self.scores_outliers and self.state.scoring is None:
            need = "to compare the first with"
        elif self.state.recipe is not None:
            return True
        elif self.learner.needs_warm_up:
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

    def _new_recipe(self, sample: Table) -> Recipe:
        state, is_dated = self.state, None if self.learner.age is None else self.learner.is_dated
        recipe, notes = self.settings.new_recipe(sample, state.model, is_dated=is_dated, date_format=self.date_format)
        state.rows, state.newest = self.learner.progress()
        self.notes += notes
        return recipe

    def _enqueue(self, recipe: Recipe, table: Table) -> None:
        try:
            rows = recipe.read(table)
        except ValueError as error:
            before = self.source.taken + (len(self.waiting.frame) if self.waiting else 0)
            if self.source.is_pipe and (good := _rows_before(error)):  # they cannot be read again
                self._enqueue(recipe, with_rows(table, table.frame.head(good)))
            raise counted_from(error, "Row", before) from error
        self.waiting = self.waiting.then(rows) if self.waiting else rows


def _rows_before(error: ValueError) -> int:
    words = str(error).split()
    return int(words[1].replace(",", "")) - 1 if words[0] == "Row" else 0
