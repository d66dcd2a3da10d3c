"""Race ebbscan's DBSCAN against its peers and check its labels. Exits 1 if ebbscan fails or is wrong."""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contenders import EBBSCAN, REFEREE, SLOW_PEER_MAX_ROWS, Contender, peers_for
from benchmarks.extremes import EXTREMES
from benchmarks.fit_timing import FitResult, time_fit
from benchmarks.isolation import Limits, add_limit_options, limits_of
from benchmarks.label_check import find_label_error
from benchmarks.real_data import real_workloads
from benchmarks.table import Table, duration, megabytes, times
from benchmarks.workloads import STATIC, Workload


def race(workload: Workload, limits: Limits, all_peers: bool) -> tuple[float | None, bool]:
    """Print one race. Return ebbscan's lead over the fastest peer that finished, and whether its labels are right."""
    table = Table(contender=22, time=10, time_vs_ebbscan=15, peak_added=11, note=0)
    results: dict[Contender, FitResult] = {}
    for contender in [EBBSCAN, *peers_for(workload, all_peers)]:
        result, failure = time_fit(contender, workload, limits)
        if result is None:
            table.row(contender.name, "-", "-", "-", failure)
            if contender is EBBSCAN:
                return None, False
            continue
        results[contender] = result
        ratio = times(result.seconds / results[EBBSCAN].seconds)
        table.row(contender.name, duration(result.seconds), ratio, megabytes(result.added_bytes), result.describe())
    ours = results.pop(EBBSCAN)
    right, verdict = judge_labels(workload, ours, results, limits)
    lead = min((result.seconds / ours.seconds for result in results.values()), default=None)
    print(f"Lead over the fastest peer: {times(lead)}. Labels: {verdict}.")
    return lead, right


def judge_labels(
    workload: Workload, ours: FitResult, peers: dict[Contender, FitResult], limits: Limits
) -> tuple[bool, str]:
    """Apply the sampled exact check, and compare every row with scikit-learn where it finished."""
    if error := find_label_error(workload, ours.labels, ours.core):
        return False, f"WRONG, {error}"
    references = [peer for peer in peers if peer.name.startswith("scikit-learn ")]
    if not references:
        return True, "pass the sampled exact check"
    reference = max(references, key=lambda peer: peer.exact)
    theirs = peers[reference]
    if not reference.exact and count_differences(ours, theirs):
        reference = REFEREE
        theirs, failure = time_fit(reference, workload, limits)
        if failure:
            return False, f"UNSETTLED, they differ from scikit-learn's, and {reference.name} stopped ({failure})"
    if differences := count_differences(ours, theirs):
        return False, f"WRONG, they differ from {reference.name} on {differences:,} rows"
    return True, f"pass the sampled exact check and equal those of {reference.name}"


def count_differences(ours: FitResult, theirs: FitResult) -> int:
    return np.count_nonzero((ours.labels != theirs.labels) | (ours.core != theirs.core))


def print_summary(results: dict[str, tuple[float | None, bool]]) -> None:
    print()
    table = Table(workload=14, lead=10, labels=0)
    for name, (lead, right) in results.items():
        table.row(name, times(lead), "ok" if right else "FAILED")
    if leads := [lead for name, (lead, right) in results.items() if name in STATIC and lead and right]:
        mean = times(statistics.geometric_mean(leads))
        print(f"Geometric mean over {len(leads)} of the {len(STATIC)} static workloads: {mean}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.batch", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="workloads to run (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, metavar="DIR", help="add the real tables listed in real_data.py")
    parser.add_argument("--embeddings", type=Path, metavar="FILE.npy", help="add the output of embed_sentences.py")
    parser.add_argument("--all-peers", action="store_true", help=f"run slow peers above {SLOW_PEER_MAX_ROWS:,} rows")
    add_limit_options(parser, seconds=60)
    options = parser.parse_args()
    loaders = {name: partial(generate, options.seed) for name, generate in (STATIC | EXTREMES).items()}
    try:
        loaders |= real_workloads(options.data, options.embeddings)
    except FileNotFoundError as error:
        parser.error(str(error))
    if unknown := [name for name in options.names if name not in loaders]:
        parser.error(f"No workload is named {unknown[0]!r}. Choose from {', '.join(loaders)}.")

    results = {}
    for name in options.names or loaders:
        workload = loaders[name]()
        (rows, columns), (_, eps, min_samples, metric) = workload.points.shape, workload
        print(f"\n{name}: {rows:,} x {columns}, {metric}, eps={eps:g}, min_samples={min_samples}")
        results[name] = race(workload, limits_of(options), options.all_peers)
    print_summary(results)
    return 0 if all(right for _, right in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
