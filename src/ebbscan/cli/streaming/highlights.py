"""A run in the table's own words, for models that cannot show their rows: which groups came when, and what was odd."""

from typing import Any

import numpy as np
import polars as pl

from ebbscan.cli.streaming.recipe import Recipe, Rows
from ebbscan.cli.streaming.scoring import Sample
from ebbscan.report.stream_text import TIME_OF_DAY, WEEKDAY
from ebbscan.table.encoder import read_values
from ebbscan.table.summary import summarize

_SAMPLE_CELLS, _FEWEST_ROWS = 200_000, 200
_MOST_CLUSTERS, _CLUSTERS_TOLD, _UNUSUAL_TOLD = 10_000, 10, 5
_USUAL_SHARE = 0.95  # the first rows of a new cluster come as noise too, but score as most rows do
_MOST_TALLIES = 20  # blocks' tallies wait to be added up, since that costs more than a small block


class Thinned:
    """Evenly spaced rows of a stream, with their numbers, labels and times. The spacing doubles when they are many."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.seen, self.stride = recipe, 0, 1
        self.sample: Sample | None = None
        self.facts = np.empty(0, [("row", np.int64), ("label", np.int64), ("time", np.float64)])

    def add(self, rows: Rows, at: np.ndarray, labels: np.ndarray, first_row: int) -> None:
        most = max(_FEWEST_ROWS, _SAMPLE_CELLS // max(20, rows.values.shape[1]))
        while self.seen + len(at) > most * self.stride:
            self.stride, self.facts = 2 * self.stride, self.facts[::2]
            self.sample = self.sample and self.sample.take(slice(None, None, 2))
        self.seen, at = self.seen + len(at), at[-self.seen % self.stride :: self.stride]
        if len(at):
            more = Sample.of(self.recipe, rows, at)
            self.sample = self.sample.then(more) if self.sample else more
            facts = np.rec.fromarrays([first_row + 1 + at, labels[at], rows.times[at]], self.facts.dtype)
            self.facts = np.concatenate([self.facts, facts])


class Highlights:
    """Rows count under their label on arrival. Memory is bounded, and the state holds none of this."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.all_rows, self.noise = recipe, Thinned(recipe), Thinned(recipe)
        self._tallies: list[pl.DataFrame] = []

    def add(self, rows: Rows, labels: np.ndarray, first_row: int) -> None:
        """Note the first `len(labels)` rows, which follow `first_row` others in their input."""
        at = np.flatnonzero(rows.usable[: len(labels)])
        self.all_rows.add(rows, at, labels, first_row)
        self.noise.add(rows, at[labels[at] < 0], labels, first_row)
        at = at[labels[at] >= 0]
        ends = {"first_row": first_row + 1 + at, "last_row": first_row + 1 + at}
        ends |= {"first_time": rows.times[at], "last_time": rows.times[at]}
        self._tallies.append(_add_up(pl.DataFrame({"cluster": labels[at], "size": np.ones_like(at), **ends})))
        if len(self._tallies) > _MOST_TALLIES:
            self._tallies = [_add_up(pl.concat(self._tallies))]

    def describe(self) -> dict[str, Any]:
        sample = self.all_rows.sample
        return {
            "arrivals": self._arrivals(sample) if sample else [],
            "unusual": self._unusual(sample) if sample else [],
        }

    def _arrivals(self, sample: Sample) -> list[dict[str, Any]]:
        largest = _add_up(pl.concat(self._tallies)).head(_CLUSTERS_TOLD).sort("first_time", "first_row")
        labels, values = self.all_rows.facts["label"], _as_clustered(sample, self.recipe)
        profiles = summarize(values, np.where(np.isin(labels, largest["cluster"]), labels, -1), values.columns)
        found = {profile["cluster"]: profile for profile in profiles}
        arrivals = largest.to_dicts()
        for arrival in arrivals:
            profile: Any = found.get(arrival["cluster"], {})
            arrival |= {name: self.recipe.show_time(arrival[name]) for name in ("first_time", "last_time")}
            arrival |= {"centre": profile.get("centre", {}), "distinctive": profile.get("distinctive", [])}
        return arrivals

    def _unusual(self, sample: Sample) -> list[dict[str, Any]]:
        if self.noise.sample is None:
            return []
        comparison = sample.as_comparison(self.recipe)
        usual = np.quantile(comparison.judge(sample.points, comparison.table).shares.sum(axis=1), _USUAL_SHARE)
        verdicts = self.noise.sample.judged_by(comparison, self.recipe)
        verdicts = verdicts.hstack(pl.DataFrame({name: self.noise.facts[name].copy() for name in ("row", "time")}))
        verdicts = verdicts.filter(pl.col("outlier_score") > usual)
        verdicts = verdicts.sort("outlier_score", descending=True, maintain_order=True)
        strangest = verdicts.unique("reason", keep="first", maintain_order=True).head(_UNUSUAL_TOLD).to_dicts()
        return [finding | {"time": self.recipe.show_time(finding["time"])} for finding in strangest]


def _as_clustered(sample: Sample, recipe: Recipe) -> pl.DataFrame:
    """The values as the model saw them, so a stream's dates by weekday and time. A column's copies are left out."""
    columns: dict[str, pl.Series] = {}
    for cells in read_values(sample.table(recipe), recipe.columns):
        if cells.dtype == pl.Datetime and not recipe.encoder.timeline:
            columns |= {cells.name + WEEKDAY: cells.dt.strftime("%A"), cells.name + TIME_OF_DAY: cells.dt.time()}
        elif cells.dtype != pl.String or not any(map(cells.equals, columns.values())):
            columns[cells.name] = cells
    return pl.DataFrame(columns)


def _add_up(tallies: pl.DataFrame) -> pl.DataFrame:
    ends = pl.col("first_row", "first_time").min(), pl.col("last_row", "last_time").max()
    totals = tallies.group_by("cluster").agg(pl.col("size").sum(), *ends)
    return totals.sort("size", "cluster", descending=[True, False]).head(_MOST_CLUSTERS)
