"""Looks for valleys in density, between two groups of rows or inside one.

Along any line, the density of a Gaussian or of an evenly filled convex shape is log-concave: of three equally spaced
windows, the middle holds at least the geometric mean of the outer two. A valley's *depth* is the number of standard
errors by which it falls short. The windows are triangular.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints, frozen
from ..grouping import rows_by_label
from ..jit import inline, kernel, subroutine
from ..machine import scratch
from ..sets import find, unite
from .merging import TAIL_RATIO, facing
from .moments import Moments

_BINS, _MARGIN = 64, 64  # a scan's histogram, and the empty bins on each side of it
_ALL_BINS = _BINS + 2 * _MARGIN
_WINDOW_BINS = (3, 4, 6, 8, 11, 15)  # from the middle of a window to its edge
_WINDOW_SHARE = 1 / 3  # likewise, as a share of the distance between two means
_BROAD_WINDOW = 9  # bins
_POWER_STEPS = 4
_ABUTTING = 2.0  # two pieces of one even slab are 1.73 times the sum of their spreads apart
_GAP = 0.3  # a middle window with less than this share of what is expected is a gap, however few the rows


class Groups(NamedTuple):
    """Labelled rows, sorted by label."""

    points: Floats
    rows: Ints  # where each came from
    starts: Ints  # of each group, then the end of the last
    moments: Moments
    grains: Floats  # the step of each column that holds rounded numbers

    @classmethod
    def of(cls, points: Floats, labels: Ints, moments: Moments, grains: Floats) -> "Groups":
        rows, starts = rows_by_label(labels, len(moments.weights))
        return cls(frozen(points.take(rows, axis=0)), rows, starts, blurred(moments, grains), grains)

    def joined(self, needed: Floats, reach: float) -> Ints:
        """For each group the first of those it is joined to, directly or through others.

        Two groups, whose means are within `reach` times the sum of their spreads, stay apart only if their valley
        has the depth `needed` by both. That has a row for each group: the depth in general, and for two that abut.
        """
        parents = np.arange(len(needed), dtype=np.int32)
        _join(self, needed, float(reach), np.empty(len(self.grains)), parents)
        return parents.astype(np.int64)

    def cut(self, labels: Ints, depth: float, min_rows: int) -> int:
        """Cut each group at its deepest valley, if that has the `depth`, by giving one side a new label.

        Returns how many groups there are then.
        """
        lines, places = np.empty((4, len(self.grains))), np.empty(len(labels))
        return _cut(self, depth, min_rows, lines, places, labels)


def blurred(moments: Moments, grains: Floats) -> Moments:
    """Widen the groups so that piles of rounded values, one step apart, count as neighbours."""
    return moments._replace(variances=moments.variances + grains * grains / 4)


def grains_of(points: Floats, eps: float) -> Floats:
    """The smallest step between the values of each column; 0 if it exceeds `eps`, or two values mark a category."""
    grains = np.empty(points.shape[1])
    _grains(np.sort(points.T.copy()), eps * (1 + 1e-9), grains)
    return grains


@kernel
def _grains(columns: Floats, eps: float, grains: Floats) -> None:
    for axis in range(len(columns)):
        least, steps = math.inf, 0
        for row in range(1, columns.shape[1]):
            step = columns[axis, row] - columns[axis, row - 1]
            if step > 0:
                least, steps = min(least, step), steps + 1
        grains[axis] = least if steps > 1 and least <= eps else 0.0


@inline
def _depth(left: float, middle: float, right: float) -> float:
    # The square root of a count has a variance of 1/4, and of 1/6 if the window is triangular.
    expected = math.sqrt((left + 0.25) * (right + 0.25))
    variance = (1 + expected / 4 * (1 / (left + 0.25) + 1 / (right + 0.25))) / 6
    return (math.sqrt(expected) - math.sqrt(middle + 0.25)) / math.sqrt(variance)


@inline
def _place(point: Floats, origin: Floats, line: Floats) -> float:
    total = 0.0
    for axis in range(len(line)):
        total += (point[axis] - origin[axis]) * line[axis]
    return total


@inline
def _grain_along(grains: Floats, line: Floats) -> float:
    """Narrower windows would find a valley between each two rounded values."""
    most = 0.0
    for axis in range(len(line)):
        most = max(most, abs(grains[axis] * line[axis]))
    return most


@subroutine
def _depth_between(groups: Groups, a: int, b: int, line: Floats) -> float:
    means, variances = groups.moments.means, groups.moments.variances
    spread, along = 0.0, 0.0
    for axis in range(len(line)):
        spread += (variances[a, axis] + variances[b, axis]) / len(line)
    for axis in range(len(line)):  # favour the columns in which the two are narrow
        line[axis] = (means[b, axis] - means[a, axis]) / (variances[a, axis] + variances[b, axis] + spread / 4)
        along += line[axis] ** 2 * min(variances[a, axis], variances[b, axis])
    length = _place(means[b], means[a], line)
    if not length > math.sqrt(along):
        return -math.inf
    width = max(_WINDOW_SHARE * length, _grain_along(groups.grains, line))
    left, middle, right = 0.0, 0.0, 0.0
    for group in (a, b):
        for row in range(groups.starts[group], groups.starts[group + 1]):
            place = _place(groups.points[row], means[a], line)
            left += max(0.0, 1 - abs(place) / width)
            middle += max(0.0, 1 - abs(place - length / 2) / width)
            right += max(0.0, 1 - abs(place - length) / width)
    return math.inf if middle < _GAP * math.sqrt(left * right) else _depth(left, middle, right)


@kernel
def _join(groups: Groups, needed: Floats, reach: float, line: Floats, parents: Indices) -> None:
    weights = groups.moments.weights
    for light in range(len(parents)):
        body, least = -1, math.inf
        for heavy in range(len(parents) if weights[light] else 0):
            if weights[heavy] < weights[light] or (weights[heavy] == weights[light] and heavy >= light):
                continue
            distance, spread, other_spread = facing(groups.moments, light, groups.moments, heavy)
            if distance > reach * (spread + other_spread):
                continue
            depth = _depth_between(groups, light, heavy, line)
            abuts = int(distance <= _ABUTTING * (spread + other_spread))
            if depth >= max(needed[light, abuts], needed[heavy, abuts]):
                continue
            is_as_dense = weights[heavy] * spread < 2 * weights[light] * other_spread
            if is_as_dense or weights[heavy] < TAIL_RATIO * weights[light]:
                unite(parents, light, heavy)
            elif depth < least:  # a tail joins one neighbour only, or it would bridge two
                body, least = heavy, depth
        if body >= 0:
            unite(parents, light, body)
    for group in range(len(parents)):
        parents[group] = find(parents, group)


@inline
def _normalise(line: Floats) -> None:
    largest = 0.0
    for value in line:
        largest = max(largest, abs(value))
    for axis in range(len(line)):
        line[axis] = line[axis] / largest if largest else 0.0


@subroutine
def _choose_lines(points: Floats, mean: Floats, variance: Floats, lines: Floats) -> None:
    """The widest column, the principal axis, and the way that the rows are skewed. The last line is workspace."""
    widest = 0
    for axis in range(len(mean)):
        widest = axis if variance[axis] > variance[widest] else widest
    for axis in range(len(mean)):
        lines[0, axis] = lines[1, axis] = axis == widest
        lines[2, axis] = 0.0
    for _ in range(_POWER_STEPS):
        for axis in range(len(mean)):
            lines[3, axis], lines[1, axis] = lines[1, axis], 0.0
        for row in range(len(points)):
            place = _place(points[row], mean, lines[3])
            for axis in range(len(mean)):
                lines[1, axis] += place * (points[row, axis] - mean[axis])
        _normalise(lines[1])
    for row in range(len(points)):
        far = 0.0
        for axis in range(len(mean)):
            far += (points[row, axis] - mean[axis]) ** 2 / variance[widest]
        for axis in range(len(mean)):
            lines[2, axis] += far * (points[row, axis] - mean[axis])
    _normalise(lines[2])


@inline
def _window(twice_summed: Floats, centre: int, width: int) -> float:
    return (twice_summed[centre + width - 1] - 2 * twice_summed[centre - 1] + twice_summed[centre - width - 1]) / width


@subroutine
def _deepest_valley(places: Floats, grain: float, min_rows: int) -> tuple[float, float]:
    """Its depth and where it lies."""
    low, high = math.inf, -math.inf
    for place in places:
        low, high = min(low, place), max(high, place)
    step = (high - low) / (_BINS - 1)
    deepest, where = 0.0, 0.0
    if not 1e-300 < step < math.inf:
        return deepest, where
    sums = scratch(_ALL_BINS, np.float64)
    for index in range(_ALL_BINS):
        sums[index] = 0.0
    for place in places:
        sums[_MARGIN + int((place - low) / step + 0.5)] += 1
    for _ in range(2):
        for index in range(1, _ALL_BINS):
            sums[index] += sums[index - 1]
    for width in _WINDOW_BINS:
        handicap = max(0.0, math.log(_BROAD_WINDOW / width))  # narrow windows have more places to be lucky in
        for centre in range(_MARGIN + width, _MARGIN + _BINS - width if width * step >= grain else 0):
            middle = _window(sums, centre, width)
            for spacing in (3 * width // 2, 9 * width // 4):
                left, right = _window(sums, centre - spacing, width), _window(sums, centre + spacing, width)
                lesser = min(left, right)
                if lesser > max(middle, min_rows):  # a heavy tail is not log-concave, but has no dip
                    depth = _depth(lesser, middle, min(max(left, right), TAIL_RATIO * lesser)) - handicap
                    if depth > deepest:
                        deepest, where = depth, low + (centre - _MARGIN) * step
    return deepest, where


@kernel
def _cut(groups: Groups, needed: float, min_rows: int, lines: Floats, places: Floats, labels: Ints) -> int:
    count = len(groups.moments.weights)
    for group in range(len(groups.moments.weights)):
        start, stop, mean = groups.starts[group], groups.starts[group + 1], groups.moments.means[group]
        if stop - start < 2 * min_rows:
            continue
        _choose_lines(groups.points[start:stop], mean, groups.moments.variances[group], lines)
        best, deepest, where = -1, needed, 0.0
        for line in range(3):
            for row in range(start, stop):
                places[row] = _place(groups.points[row], mean, lines[line])
            depth, place = _deepest_valley(places[start:stop], _grain_along(groups.grains, lines[line]), min_rows)
            if depth > deepest:
                best, deepest, where = line, depth, place
        if best >= 0:
            for row in range(start, stop):
                if _place(groups.points[row], mean, lines[best]) > where:
                    labels[groups.rows[row]] = count
            count += 1
    return count
