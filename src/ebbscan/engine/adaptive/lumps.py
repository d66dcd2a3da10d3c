"""Parts clusters that are touching lumps.

The density tree judges a valley by the k sites at its highest point, so it misses a shallow one. Counting sites
along the line between two centres uses the valley's whole width. A bent shape has such a dip too, so both halves
must also thin out from their centres, or be made of lumps themselves.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices, Ints, frozen
from ..crew import Crew
from ..grouping import rows_by_label
from .axes import straightness, whitened
from .halves import PRINCIPAL, Cloud, Halves, empty_halves, halve
from .splits import Smallest

MOST_HALVINGS = 12
THIN, STRAIGHT = 0.85, 0.97  # shares of the variance on one axis
OBLIQUE_COLUMNS = range(2, 33)
SITES_PER_COLUMN = 8  # with fewer, some direction always has a valley
STARTS = 3

Halver = Callable[[Cloud, Ints, Ints, Smallest, Crew], Halves]


def part_lumps(
    labels: Indices, points: Floats, copies: Floats, logs: Floats, smallest: Smallest, crew: Crew
) -> Indices:
    """Split the clusters that are made of lumps. The numbers change."""
    sites, labels, cloud = np.flatnonzero(labels >= 0), labels.copy(), Cloud(points, logs, copies)
    for halver in (_across, _obliquely) if points.shape[1] in OBLIQUE_COLUMNS else (_across,):
        labels[sites] = _part(halver, cloud, sites, labels[sites], smallest, crew, MOST_HALVINGS)[0]
    return labels


def _part(
    halver: Halver, cloud: Cloud, sites: Ints, clusters: NDArray[Any], smallest: Smallest, crew: Crew, halvings: int
) -> tuple[Ints, Flags]:
    """New numbers for the sites, and by old number whether the cluster was split."""
    count = int(clusters.max(initial=-1)) + 1
    if not (count and halvings):
        return clusters, np.zeros(count, np.bool_)
    order, bounds = rows_by_label(clusters, count)
    halves = halver(cloud, sites[order], bounds, smallest, crew)
    is_tried = np.repeat(halves.has_valley, np.diff(bounds))
    tried, pairs = order[is_tried], np.cumsum(halves.has_valley) - 1
    trial = 2 * pairs[clusters[tried]] + halves.sides[is_tried]
    pieces, is_made_of_lumps = _part(halver, cloud, sites[tried], trial, smallest, crew, halvings - 1)
    is_split, numbers = halves.has_valley.copy(), clusters.astype(np.int64)
    is_split[is_split] = (halves.is_lump[is_split] | is_made_of_lumps.reshape(-1, 2)).all(axis=1)
    numbers[tried] = np.where(is_split[clusters[tried]], count + pieces, clusters[tried])
    return numbers, is_split


def _across(cloud: Cloud, sites: Ints, bounds: Ints, smallest: Smallest, crew: Crew) -> Halves:
    """Halve each run of `sites` across its length."""
    halves = empty_halves(len(sites), len(bounds) - 1)
    halve(cloud, cloud.points, PRINCIPAL, sites, bounds, np.ones_like(halves.has_valley), smallest, halves, crew)
    if cloud.points.shape[1] > 1:  # a stretch of a thin ring or spiral may thin out towards its ends by chance
        for run in np.flatnonzero(halves.has_valley & halves.is_lump.any(axis=1)):
            members = slice(bounds[run], bounds[run + 1])
            order, parts = rows_by_label(halves.sides[members], 2)
            halves.is_lump[run] &= straightness(cloud.points, sites[members][order], parts, crew) < THIN
    return halves


def _obliquely(cloud: Cloud, sites: Ints, bounds: Ints, smallest: Smallest, crew: Crew) -> Halves:
    """Halve each run as if it were round, which parts long lumps that lie side by side, as correlated columns give."""
    halves, columns = empty_halves(len(sites), len(bounds) - 1), cloud.points.shape[1]
    is_open = np.diff(bounds) >= SITES_PER_COLUMN * columns
    runs = np.flatnonzero(is_open)
    view, shares = whitened(cloud.points, sites, np.column_stack([bounds[runs], bounds[runs + 1]]), crew)
    for axis in range(min(STARTS, columns)):
        halve(cloud, frozen(view), axis, sites, bounds, is_open, smallest, halves, crew)
        halves.is_lump[runs[shares > STRAIGHT]] = True  # no bend can be the cause of its valley
        halves.has_valley[:] &= halves.is_lump.all(axis=1)
        is_open &= ~halves.has_valley
    return halves
