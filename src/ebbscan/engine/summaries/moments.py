"""Groups of rows reduced to a weight, a mean and a variance for each column."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints, frozen
from ..jit import inline, kernel
from .balls import FEW, hold_rows


class Moments(NamedTuple):
    weights: Floats  # (groups,)
    means: Floats  # (groups, columns)
    variances: Floats  # (groups, columns), with the weight as divisor

    @classmethod
    def zeros(cls, groups: int, columns: int) -> "Moments":
        return cls(np.zeros(groups), np.zeros((groups, columns)), np.zeros((groups, columns)))

    def copy(self) -> "Moments":
        return Moments(*map(np.ndarray.copy, self))

    def take(self, positions: Ints) -> "Moments":
        return Moments(*(values.take(positions, axis=0) for values in self))

    def where(self, flags: Flags) -> "Moments":
        return self.take(flags.nonzero()[0])

    def squared_spreads(self) -> Floats:
        totals = np.empty(len(self.weights))
        _sum_rows(self.variances, totals)
        return totals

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


@kernel
def _sum_rows(table: Floats, totals: Floats) -> None:
    """NumPy takes ten times as long over so few columns."""
    for row in range(len(table)):
        totals[row] = total_of(table[row])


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


def within_reach(points: Floats, moments: Moments, radius_factor: float) -> tuple[Moments, Ints | None]:
    """The groups less some whose radius reaches no row, and their positions followed by -1; None if all are left."""
    if min(len(points), len(moments.weights)) <= FEW:
        return moments, None
    is_near = hold_rows(points, moments.means, radius_factor**2 * moments.squared_spreads())
    return moments.where(is_near), np.append(is_near.nonzero()[0], -1)


def nearest_covering(points: Floats, moments: Moments, radius_factor: float) -> Ints:
    """For each row, the nearest mean among the groups whose radius reaches it, else -1."""
    labels, (near, positions) = np.empty(len(points), np.int64), within_reach(points, moments, radius_factor)
    _nearest_covering(frozen(points), near.means, radius_factor**2 * near.squared_spreads(), labels)
    return labels if positions is None else positions[labels]


@kernel
def _nearest_covering(points: Floats, means: Floats, squared_radii: Floats, labels: Ints) -> None:
    for row in range(len(points)):
        labels[row], least = -1, math.inf
        for group in range(len(means)):
            gap = squared_gap(points[row], means[group])
            if gap < least and gap <= squared_radii[group]:
                labels[row], least = group, gap
