"""Range queries among one round's rows, sorted along a column. For so few rows that beats building a tree."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, Ints, frozen
from ..jit import inline, kernel
from ..sets import number_sets, unite
from .moments import squared_gap


class Sweep(NamedTuple):
    points: Floats  # in rising order of the column `axis`
    rows: Ints  # where each came from
    axis: int

    @classmethod
    def over(cls, points: Floats) -> "Sweep":
        axis = _widest_axis(frozen(points))
        rows = points[:, axis].argsort()
        return cls(points.take(rows, axis=0), rows, axis)

    def nearest(self, queries: Floats, radius: float) -> Ints:
        """For each query the nearest row within `radius`, else -1. Ties go to the lowest row."""
        found = np.empty(len(queries), np.int64)
        _nearest(self, frozen(queries), radius, found)
        return found

    def surface_scores(self, queries: Floats, radius: float) -> Floats:
        """Each query's squared distance from the mean of the rows within `radius` of it."""
        scores = np.empty(len(queries))
        _surface_scores(self, frozen(queries), radius, np.empty(queries.shape[1]), scores)
        return scores

    def thinned(self, order: Ints, radius: float) -> Flags:
        """Take the rows in `order`, and keep each that is farther than `radius` from all kept before it."""
        is_kept = np.ones(len(order), np.bool_)
        _thin(self, self.rows.argsort()[order], radius, is_kept)
        return is_kept

    def joined(self, labels: Ints, queries: Floats, query_labels: Ints, radius: float, count: int) -> Ints:
        """Number the `count` labels, in order, so that a query's and a row's within `radius` share a number."""
        parents = np.arange(count, dtype=np.int32)
        _join(self, labels, frozen(queries), query_labels, radius, parents)
        number_sets(parents)
        return parents.astype(np.int64)


@kernel
def _widest_axis(points: Floats) -> int:
    widest, most = 0, 0.0
    for axis in range(points.shape[1]):
        steps = 0.0
        for row in range(len(points) // 2):
            steps += abs(points[row, axis] - points[len(points) - 1 - row, axis])
        if steps > most:
            widest, most = axis, steps
    return widest


@inline
def _rank(sweep: Sweep, key: float, offset: float) -> int:
    low, high = 0, len(sweep.points)
    while low < high:
        middle = (low + high) >> 1
        if sweep.points[middle, sweep.axis] - key < offset:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _strip(sweep: Sweep, point: Floats, radius: float) -> tuple[int, int]:
    """The places that the sorted column alone does not rule out."""
    reach = radius * (1 + 1e-9) + 1e-300
    return _rank(sweep, point[sweep.axis], -reach), _rank(sweep, point[sweep.axis], reach)


@kernel
def _nearest(sweep: Sweep, queries: Floats, radius: float, found: Ints) -> None:
    for query in range(len(queries)):
        start, stop = _strip(sweep, queries[query], radius)
        best, least = -1, math.inf
        for place in range(start, stop):
            gap = squared_gap(queries[query], sweep.points[place])
            if gap < least or (gap == least and sweep.rows[place] < best):
                best, least = sweep.rows[place], gap
        found[query] = best if least <= radius * radius else -1


@kernel
def _surface_scores(sweep: Sweep, queries: Floats, radius: float, pull: Floats, scores: Floats) -> None:
    for query in range(len(queries)):
        point, count = queries[query], 0
        start, stop = _strip(sweep, point, radius)
        for axis in range(len(pull)):
            pull[axis] = 0.0
        for place in range(start, stop):
            if squared_gap(point, sweep.points[place]) <= radius * radius:
                count += 1
                for axis in range(len(pull)):
                    pull[axis] += sweep.points[place, axis] - point[axis]
        scores[query] = 0.0
        for axis in range(len(pull)):
            scores[query] += (pull[axis] / count) ** 2


@kernel
def _thin(sweep: Sweep, places: Ints, radius: float, is_kept: Flags) -> None:
    for place in places:
        if is_kept[sweep.rows[place]]:
            start, stop = _strip(sweep, sweep.points[place], radius)
            for other in range(start, stop):
                if other != place and squared_gap(sweep.points[place], sweep.points[other]) <= radius * radius:
                    is_kept[sweep.rows[other]] = False


@kernel
def _join(sweep: Sweep, labels: Ints, queries: Floats, query_labels: Ints, radius: float, parents: Indices) -> None:
    for query in range(len(queries)):
        start, stop = _strip(sweep, queries[query], radius)
        joined = -1
        for place in range(start, stop):
            label = labels[sweep.rows[place]]
            if label != joined and squared_gap(queries[query], sweep.points[place]) <= radius * radius:
                unite(parents, label, query_labels[query])
                joined = label
