import os
import pickle
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.random import default_rng as R
from numpy.testing import assert_array_equal
from oracle import assert_same_partition, brute_force_dbscan, brute_force_predict
from river import compose
from samples import col, table
from sklearn.utils.estimator_checks import parametrize_with_checks

from ebbscan import DBSCAN, Event, IncrementalDBSCAN, load, save
from ebbscan.engine.live.sketches import STEPS
from ebbscan.stream import live_clusters


def assert_equals_refit(model, rows):
    refit = DBSCAN(model.eps_, min_samples=model.min_samples, metric=model.metric, border="nearest").fit(rows)
    assert_array_equal(np.flatnonzero(model.core_of()), refit.core_sample_indices_)
    assert_same_partition(model.labels_, refit.labels_)


@parametrize_with_checks([IncrementalDBSCAN()])
def test_estimator_conventions(estimator, check):
    check(estimator)


def test_min_samples_of_one_leaves_no_noise():
    model = IncrementalDBSCAN(1, 1)
    assert [model.insert([row]).labels[0] for row in ([0, 0], [5, 0], [5.5, 0], [9, 0])] == [0, 1, 1, 2]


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
    model = IncrementalDBSCAN(100, 2, "geo")
    for row in X:
        model.learn_one(row)
    assert model.labels_.tolist() == [0, 0, -1, -1, 1, 1, 2, 2]
    with pytest.raises(ValueError, match="latitude"):
        model.insert([[139.7, 35.7]])


def test_ids_last_through_a_merge():
    model = IncrementalDBSCAN(1, 2)
    large, small, pair = (model.insert(col(values)).labels[0] for values in (range(20), [22, 23, 24], [100, 101]))
    assert model.insert(col([20, 21])).events == [Event("merged", large, (small,))]
    assert model.labels_.tolist() == [large] * 23 + [pair] * 2 + [large] * 2
    assert [field.tolist() for field in model.changes()] == [[20, 21, 22], [large] * 3]


def test_predict_changes_nothing():
    X = col([0, 0.5, 1, 1.9])
    model = IncrementalDBSCAN(1, 3).fit(X)
    before = pickle.dumps(model)
    assert model.predict(col([0.2, 2.5, 50])).tolist() == [0, -1, -1]
    assert model.predict(X).tolist() == [0, 0, 0, 0]
    assert pickle.dumps(model) == before


def test_a_window_equals_a_refit(tmp_path):
    X, model = R(0).integers(0, 8, (120, 2)).astype(float), IncrementalDBSCAN(1, 3, window=40)
    for end in range(1, 121):
        update = model.insert(X[end - 1 : end])
        assert_same_partition(model.labels_, brute_force_dbscan(X[:end][-40:], 1, 3)[0])
        assert_equals_refit(model, X[:end][-40:])
        assert update.expired.tolist() == ([end - 41] if end > 40 else [])
        if end == 60:
            save(model, tmp_path / "state")
            loaded = load(tmp_path / "state")
        elif end > 60:
            np.testing.assert_equal(loaded.insert(X[end - 1 : end]), update)
            assert_array_equal(loaded.labels_, model.labels_)
    assert (len(set(model.labels_) - {-1}), model.core_of().sum(), (model.labels_ < 0).sum()) == (5, 31, 4)


def test_noise_exists_one_row_at_a_time():
    model, points = IncrementalDBSCAN(0.5), [{"x": 0, "y": 0}, {"y": 10, "x": 10}, {"x": 1e6, "y": -1e6}]
    assert [model.predict_one(point) for point in points] == model.predict(np.zeros((3, 2))).tolist() == [-1] * 3
    for x, y in R(0).normal(0, 0.2, (1200, 2)) + 10 * (np.arange(1200) % 2)[:, None]:
        model.learn_one({"x": x, "y": y})
    low, high, far = map(model.predict_one, points)
    assert (len({low, high, -1}), far) == (3, -1)
    model.partial_fit(R(1).normal(10, 0.2, (3000, 2)))
    assert model.predict_one(points[1]) == high
    with pytest.raises(ValueError, match="features are"):
        model.learn_one({"x": 0, "z": 0})


