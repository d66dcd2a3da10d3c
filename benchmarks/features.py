"""Time every feature on a small table, on a large one and on one ten times larger, beside a peer where one exists.

The peer is scikit-learn, SciPy's k-d tree or pandas, on the middle size. Commands run inside the process here;
`benchmarks.command` times them with their start-up. Exits 1 if a feature fails, grows too fast, or gives other
labels than scikit-learn's DBSCAN.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.feature_list import FEATURES, Data
from benchmarks.isolation import add_limit_options, limits_of, run_isolated
from benchmarks.table import Table, duration, times

SMALL_ROWS = 2000
MOST_GROWTH = 15
SLOW = {"other-metric": 5, "precomputed": 2, "read-xlsx": 10, "write-xlsx": 10}  # these get that many times fewer rows
QUADRATIC = {"embed-adaptive": 25, "embed-live": 25, "embed-outliers": 25}  # so do these, which may grow faster


def best_time(call: Callable[[], object]) -> tuple[float, np.ndarray | None]:
    """The best of two to five calls, as many as fit in a second, and any labels found. The first may compile."""
    durations: list[float] = []
    while len(durations) < 2 or (len(durations) < 5 and sum(durations) < 1):
        start = perf_counter()
        labels = getattr(call(), "labels_", None)
        durations.append(perf_counter() - start)
    return min(durations), labels


def measure(name: str, rows: int, seed: int) -> Iterator[dict[str, float]]:
    found = {}
    for size, count in ("small", SMALL_ROWS), ("middle", rows), ("large", 10 * rows):
        with tempfile.TemporaryDirectory() as folder:
            calls = FEATURES[name](Data(count, seed, Path(folder)))
            if size == "small":
                calls.ours()  # loads the code
            found[size], labels = best_time(calls.ours)
            if size == "middle" and calls.peer:
                found["peer"], expected = best_time(calls.peer)
                if expected is not None and not np.array_equal(labels, expected):
                    raise AssertionError("the labels differ from the peer's")
        yield found


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(FEATURES)} (default: all)")
    parser.add_argument("--rows", type=int, default=100_000, help="the middle size (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    add_limit_options(parser, seconds=90)
    options = parser.parse_args()
    for name in set(options.names) - set(FEATURES):
        parser.error(f"No feature is named {name!r}.")
    limits, passed = limits_of(options), True
    table = Table(feature=16, small=10, rows=8, time=10, lead_on_peer=12, ten_times=10, growth=0)
    for name in options.names or FEATURES:
        rows = options.rows // (SLOW | QUADRATIC).get(name, 1)
        found, failure = run_isolated(measure, name, rows, options.seed, limits=limits)
        if failure:
            table.row(name, "", "", "", "", "", f"FAILED: {failure}")
            passed = False
        else:
            small, middle, large = (found[size] for size in ("small", "middle", "large"))
            lead = times(found["peer"] / middle if "peer" in found else None)
            is_in_bounds = name in QUADRATIC or large <= MOST_GROWTH * middle
            growth = times(large / middle) + ("" if is_in_bounds else f", OVER {MOST_GROWTH}x")
            table.row(name, duration(small), f"{rows:,}", duration(middle), lead, duration(large), growth)
            passed &= is_in_bounds
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
