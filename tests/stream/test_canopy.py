import numpy as np
import paper_oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import distances
from samples import col

from ebbscan import Canopy

on_cases = pytest.mark.parametrize(("rows", "new_rows", "eps"), list(paper_oracles.cases()))


@on_cases
@pytest.mark.parametrize("min_size", [1, 3])
def test_follows_the_steps_in_any_batches(rows, new_rows, eps, min_size):
    leaders, owners = paper_oracles.canopy(rows, eps)
    visible = np.flatnonzero(np.bincount(owners) >= min_size)
    near = distances(new_rows, rows[leaders[visible]]) < eps * eps
    for cuts in [], [1, 2, 50, 51, 300]:
        model = Canopy(eps, min_size=min_size)
        for batch in np.split(rows, cuts):
            model.partial_fit(batch)
        assert_array_equal(model.labels_, np.where(np.isin(owners, visible), np.searchsorted(visible, owners), -1))
        assert_array_equal(model.leaders_, rows[leaders[visible]])
        assert_allclose(model.cluster_centers_, [rows[owners == canopy].mean(axis=0) for canopy in visible])
        assert_array_equal(model.predict(new_rows), np.where(near.any(axis=1), near.argmax(axis=1), -1))


@on_cases
def test_leaders_are_apart_owners_are_near_and_neighbours_share_a_canopy(rows, new_rows, eps):
    t2 = 2 * eps
    model = Canopy(t2, t2 + eps).fit(rows)
    assert (distances(model.leaders_, model.leaders_)[~np.eye(model.n_canopies_, dtype=bool)] >= t2 * t2).all()
    assert (distances(rows, model.leaders_)[np.arange(len(rows)), model.labels_] < t2 * t2).all()
    shares = np.zeros((len(rows), len(rows)), bool)
    for members in map(model.members_of, range(model.n_canopies_)):
        shares[np.ix_(members, members)] = True
    assert shares[distances(rows, rows) <= eps * eps].all()
    assert not shares.all()


def test_automatic_radii_come_from_the_first_rows():
    model = Canopy().fit(col([0, 2, 4])).partial_fit(col([100]))
    assert (model.t2_, model.t1_, model.labels_.tolist()) == (2, 2.5, [0, 1, 2, 3])
    assert Canopy().fit(np.full((7, 2), 0.1)).t2_ == 1
