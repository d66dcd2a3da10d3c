"""Measure IncrementalDBSCAN on a window ten times larger at the same density, and over a long drifting stream."""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.extremes import side_by_side
from benchmarks.isolation import Limits, run_isolated
from benchmarks.memory import resident_bytes
from benchmarks.sliding import EbbscanWindow, Stream
from benchmarks.step_timing import time_steps
from benchmarks.table import Table, duration, megabytes, times
from benchmarks.window import MAX_STEPS, drifting_stream, parse_options
from benchmarks.workloads import WINDOWS

GROWTH = 10
LONG_STREAM_WINDOWS, WINDOWS_PER_LINE, ROWS_PER_STEP = 100, 10, 100


def report_larger_window(name: str, seed: int, limits: Limits) -> bool:
    parts = [drifting_stream(name, seed + part) for part in range(GROWTH)]
    small = parts[0]
    large = small._replace(points=side_by_side([part.points for part in parts]), window=GROWTH * small.window)
    print(f"\n{name}: time per row in windows of {small.window:,} and {large.window:,} rows at the same density")
    outcomes = [time_steps(EbbscanWindow, stream, MAX_STEPS, limits) for stream in (small, large)]
    if failure := outcomes[0].failure or outcomes[1].failure:
        print(f"FAILED: {failure}")
        return False
    table = Table(rows_per_step=13, small=10, large=10, ratio=0)
    for size in MAX_STEPS:
        small_cost, large_cost = (np.mean(outcome.value[size]) / size for outcome in outcomes)
        table.row(f"{size:,}", duration(small_cost), duration(large_cost), times(large_cost / small_cost))
    return True


def report_long_stream(name: str, seed: int, limits: Limits) -> bool:
    print(f"\n{name}: {LONG_STREAM_WINDOWS} windows of a drifting stream, in steps of {ROWS_PER_STEP} rows")
    # One window more, to fill the model before the clock starts.
    stream = drifting_stream(name, seed, LONG_STREAM_WINDOWS + 1)
    measured, failure = run_isolated(_slide_to_the_end, stream, limits=limits)
    table = Table(windows=13, time_per_row=12, vs_first=10, memory_added=0)
    costs = [cost for cost, _ in measured or []]
    for first in range(0, len(costs), WINDOWS_PER_LINE):
        last = min(first + WINDOWS_PER_LINE, len(costs))
        cost, memory = np.mean(costs[first:last]), max(size for _, size in measured[first:last])
        ratio = cost / np.mean(costs[:WINDOWS_PER_LINE])
        table.row(f"{first + 1} to {last}", duration(cost), times(ratio), megabytes(memory))
    print(f"FAILED: {failure}" if failure else "Labels: pass the sampled exact check at the end.")
    return not failure


def _slide_to_the_end(stream: Stream) -> Iterator[list[tuple[float, int]]]:
    """Yield the seconds per row and the memory added, for each window so far."""
    # A throwaway model loads the code, which would otherwise count as time and memory of the first window.
    EbbscanWindow(stream).timed_step(ROWS_PER_STEP)
    baseline = resident_bytes()
    window, measured, steps = EbbscanWindow(stream), [], stream.window // ROWS_PER_STEP
    while window.rows_left() >= stream.window:
        seconds = sum(window.timed_step(ROWS_PER_STEP) for _ in range(steps))
        measured.append((seconds / (steps * ROWS_PER_STEP), resident_bytes() - baseline))
        yield measured
    if error := window.label_error():
        raise AssertionError(error)


def main() -> int:
    names, seed, limits = parse_options("python -m benchmarks.window_scaling", __doc__, WINDOWS)
    passed = [report(name, seed, limits) for name in names for report in (report_larger_window, report_long_stream)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
