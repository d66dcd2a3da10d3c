"""Rows per second through the real `ebbscan stream` on a 2-D CSV, with start-up, output and checkpoints included."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.label_check import find_label_error
from benchmarks.table import Table, duration
from benchmarks.workloads import WINDOWS, Workload, drift
from ebbscan import IncrementalDBSCAN, load

TARGET = 100_000  # rows a second
ROWS_PER_SECOND = 100  # by the table's own clock


def write_input(path: Path, rows: int, seed: int) -> None:
    x, y = drift(rows, 2, seed)[0].T
    at = np.datetime64("2026-01-01", "ms") + np.arange(rows) * (1000 // ROWS_PER_SECOND)
    pl.DataFrame({"id": np.char.add("r", np.arange(rows).astype(str)), "at": at, "x": x, "y": y}).write_csv(path)


def time_command(source: Path, options: list[str], *, is_piped: bool = False) -> tuple[float, dict]:
    """The seconds that one run takes, and its summary. Exits if a row is lost or the live labels are wrong."""
    with tempfile.TemporaryDirectory() as folder, source.open("rb") as file:
        state, output, events = (str(Path(folder, name)) for name in ("state", "out.csv", "events.jsonl"))
        command = [sys.executable, "-m", "ebbscan", "stream", "-" if is_piped else str(source), *options]
        command += ["--state", state, "-o", output, "--events", events, "--json"]
        started = time.perf_counter()
        printed = subprocess.run(command, stdin=file, stdout=subprocess.PIPE, check=True).stdout
        seconds, summary = time.perf_counter() - started, json.loads(printed)
        if error := find_error(source, output, state):
            sys.exit(f"WRONG after {' '.join(command)}: {error}.")
    return seconds, summary


def find_error(source: Path, output: str, state: str) -> str | None:
    given, written = (pl.read_csv(path, columns=["x", "y"]) for path in (source, output))
    if not given.equals(written):
        return "the output does not have the input's rows"
    model = load(state)
    if not isinstance(model, IncrementalDBSCAN):
        return None
    live = Workload(given.tail(model.n_live_).to_numpy(), model.eps_, model.min_samples)
    return find_label_error(live, model.labels_, model.core_of(), border="nearest")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stream_command", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    _, window, eps, min_samples = WINDOWS["window-2d"]
    common = ["--columns", "x,y", "--min-samples", str(min_samples)]
    radius = ["--eps", str(eps)]
    wider = ["--eps", str(eps * (window / 1000) ** 0.5)]  # as many neighbours among 1,000 rows
    cases = {
        "no window": radius,
        "window": [*radius, "--window", str(window)],
        "window of 1,000": [*wider, "--window", "1000"],
        "window, piped": [*radius, "--window", str(window)],
        "dates and ids": [*radius, "--time", "at", "--max-age", f"{window // ROWS_PER_SECOND}s", "--id", "id"],
    }
    without_target = {
        "small batches": [*wider, "--time", "at", "--max-age", f"{1000 // ROWS_PER_SECOND}s"],
        "no eps": ["--window", str(window)],
        "outliers": [*radius, "--window", str(window), "--outliers"],
        "oded": ["--method", "oded"],
    }
    slowest = np.inf
    with tempfile.TemporaryDirectory() as folder:
        write_input(source := Path(folder, "in.csv"), 5000, arguments.seed)
        for options in cases["window of 1,000"], *without_target.values():
            time_command(source, common + options)  # compiles the kernels if need be
        write_input(source, arguments.rows, arguments.seed)
        print(f"{arguments.rows:,} rows, eps={eps:g}, min_samples={min_samples}, window={window:,}")
        table = Table(case=16, time=10, rows_a_second=14, live_rows=10, clusters=0)
        for name, options in (cases | without_target).items():
            seconds, summary = time_command(source, common + options, is_piped=name.endswith("piped"))
            rate, live = summary["rows"] / seconds, summary["live_rows"] or 0
            slowest = min(slowest, rate) if name in cases else slowest
            table.row(name, duration(seconds), f"{rate:,.0f}", f"{live:,}", summary["clusters"])
    verdict = "meets" if slowest >= TARGET else "misses"
    print(f"The slowest of the first {len(cases)} {verdict} the target of {TARGET:,} rows a second.")
    return 0 if slowest >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
