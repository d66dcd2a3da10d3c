"""Finds each cluster's anchor: the member with the least sum of distances to a sample of the members.

That sum is convex, so its tangent plane at one member bounds it from below at all others. A plane through the
middle of the members still in the running rules out about half of them, and few sums are ever computed.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, reduced_distance
from ..grouping import rows_by_label
from ..jit import inline, kernel, subroutine
from ..loops import claimed
from ..machine import int64, scratch
from .indexed import rows_at

SAMPLE = 2000
MOST_PLANES = 64  # in many columns planes rule out little, and each costs a pass over the members
TIE = 1 + 1e-12  # sums this close are equal but for rounding
SAFELY_WORSE = 1 + 1e-9


class Members(NamedTuple):
    starts: Ints  # by cluster, and one more
    rows: Ints  # cluster by cluster, each in row order
    sample_starts: Ints
    samples: Floats  # (columns, sampled rows)


def find_anchors(points: Floats, labels: Ints, crew: Crew) -> Ints:
    """The row number of each cluster's anchor. Ties go to the lowest row."""
    members = _members(points, labels)
    clusters, running = len(members.starts) - 1, np.arange(len(members.rows))
    gathered, sums = rows_at(points, members.rows), np.full(len(members.rows), np.inf)
    args = members, gathered, running, sums
    crew.run("Finding anchors", _rule_out, clusters, *args, workspace=lambda: np.empty((2, points.shape[1])))
    left = np.flatnonzero(sums < np.inf)
    owners = labels[members.rows[left]]
    crew.run("Finding anchors", _sum_distances, len(left), members, gathered, left, owners, sums)
    least = np.minimum.reduceat(sums[left], np.searchsorted(owners, np.arange(clusters)))
    tied = sums[left] <= least[owners] * TIE
    return members.rows[left[tied][np.searchsorted(owners[tied], np.arange(clusters))]]


def _members(points: Floats, labels: Ints) -> Members:
    rows, starts = rows_by_label(labels, labels.max() + 1)
    sizes = np.diff(starts)
    steps = -(-sizes // SAMPLE)
    counts = -(-sizes // steps)
    sample_starts, owners = np.r_[0, np.cumsum(counts)], np.repeat(np.arange(len(sizes)), counts)
    sampled = starts[owners] + (np.arange(len(owners)) - sample_starts[owners]) * steps[owners]
    return Members(starts, rows, sample_starts, rows_at(points, rows[sampled]).T.copy())


@subroutine
def _distance_sum(members: Members, cluster: int, point: Floats, room: Floats) -> float:
    """Also leave the distances in `room`."""
    first, stop = members.sample_starts[cluster], members.sample_starts[cluster + 1]
    room[: stop - first] = 0.0
    for axis in range(len(point)):
        values, own = members.samples[axis][first:stop], point[axis]
        for at in range(len(values)):
            room[at] += (values[at] - own) * (values[at] - own)
    result = 0.0
    for at in range(stop - first):
        room[at] = math.sqrt(room[at])
    for at in range(stop - first):
        result += room[at]
    return result


@kernel
def _rule_out(ticket: Ints, members: Members, points: Floats, running: Ints, sums: Floats, vectors: Floats) -> None:
    """Make `sums` finite for the members that may be anchors: the sum itself, or -1 where it is still unknown."""
    room, middle, slope = scratch(SAMPLE, np.float64), vectors[0], vectors[1]
    for cluster in claimed(ticket):
        rows, least = running[members.starts[cluster] : members.starts[cluster + 1]], np.inf
        for _ in range(MOST_PLANES):
            row = _most_central(points, rows, middle)
            height = _distance_sum(members, cluster, points[row], room)
            sums[row], least = min(height, np.finfo(np.float64).max), min(height, least)
            _gradient(members, cluster, points[row], room, slope)
            rows = rows[: _keep_below(points, rows, points[row], slope, least * SAFELY_WORSE - height)]
            if not len(rows):
                break
        for row in rows:
            sums[row] = -1.0


@inline
def _most_central(points: Floats, rows: Ints, middle: Floats) -> int:
    """The first of the rows nearest to their rough mean."""
    sample, best, least = rows[:: len(rows) // 64 + 1], rows[0], np.inf
    middle[:] = 0.0
    for row in sample:
        for axis in range(len(middle)):
            middle[axis] += points[row, axis] / len(sample)
    for row in rows:
        distance = reduced_distance(EUCLIDEAN, points[row], middle)
        if distance < least:
            best, least = row, distance
    return best


@inline
def _gradient(members: Members, cluster: int, point: Floats, distances: Floats, slope: Floats) -> None:
    first, stop = members.sample_starts[cluster], members.sample_starts[cluster + 1]
    for at in range(stop - first):
        distances[at] = 1 / distances[at] if distances[at] > 0 else 0.0
    for axis in range(len(point)):
        values, rise = members.samples[axis][first:stop], 0.0
        for at in range(len(values)):
            rise += (point[axis] - values[at]) * distances[at]
        slope[axis] = rise


@inline
def _keep_below(points: Floats, rows: Ints, point: Floats, slope: Floats, allowance: float) -> int:
    """Keep the rows at which the plane has risen by at most `allowance`, except copies of `point`. Count them."""
    count = int64(0)
    for row in rows:
        rise, differs = 0.0, False
        for axis in range(len(point)):
            rise += slope[axis] * (points[row, axis] - point[axis])
            differs |= points[row, axis] != point[axis]
        rows[count] = row
        count += differs & (rise <= allowance)
    return count


@kernel
def _sum_distances(ticket: Ints, members: Members, points: Floats, rows: Ints, clusters: Ints, sums: Floats) -> None:
    room = scratch(SAMPLE, np.float64)
    for item in claimed(ticket):
        if sums[rows[item]] < 0:
            sums[rows[item]] = _distance_sum(members, clusters[item], points[rows[item]], room)
