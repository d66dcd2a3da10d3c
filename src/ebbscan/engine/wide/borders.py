"""Gives a cluster to wide rows that are not core: the border rows of a fit, and new rows to predict."""

import numpy as np

from ..arrays import Flags, Floats, Indices, Ints
from ..crew import Crew
from ..distance import comes_before
from ..jit import kernel
from ..lanes import LANES, at_most, equal, lowest
from ..loops import claimed, lanes_of
from ..sets import MIXED, UNREACHED
from .screen import Screen
from .shelves import Shelves
from .sweep import Batch, exact_distance, neighbours, prune_shelf, screen_leaf, shelves_to_sweep, sweep


def label_borders(cores: Shelves, clusters: Ints, query: Screen, rows: Ints, nearest: bool, crew: Crew) -> Ints:
    """The cluster of each of `rows`, or -1. `clusters` is by row of the cores' screen."""
    leaves = len(cores.blocks)
    used = np.isfinite(cores.halves)
    tags = np.full((len(cores.filled), LANES), MIXED, np.int32)
    tags[:leaves] = clusters[np.where(used, cores.members, cores.members[:, :1])]
    tags[leaves:].flat[:leaves] = np.where(np.ptp(tags[:leaves], axis=1), MIXED, tags[:leaves, 0])
    found, contested = np.full(len(rows), UNREACHED), np.zeros(len(rows), np.bool_)
    sweep(crew, "Labelling border rows", _lowest_clusters, rows, cores, tags, query, nearest, found, contested)
    if contested.any():
        best, distances = np.full(contested.sum(), -1), np.full(contested.sum(), query.limit)
        sweep(crew, "Labelling border rows", _nearest_cores, rows[contested], cores, query, best, distances)
        found[contested] = clusters[best]
    return np.where(found == UNREACHED, -1, found)


@kernel
def _lowest_clusters(
    ticket: Ints,
    all_rows: Ints,
    size: int,
    cores: Shelves,
    tags: Indices,
    query: Screen,
    nearest: bool,
    found: Ints,
    contested: Flags,
    batch: Batch,
) -> None:
    """Find the lowest cluster that reaches each row. If `nearest`, mark the rows that several reach."""
    leaves = len(cores.blocks)
    for item in claimed(ticket):
        first, shelf = item * size, 0
        rows = all_rows[first : first + size]
        while shelf < shelves_to_sweep(ticket, len(cores.axes)):
            soles = tags[leaves + shelf]
            for slot in range(len(rows)):
                known = found[first + slot]
                useful = ~equal(soles, known) if nearest else at_most(soles, known - 1) if known else 0
                batch.wanted[slot] = 0 if contested[first + slot] else cores.filled[leaves + shelf] & useful
            for lane in lanes_of(prune_shelf(cores, shelf, query, rows, batch)):
                leaf = shelf << 5 | lane
                for at in range(screen_leaf(cores, leaf, query, rows, batch)):
                    row = first + batch.slots[at]
                    hits = neighbours(cores, leaf, ~equal(tags[leaf], found[row]), query, batch, at)
                    if hits:
                        cluster = lowest(tags[leaf], hits)
                        several = found[row] != UNREACHED or hits & ~equal(tags[leaf], cluster) != 0
                        contested[row], found[row] = contested[row] or (nearest and several), min(found[row], cluster)
                        batch.wanted[batch.slots[at]] &= ~equal(soles, cluster)
            shelf += 1


@kernel
def _nearest_cores(
    ticket: Ints, all_rows: Ints, size: int, cores: Shelves, query: Screen, best: Ints, distances: Floats, batch: Batch
) -> None:
    points = cores.screen.points
    for item in claimed(ticket):
        first, shelf = item * size, 0
        rows = all_rows[first : first + size]
        while shelf < shelves_to_sweep(ticket, len(cores.axes)):
            for slot in range(len(rows)):
                batch.wanted[slot] = cores.filled[len(cores.blocks) + shelf]
                batch.reach[slot] = distances[first + slot] / query.limit if query.limit else 0.0
            for lane in lanes_of(prune_shelf(cores, shelf, query, rows, batch)):
                leaf = shelf << 5 | lane
                for at in range(screen_leaf(cores, leaf, query, rows, batch)):
                    row = first + batch.slots[at]
                    for hit in lanes_of(batch.possible[at]):
                        core = cores.members[leaf, hit]
                        distance = exact_distance(cores, leaf, hit, query, batch.rows[at])
                        tied = distance == distances[row]
                        if distance < distances[row] or (
                            tied and (best[row] < 0 or comes_before(points[core], points[best[row]]))
                        ):
                            best[row], distances[row] = core, distance
            shelf += 1
