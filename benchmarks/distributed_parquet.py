"""Cluster a Parquet table larger than the workers' memory, from a client in a process of its own."""

import io
import json
import math
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.memory import peak_bytes
from benchmarks.workloads import uniform

EPS, MIN_SAMPLES = 1.3, 5
FILE_ROWS, CARRIED_COLUMNS = 500_000, 4


class Counts(NamedTuple):
    rows: int
    clusters: int
    noise: int


def write_tiles(folder: Path, rows: int, seed: int) -> Counts:
    """Write copies of one tile side by side, so that the right counts are known. Every file has rows of every tile."""
    import polars as pl

    from ebbscan.engine.dbscan import cluster

    tile = np.round(uniform(min(rows, FILE_ROWS), 2, seed) * 2**20) / 2**20  # so that shifting is exact
    tiles, rng = rows // len(tile), np.random.default_rng(seed)
    corners = np.c_[np.divmod(np.arange(tiles), math.isqrt(tiles))] * math.ceil(tile.max() + 1.5 * EPS)
    for number, share in enumerate(np.array_split(tile, tiles)):
        points = (share[:, None] + corners).reshape(-1, 2)
        carried = {f"value_{column}": rng.random(len(points)) for column in range(CARRIED_COLUMNS)}
        frame = pl.DataFrame({"x": points[:, 0], "y": points[:, 1], **carried})
        frame.write_parquet(folder / f"part-{number}.parquet", compression="uncompressed")
    labels = cluster(tile, EPS, MIN_SAMPLES).labels
    return Counts(tiles * len(tile), tiles * (int(labels.max()) + 1), tiles * int((labels < 0).sum()))


def run_client(source: Path, output: Path, scheduler: str, machine_bytes: int | None = None) -> tuple[Counts, int]:
    """The counts in the command's summary, and its peak memory. Dask takes `machine_bytes` for all there is."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_command, str(source / "*.parquet"), str(output), scheduler, machine_bytes).result()


def _command(pattern: str, output: str, scheduler: str, machine_bytes: int | None) -> tuple[Counts, int]:
    from ebbscan.cli import main
    from ebbscan.engine.progress import watching

    if machine_bytes:
        resource.setrlimit(resource.RLIMIT_RSS, (machine_bytes, machine_bytes))
    options = ["--columns", "x,y", "--eps", str(EPS), "--min-samples", str(MIN_SAMPLES), "--json"]
    with redirect_stdout(io.StringIO()) as printed, watching(_ProgressLines()):
        main(["cluster", pattern, "--scheduler", scheduler, "-o", output, *options])
    summary = json.loads(printed.getvalue())
    return Counts(*(summary[name] for name in Counts._fields)), peak_bytes()


class _ProgressLines:
    """A line for each quarter of each phase. On a terminal the command draws its own bar instead."""

    def __init__(self) -> None:
        self.start, self.last = time.perf_counter(), ("", 0)

    def __call__(self, phase: str, fraction: float) -> None:
        if (step := (phase, int(4 * fraction))) != self.last and fraction > 0:
            print(f"{time.perf_counter() - self.start:6.1f} s  {phase} {fraction:.0%}", file=sys.stderr, flush=True)
            self.last = step
