"""Scores a clustering against known classes.

Label -1 is never a cluster, while a true class of -1 is an ordinary class. Classes may be numbers or text.

Examples
--------
>>> scores = score_all(list("aaaabbbccc"), [0, 0, 0, 1, 1, 1, 1, 2, -1, -1])
>>> scores["clusters"], scores["unclustered"], scores["error"], scores["purity"]
(3, 2, 30.0, 0.875)
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from .engine.arrays import Ints
from .engine.matching import heaviest_matching

__all__ = [
    "ari",
    "class_f",
    "clusters",
    "entropy",
    "error",
    "pairwise_f",
    "purity",
    "score_all",
    "sse",
    "unclustered",
    "weka_error",
]


def score_all(truth: ArrayLike, labels: ArrayLike, X: ArrayLike | None = None) -> dict[str, Any]:
    """Every score of this module by name. `sse` is NaN without the rows `X`."""
    classes, found = _paired(truth, labels)
    tally = _tally(classes, found)
    matched = heaviest_matching(tally.cells)
    return {
        "clusters": len(tally.cluster_sizes),
        "unclustered": unclustered(found),
        "error": tally.percent(len(found) - matched),
        "weka_error": tally.percent(tally.clustered - matched),
        "pairwise_f": tally.pairwise_f(),
        "class_f": tally.class_f(),
        "purity": tally.purity(),
        "entropy": tally.entropy(),
        "sse": math.nan if X is None else sse(X, found),
        "ari": ari(classes, found),
    }


def clusters(labels: ArrayLike) -> int:
    """How many distinct labels are not -1."""
    found = _as_labels(labels)
    return len(np.unique(found[found >= 0]))


def unclustered(labels: ArrayLike) -> int:
    """How many rows are labelled -1."""
    return int(np.count_nonzero(_as_labels(labels) < 0))


def error(truth: ArrayLike, labels: ArrayLike) -> float:
    """The percentage of rows that the best one-to-one pairing of clusters with classes gets wrong or leaves out."""
    tally = _tally(*_paired(truth, labels))
    return tally.percent(int(tally.class_sizes.sum()) - heaviest_matching(tally.cells))


def weka_error(truth: ArrayLike, labels: ArrayLike) -> float:
    """`error`, except that unclustered rows cost nothing. All noise scores 0, so show `unclustered` beside it."""
    tally = _tally(*_paired(truth, labels))
    return tally.percent(tally.clustered - heaviest_matching(tally.cells))


def pairwise_f(truth: ArrayLike, labels: ArrayLike) -> float:
    """The harmonic mean of precision and recall over pairs of rows; 1 if there are no pairs."""
    return _tally(*_paired(truth, labels)).pairwise_f()


def class_f(truth: ArrayLike, labels: ArrayLike) -> float:
    """Each class's best F against any one cluster, weighted by the class's size; 0 with no cluster."""
    return _tally(*_paired(truth, labels)).class_f()


def purity(truth: ArrayLike, labels: ArrayLike) -> float:
    """The share of clustered rows that are of their cluster's commonest class; NaN with no cluster."""
    return _tally(*_paired(truth, labels)).purity()


def entropy(truth: ArrayLike, labels: ArrayLike) -> float:
    """The mean entropy of the classes inside a cluster, in bits; NaN with no cluster."""
    return _tally(*_paired(truth, labels)).entropy()


def ari(truth: ArrayLike, labels: ArrayLike) -> float:
    """The adjusted Rand index, with -1 as one more label."""
    return float(adjusted_rand_score(*_paired(truth, labels)))


def sse(X: ArrayLike, labels: ArrayLike) -> float:
    """The sum over clustered rows of the squared distance to their cluster's mean."""
    rows, found = np.asarray(X), _as_labels(labels)
    if rows.ndim != 2 or len(rows) != len(found):
        raise ValueError(f"X must be a table with a row for each of {len(found)} labels, not of shape {rows.shape}.")
    clustered = np.flatnonzero(found >= 0)
    _, firsts, codes, sizes = np.unique(found[clustered], return_index=True, return_inverse=True, return_counts=True)
    total = 0.0
    for column in rows.T:
        values = column[clustered].astype(np.float64)
        values -= values[firsts][codes]  # so that rows far from the origin lose no digits
        values -= (np.bincount(codes, values) / sizes)[codes]
        total += float(np.square(values).sum())
    return total


class _Tally(NamedTuple):
    cells: coo_array  # (clusters, classes): how many rows each pair shares
    cluster_sizes: Ints
    class_sizes: Ints  # unclustered rows included

    @property
    def clustered(self) -> int:
        return int(self.cluster_sizes.sum())

    def percent(self, rows: int) -> float:
        return 100 * rows / int(self.class_sizes.sum())

    def pairwise_f(self) -> float:
        pairs = _pairs(self.cluster_sizes) + _pairs(self.class_sizes)
        return 2 * _pairs(self.cells.data) / pairs if pairs else 1.0

    def class_f(self) -> float:
        cells, best = self.cells, np.zeros(len(self.class_sizes))
        np.maximum.at(best, cells.col, 2 * cells.data / (self.cluster_sizes[cells.row] + self.class_sizes[cells.col]))
        return float(np.average(best, weights=self.class_sizes))

    def purity(self) -> float:
        return int(self.cells.max(axis=1).sum()) / self.clustered if self.clustered else math.nan

    def entropy(self) -> float:
        surprise = np.log2(self.cluster_sizes[self.cells.row] / self.cells.data)
        return float((self.cells.data * surprise).sum()) / self.clustered if self.clustered else math.nan


def _pairs(sizes: Ints) -> int:
    return int((sizes * (sizes - 1) // 2).sum())


def _tally(classes: Ints, labels: Ints) -> _Tally:
    counts = contingency_matrix(labels, classes, sparse=True)
    cells = coo_array(counts[1:] if labels.min() < 0 else counts)
    return _Tally(cells, cells.sum(axis=1), np.bincount(classes))


def _as_labels(labels: ArrayLike) -> Ints:
    found = np.asarray(labels)
    is_whole = found.dtype.kind in "iu" or (found.dtype.kind == "f" and np.array_equal(found, np.rint(found)))
    if found.ndim != 1 or not is_whole or (found < -1).any() or np.isinf(found).any():
        raise ValueError("labels must hold one whole number for each row: its cluster from 0 up, or -1 for none.")
    return found.astype(np.int64, copy=False)


def _paired(truth: ArrayLike, labels: ArrayLike) -> tuple[Ints, Ints]:
    """The classes numbered from 0, and the labels."""
    classes, found = np.asarray(truth), _as_labels(labels)
    if classes.shape != found.shape:
        raise ValueError(f"truth must hold one class for each of {len(found)} labels, not have shape {classes.shape}.")
    if not len(found):
        raise ValueError("There are no rows to score.")
    # Objects, such as text with gaps, need not be comparable.
    sortable = classes.astype(np.dtypes.StringDType()) if classes.dtype == object else classes
    return np.unique(sortable, return_inverse=True)[1], found
