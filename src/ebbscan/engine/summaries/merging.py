"""Merges summaries pair by pair, the least separated first."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..jit import inline, kernel, subroutine
from ..machine import int64
from .balls import FEW, Index, rows_in_ball
from .moments import Moments, add_group, squared_gap, total_of

TAIL_RATIO = 4  # a new summary is the tail of one that covers it and is this many times as heavy


class _Rule(NamedTuple):
    merge_factor: float
    radius_factor: float

    def squared_reaches(self, moments: Moments) -> Floats:
        """Two summaries can merge only if one's mean is within the other's reach."""
        return max(2 * self.merge_factor, self.radius_factor) ** 2 * moments.squared_spreads()


def merge(moments: Moments, old: int, merge_factor: float, radius_factor: float) -> tuple[Moments, Ints]:
    """The merged summaries, in the order of their first parts, and which of them each part went into.

    The first `old` parts are old clusters, and the rest are cells.
    """
    rule, parts = _Rule(float(merge_factor), float(radius_factor)), np.arange(len(moments.weights))
    if old <= FEW:
        merged, groups, _ = _merged(moments.copy(), old, rule)
    else:
        merged, groups = _merged_where_touching(moments, old, rule)
    is_first = groups == parts
    return merged.where(is_first), (is_first.cumsum() - 1)[groups]


def _merged(moments: Moments, old: int, rule: _Rule) -> tuple[Moments, Ints, Moments]:
    """`moments` with each group added into its first part, each part's first, and every summary made on the way."""
    count = len(moments.weights)
    groups, trail = np.arange(count), Moments.zeros(*moments.means.shape)
    made = _merge(moments, old, rule, groups, np.empty(count, np.int64), np.empty(count), trail)
    return moments, groups, trail.take(np.arange(made))


def _merged_where_touching(moments: Moments, old: int, rule: _Rule) -> tuple[Moments, Ints]:
    """Merge only the parts that touch another. If a summary made on the way touches one more, start again with it."""
    index, is_awake = Index.over(moments.means), np.arange(len(moments.weights)) >= old
    reaches = rule.squared_reaches(moments)
    _wake_pairs(index, moments, reaches, old, rule, is_awake)
    while True:
        awake = is_awake.nonzero()[0]
        some, firsts, trail = _merged(moments.take(awake), int(awake.searchsorted(old)), rule)
        widest = reaches.max(initial=0, where=~is_awake)
        if not _wake_near(index, moments, trail, np.maximum(rule.squared_reaches(trail), widest), rule, is_awake):
            break
    merged, groups = moments.copy(), np.arange(len(is_awake))
    for every, changed in zip((*merged, groups), (*some, awake[firsts]), strict=True):
        every[awake] = changed
    return merged, groups


@inline
def facing(moments: Moments, a: int, others: Moments, b: int) -> tuple[float, float, float]:
    """The distance between two means, and each group's standard deviation along the line that joins them."""
    gap, along_a, along_b = squared_gap(moments.means[a], others.means[b]), 0.0, 0.0
    inverse = 1 / max(gap, 1e-300)
    for axis in range(moments.means.shape[1]):
        share = (moments.means[a, axis] - others.means[b, axis]) ** 2 * inverse
        along_a += share * moments.variances[a, axis]
        along_b += share * others.variances[b, axis]
    return math.sqrt(gap), math.sqrt(along_a), math.sqrt(along_b)


@inline
def _separation(moments: Moments, a: int, others: Moments, b: int) -> float:
    distance, spread_a, spread_b = facing(moments, a, others, b)
    return distance / (2 * math.sqrt(spread_a * spread_b)) if distance else 0.0


@inline
def _covers(bodies: Moments, body: int, gap: float, radius_factor: float) -> bool:
    return gap <= radius_factor**2 * total_of(bodies.variances[body])


@subroutine
def _touches(moments: Moments, a: int, others: Moments, b: int, may_be_tail: bool, rule: _Rule) -> bool:
    """Whether the two could be merged: by their separation, or with the second as the tail of the first."""
    if may_be_tail and _covers(moments, a, squared_gap(moments.means[a], others.means[b]), rule.radius_factor):
        return True
    return _separation(moments, a, others, b) <= rule.merge_factor


@kernel
def _wake_pairs(index: Index, moments: Moments, reaches: Floats, old: int, rule: _Rule, is_awake: Flags) -> None:
    for a in range(len(reaches)):
        for b in index.found[: rows_in_ball(index, moments.means[a], reaches[a], len(reaches))]:
            if a != b and not (is_awake[a] and is_awake[b]) and _touches(moments, a, moments, int64(b), b >= old, rule):
                is_awake[a] = is_awake[b] = True


@kernel
def _wake_near(index: Index, moments: Moments, trail: Moments, reaches: Floats, rule: _Rule, is_awake: Flags) -> int:
    woken = 0
    for made in range(len(reaches)):
        for part in index.found[: rows_in_ball(index, trail.means[made], reaches[made], len(is_awake))]:
            if not is_awake[part] and _touches(moments, int64(part), trail, made, True, rule):
                is_awake[part], woken = True, woken + 1
    return woken


@subroutine
def _find_partner(moments: Moments, a: int, groups: Ints, partners: Ints, separations: Floats) -> None:
    partners[a], separations[a] = -1, math.inf
    for b in range(a + 1, len(groups)):
        if groups[b] == b:
            apart = _separation(moments, a, moments, b)
            if apart < separations[a]:
                partners[a], separations[a] = b, apart


@subroutine
def _closest_tail(moments: Moments, old: int, radius_factor: float, groups: Ints) -> tuple[int, int]:
    first, second, least = -1, -1, math.inf
    for tail in range(old, len(groups)):
        for body in range(len(groups) if groups[tail] == tail else 0):
            if groups[body] == body and moments.weights[body] >= TAIL_RATIO * moments.weights[tail]:
                gap = squared_gap(moments.means[tail], moments.means[body])
                if gap < least and _covers(moments, body, gap, radius_factor):
                    first, second, least = min(tail, body), max(tail, body), gap
    return first, second


@kernel
def _merge(
    moments: Moments, old: int, rule: _Rule, groups: Ints, partners: Ints, separations: Floats, trail: Moments
) -> int:
    # Each summary remembers its best partner among the later ones, so a merge redoes only a few searches.
    for part in range(len(groups)):
        _find_partner(moments, part, groups, partners, separations)
    made = int64(0)
    while True:
        a, b, least = -1, -1, math.inf
        for part in range(len(groups)):
            if groups[part] == part and separations[part] < least:
                a, b, least = part, partners[part], separations[part]
        if least > rule.merge_factor:
            a, b = _closest_tail(moments, old, rule.radius_factor, groups)
        if a < 0:
            return made
        add_group(moments, a, moments, b)
        add_group(trail, made, moments, a)
        made += 1
        for part in range(b, len(groups)):
            groups[part] = a if groups[part] == b else groups[part]
        for part in range(b):
            if groups[part] == part and (part == a or partners[part] == a or partners[part] == b):
                _find_partner(moments, part, groups, partners, separations)
            elif groups[part] == part and part < a:
                apart = _separation(moments, part, moments, a)
                if apart < separations[part]:
                    partners[part], separations[part] = a, apart
