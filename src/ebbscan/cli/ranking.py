"""Rows by strangeness, with reasons: those of a whole table, or those of a stream against a sample."""

from typing import Any

import numpy as np
import polars as pl

from ebbscan.cli.features import Features
from ebbscan.engine.strangeness import Verdict, choose_reference, judge
from ebbscan.table import Table
from ebbscan.table.categories import spelling_key
from ebbscan.table.encoder import TableEncoder
from ebbscan.table.names import fold
from ebbscan.table.rarity import measure_rarity
from ebbscan.table.reasons import describe_outliers

_UNSEEN = "\0unseen"


def score_names(columns: list[str], name: str | None = None) -> list[str]:
    """What to call the score and the reason. Many tables have a reason of their own, such as for a refund."""
    if name is not None:
        return [name, f"{name}_reason"]
    return ["outlier_score", "outlier_reason" if "reason" in map(fold, columns) else "reason"]


class Comparison:
    """The rows that others are judged against. A score is the distance from similar ones, plus rare categories.

    `columns` is the encoder that made the points, or else their names. `rows` has each point's place in the table.
    """

    def __init__(
        self, points: np.ndarray, table: Table, columns: TableEncoder | list[str], rows: np.ndarray | None = None
    ) -> None:
        self.table, self.columns = table, columns
        self.encoder = columns if isinstance(columns, TableEncoder) else None
        self.reference = choose_reference(points, scaled=self.encoder.is_category_ if self.encoder else None)
        self.rows = self.reference.rows if rows is None else rows[self.reference.rows]

    def judge(self, points: np.ndarray, table: Table) -> Verdict:
        verdict = judge(self.reference, points)
        if self.encoder and self.encoder.is_category_.any():
            for values, known in zip(self.encoder.read(table), self.encoder.read(self.table), strict=True):
                if values.dtype == pl.String:
                    verdict.shares[:, self.encoder.sources_.index(values.name)] += _rarity_among(known, values)
        return verdict

    def reasons(self, table: Table, rows: np.ndarray, verdict: Verdict) -> pl.Series:
        """Why these rows of the table got this verdict."""
        return describe_outliers(table, self.columns, rows, verdict.shares, self.rows[verdict.similar], self.table)


def _rarity_among(known: pl.Series, values: pl.Series) -> np.ndarray:
    """A value that `known` lacks is as rare as one that it holds once."""
    known = pl.concat([known, pl.Series([_UNSEEN])])
    firsts, rarities = known.arg_unique(), measure_rarity(known)
    # Each table has its own commonest spelling of a value.
    rarity_of = dict(zip(spelling_key(known.gather(firsts)), rarities[firsts].tolist(), strict=True))
    distinct = values.unique()
    found = [rarity_of.get(key, rarities[-1]) for key in spelling_key(distinct)]
    return values.replace_strict(distinct, found, return_dtype=pl.Float64).to_numpy()


class Ranking:
    """A table judged against itself."""

    def __init__(self, features: Features) -> None:
        self.features, self.rows = features, features.rows
        self.comparison = Comparison(features.points.values, features.table, features.columns, self.rows)
        self.verdict = self.comparison.judge(features.points.values, features.table)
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
        entries = {"index": self.rows[chosen], "outlier_score": self.scores[chosen], "reason": self._reasons(chosen)}
        return pl.DataFrame(entries | {"copies": copies[order]}).to_dicts()

    def columns(self) -> tuple[pl.Series, pl.Series]:
        """A score and a reason for every row of the table; gaps for a row that could not be placed."""
        position = pl.Series(self.features.points.spread(np.arange(len(self.rows)))).replace(-1, None)
        return pl.Series(self.scores).gather(position), self._reasons(slice(None)).gather(position)

    def _reasons(self, chosen: np.ndarray | slice) -> pl.Series:
        verdict = Verdict(self.verdict.shares[chosen], self.verdict.similar[chosen])
        return self.comparison.reasons(self.features.table, self.rows[chosen], verdict)
