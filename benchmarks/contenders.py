"""The batch implementations in the race, each set up on its best route.

Imports wait until a contender is prepared, so that no process loads a rival's thread pool.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.euclidean import as_euclidean
from benchmarks.workloads import Points, Workload

SLOW_PEER_MAX_ROWS = 100_000

# Takes points; returns their labels, and the core rows as indices or as a mask.
Fit = Callable[[Points], tuple[np.ndarray, np.ndarray]]


class Contender(NamedTuple):
    """`prepare` converts the workload, off the clock, and returns the call to time with its input."""

    name: str
    prepare: Callable[[Workload], tuple[Fit, Points]]
    min_columns: int = 1
    max_columns: float = math.inf
    max_rows: float = SLOW_PEER_MAX_ROWS
    exact: bool = False


def peers_for(workload: Workload, all_peers: bool) -> list[Contender]:
    rows, columns = workload.points.shape
    columns = 3 if workload.metric == "geo" else columns
    return [p for p in PEERS if p.min_columns <= columns <= p.max_columns and (all_peers or rows <= p.max_rows)]


def _prepare_ebbscan(workload: Workload) -> tuple[Fit, Points]:
    from ebbscan import DBSCAN

    points, eps, min_samples, metric = workload
    return partial(_fit, partial(DBSCAN, eps, min_samples=min_samples, metric=metric)), points


def _prepare_dbscan_package(workload: Workload) -> tuple[Fit, Points]:
    from dbscan import DBSCAN

    # It computes in float64 only, so float32 input would charge it for a conversion.
    points, eps, min_samples, _ = as_euclidean(workload)
    return lambda rows: DBSCAN(rows, eps, min_samples), points


def _prepare_scikit_learn(algorithm: str, workload: Workload) -> tuple[Fit, Points]:
    from sklearn.cluster import DBSCAN

    points, eps, min_samples, _ = as_euclidean(workload)
    if algorithm == "brute":  # Its trees, unlike this path, compute in float64 only.
        points = points.astype(workload.points.dtype, copy=False)
    return partial(_fit, partial(DBSCAN, eps, min_samples=min_samples, algorithm=algorithm, n_jobs=-1)), points


def _prepare_referee(workload: Workload) -> tuple[Fit, Points]:
    points, eps, min_samples, _ = as_euclidean(workload)
    # Whole-number shifts keep gridded data on its grid.
    return _prepare_scikit_learn("brute", Workload(points - points.mean(axis=0).round(), eps, min_samples))


def _prepare_intelex(workload: Workload) -> tuple[Fit, Points]:
    from sklearnex.cluster import DBSCAN

    points, eps, min_samples, _ = as_euclidean(workload)
    points = points.astype(workload.points.dtype, copy=False)
    return partial(_fit, partial(DBSCAN, eps, min_samples=min_samples, n_jobs=-1)), points


def _fit(new_estimator: Callable[[], Any], points: Points) -> tuple[np.ndarray, np.ndarray]:
    model = new_estimator().fit(points)
    return model.labels_, model.core_sample_indices_


EBBSCAN = Contender("ebbscan", _prepare_ebbscan, max_rows=math.inf, exact=True)

# Not in the race. Brute force misjudges close calls in float32 or far from the origin; this settles them.
REFEREE = Contender("scikit-learn brute in centred float64", _prepare_referee, exact=True)

# Which of scikit-learn's algorithms is best depends on the data, so every one that could win takes part.
PEERS = (
    Contender("dbscan", _prepare_dbscan_package, min_columns=2, max_columns=20, max_rows=math.inf),
    Contender("scikit-learn kd_tree", partial(_prepare_scikit_learn, "kd_tree"), max_columns=128, exact=True),
    Contender("scikit-learn ball_tree", partial(_prepare_scikit_learn, "ball_tree"), 16, 128, exact=True),
    Contender("scikit-learn brute", partial(_prepare_scikit_learn, "brute"), min_columns=4),
    Contender("scikit-learn-intelex", _prepare_intelex),
)
