"""Check EINCKM, EDDS and ODED against reference figures, and race them against river's DBSTREAM and DenStream.

    python -m benchmarks.summaries --data DIR     # DIR holds uci/, shapes/ and streams/; without it, generated only
    python -m benchmarks.summaries --endless      # memory and time over ten million rows

Exits 1 if a reference figure or a target is missed.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from river import cluster

from benchmarks.drifting import KINDS, Stream, drifting
from benchmarks.memory import resident_bytes
from benchmarks.summary_figures import check_reference
from benchmarks.table import Table, duration, megabytes, times
from ebbscan import EDDS, EINCKM, ODED, scores

CHUNK = 500
FILES = ("1CDT.csv", "1CSurr.csv.gz", "2CDT.csv", "4CR.csv.gz", "GEARS_2C_2D.csv.gz", "UG_2C_2D.csv.gz")
OURS = {"ODED": ODED, "ODED plain": partial(ODED, refine=False), "EINCKM": EINCKM, "EDDS": EDDS}
SPEED_TARGETS = {"ODED": 10, "EINCKM": 5, "EDDS": 5}  # times DBSTREAM's
ARI_TARGET = 0.72
RADII = (0.5, 1, 2)  # river's, in units of the classes' standard deviation in the first chunk


class Run(NamedTuple):
    ari: float  # the mean over the chunks
    seconds: float  # for one chunk, learnt and labelled
    finished: bool


def run(learn_and_label: Callable[[Any], Any], chunks: list[Any], classes: np.ndarray, cap: float) -> Run:
    aris, spent = [], 0.0
    for number, chunk in enumerate(chunks):
        start = time.perf_counter()
        labels = learn_and_label(chunk)
        spent += time.perf_counter() - start
        aris.append(scores.ari(classes[number * CHUNK :][:CHUNK], labels))
        if spent > cap:
            break
    return Run(float(np.mean(aris)), spent / len(aris), len(aris) == len(chunks))


def chunks_of(rows: Any) -> list[Any]:
    return [rows[start : start + CHUNK] for start in range(0, len(rows), CHUNK)]


def run_ours(model: Any, stream: Stream, cap: float) -> Run:
    return run(lambda chunk: model.partial_fit(chunk).predict(chunk), chunks_of(stream[0]), stream[1], cap)


def run_river(model: Any, stream: Stream, cap: float) -> Run:
    def learn_and_label(chunk: list[dict[int, float]]) -> list[int]:
        for row in chunk:
            model.learn_one(row)
        return [model.predict_one(row) for row in chunk]

    return run(learn_and_label, chunks_of([dict(enumerate(row)) for row in stream[0].tolist()]), stream[1], cap)


def race(stream: Stream, cap: float) -> dict[str, Run]:
    """Ours at their defaults. The true classes choose DBSTREAM's radius, and DenStream gets the same."""
    points, classes = stream[0][:CHUNK], stream[1][:CHUNK]
    unit = np.sqrt(np.mean([points[classes == each].var(axis=0) for each in set(classes.tolist()) - {-1}]))
    runs = {name: run_ours(make(), stream, cap) for name, make in OURS.items()}
    tries = {r: run_river(cluster.DBSTREAM(clustering_threshold=r * unit), stream, cap) for r in RADII}
    best = max(tries, key=lambda radius: (tries[radius].finished, tries[radius].ari))
    return {
        **runs,
        "DBSTREAM": tries[best],
        "DenStream": run_river(cluster.DenStream(epsilon=best * unit), stream, cap),
    }


def race_all(streams: dict[str, Stream], cap: float) -> dict[str, Run]:
    """Print each race, and return each method's means."""
    names, races = [*OURS, "DBSTREAM", "DenStream"], []
    print(f"\nARI and time for a chunk of {CHUNK} rows. A star marks a run stopped at {cap:g} s.")
    table = Table(stream=16, **dict.fromkeys(names, 17))

    def show(title: str, runs: dict[str, Run]) -> None:
        table.row(title, *(f"{r.ari:.3f}{' ' if r.finished else '*'} {duration(r.seconds)}" for r in runs.values()))

    for title, stream in streams.items():
        races.append(race(stream, cap))
        show(title, races[-1])
    means = {name: np.mean([each[name] for each in races], axis=0) for name in names}
    overall = {name: Run(ari, seconds, finished == 1) for name, (ari, seconds, finished) in means.items()}
    show("mean", overall)
    table.row("speed", *(times(overall["DBSTREAM"].seconds / each.seconds) for each in overall.values()))
    return overall


def met(claim: str, holds: bool) -> bool:
    print("met:   " if holds else "MISSED:", claim)
    return holds


def check_files(folder: Path, rows: int, cap: float) -> bool:
    tables = {name.split(".")[0]: np.loadtxt(folder / name, delimiter=",", skiprows=1, max_rows=rows) for name in FILES}
    means = race_all({name: (t[:, :-1].copy(), t[:, -1].astype(int)) for name, t in tables.items()}, cap)
    verdicts = [met(f"ODED's mean ARI is at least {ARI_TARGET}", means["ODED"].ari >= ARI_TARGET)]
    for name, target in SPEED_TARGETS.items():
        is_fast = target * means[name].seconds <= means["DBSTREAM"].seconds
        verdicts.append(met(f"{name} is at least {target} times as fast as DBSTREAM", is_fast))
    return all(verdicts)


def check_generated(seeds: list[int], rows: int, cap: float) -> bool:
    means = race_all({f"{kind} {seed}": drifting(kind, seed, rows) for kind in KINDS for seed in seeds}, cap)
    return met("ODED's mean ARI is above DBSTREAM's", means["ODED"].ari > means["DBSTREAM"].ari)


def check_endless(rows: int, seed: int) -> bool:
    """Compare the second tenth of a long, noisy stream with the last. In the first, the history is still filling."""
    table, verdicts = Table(method=10, early_chunk=11, late_chunk=11, memory_added=12), []
    for name, make in OURS.items():
        model, seconds, memory = make(), [], []
        for _ in range(10):
            # Each tenth repeats the same paths, so that only the model's age can make a difference.
            start, chunks = time.process_time(), chunks_of(drifting("wandering", seed, rows // 10)[0])
            for chunk in chunks:
                model.partial_fit(chunk)
            seconds.append((time.process_time() - start) / len(chunks))
            memory.append(resident_bytes())
        table.row(name, duration(seconds[1]), duration(seconds[-1]), megabytes(memory[-1] - memory[1]))
        verdicts.append(seconds[-1] <= 1.5 * seconds[1] and memory[-1] - memory[1] <= 10e6)
    return met("time per chunk and memory stay flat", all(verdicts))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--rows", type=int, help="of each stream (default: 24,000, or ten million with --endless)")
    parser.add_argument("--seeds", type=int, nargs="+", default=[100], help="of the generated streams")
    parser.add_argument("--cap", type=float, default=20, help="seconds after which one run is stopped")
    parser.add_argument("--endless", action="store_true", help="check only that memory and time stay flat")
    options = parser.parse_args()
    for make in OURS.values():  # loads the kernels
        run_ours(make(), drifting("wandering", 0, 12 * CHUNK), np.inf)
    if options.endless:
        return int(not check_endless(options.rows or 10_000_000, options.seeds[0]))
    rows, verdicts = options.rows or 24_000, []
    if options.data:
        verdicts.append(met("the reference figures are reproduced", check_reference(options.data)))
        verdicts.append(check_files(options.data / "streams", rows, options.cap))
    verdicts.append(check_generated(options.seeds, rows, options.cap))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
