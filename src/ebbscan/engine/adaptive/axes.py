"""The principal axes of a group of sites, and how much of the group's variance lies along the first."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, reduced_distance
from ..jit import kernel, subroutine
from ..loops import claimed
from ..machine import scratch

ROUNDS = 8
SAMPLE, WHITENING_SAMPLE = 256, 2048
FLAT = 1e-12  # of the first axis's variance; less is rounding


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


def whitened(points: Floats, sites: Ints, spans: Ints, crew: Crew) -> tuple[Floats, Floats]:
    """By site, its place on its group's principal axes, in standard deviations. By group, the first axis's share.

    `spans` has where each group starts and ends in `sites`.
    """
    count, columns = len(spans), points.shape[1]
    means, scatters = np.zeros((count, columns)), np.zeros((count, columns, columns))
    crew.run("Parting lumps", _scatter, count, points, sites, spans, means, scatters)
    variances, axes = np.linalg.eigh(np.nan_to_num(scatters, posinf=0, neginf=0))
    variances, view = variances[:, ::-1], np.empty(points.shape)
    deviations = np.sqrt(np.where(variances > FLAT * variances[:, :1], variances, np.inf))
    axes = np.ascontiguousarray(axes[:, :, ::-1].transpose(0, 2, 1) / deviations[:, :, None])
    crew.run("Parting lumps", _project, count, points, sites, spans, means, axes, view)
    return view, variances[:, 0] / np.maximum(variances.sum(axis=1), 1e-300)


@kernel
def _scatter(ticket: Ints, points: Floats, sites: Ints, spans: Ints, means: Floats, scatters: Floats) -> None:
    room = scratch(WHITENING_SAMPLE, np.int64)
    for group in claimed(ticket):
        sample, mean = room[: draw_evenly(sites[spans[group, 0] : spans[group, 1]], room)], means[group]
        for site in sample:
            for axis in range(len(mean)):
                mean[axis] += points[site, axis] / len(sample)
        for site in sample:
            for axis in range(len(mean)):
                gap = (points[site, axis] - mean[axis]) / len(sample)
                for other in range(axis + 1):
                    scatters[group, axis, other] += gap * (points[site, other] - mean[other])


@kernel
def _project(ticket: Ints, points: Floats, sites: Ints, spans: Ints, means: Floats, axes: Floats, view: Floats) -> None:
    for group in claimed(ticket):
        for site in sites[spans[group, 0] : spans[group, 1]]:
            for axis in range(points.shape[1]):
                place = 0.0
                for column in range(points.shape[1]):
                    place += (points[site, column] - means[group, column]) * axes[group, axis, column]
                view[site, axis] = place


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
