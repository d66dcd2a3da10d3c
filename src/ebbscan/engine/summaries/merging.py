"""Merges summaries pair by pair, the least separated first."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..jit import inline, kernel, subroutine
from .moments import Moments, add_group, squared_gap, total_of

TAIL_RATIO = 4  # a new summary is the tail of one that covers it and is this many times as heavy


def merge(moments: Moments, old: int, merge_factor: float, radius_factor: float) -> tuple[Moments, Ints]:
    """The merged summaries, in the order of their first parts, and which of them each part went into.

    The first `old` parts are old clusters, and the rest are cells. `moments` is overwritten.
    """
    count = len(moments.weights)
    groups = np.arange(count)
    _merge(moments, old, float(merge_factor), float(radius_factor), groups, np.empty(count, np.int64), np.empty(count))
    is_first = groups == np.arange(count)
    return moments.take(is_first), (is_first.cumsum() - 1)[groups]


@inline
def facing(moments: Moments, a: int, b: int) -> tuple[float, float, float]:
    """The distance between two means, and each group's standard deviation along the line that joins them."""
    gap, along_a, along_b = squared_gap(moments.means[a], moments.means[b]), 0.0, 0.0
    inverse = 1 / max(gap, 1e-300)
    for axis in range(moments.means.shape[1]):
        share = (moments.means[a, axis] - moments.means[b, axis]) ** 2 * inverse
        along_a += share * moments.variances[a, axis]
        along_b += share * moments.variances[b, axis]
    return math.sqrt(gap), math.sqrt(along_a), math.sqrt(along_b)


@subroutine
def _separation(moments: Moments, a: int, b: int) -> float:
    distance, spread_a, spread_b = facing(moments, a, b)
    return distance / (2 * math.sqrt(spread_a * spread_b)) if distance else 0.0


@subroutine
def _find_partner(moments: Moments, a: int, groups: Ints, partners: Ints, separations: Floats) -> None:
    partners[a], separations[a] = -1, math.inf
    for b in range(a + 1, len(groups)):
        if groups[b] == b:
            apart = _separation(moments, a, b)
            if apart < separations[a]:
                partners[a], separations[a] = b, apart


@subroutine
def _closest_tail(moments: Moments, old: int, radius_factor: float, groups: Ints) -> tuple[int, int]:
    first, second, least = -1, -1, math.inf
    for tail in range(old, len(groups)):
        for body in range(len(groups) if groups[tail] == tail else 0):
            if groups[body] == body and moments.weights[body] >= TAIL_RATIO * moments.weights[tail]:
                gap = squared_gap(moments.means[tail], moments.means[body])
                if gap < least and gap <= radius_factor**2 * total_of(moments.variances[body]):
                    first, second, least = min(tail, body), max(tail, body), gap
    return first, second


@kernel
def _merge(
    moments: Moments,
    old: int,
    merge_factor: float,
    radius_factor: float,
    groups: Ints,
    partners: Ints,
    separations: Floats,
) -> None:
    # Each summary remembers its best partner among the later ones, so a merge redoes only a few searches.
    for part in range(len(groups)):
        _find_partner(moments, part, groups, partners, separations)
    while True:
        a, b, least = -1, -1, math.inf
        for part in range(len(groups)):
            if groups[part] == part and separations[part] < least:
                a, b, least = part, partners[part], separations[part]
        if least > merge_factor:
            a, b = _closest_tail(moments, old, radius_factor, groups)
        if a < 0:
            return
        add_group(moments, a, moments, b)
        for part in range(b, len(groups)):
            groups[part] = a if groups[part] == b else groups[part]
        for part in range(b):
            if groups[part] == part and (part == a or partners[part] == a or partners[part] == b):
                _find_partner(moments, part, groups, partners, separations)
            elif groups[part] == part and part < a:
                apart = _separation(moments, part, a)
                if apart < separations[part]:
                    partners[part], separations[part] = a, apart
