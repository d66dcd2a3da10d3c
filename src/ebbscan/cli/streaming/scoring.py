"""Outlier scores and reasons for rows as they arrive. They depend on the rows alone, never on where batches end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ebbscan.cli.streaming.recipe import Recipe, Rows
from ebbscan.engine.strangeness import choose_reference, judge
from ebbscan.table import Table
from ebbscan.table.reasons import describe_outliers

SCORE_COLUMNS = ["outlier_score", "reason"]

_PERIOD = 2000  # rows of the stream between renewals of the comparison; every second one is kept for the next
_FEWEST_ROWS = 100  # a comparison smaller than this is not thinned
_NEAREST_ROW = r", the nearest being row \d+"  # a place in the sample, which is no row of the file


@dataclass(frozen=True)
class Sample:
    """Rows as points, and as cells to quote. The fields are saved under their names."""

    points: np.ndarray
    cells: dict[str, list[Any]]  # empty if the points are in the table's own units

    def __post_init__(self) -> None:
        if self.points.ndim != 2 or any(len(column) != len(self.points) for column in self.cells.values()):
            raise ValueError("the sample's cells do not fit its points")

    @classmethod
    def of(cls, recipe: Recipe, rows: Rows, at: np.ndarray) -> "Sample":
        cells = recipe.plain_cells(rows.frame[at]) if recipe.encoder else {}
        return cls(rows.values[at], cells)

    def then(self, later: "Sample") -> "Sample":
        cells = {name: self.cells.get(name, []) + column for name, column in later.cells.items()}
        return Sample(np.concatenate([self.points, later.points]), cells)

    def take(self, part: slice) -> "Sample":
        return Sample(self.points[part], {name: column[part] for name, column in self.cells.items()})

    def table(self, recipe: Recipe) -> Table:
        if recipe.encoder:
            return Table(pl.DataFrame(self.cells).with_columns(pl.col(pl.Null).cast(pl.String)))
        return Table(pl.DataFrame(dict(zip(recipe.used, self.points.T, strict=True))))


class Comparison:
    """The rows that others are judged against."""

    def __init__(self, recipe: Recipe, sample: Sample) -> None:
        self.recipe, self.table = recipe, sample.table(recipe)
        self.reference = choose_reference(sample.points, scaled=recipe.encoder.is_category_ if recipe.encoder else None)

    def scores(self, sample: Sample) -> np.ndarray:
        return judge(self.reference, sample.points).shares.sum(axis=1)

    def judge(self, sample: Sample) -> pl.DataFrame:
        verdict, rows = judge(self.reference, sample.points), np.arange(len(sample.points))
        similar, columns = self.reference.rows[verdict.similar], self.recipe.encoder or self.recipe.used
        reasons = describe_outliers(sample.table(self.recipe), columns, rows, verdict.shares, similar, self.table)
        found = verdict.shares.sum(axis=1), pl.Series(reasons, dtype=pl.String).str.replace_all(_NEAREST_ROW, "")
        return pl.DataFrame(dict(zip(SCORE_COLUMNS, found, strict=True)))


@dataclass
class Memory:
    """What a state keeps for scoring: first the warm-up sample, then earlier rows, thinned the more the older."""

    sample: Sample
    size: int  # the sample's first rows are the comparison, and the rest wait to join it

    def __post_init__(self) -> None:
        self._comparison: Comparison | None = None

    def score(self, recipe: Recipe, rows: Rows, count: int, first_row: int) -> pl.DataFrame:
        """Score the first `count` rows, which stand at `first_row` in the stream. A row with a gap gets none."""
        parts = []
        for start in range(-(first_row % _PERIOD), count, _PERIOD):
            usable = rows.usable[max(0, start) : min(count, start + _PERIOD)]
            at = max(0, start) + np.flatnonzero(usable)
            places = pl.Series(np.cumsum(usable) - 1).scatter(np.flatnonzero(~usable), None)
            parts.append(self._judge(recipe, Sample.of(recipe, rows, at), places))
            self.sample = self.sample.then(Sample.of(recipe, rows, at[(first_row + at) % 2 == 0]))
            if start + _PERIOD <= count:
                self.sample = self.sample.take(slice(None, None, 1 + (len(self.sample.points) > _FEWEST_ROWS)))
                self.size, self._comparison = len(self.sample.points), None
        return pl.concat(parts)

    def _judge(self, recipe: Recipe, sample: Sample, places: pl.Series) -> pl.DataFrame:
        if not (self.size and len(sample.points)):
            kinds = dict(zip(SCORE_COLUMNS, (pl.Float64, pl.String), strict=True))
            return pl.DataFrame(schema=kinds).clear(len(places))
        self._comparison = self._comparison or Comparison(recipe, self.sample.take(slice(self.size)))
        return self._comparison.judge(sample).select(pl.all().gather(places))
