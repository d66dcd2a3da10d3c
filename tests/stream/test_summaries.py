"""What sets EINCKM, EDDS and ODED apart."""

import itertools
from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from ebbscan import EDDS, EINCKM, ODED, Event
from ebbscan.engine.summaries import merging, moments
from ebbscan.engine.summaries.merging import merge
from ebbscan.engine.summaries.moments import Moments, measure
from ebbscan.engine.summaries.surface import surface_scores

seeds = pytest.mark.parametrize("seed", range(4))


def mixture(rng, centres, rows=500, spreads=1.0):
    centres = np.array(centres, float)
    classes = rng.integers(len(centres), size=rows)
    spreads = np.broadcast_to(spreads, len(centres))[classes, None]
    return centres[classes] + spreads * rng.normal(size=(rows, centres.shape[1])), classes


def noisy_blobs(seed, rows=3000):
    rng = np.random.default_rng(seed)
    points = mixture(rng, rng.uniform(0, 40, (6, 2)), rows)[0]
    points[::25] = rng.uniform(-40, 80, (rows // 25, 2))
    return points


def merged_by_brute_force(points, labels, old):
    groups = [[part] for part in range(labels.max() + 1)]

    def cost(a, b):
        p, q = (points[np.isin(labels, group)] for group in (a, b))
        step = p.mean(0) - q.mean(0)
        gap = np.linalg.norm(step)
        separation = gap / 2 / np.prod([(step / gap) ** 2 @ rows.var(0) for rows in (p, q)]) ** 0.25
        sides = (a, p, q), (b, q, p)
        is_tail = any(g[0] >= old and len(y) >= 4 * len(x) and gap <= 2.5 * y.var(0).sum() ** 0.5 for g, x, y in sides)
        return (0, separation) if separation <= 1.75 else (1, gap) if is_tail else (2, 0)

    while len(groups) > 1:
        (rank, _), a, b = min((cost(a, b), a, b) for a, b in itertools.combinations(groups, 2))
        if rank == 2:
            break
        a.extend(b)
        groups.remove(b)
    return sorted(map(sorted, groups))


@seeds
def test_merging_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    points, labels = mixture(rng, rng.uniform(0, 22, (14, 2)), 300, rng.uniform(0.1, 1.5, 14))
    groups = merge(measure(points, labels, 14), 3, 1.75, 2.5)[1]
    found = [np.flatnonzero(groups == group).tolist() for group in range(groups.max() + 1)]
    assert found == merged_by_brute_force(points, labels, 3)


@pytest.mark.parametrize("columns", [1, 2, 3, 30])
def test_passing_over_distant_summaries_changes_no_merge(columns, monkeypatch):
    rng, cases = np.random.default_rng(columns), []
    for side in np.geomspace(0.5, 30, 40) * 150 ** (1 / columns):
        variances = rng.lognormal(0, 2, (150, 1)) * rng.choice([0, 0.1, 1], (150, columns), p=[0.05, 0.45, 0.5])
        summaries = Moments(rng.lognormal(3, 2, 150), rng.uniform(0, side, (150, columns)).round(), variances)
        cases.append((summaries, int(rng.integers(100, 151)), *rng.uniform(0, [2, 5])))
    found = [merge(*case) for case in cases]
    monkeypatch.setattr(merging, "FEW", np.inf)
    np.testing.assert_equal(found, [merge(*case) for case in cases])


def new_lumps(rounds):
    """Each chunk brings four clusters, which sometimes fall on old ones."""
    rng = np.random.default_rng(0)
    return [mixture(rng, rng.uniform(0, 14 * (4 * rounds) ** (1 / 3), (4, 3)), 300)[0] for _ in range(rounds)]


@pytest.mark.parametrize("model", [EINCKM(), ODED(lifetime=None), ODED(lifetime=None, refine=False)], ids=repr)
def test_passing_over_distant_summaries_changes_no_label(model, monkeypatch):
    rows = np.vstack(new_lumps(40))
    found = model.set_params(chunk_size=300).fit_predict(rows), model.predict(rows[:500])
    assert model.n_clusters_ > 2 * moments.FEW
    for module in merging, moments:
        monkeypatch.setattr(module, "FEW", np.inf)
    np.testing.assert_equal(found, (model.fit_predict(rows), model.predict(rows[:500])))


def test_a_round_compares_only_the_summaries_near_its_rows(monkeypatch):
    *chunks, last = new_lumps(100)
    model, compared = EINCKM(chunk_size=300).fit(np.vstack(chunks)), []

    def count(module, name, summaries_of):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: (compared.append(len(summaries_of(args))), real(*args))[1])

    count(merging, "_merge", lambda args: args[0].weights)
    count(moments, "_nearest_covering", lambda args: args[1])
    assert model.partial_fit(last).n_clusters_ > 300 and len(compared) >= 2 and max(compared) < 50


@pytest.mark.parametrize("columns", [1, 2, 5, 40])
@pytest.mark.parametrize("origin", [0, 1e9])
def test_surface_scores_match_brute_force(columns, origin):
    rng = np.random.default_rng(columns)
    points = np.vstack([rng.integers(0, 64, (700, columns)) / 8, np.full((1100, columns), 3.0)])
    for radius in np.array([0.3, 2.9, 99]) * columns**0.5:
        near = cdist(points, points) <= radius
        expected = np.square(near @ points / near.sum(axis=1, keepdims=True) - points).sum(axis=1)
        np.testing.assert_allclose(surface_scores(points + origin, radius), expected, atol=1e-9)


@pytest.mark.parametrize("jitter", [0, 1e-6])
def test_edds_takes_a_pile_too_large_to_compare_pair_by_pair(jitter):
    model = EDDS(0.5).partial_fit(np.random.default_rng(0).normal(1, jitter, (300_000, 2)))
    assert not model.labels_.any() and len(model.representatives_) == 1


@seeds
@pytest.mark.parametrize("origin", [0, 1e8])
def test_einckm_summaries_equal_their_rows(seed, origin):
    points = noisy_blobs(seed) + origin
    model = EINCKM(chunk_size=400, max_pool=20).fit(points)
    assert model.cluster_weights_.sum() + len(model.pool_ids_) + len(model.outliers_) == len(points)
    members = [points[model.labels_ == cluster] - origin for cluster in model.cluster_ids_]
    assert model.cluster_weights_.tolist() == [len(rows) for rows in members]
    np.testing.assert_allclose(model.cluster_centers_ - origin, [rows.mean(0) for rows in members], atol=1e-5)
    np.testing.assert_allclose(model.cluster_variances_, [rows.var(0) for rows in members], rtol=1e-5)


@seeds
def test_plain_oded_without_fading_or_noise_is_einckm(seed):
    points = noisy_blobs(seed)
    oded, einckm = ODED(1e6, lifetime=None, refine=False, chunk_size=400), EINCKM(chunk_size=400)
    np.testing.assert_array_equal(oded.fit_predict(points), einckm.fit_predict(points))
    np.testing.assert_array_equal(oded.cluster_centers_, einckm.cluster_centers_)


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize(
    ("options", "times", "factor"),
    [
        ({}, (None, None), 2**-0.3),
        ({"decay": 1, "lifetime": 5}, (0, 2), 0.25),
        ({"decay": timedelta(2), "lifetime": timedelta(7)}, (datetime(2024, 1, 1), datetime(2024, 1, 3)), 0.5),
    ],
)
def test_oded_fades_weights(refine, options, times, factor):
    model = ODED(refine=refine, **options).partial_fit(np.zeros((100, 2)), time=times[0])
    assert model.partial_fit(np.full((50, 2), 9.0), time=times[1]).cluster_weights_ == pytest.approx([100 * factor, 50])


@pytest.mark.parametrize("refine", [False, True])
def test_an_odd_stray_row_does_not_keep_a_cluster_alive(refine):
    rng, model = np.random.default_rng(0), ODED(1.0, lifetime=3, refine=refine)
    idle = model.partial_fit(mixture(rng, [[0, 0], [30, 30]])[0]).predict([[30, 30]])[0]
    for _ in range(3):
        model.partial_fit([*mixture(rng, [[0, 0]])[0], [30, 30]])
    assert Event("died", idle) in model.events_


@seeds
def test_edds_starts_as_dbscan_and_covers_each_rounds_cores(seed):
    model = EDDS(0.8, lifetime=3, max_pool=0)
    chunks = np.split(noisy_blobs(seed), 6)
    for number, chunk in enumerate(chunks):
        expected, kept = DBSCAN(0.8).fit(chunk), model.partial_fit(chunk).representatives_
        cores = expected.core_sample_indices_
        if number == 0:
            np.testing.assert_array_equal(model.labels_[cores], expected.labels_[cores])
            np.testing.assert_array_equal(model.labels_ < 0, expected.labels_ < 0)
        assert cdist(chunk[cores], kept).min(axis=1).max() <= 0.4 < pdist(kept).min()
        assert not cdist(kept, np.vstack(chunks[max(0, number - 2) : number + 1])).min(axis=1).any()
        distances = cdist(chunk + 0.3, kept)
        nearest = np.where(distances.min(axis=1) <= 0.8, model.representative_labels_[distances.argmin(axis=1)], -1)
        np.testing.assert_array_equal(model.predict(chunk + 0.3), nearest)


def test_edds_merges_over_a_bridge_and_splits_when_it_expires():
    def line(start, stop):
        return np.arange(start, stop, 0.05)[:, None]

    model, ends = EDDS(0.5, lifetime=2), np.vstack([line(0, 3), line(6, 12)])
    events = [model.partial_fit(rows).events_ for rows in (ends, line(0, 12), ends, ends)]
    assert events[1:] == [[Event("merged", 0, (1,))], [], [Event("split", 0, (2,))]]
    assert model.predict([[1], [4.5], [9]]).tolist() == [2, -1, 0]


@seeds
@pytest.mark.parametrize(("centres", "spreads"), [([[0, 0], [3, 2.5]], 1), ([[0, 0], [3, 0]], [1, 0.25])])
def test_refined_oded_keeps_moving_neighbours_apart(seed, centres, spreads):
    rng, model, aris = np.random.default_rng(seed), ODED(), []
    for step in range(20):
        points, classes = mixture(rng, np.add(centres, step / 2), spreads=spreads)
        aris.append(adjusted_rand_score(classes, model.partial_fit(points).labels_))
        np.testing.assert_array_equal(model.predict(points), model.labels_)
    assert np.mean(aris[5:]) > 0.85


@seeds
def test_refined_oded_merges_clusters_that_meet_and_splits_them_as_they_part(seed):
    rng, model, kinds = np.random.default_rng(seed), ODED(), []
    for gap in np.abs(np.linspace(-8, 8, 33)):
        points, classes = mixture(rng, [[0, 0], [gap, 0]])
        kinds += [event.kind for event in model.partial_fit(points).events_]
    assert kinds == ["born", "born", "merged", "split"]
    assert adjusted_rand_score(classes, model.labels_) > 0.97


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_refining_costs_little_on_small_chunks_of_still_rows(load):
    points, classes = load(return_X_y=True)
    points, aris = minmax_scale(points), []
    for seed in range(20, 40):
        order = np.random.default_rng(seed).permutation(len(points))
        found = (ODED(refine=refine, chunk_size=50).fit_predict(points[order]) for refine in (True, False))
        aris.append([adjusted_rand_score(classes[order], labels) for labels in found])
    refined, plain = np.mean(aris, axis=0)
    assert refined > max(plain - 0.03, 0.7)


def test_only_refined_oded_chooses_its_radius_again():
    rng, models = np.random.default_rng(0), (ODED(), ODED(refine=False))
    for spread in [1] * 3 + [100] * 3:
        points = mixture(rng, [[0, 0]], spreads=spread)[0]
        refined, plain = (model.partial_fit(points).eps_ for model in models)
    assert refined > 30 * plain and np.mean(models[0].labels_ < 0) < 0.02


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(1000, 2)),
        lambda rng: rng.normal(size=(1000, 30)),
        lambda rng: rng.uniform(size=(1000, 2)),
        lambda rng: rng.normal(0, 2, (3000, 2)).round(),
        lambda rng: rng.normal(size=(1000, 2)) @ [[3, 3], [0.2, -0.2]],
    ],
    ids=["round", "wide", "even", "rounded", "slanted"],
)
def test_refined_oded_leaves_one_still_cluster_whole(draw):
    rng, model = np.random.default_rng(0), ODED()
    for _ in range(12):
        assert np.bincount(model.partial_fit(draw(rng)).labels_ + 1)[1:].max() > 0.95 * len(model.labels_)


@pytest.mark.parametrize(("noise", "extent"), [(50, 50), (150, 20)])
def test_refined_oded_makes_no_cluster_of_the_noise(noise, extent):
    rng, model = np.random.default_rng(0), ODED()
    for _ in range(40):
        model.partial_fit([*mixture(rng, [[0, 0], [10, 0]], 400)[0], *rng.uniform(-extent, extent, (noise, 2))])
    assert np.mean(model.labels_[:400] < 0) < 0.02 and np.mean(model.labels_[400:] < 0) > 0.8


def test_refined_oded_groups_an_event_log_by_its_categories():
    rng, model = np.random.default_rng(0), ODED()
    for _ in range(8):
        actions, places = rng.choice(4, 500, p=[0.5, 0.3, 0.15, 0.05]), rng.choice(2, 500)
        model.partial_fit(np.c_[np.eye(5)[actions], np.eye(2)[places]])
    assert adjusted_rand_score(2 * actions + places, model.labels_) == 1
    assert model.predict([[0, 0, 0, 0, 1, 1, 0]]).tolist() == [-1]
