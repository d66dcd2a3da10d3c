"""The graph that joins each site to its nearest others, in eight bytes an edge."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Ints, Singles
from ..crew import Crew
from ..distance import EUCLIDEAN
from ..jit import inline, kernel
from ..loops import claimed
from ..neighbours import search
from ..shortlist import Nearest

NEIGHBOURS = 20
SHORTEST, LONGEST = 1e-15, 1e15  # in typical spreads; every length is positive and its square fits a float32


class Graph(NamedTuple):
    """One line for each site, nearest first, the site itself left out."""

    near: Indices
    lengths: Singles


class Edges(NamedTuple):
    tails: Indices
    heads: Indices
    lengths: Singles


def neighbour_graph(points: Floats, norm: int, crew: Crew) -> Graph:
    """Link each distinct point to its nearest NEIGHBOURS, or to all the others."""
    k = min(NEIGHBOURS, max(len(points) - 1, 0))
    lengths: Any = np.empty((len(points), k), np.float32)
    found = Nearest(lengths, np.empty((len(points), k), np.int32))
    if k:
        search(points, None, norm, k + 1, found, crew)
    crew.run("Finding neighbours", _to_lengths, len(points), lengths, norm)
    return Graph(found.rows, lengths)


@inline
def length_of(reduced: float, norm: int) -> float:
    length = math.sqrt(reduced) if norm == EUCLIDEAN else reduced
    return SHORTEST if length < SHORTEST else length if length < LONGEST else LONGEST


@kernel
def _to_lengths(ticket: Ints, lengths: Singles, norm: int) -> None:
    for site in claimed(ticket):
        line = lengths[site]
        for rank in range(len(line)):
            line[rank] = length_of(line[rank], norm)
