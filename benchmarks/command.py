"""Time the command from file to labelled file against a pandas and scikit-learn script, each a whole process."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import polars as pl
from scipy.spatial import cKDTree

from benchmarks.isolation import fair_environment
from benchmarks.label_check import find_label_error
from benchmarks.table import Table, duration, times
from benchmarks.workloads import STATIC

EBBSCAN = [sys.executable, "-m", "ebbscan"]
SCRIPT = """
import sys
import pandas as pd
from sklearn.cluster import DBSCAN
table = pd.read_csv(sys.argv[1])
table["cluster"] = DBSCAN(float(sys.argv[2]), min_samples=int(sys.argv[3]), n_jobs=-1).fit_predict(table)
table.to_csv(sys.argv[4], index=False)
"""


def time_process(command: list[object], runs: int, **variables: str) -> float:
    """The best of several runs."""
    environment = fair_environment() | variables
    durations = []
    for _ in range(runs):
        start = perf_counter()
        subprocess.run(list(map(str, command)), env=environment, check=True, capture_output=True)
        durations.append(perf_counter() - start)
    return min(durations)


def race(name: str, seed: int, folder: Path, table: Table) -> bool:
    points, eps, min_samples, _ = workload = STATIC[name](seed)
    runs = 5 if len(points) < 1e5 else 3
    source, ours, theirs = folder / "in.csv", folder / "ours.csv", folder / "theirs.csv"
    pl.DataFrame(points).write_csv(source)
    command = [*EBBSCAN, "cluster", source, "--eps", eps, "--min-samples", min_samples, "-o", ours]
    first = time_process(command, 1, NUMBA_CACHE_DIR=str(folder / name))
    seconds = time_process(command, runs, NUMBA_CACHE_DIR=str(folder / name))
    peer = time_process([sys.executable, "-c", SCRIPT, source, eps, min_samples, theirs], runs)
    # The command gives a border row to its nearest core, so those rows are checked by the definition instead.
    found, expected = (pl.read_csv(path)["cluster"].to_numpy() for path in (ours, theirs))
    core = cKDTree(points).query(points, [min_samples], workers=-1)[0][:, 0] <= eps
    agrees = ((found < 0) == (expected < 0)).all() and (found == expected)[core].all()
    agrees = agrees and not find_label_error(workload, found, core, border="nearest")
    table.row(
        name, duration(first), duration(seconds), duration(peer), times(peer / seconds), "ok" if agrees else "WRONG"
    )
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.command", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    print(f"ebbscan --help: {duration(time_process([*EBBSCAN, '--help'], 7))}")
    table = Table(workload=10, first_run=10, ebbscan=10, script=10, lead=8, labels=0)
    with tempfile.TemporaryDirectory() as folder:
        outcomes = [race(name, seed, Path(folder), table) for name in ("small-2d", "blobs-2d")]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
