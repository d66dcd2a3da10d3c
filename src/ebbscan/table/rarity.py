"""How unusual each value of a category is."""

import numpy as np
import polars as pl

_WEIGHT = 1 / 3
_RARE_SHARE = 0.05  # of the typical row's count


def measure_rarity(values: pl.Series) -> np.ndarray:
    """For each row, 0 if its value is common, and more for each time that it is rarer than the typical row's.

    Distance cannot tell this: a misspelling in one row is no farther from the usual values than they are from each
    other. Where most values are rare, as in a column of towns, none stands out.

    >>> measure_rarity(pl.Series(["north"] * 500 + ["south"] * 499 + ["nroth"])).round(1)[[0, 500, 999]].tolist()
    [0.0, 0.0, 1.1]
    """
    counts = values.to_frame("value").select(pl.len().over("value")).to_series().to_numpy()
    return _WEIGHT * np.log(np.maximum(1, _RARE_SHARE * np.median(counts) / counts))
