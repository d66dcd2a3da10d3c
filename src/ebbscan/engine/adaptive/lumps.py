"""Parts clusters that are two touching lumps.

The density tree judges a valley by the k sites at its highest point, so it misses a shallow one. Counting sites
along the line between two centres uses the valley's whole width. A bent shape has such a dip too, so both halves
must also thin out from their centres, or be made of lumps themselves.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, reduced_distance
from ..jit import kernel, subroutine
from ..loops import claimed
from ..machine import scratch
from .axes import along_principal_axis, draw_evenly, grouped, position_of
from .splits import Smallest

FEWEST_SITES = 30
SAMPLE = 4096
ROUNDS = 8
MOST_HALVINGS = 12
VALLEY_ERRORS = 1.9  # standard errors by which the valley must be emptier than both centres
VALLEY_SHARE = 0.85  # of the emptier centre, at most
LUMPINESS = 0.55  # the least correlation between a site's density and its nearness to the centre


class _Cloud(NamedTuple):
    points: Floats
    logs: Floats
    copies: Floats


class _Halves(NamedTuple):
    sides: Indices  # by site: 0 or 1
    has_valley: Flags  # by cluster
    is_lump: Flags  # by cluster and side


def part_lumps(
    labels: Indices, points: Floats, copies: Floats, logs: Floats, smallest: Smallest, crew: Crew
) -> Indices:
    """Split the clusters that are made of lumps. The numbers change."""
    sites, labels = np.flatnonzero(labels >= 0), labels.copy()
    labels[sites] = _part(_Cloud(points, logs, copies), sites, labels[sites], smallest, crew, MOST_HALVINGS)[0]
    return labels


def _part(
    cloud: _Cloud, sites: Ints, clusters: NDArray[Any], smallest: Smallest, crew: Crew, halvings: int
) -> tuple[Ints, Flags]:
    """New numbers for the sites, and by old number whether the cluster was split."""
    count = int(clusters.max(initial=-1)) + 1
    if not (count and halvings):
        return clusters, np.zeros(count, np.bool_)
    (order, bounds), columns = grouped(clusters, count), cloud.points.shape[1]
    halves = _Halves(np.zeros(len(sites), np.int32), np.zeros(count, np.bool_), np.zeros((count, 2), np.bool_))
    args = cloud, sites[order], bounds, smallest, halves
    crew.run("Parting lumps", _halve, count, *args, workspace=lambda: np.empty((3, columns)))
    is_tried = np.repeat(halves.has_valley, np.diff(bounds))
    tried, pairs = order[is_tried], np.cumsum(halves.has_valley) - 1
    trial = 2 * pairs[clusters[tried]] + halves.sides[is_tried]
    pieces, is_made_of_lumps = _part(cloud, sites[tried], trial, smallest, crew, halvings - 1)
    is_split, numbers = halves.has_valley.copy(), clusters.astype(np.int64)
    is_split[is_split] = (halves.is_lump[is_split] | is_made_of_lumps.reshape(-1, 2)).all(axis=1)
    numbers[tried] = np.where(is_split[clusters[tried]], count + pieces, clusters[tried])
    return numbers, is_split


@kernel
def _halve(
    ticket: Ints, cloud: _Cloud, sites: Ints, bounds: Ints, smallest: Smallest, halves: _Halves, centres: Floats
) -> None:
    """Positions run from 0 at one half's centre, `centres[0]`, to 1 at the other's."""
    room, positions = scratch(SAMPLE, np.int64), scratch(SAMPLE, np.float64)
    for cluster in claimed(ticket):
        members, flags = sites[bounds[cluster] : bounds[cluster + 1]], halves.sides[bounds[cluster] :]
        sample = room[: draw_evenly(members, room)]
        if len(sample) < FEWEST_SITES:
            continue
        border = _two_means(cloud.points, sample, positions, centres)
        if not border > 0:
            continue
        _find_lumps(cloud, sample, positions, border, centres, halves.is_lump[cluster])
        if not _has_valley(positions[: len(sample)]):
            continue
        rows, far_rows, far_sites = 0.0, 0.0, 0
        for at in range(len(members)):
            flags[at] = position_of(cloud.points[members[at]], centres) > border
            rows, far_sites = rows + cloud.copies[members[at]], far_sites + flags[at]
            far_rows += flags[at] * cloud.copies[members[at]]
        has_sites = min(far_sites, len(members) - far_sites) >= smallest.sites
        halves.has_valley[cluster] = has_sites and min(far_rows, rows - far_rows) >= smallest.rows


@subroutine
def _squared_gap(point: Floats, other: Floats) -> float:
    return reduced_distance(EUCLIDEAN, point, other)


@subroutine
def _two_means(points: Floats, sample: Ints, positions: Floats, centres: Floats) -> float:
    """Find two centres, starting across the principal axis. Return the position of the border, or -1."""
    along_principal_axis(points, sample, positions, centres)
    border = 0.0
    for _ in range(ROUNDS):
        far = 0
        for axis in range(points.shape[1]):
            centres[0, axis] = centres[1, axis] = 0.0
        for at in range(len(sample)):
            side, point = int(positions[at] > border), points[sample[at]]
            far += side
            for axis in range(len(point)):
                centres[side, axis] += point[axis]
        if min(far, len(sample) - far) < FEWEST_SITES // 4:
            return -1.0
        for axis in range(points.shape[1]):
            centres[0, axis] /= len(sample) - far
            centres[1, axis] /= far
        squares, variance = _squared_gap(centres[0], centres[1]), 0.0
        for axis in range(points.shape[1]):
            centres[2, axis] = (centres[1, axis] - centres[0, axis]) / squares
        for at in range(len(sample)):
            side, positions[at] = int(positions[at] > border), position_of(points[sample[at]], centres)
            variance += (positions[at] - side) ** 2 / len(sample)
        border = 0.5 + variance * math.log((len(sample) - far) / far)  # the larger lump reaches farther
    return border


@subroutine
def _find_lumps(cloud: _Cloud, sample: Ints, positions: Floats, border: float, centres: Floats, is_lump: Flags) -> None:
    """Say which halves thin out from their centres, and correct the positions for the valley's test."""
    sums, squares = scratch(12, np.float64), _squared_gap(centres[0], centres[1])
    for field in range(12):
        sums[field] = 0.0
    for at in range(len(sample)):
        side = int(positions[at] > border)
        gap = math.sqrt(_squared_gap(cloud.points[sample[at]], centres[side]) / squares)
        _tally(sums[6 * side :], gap, cloud.logs[sample[at]] - cloud.logs[sample[0]])
    for at in range(len(sample)):
        # Each site drew its own centre toward it, which in many columns would open a valley in any cloud.
        side = int(positions[at] > border)
        pull = _squared_gap(cloud.points[sample[at]], centres[side]) / squares / sums[6 * side]
        positions[at] += -pull if side else pull
    for side in range(2):
        is_lump[side] = _correlation(sums[6 * side :]) < -LUMPINESS


