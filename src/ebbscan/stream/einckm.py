"""Incremental k-means that finds its own number of clusters and its outliers."""

from .rounds.convex import Convex, ConvexClusterer
from .rounds.state import Batch, Outcome


class EINCKM(ConvexClusterer):
    """Keep each convex cluster of an endless stream as a count, a mean and variances. Nothing fades.

    After Al Abd Alazeez, Jassim and Du (2017). Each round cuts the pool of outliers and the new chunk into cells,
    merges those with the old clusters, and returns the rows outside every radius to the pool.
    A long, thin cluster that comes in chunks of hundreds is cut into pieces, unless `merge_factor` is about 2.25.

    Parameters
    ----------
    min_samples : int or "auto", default=5
        The fewest rows in a cell or a new cluster. "auto" is twice the columns, from 5 to 20.
    n_cells : int or "auto", default="auto"
        How many cells a batch is cut into. It should be well above the number of clusters.
    merge_factor : float, default=1.75
        Two summaries merge when their means are at most twice this many standard deviations apart.
    radius_factor : float, default=2.5
        A cluster reaches this many times its root-mean-square radius.
    chunk_size : int, default=1000
        The rows in each round of `fit`.
    min_chunk : int, default=50
        `partial_fit` and `learn_one` hold rows until this many wait.
    max_pool : int, default=10000
        The most outliers kept for another chance. The oldest leave first.

    Attributes
    ----------
    labels_, events_, outliers_
        From the last call alone: its rows' clusters, its `Event`s, and the ids of the rows that left the pool.
    cluster_ids_, cluster_centers_, cluster_variances_, cluster_weights_ : ndarray
        The clusters now, in order of id.
    pool_ids_, waiting_ids_ : ndarray
        The outliers that may yet join a cluster, and the rows held for the next round.
    history_ : list of Round
        The last 1,000 rounds.

    Examples
    --------
    >>> import numpy as np
    >>> rows = np.random.default_rng(0).normal(size=(400, 2)) + 20 * (np.arange(400) % 2)[:, None]
    >>> EINCKM().partial_fit(rows).predict([[0, 0], [20, 20], [0, 20]]).tolist()
    [0, 1, -1]
    """

    def __init__(
        self,
        min_samples: int | str = 5,
        *,
        n_cells: int | str = "auto",
        merge_factor: float = 1.75,
        radius_factor: float = 2.5,
        chunk_size: int = 1000,
        min_chunk: int = 50,
        max_pool: int = 10_000,
    ) -> None:
        self.min_samples = min_samples
        self.n_cells = n_cells
        self.merge_factor = merge_factor
        self.radius_factor = radius_factor
        self.chunk_size = chunk_size
        self.min_chunk = min_chunk
        self.max_pool = max_pool

    def _round(self, summary: Convex, batch: Batch) -> Outcome:
        return self._merge_and_prune(summary, self._cells(batch.points, batch.min_samples), batch)
