"""IDBSCAN: Bakr, Ghanem and Ismail (2015), Alexandria Engineering Journal 54(4)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..batch.published import (
    checked_count,
    checked_number,
    checked_radius,
    learnt,
    resolve_eps,
    resolve_min_samples,
    saved_numbers,
    saved_table,
)
from ..engine.arrays import Flags, Floats, Ints
from ..engine.crew import Crew
from ..engine.dbscan import Predictor
from ..engine.methods.indexed import kept_apart
from ..engine.methods.partitions import cluster_partitions, find_regions, follow_centres, partition_and_cluster
from ..validation import is_auto
from .growing import Growing, GrowingMethod, saved_stream
from .incremental import IncrementalDBSCAN

MOST_PARTITIONS = 64


class IDBSCAN(GrowingMethod):
    """An approximate incremental DBSCAN, which counts a row's neighbours inside its k-means partition only.

    It is a baseline: `IncrementalDBSCAN` is exact. Distances are Euclidean.

    Parameters
    ----------
    eps : float or "auto", default="auto"
        Rows at most this far apart are neighbours. "auto" is chosen from the first rows, and then held.
    min_samples : int or "auto", default=6
        How many neighbours, itself included, make a row a core row. "auto" is twice the columns, from 5 to 20.
    n_partitions : int or "auto", default="auto"
        "auto" is the root of (first rows / (10 * min_samples)), from 1 to 64. One partition gives DBSCAN.
    merge_threshold : float, default=0
        Two regions join if the links between them exceed this share of their mean number of inner links. Above 0,
        all links are counted again when labels are next wanted after a `partial_fit`, and clusters are renumbered.
    n_jobs : int, optional
        How many threads to use; by default every core. It never changes the result.

    Attributes
    ----------
    labels_, partitions_, regions_ : ndarray of shape (n_rows_so_far,)
        Each row's cluster, its partition, and its cluster by the DBSCAN of that partition alone.
    core_sample_indices_ : ndarray of shape (n_cores,)
    partition_centers_ : ndarray of shape (n_partitions_, n_features)
    n_partitions_, min_samples_ : int
    eps_ : float

    Examples
    --------
    >>> model = IDBSCAN(eps=1.0, min_samples=2, n_partitions=2).fit([[0.0], [1.0], [2.0], [3.0]])
    >>> model.regions_.tolist(), model.partial_fit([[9.0]]).labels_.tolist()
    ([0, 0, 1, 1], [0, 0, 0, 0, -1])
    """

    partitions_, regions_, core_sample_indices_ = learnt("partitions.values"), learnt("regions"), learnt("cores")
    partition_centers_, n_partitions_ = learnt("centres"), learnt("sizes.size")
    eps_, min_samples_ = learnt("rule.eps"), learnt("rule.min_samples")

    def __init__(
        self,
        eps: float | str = "auto",
        min_samples: int | str = 6,
        *,
        n_partitions: int | str = "auto",
        merge_threshold: float = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.n_partitions = n_partitions
        self.merge_threshold = merge_threshold
        self.n_jobs = n_jobs

    def _learn(self, points: Floats, threads: int | None) -> "Partitioned":
        threshold = checked_number("merge_threshold", self.merge_threshold, 0)
        min_samples = resolve_min_samples(self.min_samples, points.shape[1])
        automatic = min(max(math.isqrt(len(points) // (10 * min_samples)), 1), MOST_PARTITIONS)
        count = automatic if is_auto(self.n_partitions) else checked_count("n_partitions", self.n_partitions)
        rule = Rule(resolve_eps(self.eps, min_samples, points, threads), min_samples, threshold)
        with Crew(points.size, threads) as crew:
            centres, partitions, clustering = partition_and_cluster(points, count, *rule, crew)
        model = Partitioned(rule, threads, Growing.of(points), Growing.of(partitions), centres, np.bincount(partitions))
        model.clustering = clustering
        return model

    def _rebuild(self, state: dict[str, Any], threads: int | None) -> "Partitioned":
        density = checked_radius("eps", state["eps"]), checked_count("min_samples", state["min_samples"])
        rule = Rule(*density, checked_number("merge_threshold", state["merge_threshold"], 0))
        points = saved_table(state, "rows")
        centres, (count, columns) = saved_table(state, "centres", points.shape[1]), points.shape
        partitions = saved_numbers(state, "partitions", count, 0, len(centres))
        sizes, live = np.bincount(partitions, minlength=len(centres)), None
        if not count or not sizes.all():
            raise ValueError("A saved partition has no rows.")
        if "regions" in state:
            regions = saved_stream(state, "regions", (count, columns + 1))
            waiting = np.flatnonzero(~regions.core_of())
            live = Live(regions, saved_stream(state, "cores", (count - len(waiting), columns)), waiting)
        return Partitioned(rule, threads, Growing.of(points), Growing.of(partitions), centres, sizes, live)


class Rule(NamedTuple):
    eps: float
    min_samples: int
    merge_threshold: float


class Live(NamedTuple):
    """The clusters when any link joins. Rows only ever become core, so clusters are the cores' connected parts."""

    regions: IncrementalDBSCAN  # of all rows, the partitions kept apart
    cores: IncrementalDBSCAN  # of the core rows, with min_samples=1
    waiting: Ints  # the rows that are not core yet

    def extended(self, rows: Floats, partitions: Ints, eps: float, threads: int | None) -> "Live":
        """Take in the last of `rows`, whose partitions are given."""
        self.regions.n_jobs = self.cores.n_jobs = threads
        new = self.regions.insert(kept_apart(rows[len(rows) - len(partitions) :], partitions, eps)).ids
        waiting = np.concatenate([self.waiting, new])
        promoted = self.regions.core_of(waiting)
        if promoted.any():
            self.cores.insert(rows[waiting[promoted]])
        return self._replace(waiting=waiting[~promoted])