@subroutine
def _has_valley(positions: Floats) -> bool:
    valley = min(_around(positions, 0.4, 0.25), _around(positions, 0.5, 0.25), _around(positions, 0.6, 0.25))
    if _is_deep(valley, min(_around(positions, 0.0, 0.25), _around(positions, 1.0, 0.25)), VALLEY_ERRORS):
        return True
    # A half that is itself two lumps has a valley at its centre, so look closer in.
    peak = min(_around(positions, 0.25, 0.125), _around(positions, 0.75, 0.125))
    return _is_deep(_around(positions, 0.5, 0.125), peak, VALLEY_ERRORS + 1)


@subroutine
def _is_deep(valley: int, peak: int, errors: float) -> bool:
    return peak - valley > errors * math.sqrt(peak + valley) and valley < VALLEY_SHARE * peak


@subroutine
def _around(positions: Floats, middle: float, reach: float) -> int:
    inside = 0
    for position in positions:
        inside += abs(position - middle) < reach
    return inside


@subroutine
def _tally(sums: Floats, x: float, y: float) -> None:
    for field, term in enumerate((1.0, x, y, x * x, y * y, x * y)):
        sums[field] += term


@subroutine
def _correlation(sums: Floats) -> float:
    count, x, y = sums[0], sums[1], sums[2]
    return (count * sums[5] - x * y) / math.sqrt(abs((count * sums[3] - x * x) * (count * sums[4] - y * y)))
