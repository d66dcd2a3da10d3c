"""Outlier scores and reasons for rows as they arrive. They depend on the rows alone, never on where batches end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ebbscan.cli.ranking import Comparison
from ebbscan.cli.streaming.recipe import Recipe, Rows
from ebbscan.table import Table

_SCHEMA = {"outlier_score": pl.Float64, "reason": pl.String}
_SHORTEST_PERIOD, _LONGEST_PERIOD = 2000, 32_000  # rows of the stream between renewals of the comparison
_KEPT_ROWS = 1000  # of each period, for the next comparison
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

    def as_comparison(self, recipe: Recipe) -> Comparison:
        return Comparison(self.points, self.table(recipe), recipe.columns)

    def judged_by(self, comparison: Comparison, recipe: Recipe) -> pl.DataFrame:
        table = self.table(recipe)
        verdict = comparison.judge(self.points, table)
        reasons = comparison.reasons(table, np.arange(len(table)), verdict).str.replace_all(_NEAREST_ROW, "")
        return pl.DataFrame([verdict.shares.sum(axis=1), reasons], _SCHEMA, orient="col")


@dataclass
class Memory:
    """What a state keeps for scoring: first the warm-up sample, then earlier rows, thinned the more the older."""

    sample: Sample
    size: int  # the sample's first rows are the comparison, and the rest wait to join it

    def __post_init__(self) -> None:
        self._comparison: Comparison | None = None

    def score(self, recipe: Recipe, rows: Rows, count: int, first_row: int, horizon: float) -> pl.DataFrame:
        """Score the first `count` rows, which stand at `first_row` in the stream. A row with a gap gets none."""
        parts, start = [], 0
        while start < count:
            period = period_at(first_row + start, horizon)
            end = start + period - (first_row + start) % period
            usable = rows.usable[start : min(count, end)]
            at = start + np.flatnonzero(usable)
            places = pl.Series(np.cumsum(usable) - 1).scatter(np.flatnonzero(~usable), None)
            parts.append(self._judge(recipe, Sample.of(recipe, rows, at), places))
            self.sample = self.sample.then(Sample.of(recipe, rows, at[(first_row + at) % (period // _KEPT_ROWS) == 0]))
            if end <= count:
                self.sample = self.sample.take(slice(None, None, 1 + (len(self.sample.points) > _FEWEST_ROWS)))
                self.size, self._comparison = len(self.sample.points), None
            start = end
        return pl.concat(parts)

    def _judge(self, recipe: Recipe, sample: Sample, places: pl.Series) -> pl.DataFrame:
        if not (self.size and len(sample.points)):
            return pl.DataFrame(schema=_SCHEMA).clear(len(places))
        self._comparison = self._comparison or self.sample.take(slice(self.size)).as_comparison(recipe)
        return sample.judged_by(self._comparison, recipe).select(pl.all().gather(places))


def period_at(row: int, horizon: float) -> int:
    """A renewal costs as much as scoring thousands of rows, so the more rows a model holds, the rarer they come.

    >>> period_at(10**6, horizon=500), period_at(9000, horizon=100_000), period_at(10**6, horizon=100_000)
    (2000, 4000, 32000)
    """
    period = _SHORTEST_PERIOD
    while period < _LONGEST_PERIOD and 4 * period <= min(row, horizon):
        period *= 2
    return period
