"""What EINCKM, EDDS and ODED have in common."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pytest
from river import preprocessing
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import ebbscan
from ebbscan import EDDS, EINCKM, ODED, Event
from ebbscan.stream.rounds import base

PLAIN_ODED = partial(ODED, refine=False)
METHODS = {"einckm": EINCKM, "edds": EDDS, "oded": ODED, "plain-oded": PLAIN_ODED}
every_method = pytest.mark.parametrize("make", METHODS.values(), ids=METHODS)
fading_methods = pytest.mark.parametrize("make", [EDDS, ODED, PLAIN_ODED], ids=list(METHODS)[1:])
NOON = datetime(2024, 5, 1, 12)


def blobs(seed, rows=300, centres=(0, 10)):
    return np.random.default_rng(seed).normal(0, 0.2, (rows, 2)) + np.resize(centres, rows)[:, None]


def with_stray(rows, stray=(50, -50)):
    return np.vstack([rows, stray])


@every_method
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_follows_scikit_learns_conventions(make):
    check_estimator(make())


@every_method
def test_every_row_ends_in_a_cluster_the_pool_or_the_final_outliers(make):
    model, rng = make(max_pool=30), np.random.default_rng(0)
    for seed in range(15):
        before = set(model.pool_ids_) if seed else set()
        model.partial_fit(np.vstack([blobs(seed, 190), rng.uniform(-500, 500, (10, 2))]))
        ids, left = np.arange(200) + 200 * seed, {*model.pool_ids_, *model.outliers_}
        assert left - before == set(ids[model.labels_ < 0])
        assert len(left) == len(model.pool_ids_) + len(model.outliers_) and len(model.pool_ids_) <= 30
        assert set(model.labels_) <= {-1, *model.cluster_ids_}


@every_method
def test_events_account_for_every_cluster(make):
    model, alive, ever = make(), set(), set()
    for step in range(40):
        gap = abs(step - 12) / 4
        model.partial_fit(blobs(step, 300, [0, gap, 20] if step < 20 else [0, gap]))
        for kind, cluster, others in model.events_:
            new = {"born": {cluster}, "split": set(others)}.get(kind, set())
            gone = {"died": {cluster}, "merged": set(others)}.get(kind, set())
            assert not new & ever and gone <= alive | new
            alive, ever = (alive | new) - gone, ever | new
        assert alive == set(model.cluster_ids_)
        assert model.history_[-1] == (
            *(step + 1, None, 300, len(alive), len(model.pool_ids_), len(model.outliers_)),
            tuple(model.events_),
        )


@every_method
def test_identical_rows_are_one_cluster(make):
    model = make().partial_fit(np.full((200, 3), 1e9 + 0.1)).partial_fit(np.full((200, 3), 1e9 + 0.1))
    assert model.labels_.tolist() == [0] * 200


@every_method
def test_one_far_row_is_an_outlier(make):
    model = make().partial_fit(with_stray(blobs(0, 500, [0])), ids=[*range(500), "far"])
    assert model.labels_[-1] == -1 and "far" in model.pool_ids_.tolist()


@every_method
def test_a_few_rows_wait_until_there_are_enough_or_a_flush(make):
    model = make().partial_fit(blobs(0, 1)).partial_fit(blobs(1, 30))
    assert model.history_ == [] and model.labels_.tolist() == [-1] * 30 and len(model.waiting_ids_) == 31
    assert len(model.partial_fit(blobs(2, 69)).labels_) == 69 and model.history_[0].rows == 100
    assert model.partial_fit([[0, 0]]).labels_[0] >= 0 and model.events_ == []
    assert len(model.flush().history_) == len(model.flush().history_) == 2


@every_method
def test_fit_numbers_clusters_from_zero_and_predict_agrees(make):
    rows = np.vstack([blobs(0, 300, [0, 1.5, 3]), blobs(1, 300, [0.7, 2.2]), blobs(2, 310, [20])])
    model = make(chunk_size=300).fit(rows).fit(rows)
    assert set(model.labels_) - {-1} == set(range(model.labels_.max() + 1))
    assert model.predict([[20, 20]])[0] == np.bincount(model.labels_[600:] + 1).argmax() - 1
    assert [line.rows for line in model.history_] == [300, 300, 300, 10]


@every_method
@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (np.zeros((60, 3)), {}, "3 features"),
        (with_stray(blobs(0), (np.nan, 0)), {}, "Row 300 has NaN"),
        ([[0, np.inf]], {}, "infinity"),
        ([[0, 1e200]], {}, "Rescale|rescale"),
        (blobs(0), {"time": 4}, "backwards"),
        (blobs(0), {"time": np.nan}, "missing"),
        (blobs(0), {"time": NOON}, "same kind"),
        (blobs(0), {"time": [6, 7]}, "one time for each"),
        (blobs(0), {"ids": [1]}, "one id for each"),
    ],
)
def test_a_refused_chunk_leaves_the_model_unharmed(make, rows, options, message):
    model = make().partial_fit(with_stray(blobs(0)), time=5)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(rows, **options)
    model.predict(blobs(1))
    assert pickle.dumps(model) == before


@every_method
@pytest.mark.parametrize("empty", [[], np.empty((0, 2))])
def test_an_empty_chunk_is_no_round(make, empty):
    model = make().partial_fit(empty).partial_fit(blobs(0)).partial_fit(empty)
    assert len(model.history_) == 1 and len(model.labels_) == 0 and model.events_ == []


@pytest.mark.parametrize(
    "model",
    [
        *(EINCKM(min_samples=0), EINCKM(n_cells=1.5), EINCKM(merge_factor=-1), EINCKM(max_pool=-1)),
        *(EDDS(eps=0), EDDS(spacing=2), EDDS(lifetime="7d"), ODED(lifetime=0), ODED(refine="no"), ODED(chunk_size=0)),
        *(ODED(decay=-1), ODED(lifetime=timedelta(1), decay=0.3), ODED(decay=timedelta(1))),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    with pytest.raises(ValueError, match=r"(\w+) must be|decay="):
        model.partial_fit([[0.0]])
    assert not hasattr(model, "n_features_in_")


@fading_methods
@pytest.mark.parametrize(
    ("lifetime", "time_of"),
    [
        (3, lambda step: None),
        (30, lambda step: 10 * step),
        (timedelta(days=3), lambda step: NOON + timedelta(step)),
    ],
)
def test_clusters_and_outliers_last_exactly_a_lifetime(make, lifetime, time_of):
    model = make(eps=0.5, lifetime=lifetime).partial_fit(with_stray(blobs(0)), time=time_of(0))
    idle = model.predict([[10, 10]])[0]
    for step in 1, 2, 3:
        assert model.predict([[10, 10]])[0] == idle >= 0 and 300 in model.pool_ids_
        model.partial_fit(blobs(step, centres=[0]), time=time_of(step))
    assert Event("died", idle) in model.events_ and 300 in model.outliers_
    assert model.predict([[10, 10]])[0] == -1


@fading_methods
def test_a_lifetime_in_rounds_is_never_read_as_time(make):
    for first, later in (1.7e9, 1.7e9 + 3600), (NOON, NOON + timedelta(30)):
        model = make().partial_fit(blobs(0), time=first).partial_fit(blobs(1, centres=[0]), time=later)
        assert model.predict([[10, 10]])[0] >= 0
    with pytest.raises(ValueError, match="Give a duration"):
        make(lifetime=10).partial_fit(blobs(0), time=NOON)
    with pytest.raises(ValueError, match="measured in rounds"):
        make(lifetime=10).partial_fit(blobs(0)).partial_fit(blobs(0), time=1.7e9)
    with pytest.raises(ValueError, match="need a time"):
        make(lifetime=timedelta(1)).partial_fit(blobs(0))


@fading_methods
def test_a_stray_older_than_the_lifetime_is_final_at_once(make):
    model = make(eps=0.5, lifetime=100).partial_fit(with_stray(blobs(0))[::-1], time=np.arange(301))
    assert model.outliers_.tolist() == np.flatnonzero(model.labels_[:201] < 0).tolist() and 0 in model.outliers_


@every_method
def test_history_is_bounded(make, monkeypatch):
    monkeypatch.setattr(base, "HISTORY", 3)
    assert [line.number for line in make(chunk_size=50).fit(blobs(0)).history_] == [4, 5, 6]


@every_method
def test_a_loaded_model_carries_on_exactly(make, tmp_path):
    model, path = make(), tmp_path / "model"
    for step, size in enumerate([10, 300, 20, 200, 7, 300, 300]):
        rows = with_stray(blobs(step, size, [step / 3, 10]), (100 * step, -90))
        options = {"time": NOON + timedelta(step), "ids": [f"{step}-{row}" for row in range(size + 1)]}
        ebbscan.save(model, path)
        twin = ebbscan.load(path).partial_fit(rows, **options)
        np.testing.assert_equal(twin._export(), model.partial_fit(rows, **options)._export())


@every_method
@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["summary"].update(ids=state["summary"]["ids"][1:]),
        lambda state: state["pool"].update(points=np.zeros((1, 5))),
        lambda state: state.update(next_id=0),
        lambda state: state.pop("clock"),
    ],
)
def test_a_damaged_state_is_refused(make, damage):
    state, blank = make().fit(with_stray(blobs(0)))._export(), make()
    damage(state)
    blank.n_features_in_ = 2
    with pytest.raises(ValueError, match="does not add up"):
        blank._restore(state)


@every_method
def test_works_in_a_river_pipeline(make):
    pipeline = (preprocessing.MaxAbsScaler() | make()).clone()
    assert pipeline.predict_one({"x": 0.0, "y": 0.0}) == -1
    for x, y in blobs(0, 600, [10, 5]):
        pipeline.learn_one({"x": x, "y": y})
    near, other, far = (pipeline.predict_one({"y": value, "x": value}) for value in (5, 10, -100))
    assert min(near, other) >= 0 and near != other and far == -1


@fading_methods
@pytest.mark.parametrize(("start", "lifetime"), [(0, 5), (NOON, timedelta(hours=1))])
def test_a_time_far_ahead_is_refused_unless_gaps_are_allowed(make, start, lifetime):
    model, later = make(lifetime=lifetime).partial_fit(blobs(0), time=start), start + 1001 * lifetime
    before, times = pickle.dumps(model), [start] * 7 + [later] + [start] * 292
    for call in model.partial_fit, model.fit:
        with pytest.raises(ValueError, match=r"Row 7 .* 1,000 lifetimes .* allow_gaps=True"):
            call(blobs(1), time=times)
    with pytest.raises(ValueError, match="allow_gaps=True"):
        model.learn_one([0, 0], time=later)
    assert pickle.dumps(model) == before
    assert "died" in {event.kind for event in model.partial_fit(blobs(1), time=later, allow_gaps=True).events_}
    assert model.set_params(chunk_size=7).fit(blobs(1), time=sorted(times), allow_gaps=True).history_[-1].time == later


@every_method
def test_a_pipeline_shows_its_parameters_and_passes_on_only_our_options(make):
    pipeline = preprocessing.MaxAbsScaler() | ("model", make(min_chunk=1))
    pipeline.learn_one({"x": 1.0}, time=7, ids="a", w=2.0)
    assert pipeline["model"].history_[0].time == 7 and pipeline["model"].pool_ids_.tolist() == ["a"]
    assert pipeline._get_params()["model"]["min_chunk"] == 1
    with pytest.raises(ValueError, match="clone"):
        pipeline.mutate({"model": {"min_chunk": 2}})


@every_method
def test_an_unfitted_model_says_so(make):
    with pytest.raises(NotFittedError, match="no rows yet"):
        _ = make().n_clusters_


@every_method
def test_threads_may_fit_their_own_models_and_share_one_to_predict(make):
    rows = blobs(0, 3000, range(0, 300, 5))
    shared = make().fit(rows)
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: (make().fit_predict(rows), shared.predict(rows)), range(3)))
    np.testing.assert_array_equal(answers, [(shared.labels_, shared.predict(rows))] * 3)


def test_fit_keeps_no_copy_of_the_pool_for_each_round():
    rows, model = np.random.default_rng(0).uniform(0, 1e6, (5000, 2)), EDDS(1.0, lifetime=None, chunk_size=50)
    model.fit(rows[:100])
    tracemalloc.start()
    model.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.pool_ids_) == len(rows) and peak < 50 * rows.nbytes
