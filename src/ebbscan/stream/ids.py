"""Row ids as users give them: integers or strings."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[Any]  # int64 if all fit, else objects that are int or str
DEFAULT_IDS = 2**62  # they stay below this


def as_ids(ids: Any) -> Ids:
    """One id or any collection of them, as a new array."""
    if isinstance(ids, str | bytes | int | np.integer):
        ids = [ids]
    values = np.asarray(ids) if hasattr(ids, "__array__") else np.array(list(ids), object)
    if values.ndim != 1:
        raise ValueError(f"ids must be a flat list of integers or strings, but the shape is {values.shape}.")
    if values.dtype.kind == "i" or not len(values):
        return values.astype(np.int64)
    items = values.tolist()
    if not (kinds := set(map(type, items))) <= {int, str}:
        items = [item.item() if isinstance(item, np.generic) else item for item in items]
        kinds = set(map(type, items))
    if not kinds <= {int, str}:
        odd = next(item for item in items if type(item) not in (int, str))
        raise ValueError(f"An id must be an integer or a string, not {odd!r}.")
    fits = kinds == {int} and min(items) >= -(2**63) and max(items) < 2**63
    return np.array(items, np.int64 if fits else object)


def is_rising(ids: Ids) -> bool:
    return ids.dtype != object and (len(ids) < 2 or not np.count_nonzero(ids[1:] <= ids[:-1]))


def check_distinct(ids: Ids) -> None:
    if not is_rising(ids) and len(set(ids.tolist())) < len(ids):
        repeated = Counter(ids.tolist()).most_common(1)[0][0]
        raise ValueError(f"The id {repeated!r} appears more than once in this call. Nothing was changed.")


def highest_integer(ids: Ids) -> int:
    """Of those that a default id could ever reach; -1 if there is none."""
    if ids.dtype != object:
        return int(ids.max(initial=-1, where=ids < DEFAULT_IDS))
    return max((item for item in ids.tolist() if type(item) is int and item < DEFAULT_IDS), default=-1)
