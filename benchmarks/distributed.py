"""Measure DBSCAN on two one-thread Dask workers, and print a cost model for a billion rows. It needs Linux.

Bytes moved are all that crossed the loopback interface, so run it on an idle machine.
"""

import argparse
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks.distributed_parquet import EPS, MIN_SAMPLES, Counts, run_client, write_tiles
from benchmarks.table import Table, duration, megabytes, times
from benchmarks.workloads import blobs, uniform

MOST_CLIENT_BYTES = 500e6
WORKERS, CHUNK_ROWS, REPEATS, GROWTH = 2, 1_000_000, 5, 10
BILLION, LINK_BYTES_PER_SECOND = 10**9, 10e9 / 8


class Cost(NamedTuple):
    rows: int
    seconds: float
    cpu_seconds: float  # of the workers
    bytes_moved: int


@contextmanager
def two_workers(memory: float) -> Iterator[Any]:
    import dask.array as da
    from distributed import Client

    from ebbscan.distributed import DBSCAN
    from ebbscan.distributed.connection import local_cluster

    with local_cluster(WORKERS, int(memory)) as cluster, Client(cluster) as client:
        DBSCAN(0.002, part_rows=10_000).fit(da.random.default_rng(0).random((200_000, 2), chunks=(50_000, 2)))
        yield client


def measured(client: Any, rows: int, action: Callable[[], Any]) -> tuple[Any, Cost]:
    def meters() -> np.ndarray:
        cpu_seconds = sum(client.run(time.process_time).values())
        return np.array([time.perf_counter(), cpu_seconds, psutil.net_io_counters(pernic=True)["lo"].bytes_sent])

    before, result = meters(), action()
    seconds, cpu_seconds, moved = meters() - before
    return result, Cost(rows, seconds, cpu_seconds, int(moved))


