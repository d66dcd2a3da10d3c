"""Alters a state, mostly so that its checksums stay right."""

import json
import warnings
from copy import deepcopy

import numpy as np

from ebbscan.checkpoint.archive import write_archive

ODD_VALUES = [
    *(None, True, 0, -1, 3, 2**31, 2**62, 2**70, 10**400, 0.5, 1e-300, 1e300, "", "auto", "geo", [], [1], ["a"]),
    *({"float": "nan"}, {"float": "inf"}, {"array": 0}, {"array": 1}, {"dict": []}, {"timedelta": [1, 0, 0]}),
]
ODD_TYPES = [float, np.float32, np.int8, np.uint64, bool, str, complex, ">f8", ">i8", "datetime64[s]"]


def reshaped(array, random):
    rows = np.atleast_1d(array)
    shapes = [rows.ravel(), rows[:0], array[None], array.T, rows[1:], rows[::-1], rows[..., :1], rows.repeat(2, 0)]
    shapes += [np.asfortranarray(rows), np.zeros((), array.dtype), np.empty((10**12, 0), array.dtype)]
    return shapes[random.integers(len(shapes))]


def altered_array(array, random):
    way = random.random()
    if way < 0.25 or not array.size or array.dtype.kind not in "iufb":
        return reshaped(array, random)
    if way < 0.4:
        return array.astype(np.int64).astype(ODD_TYPES[random.integers(len(ODD_TYPES))])
    odd = [np.nan, np.inf, -1.0, 0.0, 1e308] if array.dtype.kind == "f" else [-2, -1, 0, 1000, 2**31 - 1, 2**62]
    array = array.copy()
    array.flat[random.integers(array.size) if random.random() < 0.7 else slice(None)] = np.array(random.choice(odd))
    return array


def places_in(tree, spared, trail=""):
    """Each value's container, key and name."""
    is_field = isinstance(tree, list) and len(tree) == 2 and isinstance(tree[0], str)
    for key in tree if isinstance(tree, dict) else range(is_field, min(len(tree), 30)):
        name = f"{trail}/{tree[0]}" if is_field else trail
        if isinstance(tree[key], dict | list) and key != spared:
            yield from places_in(tree[key], spared, name)
        yield tree, key, name


def tamper(manifest, arrays, path, random, spared=None):
    """Write the state with one array or value changed or missing, and say which. Those under `spared` stay."""
    manifest, arrays = deepcopy(manifest), list(arrays)
    places = list(places_in(manifest, spared))
    stored = [(tree[key], name) for tree, key, name in places if key == "array"]
    if stored and random.random() < 0.5:
        number, name = stored[random.integers(len(stored))]
        with warnings.catch_warnings(action="ignore"):
            arrays[number] = altered_array(arrays[number], random)
        change = f"{name} became {arrays[number].dtype}{arrays[number].shape} {arrays[number].ravel()[:3]}"
    else:
        tree, key, name = places[random.integers(len(places))]
        change = f"{name} lost {json.dumps(tree[key])[:40]}"
        if random.random() < 0.15:
            del tree[key]
        else:
            tree[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
            change += f" for {json.dumps(tree[key])[:30]}"
    write_archive(path, manifest, arrays)
    return change


def corrupt(whole, path, random):
    """Write the bytes of a state cut short or with a bit flipped, and say where."""
    data, at = bytearray(whole), int(random.integers(len(whole)))
    if random.random() < 0.3:
        del data[at:]
    else:
        at = at if random.random() < 0.5 else -1 - at % 300  # the zip directory, which no checksum covers
        data[at] ^= 1 << random.integers(8)
    path.write_bytes(data)
    return f"byte {at} of {len(whole)}, leaving {len(data)}"
