"""Exact DBSCAN under the tuned metrics: checks the input and picks the path."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Flags, Floats, Indices, Ints
from .choice import suits_tree
from .crew import Crew
from .distance import Radius
from .metrics import BORDERS, check_choice, check_density
from .narrow import dbscan as narrow
from .space import Space
from .weights import exact_weights
from .wide import dbscan as wide

STRIP = 1 << 17  # rows


class Clustering(NamedTuple):
    labels: Ints
    is_core: Flags


def _path_for(points: Floats, radius: Radius) -> ModuleType:
    return narrow if suits_tree(points, radius.norm, radius.limit) else wide


def cluster(
    rows: NDArray[Any],
    eps: float,
    min_samples: int,
    metric: str = "euclidean",
    weights: ArrayLike | None = None,
    border: str = "nearest",
    threads: int | None = None,
) -> Clustering:
    """Number the clusters of `rows` by their first core row. Noise is -1."""
    check_density(eps, min_samples)
    check_choice("border", border, BORDERS)
    space = Space(metric, eps)
    with Crew(rows.size, threads) as crew:
        points = space.embed(rows, crew)
        if len(points) == 0:
            raise ValueError("The table has no rows, so there is nothing to cluster.")
        exact = None if weights is None else exact_weights(weights, len(points), min_samples)
        path = _path_for(points, space.radius)
        return Clustering(*path.cluster(points, space.radius, min_samples, exact, border == "nearest", crew))


def gather_cores(rows: NDArray[Any], clustering: Clustering, threads: int | None) -> tuple[Ints, NDArray[Any], Indices]:
    """The core rows' numbers, a copy of those rows, and their clusters."""
    labels, is_core = clustering
    if len(rows) <= STRIP:
        numbers = is_core.nonzero()[0]
        return numbers, rows.take(numbers, axis=0, mode="clip"), labels.take(numbers, mode="clip").astype(np.int32)
    strips = [slice(start, start + STRIP) for start in range(0, len(rows), STRIP)]
    ends = np.cumsum([np.count_nonzero(is_core[strip]) for strip in strips])
    numbers, clusters = np.empty(ends[-1], np.int64), np.empty(ends[-1], np.int32)
    cores = np.empty((ends[-1], rows.shape[1]), rows.dtype)

    def gather(at: int) -> None:
        strip, found = strips[at], is_core[strips[at]].nonzero()[0]
        place = slice(ends[at] - len(found), ends[at])
        np.add(found, strip.start, out=numbers[place])
        rows[strip].take(found, axis=0, out=cores[place], mode="clip")  # the default mode is slower
        clusters[place] = labels[strip].take(found, mode="clip")

    with Crew(rows.size, threads) as crew:
        crew.map(gather, range(len(strips)))
    return numbers, cores, clusters


class Predictor:
    """Labels new rows as border rows of the given cores. The index is built on first use."""

    def __init__(self, cores: NDArray[Any], clusters: Ints | Indices, eps: float, metric: str, border: str) -> None:
        if cores.ndim != 2 or clusters.shape != (len(cores),):
            raise ValueError("There must be one cluster for each core row.")
        self.cores, self.clusters, self.space, self.nearest = cores, clusters, Space(metric, eps), border == "nearest"
        self._index: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_index": None}

    def predict(self, rows: NDArray[Any], threads: int | None = None) -> Ints:
        if rows.shape[1:] != self.cores.shape[1:]:
            raise ValueError(f"The model has {self.cores.shape[1]} columns, but the new rows have shape {rows.shape}.")
        if self._index is None and len(self.cores):
            with Crew(self.cores.size, threads) as crew:
                cores, radius = self.space.embed(self.cores, crew), self.space.radius
                self._index = _path_for(cores, radius).CoreIndex(cores, self.clusters, radius, crew)
        with Crew(rows.size, threads) as crew:
            points = self.space.embed(rows, crew, first_serial=len(self.cores))
            if self._index is None or len(points) == 0:
                return np.full(len(points), -1, np.int64)
            return self._index.label(points, self.nearest, crew)
