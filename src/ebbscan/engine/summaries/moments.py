"""Groups of rows reduced to a weight, a mean and a variance for each column."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, frozen
from ..jit import inline, kernel


class Moments(NamedTuple):
    weights: Floats  # (groups,)
    means: Floats  # (groups, columns)
    variances: Floats  # (groups, columns), with the weight as divisor

    @classmethod
    def zeros(cls, groups: int, columns: int) -> "Moments":
        return cls(np.zeros(groups), np.zeros((groups, columns)), np.zeros((groups, columns)))

    def take(self, which: np.ndarray) -> "Moments":
        return Moments(self.weights[which], self.means[which], self.variances[which])

    def followed_by(self, other: "Moments") -> "Moments":
        return Moments(*map(np.concatenate, zip(self, other, strict=True)))


@inline
def squared_gap(a: Floats, b: Floats) -> float:
    total = 0.0
    for axis in range(len(a)):
        total += (a[axis] - b[axis]) ** 2
    return total


@inline
def total_of(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@inline
def add_group(into: Moments, group: int, source: Moments, other: int) -> None:
    weight = into.weights[group] + source.weights[other]
    share = source.weights[other] / weight if weight else 1.0
    mean, variance = into.means[group], into.variances[group]
    for axis in range(len(mean)):
        step = source.means[other, axis] - mean[axis]
        mean[axis] += step * share
        variance[axis] += share * (source.variances[other, axis] - variance[axis] + (1 - share) * step * step)
    into.weights[group] = weight


def measure(points: Floats, labels: Ints, groups: int) -> Moments:
    """The moments of the rows of each label from 0 to `groups`. Identical rows give a variance of exactly 0."""
    moments = Moments.zeros(groups, points.shape[1])
    _measure(frozen(points), labels, moments)
    return moments


@kernel
def _measure(points: Floats, labels: Ints, moments: Moments) -> None:
    for row in range(len(points)):
        group = labels[row]
        if group >= 0:
            moments.weights[group] += 1
            share, mean, variance = 1 / moments.weights[group], moments.means[group], moments.variances[group]
            for axis in range(len(mean)):
                step = points[row, axis] - mean[axis]
                mean[axis] += step * share
                variance[axis] += share * ((1 - share) * step * step - variance[axis])


@kernel
def add_groups(into: Moments, groups: Ints, source: Moments) -> None:
    """Add each group of `source` to the one that `groups` names."""
    for other in range(len(source.weights)):
        add_group(into, groups[other], source, other)


def nearest_covering(points: Floats, moments: Moments, radius_factor: float) -> Ints:
    """For each row, the nearest mean among the groups whose radius reaches it, else -1."""
    labels = np.empty(len(points), np.int64)
    _nearest_covering(frozen(points), moments.means, radius_factor**2 * moments.variances.sum(axis=1), labels)
    return labels


@kernel
def _nearest_covering(points: Floats, means: Floats, squared_radii: Floats, labels: Ints) -> None:
    for row in range(len(points)):
        labels[row], least = -1, math.inf
        for group in range(len(means)):
            gap = squared_gap(points[row], means[group])
            if gap < least and gap <= squared_radii[group]:
                labels[row], least = group, gap
