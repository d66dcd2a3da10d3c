"""DBSCAN by its definition, on a full matrix of distances. It shares no code with the product."""

from fractions import Fraction

import numpy as np


def distances(rows, others, metric="euclidean"):
    """Distances in a form to compare with `bound(eps, metric)`: squared for Euclidean, as scikit-learn has it."""
    a, b = np.asarray(rows, float)[:, None, :], np.asarray(others, float)[None, :, :]
    if metric in ("haversine", "geo"):
        a, b = (np.radians(a), np.radians(b)) if metric == "geo" else (a, b)
        half = np.sin((a - b) / 2) ** 2
        angle = 2 * np.arcsin(
            np.sqrt(np.minimum(1, half[..., 0] + np.cos(a[..., 0]) * np.cos(b[..., 0]) * half[..., 1]))
        )
        return angle * (6_371_008.8 if metric == "geo" else 1)
    if metric == "cosine":
        a, b = (side[:, 0] / np.linalg.norm(side[:, 0], axis=1, keepdims=True) for side in (a, b.swapaxes(0, 1)))
        return distances(a, b) / 2
    total = np.zeros((a.shape[0], b.shape[1]))
    with np.errstate(over="ignore"):
        for column in range(a.shape[2]):
            gap = np.abs(a[..., column] - b[..., column])
            total = (
                np.maximum(total, gap)
                if metric == "chebyshev"
                else total + (gap if metric == "manhattan" else gap * gap)
            )
    return total


def bound(eps, metric="euclidean"):
    return eps * eps if metric == "euclidean" else eps


def brute_force_predict(new_rows, cores, clusters, eps, metric="euclidean", border="nearest"):
    labels = np.full(len(new_rows), -1)
    if len(cores):
        for row, apart in enumerate(distances(new_rows, cores, metric)):
            near = np.flatnonzero(apart <= bound(eps, metric))
            if len(near) and border == "first":
                labels[row] = clusters[near].min()
            elif len(near):
                tied = near[apart[near] == apart[near].min()]
                labels[row] = clusters[min(tied, key=lambda core: tuple(cores[core]))]
    return labels


def brute_force_dbscan(rows, eps, min_samples, metric="euclidean", weights=None, border="nearest"):
    """Labels, numbered by first core row, and core flags."""
    rows = np.asarray(rows, float)
    near = distances(rows, rows, metric) <= bound(eps, metric)
    if weights is None:
        is_core = near.sum(axis=1) >= min_samples
    else:
        exact = np.array([Fraction(str(weight)) for weight in np.asarray(weights).tolist()], object)
        is_core = np.array([sum(exact[mask]) >= min_samples for mask in near], bool)
    labels = np.full(len(rows), -1)
    for seed in np.flatnonzero(is_core):
        if labels[seed] < 0:
            frontier, cluster = [seed], labels.max() + 1
            while len(frontier):
                labels[frontier] = cluster
                frontier = np.flatnonzero(near[frontier].any(axis=0) & is_core & (labels < 0))
    labels[~is_core] = brute_force_predict(rows[~is_core], rows[is_core], labels[is_core], eps, metric, border)
    return labels, is_core


def assert_same_partition(labels, expected):
    """The same noise and the same groups, whatever their numbers."""
    labels, expected = np.asarray(labels), np.asarray(expected)
    np.testing.assert_array_equal(labels < 0, expected < 0)
    pairs = set(zip(labels.tolist(), expected.tolist(), strict=True))
    assert len(pairs) == len(set(labels.tolist())) == len(set(expected.tolist()))
