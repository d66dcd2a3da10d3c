"""Lloyd's rounds. A leaf that lies well inside one centre's cell is passed over until the centres have moved enough."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints
from ..crew import Crew
from ..distance import EUCLIDEAN, box_distances, row_distances
from ..jit import inline, kernel
from ..lanes import ALL_LANES, LANES, assign, at_most, equal, lowest, total
from ..loops import claimed, lanes_of
from ..machine import first_lane, popcount, scratch
from ..tree import Tree, boxes_in, place_of
from .cuts import EXCESS, LOW

ROUNDS = 20
STRETCHES = 32  # sums are kept by fixed stretches of leaves, so that threads cannot change their rounding
ROUNDING = 1e-9


class Owners(NamedTuple):
    centres: Indices  # (leaves, LANES): each row's centre
    slack: Floats  # (leaves,): if positive, the leaf has one centre, and every other is this much farther

    def by_row(self, tree: Tree, rows: int, crew: Crew) -> Ints:
        assignment = np.empty(rows, np.int64)
        crew.run("Labelling", _scatter, len(tree.blocks), tree, self.centres, assignment)
        return assignment


class Round(NamedTuple):
    centres: Floats  # (blocks, columns, LANES); an empty lane is infinite
    drift: float  # how much nearer than its own any centre can have come to a row since the last round
    sums: Floats  # (stretches, centres, columns + 1): the rows' offsets from their centre, then their number
    changes: Ints  # (stretches,): not 0 if a row changed centre


def refine(tree: Tree, moments: Floats, centres: Floats, crew: Crew) -> tuple[Floats, Owners]:
    """Move the centres to the means of their nearest rows, dropping any left with none. `moments` are by leaf."""
    leaves, columns = tree.blocks.shape[:2]
    owners, drift = Owners(np.full((leaves, LANES), -1, np.int32), np.zeros(leaves)), 0.0
    stretches = min(STRETCHES, leaves // STRETCHES + 1)
    blocks = np.empty((-(-len(centres) // LANES), columns, LANES))
    for _ in range(ROUNDS):
        _pack(centres, blocks)
        step = Round(blocks, drift, np.zeros((stretches, len(centres), columns + 1)), np.zeros(stretches, np.int64))
        crew.run("Partitioning", _assign, stretches, tree, moments, owners, step)
        if not step.changes.any():
            break
        sums = step.sums.sum(axis=0)
        if not (kept := sums[:, -1] > 0).all():
            centres, sums = centres[kept], sums[kept]
            owners.centres[:] = (np.cumsum(kept) - 1)[owners.centres]
        before, centres = centres, centres + sums[:, :-1] / sums[:, -1:]
        drift = 2 * math.sqrt(np.square(centres - before).sum(axis=1).max()) * (1 + ROUNDING)
    return centres, owners


@kernel
def _pack(centres: Floats, blocks: Floats) -> None:
    for centre in range(len(blocks) * LANES):
        for axis in range(centres.shape[1]):
            blocks[centre >> 5, axis, centre & 31] = centres[centre, axis] if centre < len(centres) else np.inf


@kernel
def _assign(ticket: Ints, tree: Tree, moments: Floats, owners: Owners, step: Round) -> None:
    leaves, stretches, found = len(tree.blocks), len(step.changes), scratch(LANES, np.int32)
    for stretch in claimed(ticket):
        sums, changes = step.sums[stretch], 0
        for leaf in range(leaves * stretch // stretches, leaves * (stretch + 1) // stretches):
            filled, centres = tree.filled[leaf], owners.centres[leaf]
            owners.slack[leaf] -= step.drift
            if not owners.slack[leaf] > 0:
                owners.slack[leaf] = _nearest_centres(tree, leaf, step.centres, len(sums), found)
                for lane in range(LANES):
                    changes |= (centres[lane] != found[lane]) & filled >> lane
                    centres[lane] = found[lane]
            if owners.slack[leaf] > 0:
                _add_leaf(moments[leaf], popcount(filled), step.centres, centres[0], sums)
            else:
                _add_rows(tree.blocks[leaf], filled, step.centres, centres, sums)
        step.changes[stretch] = changes


@inline
def _nearest_centres(tree: Tree, leaf: int, centres: Floats, count: int, found: Indices) -> float:
    """Put each row's centre in `found` and return the leaf's slack."""
    gaps, apart, best = scratch(LANES, np.float64), scratch(LANES, np.float64), scratch(LANES, np.float64)
    parent, place = place_of(tree, leaf)
    lows, highs = boxes_in(tree, parent)
    reach, favourite, rival = np.inf, 0, np.inf
    for block in range(len(centres)):
        box_distances(EUCLIDEAN, centres[block], centres[block], highs, lows, place, gaps)
        farthest = lowest(gaps, ALL_LANES)
        if farthest < reach:
            reach, favourite = farthest, block << 5 | first_lane(equal(gaps, farthest))
    assign(best, ALL_LANES, np.inf)
    assign(found, ALL_LANES, favourite)
    for block in range(len(centres)):
        box_distances(EUCLIDEAN, centres[block], centres[block], lows, highs, place, gaps)
        used = (1 << min(max(count - (block << 5), 0), LANES)) - 1
        rival = min(rival, lowest(gaps, used & ~((favourite >> 5 == block) << (favourite & 31))))
        for candidate in lanes_of(used & at_most(gaps, reach)):
            row_distances(EUCLIDEAN, tree.blocks[leaf], centres[block], candidate, apart)
            for lane in range(LANES):
                found[lane] = block << 5 | candidate if apart[lane] < best[lane] else found[lane]
                best[lane] = apart[lane] if apart[lane] < best[lane] else best[lane]
    return math.sqrt(rival) * (1 - ROUNDING) - math.sqrt(reach)


@inline
def _add_leaf(moments: Floats, size: int, centres: Floats, centre: int, sums: Floats) -> None:
    for axis in range(len(moments)):
        offset = moments[axis, LOW] - centres[centre >> 5, axis, centre & 31]
        sums[centre, axis] += moments[axis, EXCESS] + size * offset
    sums[centre, len(moments)] += size


@inline
def _add_rows(block: Floats, rows: int, centres: Floats, owners: Indices, sums: Floats) -> None:
    offsets = scratch(LANES, np.float64)
    while rows:
        centre = owners[first_lane(rows)]
        owned = rows & equal(owners, centre)
        for axis in range(len(block)):
            position = centres[centre >> 5, axis, centre & 31]
            for lane in range(LANES):
                offsets[lane] = block[axis, lane] - position
            sums[centre, axis] += total(offsets, owned)
        sums[centre, len(block)] += popcount(owned)
        rows ^= owned


@kernel
def _scatter(ticket: Ints, tree: Tree, by_lane: Indices, by_row: Ints) -> None:
    for leaf in claimed(ticket):
        for lane in range(popcount(tree.filled[leaf])):
            by_row[tree.members[leaf, lane]] = by_lane[leaf, lane]
