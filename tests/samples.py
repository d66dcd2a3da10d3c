"""Seeded tables of the kinds that trip density clustering."""

import numpy as np
from oracle import distances

KINDS = ("uniform", "lattice", "blobs", "scales", "piles", "offset")


def col(values):
    return np.array(values, float).reshape(-1, 1)


def table(kind, rows, columns, rng):
    if kind == "uniform":
        return rng.random((rows, columns))
    if kind == "lattice":  # duplicates, and distances of exactly eps
        return rng.integers(0, 14 if columns <= 3 else 3, (rows, columns)).astype(float)
    if kind == "scales":
        return rng.normal(size=(rows, columns)) * 10.0 ** rng.integers(-9, 9, (rows, 1))
    blobs = rng.normal(size=(rows, columns)) + 6 * rng.normal(size=(6, columns))[rng.integers(6, size=rows)]
    if kind == "piles":
        return blobs[np.minimum(rng.zipf(1.3, rows), rows) - 1]
    return blobs + 1.7e9 * rng.integers(2, size=(rows, 1)) if kind == "offset" else blobs


def table_for(metric, kind, rows, columns, rng):
    if metric in ("geo", "haversine"):  # around a pole, the date line and a city
        centres = np.array([[89.99, 0], [-17, 180], [40.7, -74]])[rng.integers(3, size=rows)]
        degrees = np.clip(centres + rng.normal(size=(rows, 2)) * 0.01, [-90, -360], [90, 360])
        degrees = degrees[rng.integers(rows, size=rows)]
        return degrees if metric == "geo" else np.radians(degrees)
    if metric == "cosine":
        return table("blobs" if kind != "piles" else kind, rows, max(columns, 2), rng)
    return table(kind, rows, columns, rng)


def telling_eps(rows, min_samples, metric, rng):
    """A radius that leaves some rows core and some not. Where arithmetic is exact, it is a distance in the data."""
    kth = np.sort(distances(rows, rows, metric), axis=1)[:, min(min_samples, len(rows) - 1)]
    eps = float(np.quantile(kth, rng.random(), method="lower"))
    if metric in ("cosine", "haversine", "geo"):
        return eps * 1.01 if eps > 1e-12 else 1e-5
    return (eps**0.5 if metric == "euclidean" else eps) or 1.0
