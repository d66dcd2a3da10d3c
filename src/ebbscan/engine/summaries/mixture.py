"""Reads summaries as Gaussians with independent columns, each cut off at its radius."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, frozen
from ..jit import inline, kernel, subroutine
from .moments import Moments, total_of, within_reach

STEPS = 8  # of expectation and maximisation in one round, at most
SETTLED = 0.03  # standard deviations: once no mean moves farther in a step, the next would change little
# The past counts as at most this many rows: few for a mean, which drifts, and more for a variance, which is noisy.
MEAN_MEMORY, VARIANCE_MEMORY = 10.0, 50.0
_LEAST_SHARE = 0.1  # rows: so that a group with none still has a density
_FLOOR, _TINY = 0.01, 1e-250  # keep a column that is constant in one cluster from deciding everything


class _Shapes(NamedTuple):
    peaks: Floats  # the log of the weighted density at the mean
    precisions: Floats
    squared_radii: Floats

    @classmethod
    def like(cls, moments: Moments) -> "_Shapes":
        return cls(np.empty(len(moments.weights)), np.empty(moments.means.shape), np.empty(len(moments.weights)))


@subroutine
def _describe(moments: Moments, radius_factor: float, shapes: _Shapes) -> None:
    for group in range(len(moments.weights)):
        variance = moments.variances[group]
        spread = total_of(variance)
        shapes.squared_radii[group] = radius_factor**2 * spread
        shapes.peaks[group] = math.log(moments.weights[group] + _TINY)
        for axis in range(len(variance)):
            floored = variance[axis] + _FLOOR * spread / len(variance) + _TINY
            shapes.precisions[group, axis] = 1 / floored
            shapes.peaks[group] -= math.log(2 * math.pi * floored) / 2


@inline
def _log_density(point: Floats, means: Floats, shapes: _Shapes, group: int) -> float:
    gap, scaled = 0.0, 0.0
    for axis in range(len(point)):
        square = (point[axis] - means[group, axis]) ** 2
        gap += square
        scaled += square * shapes.precisions[group, axis]
    return shapes.peaks[group] - scaled / 2 if gap <= shapes.squared_radii[group] else -math.inf


def likeliest(points: Floats, moments: Moments, radius_factor: float) -> Ints:
    """For each row, the likeliest of the groups whose radius reaches it, else -1."""
    labels, (near, positions) = np.empty(len(points), np.int64), within_reach(points, moments, radius_factor)
    _likeliest(frozen(points), near, float(radius_factor), _Shapes.like(near), labels)
    return labels if positions is None else positions[labels]


@kernel
def _likeliest(points: Floats, moments: Moments, radius_factor: float, shapes: _Shapes, labels: Ints) -> None:
    _describe(moments, radius_factor, shapes)
    for row in range(len(points)):
        labels[row], most = -1, -math.inf
        for group in range(len(moments.weights)):
            density = _log_density(points[row], moments.means, shapes, group)
            if density > most:
                labels[row], most = group, density


def log_contrasts(points: Floats, moments: Moments, noise: float) -> Floats:
    """The log of each group's density at its mean, over that of `noise` rows spread evenly about `points`."""
    shapes = _Shapes.like(moments)
    log_volume = _peaks_and_volume(frozen(points), moments, 1.0, shapes)
    return shapes.peaks + log_volume - math.log(noise + _LEAST_SHARE)


@kernel
def _peaks_and_volume(points: Floats, moments: Moments, radius_factor: float, shapes: _Shapes) -> float:
    _describe(moments, radius_factor, shapes)
    return _log_volume(points)


def track(points: Floats, past: Moments, radius_factor: float) -> Moments:
    """Move and reshape the groups to fit these rows. The weights returned are their shares of the rows."""
    near, positions = within_reach(points, past, radius_factor)
    moved = Moments(np.full(len(near.weights), len(points) / max(len(past.weights), 1)), *near.copy()[1:])
    if len(near.weights):
        room = Moments.zeros(*near.means.shape), _Shapes.like(near), near.weights.copy()
        _track(frozen(points), near, float(radius_factor), moved, *room)
    if positions is None:
        return moved
    moments = Moments(np.full(len(past.weights), _LEAST_SHARE), *past.copy()[1:])
    for every, some in zip(moments, moved, strict=True):
        every[positions[:-1]] = some
    return moments


@kernel
def _track(
    points: Floats, past: Moments, radius_factor: float, moments: Moments, sums: Moments, shapes: _Shapes, odds: Floats
) -> None:
    # Even noise competes for the rows. Without it a cluster that lies in noise would widen in every round.
    log_volume, noise = _log_volume(points), 0
    for step in range(STEPS):
        _describe(moments, radius_factor, shapes)
        noise = _share_out(points, moments.means, shapes, math.log(noise + _LEAST_SHARE) - log_volume, sums, odds)
        if _refit(past, sums, moments) < SETTLED and step:
            break


@subroutine
def _log_volume(points: Floats) -> float:
    """Of the box around the rows. If it is flat the volume counts as endless, so that noise claims nothing."""
    total = 0.0
    for axis in range(points.shape[1]):
        low, high = math.inf, -math.inf
        for row in range(len(points)):
            low, high = min(low, points[row, axis]), max(high, points[row, axis])
        total += math.log(high - low) if high > low else math.inf
    return total


@inline
def _odds(log_odds: float) -> float:
    """Most rows have one likely group, and need no exponential."""
    return 1.0 if log_odds == 0 else math.exp(log_odds) if log_odds > -6 else 0.0


@subroutine
def _share_out(points: Floats, means: Floats, shapes: _Shapes, log_noise: float, sums: Moments, odds: Floats) -> int:
    """Add each row's offset from each mean, and its square, to `sums` by its share. Count the rows out of reach."""
    strays = 0
    for row in range(len(points)):
        point, most = points[row], -math.inf
        for group in range(len(odds)):
            odds[group] = _log_density(point, means, shapes, group)
            most = max(most, odds[group])
        if most == -math.inf:
            strays += 1
            continue
        most = max(most, log_noise)
        total = _odds(log_noise - most)
        for group in range(len(odds)):
            odds[group] = _odds(odds[group] - most)
            total += odds[group]
        for group in range(len(odds)):
            if odds[group]:
                share = odds[group] / total
                sums.weights[group] += share
                for axis in range(len(point)):
                    offset = point[axis] - means[group, axis]
                    sums.means[group, axis] += share * offset
                    sums.variances[group, axis] += share * offset * offset
    return strays


@subroutine
def _refit(past: Moments, sums: Moments, moments: Moments) -> float:
    """Blend the sums with the past, and clear them. Return the longest move of a mean, in standard deviations."""
    longest = 0.0
    for group in range(len(past.weights)):
        rows, remembered = sums.weights[group], past.weights[group]
        for_mean, for_variance = min(remembered, MEAN_MEMORY) + 1e-9, min(remembered, VARIANCE_MEMORY) + 1
        moments.weights[group], sums.weights[group] = rows + _LEAST_SHARE, 0.0
        for axis in range(past.means.shape[1]):
            offsets, squares = sums.means[group, axis], sums.variances[group, axis]
            step = (offsets + for_mean * (past.means[group, axis] - moments.means[group, axis])) / (rows + for_mean)
            scatter = max(squares - step * (2 * offsets - rows * step), 0.0)
            moments.means[group, axis] += step
            variance = (scatter + for_variance * past.variances[group, axis]) / (rows + for_variance)
            moments.variances[group, axis] = variance
            sums.means[group, axis] = sums.variances[group, axis] = 0.0
            longest = max(longest, step * step / (variance + _TINY))
    return math.sqrt(longest)
