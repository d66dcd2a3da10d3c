"""AMF-IDBSCAN: Chefrour and Souici-Meslati (2019), Informatica 43."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np

from ..batch.published import (
    checked_count,
    checked_number,
    checked_radius,
    chosen_radius,
    learnt,
    resolve_eps,
    resolve_min_samples,
    saved_numbers,
    saved_table,
)
from ..engine.arrays import Floats, Ints
from ..engine.crew import Crew
from ..engine.methods.canopies import weka_radius
from ..engine.methods.median import Filter, Filtered, cluster_and_filter, filter_noise
from ..engine.methods.ranges import RangeIndex
from ..engine.metrics import check_choice
from ..validation import is_auto
from .arrivals import Exact, Settled
from .canopy import LOOSE_RATIO, Canopy
from .growing import Growing, GrowingMethod, saved_stream
from .incremental import IncrementalDBSCAN

ARRIVALS = ("exact", "paper")
WINDOW_VOLUME = 9  # of the largest automatic window, in neighbourhoods
LARGEST_WINDOW = 1e6


class AMFIDBSCAN(GrowingMethod):
    """DBSCAN for a growing table, then an adaptive median filter that hands near misses to a cluster.

    Rows that DBSCAN clusters keep their labels, and distant outliers stay noise. Distances are Euclidean.

    Parameters
    ----------
    eps : float or "auto", default="auto"
        Rows at most this far apart are neighbours. "auto" is chosen from the first rows, and then held.
    min_samples : int or "auto", default=6
        How many rows make a core row's neighbourhood, or a window. "auto" is twice the columns, from 5 to 20.
    max_window : float or "auto", default="auto"
        The radius of the filter's largest window, in units of `eps`; 1 gives DBSCAN. "auto" is at most nine
        times a neighbourhood's volume.
    t2, t1 : float or "auto", default="auto"
        The canopies' radii, as in `Canopy`; `t1` is raised to at least `t2 + eps`. They never change the labels.
    arrivals : {"exact", "paper"}, default="exact"
        How `partial_fit` adds rows. "exact" gives the partition that `fit` would. "paper" runs the printed rule,
        which does much worse: a row joins the cluster whose mean core row is nearest, if within `eps`, and all
        rows that are still noise are clustered among themselves.
    n_jobs : int, optional
        How many threads to use; by default every core. It never changes the result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows_so_far,)
    filtered_ : ndarray of bool, of shape (n_rows_so_far,)
        The rows that DBSCAN called noise and the filter gave to a cluster.
    replacements_ : ndarray of shape (n_filtered, n_features)
        Those rows' medians, in row order.
    canopy_ : Canopy
        The canopies of the rows so far, found on first use.
    n_canopies_, min_samples_ : int
    eps_, max_window_, t1_, t2_ : float

    Examples
    --------
    >>> model = AMFIDBSCAN(eps=1.0, min_samples=3).fit([[0.0], [0.5], [1.0], [2.2], [9.0]])
    >>> model.labels_.tolist(), model.filtered_.nonzero()[0].tolist(), model.replacements_.tolist()
    ([0, 0, 0, 0, -1], [3], [[1.0]])
    """

    filtered_, replacements_ = learnt("filtered.mask"), learnt("filtered.replacements")
    eps_, min_samples_, max_window_ = learnt("rule.eps"), learnt("rule.min_samples"), learnt("rule.max_window")
    canopy_, n_canopies_, t1_, t2_ = learnt("canopy"), learnt("canopy.n_canopies_"), learnt("t1"), learnt("t2")

    def __init__(
        self,
        eps: float | str = "auto",
        min_samples: int | str = 6,
        *,
        max_window: float | str = "auto",
        t2: float | str = "auto",
        t1: float | str = "auto",
        arrivals: str = "exact",
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.max_window = max_window
        self.t2 = t2
        self.t1 = t1
        self.arrivals = arrivals
        self.n_jobs = n_jobs

    def _learn(self, points: Floats, threads: int | None) -> "FilteredClusters":
        check_choice("arrivals", self.arrivals, ARRIVALS)
        radii = _checked_radii(self.t1, self.t2)
        window = WINDOW_VOLUME ** (1 / max(points.shape[1], 2)) if is_auto(self.max_window) else self.max_window
        window, min_samples = _checked_window(window), resolve_min_samples(self.min_samples, points.shape[1])
        rule = Filter(resolve_eps(self.eps, min_samples, points, threads), min_samples, window)
        with Crew(points.size, threads) as crew:
            labels, is_core, filtered = cluster_and_filter(points, rule, crew)
        clusters = Settled(rule.eps, min_samples, points, labels, is_core)
        settings = rule, self.arrivals, radii, len(points), threads
        model = FilteredClusters(*settings, Growing.of(points), clusters, RangeIndex(rule.window()))
        model.filtered = filtered
        return model

    def _rebuild(self, state: dict[str, Any], threads: int | None) -> "FilteredClusters":
        check_choice("arrivals", state["arrivals"], ARRIVALS)
        points, first_rows = saved_table(state, "rows"), checked_count("first_rows", state["first_rows"])
        if first_rows > len(points):
            raise ValueError(f"The first batch had {first_rows} rows, but only {len(points)} were saved.")
        density = checked_radius("eps", state["eps"]), checked_count("min_samples", state["min_samples"])
        rule = Filter(*density, _checked_window(state["max_window"]))
        settings = rule, state["arrivals"], _checked_radii(state["t1"], state["t2"]), first_rows, threads
        clusters = _saved_clusters(state, points, rule)
        return FilteredClusters(*settings, Growing.of(points), clusters, RangeIndex(rule.window()))


def _checked_window(window: Any) -> float:
    return checked_number("max_window", window, 1, LARGEST_WINDOW)


def _checked_radii(t1: Any, t2: Any) -> dict[str, Any]:
    return {name: value if is_auto(value) else checked_radius(name, value) for name, value in (("t1", t1), ("t2", t2))}


def _saved_clusters(state: dict[str, Any], points: Floats, rule: Filter) -> Settled | Exact:
    if "clusters" in state:
        return Exact(saved_stream(state, "clusters", (len(points), points.shape[1])))
    labels = saved_numbers(state, "dbscan_labels", len(points), -1, len(points))
    is_core = saved_numbers(state, "core_flags", len(points), 0, 2) > 0
    if not np.array_equal(np.unique(labels[is_core]), np.arange(labels.max() + 1)):
        raise ValueError("The saved clusters do not match the saved core rows.")
    return Settled(rule.eps, rule.min_samples, points, labels, is_core)


@dataclass
class FilteredClusters:
    rule: Filter
    arrivals: str
    radii: dict[str, Any]  # t1 and t2 as given
    first_rows: int  # how many rows the automatic radii are chosen from
    threads: int | None
    rows: Growing
    clusters: Settled | Exact
    windows: RangeIndex

    labels = property(attrgetter("filtered.labels"))

    @property
    def columns(self) -> int:
        return self.rows.room.shape[1]

    @cached_property
    def t2(self) -> float:
        given = self.radii["t2"]
        return chosen_radius("t2", weka_radius(self.rows.values[: self.first_rows])) if is_auto(given) else given

    @property
    def t1(self) -> float:
        return max(LOOSE_RATIO * self.t2 if is_auto(self.radii["t1"]) else self.radii["t1"], self.t2 + self.rule.eps)

    @cached_property
    def canopy(self) -> Canopy:
        # The engine's index finds the same neighbours as these canopies would, so the labels need not wait for them.
        return Canopy(self.t2, self.t1, n_jobs=self.threads).fit(self.rows.values)

    @cached_property
    def filtered(self) -> Filtered:
        return self._filter(None, self.clusters.labels())

    def predict(self, points: Floats) -> Ints:
        labels = self.clusters.predict(points, self.threads)
        return self._filter(points, labels).labels if (labels < 0).any() else labels

    def _filter(self, new_rows: Floats | None, labels: Ints) -> Filtered:
        nearest_core = partial(self.clusters.predict, threads=self.threads)
        with Crew(len(labels) * self.columns, self.threads) as crew:
            return filter_noise(self.windows, self.rows.values, new_rows, labels, self.rule, nearest_core, crew)

    def extended(self, points: Floats) -> "FilteredClusters":
        rows, clusters = self.rows.extended(points), self.clusters
        if self.arrivals == "exact" and isinstance(clusters, Settled):
            stream = IncrementalDBSCAN(self.rule.eps, self.rule.min_samples, n_jobs=self.threads)
            clusters = Exact(stream.fit(self.rows.values))
        return replace(self, rows=rows, clusters=clusters.extended(rows.values, points, self.threads))

    def export(self) -> dict[str, Any]:
        settings = self.rule._asdict() | self.radii | {"arrivals": self.arrivals, "first_rows": self.first_rows}
        return settings | {"rows": self.rows.values} | self.clusters.export()
