"""Graded columns: those that take evenly spaced values, as counts, ratings and rounded measurements do."""

import numpy as np

from ..arrays import Floats, frozen
from .graph import Graph

FEWEST_GRADES = 5  # a column with fewer values names categories
SAMPLE = 2000


def step_of(column: Floats) -> float:
    """The step between a column's grades, or 0 if it is not graded."""
    steps = np.sort(np.diff(np.unique(column)))
    is_graded = len(steps) >= FEWEST_GRADES - 1 and steps[3 * (len(steps) - 1) // 4] < 1.1 * steps[0]
    return float(steps[0]) if is_graded else 0.0


def blurred(points: Floats, graph: Graph) -> Floats | None:
    """Spread the sites across each step that is too wide for their neighbourhoods, or None if there is no such step.

    Every grade of such a column would otherwise be a cluster.
    """
    stride = len(points) // SAMPLE + 1
    sample, rank = points[::stride], min(graph.near.shape[1], len(points) // (2 * FEWEST_GRADES)) // 2
    is_level = sample == points[graph.near[::stride, rank]]
    usual = np.sort(graph.lengths[::stride, rank])[len(sample) // 2]
    steps = {axis: step_of(sample[:, axis]) for axis in np.flatnonzero(is_level.mean(axis=0) > 0.5)}
    coarse = [axis for axis, step in steps.items() if step > usual]
    if not coarse:
        return None
    spread = points.copy()
    for number, axis in enumerate(coarse, start=1):
        # Multiples of an irrational number fill the step more evenly than random ones, and need no seed.
        offsets = np.arange(len(points)) * 2 ** (number / (len(coarse) + 1)) % 1
        spread[:, axis] += (offsets - 0.5) * steps[axis]
    return frozen(spread)
