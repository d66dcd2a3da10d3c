"""Measure DBSCAN's memory across radii and duplicates, and its time on ten times the rows at the same density."""

import argparse
import sys
from collections.abc import Iterator

from benchmarks.contenders import EBBSCAN
from benchmarks.extremes import piles, side_by_side
from benchmarks.fit_timing import FitResult, time_fit
from benchmarks.isolation import Limits, add_limit_options, limits_of
from benchmarks.label_check import find_label_error
from benchmarks.table import Table, duration, megabytes, times
from benchmarks.workloads import Workload, blobs, uniform

GROWTH = 10


def memory_workloads(rows: int, seed: int) -> Iterator[tuple[str, Workload]]:
    points = blobs(rows, 2, seed)
    for eps in (1e-6, 0.015, 0.15, 1.5, 15.0, 200.0):
        yield f"blobs, eps={eps:g}", Workload(points, eps, 10)
    for distinct in (1, 100, rows // 10):
        yield f"copies of {distinct:,} rows", Workload(piles(rows, seed, distinct), 0.15, 10)


def growth_workloads(rows: int, seed: int) -> Iterator[tuple[str, Workload, Workload]]:
    yield "uniform", Workload(uniform(rows, 2, seed), 1.3, 5), Workload(uniform(GROWTH * rows, 2, seed), 1.3, 5)
    parts = [blobs(rows, 2, seed + part) for part in range(GROWTH)]
    yield "blobs", Workload(parts[0], 0.15, 10), Workload(side_by_side(parts), 0.15, 10)


def checked_fit(workload: Workload, limits: Limits) -> tuple[FitResult | None, str | None]:
    result, failure = time_fit(EBBSCAN, workload, limits)
    return result, failure or find_label_error(workload, result.labels, result.core)


def report_memory(rows: int, seed: int, limits: Limits) -> bool:
    print(f"Memory added by a fit of {rows:,} 2-D rows")
    table, passed = Table(workload=24, peak_added=11, time=10, labels=0), True
    for name, workload in memory_workloads(rows, seed):
        result, error = checked_fit(workload, limits)
        cells = (megabytes(result.added_bytes), duration(result.seconds)) if result else ("-", "-")
        table.row(name, *cells, error or "ok")
        passed &= not error
    return passed


def report_growth(rows: int, seed: int, limits: Limits) -> bool:
    print(f"\nTime for {rows:,} and for {GROWTH * rows:,} 2-D rows at the same density")
    table, passed = Table(workload=24, small=11, large=10, ratio=8, labels=0), True
    for name, *workloads in growth_workloads(rows, seed):
        (small, small_error), (large, large_error) = (checked_fit(workload, limits) for workload in workloads)
        ratio = times(large.seconds / small.seconds if small and large else None)
        error = small_error or large_error
        table.row(name, *(duration(fit.seconds) if fit else "-" for fit in (small, large)), ratio, error or "ok")
        passed &= not error
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="the smaller size (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    add_limit_options(parser, seconds=120)
    options = parser.parse_args()
    if options.rows < 10:
        parser.error(f"--rows must be at least 10, not {options.rows}.")
    limits = limits_of(options)
    passed = [report(options.rows, options.seed, limits) for report in (report_memory, report_growth)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
