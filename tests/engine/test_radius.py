"""The radius that eps="auto" stands for."""

import numpy as np
import pytest
from oracle import brute_force_dbscan
from samples import KINDS, table, table_for
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from ebbscan import DBSCAN
from ebbscan.engine.adaptive.cluster import cluster_adaptively
from ebbscan.engine.metrics import METRICS
from ebbscan.engine.radius import suggest_eps


def two_blobs(rows):
    return np.random.default_rng(0).normal(size=(rows, 2)) + 20 * (np.arange(rows) >= rows // 2)[:, None]


@pytest.mark.parametrize("scale", [2.0**-10, 2.0**10, 2.0**-600, 2.0**600])
def test_radius_follows_the_unit(scale):
    plain, scaled = DBSCAN("auto").fit(two_blobs(200)), DBSCAN("auto").fit(two_blobs(200) * scale)
    assert scaled.eps_ == plain.eps_ * scale
    np.testing.assert_array_equal(scaled.labels_, plain.labels_)
    assert (plain.labels_[:100] == 0).sum() >= 85
    assert (plain.labels_[100:] == 1).sum() >= 85


@pytest.mark.parametrize("metric", METRICS)
def test_no_other_radius_agrees_much_better_with_adaptive_clustering(metric):
    rows = table_for(metric, "blobs", 300, 3, np.random.default_rng(2))
    target, eps = cluster_adaptively(rows, metric).labels, suggest_eps(rows, 5, metric)
    scores = [
        adjusted_rand_score(target, brute_force_dbscan(rows, eps * factor, 5, metric)[0])
        for factor in (1, 0.25, 0.5, 0.8, 1.25, 2, 4)
    ]
    assert scores[0] > max(0.7, max(scores) - 0.02)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("min_samples", [1, 5, 60])
def test_order_threads_and_weights_for_copies_change_nothing(kind, min_samples):
    rng = np.random.default_rng(3)
    rows, copies = table(kind, 1500, 2, rng), rng.integers(0, 4, 1500)
    eps = suggest_eps(rows, min_samples, threads=1, weights=copies)
    assert 0 < eps < np.inf
    assert suggest_eps(rng.permutation(rows.repeat(copies, axis=0)), min_samples, threads=3) == eps


@pytest.mark.parametrize(("min_samples", "weight"), [(5, 1), (100, 1), (5, 0.05)])
def test_moons_are_found_at_any_min_samples(min_samples, weight):
    rows, truth = make_moons(3000, noise=0.06, random_state=0)
    weights = np.full(len(rows), weight)
    labels = DBSCAN(suggest_eps(rows, min_samples, weights=weights), min_samples=min_samples).fit_predict(
        rows, sample_weight=weights
    )
    assert adjusted_rand_score(truth, labels) > 0.97


@pytest.mark.parametrize("rows", [np.ones((1, 3)), np.ones((50, 2)), np.eye(4), np.empty((0, 2))])
def test_radius_is_one_where_it_makes_no_difference(rows):
    assert suggest_eps(rows, 5) == 1.0


def test_min_samples_may_be_all_the_rows():
    assert DBSCAN("auto", min_samples=200).fit(two_blobs(200)).eps_ > 10
