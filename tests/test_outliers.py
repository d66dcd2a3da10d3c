import numpy as np
import pytest
from numpy.random import default_rng as R
from numpy.testing import assert_allclose, assert_array_equal
from samples import KINDS, table
from sklearn.utils.estimator_checks import parametrize_with_checks

from ebbscan import OutlierRanker, load, save


@parametrize_with_checks([OutlierRanker()])
def test_estimator_conventions(estimator, check):
    check(estimator)


def test_scores_follow_their_definition():
    X = R(0).normal(size=(64, 6)) * [1, 10, 100, 1, 1, 1]
    deviations = X - np.median(X, axis=0)
    compressed = np.arcsinh(deviations / (np.quantile(abs(deviations), 0.9, axis=0) / 1.645))
    ranked = np.sort(abs(compressed[:, None] - compressed).sum(axis=2), axis=1)
    assert_allclose(OutlierRanker().fit(X).scores_, ranked[:, [1, 2, 4, 8, 16]].mean(axis=1), rtol=2e-4)


def test_repeated_rows():
    scores = OutlierRanker().fit(np.r_[np.zeros((30, 2)), R(0).normal(size=(100, 2)), [[12, 12]]]).scores_
    assert np.isfinite(scores).all()
    assert scores.argmax() == 130
    assert len(set(scores[:30])) == 1


def test_reasons_across_units():
    X = R(0).normal(size=(300, 4)) * [1, 1000, 0.01, 1]
    X[17, 2] = 0.2
    ranker = OutlierRanker().fit(X)
    assert (ranker.scores_.argmax(), ranker.explain(X)[17].argmax()) == (17, 2)
    assert_array_equal(ranker.explain(X).sum(axis=1), ranker.scores_)
    assert abs(X[ranker.similar_rows(X[17:18]), 2]).max() < 0.05


@pytest.mark.parametrize(("rows", "clump"), [(100, 5), (500, 20), (2000, 60), (20_000, 200)])
@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.parametrize("columns", [2, 6])
def test_a_small_distant_clump_does_not_hide_itself(rows, clump, jitter, columns):
    rng = R(rows)
    X = np.r_[rng.normal(size=(rows, columns)), rng.normal(8, jitter, (clump, columns))]
    scores = OutlierRanker().fit(X).scores_
    assert scores[rows:].min() > scores[:rows].max()


def test_among_few_distinct_rows_the_rare_are_strangest():
    X = np.repeat(np.eye(4), [600, 300, 97, 3], axis=0)
    scores = OutlierRanker().fit(X).scores_[[0, 600, 900, 999]]
    assert (np.diff(scores) > 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_row_order_threads_and_saving_change_nothing(kind, tmp_path):
    X, shuffle = table(kind, 3000, 3, R(1)), R(2).permutation(3000)
    ranker = OutlierRanker().fit(X)
    assert_array_equal(OutlierRanker(n_jobs=1).fit(X[shuffle]).scores_, ranker.scores_[shuffle])
    save(ranker, tmp_path / "ranker")
    assert_array_equal(load(tmp_path / "ranker").outlier_score(X), ranker.scores_)


@pytest.mark.parametrize("X", [[[1.0]], [[0.0], [1]], np.ones((50, 2)), [[1.7e308], [-1.7e308], [0], [1e-300]]])
def test_scores_are_finite_on_degenerate_tables(X):
    ranker = OutlierRanker().fit(X)
    assert np.isfinite(ranker.scores_).all()
    assert np.isfinite(ranker.outlier_score(np.full((1, np.shape(X)[1]), -1e308))).all()


def test_an_outlier_is_compared_with_ordinary_rows_not_with_other_outliers():
    X = np.r_[R(0).normal(size=(500, 2)), [[0, 20], [0, 30], [0, 40]]]
    assert OutlierRanker().fit(X).similar_rows(X[500:]).max() < 500


@pytest.mark.parametrize(
    "damage",
    [{"points": np.full((5, 5), np.nan)}, {"centres": np.full(5, np.inf)}, {"rows": np.zeros((5, 2))}, {"rows": 3}],
)
def test_state_that_does_not_add_up_is_refused(damage):
    with pytest.raises(ValueError, match="reference rows"):
        OutlierRanker()._restore(OutlierRanker().fit(np.eye(5))._export() | damage)
