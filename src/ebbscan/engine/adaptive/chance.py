"""How high a split's contrast gets by chance, in data that have no clusters."""

import math

import numpy as np

from ..arrays import Floats, Ints, frozen
from ..crew import Crew
from .axes import straightness
from .density import Density
from .graph import NEIGHBOURS

STRAIGHT = 0.9  # of the variance
SHAPE_SAMPLE = 500
PROBES, SHORTEST_STRETCH = 16, 20  # where a curve is looked for, and in how many sites at least


def sure_contrast(points: Floats, sites: Ints, density: Density, crew: Crew) -> float:
    """What about one table in forty without clusters reaches, given the shape of `sites`.

    Chance cuts thin shapes and small neighbourhoods more easily.
    """
    sample, size = sites[:: len(sites) // SHAPE_SAMPLE + 1].copy(), math.log(len(points))
    if straightness(points, sample, np.array([0, len(sample)]), crew)[0] > STRAIGHT:
        return max(3, size / 2.35) * math.cbrt(density.dimension)
    thinness = 2 if _is_curve(points[sample], crew) else max(1, 2 / density.dimension)
    return max(1.6, size / 5.6) * math.sqrt(NEIGHBOURS / density.k) * thinness


def _is_curve(sample: Floats, crew: Crew) -> bool:
    """Whether most stretches are straight. Among near neighbours a ring with some width looks like a plane."""
    size = min(len(sample), max(SHORTEST_STRETCH, len(sample) // 8))
    gaps = [np.einsum("ij,ij->i", *[sample - probe] * 2) for probe in sample[:: len(sample) // PROBES + 1]]
    stretches = np.sort(np.argpartition(gaps, size - 1)[:, :size]).ravel()
    shares = straightness(frozen(sample), stretches, np.arange(0, len(stretches) + 1, size), crew)
    return bool(np.mean(shares > STRAIGHT) > 0.5)
