"""scikit-learn's own tests of DBSCAN and of estimators, run on ours."""

import pytest
from sklearn.cluster.tests import test_dbscan as theirs
from sklearn.utils.estimator_checks import parametrize_with_checks

import ebbscan

globals().update({name: test for name, test in vars(theirs).items() if name.startswith("test_")})


@pytest.fixture(autouse=True)
def use_ours(monkeypatch):
    monkeypatch.setattr(theirs, "DBSCAN", ebbscan.DBSCAN)
    monkeypatch.setattr(theirs, "dbscan", ebbscan.dbscan)


@pytest.fixture(params=[0, 42])
def global_random_seed(request):
    return request.param


@parametrize_with_checks([ebbscan.DBSCAN(), ebbscan.DBSCAN("auto", border="nearest")])
def test_estimator_conventions(estimator, check):
    check(estimator)
