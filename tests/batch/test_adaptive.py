"""AdaptiveDBSCAN on generated tables whose clusters are known."""

import numpy as np
import pytest
from samples import KINDS, col, table, table_for
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import ebbscan
from ebbscan import AdaptiveDBSCAN
from ebbscan.engine.metrics import METRICS

R = np.random.default_rng


def labels_of(rows, **options):
    return AdaptiveDBSCAN(**options).fit_predict(rows)


def blobs(centres, size=200, spreads=1.0, seed=0):
    truth = np.arange(len(centres)).repeat(size)
    offsets = R(seed).normal(size=(len(truth), len(centres[0]))) * np.broadcast_to(spreads, len(centres))[truth, None]
    return np.asarray(centres)[truth] + offsets, truth


def drowned(share):
    rows, truth = blobs([[0, 0], [30, 0], [0, 30], [30, 30]], 300)
    noise = R(1).uniform(-15, 45, (int(len(rows) * share / (1 - share)), 2))
    return np.vstack([rows, noise]), np.append(truth, np.full(len(noise), -1))


def rounded(columns):
    rows, truth = blobs([[0, 0], [16, 0], [8, 16]], 700, 1.5)
    rows[:, columns] = rows[:, columns].round()
    return rows, truth


def spirals(arms, size, seed):
    rng, truth = R(seed), np.arange(arms).repeat(size)
    turns = 3 * np.pi * np.sqrt(rng.uniform(0.1, 1, len(truth)))
    angles = turns + 2 * np.pi * truth / arms
    return np.c_[np.cos(angles), np.sin(angles)] * turns[:, None] + rng.normal(0, 0.1, (len(truth), 2)), truth


def touching_balls(seed):
    rng, truth = R(seed), np.arange(4).repeat(100)
    offsets = rng.normal(size=(400, 3))
    offsets *= rng.random((400, 1)) ** (1 / 3) / np.linalg.norm(offsets, axis=1, keepdims=True)
    return 0.8 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])[truth] + offsets, truth


def with_a_far_row(rows, truth):
    return np.vstack([rows, np.full(rows.shape[1], 1e4)]), np.append(truth, -1)


def one_hot():
    truth = R(0).integers(3, size=600)
    return np.column_stack([np.eye(3)[truth], R(1).normal(size=(600, 2)) * 0.3]), truth


KNOWN = {
    "densities": (blobs([[0, 0], [3, 0], [30, 30]], spreads=[0.1, 0.3, 5]), 0.97),
    "moons": (make_moons(600, noise=0.06, random_state=0), 0.97),
    "rings": (make_circles(1000, noise=0.04, factor=0.5, random_state=0), 0.97),
    "touching beside distant": (blobs([[0, 0, 0], [3.8, 0, 0], [40, 40, 0]], 500), 0.9),
    "eight touching": (blobs(np.pad(np.indices((4, 2)).reshape(2, -1).T * 3.7, ((0, 0), (0, 4))), 400), 0.7),
    "wide": (blobs(R(0).normal(size=(7, 50)) * 5, 60), 0.99),
    "a fifth noise": (drowned(0.2), 0.9),
    "two thirds noise": (drowned(0.67), 0.8),
    "integer column": (rounded([0]), 0.97),
    "integer columns": (rounded([0, 1]), 0.97),
    "one-hot columns": (one_hot(), 0.97),
    "categories alone": ((np.eye(12).repeat(30, axis=0), np.arange(12).repeat(30)), 1),
    "a dozen repeated rows": ((R(0).random((12, 3)).repeat(20, axis=0), np.arange(12).repeat(20)), 1),
    "two fives": (blobs([[0, 0], [30, 30]], 5), 1),
}


@parametrize_with_checks([AdaptiveDBSCAN()])
def test_estimator_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", KNOWN)
def test_known_clusters_are_found(name):
    (rows, truth), least = KNOWN[name]
    assert adjusted_rand_score(truth, labels_of(rows)) >= least


CLOSE_CALLS = {
    "sparse spirals": lambda seed: spirals(3, 250, seed),
    "touching balls": touching_balls,
    "touching balls and a far row": lambda seed: with_a_far_row(*touching_balls(seed)),
}


@pytest.mark.parametrize("draw", CLOSE_CALLS.values(), ids=CLOSE_CALLS)
def test_faint_splits_are_found_in_most_samples(draw):
    scores = [adjusted_rand_score(truth, labels_of(rows)) for rows, truth in map(draw, range(20))]
    assert np.mean(scores) > 0.85


def test_data_without_clusters_stay_whole():
    rng = R(0)
    shapes = [(rows, columns) for rows in (60, 300, 1000) for columns in (1, 2, 5, 30)] * 4
    tables = [draw(size=shape) for shape in shapes for draw in (rng.normal, rng.uniform)]
    assert np.mean([labels_of(rows).max() == 0 for rows in tables]) >= 0.95


def test_one_cluster_keeps_its_rows():
    labels = labels_of(R(0).normal(size=(300, 2)))
    assert labels.max() == 0 and np.mean(labels == 0) >= 0.8
    assert labels_of(np.ones((50, 2))).tolist() == [0] * 50
    assert labels_of(np.indices((20, 20)).reshape(2, -1).T).tolist() == [0] * 400
    assert labels_of(R(0).normal(0, 2, (2000, 1)).round()).max() == 0


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([7], [-1]),
        ([0, 1, 2], [0, 0, 0]),
        ([0, 1, 2, 3, 50], [0, 0, 0, 0, -1]),
        ([0, 1, 2, 3, 50, 51, 52], [0, 0, 0, 0, 1, 1, 1]),
        ([0] * 6 + [9] * 5, [0] * 6 + [1] * 5),
    ],
)
def test_a_handful_of_rows(values, expected):
    assert labels_of(col(values)).tolist() == expected


