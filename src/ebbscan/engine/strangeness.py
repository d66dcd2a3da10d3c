"""Scores rows by their Manhattan distance, at several ranks, from a fixed sample of reference rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Flags, Floats, Indices, Ints, Singles, frozen
from .crew import Crew
from .jit import kernel
from .progress import report
from .space import check_finite

INDEX_BITS = 10
REFERENCE_ROWS = 1 << INDEX_BITS
SIMILAR_ROWS = 8
CHUNK, CHUNKS_PER_REPORT = 128, 256
CLUMP_WIDTH = 0.02  # of the distance at the farthest rank: references this near are the row's own clump
COMMON_SHARE = 0.2  # a clump that holds this share of all rows has its score halved
GAUSSIAN_90 = 1.645  # the 90th percentile of a unit Gaussian's absolute values


class Reference(NamedTuple):
    """The whole model: each column's centre and spread, and a sample of compressed rows."""

    centres: Floats
    spreads: Floats
    points: Floats
    rows: Ints  # where the sample came from
    is_ordinary: Flags  # follows from the points


def as_reference(centres: Floats, spreads: Floats, points: Floats, rows: Ints) -> Reference:
    reference = Reference(centres, spreads, points, rows, np.ones(len(rows), np.bool_))
    verdict = _empty_verdict(points.shape, len(points))
    _judge_compressed(reference, points.copy(), verdict)
    scores = verdict.shares.sum(axis=1)
    return reference._replace(is_ordinary=scores <= fence_of(scores))


def fence_of(scores: Floats) -> float:
    """Tukey's: the upper quartile plus 1.5 times the interquartile range."""
    lower, upper = np.quantile(scores, [0.25, 0.75])
    return float(upper + 1.5 * (upper - lower))


