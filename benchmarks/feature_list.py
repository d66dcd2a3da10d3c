"""Every feature as a call to time, on data whose density does not change with its size."""

import contextlib
import io
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import sklearn.cluster
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.ensemble import IsolationForest

import ebbscan
from benchmarks.workloads import embeddings
from ebbscan.cli import main
from ebbscan.table import Table
from ebbscan.table.writing import write_table

EPS, MIN_SAMPLES = 0.5, 8
FORMATS = ("csv", "csv.gz", "parquet", "jsonl", "xlsx")


class Calls(NamedTuple):
    ours: Callable[[], object]
    peer: Callable[[], object] | None = None


class Data:
    """Lumps of about a thousand rows, in a box that grows with them."""

    def __init__(self, rows: int, seed: int, folder: Path) -> None:
        self.rows, self.folder, self.rng = rows, folder, np.random.default_rng(seed)
        lumps = max(2, rows // 1000)
        side, self.lump = 14 * lumps ** (1 / 3), self.rng.integers(lumps, size=rows)
        self.points = self.rng.uniform(0, side, (lumps, 3))[self.lump] + self.rng.normal(size=(rows, 3))

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.points[:, :2] / 1000 + [48, 2]

    @cached_property
    def mixed(self) -> pl.DataFrame:
        seconds = self.rng.integers(1_700_000_000, 1_710_000_000, self.rows).astype("datetime64[s]")
        return pl.DataFrame(self.points.round(4), schema=["a", "b", "c"]).with_columns(
            id=np.char.add("r", np.arange(self.rows).astype(str)),
            kind=np.array(["red", "green", "blue", "grey"])[self.lump % 4],
            when=seconds.astype(str),
        )

    def file(self, extension: str) -> Path:
        path = self.folder / f"in.{extension}"
        write_table(Table(self.mixed), path)
        return path


def fit(X: object, eps: float = EPS, weights: np.ndarray | None = None, **options: object) -> Calls:
    def run(estimator: type) -> Callable[[], object]:
        return lambda: estimator(eps, min_samples=MIN_SAMPLES, n_jobs=-1, **options).fit(X, sample_weight=weights)

    return Calls(run(ebbscan.DBSCAN), None if options.get("metric") == "geo" else run(sklearn.cluster.DBSCAN))


def directions(data: Data) -> Calls:
    """The peer gets unit rows, on which it can use a tree."""
    rows = np.c_[data.points, np.full(data.rows, 1000)]
    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return Calls(fit(rows, (EPS / 1000) ** 2 / 2, metric="cosine").ours, fit(units, EPS / 1000).peer)


def graph(data: Data) -> Calls:
    tree = cKDTree(data.points)
    return fit(sparse.csr_array(tree.sparse_distance_matrix(tree, EPS)), metric="precomputed")


def wide(data: Data) -> Calls:
    """Thirty sensors that follow three quantities."""
    return fit(data.points @ np.linalg.qr(data.rng.normal(size=(30, 3)))[0].T)


def predict(data: Data) -> Calls:
    model, new_rows = ebbscan.DBSCAN(EPS, min_samples=MIN_SAMPLES).fit(data.points), data.points + 0.1
    tree = cKDTree(model.components_)
    return Calls(partial(model.predict, new_rows), partial(tree.query, new_rows, distance_upper_bound=EPS, workers=-1))


def window(data: Data) -> ebbscan.IncrementalDBSCAN:
    return ebbscan.IncrementalDBSCAN(EPS, MIN_SAMPLES, window=data.rows).fit(data.points)


def steps_with_changes(data: Data) -> Calls:
    model, rows = window(data), iter(np.tile(data.points + 0.1, (8, 1))[:, None])
    return Calls(lambda: [(model.insert(next(rows)), model.changes()) for _ in range(1000)])


def save_and_load(data: Data) -> Calls:
    model, path = window(data), data.folder / "state"
    return Calls(lambda: (ebbscan.save(model, path), ebbscan.load(path)))


def embedded(estimator: Callable[[], object], data: Data) -> Calls:
    """Exact search on rows this wide is quadratic."""
    rows = embeddings(data.rows, 384, int(data.rng.integers(1000)))
    return Calls(lambda: estimator().fit(rows))


def method(name: str, **parameters: object) -> Callable[[Data], Calls]:
    return lambda data: Calls(lambda: getattr(ebbscan, name)(**parameters).fit_predict(data.points))


def drifting(name: str) -> Callable[[Data], Calls]:
    """The summary methods get the lumps a few at a time, as a stream would bring them."""

    def prepare(data: Data) -> Calls:
        rows = data.points[np.argsort(data.lump // 4, kind="stable")]
        return Calls(lambda: getattr(ebbscan, name)().fit(rows))

    return prepare


def reading(extension: str, data: Data) -> Calls:
    path = data.file(extension)
    readers = {"parquet": pd.read_parquet, "jsonl": partial(pd.read_json, lines=True), "xlsx": None}
    peer = readers.get(extension, pd.read_csv)
    return Calls(
        lambda: [table.numbers(name) for table in [ebbscan.read_table(path)] for name in "abc"],
        peer and partial(peer, path),
    )


def writing(extension: str, data: Data) -> Calls:
    return Calls(partial(write_table, ebbscan.read_table(data.file("csv")), data.folder / f"out.{extension}"))


def command(line: str, data: Data) -> Calls:
    name, *options = line.split()
    source = data.file("csv")

    def run() -> None:
        with contextlib.chdir(data.folder), contextlib.redirect_stdout(io.StringIO()):
            for leftover in {*data.folder.iterdir()} - {source}:
                leftover.unlink()
            main([name, source.name, *options])

    return Calls(run)


FEATURES: dict[str, Callable[[Data], Calls]] = {
    "euclidean": lambda data: fit(data.points),
    "manhattan": lambda data: fit(data.points, 1.5 * EPS, metric="manhattan"),
    "chebyshev": lambda data: fit(data.points, metric="chebyshev"),
    "cosine": directions,
    "haversine": lambda data: fit(np.radians(data.degrees), 2e-6, metric="haversine"),
    "geo": lambda data: fit(data.degrees, 12, metric="geo"),
    "30-columns": wide,
    "other-metric": lambda data: fit(data.points, metric="minkowski", p=3),
    "weights": lambda data: fit(data.points, weights=data.rng.uniform(0.5, 1.5, data.rows)),
    "pandas": lambda data: fit(pd.DataFrame(data.points, columns=list("abc"))),
    "polars": lambda data: fit(pl.DataFrame(data.points, schema=list("abc"))),
    "sparse": lambda data: Calls(fit(sparse.csr_array(data.points)).ours, fit(data.points).peer),
    "precomputed": graph,
    "predict": predict,
    "auto-eps": method("DBSCAN", eps="auto"),
    "adaptive": method("AdaptiveDBSCAN"),
    "outliers": lambda data: Calls(
        lambda: ebbscan.OutlierRanker().fit(data.points),
        lambda: IsolationForest(n_jobs=-1).fit(data.points).score_samples(data.points),
    ),
    "incremental-fit": method("IncrementalDBSCAN", eps=EPS),
    "embed-adaptive": partial(embedded, partial(ebbscan.AdaptiveDBSCAN, metric="cosine")),
    "embed-live": partial(embedded, partial(ebbscan.IncrementalDBSCAN, 0.25, metric="cosine")),
    "embed-outliers": partial(embedded, ebbscan.OutlierRanker),
    "1000-changes": steps_with_changes,
    "save-load": save_and_load,
    "canopy": method("Canopy", t2=4.0),
    **{name.lower(): method(name, eps=EPS) for name in ("AMFIDBSCAN", "IDBSCAN", "VMDBSCAN")},
    "dmdbscan": method("DMDBSCAN"),
    **{name.lower(): drifting(name) for name in ("EINCKM", "EDDS", "ODED")},
    "scores": lambda data: Calls(partial(ebbscan.scores.score_all, data.lump, np.sort(data.lump), data.points)),
    "encoder": lambda data: Calls(partial(ebbscan.TableEncoder().fit_transform, data.mixed)),
    "summarize": lambda data: Calls(partial(ebbscan.summarize, data.mixed, data.lump)),
    **{f"read-{extension}": partial(reading, extension) for extension in FORMATS},
    **{f"write-{extension}": partial(writing, extension) for extension in FORMATS},
    "cluster-eps": partial(command, f"cluster --eps {EPS} -o out.csv"),
    "cluster": partial(command, "cluster -o out.csv"),
    "cluster-report": partial(command, "cluster -o out.csv --report page.html"),
    "outliers-command": partial(command, "outliers -o out.csv"),
    "stream-command": partial(command, f"stream --eps {EPS} --window 10000 --state state -o out.csv"),
}
