import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import distances
from samples import KINDS, table_for

from ebbscan.engine.metrics import METRICS
from ebbscan.engine.neighbours import kth_distances, nearest
from ebbscan.engine.radius import knee


@pytest.mark.parametrize("metric", METRICS)
@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(KINDS),
    rows=st.sampled_from([200, 1, 40, 1200]),
    columns=st.sampled_from([2, 1, 5, 24, 49]),
    k=st.sampled_from([5, 1, 32, 70]),
    own=st.booleans(),
)
def test_neighbours_equal_a_full_sort(metric, seed, kind, rows, columns, k, own):
    both, k = table_for(metric, kind, rows + 60, columns, np.random.default_rng(seed)), min(k, rows)
    X, queries = both[60:], None if own else both[:60]
    apart = distances(X if own else queries, X, metric)
    ranked = np.argsort(apart, axis=1, kind="stable")[:, :k]
    expected = np.take_along_axis(apart, ranked, axis=1) ** (0.5 if metric == "euclidean" else 1)
    found = nearest(X, k, metric, queries)
    if own:
        assert_array_equal(kth_distances(X, k, metric), found.distances[:, -1])
    if metric in ("cosine", "haversine", "geo"):
        assert_allclose(found.distances, expected, rtol=1e-7, atol=1e-8)
        assert_allclose(np.take_along_axis(apart, found.rows, axis=1), expected, rtol=1e-7, atol=1e-8)
    else:
        assert_array_equal(found.distances, expected)
        assert_array_equal(found.rows[expected[:, -1] > 0], ranked[expected[:, -1] > 0])


def test_kth_distance_counts_the_row_itself():
    assert kth_distances(np.array([[0.0], [1], [4]]), 2).tolist() == [1, 1, 3]


@pytest.mark.parametrize(("values", "expected"), [([0, 1, 1.1, 1.2, 9], 1.2), ([2, 2], 2), ([0, 0], 1), ([3], 3)])
def test_knee(values, expected):
    assert knee(np.array(values, float)) == pytest.approx(expected, rel=1e-11)
