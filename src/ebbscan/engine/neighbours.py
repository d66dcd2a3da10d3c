"""Exact k nearest neighbours under the tuned metrics."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats
from .choice import suits_tree
from .crew import Crew
from .narrow import neighbours as narrow
from .narrow.spacing import spacings
from .shortlist import Nearest
from .space import Space
from .tree import build_tree
from .wide import neighbours as wide


def nearest(
    rows: NDArray[Any],
    k: int,
    metric: str = "euclidean",
    queries: NDArray[Any] | None = None,
    threads: int | None = None,
    last: int | None = None,
) -> Nearest:
    """The `k` rows nearest to each query, or only the `last` of them, with distances in the metric's units.

    With no `queries`, each row is one and finds itself too. Ties go to the lowest row, except that a query
    with more than `k` copies among the rows gets any `k` of them.
    """
    _check_count(k, len(rows))
    space, shape = Space(metric), (len(rows if queries is None else queries), last or k)
    result = Nearest(np.empty(shape), np.empty(shape, np.int32))
    with Crew(rows.size + result.rows.size, threads) as crew:
        points = space.embed(rows, crew)
        asked = None if queries is None else space.embed(queries, crew, first_serial=len(rows))
        if asked is not None and asked.shape[1] != points.shape[1]:
            raise ValueError(f"The queries have {asked.shape[1]} columns, but the rows have {points.shape[1]}.")
        if shape[0]:
            search(points, asked, space.radius.norm, k, result, crew)
    return Nearest(space.distance_of(result.distances), result.rows)


def kth_distances(rows: NDArray[Any], k: int, metric: str = "euclidean", threads: int | None = None) -> Floats:
    """Each row's distance to its `k`-th nearest row, itself included; to the farthest if there are fewer."""
    space, k = Space(metric), min(k, len(rows))
    _check_count(k, len(rows))
    with Crew(rows.size, threads) as crew:
        points, norm = space.embed(rows, crew), space.radius.norm
        if suits_tree(points, norm):
            return space.distance_of(spacings(build_tree(points, crew), len(rows), norm, k, crew))
        result = Nearest(np.empty((len(rows), 1)), np.empty((len(rows), 1), np.int32))
        wide.search(points, None, k, result, crew)
    return space.distance_of(result.distances[:, 0])


def _check_count(k: int, rows: int) -> None:
    if not 1 <= k <= rows:
        raise ValueError(f"Cannot find {k} neighbours among {rows} rows.")


def search(points: Floats, queries: Floats | None, norm: int, k: int, result: Nearest, crew: Crew) -> None:
    """Fill `result` with reduced distances and rows, as many of the last of the `k` as it has room for."""
    if suits_tree(points, norm):
        narrow.search(points, queries, norm, k, result, crew)
    else:
        wide.search(points, queries, k, result, crew)
