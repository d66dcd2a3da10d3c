"""Race one step of IncrementalDBSCAN's sliding window against incdbscan and against refitting the window."""

import argparse
import sys
from collections.abc import Iterable

import numpy as np

from benchmarks.contenders import peers_for
from benchmarks.fit_timing import time_fit
from benchmarks.isolation import Limits, add_limit_options, limits_of
from benchmarks.sliding import EbbscanWindow, IncdbscanWindow, Stream
from benchmarks.step_timing import time_steps
from benchmarks.table import Table, duration, times
from benchmarks.workloads import WINDOWS, drift, embeddings

# Rows per step: the most steps to time.
MAX_STEPS = {1: 5_000, 100: 200, 10_000: 30}
# Clusters travel a fixed distance over a stream, so its length in windows sets the density.
WINDOWS_PER_STREAM = 5
EMBEDDINGS = "window-384d"
NAMES = (*WINDOWS, EMBEDDINGS)


def drifting_stream(name: str, seed: int, windows: int = WINDOWS_PER_STREAM) -> Stream:
    if name == EMBEDDINGS:  # unit rows, so that the peers need no cosine
        return Stream(embeddings(windows * 20_000, 384, seed), 20_000, 0.5**0.5, 5)
    columns, window, eps, min_samples = WINDOWS[name]
    return Stream(drift(windows * window, columns, seed)[0], window, eps, min_samples)


def fastest_refit(stream: Stream, limits: Limits) -> float | None:
    workload, seconds = stream.live_rows(stream.window), []
    for peer in peers_for(workload, all_peers=False):
        result, failure = time_fit(peer, workload, limits)
        print(f"Refit by {peer.name}: {failure or duration(result.seconds)}", flush=True)
        if result:
            seconds.append(result.seconds)
    return min(seconds, default=None)


def race(stream: Stream, limits: Limits) -> bool:
    """Print one race, and return whether ebbscan finished with the right labels."""
    ours, failure = time_steps(EbbscanWindow, stream, MAX_STEPS, limits)
    if failure:
        print(f"ebbscan FAILED: {failure}")
        return False
    refit = fastest_refit(stream, limits)
    theirs, failure = time_steps(IncdbscanWindow, stream, MAX_STEPS, limits)
    if failure:
        print(f"incdbscan stopped early: {failure}")
    incdbscan = {size: np.mean(durations) for size, durations in (theirs or {}).items()}
    table = Table(rows_per_step=13, steps=6, mean=10, p99=10, incdbscan=10, refit=10, lead=0)
    for size, durations in ours.items():
        mean, p99, peers = np.mean(durations), np.percentile(durations, 99), (incdbscan.get(size), refit)
        lead = min((seconds / mean for seconds in peers if seconds), default=None)
        table.row(f"{size:,}", f"{len(durations):,}", *map(duration, (mean, p99, *peers)), times(lead))
    print("Labels: pass the sampled exact check after each step size.")
    return True


def parse_options(program: str, description: str | None, names: Iterable[str]) -> tuple[list[str], int, Limits]:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    add_limit_options(parser, seconds=120)
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in names]:
        parser.error(f"No workload is named {unknown[0]!r}. Choose from {', '.join(names)}.")
    return options.names or list(names), options.seed, limits_of(options)


def main() -> int:
    names, seed, limits = parse_options("python -m benchmarks.window", __doc__, NAMES)
    passed = True
    for name in names:
        stream = drifting_stream(name, seed)
        print(f"\n{name}: a window of {stream.window:,} rows, eps={stream.eps:g}, min_samples={stream.min_samples}")
        passed &= race(stream, limits)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
