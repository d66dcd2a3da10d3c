"""What every estimator that learns from a stream must do, whether its rows come one by one or in chunks."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks
from sklearn.base import clone

from ebbscan import AMFIDBSCAN, EDDS, EINCKM, IDBSCAN, ODED, Canopy, IncrementalDBSCAN

PLAIN_ODED = partial(ODED, refine=False)
ENDLESS = [IncrementalDBSCAN(0.5), EINCKM(), EDDS(), ODED(), PLAIN_ODED()]
GROWING = [AMFIDBSCAN(0.5), AMFIDBSCAN(0.5, arrivals="paper"), IDBSCAN(0.5), Canopy(2.0)]
RIVER_CHECKS = "learn_one pickling shuffle_features_no_impact predict_one_before_any_learn no_state_aliasing_with_input"
CHUNKS = [1, 50, 200, 1200, "fit"]
LONG = np.c_[np.random.default_rng(0).uniform(0, 10, 1200), np.random.default_rng(1).normal(0, 0.05, 1200)]


def learn(model, rows, chunk):
    if chunk == "fit":
        return model.fit(rows)
    for start in range(0, len(rows), chunk):
        if chunk == 1 and hasattr(model, "learn_one"):
            model.learn_one(dict(enumerate(rows[start])))
        else:
            model.partial_fit(rows[start : start + chunk])
    return model


@pytest.mark.parametrize("model", ENDLESS + GROWING, ids=repr)
def test_all_is_noise_before_any_learning(model):
    assert model.predict([[0, 0]]).tolist() == [-1]
    assert model in GROWING or model.predict_one({0: 0.0, 1: 0.0}) == -1


@pytest.mark.parametrize("model", ENDLESS + GROWING, ids=repr)
@pytest.mark.parametrize("chunk", CHUNKS)
def test_noise_exists_and_ids_last(model, chunk):
    rows = np.random.default_rng(0).normal(0, 0.2, (1200, 2)) + 10 * (np.arange(1200) % 2)[:, None]
    model = learn(clone(model), rows, chunk)
    near, other, far = model.predict([[0, 0], [10, 10], [1e6, -1e6]])
    assert min(near, other) >= 0 and near != other and far == -1
    is_costly = chunk == "fit" or (chunk == 1 and not hasattr(model, "learn_one"))
    learn(model, np.random.default_rng(1).normal(10, 0.2, (3000, 2)), 1000 if is_costly else chunk)
    assert model.predict([[10, 10]])[0] == other


def keeps_whole(model, chunk):
    labels = learn(clone(model), LONG, chunk).predict([[0.5, 0], [5, 0], [9.5, 0]])
    return labels.min() == labels.max() >= 0


@pytest.mark.parametrize("make", [IncrementalDBSCAN, AMFIDBSCAN, IDBSCAN, EDDS, ODED])
@pytest.mark.parametrize("eps", [0.5, 1])
@pytest.mark.parametrize("chunk", CHUNKS)
def test_a_long_cluster_is_one_cluster(make, eps, chunk):
    assert keeps_whole(make(eps), chunk)


@pytest.mark.parametrize("chunk", CHUNKS)
def test_oded_needs_no_radius_to_keep_a_long_cluster_whole(chunk):
    assert keeps_whole(ODED(), chunk)


@pytest.mark.parametrize("model", [EINCKM(), PLAIN_ODED(), PLAIN_ODED(0.5), PLAIN_ODED(1)], ids=repr)
@pytest.mark.parametrize("chunk", CHUNKS)
def test_merging_by_separation_keeps_a_long_cluster_whole_in_small_chunks_or_with_a_wider_factor(model, chunk):
    # Touching pieces of an even band have a separation of 1.73 if equal, and over 1.75 if one is a third longer.
    assert keeps_whole(model, chunk) == (chunk in (1, 50))
    assert keeps_whole(clone(model).set_params(merge_factor=2.25), chunk)


@pytest.mark.parametrize("model", ENDLESS, ids=repr)
def test_follows_rivers_conventions(model):
    checks.check_estimator(clone(model))
    # River has no data for clusterers, so check_estimator passes over the checks that need some.
    stream = [({"x": x, "y": y}, None) for x, y in np.random.default_rng(0).normal(0, 0.2, (120, 2)).tolist()]
    for name in RIVER_CHECKS.split():
        getattr(checks.common, f"check_{name}")(clone(model), stream)


@pytest.mark.parametrize("model", ENDLESS, ids=repr)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_matched_by_name_to_features_learnt_one_by_one(model, frame):
    model, rows = clone(model), np.random.default_rng(0).normal([0, 9], 0.2, (100, 2))
    for x, y in rows:
        model.learn_one({"x": x, "y": y})
    swapped = frame({"y": rows[:, 1], "x": rows[:, 0]})
    np.testing.assert_array_equal(model.predict(swapped), model.predict(rows))
    assert model.partial_fit(swapped).predict([[0, 9], [9, 0]]).clip(max=0).tolist() == [0, -1]
    with pytest.raises(ValueError, match="the frame has"):
        model.partial_fit(frame({"x": rows[:, 0], "z": rows[:, 1]}))
