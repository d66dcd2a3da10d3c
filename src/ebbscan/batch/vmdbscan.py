"""VMDBSCAN: Elbatta, Bolbol and Ashour (2012), ISRN Artificial Intelligence, article 723516."""

from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from ..engine.arrays import Floats, Ints
from ..engine.crew import Crew
from ..engine.dbscan import Predictor
from ..engine.methods.vibration import Rule, Vibration, vibrate
from ..validation import is_auto
from .published import (
    PublishedMethod,
    checked_count,
    checked_number,
    checked_radius,
    learnt,
    resolve_eps,
    resolve_min_samples,
    saved_numbers,
    saved_table,
)

LONGEST_COOLING = 1_000_000


class VMDBSCAN(PublishedMethod):
    """Repair a DBSCAN whose `eps` is somewhat too small, by nudging rows toward the clusters' anchors.

    Fragments rejoin and fringes are taken in. No cluster of the first DBSCAN is split, and none of its clustered
    rows becomes noise. Distances are Euclidean.

    Parameters
    ----------
    eps : float or "auto", default="auto"
        Rows at most this far apart are neighbours. "auto" chooses it from the data.
    min_samples : int or "auto", default=5
        How many neighbours, itself included, make a row a core row. "auto" is twice the columns, from 5 to 20.
    learning_rate : float or "auto", default="auto"
        How hard a row is pulled, from 0, which gives DBSCAN, to 1. "auto" moves a typical row by about `eps`.
    cooling : int, default=10
        The pull dies away over twice this many steps.
    fragment_ratio : float, default=0.25
        Of the clusters that cohere after the move, those under this share of the largest join a neighbour.
    n_jobs : int, optional
        How many threads to use; by default every core. It never changes the result.

    Attributes
    ----------
    labels_, dbscan_labels_ : ndarray of shape (n_rows,)
        The clusters after and before the repair.
    anchor_indices_ : ndarray of shape (n_dbscan_clusters,)
        The row at the middle of each cluster of `dbscan_labels_`.
    moved_ : ndarray of bool, of shape (n_rows,)
        The rows that were pulled: the noise, and those nearer to another anchor than to their own.
    positions_ : ndarray of shape (n_rows, n_features)
        Where every row was after the move.
    eps_, learning_rate_ : float
    min_samples_ : int

    Examples
    --------
    >>> model = VMDBSCAN(eps=1.0, min_samples=3).fit([[0.0], [0.5], [1.0], [2.2], [9.0]])
    >>> model.dbscan_labels_.tolist(), model.labels_.tolist()
    ([0, 0, 0, -1, -1], [0, 0, 0, 0, -1])
    """

    dbscan_labels_, anchor_indices_ = learnt("result.first_labels"), learnt("result.anchors")
    moved_, positions_, learning_rate_ = learnt("result.movers"), learnt("result.moved"), learnt("result.learning_rate")
    eps_, min_samples_ = learnt("eps"), learnt("min_samples")

    def __init__(
        self,
        eps: float | str = "auto",
        min_samples: int | str = 5,
        *,
        learning_rate: float | str = "auto",
        cooling: int = 10,
        fragment_ratio: float = 0.25,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.learning_rate = learning_rate
        self.cooling = cooling
        self.fragment_ratio = fragment_ratio
        self.n_jobs = n_jobs

    def _learn(self, points: Floats, threads: int | None) -> "Vibrated":
        rate = None if is_auto(self.learning_rate) else checked_number("learning_rate", self.learning_rate, 0, 1)
        cooling = int(checked_number("cooling", checked_count("cooling", self.cooling), 1, LONGEST_COOLING))
        ratio = checked_number("fragment_ratio", self.fragment_ratio, 0, 1)
        min_samples = resolve_min_samples(self.min_samples, points.shape[1])
        eps = resolve_eps(self.eps, min_samples, points, threads)
        with Crew(points.size, threads) as crew:
            result = vibrate(points, Rule(eps, min_samples, rate, cooling, ratio), crew)
        return Vibrated(eps, min_samples, threads, points, result)

    def _rebuild(self, state: dict[str, Any], threads: int | None) -> "Vibrated":
        points = saved_table(state, "rows")
        count, positions = len(points), saved_table(state, "positions", points.shape[1])
        if len(positions) != count:
            raise ValueError("The saved positions do not fit the saved rows.")
        labels, first = (saved_numbers(state, name, count, -1, count) for name in ("labels", "dbscan_labels"))
        anchors, movers = saved_numbers(state, "anchors", None, 0, count), saved_numbers(state, "movers", count, 0, 2)
        rate = checked_number("learning_rate", state["learning_rate"], 0, 1)
        density = checked_radius("eps", state["eps"]), checked_count("min_samples", state["min_samples"])
        return Vibrated(*density, threads, points, Vibration(labels, first, anchors, movers > 0, positions, rate))


@dataclass
class Vibrated:
    eps: float
    min_samples: int
    threads: int | None
    rows: Floats
    result: Vibration

    labels = property(attrgetter("result.labels"))

    @property
    def columns(self) -> int:
        return self.rows.shape[1]

    @cached_property
    def _predictor(self) -> Predictor:
        clustered = np.flatnonzero(self.labels >= 0)
        return Predictor(self.rows.take(clustered, axis=0), self.labels[clustered], self.eps, "euclidean", "nearest")

    def predict(self, points: Floats) -> Ints:
        return self._predictor.predict(points, self.threads)

    def export(self) -> dict[str, Any]:
        result = self.result
        settings = {"eps": self.eps, "min_samples": self.min_samples, "learning_rate": result.learning_rate}
        stages = {"dbscan_labels": result.first_labels, "anchors": result.anchors, "movers": result.movers}
        return settings | stages | {"rows": self.rows, "positions": result.moved, "labels": result.labels}
