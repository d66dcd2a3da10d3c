"""Joins the clusters of separate parts. A *fragment* is a cluster as one part sees it."""

import numpy as np

from ..arrays import Flags, Indices, Ints
from ..jit import kernel
from ..machine import int64
from ..sets import number_sets, unite


def mark_fragments(rows: Indices, labels: Ints, is_core: Flags) -> tuple[Indices, Ints]:
    """Each row's fragment, or -1 for noise and for halo rows that are not core; and where each has its first core."""
    marks, firsts = np.empty(len(rows), np.int32), np.empty(labels.max() + 1, np.int64)
    _mark(rows, labels, is_core, marks, firsts)
    return marks, firsts


def number_fragments(first_rows: Ints, seams: Indices) -> Ints:
    """The cluster of each fragment, numbered by first core row, given pairs that share a core row.

    One more entry, -1, ends the table, so that looking up noise gives noise.
    """
    ranks, parents = np.empty(len(first_rows), np.int32), np.arange(len(first_rows), dtype=np.int32)
    ranks[np.argsort(first_rows, kind="stable")] = parents
    _join(parents, ranks.take(seams))
    number_sets(parents)
    return np.append(parents.take(ranks), np.int64(-1))


@kernel
def place_owned(rows: Indices, marks: Indices, base: int, fragments: Indices) -> None:
    """Write one part's verdict on the rows it owns. Its fragments are numbered from `base`."""
    for at in range(len(rows)):
        if rows[at] >= 0:
            fragments[rows[at]] = marks[at] + base if marks[at] >= 0 else -1


@kernel
def _mark(rows: Indices, labels: Ints, is_core: Flags, marks: Indices, firsts: Ints) -> None:
    found = 0
    for at in range(len(rows)):
        marks[at] = labels[at] if (rows[at] >= 0) | is_core[at] else -1
        if labels[at] == found and is_core[at]:
            firsts[found] = at
            found += 1


@kernel
def _join(parents: Indices, seams: Indices) -> None:
    for seam in range(len(seams)):
        unite(parents, int64(seams[seam, 0]), int64(seams[seam, 1]))