def test_a_repeated_placeholder_is_a_cluster_and_remote_rows_are_noise():
    rows, truth = blobs([[0, 0], [20, 0]])
    labels = labels_of(np.vstack([rows, [[-999, -999]] * 20, [[1e30, 0], [0, -1e300]]]))
    assert adjusted_rand_score(truth, labels[:400]) > 0.97
    assert labels[400:].tolist() == [2] * 20 + [-1, -1]


def test_reversing_a_lattice_changes_nothing():
    rows = R(0).integers(0, 12, (150, 2)).astype(float)
    np.testing.assert_array_equal(labels_of(rows[::-1])[::-1], labels_of(rows))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("columns", [2, 24])
def test_order_unit_and_threads_change_nothing(kind, columns):
    rows, order = table(kind, 3000, columns, R(1)), R(2).permutation(3000)
    np.testing.assert_array_equal(labels_of(rows[order] * 2.0**-300, n_jobs=3), labels_of(rows, n_jobs=1)[order])


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_clusters_predicts_and_is_saved(metric, tmp_path):
    rows = table_for(metric, "blobs", 700, 4, R(3))
    model = AdaptiveDBSCAN(metric=metric).fit(rows[:600])
    assert model.labels_.max() >= 2
    np.testing.assert_array_equal(model.predict(rows[:600]), model.labels_)
    assert adjusted_rand_score(labels_of(rows, metric=metric)[600:], model.predict(rows[600:])) > 0.8
    ebbscan.save(model, tmp_path / "model")
    np.testing.assert_array_equal(ebbscan.load(tmp_path / "model").predict(rows), model.predict(rows))


def test_cosine_ignores_length_and_calls_zero_rows_noise():
    rows, truth = blobs([[9, 0, 0], [0, 9, 0]], 100)
    model = AdaptiveDBSCAN(metric="cosine").fit(np.vstack([rows, rows * 3.7, np.zeros((9, 3))]))
    assert adjusted_rand_score(np.tile(truth, 2), model.labels_[:400]) > 0.95
    assert model.labels_[400:].tolist() == [-1] * 9
    assert model.predict([[0, 0, 0]]).tolist() == [-1]


def test_strays_among_embeddings_are_noise():
    rows, truth = blobs(R(1).normal(size=(20, 128)), 80, 0.55)
    labels = labels_of(np.vstack([rows, R(2).normal(size=(200, 128))]), metric="cosine")
    assert adjusted_rand_score(truth, labels[:1600]) > 0.99
    assert np.mean(labels[1600:] == -1) > 0.9


@pytest.mark.parametrize(("smallest", "clusters"), [(None, 3), (2, 3), (50, 2), (1000, 0)])
def test_min_cluster_size(smallest, clusters):
    rows = np.vstack([blobs([[0, 0], [20, 0]])[0], blobs([[10, 20]], 30)[0]])
    sizes = np.bincount(labels_of(rows, min_cluster_size=smallest) + 1)[1:].tolist()
    assert len(sizes) == clusters
    assert sizes == sorted(sizes, reverse=True)
    assert all(size >= (smallest or 5) for size in sizes)


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"metric": "hamming"}, np.eye(3), "metric must be one of"),
        ({"min_cluster_size": 0.5}, np.eye(3), "min_cluster_size must be a whole number"),
        ({}, [[0, np.nan, 0]], "Row 0 has NaN in column 1"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(options, rows, message):
    model = AdaptiveDBSCAN().fit(np.ones((6, 2)))
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(rows)
    assert model.predict([[1, 1], [2, 2]]).tolist() == [0, -1]


def test_state_that_does_not_add_up_is_refused():
    state = AdaptiveDBSCAN().fit(np.eye(5))._export()
    with pytest.raises(ValueError, match="one label and one reach for each site"):
        AdaptiveDBSCAN()._restore(state | {"site_labels": np.zeros(2, int)})


@pytest.mark.parametrize("turn", [np.pi, 2 * np.pi])
@pytest.mark.parametrize("size", [1000, 3000])
def test_a_lone_ring_or_arc_with_some_width_stays_whole(turn, size):
    def arc(rng):
        angles = rng.uniform(0, turn, size)
        return np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 0.02, (size, 2))

    assert sum(labels_of(arc(R(seed))).max() == 0 for seed in range(10)) >= 8


@pytest.mark.parametrize("columns", [2, 5])
def test_long_lumps_that_touch_side_by_side_are_parted(columns):
    scores = []
    for rng in map(np.random.default_rng, range(8)):
        classes = np.arange(500) % 2
        rows = rng.normal(size=(500, columns)) * np.r_[3, np.ones(columns - 1)]
        rows[:, 1] += 3.6 * classes
        turned = rows @ np.linalg.qr(rng.normal(size=(columns, columns)))[0]
        scores.append(adjusted_rand_score(classes, AdaptiveDBSCAN().fit_predict(turned)))
    assert np.median(scores) > 0.75  # the best possible border scores 0.86
