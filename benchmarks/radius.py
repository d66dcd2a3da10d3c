"""Choose the radius at which DBSCAN leaves a given share of the rows as noise, without using ebbscan."""

import numpy as np

from benchmarks.euclidean import euclidean_points, radius_from_chord
from benchmarks.workloads import Points


def joining_radii(points: Points, min_samples: int, metric: str) -> np.ndarray:
    """For each row, the smallest eps at which it is not noise."""
    # Imported here so that contenders' processes, which load this module too, stay free of it.
    from sklearn.neighbors import NearestNeighbors

    points = euclidean_points(points, metric)
    distance, neighbour = NearestNeighbors(n_neighbors=min_samples, n_jobs=-1).fit(points).kneighbors(points)
    # A row joins once some neighbour is both core and in reach. Before a farther one is, the row is core itself.
    core_radius = distance[:, -1]
    return radius_from_chord(np.maximum(distance, core_radius[neighbour]).min(axis=1), metric)


def radius_for_noise(radii: np.ndarray, share: float) -> float:
    """The four-digit eps that comes closest to leaving `share` of the rows as noise, given their `joining_radii`."""
    # Rounding strictly upwards keeps eps off the distances that gridded data repeats many times over.
    above = radii[radii > 0] * (1 + 1e-6)
    unit = 10 ** (np.floor(np.log10(above)) - 3)
    candidates = np.unique(np.ceil(above / unit) * unit)
    noise = 1 - np.searchsorted(np.sort(radii), candidates, side="right") / len(radii)
    return float(f"{candidates[np.abs(noise - share).argmin()]:.4g}")
