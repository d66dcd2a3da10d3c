"""Alters a state and keeps its checksums right."""

import json
import warnings
from copy import deepcopy

import numpy as np

from ebbscan.checkpoint.archive import write_archive

ODD_VALUES = [
    None,
    True,
    0,
    -1,
    3,
    2**31,
    2**70,
    0.5,
    1e300,
    "",
    "auto",
    "geo",
    [],
    [1],
    {"float": "nan"},
    {"array": 0},
]


def altered_array(array, random):
    if array.ndim == 0 or not array.size or array.dtype.kind not in "iuf" or random.random() < 0.4:
        flat = array.ravel()
        shapes = [flat, flat[:0], array[None], array.T, np.atleast_1d(array)[1:], np.atleast_1d(array)[::-1]]
        kinds = [array.astype(kind) for kind in (float, np.int8, bool, str) if array.dtype.kind in "iufb"]
        return (shapes + kinds)[random.integers(len(shapes + kinds))]
    odd = [np.nan, np.inf, -1.0, 0.0, 1e308] if array.dtype.kind == "f" else [-2, -1, 0, 1000, 2**31 - 1, 2**62]
    array = array.copy()
    array.flat[random.integers(array.size) if random.random() < 0.7 else slice(None)] = np.array(random.choice(odd))
    return array


def places_in(tree, spared):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        if isinstance(tree[key], dict | list) and key != spared:
            yield from places_in(tree[key], spared)
        is_name = isinstance(tree, list) and len(tree) == 2 and key == 0 and isinstance(tree[0], str)
        if not is_name:
            yield tree, key


def tamper(manifest, arrays, path, random, spared=None):
    """Write the state with one array or one value changed, and say which. Values under the key `spared` stay."""
    manifest, arrays = deepcopy(manifest), list(arrays)
    places = list(places_in(manifest, spared))
    if arrays and random.random() < 0.5:
        number = int(random.integers(len(arrays)))
        with warnings.catch_warnings(action="ignore"):
            arrays[number] = altered_array(arrays[number], random)
        name = next((tree[0] for tree, key in places if key == 1 and tree[key] == {"array": number}), number)
        change = f"{name} became {arrays[number].dtype}{arrays[number].shape} {arrays[number].ravel()[:3]}"
    else:
        tree, key = places[random.integers(len(places))]
        tree[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
        change = f"{key} changed in {json.dumps(tree)[:80]}"
    write_archive(path, manifest, arrays)
    return change
