"""Restate a workload as a Euclidean one with the same neighbours, without using ebbscan."""

import numpy as np

from benchmarks.workloads import Points, Workload

EARTH_RADIUS_METRES = 6_371_008.8


def euclidean_points(points: Points, metric: str) -> Points:
    points = np.ascontiguousarray(points, dtype=np.float64)
    if metric == "cosine":
        return points / np.linalg.norm(points, axis=1, keepdims=True)
    if metric == "geo":
        latitude, longitude = np.radians(points).T
        ring = np.cos(latitude)
        return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    return points


def radius_from_chord(chord: np.ndarray, metric: str) -> np.ndarray:
    """Turn distances between `euclidean_points` back into the metric's own units."""
    if metric == "cosine":
        return chord**2 / 2
    if metric == "geo":
        return 2 * EARTH_RADIUS_METRES * np.arcsin(np.minimum(chord / 2, 1))
    return chord


def as_euclidean(workload: Workload) -> Workload:
    points, eps, min_samples, metric = workload
    chord = {"euclidean": eps, "cosine": np.sqrt(2 * eps), "geo": 2 * np.sin(eps / EARTH_RADIUS_METRES / 2)}[metric]
    return Workload(euclidean_points(points, metric), float(chord), min_samples)
