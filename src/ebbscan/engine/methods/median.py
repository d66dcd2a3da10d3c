"""The adaptive median filter, which hands a noise row to a cluster if the median of its window lies in one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, Ints, frozen
from ..crew import Crew
from ..distance import EUCLIDEAN, Radius, reduced_distance
from ..jit import inline, kernel, subroutine
from ..loops import claimed
from ..machine import int64, prefetch
from .categories import fold_categories
from .indexed import ball, cluster_indexed, rows_at
from .ranges import Lists, RangeIndex

SIZES = 4
UNCHANGED, IMPULSE, FLAT = range(3)  # x is inside the window's range; x is at one end; a median is at one end


class Filter(NamedTuple):
    eps: float
    min_samples: int
    max_window: float

    def window(self, size: int = SIZES) -> Radius:
        return ball(self.eps * self.max_window ** (size / SIZES))


class Filtered(NamedTuple):
    labels: Ints  # of all rows, after the filter
    mask: Flags  # the rows that it relabelled
    replacements: Floats  # (rows in the mask, columns)


def cluster_and_filter(points: Floats, rule: Filter, crew: Crew) -> tuple[Ints, Flags, Filtered]:
    """DBSCAN's labels and core flags, and what the filter makes of them."""
    index, radius = RangeIndex(rule.window()), ball(rule.eps)
    folded, kept = fold_categories(points, rule.eps * rule.max_window)
    found = cluster_indexed(folded, radius, rule.min_samples, crew)
    index.adopt(found.tree, len(points))
    result = filter_noise(
        index, folded, None, found.labels, rule, lambda medians: found.label(folded, medians, radius, crew), crew
    )
    if folded is not points:  # a folded column is constant in every window
        replacements = points[result.mask]
        replacements[:, kept] = result.replacements[:, :-1]
        result = result._replace(replacements=replacements)
    return found.labels, found.is_core, result


def filter_noise(
    index: RangeIndex,
    points: Floats,
    new_rows: Floats | None,
    labels: Ints,
    rule: Filter,
    nearest_core: Callable[[Floats], Ints],
    crew: Crew,
) -> Filtered:
    """Filter those of `points` whose label is -1; or those of `new_rows`, each added to its own window only."""
    noise, guests = np.flatnonzero(labels < 0), int(new_rows is not None)
    queries = rows_at(points if new_rows is None else new_rows, noise)
    limits = np.array([rule.window(size + 1).limit for size in range(SIZES)])
    medians, is_replaced = np.empty(queries.shape), np.zeros(len(noise), np.bool_)
    for lists in index.lists(points, queries, rule.min_samples - guests, crew):
        room = partial(np.empty, (2, np.diff(lists.starts).max() + 1))
        args = points, queries, guests, lists, limits, rule.min_samples, medians, is_replaced
        crew.run("Filtering", _filter, len(lists.queries), *args, workspace=room)
    noise, medians = noise[is_replaced], medians.compress(is_replaced, axis=0)
    clusters = nearest_core(frozen(medians))
    result = Filtered(labels.copy(), np.zeros(len(labels), np.bool_), medians.compress(clusters >= 0, axis=0))
    result.labels[noise], result.mask[noise] = clusters, clusters >= 0
    return result


@kernel
def _filter(
    ticket: Ints,
    points: Floats,
    queries: Floats,
    guests: int,
    lists: Lists,
    limits: Floats,
    min_samples: int,
    medians: Floats,
    is_replaced: Flags,
    room: Floats,
) -> None:
    distances, values = room[0], room[1]
    for item in claimed(ticket):
        query, rows = lists.queries[item], lists.rows[lists.starts[item] : lists.starts[item + 1]]
        for at in range(len(rows)):
            prefetch(points, lists.rows[min(lists.starts[item] + at + 24, len(lists.rows) - 1)] * points.shape[1])
            distances[at] = reduced_distance(EUCLIDEAN, points[rows[at]], queries[query])
        size, verdict = int64(0), int64(FLAT)
        for limit in limits:
            size = _widen(rows, distances, size, limit)
            if size + guests >= min_samples:
                verdict = _judge(points, rows[:size], queries[query], values[: size + guests])
                if verdict != FLAT:
                    break
        is_replaced[query] = verdict != UNCHANGED
        for axis in range(points.shape[1] if is_replaced[query] else 0):
            _read_column(points, rows[:size], axis, queries[query, axis], values)
            medians[query, axis] = _median(values[: size + guests])


@inline
def _widen(rows: Indices, distances: Floats, size: int, limit: float) -> int:
    """Bring the rows within `limit` to the front, after the first `size`. Return how many are there."""
    for at in range(size, len(rows)):
        row, distance = rows[at], distances[at]
        rows[at], distances[at] = rows[size], distances[size]
        rows[size], distances[size] = row, distance
        size += distance <= limit
    return size


@inline
def _read_column(points: Floats, rows: Indices, axis: int, own: float, values: Floats) -> None:
    """The window's values, and the filtered row's own if there is room for it."""
    values[min(len(rows), len(values) - 1)] = own
    for at in range(len(rows)):
        values[at] = points[rows[at], axis]


@inline
def _judge(points: Floats, rows: Indices, point: Floats, values: Floats) -> int:
    verdict = int64(UNCHANGED)
    for axis in range(len(point)):
        _read_column(points, rows, axis, point[axis], values)
        low = high = point[axis]
        for value in values:
            low, high = value if value < low else low, value if value > high else high
        at_low = at_high = 0
        for value in values:
            at_low, at_high = at_low + (value == low), at_high + (value == high)
        # The median is at an end just when most values are, so it need not be found yet.
        if low < high and 2 * max(at_low, at_high) > len(values):
            return FLAT
        if low < high and not low < point[axis] < high:
            verdict = IMPULSE
    return verdict


@subroutine
def _median(values: Floats) -> float:
    """Quickselect, with no branch on the values. It reorders them."""
    middle, first, stop = len(values) // 2, int64(0), len(values)
    while stop - first > 1:
        pivot = values[(first + stop) // 2]
        lower = _bring_forward(values, first, stop, pivot, False)
        if middle < lower:
            stop = lower
            continue
        first = _bring_forward(values, lower, stop, pivot, True)
        if middle < first:
            break
    if len(values) % 2:
        return values[middle]
    before = values[0]
    for value in values[:middle]:
        before = value if value > before else before
    return before / 2 + values[middle] / 2


@inline
def _bring_forward(values: Floats, first: int, stop: int, pivot: float, equals_too: bool) -> int:
    for at in range(first, stop):
        value = values[at]
        values[at], values[first] = values[first], value
        first += value <= pivot if equals_too else value < pivot
    return first
