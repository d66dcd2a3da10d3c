"""Workloads that strain an implementation: a huge radius, piles of duplicates, and many more rows."""

from collections.abc import Callable

import numpy as np

from benchmarks.workloads import Points, Workload, blobs


def piles(n: int, seed: int, distinct: int) -> Points:
    """n 2-D rows drawn from only `distinct` different ones."""
    return blobs(distinct, 2, seed)[np.random.default_rng(seed).integers(distinct, size=n)]


def side_by_side(parts: list[Points]) -> Points:
    """Interleave tables of equal shape, set apart along the first column: more rows at the same density."""
    spacing = 1.1 * max(np.ptp(part[:, 0]) for part in parts)
    stacked = np.stack(parts, axis=1)
    stacked[:, :, 0] += spacing * np.arange(len(parts))
    return stacked.reshape(-1, stacked.shape[2])


EXTREMES: dict[str, Callable[[int], Workload]] = {
    "spanning-2d": lambda seed: Workload(blobs(1_000_000, 2, seed), 200.0, 10),
    "duplicates-2d": lambda seed: Workload(piles(1_000_000, seed, distinct=100), 0.15, 10),
}
