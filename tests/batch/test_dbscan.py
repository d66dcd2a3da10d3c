import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from numpy.random import default_rng as R
from numpy.testing import assert_array_equal
from oracle import brute_force_dbscan
from samples import col, table
from scipy import sparse
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_info

from ebbscan import DBSCAN


def labels(X, eps, min_samples, **options):
    return DBSCAN(eps, min_samples=min_samples, **options).fit_predict(X).tolist()


@pytest.mark.parametrize("padding", [0, 15, 40])
def test_large_offset(padding):
    X = np.pad(1.7e9 + col([0, 1, 2, 10, 11, 12, 30]), [(0, 0), (0, padding)])
    assert labels(X, 1.5, 2) == [0, 0, 0, 1, 1, 1, -1]


def test_equal_rows_are_at_distance_zero():
    assert labels(np.repeat(R(0).normal(size=(50, 64)) * 100, 2, 0), 1e-9, 2) == np.repeat(range(50), 2).tolist()


@pytest.mark.parametrize("padding", [0, 40])
@pytest.mark.parametrize("far", [1e10, 3.4e38, -1e200, 1.7e308])
def test_one_far_point(far, padding):
    X = np.array([[0, 0], [0, 0.5], [5, 5], [5, 5.5], [-far, -far]])
    assert labels(np.pad(X, [(0, 0), (0, padding)]), 1, 2) == [0, 0, 1, 1, -1]


@pytest.mark.parametrize(
    ("seed", "columns", "eps", "expected"), [(5, 3, 0.16, (8, 107, 57)), (0, 5, 0.35, (3, 101, 50))]
)
def test_no_neighbour_is_missed_in_three_dimensions_and_up(seed, columns, eps, expected):
    model = DBSCAN(eps, min_samples=4).fit(R(seed).random((200, columns)))
    assert (model.labels_.max() + 1, len(model.core_sample_indices_), (model.labels_ < 0).sum()) == expected


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (np.ones((8000, 2)), {"eps": 0.5}),
        (R(0).random((6000, 2)), {"eps": 1}),
        (np.ones((8000, 30)), {"eps": 0.5}),
        (R(0).random((3000, 2)), {"eps": 2, "metric": "canberra"}),
    ],
)
def test_crowded_neighbourhoods_take_little_memory(X, options):
    DBSCAN(**options).fit(X[:100])
    tracemalloc.start()  # it sees everything, since kernels allocate nothing
    found = DBSCAN(**options).fit_predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not found.any()
    assert peak < 50e6


def test_a_border_row_joins_one_side_only():
    X = np.c_[[0, 0.1, 0.2, 0.3, 1.25, 2.2, 2.3, 2.4, 2.5], np.zeros(9)]
    assert labels(X, 1, 4) == [0, 0, 0, 0, 0, 1, 1, 1, 1]
    assert labels(col([0, 0.9, 1.5, 1.6]), 1, 4) == [0, 0, 0, 0]


@pytest.mark.parametrize("options", [{}, {"metric": "minkowski", "p": 3}])
def test_border_rule(options):
    X = col([0, 0.1, 0.2, 0.3, 1.28, 2.2, 2.3, 2.4, 2.5])
    assert [labels(X, 1, 4, border=border, **options)[4] for border in ("first", "nearest")] == [0, 1]


def test_an_untuned_metric_leaves_the_threads_of_blas_and_openmp_as_they_were():
    before = threadpool_info()
    DBSCAN(metric="minkowski", p=3, n_jobs=4).fit(R(0).normal(size=(3000, 20)))
    assert all(pool in threadpool_info() for pool in before)


def test_min_samples_of_one_leaves_no_noise():
    assert labels(np.array([[0, 0], [5, 0], [5.5, 0], [9, 0]]), 1, 1) == [0, 1, 1, 2]


