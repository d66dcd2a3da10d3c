"""Measure each published method's time and memory against ebbscan's own DBSCAN, and AMF-IDBSCAN's time on adult.

Exits 1 if a goal is missed.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contenders import EBBSCAN, Contender, Fit
from benchmarks.fit_timing import time_fit
from benchmarks.isolation import Limits, add_limit_options, limits_of
from benchmarks.paper_tables import as_in_weka, read
from benchmarks.table import Table, duration, megabytes, times
from benchmarks.workloads import STATIC, Points, Workload

# The most that each may take, in times DBSCAN's.
GOALS = {"Canopy": 5, "AMFIDBSCAN": 5, "IDBSCAN": 5, "DMDBSCAN, given": 15, "DMDBSCAN, automatic": 15, "VMDBSCAN": 15}
ADULT_GOAL, ADULT_PRINTED = 1.0, 0.07


def contender(name: str) -> Contender:
    return Contender(name, partial(_prepare, name))


def _prepare(name: str, workload: Workload) -> tuple[Fit, Points]:
    import ebbscan

    points, eps, min_samples, _ = workload
    radius = {"DMDBSCAN, given": [eps, 3 * eps], "DMDBSCAN, automatic": "auto"}.get(name, eps)
    method = getattr(ebbscan, name.partition(",")[0])
    return partial(_fit, method if name == "Canopy" else partial(method, radius, min_samples)), points


def _fit(new_model: Any, points: Points) -> tuple[np.ndarray, np.ndarray]:
    return new_model().fit_predict(points), np.empty(0, int)


def report_ratios(name: str, workload: Workload, limits: Limits) -> bool:
    print(f"{name}: {len(workload.points):,} rows, eps {workload.eps:g}, min_samples {workload.min_samples}")
    table, passed = Table(method=20, time=10, ratio=8, goal=5, peak_added=11, memory_ratio=12, clusters=0), True
    base = None
    for method in EBBSCAN, *map(contender, GOALS):
        result, failure = time_fit(method, workload, limits)
        if failure:
            print(f"{method.name}: {failure}")
            if base is None:
                return False
            passed = False
            continue
        base = base or result
        memory = result.added_bytes / base.added_bytes if result.added_bytes and base.added_bytes else None
        passed &= result.seconds <= GOALS.get(method.name, 1) * base.seconds
        title, goal = ("DBSCAN", "-") if method is EBBSCAN else (method.name, f"{GOALS[method.name]}x")
        speed = duration(result.seconds), times(result.seconds / base.seconds), goal
        table.row(title, *speed, megabytes(result.added_bytes), times(memory), result.labels.max() + 1)
    print()
    return passed


def report_adult(path: Path, limits: Limits) -> bool:
    workload = Workload(as_in_weka(read(path)), 0.9, 6)
    result, failure = time_fit(contender("AMFIDBSCAN"), workload, limits)
    print("AMF-IDBSCAN on adult in the paper's setting, {:,} rows of {} columns".format(*workload.points.shape))
    print(failure or f"{duration(result.seconds)} (goal {ADULT_GOAL:g} s; the paper prints {ADULT_PRINTED} s)")
    return not failure and result.seconds <= ADULT_GOAL


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.methods", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder that holds uci/adult.csv")
    parser.add_argument("--rows", type=int, default=1_000_000, help="take this many at most (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    add_limit_options(parser, seconds=120)
    options = parser.parse_args()
    adult = options.data and options.data / "uci" / "adult.csv"
    if adult and not adult.is_file():
        parser.error(f"{adult} does not exist.")
    if options.rows < 1:
        parser.error(f"--rows must be at least 1, not {options.rows}.")
    limits, passed = limits_of(options), True
    for name in "blobs-2d", "blobs-3d":
        workload = STATIC[name](options.seed)
        passed &= report_ratios(name, workload._replace(points=workload.points[: options.rows]), limits)
    return 0 if (not adult or report_adult(adult, limits)) and passed else 1


if __name__ == "__main__":
    sys.exit(main())