def test_a_long_cluster_is_one_cluster():
    model = IncrementalDBSCAN(0.5).fit(np.c_[R(0).uniform(0, 10, 1200), R(1).normal(0, 0.05, 1200)])
    assert model.predict([[0.5, 0], [5, 0], [9.5, 0]]).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda m: m.insert(col([1, np.nan]), times=5), ValueError, "Row 1 has NaN"),
        (lambda m: m.insert([[1, 2]], times=5), ValueError, "2 features"),
        (lambda m: m.insert(col([1])), ValueError, "needs a time"),
        (lambda m: m.insert(col([1]), times=[np.nan]), ValueError, "missing or infinite time"),
        (lambda m: m.insert(col([1]), times=[1, 2]), ValueError, "one time for each"),
        (lambda m: m.insert(col([1]), times=[datetime(2024, 1, 1)]), ValueError, "must be numbers"),
        (lambda m: m.insert(col([1, 2]), times=[6, 20_000]), ValueError, "Row 1 has the time 20000.*typo"),
        (lambda m: m.insert(col([1, 2]), ["x", 2], 5), ValueError, "id 2 is already live"),
        (lambda m: m.insert(col([1, 2]), ["x", "x"], 5), ValueError, "more than once"),
        (lambda m: m.insert(col([1, 2]), [7], 5), ValueError, "2 rows but 1 ids"),
        (lambda m: m.insert(col([1]), [1.5], 5), ValueError, "integer or a string"),
        (lambda m: m.insert(col([1]), times=5, sample_weight=[-1]), ValueError, "negative"),
        (lambda m: m.delete([0, 9]), KeyError, "id 9"),
        (lambda m: m.delete(["0"]), KeyError, "id '0'"),
        (lambda m: m.delete(b"\x00"), ValueError, "integer or a string"),
        (lambda m: m.labels_of([-1]), KeyError, "id -1"),
        (lambda m: m.fit(col([np.inf]), times=1), ValueError, "infinity"),
    ],
)
def test_a_refused_call_changes_nothing(call, error, cause):
    model = IncrementalDBSCAN(1, 2, max_age=10).fit(col([0, 1, 5]), times=[3, 4, 5])
    before = pickle.dumps(model)
    with pytest.raises(error, match=cause):
        call(model)
    assert pickle.dumps(model) == before
    assert model.insert(col([6]), times=5).ids.tolist() == [3]


@pytest.mark.parametrize("bad", [{"eps": 0}, {"eps": -1}, {"window": 0}, {"max_age": "1h"}, {"metric": "flat"}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        IncrementalDBSCAN(**bad).insert([[0.0]])


def test_a_changed_parameter_needs_a_new_fit():
    model = IncrementalDBSCAN(1, 2).fit(col([0, 2])).set_params(eps=3)
    with pytest.raises(ValueError, match="parameter has changed"):
        model.insert(col([4]))
    assert pickle.loads(pickle.dumps(model)).labels_.tolist() == [-1, -1]
    assert model.fit(col([0, 2])).labels_.tolist() == [0, 0]


NOON = datetime(2024, 5, 1, 12)


@pytest.mark.parametrize("age", [timedelta(hours=1), np.timedelta64(60, "m"), pd.Timedelta("1h")])
@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda times: np.array(times, "datetime64[s]"),
        pd.Series,
        pl.Series,
        lambda times: pd.Series(times).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda times: [
            time.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=at))) for at, time in enumerate(times)
        ],
    ],
)
def test_datetimes_expire_at_exactly_max_age(age, convert):
    model = IncrementalDBSCAN(1, 1, max_age=age)
    update = model.insert(col([0, 0, 0]), times=convert([NOON + timedelta(minutes=minutes) for minutes in (1, 60, 0)]))
    assert (update.labels.tolist(), update.expired.tolist()) == ([0, 0, -1], [2])
    assert model.advance(NOON + timedelta(minutes=61)).expired.tolist() == [0]
    assert model.advance(NOON + timedelta(days=900)).events == [Event("died", 0)]


