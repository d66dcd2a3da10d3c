"""Time window steps, by one protocol for every contender."""

from collections.abc import Iterator

from benchmarks.isolation import Limits, Outcome, run_isolated
from benchmarks.sliding import SlidingWindow, Stream

SECONDS_PER_STEP_SIZE = 10.0


def time_steps(kind: type[SlidingWindow], stream: Stream, max_steps: dict[int, int], limits: Limits) -> Outcome:
    """Slide one window by each step size in turn, in a process of its own.

    The value maps each size that finished to its steps' durations. Wrong labels count as a failure.
    """
    return run_isolated(_slide, kind, stream, max_steps, limits=limits)


def _slide(kind: type[SlidingWindow], stream: Stream, max_steps: dict[int, int]) -> Iterator[dict | None]:
    window, durations = kind(stream), {}
    yield None
    for size, steps in max_steps.items():
        window.timed_step(size)  # Each size may take its own code path, so each gets a warm-up.
        yield None
        timed, spent = [], 0.0
        while len(timed) < steps and spent < SECONDS_PER_STEP_SIZE and window.rows_left() >= size:
            timed.append(window.timed_step(size))
            spent += timed[-1]
        if error := window.label_error():
            raise AssertionError(f"after steps of {size:,}, {error}")
        durations[size] = timed
        yield durations
