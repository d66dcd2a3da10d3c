"""A table's rows by strangeness, with reasons."""

from typing import Any

import numpy as np
import polars as pl

from ebbscan.cli.features import Features
from ebbscan.engine.strangeness import choose_reference, judge
from ebbscan.table.rarity import measure_rarity
from ebbscan.table.reasons import describe_outliers


class Ranking:
    """A row's score is its distance from similar rows, plus the rarity of its categories."""

    def __init__(self, features: Features) -> None:
        self.features, self.rows = features, np.flatnonzero(features.points.complete)
        points, encoder = features.points.values, features.encoder
        self.reference = choose_reference(points, scaled=encoder.is_category_ if encoder else None)
        self.verdict = judge(self.reference, points)
        for values in encoder.read(features.table) if encoder else ():
            if values.dtype == pl.String:
                self.verdict.shares[:, features.sources.index(values.name)] += measure_rarity(values)
        self.scores = self.verdict.shares.sum(axis=1)

    def top(self, count: int) -> list[dict[str, Any]]:
        """The strangest rows first. Equal rows are listed once, so that one of them cannot fill the list."""
        # Equal rows score equally, so only those with the highest few scores need comparing.
        highest = np.unique(self.scores)[::-1][:count]
        near = np.flatnonzero(self.scores >= highest.min(initial=np.inf))
        cells = pl.DataFrame(self.features.points.values[near], orient="row")
        groups = cells.with_columns(row=near).group_by(cells.columns, maintain_order=True)
        firsts, copies = groups.agg(pl.col("row").first(), pl.len()).select("row", "len").to_numpy().T
        order = np.argsort(-self.scores[firsts], kind="stable")[:count]
        chosen = firsts[order]
        fields = self.rows[chosen].tolist(), self.scores[chosen].tolist(), self._reasons(chosen), copies[order].tolist()
        return [
            {"index": index, "outlier_score": score, "reason": reason, "copies": copies}
            for index, score, reason, copies in zip(*fields, strict=True)
        ]

    def columns(self) -> tuple[pl.Series, pl.Series]:
        """A score and a reason for every row of the table; gaps for a row that could not be placed."""
        position = pl.Series(self.features.points.spread(np.arange(len(self.rows)))).replace(-1, None)
        reasons = pl.Series(self._reasons(np.arange(len(self.rows))), dtype=pl.String)
        return pl.Series(self.scores).gather(position), reasons.gather(position)

    def _reasons(self, chosen: np.ndarray) -> list[str]:
        similar = self.rows[self.reference.rows[self.verdict.similar[chosen]]]
        table, columns = self.features.table, self.features.columns
        return describe_outliers(table, columns, self.rows[chosen], self.verdict.shares[chosen], similar)
