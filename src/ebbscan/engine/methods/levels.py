"""DMDBSCAN's steps: finds the density levels, and clusters them one after another."""

import math

import numpy as np

from ..adaptive.sites import distinct
from ..arrays import Floats, Ints
from ..crew import Crew
from ..dbscan import cluster
from ..neighbours import kth_distances, nearest
from ..radius import PAST_ROUNDING, has_knee, knee, suggest_eps
from .indexed import rows_at

SMALLEST_SHARE = 20  # a level holds at least one part in this many of the segment it is cut from
PILE_SAMPLE = 2000  # rows


def find_levels(points: Floats, min_samples: int, ratio: float, most: int, threads: int | None) -> Floats:
    """A radius for each plateau in the sorted distances to the `min_samples`-th nearest row."""
    distances = kth_distances(points, min_samples, threads=threads)
    if not has_knee(distances):
        return np.array([suggest_eps(points, min_samples, threads=threads)])
    curve = np.sort(distances[(distances > 0) & np.isfinite(distances)])
    logs, stops = np.log(curve), [len(curve)]
    offers = [_best_cut(logs, 0, len(curve), min_samples, ratio)]
    while len(stops) < most and max(offers)[0] > -math.inf:
        segment = int(np.argmax([score for score, _ in offers]))
        start, cut, stop = [0, *stops][segment], offers[segment][1], stops[segment]
        stops.insert(segment, cut)
        offers[segment : segment + 1] = [
            _best_cut(logs, *side, min_samples, ratio) for side in ((start, cut), (cut, stop))
        ]
    return np.array([*(curve[stop - 1] * PAST_ROUNDING for stop in stops[:-1]), knee(curve[[0, *stops][-2] :])])


def _best_cut(logs: Floats, start: int, stop: int, min_samples: int, ratio: float) -> tuple[float, int]:
    """The score and position of a segment's best cut. The score is minus infinity if that cut is not allowed."""
    size = stop - start
    least = max(2 * min_samples, -(-size // SMALLEST_SHARE))
    if size < 2 * least:
        return -math.inf, start
    # With the segment's mean taken off, the two sides' sums cancel, so one running sum gives both means.
    sums = np.cumsum(logs[start:stop] - logs[start:stop].mean())[least - 1 : size - least]
    weights = np.arange(least, size - least + 1.0)
    weights *= size - weights
    best = int(np.argmax(np.square(sums) / weights))
    jump = -sums[best] * size / weights[best]
    return weights[best] / size * jump**2 if jump >= math.log(ratio) else -math.inf, start + least + best


def cluster_levels(points: Floats, radii: Floats, min_samples: int, threads: int | None) -> tuple[Ints, Ints, Ints]:
    """Each row's label, the level that gave it, and the level at which it is core; -1 for none."""
    labels, is_core = cluster(points, radii[0], min_samples, border="nearest", threads=threads)
    levels, core_levels = (labels >= 0) - 1, is_core - 1
    for level, radius in enumerate(radii[1:], start=1):
        free = np.flatnonzero(labels < 0)
        if not len(free):
            break
        found, is_core = cluster(rows_at(points, free), radius, min_samples, border="nearest", threads=threads)
        rows = free[found >= 0]
        labels[rows] = _label_level(points, labels, rows, found[found >= 0], radius, threads)
        levels[rows], core_levels[free[is_core]] = level, level
    return labels, levels, core_levels


def _label_level(points: Floats, labels: Ints, rows: Ints, found: Ints, radius: float, threads: int | None) -> Ints:
    """New labels for the clusters `found` among `rows`, except for those that are only the fringe of earlier ones."""
    earlier = np.flatnonzero(labels >= 0)
    if not len(earlier) or not len(rows):
        return found
    earlier = _without_piles(points, earlier, threads)
    closest = nearest(rows_at(points, earlier), 1, queries=rows_at(points, rows), threads=threads)
    is_new = 2 * np.bincount(found, closest.distances[:, 0] <= radius) <= np.bincount(found)
    return np.where(is_new[found], labels.max() + np.cumsum(is_new)[found], labels[earlier[closest.rows[:, 0]]])


def _without_piles(points: Floats, rows: Ints, threads: int | None) -> Ints:
    """The first of each set of equal rows, if a sample holds any. A search visits every row that ties for nearest."""
    sample = rows[:: len(rows) // PILE_SAMPLE + 1]
    with Crew(points.size, threads) as crew:
        if len(distinct(rows_at(points, sample), crew)[0]) == len(sample):
            return rows
        return rows[np.sort(np.unique(distinct(rows_at(points, rows), crew)[1], return_index=True)[1])]
