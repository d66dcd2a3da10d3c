import math

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from sklearn.metrics import adjusted_rand_score

from ebbscan import scores
from ebbscan.engine.matching import heaviest_matching

CLASSES, LABELS = [0, 0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 0, 0, 1, 1, 1, 1, 2, -1, -1]
ROWS = np.arange(10.0)[:, None]
BY_CLASS = {"error": 30, "weka_error": 10, "pairwise_f": 0.5714, "class_f": 0.75, "purity": 0.875, "entropy": 0.4056}


@pytest.mark.parametrize("names", [[0, 1, 2], [-1, 5, 2], ["b", "a", "c"], ["b", None, 1.5]])
def test_worked_example_whatever_the_classes_are_called(names):
    truth, by_class = [names[index] for index in CLASSES], BY_CLASS | {"ari": adjusted_rand_score(CLASSES, LABELS)}
    expected = by_class | {"clusters": 3, "unclustered": 2, "sse": 7}
    assert scores.score_all(truth, LABELS, ROWS) == pytest.approx(expected, abs=1e-4)
    assert {name: getattr(scores, name)(truth, LABELS) for name in by_class} == pytest.approx(by_class, abs=1e-4)
    assert (scores.clusters(LABELS), scores.unclustered(LABELS), scores.sse(ROWS + 1e12, LABELS)) == (3, 2, 7)


def test_all_noise():
    expected = {"clusters": 0, "unclustered": 10, "error": 100, "weka_error": 0, "pairwise_f": 0, "class_f": 0}
    expected |= {"purity": math.nan, "entropy": math.nan, "sse": 0, "ari": 0}
    assert scores.score_all(CLASSES, [-1] * 10, ROWS) == pytest.approx(expected, nan_ok=True)


def test_as_many_clusters_and_classes_as_rows():
    found = scores.score_all(np.arange(100_000), np.arange(100_000)[::-1])
    assert (found["error"], found["pairwise_f"], found["purity"]) == (0, 1, 1)


@pytest.mark.parametrize("solver_cells", [0, 30, 10**9])
def test_matching_agrees_with_the_dense_solver(solver_cells):
    rng = np.random.default_rng(0)
    for _ in range(60):
        shape = rng.integers(1, 12, 2)
        table = rng.integers(1, rng.choice([2, 5, 60]), shape) * (rng.random(shape) < rng.random())
        best = table[linear_sum_assignment(table, maximize=True)].sum()
        assert heaviest_matching(coo_array(table), solver_cells) == best


@pytest.mark.parametrize(
    ("truth", "labels", "message"),
    [([0], [0, 1], "one class for each"), ([0], [0.5], "whole"), ([0], [-2], "whole"), ([], [], "no rows")],
)
def test_bad_input(truth, labels, message):
    with pytest.raises(ValueError, match=message):
        scores.score_all(truth, labels)