def test_a_mistyped_time_is_caught_even_in_the_first_row_and_a_real_gap_can_be_crossed():
    model = IncrementalDBSCAN(1, 1, max_age=1)
    with pytest.raises(ValueError, match="Row 0 has the time 9000"):
        model.insert(col([0, 0, 0]), times=[9000, 1, 1])
    model.insert(col([0]), times=1)
    assert model.insert(col([0]), times=9000, allow_gaps=True).expired.tolist() == [0]


def test_default_ids_pass_over_given_ones():
    model = IncrementalDBSCAN()
    model.insert(col([0, 1]), ids=[1, "a"])
    assert model.insert(col([2])).ids.tolist() == [2]
    model.insert(col([3]), ids=[40])
    assert model.insert(np.empty((0, 1))).ids.tolist() == []
    assert model.insert(col([4])).ids.tolist() == [41]


@pytest.mark.parametrize(("kind", "columns", "eps"), [("uniform", 2, 0.009), ("blobs", 3, 0.3), ("piles", 2, 0.3)])
def test_steps_and_rebuilds_give_the_same_ids_and_events(kind, columns, eps, monkeypatch):
    X = table(kind, 50_000, columns, R(1))
    X[25_000:] = X[25_000:][np.argsort(X[25_000:, 0])]
    histories = []
    for overhead, worth_threads in (10**9, 10**9), (10**9, 0), (-(10**9), 0):
        monkeypatch.setattr(live_clusters, "REBUILD_OVERHEAD", overhead)
        monkeypatch.setattr(live_clusters, "WORTH_THREADS", worth_threads)
        model = IncrementalDBSCAN(eps, 4, window=20_000, n_jobs=3)
        histories.append([(update.labels.tolist(), update.events) for update in map(model.insert, np.split(X, 100))])
        assert_equals_refit(model, X[-20_000:])
    assert histories[0] == histories[1] == histories[2]


