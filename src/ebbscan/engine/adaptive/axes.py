"""The principal axis of a group of sites, and how much of the group's variance lies along it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, reduced_distance
from ..jit import kernel, subroutine
from ..loops import claimed
from ..machine import scratch

ROUNDS = 8
SAMPLE = 256


def grouped(labels: NDArray[Any], count: int) -> tuple[Ints, Ints]:
    """The positions in the order of their labels, and where each label's run starts and ends."""
    order = np.sort(labels.astype(np.int64) << 32 | np.arange(len(labels))) & 2**32 - 1
    return order, np.append(0, np.bincount(labels, minlength=count).cumsum())


def straightness(points: Floats, sites: Ints, bounds: Ints, crew: Crew) -> Floats:
    """For each run of `sites`, the share of its variance on its principal axis: 1 for a line, 0.5 for a disc."""
    shares, columns = np.empty(len(bounds) - 1), points.shape[1]
    args = points, sites, bounds, shares
    crew.run("Weighing splits", _measure, len(shares), *args, workspace=lambda: np.empty((3, columns)))
    return np.nan_to_num(shares)  # a group with no axis is not straight


@kernel
def _measure(ticket: Ints, points: Floats, sites: Ints, bounds: Ints, shares: Floats, centres: Floats) -> None:
    room, positions = scratch(SAMPLE, np.int64), scratch(SAMPLE, np.float64)
    for group in claimed(ticket):
        sample, squares = room[: draw_evenly(sites[bounds[group] : bounds[group + 1]], room)], 0.0
        along = along_principal_axis(points, sample, positions, centres)
        for site in sample:
            squares += reduced_distance(EUCLIDEAN, points[site], centres[0])
        shares[group] = along / squares


@subroutine
def draw_evenly(members: Ints, room: Ints) -> int:
    """Put as many of the members in the room as fit, and return how many that is."""
    count = min(len(members), len(room))
    for at in range(count):
        room[at] = members[at * len(members) // count]
    return count


@subroutine
def position_of(point: Floats, centres: Floats) -> float:
    """How far the point lies from `centres[0]` in the direction of `centres[2]`, times that one's length."""
    position = 0.0
    for axis in range(len(point)):
        position += (point[axis] - centres[0, axis]) * centres[2, axis]
    return position


@subroutine
def along_principal_axis(points: Floats, sample: Ints, positions: Floats, centres: Floats) -> float:
    """Power iteration, with `centres[0]` for the mean and `centres[2]` for the axis. Return the positions' squares."""
    for axis in range(points.shape[1]):
        centres[0, axis] = 0.0
    for at in range(len(sample)):
        positions[at] = at  # the order follows the widest columns
        for axis in range(points.shape[1]):
            centres[0, axis] += points[sample[at], axis] / len(sample)
    squares = 1.0
    for _ in range(ROUNDS):
        length = 0.0
        for axis in range(points.shape[1]):
            centres[2, axis] = 0.0
        for at in range(len(sample)):
            for axis in range(points.shape[1]):
                centres[2, axis] += positions[at] * (points[sample[at], axis] - centres[0, axis])
        for axis in range(points.shape[1]):
            length += centres[2, axis] ** 2
        scale, squares = 1 / math.sqrt(length), 0.0
        for at in range(len(sample)):
            positions[at] = position_of(points[sample[at]], centres) * scale
            squares += positions[at] ** 2
    return squares
