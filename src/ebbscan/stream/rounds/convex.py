"""Build, merge and prune for clusters kept as a weight, a mean and variances: EINCKM's round, which ODED shares."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...batch.published import checked_number
from ...engine.arrays import Flags, Floats, Ints
from ...engine.kmeans.split import split_kmeans
from ...engine.metrics import check_count
from ...engine.summaries.merging import merge
from ...engine.summaries.moments import Moments, add_groups, measure, nearest_covering
from ...validation import is_auto
from .base import RoundClusterer
from .numbering import inherit_ids, named
from .saving import check_lengths
from .state import NO_IDS, Batch, Outcome

WIDEST_CELL = 2  # times the median spread


class Convex(NamedTuple):
    ids: Ints
    weights: Floats
    means: Floats
    variances: Floats
    refreshed: Floats  # when each cluster last showed life
    recent: Floats  # the latest rows, which only a refined ODED keeps
    eps: float  # 0 until ODED has a radius

    @property
    def moments(self) -> Moments:
        return Moments(self.weights, self.means, self.variances)

    def with_clusters(self, ids: Ints, moments: Moments, refreshed: Floats) -> "Convex":
        return Convex(ids, *moments, refreshed, self.recent, self.eps)

    def take(self, positions: Ints) -> "Convex":
        return self.with_clusters(self.ids[positions], self.moments.take(positions), self.refreshed[positions])

    def where(self, flags: Flags) -> "Convex":
        return self if flags.all() else self.take(flags.nonzero()[0])

    def count_clusters(self) -> int:
        return len(self.ids)

    def check(self) -> None:
        check_lengths(self.ids, *self.moments, self.refreshed)
        if (self.weights < 0).any() or (self.variances < 0).any() or self.eps < 0:
            raise ValueError("a weight, variance or radius is negative")


class ConvexClusterer(RoundClusterer):
    n_cells: Any
    merge_factor: float
    radius_factor: float

    @property
    def cluster_centers_(self) -> Floats:
        return self._by_id().means

    @property
    def cluster_weights_(self) -> Floats:
        return self._by_id().weights

    @property
    def cluster_variances_(self) -> Floats:
        return self._by_id().variances

    def _by_id(self) -> Convex:
        return self._stream.summary.take(self._stream.summary.ids.argsort())

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not is_auto(self.n_cells):
            check_count("n_cells", self.n_cells)
        checked_number("merge_factor", self.merge_factor, 0)
        checked_number("radius_factor", self.radius_factor, 0)

    def _no_summary(self, columns: int) -> Convex:
        return Convex(NO_IDS, *Moments.zeros(0, columns), np.empty(0), np.empty((0, columns)), 0.0)

    def _label(self, summary: Convex, points: Floats) -> Ints:
        return named(nearest_covering(points, summary.moments, self.radius_factor), summary.ids)

    def _cells(self, points: Floats, min_samples: int) -> Moments:
        """Cut the rows into too many cells, and drop those that are small or wide."""
        if len(points) < min_samples:
            return Moments.zeros(0, points.shape[1])
        automatic = max(1, min(math.ceil(math.sqrt(2 * len(points))), len(points) // (2 * min_samples)))
        centres, assignment = split_kmeans(points, automatic if is_auto(self.n_cells) else int(self.n_cells))
        cells = measure(points, assignment.astype(np.int64, copy=False), len(centres))
        cells = cells.where(cells.weights >= min_samples)
        spreads = np.sqrt(cells.squared_spreads())
        by_row = np.sort(spreads.repeat(cells.weights.astype(np.int64)))
        median = (by_row[(len(by_row) - 1) // 2] + by_row[len(by_row) // 2]) / 2 if len(by_row) else 0
        return cells.where(spreads <= WIDEST_CELL * median) if median else cells

    def _merge_and_prune(self, old: Convex, cells: Moments, batch: Batch) -> Outcome:
        olds = len(old.ids)
        merged, groups = merge(old.moments.followed_by(cells), olds, self.merge_factor, self.radius_factor)
        labels = nearest_covering(batch.points, merged, self.radius_factor)
        # The cells only placed the clusters. What lasts is the old summaries and the rows, so none counts twice.
        lasting = measure(batch.points, labels, len(merged.weights))
        is_kept = lasting.weights >= batch.min_samples
        refreshed = np.where(is_kept, batch.now, -math.inf)
        refreshed[groups[olds:]] = batch.now
        np.maximum.at(refreshed, groups[:olds], old.refreshed)
        add_groups(lasting, groups, old.moments)
        is_kept[groups[:olds]] = True
        ids, events, next_id = inherit_ids(old.ids, groups, is_kept, batch.next_id)
        return Outcome(old.with_clusters(ids, lasting, refreshed).where(is_kept), named(labels, ids), events, next_id)
