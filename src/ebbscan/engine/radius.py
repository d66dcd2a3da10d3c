"""Chooses a radius from the data."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .adaptive.agreement import Problem, best_radius
from .adaptive.cluster import label_sites
from .adaptive.graph import NEIGHBOURS, neighbour_graph
from .adaptive.sites import find_sites
from .arrays import Floats
from .crew import Crew
from .distance import EUCLIDEAN
from .metrics import check_count
from .neighbours import kth_distances
from .space import Space
from .weights import exact_weights

ANY_RADIUS = 1.0  # the answer for rows that hold no distance to go by
SAME_DISTANCE = 1 + 2.0**-40  # equal steps on a decimal grid differ in their last bits
PAST_ROUNDING = 1 + 2.0**-52  # the square of a rounded root can fall short, and shut out the pair that gave it


def knee(values: Floats) -> float:
    """Where the sorted positive values bend upward: the one farthest below the line from the first to the last."""
    ordered = np.sort(values[(values > 0) & np.isfinite(values)])
    if len(ordered) == 0:
        return ANY_RADIUS
    spread = ordered[-1] - ordered[0] or 1.0
    bend = np.argmax(np.linspace(0, 1, len(ordered)) - (ordered - ordered[0]) / spread)
    last_tie = ordered.searchsorted(float(ordered[bend]) * SAME_DISTANCE, "right") - 1
    return min(float(ordered[last_tie]) * PAST_ROUNDING, sys.float_info.max)


def has_knee(distances: Floats) -> bool:
    """Whether enough of them are positive to speak for the table: one in twenty."""
    return bool(20 * np.count_nonzero(distances) >= len(distances))


def knee_eps(rows: NDArray[Any], min_samples: int, metric: str = "euclidean", threads: int | None = None) -> float:
    """The knee of each row's distance to its `min_samples`-th nearest row, itself included.

    If nearly every row has that many copies there is no knee, and `suggest_eps` decides.
    """
    distances = kth_distances(rows, min_samples, metric, threads)
    return knee(distances) if has_knee(distances) else suggest_eps(rows, min_samples, metric, threads)


def suggest_eps(
    rows: NDArray[Any],
    min_samples: int,
    metric: str = "euclidean",
    threads: int | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The radius that `eps="auto"` stands for: that at which DBSCAN agrees best with adaptive clustering.

    A row counts as often as its weight, and not at all if that is not positive. With one distinct row, or fewer
    rows than `min_samples`, every radius gives the same labels and the answer is 1.
    """
    check_count("min_samples", min_samples)
    space, exact = Space(metric), None if weights is None else exact_weights(weights, len(rows), min_samples)
    norm = space.radius.norm
    with Crew(rows.size + NEIGHBOURS * len(rows), threads) as crew:
        sites = find_sites(rows, space, exact, crew)
        if len(sites.copies) < 2 or sites.copies.sum() < min_samples:
            return ANY_RADIUS
        graph = neighbour_graph(sites.points, norm, crew)
        target = label_sites(sites, norm, graph, None, crew)[0]
        length = best_radius(Problem(sites.points, sites.copies, graph, target, float(min_samples)), norm, crew)
    with np.errstate(over="ignore"):
        length = float(np.clip(np.ldexp(length, sites.exponent), sys.float_info.min, sys.float_info.max))
    return length if metric == "euclidean" or norm != EUCLIDEAN else float(space.distance_of(np.square(length)))
