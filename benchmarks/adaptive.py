"""Score clustering with nothing tuned, and race it against fast_hdbscan. Exits 1 if a goal is missed."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.contenders import Contender, Fit
from benchmarks.fit_timing import time_fit
from benchmarks.isolation import Limits, add_limit_options, limits_of
from benchmarks.real_data import labelled_tables
from benchmarks.table import Table, duration, megabytes, times
from benchmarks.workloads import STATIC, Points, Workload

MOST_ROWS, WINDOW = 10_000, 1_000
ADAPTIVE, AUTO, PEER = "AdaptiveDBSCAN()", 'DBSCAN("auto")', "fast_hdbscan HDBSCAN(10)"
RACES = ("blobs-2d", "blobs-3d", "blobs-16d")
PARTS = ("shapes", "unsplit", "streams", "speed")

Method = Callable[[Points], np.ndarray]


def _adaptive(rows: Points) -> np.ndarray:
    from ebbscan import AdaptiveDBSCAN

    return AdaptiveDBSCAN().fit_predict(rows)


def _dbscan(rows: Points, at_knee: bool = False) -> np.ndarray:
    from ebbscan import DBSCAN
    from ebbscan.engine.radius import knee_eps

    return DBSCAN(knee_eps(rows, 5) if at_knee else "auto").fit_predict(rows)


def _scikit_learn(rows: Points) -> np.ndarray:
    from sklearn.cluster import HDBSCAN

    return HDBSCAN(copy=True).fit_predict(rows)


def _fast_hdbscan(name: str, rows: Points, **options: int) -> np.ndarray:
    import fast_hdbscan

    # Above 30 columns it turns to an approximate search, unless the rows have weights.
    weights = np.ones(len(rows), np.float32) if rows.shape[1] > 30 else None
    return getattr(fast_hdbscan, name)(**options).fit(rows, sample_weight=weights).labels_


OURS: dict[str, Method] = {ADAPTIVE: _adaptive, AUTO: _dbscan}
PEERS: dict[str, Method] = {
    "DBSCAN at the knee": partial(_dbscan, at_knee=True),
    "scikit-learn HDBSCAN()": _scikit_learn,
    PEER: partial(_fast_hdbscan, "HDBSCAN", min_cluster_size=10),
    "fast_hdbscan PLSCAN()": partial(_fast_hdbscan, "PLSCAN"),
}


def agreement(table: np.ndarray, labels: np.ndarray) -> float:
    """The adjusted Rand index, with noise as one more label."""
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(table[:, -1].astype(int), labels)


def meets(name: str, value: float, goal: float) -> bool:
    print(f"{name}: {value:.3f}, goal {goal:g}, {'met' if value >= goal else 'MISSED'}")
    return value >= goal


def score_table(table: np.ndarray, method: Method) -> float:
    return agreement(table, method(np.ascontiguousarray(table[:, :-1])))


def score_shapes(folder: Path, methods: dict[str, Method], seed: int, subsamples: int) -> bool:
    """Each set whole, and for ebbscan also without a random tenth of its rows, which shows the close calls."""
    names = [*methods, *(f"{name} on 90%" for name in OURS)]
    report, scores = Table(set=24, **{name: len(name) for name in names}), []
    for name, table in labelled_tables(folder):
        if len(table) > MOST_ROWS:
            table = table[np.random.default_rng(seed).choice(len(table), MOST_ROWS, replace=False)]
        rng = np.random.default_rng(seed)
        samples = [rng.permutation(table)[: len(table) * 9 // 10] for _ in range(subsamples)]
        whole = [score_table(table, method) for method in methods.values()]
        scores.append(whole + [np.mean([score_table(rows, method) for rows in samples]) for method in OURS.values()])
        report.row(name, *(f"{score:.2f}" for score in scores[-1]))
    for name, sets in {"1st, 3rd... set": scores[::2], "2nd, 4th... set": scores[1::2], "mean": scores}.items():
        if sets:
            report.row(name, *(f"{mean:.3f}" for mean in np.mean(sets, axis=0)))
    means = dict(zip(names, np.mean(scores, axis=0), strict=True))
    return meets(ADAPTIVE, means[ADAPTIVE], 0.8) & meets(AUTO, means[AUTO], 0.72)


def score_unsplit(seed: int) -> bool:
    """How often a table with no clusters comes back as at most one."""
    rng, sizes = np.random.default_rng(seed), (50, 100, 300, 1_000, 3_000)
    kinds = {
        "round Gaussian": lambda shape: rng.normal(size=shape),
        "stretched 100:1": lambda shape: rng.normal(size=shape) * np.r_[100, np.ones(shape[1] - 1)],
        "uniform cube": rng.random,
    }
    report, rates = Table(kind=16, **{f"{rows:,} rows": 10 for rows in sizes}), []
    for name, draw in kinds.items():
        shapes = product(sizes, (1, 2, 3, 10, 50), range(10))
        is_whole = [_adaptive(draw((rows, columns))).max() <= 0 for rows, columns, _ in shapes]
        rates.append(np.reshape(is_whole, (len(sizes), -1)).mean(axis=1))
        report.row(name, *(f"{rate:.0%}" for rate in rates[-1]))
    return meets("Share left unsplit", float(np.mean(rates)), 0.95)


def score_stream(table: np.ndarray, batch: int) -> float:
    """The window is scored whenever all of it is new."""
    from ebbscan import IncrementalDBSCAN

    model, scores = IncrementalDBSCAN(eps="auto", window=WINDOW), []
    for end in range(batch, min(len(table), MOST_ROWS) + 1, batch):
        model.partial_fit(table[end - batch : end, :-1])
        if end % WINDOW == 0:
            scores.append(agreement(table[end - WINDOW : end], model.labels_))
    return float(np.mean(scores))


def score_streams(folder: Path) -> bool:
    batches = (WINDOW, 500, 100, 1)
    report, scores = Table(stream=14, **{f"batches of {batch:,}": 16 for batch in batches}), []
    for name, table in labelled_tables(folder):
        scores.append([score_stream(table, batch) for batch in batches])
        report.row(name, *(f"{score:.2f}" for score in scores[-1]))
    means = np.mean(scores, axis=0)
    report.row("mean", *(f"{mean:.3f}" for mean in means))
    return meets('IncrementalDBSCAN("auto") at its worst size of batch', means.min(), 0.52)


def _prepare(method: Method, workload: Workload) -> tuple[Fit, Points]:
    return lambda rows: (method(rows), np.empty(0, int)), workload.points


def race(seed: int, most_rows: int | None, limits: Limits) -> bool:
    report, leads = Table(workload=10, contender=25, time=10, peak_added=11, note=0), {}
    for name in RACES:
        workload, seconds = STATIC[name](seed), {}
        workload = workload._replace(points=workload.points[:most_rows])
        for contender, method in (OURS | {PEER: PEERS[PEER]}).items():
            result, failure = time_fit(Contender(contender, partial(_prepare, method)), workload, limits)
            if result is None:
                report.row(name, contender, "-", "-", failure)
                continue
            seconds[contender] = result.seconds
            report.row(name, contender, duration(result.seconds), megabytes(result.added_bytes), result.describe())
        leads[name] = seconds[PEER] / seconds[ADAPTIVE] if {PEER, ADAPTIVE} <= set(seconds) else None
    print("Lead over fast_hdbscan, goal 3x:", ", ".join(f"{name} {times(lead)}" for name, lead in leads.items()))
    return all(lead is not None and lead >= 3 for lead in leads.values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.adaptive", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds the folders shapes and streams")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-peers", action="store_true", help="score the shapes with ebbscan alone")
    parser.add_argument("--subsamples", type=int, default=10, help="of each set of shapes, with 90%% of its rows")
    parser.add_argument("--rows", type=int, help="race on at most this many rows")
    add_limit_options(parser, seconds=300)
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"No part is named {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    if options.data is None and {"shapes", "streams"} & set(parts):
        parser.error("The parts shapes and streams need --data DIR.")
    runs = {
        "shapes": lambda: score_shapes(
            options.data / "shapes", OURS if options.no_peers else OURS | PEERS, options.seed, options.subsamples
        ),
        "unsplit": lambda: score_unsplit(options.seed),
        "streams": lambda: score_streams(options.data / "streams"),
        "speed": lambda: race(options.seed, options.rows, limits_of(options)),
    }
    is_met = True
    for part in parts:
        print(f"\n{part}")
        is_met &= runs[part]()
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
