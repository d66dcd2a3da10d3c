"""Smooths the borders between clusters, which the tree draws through single edges."""

import numpy as np

from ..arrays import Flags, Floats, Indices, Ints
from ..crew import Crew
from ..jit import kernel
from ..loops import claimed
from ..machine import scratch
from .density import Density
from .graph import NEIGHBOURS, Graph

ROUNDS = 3
CLOSE = 0.7  # of the radius; nearer neighbours all count alike


def settle_borders(labels: Indices, graph: Graph, density: Density, crew: Crew) -> Indices:
    """Move each clustered site to the cluster that most of its neighbours are in."""
    is_open = labels >= 0  # after the first round, only the sites on a border
    for _ in range(ROUNDS if labels.max() > 0 else 0):
        before, labels = labels, labels.copy()
        crew.run("Settling borders", _vote, len(labels), graph, density, is_open, before, labels)
    return labels


@kernel
def _vote(ticket: Ints, graph: Graph, density: Density, is_open: Flags, before: Indices, after: Indices) -> None:
    weights: Floats = scratch(NEIGHBOURS, np.float64)
    for site in claimed(ticket):
        if not is_open[site]:
            continue
        near, own, is_disputed = graph.near[site][: density.k], before[site], False
        for other in near:
            is_disputed |= before[np.uint32(other)] != own
        is_open[site] = is_disputed
        if not is_disputed:
            continue
        for rank in range(len(near)):
            radius = min(density.radii[site], density.radii[near[rank]])
            weights[rank] = (before[near[rank]] >= 0) / max(graph.lengths[site, rank] / radius, CLOSE) ** 2
        best = 0.0
        for candidate in near:
            support = 0.0
            for rank in range(len(near)):
                support += weights[rank] * (before[near[rank]] == before[candidate])
            if support > best:
                best, after[site] = support, before[candidate]
