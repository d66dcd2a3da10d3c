"""Tells which sites of the density tree's branches are noise."""

import numpy as np

from ..arrays import Flags, Floats, Indices
from .density import Density
from .graph import Graph


def _quantile(values: Floats, labels: Indices, q: float, count: int) -> Floats:
    size = np.bincount(labels, minlength=count)
    rank = np.cumsum(size) - size + (q * (size - 1)).astype(np.int64)
    return values[np.lexsort((values, labels))][np.clip(rank, 0, len(values) - 1)]


def find_noise(labels: Indices, graph: Graph, density: Density) -> Flags:
    """Whole branches that are background, then tails too heavy to belong to their cluster."""
    count, logs, dimension = labels.max() + 1, density.logs, density.dimension
    typical, high, top = (_quantile(logs, labels, q, count)[labels] for q in (0.5, 0.9, 1.0))
    summits = np.flatnonzero(logs == top)
    near = graph.near[summits, : density.k]
    uphill = (logs[near] > logs[summits, None]) & (typical[near] > typical[summits, None] + dimension * np.log(2))
    real = ~np.isin(labels, labels[summits[uphill.any(axis=1)]])
    keep = real & (logs > high - dimension * np.log(8))
    for _ in range(2):
        deficit = _quantile(logs[keep], labels[keep], 0.5, count)[labels] - logs
        halving = np.clip(np.quantile(deficit[keep], 0.75), 0.1, 0.55 * np.sqrt(dimension))
        tail = np.r_[np.inf, np.sort(deficit[real & (deficit > np.log(3))])[::-1]]
        excess = np.arange(len(tail)) - keep.sum() * 2 ** (-tail / halving)
        keep = real & (deficit < tail[excess.argmax()])
    return ~keep
