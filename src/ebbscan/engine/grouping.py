"""Sorts rows by their labels, in linear time."""

import numpy as np

from .arrays import Indices, Ints
from .jit import kernel


def rows_by_label(labels: Ints | Indices, count: int) -> tuple[Ints, Ints]:
    """The rows that are not -1, label by label in row order; and where each of `count` labels starts, then the end."""
    rows, starts = np.empty(len(labels), np.int64), np.zeros(count + 2, np.int64)
    _sort(np.asarray(labels, np.int64), rows, starts)
    return rows[: starts[-1]], starts[:-1]


@kernel
def _sort(labels: Ints, rows: Ints, starts: Ints) -> None:
    for label in labels:
        starts[label + 2] += label >= 0
    for index in range(1, len(starts)):
        starts[index] += starts[index - 1]
    for row in range(len(labels)):
        if labels[row] >= 0:
            rows[starts[labels[row] + 1]] = row
            starts[labels[row] + 1] += 1
