import numpy as np
import paper_oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import brute_force_dbscan

from ebbscan import DMDBSCAN

on_cases = pytest.mark.parametrize(("rows", "new_rows", "eps"), list(paper_oracles.cases()))


@on_cases
def test_follows_the_steps(rows, new_rows, eps):
    radii = [0.8 * eps, 1.1 * eps, 1.6 * eps, 99 * eps, 100 * eps]
    model, (labels, predicted) = DMDBSCAN(radii[::-1]).fit(rows), paper_oracles.dmdbscan(rows, radii, 5, new_rows)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.predict(new_rows), predicted)


@on_cases
def test_one_level_is_dbscan_and_later_ones_relabel_nothing(rows, new_rows, eps):
    labels, model = brute_force_dbscan(rows, eps, 5)[0], DMDBSCAN([eps, 2 * eps]).fit(rows)
    assert_array_equal(DMDBSCAN([eps]).fit_predict(rows), labels)
    assert_array_equal(np.where(model.levels_ == 0, model.labels_, -1), labels)


@pytest.mark.parametrize(("ratio", "most", "count"), [(3, 4, 4), (3, 2, 2), (1.5, 6, 6), (1e9, 4, 1)])
def test_levels_follow_the_steps_rise_and_scale_with_the_data(ratio, most, count):
    rng = np.random.default_rng(0)
    rows = np.vstack([(rng.random((150, 2)) + 3) * 8.0**level for level in range(4)] + [np.zeros((9, 2))])
    model = DMDBSCAN(level_ratio=ratio, max_levels=most)
    levels = model.fit(rows).eps_levels_
    assert_allclose(levels, paper_oracles.density_levels(rows, 5, ratio, most))
    assert len(levels) == count
    assert (np.diff(levels) >= 0).all()
    assert_allclose(model.fit(rows * 1000).eps_levels_, levels * 1000)


def test_the_fringe_of_a_pile_takes_its_label():
    ring = 0.3 * np.c_[np.cos(np.arange(30)), np.sin(np.arange(30))]
    piles = np.array([[9.0, 0], [0, 0]])
    rows = np.r_[np.tile(piles, (1500, 1)), ring, ring + piles[0]]
    assert DMDBSCAN([0.01, 0.5]).fit_predict(rows)[3000:].tolist() == [1] * 30 + [0] * 30
