import numpy as np
import pytest
from sklearn.cluster import DBSCAN

from benchmarks.euclidean import as_euclidean
from benchmarks.radius import joining_radii, radius_for_noise
from benchmarks.workloads import Workload


@pytest.mark.parametrize("share", [0.05, 0.3])
@pytest.mark.parametrize(("metric", "columns"), [("euclidean", 3), ("cosine", 24), ("geo", 2)])
def test_radius_leaves_the_requested_share_as_noise(metric, columns, share):
    points = np.random.default_rng(0).normal(size=(1_000, columns))
    radius = radius_for_noise(joining_radii(points, 10, metric), share)
    points, eps, _, _ = as_euclidean(Workload(points, radius, 10, metric))
    assert np.mean(DBSCAN(eps, min_samples=10).fit_predict(points) == -1) == pytest.approx(share, abs=0.01)


def test_radius_avoids_a_distance_that_many_rows_share():
    assert radius_for_noise(np.array([0.0, 2.0, 2.0, 7.0]), 0.25) == 2.001
