import numpy as np
import paper_oracles
import pytest
from numpy.testing import assert_array_equal
from oracle import assert_same_partition, brute_force_dbscan, brute_force_predict

from ebbscan import IDBSCAN

on_cases = pytest.mark.parametrize(("rows", "new_rows", "eps"), list(paper_oracles.cases()))


@on_cases
@pytest.mark.parametrize("threshold", [0, 0.05])
@pytest.mark.parametrize("cuts", [[], [250, 251, 400]])
def test_follows_the_steps(rows, new_rows, eps, threshold, cuts):
    model, batches = IDBSCAN(eps, 5, n_partitions=9, merge_threshold=threshold), np.split(rows, cuts)
    for batch in batches:
        model.partial_fit(batch)
    assert_array_equal(model.partitions_, paper_oracles.partitions(batches[0], rows[len(batches[0]) :], 9))
    labels, is_core, regions = paper_oracles.idbscan(rows, model.partitions_, eps, 5, threshold)
    predicted = brute_force_predict(new_rows, rows[is_core], labels[is_core], eps)
    assert_same_partition(np.r_[model.labels_, model.predict(new_rows)], np.r_[labels, predicted])
    assert_same_partition(model.regions_, regions)
    assert_array_equal(model.core_sample_indices_, np.flatnonzero(is_core))


@pytest.mark.parametrize("eps", [0.1, 0.4, 9])
@pytest.mark.parametrize("threshold", [0.1, 0.5, 1.5, 2.5])
def test_links_of_crowded_and_sparse_regions_are_counted_alike(eps, threshold):
    rng = np.random.default_rng(0)
    rows = np.r_[rng.normal(0, 0.1, (300, 2)), rng.uniform(-1, 1, (300, 2))]
    model = IDBSCAN(eps, 3, n_partitions=12, merge_threshold=threshold).fit(rows)
    assert_same_partition(model.labels_, paper_oracles.idbscan(rows, model.partitions_, eps, 3, threshold)[0])


@on_cases
def test_one_partition_is_dbscan_and_more_only_lose_cores(rows, new_rows, eps):
    (labels, is_core), model = brute_force_dbscan(rows, eps, 6), IDBSCAN(eps, n_partitions=20).fit(rows)
    assert_array_equal(IDBSCAN(eps, n_partitions=1).fit_predict(rows), labels)
    assert is_core[model.core_sample_indices_].all()
    assert (model.labels_[labels < 0] == -1).all()


@pytest.mark.parametrize(("count", "expected"), [(10, 1), (539, 2), (540, 3)])
def test_automatic_partitions(count, expected):
    assert IDBSCAN(0.1).fit(np.random.default_rng(0).random((count, 2))).n_partitions_ == expected