def choose_reference(table: NDArray[Any], threads: int | None = None, scaled: ArrayLike | None = None) -> Reference:
    """The same for any order of the rows. The columns that `scaled` marks are taken to have a spread of 1."""
    rows = frozen(table)
    check_finite(rows)
    if len(rows) == 0:
        raise ValueError("The table has no rows, so there is nothing to rank.")
    is_scaled = np.zeros(rows.shape[1], bool) if scaled is None else np.asarray(scaled)
    if is_scaled.shape != rows.shape[1:] or is_scaled.dtype != bool:
        raise ValueError(f"scaled must hold True or False for each of the {rows.shape[1]} columns.")
    centres, spreads = np.zeros(rows.shape[1]), np.full(rows.shape[1], 1 / 4)

    def measure(column: int) -> None:
        values = rows[:, column] / 4  # so that no difference overflows
        centres[column] = np.median(values)
        deviations = np.abs(values - centres[column])
        largest = deviations.max() or 1.0
        # Unlike the median deviation, the 90th percentile survives a column that is mostly constant.
        spreads[column] = (
            np.quantile(deviations, 0.9) / GAUSSIAN_90 or np.sort(deviations / largest).std() * largest or 0.25
        )

    with Crew(rows.size, threads) as crew:
        crew.map(measure, np.flatnonzero(~is_scaled).tolist())
    # Evenly spaced along a slanted axis, the sample follows the data's shape and needs no seed.
    along = np.zeros(len(rows))
    for column, slant in enumerate(1 + np.sqrt(np.arange(2, rows.shape[1] + 2) * 1.37) % 1):
        along += slant * _compress(rows[:, column], centres[column], spreads[column])
    size = min(len(rows), REFERENCE_ROWS)
    sample = np.argsort(along)[(2 * np.arange(size) + 1) * len(rows) // (2 * size)]
    return as_reference(centres, spreads, _compress(rows[sample], centres, spreads), sample)


def _compress(values: Floats, centres: Any, spreads: Any) -> Floats:
    """Linear in the bulk and logarithmic beyond, so that one heavy-tailed column cannot drown the rest."""
    with np.errstate(over="ignore"):
        return np.arcsinh(np.clip((values / 4 - centres) / spreads, -1e300, 1e300))


class Verdict(NamedTuple):
    shares: Floats  # (rows, columns): they add up to the score
    similar: Indices  # (rows, up to SIMILAR_ROWS): the nearest ordinary references outside the row's own clump


def judge(reference: Reference, table: NDArray[Any], threads: int | None = None) -> Verdict:
    rows, size = frozen(table), len(reference.points)
    check_finite(rows)
    if rows.shape[1] != reference.points.shape[1]:
        raise ValueError(f"The model has {reference.points.shape[1]} columns, but the rows have {rows.shape[1]}.")
    verdict = _empty_verdict(rows.shape, size)

    def judge_chunk(start: int) -> None:
        chunk = slice(start, start + CHUNK)
        compressed = _compress(rows[chunk], reference.centres, reference.spreads)
        _judge_compressed(reference, compressed, Verdict(verdict.shares[chunk], verdict.similar[chunk]))

    _in_chunks(judge_chunk, len(rows), Crew(len(rows) * size // 8, threads))
    return verdict


def _empty_verdict(shape: tuple[int, ...], references: int) -> Verdict:
    return Verdict(np.empty(shape), np.empty((shape[0], max(1, min(SIMILAR_ROWS, references // 2))), np.int32))


def _judge_compressed(reference: Reference, rows: Floats, verdict: Verdict) -> None:
    distances = np.empty((len(rows), len(reference.points)), np.float32)
    keys = distances.view(np.int32)
    _rank_keys(rows, np.ascontiguousarray(reference.points.T, np.float32), distances, keys)
    keys.sort(axis=1)
    _apportion(rows, frozen(reference.points), reference.is_ordinary, distances, keys, *verdict)


def _in_chunks(work: Callable[[int], None], rows: int, crew: Crew) -> None:
    starts = range(0, rows, CHUNK)
    with crew:
        for first in range(0, len(starts), CHUNKS_PER_REPORT):
            report("Scoring rows", first / len(starts))
            crew.map(work, starts[first : first + CHUNKS_PER_REPORT])


@kernel
def _rank_keys(rows: Floats, columns: Singles, distances: Singles, keys: Indices) -> None:
    """Distances to the references, with each reference's number in the lowest bits. `keys` is the same memory."""
    for row in range(len(rows)):
        line, bits = distances[row], keys[row]
        for other in range(len(line)):
            line[other] = 0
        for axis in range(len(columns)):
            column, value = columns[axis], np.float32(rows[row, axis])
            for other in range(len(line)):
                line[other] += abs(column[other] - value)
        for other in range(len(bits)):
            bits[other] = bits[other] & -REFERENCE_ROWS | other


@kernel
def _apportion(
    rows: Floats,
    points: Floats,
    is_ordinary: Flags,
    distances: Singles,
    keys: Indices,
    shares: Floats,
    similar: Indices,
) -> None:
    """Average each column's gap to the references of rank 1, 2, 4... up to a quarter of them.

    Near ranks catch local outliers and far ranks groups. Ranks start past the row's own clump, which therefore
    cannot hide it; the clump's size only discounts the score.
    """
    size = len(points)
    farthest = size // 4 if size > 4 else 1
    for row in range(len(rows)):
        width, clump = CLUMP_WIDTH * distances[row, farthest if size > 1 else 0] + 1e-30, 0
        while clump < size and distances[row, clump] <= width:
            clump += 1
        share, rank, ranks = shares[row], 1, 0
        for axis in range(len(share)):
            share[axis] = 0.0
        while rank <= farthest:
            other = points[keys[row, min(clump + rank, size) - 1] & REFERENCE_ROWS - 1]
            for axis in range(len(share)):
                share[axis] += abs(rows[row, axis] - other[axis])
            rank, ranks = 2 * rank, ranks + 1
        others = max(clump - 1, 0) / size
        discount = (1 - others) / (1 + others / COMMON_SHARE)
        for axis in range(len(share)):
            share[axis] *= discount / ranks
        # A common row's likes are its own clump. An outlier's nearest may be outliers, which would explain nothing.
        rank = min(clump if others < COMMON_SHARE else 0, size - 1)
        for at in range(similar.shape[1]):
            while rank < size - 1 and not is_ordinary[keys[row, rank] & REFERENCE_ROWS - 1]:
                rank += 1
            similar[row, at], rank = keys[row, rank] & REFERENCE_ROWS - 1, min(rank + 1, size - 1)
