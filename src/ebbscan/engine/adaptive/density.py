"""Each site's density, from the lengths of its edges."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Singles
from ..crew import Crew
from ..jit import kernel
from ..loops import claimed
from .graph import Graph

FEWEST_NEIGHBOURS = 8
DIMENSION_SAMPLE = 10_000


class Density(NamedTuple):
    """With the data's own dimension as exponent, `logs` has a sampling error near 1/√k in any number of columns."""

    k: int
    dimension: float
    radii: Singles  # the root mean square of the k lengths: smoother than the last alone, and untied on grids
    logs: Floats


def measure_density(graph: Graph, copies: Floats, columns: int, crew: Crew) -> Density:
    sites, most = graph.near.shape
    k = min(most, max(FEWEST_NEIGHBOURS, math.isqrt(sites)))
    sample = np.log(graph.lengths[:: sites // DIMENSION_SAMPLE + 1, :k], dtype=np.float64)
    # The maximum-likelihood estimate of Levina and Bickel (2004), pooled over the sites.
    dimension = min(max(1 / max(float((sample[:, -1:] - sample[:, :-1]).mean()), 1e-9), 1.0), float(columns))
    density = Density(k, dimension, np.empty(sites, np.float32), np.empty(sites))
    crew.run("Measuring density", _measure, sites, graph, copies / copies.min(), density)
    return density


@kernel
def _measure(ticket: Ints, graph: Graph, copies: Floats, density: Density) -> None:
    for site in claimed(ticket):
        squares, mass = 0.0, copies[site]
        for rank in range(density.k):
            squares += np.float64(graph.lengths[site, rank]) ** 2
            mass += copies[np.uint32(graph.near[site, rank])]
        density.radii[site] = radius = math.sqrt(squares / density.k)
        density.logs[site] = math.log(mass / (density.k + 1)) - density.dimension * math.log(radius)
