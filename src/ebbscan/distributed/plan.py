"""Cuts space into parts from a sample of the rows, or refuses where parts would not fit the workers."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..engine.arrays import Floats, Ints, frozen
from ..engine.distance import EUCLIDEAN
from ..engine.parts.routes import Cuts
from ..engine.space import MAX_ROWS, Space

USUAL_PART_BYTES = 400e6
PART_SHARE_OF_MEMORY = 0.4  # Dask pauses a worker at 0.8, and Python and waiting parcels need room too
MAX_COPIES = 8  # of the average row
WORTHWHILE_COPIES = 1.5  # a cut that copies more is made only if memory demands it
LEAST_GAIN = 0.95  # a cut must bring its larger side below this share
AXES_TRIED, PLACES_TRIED = 8, 256
PILE_SIGHTINGS, PILE_SHARE_OF_PART = 8, 1 / 32


class Sample(NamedTuple):
    """Some points of one chunk, and how many rows it has."""

    points: Floats
    rows: int


class Resources(NamedTuple):
    threads: int
    bytes_per_thread: float  # on the smallest worker; infinite without a memory limit


@dataclass(frozen=True)
class Plan:
    """All that a worker must know to route and cluster rows."""

    space: Space
    min_samples: int
    cuts: Cuts
    piles: Floats  # points with so many copies that most stay in their chunks
    starts: Ints  # each chunk's first row in the table, and then the number of rows

    @property
    def parts(self) -> int:
        return len(self.cuts.axes) + 1


def bytes_per_row(columns: int) -> int:
    """What a part needs at its peak: parcels, joined rows, their index, and labels."""
    return 96 + 40 * columns


def make_plan(
    samples: list[Sample], space: Space, min_samples: int, resources: Resources, part_rows: int | None = None
) -> Plan:
    starts = np.cumsum([0, *(sample.rows for sample in samples)])
    filled = [sample for sample in samples if sample.rows]
    if not filled:
        raise ValueError("The table has no rows, so there is nothing to cluster.")
    points = np.concatenate([sample.points for sample in filled])
    weights = np.concatenate([np.full(len(sample.points), sample.rows / len(sample.points)) for sample in filled])
    row_bytes = bytes_per_row(points.shape[1])
    most_rows = min(PART_SHARE_OF_MEMORY * resources.bytes_per_thread / row_bytes, MAX_ROWS / 2)
    usual_rows = part_rows or min(USUAL_PART_BYTES / row_bytes, most_rows / 2)
    piles = _lighten_piles(points, weights, PILE_SHARE_OF_PART * usual_rows, min_samples * len(filled))
    rounds = math.ceil(weights.sum() / usual_rows / resources.threads)
    cutter = _Cutter(space, points, weights, most_rows)
    return Plan(space, min_samples, cutter.cut(rounds * resources.threads), piles, starts)


def halo_reach(space: Space) -> float:
    """Twice the radius, and a margin for rounding. A part then knows which rows within one radius are core."""
    limit, norm = space.radius
    return 2 * (1 + 1e-9) * (max(math.sqrt(limit), 1e-150) if norm == EUCLIDEAN else limit)


def _lighten_piles(points: Floats, weights: Floats, least_rows: float, rows_kept: int) -> Floats:
    """Find the much repeated points, in lexicographic order, and lower their weights to what will be sent."""
    order = np.lexsort(points.T[::-1])
    ordered = points.take(order, axis=0)
    firsts = np.flatnonzero(np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)])
    sightings, rows = np.diff(firsts, append=len(order)), np.add.reduceat(weights[order], firsts)
    is_pile = (sightings >= PILE_SIGHTINGS) & (rows > max(least_rows, rows_kept))
    weights[order] *= np.repeat(np.where(is_pile, rows_kept / rows, 1), sightings)
    return frozen(ordered[firsts[is_pile]])


class _Cut(NamedTuple):
    load: float  # of a part on the fuller side
    axis: int
    place: float
    below: float  # rows on each side, halo included
    above: float


class _Cutter:
    def __init__(self, space: Space, points: Floats, weights: Floats, most_rows: float) -> None:
        self.space, self.points, self.weights, self.most_rows = space, points, weights, most_rows
        self.reach, self.spare_copies = halo_reach(space), (MAX_COPIES - 1) * weights.sum()
        self.made: list[tuple[int, float, int, int]] = []
        self.parts = 0

    def cut(self, parts: int) -> Cuts:
        with np.errstate(over="ignore", invalid="ignore"):
            root = self._divide(np.arange(len(self.points)), parts)
        axes, places = np.array([cut[0] for cut in self.made], np.int64), np.array([cut[1] for cut in self.made])
        return Cuts(root, axes, places, np.array([cut[2:] for cut in self.made], np.int64).reshape(-1, 2), self.reach)

    def _divide(self, members: Ints, parts: int) -> int:
        """Make about `parts` parts of the region that, with its halo, holds `members`. Return its node."""
        rows = self.weights[members].sum()
        parts = max(min(parts, len(members)), math.ceil(rows / self.most_rows))
        if parts > 1:
            cut = self._best_cut(members, parts)
            copied = cut.below + cut.above - rows
            is_possible = max(cut.below, cut.above) <= LEAST_GAIN * rows and copied <= self.spare_copies
            if is_possible and (rows > self.most_rows or rows + copied <= WORTHWHILE_COPIES * rows):
                self.spare_copies -= copied
                return self._apply(cut, members, parts)
            if rows > self.most_rows:
                raise self._refusal(rows)
        self.parts += 1
        return ~(self.parts - 1)

    def _apply(self, cut: _Cut, members: Ints, parts: int) -> int:
        gaps = self.points[members, cut.axis] - cut.place
        share = min(max(round(parts * cut.below / (cut.below + cut.above)), 1), parts - 1)
        below = self._divide(members[gaps <= self.reach], share)
        above = self._divide(members[gaps >= -self.reach], parts - share)
        self.made.append((cut.axis, cut.place, below, above))
        return len(self.made) - 1

    def _best_cut(self, members: Ints, parts: int) -> _Cut:
        glimpse = self.points[members[:: len(members) // PLACES_TRIED + 1]]
        spreads = np.abs(glimpse - np.median(glimpse, axis=0)).mean(axis=0)
        return min(self._cut_on(int(axis), members, parts) for axis in np.argsort(-spreads)[:AXES_TRIED])

    def _cut_on(self, axis: int, members: Ints, parts: int) -> _Cut:
        values = self.points[members, axis]
        order = np.argsort(values)
        values, running = values[order], np.r_[0, np.cumsum(self.weights[members[order]])]
        places = values[:: len(values) // PLACES_TRIED + 1]
        places = np.r_[places, np.nextafter(places + 1.01 * self.reach, np.inf)]  # just clear of a tight clump
        below = running[np.searchsorted(values, places + self.reach, "right")]
        above = running[-1] - running[np.searchsorted(values, places - self.reach, "left")]
        loads = np.maximum(below / (parts // 2), above / (parts - parts // 2))
        # Where no even cut exists, an uneven one that sheds rows beats one that sheds none.
        loads += running[-1] * (np.maximum(below, above) > LEAST_GAIN * running[-1])
        best = loads.argmin()
        return _Cut(loads[best], axis, places[best], below[best], above[best])

    def _refusal(self, rows: float) -> ValueError:
        columns = self.points.shape[1]
        needed = rows * bytes_per_row(columns) / PART_SHARE_OF_MEMORY
        return ValueError(
            f"At eps={self.space.eps:g} these rows cannot be cut into parts that fit the workers: about {rows:,.0f} "
            f"rows lie so close together that cuts would mostly copy them, and a worker's thread has room for "
            f"{self.most_rows:,.0f}. Use a smaller eps{' or fewer columns' if columns > 3 else ''}, "
            f"or workers with at least {needed / 1e9:,.2f} GB of memory per thread."
        )