def median_seconds(action: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = action(*arguments)
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


def report_speed(rows: int, seed: int) -> bool:
    import dask.array as da
    from distributed import wait

    import ebbscan

    print(f"{rows:,} 2-D rows that the workers hold, against two threads in memory (median of {REPEATS})")
    table, passed = Table(workload=9, in_memory=10, on_workers=11, ratio=7, labels_fetched=15, ratio_=7, labels=0), True
    with two_workers(2e9) as client:
        for name, make, eps, min_samples in [("blobs", blobs, 0.05, 10), ("uniform", uniform, EPS, MIN_SAMPLES)]:
            points = make(rows, 2, seed)
            local = ebbscan.DBSCAN(eps, min_samples=min_samples, border="nearest", n_jobs=WORKERS)
            expected, alone = median_seconds(local.fit_predict, points)
            chunks = np.array_split(points, -(-rows // CHUNK_ROWS))
            futures = client.scatter(chunks, hash=False)
            X = da.concatenate([da.from_delayed(f, c.shape, c.dtype) for f, c in zip(futures, chunks, strict=True)])
            wait(X := X.persist())
            model = ebbscan.distributed.DBSCAN(eps, min_samples)
            _, held = median_seconds(model.fit, X)
            labels, fetched = median_seconds(lambda model, X: model.fit_predict(X).compute(), model, X)
            passed &= (is_same := np.array_equal(labels, expected))
            cells = duration(alone), duration(held), times(held / alone), duration(fetched), times(fetched / alone)
            table.row(name, *cells, "same" if is_same else "DIFFERENT")
    return passed


def report_growth(rows: int, seed: int) -> None:
    import dask.array as da

    from ebbscan.distributed import DBSCAN

    print("\nUniform 2-D rows at the same density, drawn on the workers")
    table, costs = Table(rows=12, parts=6, time=10, worker_CPU=11, moved=12, moved_per_row=0), []
    with two_workers(2e9) as client:
        for size in (rows, GROWTH * rows):
            X = da.random.default_rng(seed).uniform(0, size**0.5, (size, 2), chunks=(CHUNK_ROWS, 2))
            parts, cost = measured(client, size, lambda X=X: DBSCAN(EPS, MIN_SAMPLES).fit(X).n_parts_)
            cells = duration(cost.seconds), duration(cost.cpu_seconds), megabytes(cost.bytes_moved)
            table.row(f"{size:,}", parts, *cells, f"{cost.bytes_moved / size:.1f} B")
            costs.append(cost)
    rows_ratio, *ratios = (times(large / small) for small, large in zip(*costs, strict=True))
    table.row(rows_ratio, "", *ratios, "")


def report_parquet(rows: int, memory: float, seed: int, is_local: bool) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "in")).mkdir()
        print(f"\nWriting {rows:,} rows to Parquet files", flush=True)
        expected = write_tiles(source, rows, seed)
        size = sum(path.stat().st_size for path in source.iterdir())
        print(f"{megabytes(size)}, {times(size / WORKERS / memory)} the workers' combined memory limit", flush=True)
        return (run_locally if is_local else run_on_scheduler)(source, Path(folder, "out"), memory, expected)


def run_on_scheduler(source: Path, output: Path, memory: float, expected: Counts) -> bool:
    with two_workers(memory) as client:
        pids = set(client.run(os.getpid).values())
        (counts, peak), cost = measured(
            client, expected.rows, lambda: run_client(source, output, client.scheduler.address)
        )
        restarts = len(pids - set(client.run(os.getpid).values()))
    passed = report_outcome(cost.seconds, peak, counts, expected)
    print(f"Workers restarted: {restarts}")
    if not restarts:  # a worker that restarts loses its count of CPU time
        report_model(cost)
    return passed and not restarts


def run_locally(source: Path, output: Path, memory: float, expected: Counts) -> bool:
    from ebbscan.distributed.connection import WORKERS_SHARE_OF_MEMORY

    start = time.perf_counter()
    counts, peak = run_client(source, output, "local", math.ceil(WORKERS * memory / WORKERS_SHARE_OF_MEMORY))
    return report_outcome(time.perf_counter() - start, peak, counts, expected)


def report_outcome(seconds: float, peak: int, counts: Counts, expected: Counts) -> bool:
    table = Table(time=10, client_peak=12, clusters=12, counts=0)
    verdict = "right" if counts == expected else f"WRONG: {counts}, not {expected}"
    table.row(duration(seconds), megabytes(peak), f"{counts.clusters:,}", verdict)
    return counts == expected and peak < MOST_CLIENT_BYTES


def report_model(cost: Cost) -> None:
    """Scale the costs of the run from Parquet to Parquet, and print them as the table in docs/distributed.md."""
    cpu, busy = cost.cpu_seconds / cost.rows, min(1.0, cost.cpu_seconds / (WORKERS * cost.seconds))
    moved = cost.bytes_moved / cost.rows / (1 - 1 / WORKERS)  # a parcel for its own worker is not sent
    cells = [f"{cpu * 1e6:.2f} µs", f"{moved:.0f} bytes", f"{busy:.2f}"]
    for machines in (1, 4, 16):
        computing, crossing = BILLION * cpu / (8 * machines * busy), BILLION * moved * (1 - 1 / machines)
        cells.append(f"{computing + crossing / (machines * LINK_BYTES_PER_SECOND):.0f} s")
    print("\nMeasured c, b and u; predicted times for a billion rows, with 8 workers and 10 Gbit/s to a machine")
    for row in (["`c`", "`b`", "`u`", "1 machine", "4 machines", "16 machines"], ["---"] * len(cells), cells):
        print("|", " | ".join(row), "|")


def main() -> int:
    checks = ["speed", "growth", "parquet"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.distributed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=checks)
    parser.add_argument("--speed-rows", type=int, default=8_000_000)
    parser.add_argument("--growth-rows", type=int, default=4_000_000, help="the smaller size (default: %(default)s)")
    parser.add_argument("--parquet-rows", type=int, default=125_000_000, help="each takes 130 bytes of temporary disk")
    parser.add_argument("--local", action="store_true", help="make the Parquet run with --scheduler local")
    parser.add_argument("--memory", type=float, default=1.0, help="GB for each worker of the Parquet run")
    parser.add_argument("--seed", type=int, default=0)
    options, passed = parser.parse_args(), True
    if options.local and options.memory < 1:
        parser.error("--scheduler local gives a worker at least 1 GB, so --local needs --memory 1 or more")
    if "speed" in options.only:
        passed &= report_speed(options.speed_rows, options.seed)
    if "growth" in options.only:
        report_growth(options.growth_rows, options.seed)
    if "parquet" in options.only:
        passed &= report_parquet(options.parquet_rows, options.memory * 1e9, options.seed, options.local)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