@dataclass
class Partitioned:
    rule: Rule
    threads: int | None
    rows: Growing
    partitions: Growing
    centres: Floats
    sizes: Ints
    live: Live | None = None

    @property
    def columns(self) -> int:
        return self.centres.shape[1]

    @property
    def labels(self) -> Ints:
        return self.clustering[0]

    @property
    def cores(self) -> Ints:
        return np.flatnonzero(self.clustering[1])

    @cached_property
    def clustering(self) -> tuple[Ints, Flags]:
        points = self.rows.values
        if self.live is not None:  # a core row's nearest core row is itself
            return self.predict(points), self.live.regions.core_of()
        with Crew(points.size, self.threads) as crew:
            return cluster_partitions(points, self.partitions.values, *self.rule, crew)

    @cached_property
    def regions(self) -> Ints:
        with Crew(self.rows.values.size, self.threads) as crew:
            return find_regions(self.rows.values, self.partitions.values, self.rule.eps, self.rule.min_samples, crew)[0]

    @cached_property
    def _predictor(self) -> Predictor:
        cores = self.cores
        return Predictor(self.rows.values[cores], self.labels[cores], self.rule.eps, "euclidean", "nearest")

    def predict(self, points: Floats) -> Ints:
        return self._predictor.predict(points, self.threads) if self.live is None else self.live.cores.predict(points)

    def extended(self, points: Floats) -> "Partitioned":
        centres, sizes, found = self.centres.copy(), self.sizes.copy(), np.empty(len(points), np.int64)
        with Crew(points.size, 1) as in_order:
            in_order.run("Partitioning", follow_centres, len(points), points, centres, sizes, found)
        rows, live, eps = self.rows.extended(points), self.live, self.rule.eps
        if live is None and self.rule.merge_threshold == 0:
            live = Live(IncrementalDBSCAN(eps, self.rule.min_samples), IncrementalDBSCAN(eps, 1), np.empty(0, np.int64))
            live = live.extended(self.rows.values, self.partitions.values, eps, self.threads)
        if live is not None:
            live = live.extended(rows.values, found, eps, self.threads)
        partitions = self.partitions.extended(found)
        return replace(self, rows=rows, partitions=partitions, centres=centres, sizes=sizes, live=live)

    def export(self) -> dict[str, Any]:
        table = {"rows": self.rows.values, "partitions": self.partitions.values, "centres": self.centres}
        streams = {} if self.live is None else {"regions": self.live.regions, "cores": self.live.cores}
        return self.rule._asdict() | table | streams
