"""Labelled streams whose Gaussian clusters overlap, cross and part. Every seed gives other sizes and paths."""

from collections.abc import Callable

import numpy as np

Stream = tuple[np.ndarray, np.ndarray]  # rows in order of arrival, and their classes
Paths = Callable[[np.random.Generator, np.ndarray, np.ndarray], np.ndarray]  # each row's centre, by class and time


def _heading(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _overlapping(rng: np.random.Generator, classes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Three clusters, about four standard deviations apart, turn about each other as they travel."""
    angles = rng.uniform(0, 2 * np.pi) + 2 * np.pi * classes / 3 + rng.uniform(2, 6) * times
    return rng.uniform(2.2, 2.8) * _heading(angles) + rng.normal(0, 10, 2) * times[:, None]


def _crossing(rng: np.random.Generator, classes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Clusters pass through nearly the same place, at nearly the same time."""
    angles = 2 * np.pi * (np.arange(4) + rng.uniform(0, 0.6, 4)) / 4
    meetings, misses = rng.uniform(0.4, 0.6, 4), rng.normal(0, 1, (4, 2))
    return misses[classes] + 30 * (times - meetings[classes])[:, None] * _heading(angles[classes])


def _parting(rng: np.random.Generator, classes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Clusters start as one, part, and come back together."""
    angles = 2 * np.pi * (np.arange(3) + rng.uniform(0, 0.4, 3)) / 3
    return rng.uniform(5, 9) * np.sin(np.pi * times)[:, None] * _heading(angles[classes])


def _wandering(rng: np.random.Generator, classes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Many clusters swing to and fro in one yard."""
    rates, phases = rng.uniform(2, 7, (8, 2)), rng.uniform(0, 2 * np.pi, (8, 2))
    return 16 * np.sin(rates[classes] * times[:, None] + phases[classes])


# Name: (paths, clusters, share of even noise).
KINDS: dict[str, tuple[Paths, int, float]] = {
    "overlapping": (_overlapping, 3, 0.0),
    "crossing": (_crossing, 4, 0.0),
    "parting": (_parting, 3, 0.0),
    "wandering": (_wandering, 8, 0.05),
}


def drifting(kind: str, seed: int, rows: int = 24_000) -> Stream:
    paths, clusters, noise = KINDS[kind]
    rng = np.random.default_rng(seed)
    shares, spreads = rng.uniform(1, 2, clusters), rng.uniform(0.7, 1.2, (clusters, 2))
    classes = rng.choice(clusters, rows, p=shares / shares.sum())
    points = paths(rng, classes, np.linspace(0, 1, rows)) + spreads[classes] * rng.normal(size=(rows, 2))
    is_noise = rng.random(rows) < noise
    points[is_noise] = rng.uniform(points.min(axis=0), points.max(axis=0), (is_noise.sum(), 2))
    return points, np.where(is_noise, -1, classes)
