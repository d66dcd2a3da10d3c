"""Makes a one-hot encoded table narrow, when a mismatch of categories is already farther than the radius."""

import numpy as np

from ..arrays import Flags, Floats
from ..distance import EUCLIDEAN
from ..jit import kernel
from ..wide.screen import is_wide
from .indexed import kept_apart

MARGIN = 1 + 1e-9


def fold_categories(points: Floats, radius: float) -> tuple[Floats, Flags]:
    """Points with the same pairs within `radius`, at the same distances, and the columns that they keep.

    Columns of two values are replaced by one last column that numbers their combinations, if any two combinations
    are out of each other's reach. Otherwise `points` itself comes back.
    """
    unchanged = points, np.ones(points.shape[1], np.bool_)
    if not is_wide(points, EUCLIDEAN):
        return unchanged
    gaps = _two_value_gaps(points)
    alone = gaps > radius * MARGIN
    in_pairs = ~alone & (gaps * np.sqrt(2) > radius * MARGIN)
    if not (alone | in_pairs).any():
        return unchanged
    differs = points != points[0]
    # One-hot rows differ in an even number of columns, and so never in just one.
    folded = alone if np.logical_xor.reduce(differs & in_pairs, axis=1).any() else alone | in_pairs
    if not folded.any():
        return unchanged
    keys = np.packbits(differs & folded, axis=1)
    groups = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], return_inverse=True)[1]
    kept = ~folded & (gaps != 0)
    narrower = kept_apart(points.compress(kept, axis=1), groups, radius)
    return unchanged if is_wide(narrower, EUCLIDEAN) else (narrower, kept)


def _two_value_gaps(points: Floats) -> Floats:
    """For each column, how far apart its two values are: 0 if it has one, NaN if it has more."""
    others = points[0].copy()
    _find_other_values(points, others)
    return np.abs(others - points[0])


@kernel
def _find_other_values(points: Floats, others: Floats) -> None:
    firsts = points[0]
    for row in range(len(points)):
        point = points[row]
        for axis in range(len(others)):
            value, first, other = point[axis], firsts[axis], others[axis]
            others[axis] = other if (value == first) | (value == other) else value if other == first else np.nan
