import numpy as np
import paper_oracles
import pytest
from numpy.testing import assert_array_equal
from oracle import assert_same_partition, brute_force_dbscan, distances
from samples import col, table

from ebbscan import AMFIDBSCAN, Canopy
from ebbscan.engine.methods import ranges
from ebbscan.engine.methods.categories import fold_categories

on_cases = pytest.mark.parametrize(("rows", "new_rows", "eps"), list(paper_oracles.cases()))


def assert_follows_the_steps(model, rows, new_rows):
    settings = model.eps_, model.min_samples_, model.max_window_
    labels, replacements = paper_oracles.amf_idbscan(rows, *settings)
    predicted = paper_oracles.amf_idbscan(rows, *settings, new_rows)[0]
    assert_same_partition(np.r_[model.labels_, model.predict(new_rows)], np.r_[labels, predicted])
    assert model.filtered_.nonzero()[0].tolist() == list(replacements)
    assert_array_equal(model.replacements_, np.reshape(list(replacements.values()), (-1, rows.shape[1])))


@on_cases
@pytest.mark.parametrize("max_window", ["auto", 2.5])
def test_follows_the_steps(rows, new_rows, eps, max_window):
    model = AMFIDBSCAN(eps, max_window=max_window).fit(rows)
    assert model.filtered_.any() or rows.shape[1] == 1  # on a line, a window seldom has a row at its end
    assert_follows_the_steps(model, rows, new_rows)


@on_cases
def test_row_order_batches_and_canopies_change_nothing(rows, new_rows, eps, monkeypatch):
    monkeypatch.setattr(ranges, "PAIRS_AT_ONCE", 200)
    rows = np.random.default_rng(0).permutation(rows)
    model = AMFIDBSCAN(eps, t2=eps / 3, t1=eps / 9)
    for batch in np.split(rows, [1, 2, 300, 420, 470, 490, 499]):
        model.partial_fit(batch).predict(new_rows)
    assert_follows_the_steps(model, rows, new_rows)
    assert model.t1_ == eps / 3 + eps
    assert_array_equal(model.canopy_.labels_, paper_oracles.canopy(rows, eps / 3)[1])


@on_cases
def test_the_filter_only_adds_near_misses_to_dbscans_clusters(rows, new_rows, eps):
    model, dbscan = AMFIDBSCAN(eps).fit(rows), brute_force_dbscan(rows, eps, 6)[0]
    assert_array_equal(np.where(model.filtered_, -1, model.labels_), dbscan)
    assert model.labels_.max() == dbscan.max()
    assert (model.labels_[np.sort(distances(rows, rows))[:, 1] > (model.max_window_ * eps) ** 2] == -1).all()
    assert_array_equal(AMFIDBSCAN(eps, max_window=1).fit_predict(rows), dbscan)


@pytest.mark.parametrize(("level", "stray", "folds"), [(0.5**0.5, 0, True), (0.5**0.5, 1, False), (1, 1, True)])
def test_one_hot_columns(level, stray, folds):
    rng = np.random.default_rng(0)
    categories = [np.eye(12)[np.minimum(rng.geometric(0.6, 600), 12) - 1] * level for _ in range(2)]
    rows = np.hstack([categories[0], 0.6 * rng.normal(size=(600, 3)), np.ones((600, 1)), categories[1]])
    rows[: 50 * stray, :12] = 0  # these differ from others in just one column, which is within reach
    assert (fold_categories(rows, 0.96)[0].shape[1] == 4) == folds
    model = AMFIDBSCAN(0.6, max_window=1.6).fit(rows[:500])
    assert model.filtered_.any()
    assert_follows_the_steps(model, rows[:500], rows[500:])


def test_the_printed_rule_reaches_only_as_far_as_eps_from_a_mean_and_never_merges():
    first, later = col([0, 1, 2, 3, 4, 8, 9]), col([2.5, 5, 6, 7, 30])
    paper, exact = (AMFIDBSCAN(1, 2, max_window=1, arrivals=rule).fit(first) for rule in ("paper", "exact"))
    assert paper.partial_fit(later).partial_fit(col([6.5])).labels_.tolist() == [0] * 5 + [1, 1, 0, 2, 2, 2, -1, 2]
    assert paper.partial_fit(col([31])).labels_[[11, 13]].tolist() == [3, 3]
    assert exact.partial_fit(later).labels_.tolist() == [0] * 11 + [-1]


def test_automatic_parameters_are_held():
    rows = table("blobs", 300, 3, np.random.default_rng(0))
    model, first = AMFIDBSCAN().fit(rows).partial_fit(rows * 9), AMFIDBSCAN().fit(rows)
    assert (model.eps_, model.t2_, model.max_window_) == (first.eps_, Canopy().fit(rows).t2_, 9 ** (1 / 3))
    assert model.n_canopies_ > first.n_canopies_
