"""Chooses a radius from the data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats
from .neighbours import kth_distances


def knee(values: Floats) -> float:
    """Where the sorted positive values bend upward: the one farthest below the line from the first to the last."""
    ordered = np.sort(values[(values > 0) & np.isfinite(values)])
    if len(ordered) == 0:
        return 1.0
    spread = ordered[-1] - ordered[0] or 1.0
    return float(ordered[np.argmax(np.linspace(0, 1, len(ordered)) - (ordered - ordered[0]) / spread)])


def knee_eps(rows: NDArray[Any], min_samples: int, metric: str = "euclidean", threads: int | None = None) -> float:
    """The knee of each row's distance to its `min_samples`-th nearest row, itself included."""
    return knee(kth_distances(rows, min_samples, metric, threads))


def suggest_eps(rows: NDArray[Any], min_samples: int, metric: str = "euclidean", threads: int | None = None) -> float:
    """The radius that `eps="auto"` stands for."""
    return knee_eps(rows, min_samples, metric, threads)
