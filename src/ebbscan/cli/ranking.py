"""A table's rows by strangeness, with reasons."""

from typing import Any

import numpy as np
import polars as pl

from ebbscan.cli.features import Features
from ebbscan.engine.strangeness import choose_reference, judge
from ebbscan.table.reasons import describe_outliers


class Ranking:
    def __init__(self, features: Features) -> None:
        self.features, self.rows = features, np.flatnonzero(features.points.complete)
        self.reference = choose_reference(features.points.values)
        self.verdict = judge(self.reference, features.points.values)
        self.scores = self.verdict.shares.sum(axis=1)

    def top(self, count: int) -> list[dict[str, Any]]:
        """The strangest rows first. Equal rows are listed once, so that one of them cannot fill the list."""
        _, firsts, copies = np.unique(-self.scores, return_index=True, return_counts=True)
        chosen = firsts[:count]
        fields = (
            self.rows[chosen].tolist(),
            self.scores[chosen].tolist(),
            self._reasons(chosen),
            copies[:count].tolist(),
        )
        return [
            {"index": index, "outlier_score": score, "reason": reason, "copies": copies}
            for index, score, reason, copies in zip(*fields, strict=True)
        ]

    def columns(self) -> dict[str, pl.Series]:
        """A score and a reason for every row of the table; gaps for a row that could not be placed."""
        position = pl.Series(self.features.points.spread(np.arange(len(self.rows)))).replace(-1, None)
        reasons = pl.Series(self._reasons(np.arange(len(self.rows))), dtype=pl.String)
        return {"outlier_score": pl.Series(self.scores).gather(position), "reason": reasons.gather(position)}

    def _reasons(self, chosen: np.ndarray) -> list[str]:
        similar = self.rows[self.reference.rows[self.verdict.similar[chosen]]]
        table, columns = self.features.table, self.features.columns
        return describe_outliers(table, columns, self.rows[chosen], self.verdict.shares[chosen], similar)
