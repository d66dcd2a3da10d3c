"""What Canopy, AMF-IDBSCAN, IDBSCAN, DMDBSCAN and VMDBSCAN must all do."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import col, table
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import ebbscan
from ebbscan import AMFIDBSCAN, DMDBSCAN, IDBSCAN, VMDBSCAN, Canopy

DEFAULTS = [Canopy(), AMFIDBSCAN(), IDBSCAN(), DMDBSCAN(), VMDBSCAN()]
GROWING = [Canopy(0.3, min_size=2), *(AMFIDBSCAN(0.3, max_window=3, arrivals=rule) for rule in ("exact", "paper"))]
GROWING += [IDBSCAN(0.3, n_partitions=5, merge_threshold=threshold) for threshold in (0, 0.02)]
GIVEN = [*GROWING, DMDBSCAN([0.2, 0.5]), VMDBSCAN(0.3)]
ROWS = table("blobs", 900, 2, np.random.default_rng(0))


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


def learn(model, rows):
    model = clone(model)
    return model.fit(rows[:400]).partial_fit(rows[400:]) if hasattr(model, "partial_fit") else model.fit(rows)


@parametrize_with_checks(DEFAULTS)
def test_estimator_conventions(estimator, check):
    check(estimator)


@each(DEFAULTS)
@pytest.mark.parametrize("columns", [1, 30])
def test_one_row_and_identical_rows(model, columns):
    assert clone(model).fit_predict(np.ones((1, columns))).tolist() == [0 if isinstance(model, Canopy) else -1]
    assert clone(model).fit_predict(np.full((200, columns), 0.1)).tolist() == [0] * 200


@each(GIVEN)
def test_all_noise(model):
    fitted = learn(model, col(range(500)))
    assert (fitted.labels_.tolist(), fitted.predict(col([3])).tolist()) == ([-1] * 500, [-1])


@each(GIVEN)
def test_a_constant_column_changes_nothing(model):
    assert_array_equal(learn(model, np.c_[ROWS, np.full(900, 0.1)]).labels_, learn(model, ROWS).labels_)


@each(GIVEN)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("columns", [2, 24])
def test_rows_too_far_apart_to_measure_are_noise(model, columns):
    rows = np.pad(ROWS[:500], [(0, 0), (0, columns - 2)])
    rows[[7, 450], 0] = 1e300, -1e300
    labels = learn(model, rows).labels_
    assert (labels[[7, 450]].tolist(), labels.max() > 0) == ([-1, -1], True)


@each(GIVEN)
def test_the_input_is_neither_changed_nor_kept(model):
    rows = ROWS.copy()
    fitted = clone(model).fit(rows)
    assert_array_equal(rows, ROWS)
    rows[:] = 0
    assert_array_equal(fitted.predict(ROWS + 0.1), clone(model).fit(ROWS).predict(ROWS + 0.1))


@each(GIVEN)
def test_threads_change_nothing(model):
    rows = 6 * table("blobs", 15_000, 2, np.random.default_rng(0))
    assert_array_equal(*(clone(model).set_params(n_jobs=jobs).fit_predict(rows) for jobs in (1, 3)))


@each(GIVEN)
@pytest.mark.parametrize("count", [400, 600])
def test_a_saved_or_pickled_model_carries_on(model, count, tmp_path):
    original = learn(model, ROWS[:count])
    ebbscan.save(original, tmp_path / "model")
    models = original, ebbscan.load(tmp_path / "model"), pickle.loads(pickle.dumps(original))
    for fitted in models if hasattr(model, "partial_fit") else ():
        fitted.partial_fit(ROWS[count:])
    for copy in models[1:]:
        assert_array_equal(copy.labels_, original.labels_)
        assert_array_equal(copy.predict(ROWS + 0.1), original.predict(ROWS + 0.1))


@each(GIVEN)
def test_a_state_that_does_not_add_up_is_refused(model):
    state = learn(model, ROWS)._export()
    with pytest.raises(ValueError, match="saved"):
        clone(model)._restore(state | {"rows": state["rows"][:-1]})


@each(GROWING)
def test_a_refused_batch_changes_nothing(model):
    fitted = learn(model, ROWS[:600])
    with pytest.raises(ValueError, match="Row 1 has NaN"):
        fitted.partial_fit([[0, 0], [0, np.nan]])
    with pytest.raises(ValueError, match="features"):
        fitted.partial_fit([[0, 0, 0]])
    assert_array_equal(fitted.partial_fit(ROWS[600:]).labels_, learn(model, ROWS[:600]).partial_fit(ROWS[600:]).labels_)


def test_parameters_cannot_change_in_mid_stream():
    with pytest.raises(ValueError, match="parameter has changed"):
        AMFIDBSCAN(0.3).fit(ROWS).set_params(eps=1).partial_fit(ROWS)


IMPOSSIBLE = {
    Canopy: {"t2": 0, "t1": 1e-9, "min_size": 0},
    AMFIDBSCAN: {"eps": -1, "min_samples": 2.5, "max_window": 0.5, "t2": "big", "t1": np.nan, "arrivals": "fast"},
    IDBSCAN: {"eps": 1e200, "n_partitions": 0, "merge_threshold": -1, "n_jobs": 0},
    DMDBSCAN: {"eps_levels": [1, 0], "level_ratio": 0.5, "max_levels": 0},
    VMDBSCAN: {"learning_rate": 1.5, "cooling": 0, "fragment_ratio": 2},
}


@pytest.mark.parametrize(("method", "name"), [(method, name) for method in IMPOSSIBLE for name in IMPOSSIBLE[method]])
def test_an_impossible_parameter_is_named(method, name):
    model = method(**{name: IMPOSSIBLE[method][name]})
    with pytest.raises(ValueError, match=name):
        model.fit(ROWS[:50])
    assert not hasattr(model, "labels_")
