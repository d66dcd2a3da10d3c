import numpy as np
import paper_oracles
import pytest
from samples import table

from ebbscan.engine.kmeans.split import split_kmeans


@pytest.mark.parametrize("kind", ["uniform", "blobs", "piles", "offset"])
@pytest.mark.parametrize(("rows", "columns", "k"), [(1, 2, 3), (20, 1, 30), (3000, 2, 40), (900, 3, 1), (300, 25, 9)])
def test_follows_the_steps(kind, rows, columns, k):
    points = table(kind, rows, columns, np.random.default_rng(rows))
    (centres, owners), expected = split_kmeans(points, k), paper_oracles.split_kmeans(points, k)
    np.testing.assert_array_equal(owners, expected[1])
    np.testing.assert_allclose(centres, expected[0], atol=1e-9)


def test_identical_rows_are_one_group():
    centres, owners = split_kmeans(np.full((500, 2), 0.1), 5)
    assert centres.tolist() == [[0.1, 0.1]]
    assert not owners.any()


def test_threads_change_no_bit():
    points = table("blobs", 40_000, 2, np.random.default_rng(0))
    np.testing.assert_equal(split_kmeans(points, 20, threads=1), split_kmeans(points, 20, threads=3))
