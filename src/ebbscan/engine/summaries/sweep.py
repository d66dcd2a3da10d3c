"""Range queries among one round's rows, sorted along a column. For so few rows that beats building a tree."""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, Ints, frozen
from ..jit import inline, kernel
from ..sets import find, number_sets, unite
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

    def has_core(self, radius: float, min_samples: int) -> bool:
        """Whether any row has `min_samples` rows within `radius`, itself included."""
        return _has_core(self, radius, min_samples)

    def thinned(self, order: Ints, radius: float) -> Ints:
        """Go through the rows named in `order`, and return those farther than `radius` from all kept before."""
        is_kept, places = np.ones(len(self.rows), np.bool_), np.empty_like(self.rows)
        places[self.rows] = np.arange(len(places))
        _thin(self, places[order], radius, is_kept)
        return order[is_kept[order]]

    def joined(self, labels: Ints, queries: Floats, query_labels: Ints, radius: float, count: int) -> Ints:
        """Number the `count` labels, in order, so that a query's and a row's within `radius` share a number."""
        parents = np.arange(count, dtype=np.int32)
        _join(self, labels[self.rows], frozen(queries), query_labels, radius, np.empty_like(self.rows), parents)
        number_sets(parents)
        return parents.astype(np.int64)


@kernel
def _widest_axis(points: Floats) -> int:
    widest, most = 0, 0.0
    for axis in range(points.shape[1]):
        steps = 0.0
        for row in range(min(len(points) // 2, 64)):
            steps += abs(points[row, axis] - points[len(points) - 1 - row, axis])
        if steps > most:
            widest, most = axis, steps
    return widest


@inline
def _rank(sweep: Sweep, key: float, offset: float) -> int:
    low, size = 0, len(sweep.points)
    while size:
        half = (size + 1) >> 1  # with no branch to mispredict
        low += half * (sweep.points[low + half - 1, sweep.axis] - key < offset)
        size -= half
    return low


@inline
def _strip(sweep: Sweep, point: Floats, radius: float) -> tuple[int, int]:
    """The places that the sorted column alone does not rule out."""
    reach = radius * (1 + 1e-9) + 1e-300
    return _rank(sweep, point[sweep.axis], -reach), _rank(sweep, point[sweep.axis], reach)


@kernel
def _nearest(sweep: Sweep, queries: Floats, radius: float, found: Ints) -> None:
    for query in range(len(queries)):
        point, best, least = queries[query], len(sweep.rows), radius * radius
        middle = _rank(sweep, point[sweep.axis], 0.0)
        for side in range(2):  # outward, until the sorted column alone is too far
            place, step = middle - side, 1 - 2 * side
            while 0 <= place < len(sweep.rows) and (sweep.points[place, sweep.axis] - point[sweep.axis]) ** 2 <= least:
                gap = squared_gap(point, sweep.points[place])
                if gap < least or (gap == least and sweep.rows[place] < best):
                    best, least = sweep.rows[place], gap
                place += step
        found[query] = best if best < len(sweep.rows) else -1


@kernel
def _has_core(sweep: Sweep, radius: float, min_samples: int) -> bool:
    for place in range(len(sweep.rows)):
        start, stop = _strip(sweep, sweep.points[place], radius)
        count = 0
        for other in range(start, stop):
            count += squared_gap(sweep.points[place], sweep.points[other]) <= radius * radius
        if count >= min_samples:
            return True
    return False


@kernel
def _thin(sweep: Sweep, places: Ints, radius: float, is_kept: Flags) -> None:
    for place in places:
        if is_kept[sweep.rows[place]]:
            start, stop = _strip(sweep, sweep.points[place], radius)
            for other in range(start, stop):
                if other != place and squared_gap(sweep.points[place], sweep.points[other]) <= radius * radius:
                    is_kept[sweep.rows[other]] = False


@kernel
def _join(
    sweep: Sweep, labels: Ints, queries: Floats, query_labels: Ints, radius: float, run_ends: Ints, parents: Indices
) -> None:
    end = len(labels)
    for place in range(len(labels) - 1, -1, -1):
        run_ends[place] = end
        end = place if place and labels[place - 1] != labels[place] else end
    for query in range(len(queries)):
        place, stop = _strip(sweep, queries[query], radius)
        root = find(parents, query_labels[query])
        while place < stop:
            if parents[labels[place]] == root:
                place = run_ends[place]
            elif squared_gap(queries[query], sweep.points[place]) <= radius * radius:
                root = unite(parents, labels[place], root)
                parents[labels[place]] = root
            else:
                place += 1
