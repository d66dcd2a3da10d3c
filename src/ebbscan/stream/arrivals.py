"""The two ways in which AMF-IDBSCAN keeps its clusters, before the filter, as rows arrive."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.arrays import Flags, Floats, Ints
from ..engine.dbscan import Predictor, cluster
from ..engine.neighbours import nearest
from .incremental import IncrementalDBSCAN


@dataclass
class Settled:
    """Clusters that never merge: those of one DBSCAN, and any that the paper's rule has added since."""

    eps: float
    min_samples: int
    rows: Floats
    found: Ints
    is_core: Flags

    def labels(self) -> Ints:
        return self.found

    @cached_property
    def _cores(self) -> Predictor:
        cores = self.is_core
        return Predictor(self.rows.compress(cores, axis=0), self.found[cores], self.eps, "euclidean", "nearest")

    @cached_property
    def _means(self) -> Floats:
        cores, clusters = self._cores.cores, self._cores.clusters
        _, firsts, sizes = np.unique(clusters, return_index=True, return_counts=True)
        offsets = [np.bincount(clusters, column - column[firsts][clusters]) for column in cores.T]
        return cores[firsts] + (np.array(offsets) / sizes).T

    def predict(self, points: Floats, threads: int | None) -> Ints:
        return self._cores.predict(points, threads)

    def extended(self, rows: Floats, points: Floats, threads: int | None) -> "Settled":
        """A row joins the cluster whose mean core row is nearest, if within `eps`. Then the noise is clustered."""
        labels = np.full(len(points), -1)
        if len(self._means):
            closest = nearest(self._means, 1, queries=points, threads=threads)
            labels = np.where(closest.distances[:, 0] <= self.eps, closest.rows[:, 0], labels)
        labels, is_core = np.r_[self.found, labels], np.r_[self.is_core, np.zeros(len(points), np.bool_)]
        if len(left := np.flatnonzero(labels < 0)):
            found, is_core[left] = cluster(rows[left], self.eps, self.min_samples, border="nearest", threads=threads)
            labels[left] = np.where(found < 0, -1, found + len(self._means))
        following = Settled(self.eps, self.min_samples, rows, labels, is_core)
        if not is_core[left].any():
            following._cores, following._means = self._cores, self._means
        return following

    def export(self) -> dict[str, Any]:
        return {"dbscan_labels": self.found, "core_flags": self.is_core}


@dataclass
class Exact:
    """Labels that stay those of a DBSCAN on all rows, with lasting cluster ids."""

    stream: IncrementalDBSCAN

    def labels(self) -> Ints:
        return self.stream.labels_

    def predict(self, points: Floats, threads: int | None) -> Ints:
        self.stream.n_jobs = threads
        return self.stream.predict(points)

    def extended(self, rows: Floats, points: Floats, threads: int | None) -> "Exact":
        self.stream.n_jobs = threads
        self.stream.insert(points)
        return self

    def export(self) -> dict[str, Any]:
        return {"clusters": self.stream}
