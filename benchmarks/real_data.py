"""Workloads on real tables, each at a radius that leaves little noise and at one that leaves much."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.radius import joining_radii, radius_for_noise
from benchmarks.workloads import Points, Workload

MIN_SAMPLES = 10
NOISE_PERCENTAGES = (5, 30)

# Name: (path under the data folder, metric).
TABLES = {
    "uber": ("geo/uber_nyc_2014_04.csv.gz", "geo"),
    "shuttle": ("outliers/shuttle.csv.gz", "euclidean"),
    "birch1": ("shapes/sipu_birch1.csv.gz", "euclidean"),
    "mnist": ("outliers/mnist.csv.gz", "euclidean"),
    "spambase": ("outliers/spambase.csv.gz", "euclidean"),
}


def real_workloads(folder: Path | None, embeddings: Path | None) -> dict[str, Callable[[], Workload]]:
    """Loaders by name, such as `uber-5` for the radius that leaves about 5% of the pickups as noise."""
    sources = {name: (folder / path, metric) for name, (path, metric) in TABLES.items()} if folder else {}
    if embeddings:
        sources["sentences"] = (embeddings, "cosine")
    for path, _ in sources.values():
        if not path.is_file():
            raise FileNotFoundError(f"{path} does not exist.")
    return {
        f"{name}-{percentage}": partial(_workload, path, metric, percentage / 100)
        for name, (path, metric) in sources.items()
        for percentage in NOISE_PERCENTAGES
    }


def labelled_tables(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """CSV files with a header, whose last column is the class."""
    paths = sorted(folder.glob("*.csv*"))
    if not paths:
        raise SystemExit(f"{folder} holds no CSV files.")
    for path in paths:
        yield path.name.split(".")[0], np.loadtxt(path, delimiter=",", skiprows=1)


def _workload(path: Path, metric: str, noise_share: float) -> Workload:
    points, radii = _points_and_radii(path, metric)
    return Workload(points, radius_for_noise(radii, noise_share), MIN_SAMPLES, metric)


@cache
def _points_and_radii(path: Path, metric: str) -> tuple[Points, np.ndarray]:
    points = np.load(path) if path.suffix == ".npy" else _read_csv(path, metric)
    return points, joining_radii(points, MIN_SAMPLES, metric)


def _read_csv(path: Path, metric: str) -> Points:
    # The pickups are time, latitude, longitude, base. The other tables end in their class.
    if metric == "geo":
        return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2))
    return np.ascontiguousarray(np.loadtxt(path, delimiter=",", skiprows=1)[:, :-1])
