"""Finds the radius at which DBSCAN comes closest to given labels, in one pass up a spanning tree."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints, Singles, frozen
from ..crew import Crew
from ..jit import inline, kernel
from ..loops import claimed
from ..machine import int64, scratch
from ..sets import find, unite
from .graph import NEIGHBOURS, Edges, Graph, neighbour_graph
from .spanning import Costs, spanning_tree

RADII = 96
JURY = 20_000  # sites on which the agreement is measured
JURY_ROOM = JURY + 1
PLATEAU = 0.06
SPARE_CLUSTERS = 20
LONGEST_STRETCH = math.log(4)  # or one far row would drag the radius after it
CLEAR_OF_TIES = 1 + 2.0**-20  # lengths are float32, and on a grid many pairs lie at exactly the same one


class Problem(NamedTuple):
    points: Floats
    copies: Floats
    graph: Graph
    target: Indices
    min_samples: float


class _Jury(NamedTuple):
    """Sites in the order of their target labels."""

    sites: Ints
    weights: Floats
    target: Indices


def best_radius(problem: Problem, norm: int, crew: Crew) -> float:
    """The middle one of the radii with about the highest agreement, which lasts longest if the rows drift."""
    cores = _core_distances(problem, crew)
    if np.isinf(cores).any():
        problem = _thinned(problem, norm, crew)
        cores = _core_distances(problem, crew)
    graph = problem.graph
    if len(cores) < 2:
        return 1.0
    tree, joins = spanning_tree(problem.points, norm, graph, graph.near.shape[1], Costs(cores, cores[:0]), crew)
    radii = _candidates(cores, graph.lengths[:, 0], joins)
    scores, parents = np.empty(len(radii)), np.arange(len(cores), dtype=np.int32)
    _score(tree, joins, graph, cores, _jury(problem), radii, parents, np.zeros((2, len(cores) + 1)), scores)
    best = _with_fewest_specks(radii[scores >= scores.max() - PLATEAU], cores, joins)
    return float(best[(len(best) - 1) // 2])


def _with_fewest_specks(radii: Floats, cores: Singles, joins: Floats) -> Floats:
    """The agreement hardly sees tiny clusters, of which a large table's tails make thousands."""
    clusters = np.sort(cores).searchsorted(radii, "right") - joins.searchsorted(radii, "right")
    return radii[clusters <= clusters.min() + SPARE_CLUSTERS]


def _candidates(cores: Singles, steps: Singles, joins: Floats) -> Floats:
    """Radii in even ratios up to the last join, skipping the long stretches in which nothing joins."""
    # Below this nearly everything is noise.
    lowest = float(np.partition(np.maximum(cores, steps), len(cores) // 10)[len(cores) // 10])
    marks = np.log(np.append(lowest, joins[joins > lowest]) / lowest)
    ends = np.flatnonzero(np.diff(marks) > LONGEST_STRETCH)
    skipped = np.append(0, np.cumsum(marks[ends + 1] - marks[ends] - LONGEST_STRETCH))
    places = np.linspace(0, marks[-1] - skipped[-1], RADII)
    passed = np.searchsorted(marks[ends + 1] - skipped[1:], places * CLEAR_OF_TIES)
    radii = lowest * np.exp(places + skipped[passed]) * CLEAR_OF_TIES
    # Rows with enough copies are clusters on their own, which only a radius below every step keeps apart.
    return np.append(float(steps.min()) / 2, radii) if cores.min() == 0 else radii


def _core_distances(problem: Problem, crew: Crew) -> Singles:
    cores = np.empty(len(problem.copies), np.float32)
    crew.run("Choosing eps", _reach_weight, len(cores), problem.graph, problem.copies, problem.min_samples, cores)
    return cores


def _evenly(copies: Floats, step: float) -> tuple[Ints, Floats]:
    """Take one row in every `step` along the spatial order. Return the sites hit, and how often each was."""
    hits = np.diff(np.floor(np.cumsum(copies) / step + 0.5), prepend=0)
    return np.flatnonzero(hits), hits[hits > 0]


def _thinned(problem: Problem, norm: int, crew: Crew) -> Problem:
    """A sample in which a site's neighbours weigh as much as `min_samples` rows do in the whole."""
    sites, copies = _evenly(problem.copies, problem.min_samples / NEIGHBOURS)
    points = frozen(problem.points[sites])
    return Problem(points, copies, neighbour_graph(points, norm, crew), problem.target[sites], float(NEIGHBOURS))


def _jury(problem: Problem) -> _Jury:
    sites, weights = np.arange(len(problem.copies)), problem.copies
    if len(sites) > JURY:
        sites, weights = _evenly(weights, weights.sum() / JURY)
    order = np.argsort(problem.target[sites], kind="stable")
    return _Jury(sites[order], weights[order] / weights.sum(), problem.target[sites[order]])


@kernel
def _reach_weight(ticket: Ints, graph: Graph, copies: Floats, min_samples: float, cores: Singles) -> None:
    for site in claimed(ticket):
        weight, rank = copies[site], 0
        while weight < min_samples and rank < graph.near.shape[1]:
            weight, rank = weight + copies[graph.near[site, rank]], rank + 1
        cores[site] = np.inf if weight < min_samples else graph.lengths[site, rank - 1] if rank else 0.0


@kernel
def _score(
    tree: Edges,
    joins: Floats,
    graph: Graph,
    cores: Singles,
    jury: _Jury,
    radii: Floats,
    parents: Indices,
    tallies: Floats,
    scores: Floats,
) -> None:
    joined, labels = 0, scratch(JURY_ROOM, np.int32)
    for step in range(len(radii)):
        while joined < len(joins) and joins[joined] <= radii[step]:
            unite(parents, int64(tree.tails[joined]), int64(tree.heads[joined]))
            joined += 1
        for at in range(len(jury.sites)):
            anchor = _nearest_core(graph, cores, jury.sites[at], radii[step])
            labels[at] = find(parents, anchor) + 1 if anchor >= 0 else 0
        scores[step] = _adjusted_rand(jury, labels, tallies[0], tallies[1])


@inline
def _nearest_core(graph: Graph, cores: Singles, site: int, radius: float) -> int:
    if cores[site] <= radius:
        return site
    for rank in range(graph.near.shape[1]):
        if graph.lengths[site, rank] > radius:
            break
        if cores[graph.near[site, rank]] <= radius:
            return int64(graph.near[site, rank])
    return -1


@inline
def _adjusted_rand(jury: _Jury, labels: Indices, overall: Floats, within: Floats) -> float:
    """Pairs are drawn with replacement, so only the weights' proportions matter. The tallies start and end at 0."""
    both, ours, theirs, start = 0.0, 0.0, 0.0, 0
    while start < len(jury.sites):
        stop, share = start, 0.0
        while stop < len(jury.sites) and jury.target[stop] == jury.target[start]:
            label, weight = labels[stop], jury.weights[stop]
            both += weight * (2 * within[label] + weight)
            ours += weight * (2 * overall[label] + weight)
            within[label] += weight
            overall[label] += weight
            stop, share = stop + 1, share + weight
        for at in range(start, stop):
            within[labels[at]] = 0.0
        start, theirs = stop, theirs + share * share
    for at in range(len(jury.sites)):
        overall[labels[at]] = 0.0
    room = (ours + theirs) / 2 - ours * theirs
    # Against a single cluster the index is 0 until the last row has joined, so count the pairs that are together.
    return (both - ours * theirs) / room if theirs < 1 - 1e-9 else both
