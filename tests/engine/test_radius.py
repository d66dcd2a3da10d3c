"""The radius that eps="auto" stands for."""

from functools import partial

import numpy as np
import pytest
from oracle import brute_force_dbscan
from samples import KINDS, table, table_for
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from ebbscan import DBSCAN, DMDBSCAN, EDDS, ODED
from ebbscan.engine.adaptive.cluster import cluster_adaptively
from ebbscan.engine.metrics import METRICS
from ebbscan.engine.radius import knee_eps, suggest_eps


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


def test_a_large_table_gets_a_radius_that_leaves_few_specks():
    blob = np.arange(100_000) % 25
    rows = 7 * np.c_[blob // 5, blob % 5] + np.random.default_rng(0).normal(size=(len(blob), 2))
    sizes = np.bincount(DBSCAN("auto").fit_predict(rows) + 1)[1:]
    assert np.count_nonzero(sizes > 3_000) == 25
    assert len(sizes) < 45


def test_min_samples_may_be_all_the_rows():
    assert DBSCAN("auto", min_samples=200).fit(two_blobs(200)).eps_ > 10


AUTOMATIC = {
    "agreement": lambda rows, min_samples: DBSCAN("auto", min_samples=min_samples).fit_predict(rows),
    "knee": lambda rows, min_samples: DBSCAN(knee_eps(rows, min_samples), min_samples=min_samples).fit_predict(rows),
    "dmdbscan": lambda rows, min_samples: DMDBSCAN(min_samples=min_samples).fit_predict(rows),
    "edds": lambda rows, min_samples: EDDS(min_samples=min_samples).fit_predict(rows),
}
every_rule = pytest.mark.parametrize("label", AUTOMATIC.values(), ids=AUTOMATIC)


@every_rule
@pytest.mark.parametrize("columns", [3, 6, 13])
@pytest.mark.parametrize("step", [1, 0.1])
def test_a_radius_takes_in_the_distance_that_it_came_from(label, columns, step):
    assert (label(np.arange(50.0)[:, None] * np.full(columns, step), 3) == 0).all()


def test_a_density_level_takes_in_the_distance_that_it_came_from():
    line = np.arange(50.0)[:, None] * np.ones(3)
    assert DMDBSCAN(min_samples=3).fit_predict(np.r_[line, 1000 + 16 * line]).tolist() == [0] * 50 + [1] * 50


@every_rule
@pytest.mark.parametrize("unit", [1e-4, 1e4])
@pytest.mark.parametrize(("copies", "min_samples"), [(1, 1), (6, 5)])
def test_rows_that_are_core_on_their_own_get_a_radius_in_their_units(label, unit, copies, min_samples):
    labels = label(two_blobs(200).repeat(copies, axis=0) * unit, min_samples)
    assert adjusted_rand_score(np.arange(len(labels)) >= len(labels) // 2, labels) > 0.9


@every_rule
@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_a_few_piles_are_a_cluster_each(label, unit):
    assert label(np.array([[0, 0], [1, 0], [5, 5]]).repeat(40, axis=0) * unit, 5).tolist() == [*np.arange(120) // 40]


@pytest.mark.parametrize("make", [EDDS, ODED, partial(ODED, refine=False)])
def test_identical_first_rows_do_not_fix_a_streams_radius(make):
    assert make().partial_fit(np.zeros((60, 2))).partial_fit(two_blobs(200) * 1e-4).eps_ < 1e-3


@pytest.mark.parametrize("distance", [1e3, 1e9, 1e100])
def test_a_far_row_does_not_drag_the_radius_after_it(distance):
    blob = two_blobs(400)[:200]
    assert suggest_eps(np.r_[blob, [[distance, 0]]], 5) < 3 * suggest_eps(blob, 5)


@pytest.mark.parametrize("choose", [suggest_eps, knee_eps])
def test_rows_of_zeros_stay_noise_under_cosine(choose):
    rows = np.r_[np.random.default_rng(0).normal(0, 0.05, (200, 3)) + np.eye(3)[np.arange(200) % 2], np.zeros((9, 3))]
    labels = DBSCAN(choose(rows, 5, "cosine"), metric="cosine").fit_predict(rows)
    assert labels.max() == 1 and (labels[200:] == -1).all()