def test_sparse_distances():
    D = sparse.csr_array(([0, 0, 0.5, 0.5, 3, 3], ([1, 2, 3, 4, 2, 3], [2, 1, 4, 3, 3, 2])), shape=(5, 5))
    before = pickle.dumps((D.data, D.indices, D.indptr))
    assert labels(D, 1, 2, metric="precomputed") == [-1, 0, 0, 1, 1]
    assert pickle.dumps((D.data, D.indices, D.indptr)) == before


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        ([[np.nan, 0], [0, 0], [0, 0.5], [5, 5], [5, 5.5]], {}, "Row 0 has NaN in column 0"),
        ([[0, 0], [np.nan, 0]], {}, "Row 1 has NaN in column 0"),
        ([[0, -np.inf]], {}, "Row 0 has infinity in column 1"),
        ([[0, np.nan]], {"metric": "canberra"}, "NaN"),
        (np.empty((0, 3)), {}, "0 sample"),
        ([[0, 0]], {"eps": 0}, "eps"),
        ([[0, 0]], {"eps": -1}, "eps"),
        ([[0, 0]], {"eps": np.nan}, "eps"),
        ([[0, 0]], {"eps": "0.5"}, "eps"),
        ([[0, 0]], {"min_samples": 2.5}, "min_samples"),
        ([[0, 0]], {"metric": "flat"}, "flat"),
        ([[0, 0]], {"border": "last"}, "border"),
        ([[0, 0]], {"n_jobs": 0}, "n_jobs"),
        ([[139.7, 35.7]], {"metric": "geo"}, "latitude 139.7"),
        ([[35.7, 139.7]], {"metric": "haversine"}, "radians"),
        ([[1, 2, 3]], {"metric": "geo"}, "two columns"),
        ([[0, 1]], {"metric": "precomputed"}, "square"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_model_as_it_was(X, options, cause):
    model = DBSCAN(1, min_samples=2).fit(col([0, 1, 5]))
    parameters = model.get_params()
    with pytest.raises(ValueError, match=cause):
        model.set_params(**options).fit(X)
    assert model.set_params(**parameters).predict(col([0.5, 5])).tolist() == [0, -1]


def test_degrees_and_metres():
    X = [
        [60, 10],
        [60, 10.0015],
        [0, 10],
        [0, 10.0015],
        [-17, 179.9998],
        [-17, -179.9998],
        [89.9998, 0],
        [89.9998, 180],
    ]
    assert labels(X, 100, 2, metric="geo") == [0, 0, -1, -1, 1, 1, 2, 2]


def test_cosine_ignores_length():
    X = np.repeat(R(0).normal(size=(50, 384)).astype("f4"), 2, 0)
    X[1::2] *= 4
    before = X.copy()
    assert labels(X, 1e-9, 2, metric="cosine") == np.repeat(range(50), 2).tolist()
    assert_array_equal(X, before)


@pytest.mark.parametrize("options", [{}, {"metric": "minkowski", "p": 3}])
def test_predict_changes_nothing(options):
    X = col([0, 0.5, 1, 1.9])
    model = DBSCAN(1, min_samples=3, **options).fit(X)
    assert model.predict(X).tolist() == [0, 0, 0, 0]
    X[:] = 50  # the model has its own copy
    for copy in model, pickle.loads(pickle.dumps(model)):
        assert copy.predict(col([0.2, 2.5, 50])).tolist() == [0, -1, -1]
        assert copy.labels_.tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    "options",
    [
        {"eps": 0.3},
        {"eps": 0.4, "metric": "l1"},
        {"eps": 0.3, "metric": "chebyshev"},
        {"eps": 0.3, "metric": "minkowski", "p": 3},
        {"eps": 0.3, "metric": "minkowski", "metric_params": {"w": np.array([1, 2, 0.5])}, "p": 2},
        {"eps": 0.002, "metric": "correlation"},
    ],
)
def test_attributes_equal_those_of_scikit_learn(options):
    X = table("blobs", 3000, 3, R(1))
    ours, theirs = DBSCAN(**options).fit(X), sklearn.cluster.DBSCAN(**options).fit(X)
    assert theirs.labels_.max() > 0
    for name in "labels_", "core_sample_indices_", "components_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    assert_array_equal(ours.predict(X), theirs.labels_)


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, np.float32])
def test_the_cores_of_a_large_table_are_listed_and_copied(convert):
    X = convert(R(0).random((300_000, 2)))
    model, reach = DBSCAN(0.002, min_samples=4).fit(X), cKDTree(X).query(X, [4], workers=-1)[0][:, 0]
    assert_array_equal(model.core_sample_indices_, np.flatnonzero(reach <= 0.002), strict=True)
    assert_array_equal(model.components_, X[reach <= 0.002], strict=True)
    assert_array_equal(model.predict(X), model.labels_, strict=True)


def test_precomputed_distances_fit_and_predict():
    X, new_rows = np.split(table("blobs", 400, 2, R(2)), [300])
    model, expected = DBSCAN(0.4, metric="precomputed").fit(cdist(X, X)), DBSCAN(0.4).fit(X)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(cdist(new_rows, X)), expected.predict(new_rows))


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_very_sparse_matrix_stays_sparse_and_exact(offset):
    X = table("lattice", 300, 2, R(3)) + offset
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((300, 10**7))], format="csr")
    assert_array_equal(labels(wide, 1, 8), brute_force_dbscan(X, 1, 8, border="first")[0])


@pytest.mark.parametrize("convert", [sparse.csr_array, lambda graph: np.where(graph.toarray() > 0, graph.toarray(), 9)])
def test_distances_that_are_not_symmetric_are_followed_as_in_scikit_learn(convert):
    D = convert(kneighbors_graph(R(0).random((400, 2)), 3, mode="distance"))
    if not sparse.issparse(D):
        np.fill_diagonal(D, 0)
    expected = sklearn.cluster.DBSCAN(0.05, min_samples=3, metric="precomputed").fit_predict(D)
    assert_array_equal(labels(D, 0.05, 3, metric="precomputed"), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["mahalanobis", "jaccard"])
def test_metrics_that_depend_on_the_table_or_its_type(metric):
    X = R(0).random((900, 12)) < 0.5 if metric == "jaccard" else R(0).random((900, 2)) * [1, 50]
    expected = sklearn.cluster.DBSCAN(0.13, min_samples=4, metric=metric, algorithm="brute").fit_predict(X)
    assert_array_equal(labels(X, 0.13, 4, metric=metric), expected)


@pytest.mark.parametrize("options", [{"metric": "mahalanobis"}, {"metric": "minkowski", "p": 3}])
def test_threads_do_not_change_the_labels_of_an_untuned_metric(options):
    X = R(0).normal(size=(6000, 4))
    expected = sklearn.cluster.DBSCAN(0.5, algorithm="ball_tree", **with_covariance(options, X)).fit_predict(X)
    assert_array_equal(labels(X, 0.5, 5, n_jobs=4, **options), expected)


def with_covariance(options, X):
    return options | {"metric_params": {"V": np.cov(X.T)}} if options["metric"] == "mahalanobis" else options


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: pd.DataFrame(X, columns=["a", "b"]),
        lambda X: pl.DataFrame(X, schema=["a", "b"]),
        np.asfortranarray,
        lambda X: X.astype("f4"),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.uint8),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
    ],
)
def test_any_container_gives_the_same_labels(convert):
    X = table("lattice", 300, 2, R(4))
    model = DBSCAN(1, min_samples=8).fit(convert(X))
    assert_array_equal(model.labels_, brute_force_dbscan(X, 1, 8, border="first")[0])
    assert_array_equal(model.predict(convert(X)), model.labels_)
