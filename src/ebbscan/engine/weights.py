"""Sample weights, rounded so that their sums do not depend on the order of addition."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Indices
from .jit import inline
from .lanes import LANES, total
from .machine import popcount

PRECISION_BITS = 46


def exact_weights(weights: ArrayLike, rows: int, min_samples: int) -> Floats:
    """Check the weights and round each up to a multiple of 2**-46 of `min_samples`, or thereabouts.

    Sums up to 128 times `min_samples` are then exact in any order, and ten weights of 0.1 do make 1.
    """
    values = np.asarray(weights, np.float64)
    if values.ndim == 0:
        values = np.full(rows, values)
    if values.shape != (rows,):
        raise ValueError(f"sample_weight needs one weight for each of the {rows} rows, but has shape {values.shape}.")
    if not (np.abs(values) < 1e280).all():
        row = int(np.argmin(np.abs(values) < 1e280))
        raise ValueError(f"sample_weight is {values[row]} for row {row}. Every weight must be a finite number.")
    step = math.ldexp(1.0, int(min_samples).bit_length() - PRECISION_BITS)
    return np.ceil(values / step) * step


def sure_weight(weights: Floats | None, min_samples: int) -> float:
    """The weight at which counting may stop, because no negative weight still to come could undo it."""
    return float(min_samples) - (0.0 if weights is None else np.minimum(weights, 0).sum())


def leaf_weights(weights: Floats | None, members: Indices) -> Floats:
    """The weights laid out as the leaves' rows are, or an empty array if every row counts once."""
    return np.empty((0, LANES)) if weights is None else weights.take(members)


@inline
def weight_of(weights: Floats, leaf: int, lanes: int) -> float:
    return total(weights[leaf], lanes) if len(weights) else np.float64(popcount(lanes))
