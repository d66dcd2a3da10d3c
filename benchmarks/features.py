"""Time every feature on a small table, on a large one and on one ten times larger, beside a peer where one exists.

The peer is scikit-learn, SciPy's k-d tree or pandas, on the middle size. Commands run inside the process here;
`benchmarks.command` times them with their start-up.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

from benchmarks.feature_list import FEATURES, Data
from benchmarks.isolation import Limits, add_limit_options, run_isolated
from benchmarks.table import Table, duration, times

SMALL_ROWS = 2000
MOST_GROWTH = 15
SLOW = {"other-metric": 5, "precomputed": 2, "read-xlsx": 10, "write-xlsx": 10}  # these get that many times fewer rows
QUADRATIC = {"embed-adaptive": 25, "embed-live": 25, "embed-outliers": 25}  # so do these, which may grow faster


def best_time(call: Callable[[], object]) -> float:
    """Of two to five calls, as many as fit in a second. The first may have to compile."""
    durations: list[float] = []
    while len(durations) < 2 or (len(durations) < 5 and sum(durations) < 1):
        start = perf_counter()
        call()
        durations.append(perf_counter() - start)
    return min(durations)


def measure(name: str, rows: int, seed: int) -> Iterator[dict[str, float]]:
    found = {}
    for size, count in ("small", SMALL_ROWS), ("middle", rows), ("large", 10 * rows):
        with tempfile.TemporaryDirectory() as folder:
            calls = FEATURES[name](Data(count, seed, Path(folder)))
            if size == "small":
                calls.ours()  # loads the code
            found[size] = best_time(calls.ours)
            if size == "middle" and calls.peer:
                found["peer"] = best_time(calls.peer)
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
    limits, passed = Limits(options.time_cap, options.memory_cap), True
    table = Table(feature=16, small=10, rows=8, time=10, lead_on_peer=12, ten_times=10, growth=0)
    for name in options.names or FEATURES:
        rows = options.rows // (SLOW | QUADRATIC).get(name, 1)
        found, failure = run_isolated(measure, name, rows, options.seed, limits=limits)
        if failure:
            table.row(name, "", "", "", "", "", f"FAILED: {failure}")
        else:
            small, middle, large = (found[size] for size in ("small", "middle", "large"))
            lead = times(found["peer"] / middle if "peer" in found else None)
            table.row(
                name, duration(small), f"{rows:,}", duration(middle), lead, duration(large), times(large / middle)
            )
        passed &= not failure and (name in QUADRATIC or found["large"] <= MOST_GROWTH * found["middle"])
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
