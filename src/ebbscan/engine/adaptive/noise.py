"""Tells which sites of the density tree's branches are noise: those below a level that each branch is given."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices, Ints, Singles
from .density import Density
from .graph import Graph

FLOOR_SAMPLE = 20_000


class _Profiles:
    """The log densities of each branch in falling order, so that the sites above any level come first."""

    def __init__(self, branches: Indices, logs: Floats) -> None:
        self.sizes = np.bincount(branches)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.top = float(logs.max())
        # Floats that are not negative sort as their bits do, so one plain sort orders by both fields.
        keys = branches.astype(np.int64) << 32 | self.depth_of(logs).view(np.int32)
        keys.sort()
        self.depths = keys.astype(np.int32).view(np.float32)

    def depth_of(self, logs: Floats) -> Singles:
        return (self.top - logs).astype(np.float32)

    def per_site(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(values, self.sizes)

    def count(self, is_counted: Flags) -> Ints:
        return np.add.reduceat(is_counted, self.starts, dtype=np.int64)

    def quantile(self, share: float, among: Ints) -> Singles:
        """The depth that `share` of each branch's first `among` sites lie above."""
        return self.depths[self.starts + np.ceil(share * np.maximum(among - 1, 0)).astype(np.int64)]


def find_noise(branches: Indices, graph: Graph, density: Density) -> Flags:
    """Branches with no peak of their own, an even floor of noise, and tails too heavy for their cluster."""
    profiles = _Profiles(branches, density.logs)
    depths = profiles.depth_of(density.logs)
    is_eligible = ~profiles.per_site(_is_background(profiles, branches, depths, graph, density))
    is_eligible &= ~_is_floor(profiles, density.k)
    kept = _without_tails(profiles, is_eligible, density.dimension)
    return depths > np.where(kept > 0, profiles.quantile(1, kept), -1)[branches]


def _is_background(profiles: _Profiles, branches: Indices, depths: Singles, graph: Graph, density: Density) -> Flags:
    """Whether a branch's densest site has a denser neighbour in a branch with half the spacing."""
    typical = profiles.quantile(0.5, profiles.sizes)
    summits = np.flatnonzero(depths == profiles.depths[profiles.starts][branches])
    near = graph.near[summits, : density.k]
    is_uphill = depths[near] < depths[summits, None]
    # In many dimensions all lengths are much alike, and even pure noise has less than twice a cluster's spacing.
    margin = min(density.dimension, 3 * math.sqrt(density.dimension)) * math.log(2)
    is_uphill &= typical[branches[near]] < typical[branches[summits], None] - margin
    return np.bincount(branches[summits[is_uphill.any(axis=1)]], minlength=len(typical)) > 0


def _is_floor(profiles: _Profiles, k: int) -> Flags:
    """Even noise shows as a narrow mode at the lowest densities, in branches that also have peaks far above it.

    Such noise may outnumber the clusters, and would then pass for their typical density.
    """
    width, nothing = 2 / math.sqrt(k), np.zeros(len(profiles.depths), np.bool_)
    sample = np.sort(profiles.depths[:: len(profiles.depths) // FLOOR_SAMPLE + 1])
    levels = sample[np.linspace(0, len(sample) - 1, 100).astype(np.int64)]
    peaks, up_to_mode, through_mode, up_to_rest = np.searchsorted(sample, levels + width * np.c_[[-3, -1, 1, 2]])
    mode, slope, rest = through_mode - up_to_mode, up_to_mode - peaks, len(sample) - up_to_rest
    is_mode = (mode > 2 * slope + 2 * np.sqrt(mode)) & (mode > 0.1 * len(sample)) & (rest < 0.15 * mode)
    is_mode &= peaks > np.maximum(slope, 0.05 * len(sample))
    if not is_mode.any():
        return nothing
    level = levels[np.argmax(mode * is_mode)]
    is_low = profiles.depths > level - 1.5 * width
    high, low = profiles.count(profiles.depths < level - 3 * width), profiles.count(is_low)
    # A sparse cluster makes the same mode, but noise lies in the peaks' own branches, and they slope down to it.
    has_peak, has_foot = high > profiles.sizes - high - low + 2, high < profiles.sizes
    return is_low if low[has_peak].sum() > low.sum() / 2 and high[has_foot].sum() > high.sum() / 2 else nothing


def _without_tails(profiles: _Profiles, is_eligible: Flags, dimension: float) -> Ints:
    """How many sites each branch keeps. A site goes only where noise is a likelier cause than a natural tail."""
    # Leaving out the far sites at first keeps gathered noise from dragging the median down.
    limits = profiles.quantile(0.1, profiles.count(is_eligible)) + dimension * math.log(8)
    is_kept = is_eligible & (profiles.depths < profiles.per_site(limits.astype(np.float32)))
    for _ in range(2 if is_kept.any() else 0):
        deficits = profiles.depths - profiles.per_site(profiles.quantile(0.5, profiles.count(is_kept)))
        kept = deficits[is_kept]
        quartile = float(np.partition(kept, 3 * len(kept) // 4)[3 * len(kept) // 4])
        halving = min(max(quartile, 0.1), 0.55 * math.sqrt(dimension))  # the cap is just above a Gaussian's
        tail = np.append(np.inf, np.sort(deficits[is_eligible & (deficits > math.log(3))])[::-1])
        excess = np.arange(len(tail)) - len(kept) * np.exp2(-tail / halving)
        is_kept = is_eligible & (deficits < tail[excess.argmax()])
    return profiles.count(is_kept)
