"""What weighs the splits of the density tree, against plain NumPy."""

import numpy as np
import pytest

from ebbscan.engine.adaptive.axes import straightness
from ebbscan.engine.adaptive.contact import STEADYING, Splits, cleanness
from ebbscan.engine.adaptive.density import measure_density
from ebbscan.engine.adaptive.graph import neighbour_graph
from ebbscan.engine.arrays import frozen
from ebbscan.engine.crew import Crew
from ebbscan.engine.distance import EUCLIDEAN
from ebbscan.engine.grouping import rows_by_label


@pytest.mark.parametrize("threads", [1, 3])
def test_cleanness_counts_what_lies_between_the_sides_joined_so_far(threads):
    rng, count = np.random.default_rng(0), 30
    points = frozen(rng.random((2_000, 2)))
    pieces = np.square(points[:, None] - points[:count]).sum(axis=2).argmin(axis=1).astype(np.int32)
    tails = rng.permutation(np.arange(1, count, dtype=np.int32))
    splits = Splits(tails, rng.integers(tails).astype(np.int32), np.ones(count - 1))
    with Crew(10**6, threads) as crew:
        graph = neighbour_graph(points, EUCLIDEAN, crew)
        density = measure_density(graph, np.ones(len(points)), 2, crew)
        found = cleanness(pieces, splits, graph, density, crew)
    is_foreign = pieces[graph.near] != pieces[:, None]
    is_first = is_foreign & (is_foreign.cumsum(axis=1) == 1)
    is_close = graph.lengths < np.minimum(density.radii[graph.near], density.radii[:, None])
    sides, expected = np.arange(count), []
    for tail, head in zip(splits.tails, splits.heads, strict=True):
        one, other = sides[pieces] == sides[tail], sides[pieces] == sides[head]
        crosses = (one[:, None] & other[graph.near]) | (other[:, None] & one[graph.near])
        facing, close = (crosses & is_first).sum(), (crosses & is_close).sum()
        expected.append(np.cbrt(facing + STEADYING) / np.sqrt(close + STEADYING))
        sides[sides == sides[tail]] = sides[head]
    np.testing.assert_allclose(found, expected)


def test_straightness_is_the_share_of_the_largest_eigenvalue_and_zero_without_an_axis():
    labels = np.r_[np.arange(600) % 3, 3]
    stretches = np.array([[2, 1, 1], [1, 5, 2], [0, 0, 1], [1, 1, 1]])
    points = frozen(np.random.default_rng(1).normal(size=(601, 3)) * stretches[labels] + 50)
    with Crew(0) as crew:
        shares = straightness(points, *rows_by_label(labels, 5), crew)
    variances = np.array([np.linalg.eigvalsh(np.cov(points[labels == group].T)) for group in range(3)])
    np.testing.assert_allclose(shares, [*variances[:, -1] / variances.sum(axis=1), 0, 0], atol=1e-3)
