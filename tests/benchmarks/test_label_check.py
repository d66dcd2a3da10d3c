import numpy as np
import pytest
from sklearn.cluster import DBSCAN

from benchmarks.euclidean import EARTH_RADIUS_METRES
from benchmarks.label_check import find_label_error
from benchmarks.workloads import Workload, blobs, embeddings

# Two clusters, a border row that both reach and that is nearer the second, and a noise row.
LINE = Workload(np.array([0, 0.1, 0.2, 0.8, 2.6, 3.2, 3.3, 3.4, 1.75, 9])[:, None], eps=1.0, min_samples=4)
LABELS = [0, 0, 0, 0, 1, 1, 1, 1, 0, -1]
CORE = [1, 1, 1, 1, 1, 1, 1, 1, 0, 0]


def check_line(labels=LABELS, core=CORE, border="first"):
    return find_label_error(LINE, np.array(labels), np.array(core, dtype=bool), border)


def check_fitted(workload, model):
    core = np.isin(np.arange(len(model.labels_)), model.core_sample_indices_)
    assert core.any()
    assert not core.all()
    return find_label_error(workload, model.labels_, core)


@pytest.mark.parametrize(
    "workload", [Workload(blobs(600, 2, 0, k=5), 0.8, 5), Workload(embeddings(300, 32, 0, k=5), 0.2, 5, "cosine")]
)
def test_scikit_learns_labels_pass(workload):
    points, eps, min_samples, metric = workload
    model = DBSCAN(eps, min_samples=min_samples, metric=metric).fit(points.astype(np.float64))
    assert check_fitted(workload, model) is None


def test_geo_agrees_with_haversine():
    points = np.random.default_rng(0).normal([60, 10], 0.01, (400, 2))
    model = DBSCAN(200 / EARTH_RADIUS_METRES, metric="haversine").fit(np.radians(points))
    assert check_fitted(Workload(points, 200, 5, "geo"), model) is None
    assert check_fitted(Workload(points, 210, 5, "geo"), model) is not None


def test_each_border_rule_accepts_only_its_own_answer():
    nearest = [*LABELS[:8], 1, -1]
    assert check_line() is None
    assert check_line(nearest, border="nearest") is None
    assert "lowest-numbered" in check_line(nearest)
    assert "nearest core row" in check_line(border="nearest")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"core": [1, 1, 1, 1, 1, 1, 1, 1, 0, 1]}, "marked core with only 1"),
        ({"core": [0, 1, 1, 1, 1, 1, 1, 1, 0, 0]}, "not marked core"),
        ({"labels": [0, 0, 0, 0, 1, 1, 2, 2, 0, -1]}, "another cluster"),
        ({"labels": [0, 0, 0, 0, 0, 0, 0, 0, 0, -1]}, "not connected"),
        ({"labels": [0, 0, 0, 0, -1, -1, -1, -1, 0, -1]}, "core row labelled as noise"),
        ({"labels": [0, 0, 0, 0, 1, 1, 1, 1, -1, -1]}, "is noise although"),
        ({"labels": [0, 0, 0, 0, 1, 1, 1, 1, 0, 1]}, "does not reach it"),
        ({"labels": [1, 1, 1, 1, 0, 0, 0, 0, 0, -1]}, "not numbered"),
        ({"labels": LABELS[:-1]}, "9 labels"),
    ],
)
def test_each_kind_of_mistake_is_caught(mistake, message):
    assert message in check_line(**mistake)
