"""VMDBSCAN's steps: moves rows toward the clusters' anchors, and repairs the clusters from what then coheres."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, Ints, frozen
from ..crew import Crew
from ..distance import EUCLIDEAN, reduced_distance
from ..jit import kernel
from ..loops import claimed
from .alike import nearest_alike
from .anchors import find_anchors
from .indexed import Indexed, ball, cluster_indexed, rows_at
from .targets import nearest_anchors


class Rule(NamedTuple):
    eps: float
    min_samples: int
    learning_rate: float | None  # None is automatic
    cooling: int
    fragment_ratio: float


class Vibration(NamedTuple):
    labels: Ints
    first_labels: Ints
    anchors: Ints  # a row number for each cluster of `first_labels`
    movers: Flags
    moved: Floats  # every row's position afterwards
    learning_rate: float


def vibrate(points: Floats, rule: Rule, crew: Crew) -> Vibration:
    first = cluster_indexed(points, ball(rule.eps), rule.min_samples, crew)
    if not first.is_core.any():
        still = np.zeros(len(points), np.bool_)
        return Vibration(first.labels, first.labels, np.empty(0, np.int64), still, points, rule.learning_rate or 0.0)
    anchors = find_anchors(points, first.labels, crew)
    movers, moved, rate = _move(points, first, rows_at(points, anchors), rule, crew)
    groups = cluster_indexed(moved, ball(rule.eps), rule.min_samples, crew).labels
    labels = _repair(points, first, groups, rule.fragment_ratio, crew)
    return Vibration(labels, first.labels, anchors, movers, moved, rate)


def _move(points: Floats, first: Indexed, anchors: Floats, rule: Rule, crew: Crew) -> tuple[Flags, Floats, float]:
    targets, distances = nearest_anchors(points, first.tree, anchors, crew), np.empty(len(points))
    movers, moved = np.empty(len(points), np.bool_), np.empty(points.shape)
    crew.run("Moving rows", _find_movers, len(points), points, first.labels, anchors, targets, movers, distances)
    pulls = np.exp(-np.exp(2 * np.arange(2 * rule.cooling) / rule.cooling) / 2)
    rate = rule.learning_rate
    if rate is None:
        typical = float(np.median(distances.compress(movers), overwrite_input=True)) if movers.any() else math.inf
        rate = rule.eps / max(rule.eps, float(pulls.sum()) * typical)
    share = 1 - float(np.prod(1 - rate * pulls))
    crew.run("Moving rows", _pull, len(points), points, anchors, targets, movers, share, moved)
    return movers, frozen(moved), rate


@kernel
def _find_movers(
    ticket: Ints, points: Floats, labels: Ints, anchors: Floats, targets: Indices, movers: Flags, distances: Floats
) -> None:
    for row in claimed(ticket):
        to_target = reduced_distance(EUCLIDEAN, points[row], anchors[targets[row]])
        distances[row] = math.sqrt(to_target)
        movers[row] = (labels[row] < 0) | (to_target < reduced_distance(EUCLIDEAN, points[row], anchors[labels[row]]))


@kernel
def _pull(
    ticket: Ints, points: Floats, anchors: Floats, targets: Indices, movers: Flags, share: float, moved: Floats
) -> None:
    for row in claimed(ticket):
        point, target, step = points[row], anchors[targets[row]], share * movers[row]
        for axis in range(len(point)):
            moved[row, axis] = point[axis] + step * (target[axis] - point[axis])


def _repair(points: Floats, first: Indexed, groups: Ints, fragment_ratio: float, crew: Crew) -> Ints:
    """Rejoin fragments, then take in the noise rows that are now in a group."""
    clustered = first.labels >= 0
    homes, is_anchored = _homes(first.labels, groups)
    hosts = _hosts(points, first, homes, fragment_ratio, crew)
    numbers = np.cumsum(hosts == np.arange(len(hosts))) - 1
    labels = np.r_[numbers[hosts], -1][first.labels]
    new_clusters = np.r_[np.cumsum(~is_anchored[:-1]) + numbers[-1], -1]
    noise = np.flatnonzero(~clustered)
    labels[noise] = new_clusters[groups[noise]]
    seekers = ~clustered & is_anchored[groups]
    labels[seekers] = labels[nearest_alike(points, first.tree, groups, clustered & (groups >= 0), seekers, crew)]
    return labels


def _homes(labels: Ints, groups: Ints) -> tuple[Ints, Flags]:
    """The group with most of each cluster's rows, or -1; and whether each group, then -1, has a clustered row."""
    width = groups.max() + 2
    keys, shared = np.unique((labels + 1) * width + groups + 1, return_counts=True)
    clusters, places = keys // width - 1, keys % width - 1
    both = np.flatnonzero((clusters >= 0) & (places >= 0))
    ranked = both[np.lexsort((-shared[both], clusters[both]))]
    best = ranked[np.diff(clusters[ranked], prepend=-1) > 0]
    homes = np.full(clusters[-1] + 1, -1)
    homes[clusters[best]] = places[best]
    return homes, np.bincount(places[both], minlength=width) > 0


def _hosts(points: Floats, first: Indexed, homes: Ints, fragment_ratio: float, crew: Crew) -> Ints:
    """The cluster that each cluster joins, which is itself unless it is a fragment."""
    labels, hosts = first.labels, np.arange(len(homes))
    sizes, largest = np.bincount(labels + 1)[1:], np.zeros(homes.max() + 2, np.int64)
    np.maximum.at(largest, homes, sizes)
    is_fragment = (homes >= 0) & (sizes < fragment_ratio * largest[homes])
    seekers, stayers = (np.r_[flags, False][labels] for flags in (is_fragment, (homes >= 0) & ~is_fragment))
    rows = np.flatnonzero(seekers)
    closest = nearest_alike(points, first.tree, homes[labels], stayers, seekers, crew)
    distances = np.square(rows_at(points, rows) - rows_at(points, closest)).sum(axis=1)
    least = np.full(len(homes), np.inf)
    np.minimum.at(least, labels[rows], distances)
    tied = distances == least[labels[rows]]
    hosts[is_fragment] = len(homes)
    np.minimum.at(hosts, labels[rows[tied]], labels[closest[tied]])
    return hosts
