import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from oracle import assert_same_partition, brute_force_dbscan, brute_force_predict
from samples import KINDS, table, table_for, telling_eps
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ebbscan.engine.arrays import frozen
from ebbscan.engine.choice import suits_tree
from ebbscan.engine.dbscan import Predictor, cluster
from ebbscan.engine.distance import EUCLIDEAN
from ebbscan.engine.metrics import BORDERS, METRICS
from ebbscan.engine.neighbours import nearest
from ebbscan.engine.wide.screen import centre_of
from ebbscan.engine.wide.sieve import STEPS_PER_DEVIATION


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=70)
@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(KINDS),
    rows=st.sampled_from([150, 1, 2, 33, 400, 1100]),
    columns=st.sampled_from([2, 1, 3, 7, 21, 50]),
    min_samples=st.sampled_from([4, 1, 2, 12, 70]),
    border=st.sampled_from(BORDERS),
)
def test_labels_and_predictions_equal_brute_force(metric, seed, kind, rows, columns, min_samples, border):
    rng = np.random.default_rng(seed)
    both = table_for(metric, kind, min(rows, 8000 // columns) + 50, columns, rng)
    X, new_rows = both[50:], both[:50]
    eps = telling_eps(X, min_samples, metric, rng)
    labels, is_core = cluster(X, eps, min_samples, metric, border=border)
    expected, expected_core = brute_force_dbscan(X, eps, min_samples, metric, border=border)
    assert_array_equal(is_core, expected_core)
    assert_array_equal(labels, expected)
    model = X[is_core], labels[is_core], eps, metric, border
    assert_array_equal(Predictor(*model).predict(new_rows), brute_force_predict(new_rows, *model))


@pytest.mark.parametrize("columns", [2, 30, 61])
@given(seed=st.integers(0, 2**32), kind=st.sampled_from(KINDS), least=st.sampled_from([0, -5]))
def test_weights_add_up_as_decimals_do(columns, seed, kind, least):
    rng = np.random.default_rng(seed)
    X, weights = table(kind, 120, columns, rng), rng.integers(least, 15, 120) / 10
    eps = telling_eps(X, 6, "euclidean", rng)
    for found, expected in zip(
        cluster(X, eps, 4, weights=weights), brute_force_dbscan(X, eps, 4, weights=weights), strict=True
    ):
        assert_array_equal(found, expected)


@pytest.mark.parametrize(("columns", "padding", "eps"), [(2, 0, 1.2), (3, 0, 0.9), (5, 0, 0.85), (5, 25, 0.85)])
def test_threads_agree_with_a_kd_tree_near_percolation(columns, padding, eps):
    rows = 20_000 if padding else 120_000
    X = np.random.default_rng(columns).uniform(0, rows ** (1 / columns), (rows, columns))
    graph = cKDTree(X).sparse_distance_matrix(cKDTree(X), eps, output_type="ndarray")
    is_core = np.bincount(graph["i"]) >= 3
    cores = cKDTree(X[is_core])
    expected = connected_components(cores.sparse_distance_matrix(cores, eps))[1]
    apart, closest = cores.query(X)
    expected = np.where(apart <= eps, expected[closest], -1)
    for threads in 1, 2, 7:
        assert_array_equal(cluster(np.pad(X, [(0, 0), (0, padding)]), eps, 3, threads=threads).labels, expected)


@pytest.mark.parametrize("columns", [2, 30])
def test_nearest_borders_do_not_depend_on_row_order(columns):
    rng = np.random.default_rng(0)
    X = np.pad(rng.integers(0, 40, (2000, 2)).astype(float), [(0, 0), (0, columns - 2)])
    shuffle = rng.permutation(len(X))
    assert_same_partition(cluster(X[shuffle], 1.0, 8).labels, cluster(X, 1.0, 8).labels[shuffle])


@pytest.mark.parametrize("columns", [1, 30])
@pytest.mark.parametrize("unit", [2.0**-1000, 2.0**-600, 2.0**600, 2.0**1000])
def test_radii_whose_squares_leave_the_floats(columns, unit):
    X = np.pad(np.array([[0.0], [1], [2], [5], [6], [9]]), [(0, 0), (0, columns - 1)])
    assert cluster(X * unit, unit, 2).labels.tolist() == [0, 0, 0, 1, 1, -1]


def test_rows_spread_over_every_scale():
    X = np.repeat(2.0 ** np.arange(-1000, 1024, 3), 40)[:, None] * [1, -1]
    labels = cluster(X, 2.0**-500, 40, "chebyshev").labels
    assert_array_equal(labels, np.repeat(brute_force_dbscan(X[::40], 2.0**-500, 1, "chebyshev")[0], 40))


@pytest.mark.parametrize(("eps", "expected"), [(0.5, [-1, -1, 0, 0, -1]), (1.0, [0, 0, 0, 0, 0])])
def test_zero_rows_are_at_cosine_distance_one_from_all(eps, expected):
    assert cluster(np.array([[0.0, 0], [0, 0], [1, 1], [2, 2], [-1, -1]]), eps, 2, "cosine").labels.tolist() == expected


def test_a_radius_past_the_antipode_joins_the_globe():
    assert cluster(np.array([[90.0, 0], [-90, 0]]), 3e7, 2, "geo").labels.tolist() == [0, 0]


@pytest.mark.parametrize("columns", [48, 131])
def test_a_pair_is_found_though_rounding_to_bytes_parts_it_in_every_column(columns):
    """Each pair straddles the middle between two byte values throughout, and no other row is near."""
    rng = np.random.default_rng(columns)
    X = rng.normal(size=(6300, columns))
    X[1::101] *= 50  # these are clipped
    centre = centre_of(X)  # it comes from every 101st row, and those stay as they are
    step = np.sqrt(centre.spread / columns) / STEPS_PER_DEVIATION
    lows = np.setdiff1d(np.arange(3000), np.arange(0, 3000, 101))
    highs = np.setdiff1d(np.arange(3000, 6300), np.arange(0, 6300, 101))[: len(lows)]
    middles = centre.point + (np.floor(X[lows] / step) + 0.5) * step
    X[lows], X[highs] = middles - step / 100, middles + step / 100
    is_core = cluster(X, step / 49 * np.sqrt(columns), 2).is_core
    assert_array_equal(np.flatnonzero(is_core), np.r_[lows, highs])


@pytest.mark.parametrize(("columns", "quantities", "eps", "is_tree"), [(30, 2, 0.03, True), (16, 16, 2.4, False)])
def test_the_path_follows_how_well_boxes_prune_and_not_the_width(columns, quantities, eps, is_tree):
    rng = np.random.default_rng(columns)
    X = frozen(rng.normal(size=(20_000, quantities)) @ np.linalg.qr(rng.normal(size=(columns, quantities)))[0].T)
    assert suits_tree(X, EUCLIDEAN, eps**2) == suits_tree(X, EUCLIDEAN) == is_tree
    expected = sklearn.cluster.DBSCAN(eps, algorithm="brute").fit_predict(X)
    assert expected.max() > 0
    assert_array_equal(cluster(X, eps, 5, border="first").labels, expected)
    assert_array_equal(nearest(X, 4).rows[:200], cdist(X[:200], X).argsort(axis=1)[:, :4])
