"""A table as the points that a command works on: its numbers as they are, or all its columns encoded."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ebbscan.cli.options import Space, split_names
from ebbscan.table import Table
from ebbscan.table.encoder import TableEncoder
from ebbscan.table.names import find_column
from ebbscan.table.numbers import find_gaps
from ebbscan.table.points import Points


@dataclass(frozen=True)
class Features:
    table: Table
    points: Points
    metric: str
    encoder: TableEncoder | None
    truth: pl.Series | None  # by point; null where the class is not known

    @property
    def columns(self) -> TableEncoder | list[str]:
        """What reads the used columns in their own units."""
        return self.encoder or self.points.used

    @property
    def sources(self) -> list[str]:
        """For each column of the points, the table's column that it stands for."""
        return self.encoder.sources_ if self.encoder else self.points.used

    @property
    def rows(self) -> np.ndarray:
        """For each point, its position in the table."""
        return np.flatnonzero(self.points.complete)

    def describe(self) -> dict[str, Any]:
        """The part of a summary that tells what was read and used."""
        table, used = self.table, set(self.points.used)
        return {
            "rows": len(table),
            "rows_with_gaps": len(table) - len(self.points.values),
            "skipped_rows": table.skipped_rows,
            "metric": self.metric,
            "columns": table.columns,
            "used": self.points.used,
            "carried": [name for name in table.columns if name not in used],
            **({"encoding": self.encoder.notes_} if self.encoder else {}),
            "notes": table.notes + self.points.notes,
        }

    def score(self, labels: np.ndarray) -> dict[str, Any]:
        """Scores against the truth, on the rows that have one. JSON has no NaN, so an undefined score is None."""
        from ebbscan.scores import score_all

        assert self.truth is not None
        known = self.truth.is_not_null().to_numpy()
        classes = self.truth.drop_nulls().rank("dense").to_numpy()
        scores = score_all(classes, labels[known], self.points.values[known])
        return {name: score if math.isfinite(score) else None for name, score in scores.items()}


def find_features(
    table: Table, space: Space, *, has_radius: bool, truth: str | None = None, date_format: str | None = None
) -> Features:
    metric = space.choose_metric()
    if truth is not None:
        truth = find_column(truth, table.columns)
        if truth in [find_column(name, table.columns) for name in split_names(space.columns, table.columns)]:
            raise ValueError(f"{truth!r} is the --truth and must stay out of the features; drop it from --columns.")
        space = replace(space, ignore=(*space.ignore, truth))
    scale = space.choose_scale(has_radius=has_radius)
    if scale == "none":
        encoder, points = None, space.locate(table)
    else:
        columns, ignore = split_names(space.columns, table.columns) or None, split_names(space.ignore, table.columns)
        encoder = TableEncoder(scale, date_format, columns=columns, ignore=ignore)
        points = Points(encoder.fit_transform(table), np.ones(len(table), bool), encoder.used_, [])
    classes = None if truth is None else _classes(table.frame.get_column(truth).filter(points.complete))
    return Features(table, points, metric, encoder, classes)


def _classes(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String).str.strip_chars()
    is_unknown = find_gaps(text) & (text.str.to_lowercase() != "none").fill_null(True)
    if is_unknown.all():
        raise ValueError(f"The --truth column {cells.name!r} has only gaps; choose one that holds each row's class.")
    return text.scatter(is_unknown.arg_true(), None)
