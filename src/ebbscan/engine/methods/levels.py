"""DMDBSCAN's steps: finds the density levels, and clusters them one after another."""

import math

import numpy as np

from ..adaptive.sites import distinct
from ..arrays import Flags, Floats, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN
from ..jit import kernel
from ..narrow.spacing import spacings
from ..neighbours import kth_distances
from ..radius import PAST_ROUNDING, has_knee, knee, suggest_eps
from ..tree import Tree
from .alike import nearest_alike
from .indexed import ball, cluster_indexed, rows_at

SMALLEST_SHARE = 20  # a level holds at least one part in this many of the segment it is cut from
PILE_SAMPLE = 2000  # rows


def find_levels(points: Floats, tree: Tree | None, min_samples: int, ratio: float, most: int, crew: Crew) -> Floats:
    """A radius for each plateau in the sorted distances to the `min_samples`-th nearest row."""
    if tree is None:
        distances = kth_distances(points, min_samples, threads=crew.size)
    else:
        distances = np.sqrt(spacings(tree, len(points), EUCLIDEAN, min_samples, crew))
    if not has_knee(distances):
        return np.array([suggest_eps(points, min_samples, threads=crew.size)])
    distances.sort()
    curve = distances[distances.searchsorted(0, "right") : distances.searchsorted(np.inf)]
    sums, stops = np.empty(len(curve) + 1), [len(curve)]
    _running_sums(np.log(curve), sums)
    offers = [_best_cut(sums, 0, len(curve), min_samples, ratio)]
    while len(stops) < most and max(offers)[0] > -math.inf:
        segment = int(np.argmax([score for score, _ in offers]))
        start, cut, stop = [0, *stops][segment], offers[segment][1], stops[segment]
        stops.insert(segment, cut)
        offers[segment : segment + 1] = [
            _best_cut(sums, *side, min_samples, ratio) for side in ((start, cut), (cut, stop))
        ]
    return np.array([*(curve[stop - 1] * PAST_ROUNDING for stop in stops[:-1]), knee(curve[[0, *stops][-2] :])])


def _best_cut(sums: Floats, start: int, stop: int, min_samples: int, ratio: float) -> tuple[float, int]:
    """The score and position of a segment's best cut. The score is minus infinity if that cut is not allowed."""
    least = max(2 * min_samples, -(-(stop - start) // SMALLEST_SHARE))
    if stop - start < 2 * least:
        return -math.inf, start
    score, jump, left = _scan_cuts(sums[start : stop + 1], least)
    return score if jump >= math.log(ratio) else -math.inf, start + left


@kernel
def _running_sums(values: Floats, sums: Floats) -> None:
    sums[0] = total = 0.0
    for at in range(len(values)):
        total += values[at] - values[len(values) // 2]  # so that the sums stay small in any units
        sums[at + 1] = total


@kernel
def _scan_cuts(sums: Floats, least: int) -> tuple[float, float, int]:
    """The best score, its rise in the mean, and how many values are on its left."""
    size, best, rise, place = len(sums) - 1, -1.0, 0.0, least
    mean = (sums[size] - sums[0]) / size
    for left in range(least, size - least + 1):
        shortfall, weight = left * mean - (sums[left] - sums[0]), left * (size - left) / size
        if shortfall * shortfall > best * weight:
            best, rise, place = shortfall * shortfall / weight, shortfall / weight, left
    return best, rise, place


def cluster_levels(
    points: Floats, tree: Tree | None, radii: Floats, min_samples: int, crew: Crew
) -> tuple[Ints, Ints, Ints]:
    """Each row's label, the level that gave it, and the level at which it is core; -1 for none."""
    labels, is_core = cluster_indexed(points, ball(radii[0]), min_samples, crew, tree)[:2]
    levels, core_levels = (labels >= 0) - 1, is_core - 1
    for level, radius in enumerate(radii[1:], start=1):
        free = np.flatnonzero(labels < 0)
        if not len(free):
            break
        found, is_core = cluster_indexed(rows_at(points, free), ball(radius), min_samples, crew)[:2]
        rows = free[found >= 0]
        labels[rows] = _label_level(points, tree, labels, rows, found[found >= 0], radius, crew)
        levels[rows], core_levels[free[is_core]] = level, level
    return labels, levels, core_levels


def _label_level(
    points: Floats, tree: Tree | None, labels: Ints, rows: Ints, found: Ints, radius: float, crew: Crew
) -> Ints:
    """New labels for the clusters `found` among `rows`, except for those that are only the fringe of earlier ones."""
    earlier, seekers = labels >= 0, np.zeros(len(labels), np.bool_)
    if not earlier.any() or not len(rows):
        return found
    seekers[rows] = True
    one_group = np.broadcast_to(0, len(labels))
    closest = nearest_alike(points, tree, one_group, _without_piles(points, earlier, crew), seekers, crew)
    with np.errstate(over="ignore"):
        offsets = rows_at(points, rows) - rows_at(points, closest)
        is_near = np.sqrt(sum(column * column for column in offsets.T)) <= radius  # summed as the engine does
    is_new = 2 * np.bincount(found, is_near) <= np.bincount(found)
    return np.where(is_new[found], labels.max() + np.cumsum(is_new)[found], labels[closest])


def _without_piles(points: Floats, chosen: Flags, crew: Crew) -> Flags:
    """The first of each set of equal rows, if a sample holds any. A search visits every row that ties for nearest."""
    rows = np.flatnonzero(chosen)
    sample = rows[:: len(rows) // PILE_SAMPLE + 1]
    if len(distinct(rows_at(points, sample), crew)[0]) == len(sample):
        return chosen
    is_first = np.zeros_like(chosen)
    is_first[rows[np.unique(distinct(rows_at(points, rows), crew)[1], return_index=True)[1]]] = True
    return is_first
