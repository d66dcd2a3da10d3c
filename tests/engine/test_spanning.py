"""The spanning tree and its parts, against full matrices of distances."""

import numpy as np
import pytest
from oracle import distances
from samples import table
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from ebbscan.engine.adaptive.graph import neighbour_graph
from ebbscan.engine.adaptive.islands import shortest_links
from ebbscan.engine.adaptive.sites import find_sites
from ebbscan.engine.adaptive.spanning import Costs, spanning_tree
from ebbscan.engine.crew import SMALL_JOB, Crew
from ebbscan.engine.space import Space

SHAPES = [("euclidean", 1), ("euclidean", 3), ("euclidean", 30), ("manhattan", 2), ("chebyshev", 25)]


@pytest.fixture
def crew():
    with Crew(SMALL_JOB, threads=3) as threads:
        yield threads


def sites_and_lengths(rows, metric, crew):
    points = find_sites(rows, Space(metric), None, crew).points
    lengths = distances(points, points, metric)
    return points, np.sqrt(lengths) if metric == "euclidean" else lengths


def tree_weights(matrix):
    return np.sort(minimum_spanning_tree(np.where(np.isfinite(matrix), matrix, 0)).data)


@pytest.mark.parametrize("kind", ["lattice", "piles", "offset"])
def test_sites_are_the_distinct_rows(kind, crew):
    rows = table(kind, 400, 2, np.random.default_rng(0))
    sites = find_sites(rows, Space("euclidean"), None, crew)
    np.testing.assert_array_equal(np.ldexp(sites.points, sites.exponent)[sites.of_row], rows)
    assert sorted(sites.copies) == sorted(np.unique(rows, axis=0, return_counts=True)[1])


@pytest.mark.parametrize(("metric", "columns"), SHAPES)
@pytest.mark.parametrize("kind", ["uniform", "lattice", "blobs"])
def test_links_are_the_minimum_spanning_tree_of_the_islands(kind, metric, columns, crew):
    rng = np.random.default_rng(columns)
    points, lengths = sites_and_lengths(table(kind, 500, columns, rng), metric, crew)
    seeds = rng.choice(len(points), min(23, len(points)), replace=False)
    islands = lengths[:, seeds].argmin(axis=1).astype(np.int32)
    apart = np.full((len(seeds), len(seeds)), np.inf)
    np.minimum.at(apart, (islands[:, None], islands), lengths)
    rounds = shortest_links(points, Space(metric).radius.norm, islands, crew)
    tails, heads, found = map(np.concatenate, zip(*rounds, strict=True))
    np.testing.assert_allclose(np.sort(found), tree_weights(apart), rtol=1e-6)
    np.testing.assert_allclose(found, lengths[tails, heads], rtol=1e-6)


@pytest.mark.parametrize(("metric", "columns"), SHAPES)
@pytest.mark.parametrize("kind", ["lattice", "blobs"])
@pytest.mark.parametrize("is_stretched", [False, True])
def test_tree_is_the_cheapest_on_the_graph(kind, metric, columns, is_stretched, crew):
    points, lengths = sites_and_lengths(table(kind, 400, columns, np.random.default_rng(1)), metric, crew)
    norm, k = Space(metric).radius.norm, 7
    graph = neighbour_graph(points, norm, crew)
    np.testing.assert_allclose(graph.lengths[:, :k], np.sort(lengths, axis=1)[:, 1 : k + 1], rtol=1e-6)
    floors, radii = graph.lengths[:, 4].copy(), graph.lengths[:, 2].copy()
    tree, prices = spanning_tree(points, norm, graph, k, Costs(floors, radii if is_stretched else radii[:0]), crew)

    floor = np.maximum.outer(floors, floors)
    costs = np.maximum(floor, floor * lengths / np.minimum.outer(radii, radii) if is_stretched else lengths)
    is_edge, is_in_tree = np.zeros((2, *costs.shape), bool)
    is_edge[np.arange(len(points))[:, None], graph.near[:, :k]] = is_in_tree[tree.tails, tree.heads] = True
    islands = connected_components(is_edge, directed=False)[1]
    assert (len(prices), connected_components(is_in_tree, directed=False)[0]) == (len(points) - 1, 1)
    np.testing.assert_allclose(prices, costs[tree.tails, tree.heads], rtol=1e-5)
    within = prices[islands[tree.tails] == islands[tree.heads]]
    np.testing.assert_allclose(within, tree_weights(np.where(is_edge, costs, np.inf)), rtol=1e-5)
