"""Time a warm fit, by one protocol for every contender."""

from collections.abc import Iterator
from time import perf_counter
from typing import NamedTuple

import numpy as np

from benchmarks.contenders import Contender
from benchmarks.isolation import Limits, Outcome, run_isolated
from benchmarks.memory import peak_added_bytes
from benchmarks.workloads import Workload

PRIMING_ROWS = 1_000
MIN_FITS, MAX_FITS = 3, 500
MIN_SECONDS, MAX_SECONDS = 2.0, 10.0


class FitResult(NamedTuple):
    seconds: float
    added_bytes: int | None
    labels: np.ndarray
    core: np.ndarray

    def describe(self) -> str:
        return f"{self.labels.max() + 1:,} clusters, {np.mean(self.labels == -1):.1%} noise"


def time_fit(contender: Contender, workload: Workload, limits: Limits) -> Outcome:
    """The best of several fits after one warm-up, in a process of its own. The value is a `FitResult`."""
    return run_isolated(_fit_repeatedly, contender, workload, limits=limits)


def _fit_repeatedly(contender: Contender, workload: Workload) -> Iterator[FitResult | None]:
    fit, points = contender.prepare(workload)
    # Memory is read on the warm-up, as later fits may reuse a private pool. A small fit first keeps code loading out.
    fit(points[:PRIMING_ROWS])
    yield None
    added_bytes = peak_added_bytes(lambda: fit(points))
    yield None
    durations: list[float] = []
    while not _enough(durations):
        start = perf_counter()
        labels, core_rows = fit(points)
        durations.append(perf_counter() - start)
        # Waking the parent between short fits would disturb them.
        if durations[-1] > 0.5:
            yield None
    core = np.zeros(len(points), dtype=bool)
    core[core_rows] = True
    yield FitResult(min(durations), added_bytes, labels, core)


def _enough(durations: list[float]) -> bool:
    spent, fits = sum(durations), len(durations)
    return spent >= MAX_SECONDS or fits >= MAX_FITS or (spent >= MIN_SECONDS and fits >= MIN_FITS)
