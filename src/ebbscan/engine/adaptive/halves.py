"""Halves a group of sites between two centres, and says whether a valley lies between and the halves are lumps."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, reduced_distance
from ..jit import kernel, subroutine
from ..loops import claimed
from ..machine import scratch
from .axes import along_principal_axis, draw_evenly, position_of
from .splits import Smallest

FEWEST_SITES = 30
SAMPLE = 4096
ROUNDS = 8
PRINCIPAL = -1  # in place of an axis
VALLEY_ERRORS = 1.9  # standard errors by which the valley must be emptier than both centres
VALLEY_SHARE = 0.85  # of the emptier centre, at most
LUMPINESS = 0.55  # the least correlation between a site's density and its nearness to the centre


class Cloud(NamedTuple):
    points: Floats
    logs: Floats
    copies: Floats


class Halves(NamedTuple):
    sides: Indices  # by site: 0 or 1
    has_valley: Flags  # by cluster
    is_lump: Flags  # by cluster and side


def empty_halves(sites: int, clusters: int) -> Halves:
    return Halves(np.zeros(sites, np.int32), np.zeros(clusters, np.bool_), np.zeros((clusters, 2), np.bool_))


def halve(
    cloud: Cloud,
    view: Floats,
    axis: int,
    sites: Ints,
    bounds: Ints,
    wanted: Flags,
    smallest: Smallest,
    halves: Halves,
    crew: Crew,
) -> None:
    """Halve the `wanted` runs of `sites`, with their points as in `view`, starting across one of its axes."""
    clusters = np.flatnonzero(wanted)
    args = clusters, cloud, view, axis, sites, bounds, smallest, halves
    crew.run("Parting lumps", _halve, len(clusters), *args, workspace=lambda: np.empty((3, view.shape[1])))


@kernel
def _halve(
    ticket: Ints,
    clusters: Ints,
    cloud: Cloud,
    view: Floats,
    axis: int,
    sites: Ints,
    bounds: Ints,
    smallest: Smallest,
    halves: Halves,
    centres: Floats,
) -> None:
    """Positions run from 0 at one half's centre, `centres[0]`, to 1 at the other's."""
    room, positions, corrected = scratch(SAMPLE, np.int64), scratch(SAMPLE, np.float64), scratch(SAMPLE, np.float64)
    for item in claimed(ticket):
        cluster = clusters[item]
        members, flags = sites[bounds[cluster] : bounds[cluster + 1]], halves.sides[bounds[cluster] :]
        sample = room[: draw_evenly(members, room)]
        if len(sample) < FEWEST_SITES:
            continue
        border = _two_means(view, axis, sample, positions, centres)
        if not border > 0:
            continue
        _correct_for_pull(view, sample, positions, border, centres, corrected)
        if not _has_valley(corrected[: len(sample)]):
            continue
        rows, far_rows, far_sites = 0.0, 0.0, 0
        for at in range(len(members)):
            flags[at] = position_of(view[members[at]], centres) > border
            rows, far_sites = rows + cloud.copies[members[at]], far_sites + flags[at]
            far_rows += flags[at] * cloud.copies[members[at]]
        has_sites = min(far_sites, len(members) - far_sites) >= smallest.sites
        halves.has_valley[cluster] = has_sites and min(far_rows, rows - far_rows) >= smallest.rows
        _find_lumps(cloud, sample, positions, border, centres, halves.is_lump[cluster])


@subroutine
def _squared_gap(point: Floats, other: Floats) -> float:
    return reduced_distance(EUCLIDEAN, point, other)


@subroutine
def _two_means(points: Floats, start: int, sample: Ints, positions: Floats, centres: Floats) -> float:
    """Find two centres, starting across an axis through the origin. Return the position of the border, or -1."""
    if start == PRINCIPAL:
        along_principal_axis(points, sample, positions, centres)
    else:
        for at in range(len(sample)):
            positions[at] = points[sample[at], start]
    border = 0.0
    for _ in range(ROUNDS):
        far = _find_centres(points, sample, positions, border, centres)
        if min(far, len(sample) - far) < FEWEST_SITES // 4:
            return -1.0
        squares, variance = _squared_gap(centres[0], centres[1]), 0.0
        for axis in range(points.shape[1]):
            centres[2, axis] = (centres[1, axis] - centres[0, axis]) / squares
        for at in range(len(sample)):
            side, positions[at] = int(positions[at] > border), position_of(points[sample[at]], centres)
            variance += (positions[at] - side) ** 2 / len(sample)
        border = 0.5 + variance * math.log((len(sample) - far) / far)  # the larger lump reaches farther
    return border


@subroutine
def _find_centres(points: Floats, sample: Ints, positions: Floats, border: float, centres: Floats) -> int:
    """Put the means of the two sides in `centres`, and return how many sites lie beyond the border."""
    far = 0
    for axis in range(points.shape[1]):
        centres[0, axis] = centres[1, axis] = 0.0
    for at in range(len(sample)):
        side, point = int(positions[at] > border), points[sample[at]]
        far += side
        for axis in range(len(point)):
            centres[side, axis] += point[axis]
    for axis in range(points.shape[1]):
        centres[0, axis] /= len(sample) - far
        centres[1, axis] /= far
    return far


@subroutine
def _correct_for_pull(
    points: Floats, sample: Ints, positions: Floats, border: float, centres: Floats, corrected: Floats
) -> None:
    """Each site drew its own centre toward it, which in many columns would open a valley in any cloud."""
    far, squares = 0, _squared_gap(centres[0], centres[1])
    for at in range(len(sample)):
        far += positions[at] > border
    for at in range(len(sample)):
        side = int(positions[at] > border)
        pull = _squared_gap(points[sample[at]], centres[side]) / squares
        corrected[at] = positions[at] + (-pull / far if side else pull / (len(sample) - far))


@subroutine
def _find_lumps(cloud: Cloud, sample: Ints, positions: Floats, border: float, centres: Floats, is_lump: Flags) -> None:
    """Say which halves thin out from their centres."""
    _find_centres(cloud.points, sample, positions, border, centres)
    sums, squares = scratch(12, np.float64), _squared_gap(centres[0], centres[1])
    for field in range(12):
        sums[field] = 0.0
    for at in range(len(sample)):
        side = int(positions[at] > border)
        gap = math.sqrt(_squared_gap(cloud.points[sample[at]], centres[side]) / squares)
        _tally(sums[6 * side :], gap, cloud.logs[sample[at]] - cloud.logs[sample[0]])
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
