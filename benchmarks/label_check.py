"""Check a clustering against the definition of DBSCAN, sharing no code with ebbscan.

Sampled rows are compared with every row by float64 brute force, and sampled clusters are walked from end to end.
"""

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from benchmarks.euclidean import as_euclidean
from benchmarks.workloads import Points, Workload

# Converting a metric rounds differently in every implementation, so pairs this close to eps may go either way.
SLACK = 1e-9
ROWS_PER_KIND = 200
# A walk gets slow on large or wide clusters, so only this many coordinates are walked.
WALKED_VALUES = 400_000


def find_label_error(workload: Workload, labels: np.ndarray, core: np.ndarray, border: str = "first") -> str | None:
    """Describe the first broken rule found, if any."""
    workload = as_euclidean(workload)
    rows = len(workload.points)
    if labels.shape != (rows,) or core.shape != (rows,):
        return f"{len(labels)} labels and {len(core)} core flags for {rows} rows"
    rng = np.random.default_rng(0)
    for kind in (core, ~core & (labels != -1), ~core & (labels == -1)):
        for row in rng.permutation(np.flatnonzero(kind))[:ROWS_PER_KIND]:
            if error := _row_error(workload, labels, core, row, border):
                return f"row {row} {error}"
    if border == "first" and not _numbered_by_first_core_row(labels[core]):
        return "clusters are not numbered by their first core row"
    return _false_merge(workload.points[core], labels[core], workload.eps, rng)


def _row_error(workload: Workload, labels: np.ndarray, core: np.ndarray, row: int, border: str) -> str | None:
    points, eps, min_samples, _ = workload
    distance = cdist(points[row, None], points)[0]
    surely, maybe = distance <= eps * (1 - SLACK), distance <= eps * (1 + SLACK)
    sure_labels = labels[surely & core]
    if core[row]:
        if maybe.sum() < min_samples:
            return f"is marked core with only {maybe.sum()} neighbours"
        if labels[row] < 0:
            return "is a core row labelled as noise"
        return "has a core neighbour in another cluster" if (sure_labels != labels[row]).any() else None
    if surely.sum() >= min_samples:
        return f"is not marked core despite {surely.sum()} neighbours"
    if labels[row] == -1:
        return "is noise although a core row reaches it" if len(sure_labels) else None
    own_cores = maybe & core & (labels == labels[row])
    if not own_cores.any():
        return "is in a cluster that does not reach it"
    if border == "first" and (sure_labels < labels[row]).any():
        return "is not in the lowest-numbered cluster that reaches it"
    if border == "nearest" and distance[own_cores].min() > distance[core].min() + eps * SLACK:
        return "is not in the cluster of its nearest core row"
    return None


def _numbered_by_first_core_row(core_labels: np.ndarray) -> bool:
    clusters, first_rows = np.unique(core_labels, return_index=True)
    return np.array_equal(clusters[np.argsort(first_rows)], np.arange(len(clusters)))


def _false_merge(core_points: Points, core_labels: np.ndarray, eps: float, rng: np.random.Generator) -> str | None:
    """No rule about one row notices two separate clusters under one label."""
    clusters, sizes = np.unique(core_labels, return_counts=True)
    rows_left = WALKED_VALUES // core_points.shape[1]
    for index in rng.permutation(len(clusters))[:ROWS_PER_KIND]:
        if sizes[index] <= rows_left:
            rows_left -= sizes[index]
            if not _is_connected(core_points[core_labels == clusters[index]], eps):
                return f"the core rows of cluster {clusters[index]} are not connected"
    return None


def _is_connected(points: Points, eps: float) -> bool:
    frontier, unreached = np.split(np.unique(points, axis=0), [1])
    while len(frontier) and len(unreached):
        distance, _ = cKDTree(frontier).query(unreached, distance_upper_bound=eps * (1 + SLACK))
        frontier, unreached = unreached[np.isfinite(distance)], unreached[np.isinf(distance)]
    return not len(unreached)
