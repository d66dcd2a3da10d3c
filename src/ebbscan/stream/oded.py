"""Fading clusters for drifting streams in which the outliers matter."""

from datetime import timedelta

import numpy as np

from ..batch.published import checked_number
from ..engine.arrays import Floats, Ints
from ..engine.dbscan import cluster
from ..engine.summaries.mixture import likeliest
from ..validation import is_auto
from .clock import as_age, is_duration
from .lineage import Event
from .rounds.convex import Convex, ConvexClusterer
from .rounds.numbering import named
from .rounds.refined import Refiner
from .rounds.screening import check_eps, radius_for, radius_in_use
from .rounds.state import Batch, Outcome

HALVINGS_PER_LIFETIME = 3


class ODED(ConvexClusterer):
    """Follow the convex clusters of an endless, drifting stream, and report the rows that never join one.

    After Al Abd Alazeez (2021). Each round expires and fades the old clusters, builds new ones from the dense rows,
    merges the two, and pools the rows outside every radius. A row still in the pool after `lifetime` is a final
    outlier.

    Parameters
    ----------
    eps : float or "auto", default="auto"
        The radius of the DBSCAN that keeps scattered rows from founding clusters. It should suit one chunk.
    min_samples : int or "auto", default=5
        The fewest rows that make a core row, found a cluster, or keep one alive.
    lifetime : "auto", float, timedelta or None, default="auto"
        How long idle clusters and outliers are remembered. "auto" is 10 rounds, even if rows come with times.
        A number counts rounds, or units of `time` if that is given as numbers. A timedelta needs datetimes.
    decay : "auto", float or timedelta, default="auto"
        Weights fade by `2 ** (-decay * elapsed)`; a timedelta is a half-life. "auto" is `3 / lifetime`.
    refine : bool, default=True
        Track each cluster by likelihood, merge and split by the valleys in density, and choose an automatic `eps`
        again. False is the plain method, which fuses neighbours, never splits, and cuts up long clusters.
    n_cells, merge_factor, radius_factor, chunk_size, min_chunk, max_pool
        As for `EINCKM`.

    Attributes
    ----------
    labels_, events_, outliers_
        From the last call alone: its rows' clusters, its `Event`s, and the ids of the final outliers.
    eps_ : float
        The radius in use. The other attributes are those of `EINCKM`.

    Examples
    --------
    >>> import numpy as np
    >>> rng, model = np.random.default_rng(0), ODED(lifetime=2)
    >>> model.partial_fit([*rng.uniform(size=(200, 2)), [9, 9]]).events_
    [Event(kind='born', cluster=0, others=())]
    >>> [model.partial_fit(rng.uniform(size=(200, 2))).outliers_.tolist() for _ in range(3)]
    [[], [200], []]
    """

    def __init__(
        self,
        eps: float | str = "auto",
        min_samples: int | str = 5,
        *,
        lifetime: float | str | timedelta | np.timedelta64 | None = "auto",
        decay: float | str | timedelta | np.timedelta64 = "auto",
        refine: bool = True,
        n_cells: int | str = "auto",
        merge_factor: float = 1.75,
        radius_factor: float = 2.5,
        chunk_size: int = 1000,
        min_chunk: int = 50,
        max_pool: int = 10_000,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.lifetime = lifetime
        self.decay = decay
        self.refine = refine
        self.n_cells = n_cells
        self.merge_factor = merge_factor
        self.radius_factor = radius_factor
        self.chunk_size = chunk_size
        self.min_chunk = min_chunk
        self.max_pool = max_pool

    @property
    def eps_(self) -> float:
        return radius_in_use(self.eps, self._stream.summary.eps)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_eps(self.eps)
        if not isinstance(self.refine, bool | np.bool_):
            raise ValueError(f"refine must be True or False, not {self.refine!r}.")
        if is_duration(self.decay):
            as_age("decay", self.decay)
        elif not is_auto(self.decay):
            checked_number("decay", self.decay, 0)
        if not is_auto(self.decay) and self.decay and is_duration(self.decay) != is_duration(self.lifetime):
            raise ValueError(
                f"decay={self.decay!r} and lifetime={self.lifetime!r} are in different units. "
                "Give both as timedeltas (decay is then a half-life), or neither."
            )

    def _decay_rate(self, lifetime: float) -> float:
        if is_auto(self.decay):
            return HALVINGS_PER_LIFETIME / lifetime
        return 1 / as_age("decay", self.decay) if is_duration(self.decay) else float(self.decay)  # type: ignore[arg-type]

    def _round(self, summary: Convex, batch: Batch) -> Outcome:
        is_alive = batch.now - summary.refreshed < batch.lifetime
        died = [Event("died", dead) for dead in sorted(summary.ids[~is_alive].tolist())]
        summary = summary.where(is_alive)
        summary = summary._replace(weights=summary.weights * 2 ** (-self._decay_rate(batch.lifetime) * batch.elapsed))
        if self.refine:
            outcome = Refiner(self.eps, self.merge_factor, self.radius_factor, self._cells).round(summary, batch)
        else:
            outcome = self._plain_round(summary, batch)
        return outcome._replace(events=outcome.events + died)

    def _label(self, summary: Convex, points: Floats) -> Ints:
        if self.refine:
            return named(likeliest(points, summary.moments, self.radius_factor), summary.ids)
        return super()._label(summary, points)

    def _plain_round(self, summary: Convex, batch: Batch) -> Outcome:
        eps = radius_for(self.eps, summary.eps, batch.points, batch.min_samples)
        dense = batch.points[cluster(batch.points, eps, batch.min_samples, border="first").labels >= 0]
        return self._merge_and_prune(summary._replace(eps=eps), self._cells(dense, batch.min_samples), batch)
