"""DMDBSCAN: Elbatta and Ashour (2013), "A dynamic method for discovering density varied clusters"."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.arrays import Floats, Ints
from ..engine.crew import Crew
from ..engine.dbscan import Predictor
from ..engine.methods.indexed import tree_of
from ..engine.methods.levels import cluster_levels, find_levels
from ..validation import is_auto
from .published import (
    PublishedMethod,
    checked_count,
    checked_number,
    checked_radius,
    chosen_radius,
    learnt,
    resolve_min_samples,
    saved_numbers,
    saved_table,
)


class DMDBSCAN(PublishedMethod):
    """DBSCAN once for each density level, densest first, on the rows that have no cluster yet.

    Even background noise is a level too, and may come out as a cluster. Distances are Euclidean.

    Parameters
    ----------
    eps_levels : list of float or "auto", default="auto"
        A radius for each level. "auto" finds the jumps in the sorted distances to the `min_samples`-th nearest row.
    min_samples : int or "auto", default=5
        How many neighbours, itself included, make a row a core row. "auto" is twice the columns, from 5 to 20.
    level_ratio : float, default=3
        How many times larger the typical distance must be after a jump than before it.
    max_levels : int, default=4
        The most levels that "auto" may find.
    n_jobs : int, optional
        How many threads to use; by default every core. It never changes the result.

    Attributes
    ----------
    labels_, levels_ : ndarray of shape (n_rows,)
        Each row's cluster, and the index in `eps_levels_` of the level that clustered it; -1 for noise.
    eps_levels_ : ndarray of shape (n_levels,)
        The radii, smallest first.
    min_samples_ : int

    Examples
    --------
    >>> model = DMDBSCAN([0.1, 5.0], min_samples=2).fit([[0.0], [0.1], [20.0], [25.0], [99.0]])
    >>> model.labels_.tolist(), model.levels_.tolist()
    ([0, 0, 1, 1, -1], [0, 0, 1, 1, -1])
    """

    levels_, eps_levels_, min_samples_ = learnt("levels"), learnt("radii"), learnt("min_samples")

    def __init__(
        self,
        eps_levels: Sequence[float] | str = "auto",
        min_samples: int | str = 5,
        *,
        level_ratio: float = 3,
        max_levels: int = 4,
        n_jobs: int | None = None,
    ) -> None:
        self.eps_levels = eps_levels
        self.min_samples = min_samples
        self.level_ratio = level_ratio
        self.max_levels = max_levels
        self.n_jobs = n_jobs

    def _learn(self, points: Floats, threads: int | None) -> "Levelled":
        ratio, most = checked_number("level_ratio", self.level_ratio, 1), checked_count("max_levels", self.max_levels)
        min_samples = resolve_min_samples(self.min_samples, points.shape[1])
        radii = None if is_auto(self.eps_levels) else _checked_levels(self.eps_levels)
        with Crew(points.size, threads) as crew:
            tree = tree_of(points, crew)
            if radii is None:
                found = find_levels(points, tree, min_samples, ratio, most, crew)
                radii = np.array([chosen_radius("eps_levels", radius) for radius in found])
            by_row = cluster_levels(points, tree, radii, min_samples, crew)
        return Levelled(radii, min_samples, threads, points, *by_row)

    def _rebuild(self, state: dict[str, Any], threads: int | None) -> "Levelled":
        points, radii = saved_table(state, "rows"), _checked_levels(state["eps_levels"])
        labels = saved_numbers(state, "labels", len(points), -1, len(points))
        levels, cores = (saved_numbers(state, name, len(points), -1, len(radii)) for name in ("levels", "core_levels"))
        if (labels[cores >= 0] < 0).any():
            raise ValueError("A saved core row has no cluster.")
        min_samples = checked_count("min_samples", state["min_samples"])
        return Levelled(radii, min_samples, threads, points, labels, levels, cores)


def _checked_levels(levels: Any) -> Floats:
    radii = np.atleast_1d(np.array(levels, object))
    if isinstance(levels, str) or radii.ndim != 1 or not len(radii):
        raise ValueError(f'eps_levels must be "auto" or a list of one or more radii, not {levels!r}.')
    return np.sort([checked_radius("Each of eps_levels", radius) for radius in radii])


@dataclass
class Levelled:
    radii: Floats
    min_samples: int
    threads: int | None
    rows: Floats
    labels: Ints
    levels: Ints
    core_levels: Ints  # the level at which each row is core, or -1

    @property
    def columns(self) -> int:
        return self.rows.shape[1]

    @cached_property
    def _predictors(self) -> list[Predictor]:
        cores = (self.core_levels == level for level in range(len(self.radii)))
        return [
            Predictor(self.rows[is_core], self.labels[is_core], radius, "euclidean", "nearest")
            for is_core, radius in zip(cores, self.radii, strict=True)
        ]

    def predict(self, points: Floats) -> Ints:
        labels = np.full(len(points), -1)
        for predictor in self._predictors:
            free = np.flatnonzero(labels < 0)
            labels[free] = predictor.predict(points.take(free, axis=0), self.threads)
        return labels

    def export(self) -> dict[str, Any]:
        by_row = {"rows": self.rows, "labels": self.labels, "levels": self.levels, "core_levels": self.core_levels}
        return {"eps_levels": self.radii, "min_samples": self.min_samples} | by_row
