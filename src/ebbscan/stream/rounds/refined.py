"""ODED's refined round: clusters follow their rows by likelihood, and valleys in density merge and split them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...engine.arrays import Floats, Ints
from ...engine.dbscan import cluster
from ...engine.summaries.merging import merge
from ...engine.summaries.mixture import likeliest, log_contrasts, track
from ...engine.summaries.moments import Moments, measure
from ...engine.summaries.sweep import Sweep
from ...engine.summaries.valleys import Groups, blurred, grains_of
from .convex import Convex
from .numbering import named
from .screening import radius_for
from .state import Batch, Outcome
from .succession import succession

EVIDENCE = 500  # a smaller chunk is topped up to this many rows with the latest before it
RADIUS_ROUNDS = 10  # an automatic radius is chosen again this often
# Depths of valleys, in standard errors. The gaps between them keep clusters from flickering.
DEPTH_TO_SPLIT = 3.75
DEPTHS_TO_BE_BORN, DEPTHS_TO_STAY = (1.5, 2.5), (0.0, 1.0)  # in general, and between two that abut
RUN_LENGTH = 2.5  # times the spread of its widest piece
CONTRAST = 20  # a new cluster's middle is this many times as dense as the noise
REACH = 3  # times merge_factor: clusters separated by more are never tested
# A few dozen rows show no valley even where there is one, and a wrong merge is undone only by a far deeper one.
# So at the start of a stream of small chunks the tests wait for more rows, and separation alone decides.
SMALL_CHUNK, LEAST_EVIDENCE = 125, 250
MOST_CUTS = 6  # passes in one round, each of which can halve every cluster


class _Evidence(NamedTuple):
    """The rows that valleys are sought in.

    The pool comes first and has no say: it gathers the tails of many rounds, which would look like a hill beside
    each cluster.
    """

    points: Floats
    pooled: int
    grains: Floats
    is_scant: bool

    def groups(self, labels: Ints, count: int) -> Groups:
        moments = measure(self.points, labels, count)
        return Groups.of(self.points[self.pooled :], labels[self.pooled :], moments, self.grains)


class Refiner(NamedTuple):
    eps: Any
    merge_factor: float
    radius_factor: float
    cells: Callable[[Floats, int], Moments]

    def round(self, old: Convex, batch: Batch) -> Outcome:
        fresh, olds = batch.points[batch.pooled :], len(old.ids)
        recent = old.recent[max(0, len(old.recent) + len(fresh) - EVIDENCE) :]
        points, in_batch = np.concatenate((batch.points, recent)), slice(len(batch.points))
        moments = track(fresh, old.moments, self.radius_factor)
        summary = old.with_clusters(old.ids, moments._replace(weights=old.weights), old.refreshed)
        labels = likeliest(points, moments, self.radius_factor)

        strays = batch.points.compress(labels[in_batch] < 0, axis=0)
        is_upset = 2 * np.count_nonzero(labels[batch.pooled : len(batch.points)] < 0) > len(fresh)
        is_stale = is_upset or batch.number % RADIUS_ROUNDS == 0
        eps = radius_for(self.eps, 0.0 if is_stale else old.eps, points[batch.pooled :], batch.min_samples)
        is_scant = len(fresh) <= SMALL_CHUNK and len(fresh) + len(recent) < LEAST_EVIDENCE
        evidence = _Evidence(points, batch.pooled, grains_of(points[batch.pooled :], eps), is_scant)
        newborn = self._build(strays, eps, evidence, batch.min_samples)
        if newborn is not None:
            moments = moments.followed_by(newborn)
            labels = likeliest(points, moments, self.radius_factor)

        regrouped, count = self._regroup(evidence, labels, len(moments.weights), olds, batch.min_samples)
        outcome = Outcome(summary, labels, [], batch.next_id)
        if regrouped is not labels or newborn is not None:
            outcome = succession(summary, points, labels, regrouped, count, batch)
        recent = np.concatenate((recent, fresh[-EVIDENCE:]))
        return self._prune(outcome.summary._replace(recent=recent, eps=eps), outcome, batch)

    def _build(self, strays: Floats, eps: float, evidence: _Evidence, min_samples: int) -> Moments | None:
        """New clusters among the rows that no old one reaches, if they stand out from the rest of those rows."""
        if len(strays) < min_samples or not Sweep.over(strays).has_core(eps, min_samples):
            return None
        cells = self.cells(strays[cluster(strays, eps, min_samples, border="first").labels >= 0], min_samples)
        if not len(cells.weights):
            return None
        built = merge(blurred(cells, evidence.grains), 0, self.merge_factor, self.radius_factor)[0]
        stands_out = log_contrasts(evidence.points, built, len(strays) - built.weights.sum()) >= math.log(CONTRAST)
        return built.where(stands_out) if stands_out.any() else None

    def _regroup(self, evidence: _Evidence, labels: Ints, count: int, olds: int, min_samples: int) -> tuple[Ints, int]:
        """Merge the neighbours with no valley between them, then split at every deep one.

        Returns the new labels, which are `labels` itself if nothing changed, and a bound on them.
        """
        labels, groups = self._merge(evidence, labels, count, olds)
        for _ in range(MOST_CUTS):
            cut = labels.copy()
            parts = groups.cut(cut[evidence.pooled :], DEPTH_TO_SPLIT, min_samples)
            if parts == count:
                break
            was_cut, pool = np.bincount(labels[cut != labels], minlength=count + 1) > 0, cut[: evidence.pooled]
            pool[was_cut[pool]] = -1
            labels, count, groups = cut, parts, evidence.groups(cut, parts)
        return labels, count

    def _merge(self, evidence: _Evidence, labels: Ints, count: int, olds: int) -> tuple[Ints, Groups]:
        depths = np.array((DEPTHS_TO_STAY, DEPTHS_TO_BE_BORN)).repeat((olds, count - olds), axis=0)
        groups, needed = evidence.groups(labels, count), depths
        piece_variances = groups.moments.squared_spreads()
        reach = self.merge_factor * (1 if evidence.is_scant else REACH)
        while ((targets := groups.joined(needed, reach)) != np.arange(count)).any():
            labels = named(labels, targets)
            groups = evidence.groups(labels, count)
            # Chance dips cut a long cluster into runs of many pieces, which get another hearing. Two blobs that were
            # fused by chance get none: their mean lies in a valley, and they would go on to take in all around them.
            np.maximum.at(piece_variances, targets, piece_variances.copy())
            is_run = groups.moments.squared_spreads() > RUN_LENGTH**2 * piece_variances
            needed = np.where(is_run[:, None], depths, -np.inf)
        return labels, groups

    def _prune(self, summary: Convex, outcome: Outcome, batch: Batch) -> Outcome:
        """Credit the clusters with their rows, then label the batch as `predict` will."""
        rows = np.bincount(outcome.labels[: len(batch.points)] + 1, minlength=len(summary.ids) + 1)[1:]
        refreshed = np.where(rows >= batch.min_samples, batch.now, summary.refreshed)
        summary = summary._replace(weights=summary.weights + rows, refreshed=refreshed)
        labels = likeliest(batch.points, summary.moments, self.radius_factor)
        return Outcome(summary, named(labels, summary.ids), outcome.events, outcome.next_id)
