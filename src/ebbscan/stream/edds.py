"""Clusters of any shape in an endless stream, each kept as some of its core rows."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from ..batch.published import checked_number
from ..engine.arrays import Flags, Floats, Ints
from ..engine.dbscan import cluster
from ..engine.summaries.surface import surface_scores
from ..engine.summaries.sweep import Sweep
from .lineage import Event
from .rounds.base import RoundClusterer
from .rounds.numbering import inherit_ids, named
from .rounds.saving import check_lengths
from .rounds.screening import check_eps, radius_for, radius_in_use
from .rounds.state import NO_IDS, Batch, Outcome


class Representatives(NamedTuple):
    points: Floats
    ids: Ints  # of their clusters
    stored: Floats  # when
    eps: float  # 0 until the first round

    def where(self, flags: Flags) -> "Representatives":
        rows = flags.nonzero()[0]
        return Representatives(self.points.take(rows, axis=0), self.ids[rows], self.stored[rows], self.eps)

    def cluster_ids(self) -> Ints:
        ordered = np.sort(self.ids)  # several times sooner than np.unique, which hashes
        return np.concatenate((ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]]))

    def count_clusters(self) -> int:
        return len(self.cluster_ids())

    def check(self) -> None:
        check_lengths(self.points, self.ids, self.stored)
        if self.eps < 0:
            raise ValueError("the radius is negative")


class EDDS(RoundClusterer):
    """Run DBSCAN on each chunk, and join its clusters to the thinned-out core rows of recent chunks.

    After Al Abd Alazeez, Jassim and Du (2017). A moving cluster joins whatever crosses its trail, so fast drift
    needs a short `lifetime`.

    Parameters
    ----------
    eps : float or "auto", default="auto"
        Rows at most this far apart are neighbours. It should suit one chunk; "auto" is chosen on the first.
    min_samples : int or "auto", default=5
        How many neighbours in a batch, itself included, make a row a core row.
    lifetime : "auto", float, timedelta or None, default="auto"
        How long representatives and outliers are kept. "auto" is 10 rounds, even if rows come with times.
        A number counts rounds, or units of `time` if that is given as numbers. A timedelta needs datetimes.
    spacing : float, default=0.5
        Representatives are more than this many `eps` apart, from 0 to 1.
    chunk_size, min_chunk, max_pool
        As for `EINCKM`.

    Attributes
    ----------
    labels_, events_, outliers_
        From the last call alone: its rows' clusters, its `Event`s, and the ids of the final outliers.
    representatives_, representative_labels_ : ndarray
        The core rows kept, and their clusters.
    eps_ : float
        The radius in use.
    cluster_ids_, pool_ids_, waiting_ids_, history_
        As for `EINCKM`.

    Examples
    --------
    >>> import numpy as np
    >>> angles = np.linspace(0, 2 * np.pi, 200)
    >>> ring = np.c_[np.cos(angles), np.sin(angles)]
    >>> EDDS(eps=0.3).partial_fit([*ring, *3 * ring]).predict([[1, 0], [-1, 0], [0, 3], [0, 0]]).tolist()
    [0, 0, 1, -1]
    """

    def __init__(
        self,
        eps: float | str = "auto",
        min_samples: int | str = 5,
        *,
        lifetime: float | str | timedelta | np.timedelta64 | None = "auto",
        spacing: float = 0.5,
        chunk_size: int = 1000,
        min_chunk: int = 50,
        max_pool: int = 10_000,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.lifetime = lifetime
        self.spacing = spacing
        self.chunk_size = chunk_size
        self.min_chunk = min_chunk
        self.max_pool = max_pool

    @property
    def eps_(self) -> float:
        return radius_in_use(self.eps, self._stream.summary.eps)

    @property
    def representatives_(self) -> Floats:
        return self._stream.summary.points.copy()

    @property
    def representative_labels_(self) -> Ints:
        return self._stream.summary.ids.copy()

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_eps(self.eps)
        checked_number("spacing", self.spacing, 0, 1)

    def _no_summary(self, columns: int) -> Representatives:
        return Representatives(np.empty((0, columns)), NO_IDS, np.empty(0), 0.0)

    def _label(self, summary: Representatives, points: Floats) -> Ints:
        return named(Sweep.over(summary.points).nearest(points, summary.eps), summary.ids)

    def _round(self, summary: Representatives, batch: Batch) -> Outcome:
        eps = radius_for(self.eps, summary.eps, batch.points, batch.min_samples)
        old, losses, next_id = _expire(summary._replace(eps=eps), batch)
        labels, is_core = cluster(batch.points, eps, batch.min_samples)
        cores = batch.points.compress(is_core, axis=0)

        old_ids = old.cluster_ids()
        olds, positions = len(old_ids), old_ids.searchsorted(old.ids)
        count = olds + int(labels.max()) + 1
        groups = Sweep.over(old.points).joined(positions, cores, labels[is_core] + olds, eps, count)
        ids, events, next_id = inherit_ids(old_ids, groups, np.ones(groups.max(initial=-1) + 1, np.bool_), next_id)
        labels = named(labels, ids[groups[olds:]])

        summary = self._pruned(old._replace(ids=ids[groups[positions]]), is_core, labels, batch)
        is_noise = labels < 0
        if is_noise.any():
            labels[is_noise] = self._label(summary, batch.points.compress(is_noise, axis=0))
        return Outcome(summary, labels, losses + events, next_id)

    def _pruned(self, old: Representatives, is_core: Flags, labels: Ints, batch: Batch) -> Representatives:
        """Keep well-spaced core rows, those on the surface first, in place of the old ones near them."""
        sweep, spacing = Sweep.over(batch.points), self.spacing * old.eps
        order = (-surface_scores(batch.points, old.eps)).argsort(kind="stable")
        rows = sweep.thinned(order[is_core[order]], spacing)
        kept = batch.points.take(rows, axis=0)
        old = old.where(Sweep.over(kept).nearest(old.points, spacing) < 0)
        return Representatives(
            np.concatenate((old.points, kept)),
            np.concatenate((old.ids, labels[rows])),
            np.concatenate((old.stored, np.full(len(kept), batch.now))),
            old.eps,
        )


def _expire(summary: Representatives, batch: Batch) -> tuple[Representatives, list[Event], int]:
    """Drop the old representatives. Of a cluster that falls apart, the largest part keeps the id."""
    is_alive, events, next_id = batch.now - summary.stored < batch.lifetime, [], batch.next_id
    if is_alive.all():
        return summary, [], next_id
    left = summary.where(is_alive)
    shrunk, order = summary.where(~is_alive).cluster_ids(), left.ids.argsort(kind="stable")
    starts, stops = (left.ids.searchsorted(shrunk, side, order) for side in ("left", "right"))
    for cluster_id, start, stop in zip(shrunk.tolist(), starts, stops, strict=True):
        members = order[start:stop]
        if not len(members):
            events.append(Event("died", cluster_id))
            continue
        points, each = left.points.take(members, axis=0), np.arange(len(members))
        parts = Sweep.over(points).joined(each, points, each, 2 * left.eps, len(members))
        if parts.any():
            new_ids = list(range(next_id, next_id + parts.max()))
            left.ids[members] = np.insert(new_ids, np.bincount(parts).argmax(), cluster_id)[parts]
            events.append(Event("split", cluster_id, tuple(new_ids)))
            next_id += len(new_ids)
    return left, events, next_id
