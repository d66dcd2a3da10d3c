import numpy as np
import paper_oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_same_partition, brute_force_dbscan, brute_force_predict
from samples import KINDS, col, table

from ebbscan import VMDBSCAN

on_cases = pytest.mark.parametrize(("rows", "new_rows", "eps"), list(paper_oracles.cases()))


@on_cases
@pytest.mark.parametrize("rate", [None, 0.03, 0.6])
def test_follows_the_steps(rows, new_rows, eps, rate):
    model, first = VMDBSCAN(eps, learning_rate=rate or "auto").fit(rows), brute_force_dbscan(rows, eps, 5)[0]
    anchors, movers, moved, rate = paper_oracles.vibration(rows, first, eps, rate)
    assert_array_equal(model.dbscan_labels_, first)
    assert_array_equal(model.anchor_indices_, anchors)
    assert_array_equal(model.moved_, movers)
    assert_allclose(model.positions_, moved, atol=1e-12)
    assert model.learning_rate_ == pytest.approx(rate)
    labels = model.labels_
    assert_same_partition(labels, paper_oracles.repair(rows, first, brute_force_dbscan(model.positions_, eps, 5)[0]))
    assert_array_equal(np.unique(labels[labels >= 0]), np.arange(labels.max() + 1))
    assert_array_equal(
        model.predict(new_rows), brute_force_predict(new_rows, rows[labels >= 0], labels[labels >= 0], eps)
    )


@on_cases
def test_no_cluster_is_split_or_lost_and_no_pull_is_dbscan(rows, new_rows, eps):
    first, labels = brute_force_dbscan(rows, eps, 5)[0], VMDBSCAN(eps).fit_predict(rows)
    assert (labels[first >= 0] >= 0).all()
    assert len(set(zip(first[first >= 0], labels[first >= 0], strict=True))) == first.max() + 1
    assert_array_equal(VMDBSCAN(eps, learning_rate=0).fit_predict(rows), first)


def test_no_movers_is_dbscan():
    model = VMDBSCAN(1, 2).fit(col([0, 1, 2, 7, 8, 9]))
    assert (model.labels_.tolist(), model.moved_.any()) == ([0, 0, 0, 1, 1, 1], False)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "columns"), [(2100, 2), (400, 1), (300, 40)])
def test_pruning_finds_the_true_anchor(kind, count, columns):
    rows = table(kind, count, columns, np.random.default_rng(0))
    assert VMDBSCAN(1e12).fit(rows).anchor_indices_.tolist() == [paper_oracles.anchor(rows)]
