"""Compare OutlierRanker with IsolationForest: ROC AUC on labelled tables, and time on a million rows."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import ebbscan
from benchmarks.isolation import Limits, add_limit_options, limits_of, run_isolated
from benchmarks.memory import peak_added_bytes
from benchmarks.real_data import labelled_tables
from benchmarks.table import Table, duration, megabytes, times
from benchmarks.workloads import Points, blobs

MOST_ROWS = 10_000
SCORERS = {
    "OutlierRanker": lambda points: ebbscan.OutlierRanker().fit(points).scores_,
    "IsolationForest": lambda points: -IsolationForest(random_state=0, n_jobs=-1).fit(points).score_samples(points),
}


def compare_quality(folder: Path, seed: int) -> None:
    table, areas = Table(table=14, rows=7, OutlierRanker=13, IsolationForest=0), []
    for name, whole in labelled_tables(folder):
        rows = np.random.default_rng(seed).permutation(whole)[:MOST_ROWS]
        areas.append([roc_auc_score(rows[:, -1], score(rows[:, :-1])) for score in SCORERS.values()])
        table.row(name, f"{len(rows):,}", *(f"{area:.3f}" for area in areas[-1]))
    table.row("mean", "", *(f"{area:.3f}" for area in np.mean(areas, axis=0)))


def _score_repeatedly(name: str, points: Points) -> Iterator[tuple[float, int | None]]:
    SCORERS[name](points[:1000])
    added, best = peak_added_bytes(lambda: SCORERS[name](points)), np.inf
    for _ in range(3):
        start = perf_counter()
        SCORERS[name](points)
        best = min(best, perf_counter() - start)
        yield best, added


def compare_speed(rows: int, seed: int, limits: Limits) -> bool:
    points = blobs(rows, 10, seed)
    outcomes = {name: run_isolated(_score_repeatedly, name, points, limits=limits) for name in SCORERS}
    if failures := {name: outcome.failure for name, outcome in outcomes.items() if outcome.failure}:
        print(f"Failed: {failures}")
        return False
    table = Table(scorer=16, time=10, ratio=8, added_memory=0)
    for name, ((seconds, added), _) in outcomes.items():
        table.row(name, duration(seconds), times(seconds / outcomes["OutlierRanker"].value[0]), megabytes(added))
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.outliers", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder whose outliers/ holds CSV files that end in a 0/1 class")
    parser.add_argument("--rows", type=int, default=1_000_000, help="for the race; 0 skips it")
    parser.add_argument("--seed", type=int, default=0)
    add_limit_options(parser, seconds=120)
    options = parser.parse_args()
    if options.data:
        compare_quality(options.data / "outliers", options.seed)
    return 0 if not options.rows or compare_speed(options.rows, options.seed, limits_of(options)) else 1


if __name__ == "__main__":
    sys.exit(main())