def test_a_step_that_cannot_start_its_threads_changes_nothing(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    X = R(0).random((31_000, 2))
    model = IncrementalDBSCAN(0.006, 4).fit(X[:30_000])
    model.insert(X[30_000:30_001])
    with monkeypatch.context() as patch:
        patch.setattr(live_clusters, "WORTH_THREADS", 0)
        patch.setattr(ThreadPoolExecutor, "submit", lambda pool, *_: refuse(pool))
        with pytest.raises(RuntimeError, match="thread"):
            model.insert(X[30_001:] + 0.001)
    model.insert(X[30_001:])
    assert_equals_refit(model, X)


@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize("columns", [40, 130])
def test_wide_rows_that_boxes_cannot_prune_stay_exact(columns, offset, monkeypatch):
    """A drifting, barely connected cloud, turned so that every column varies."""
    monkeypatch.setattr(live_clusters, "REBUILD_OVERHEAD", 10**9)
    rng = R(columns)
    cloud = rng.uniform(0, 3.5, (2400, 6)) + np.linspace(0, 1, 2400)[:, None]
    X = cloud @ np.linalg.qr(rng.normal(size=(columns, 6)))[0].T + offset
    model = IncrementalDBSCAN(1.05, 4, window=1000).fit(X[:1000])
    seen, kinds = dict(zip(model.ids_, model.labels_, strict=True)), set()
    for end in range(1020, 2401, 20):
        update = model.insert(X[end - 20 : end])
        seen |= dict(zip(update.ids, update.labels, strict=True)) | dict(zip(*model.changes(), strict=True))
        kinds |= {event.kind for event in update.events}
        assert len(model._clusters._live.sketches.codes)
        assert [seen[row] for row in model.ids_] == model.labels_.tolist()
        if end % 200 == 0:
            assert_same_partition(model.labels_, brute_force_dbscan(X[end - 1000 : end], 1.05, 4)[0])
    assert kinds == {"born", "merged", "split", "died"}
    is_core = model.core_of()
    expected = brute_force_predict(X[1000:1400], X[-1000:][is_core], model.labels_[is_core], 1.05, "euclidean")
    assert_array_equal(model.predict(X[1000:1400]), expected)
    assert_array_equal(model.predict(X[1300:1400]), expected[300:])


def test_a_large_cluster_splits_and_rejoins():
    half = R(0).random((15_000, 2))
    model = IncrementalDBSCAN(0.1, 1).fit(np.r_[half, half[:-1] + np.array([1.1, 0])])
    for turn in range(1, 6):
        assert model.insert([[1.05, 0.5]], ids=["bridge"]).events == [Event("merged", 0, (turn,))]
        assert model.delete("bridge").events == [Event("split", 0, (turn + 1,))]
    assert np.bincount(model.labels_)[[0, 6]].tolist() == [15_000, 14_999]


def test_a_step_that_would_recount_or_promote_every_row_gives_way_to_a_rebuild():
    X = R(0).random((6000, 2))
    model = IncrementalDBSCAN(2, len(X)).fit(X[1:])
    for change, expected in (lambda: model.insert(X[:1]), "born"), (lambda: model.delete(0), "died"):
        model._clusters._work_per_row, usage = 1, model._clusters._live.components.usage
        assert change().events == [Event(expected, 0)]
        assert usage["work"][0] < 30 * len(X)


def test_numpy_integers_and_rows_of_a_frame():
    frame = pd.DataFrame({"a": [0.0, 0.0], "b": [10.0, 10.0]})
    model = IncrementalDBSCAN(1, np.uint8(2), window=np.uint16(100)).fit(frame)
    assert model.predict_one(pd.Series({"b": 10, "a": 0})) == 0


def test_memory_follows_the_live_rows():
    model = IncrementalDBSCAN(0.01).fit(R(0).random((2000, 2)))
    model.insert([[0, 0]])
    tracemalloc.start()
    model.insert(R(1).random((200_000, 2)))
    full = tracemalloc.get_traced_memory()[0]
    model.delete(range(200_000))
    emptied = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert emptied < full / 20


def test_threads_take_turns():
    X, model = R(0).random((4000, 2)), IncrementalDBSCAN(0.02)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda ids: model.insert(X[ids], ids), np.split(np.arange(4000), 400)))
    assert_equals_refit(model, X[model.ids_])


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("batch", [20, 3000])
def test_ctrl_c_at_any_moment_leaves_a_whole_model(batch):
    rng, model = R(0), IncrementalDBSCAN(0.02, window=5000)
    X = rng.random((6000, 2))
    model.insert(X[:5000]), model.insert(X[5000:5001])
    for delay in rng.uniform(0.002, 0.01, 25):
        timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            for _ in range(100_000):
                model.insert(X[(model.ids_[-1] + 1 + np.arange(batch)) % 6000])
        assert_array_equal(np.diff(model.ids_), np.ones(4999))
        assert_equals_refit(model, X[model.ids_ % 6000])


def test_it_can_end_a_river_pipeline():
    pipeline = compose.Select("x") | IncrementalDBSCAN(1, 2)
    for x in 0, 0.5, 9:
        pipeline.learn_one({"x": x, "other": 100 * x}, ids=str(x), t=0)
    assert [pipeline.predict_one({"x": x, "other": 0}) for x in (0.2, 9)] == [0, -1]
    assert pipeline["IncrementalDBSCAN"].ids_.tolist() == ["0", "0.5", "9"]


@pytest.mark.parametrize("columns", [30, 200])
def test_rounding_to_bytes_loses_no_wide_pair_that_is_just_within_reach(columns):
    """Rounding adds a whole step to the gap in every other column."""
    rng = R(columns)
    step = 1 / (STEPS * columns**0.5)
    gaps = np.where(np.arange(columns) % 2, STEPS - 0.06, STEPS + 0.04) * step
    lows = (rng.integers(-70, 70, (300, columns)) + 0.49) * step
    model = IncrementalDBSCAN(1, 2).fit(lows)
    assert len(model._clusters._live.sketches.codes)
    assert [model.insert([low + gaps]).labels[0] for low in lows] == list(range(300))
