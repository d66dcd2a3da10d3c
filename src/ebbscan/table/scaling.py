"""The centre and spread of numbers, and which columns must share a spread to keep their shapes."""

import re
import sys

import numpy as np

from ebbscan.table.coordinates import axis_of
from ebbscan.table.names import words_of

_COORDINATE = re.compile(r"(?:(?:pos|position|coord|coordinate) )?[xyz](?: (?:pos|position|coord|coordinate))?")
_UNIT = re.compile(r"\b(?:mm|cm|m|km|in|ft|px|g|kg|ms|s|usd|eur)\)?$")
_MANY_COLUMNS = 32
_HUGE, _SHRINK = 2.0**900, 2.0**-64


def headroom(values: np.ndarray) -> float:
    """An exact factor after which sums and differences of `values` cannot overflow; 1 for all but the hugest."""
    return _SHRINK if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > _HUGE else 1.0


def as_unit(length: float) -> float:
    """A length that is safe to divide by: not zero, and finite."""
    return min(float(length), sys.float_info.max) or 1.0


def centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The median, and a standard deviation around it that a few wild values cannot inflate.

    The usual interquartile range is zero for a column that is mostly one value. Here deviations are instead capped at
    twice the ninth decile of those that are not zero.

    >>> centre, spread = centre_and_spread(np.array([1.0, 2.0, 3.0] * 10 + [1e9]))
    >>> centre, round(spread, 2)
    (2.0, 0.88)
    """
    factor = headroom(values)
    values = values * factor
    centre = float(np.median(values))
    deviations = np.sort(np.abs(values - centre))  # sorted, so that the order of rows cannot change the sum
    moved = deviations[np.searchsorted(deviations, 0, side="right") :]
    if not len(moved):
        return centre / factor, 0.0
    decile = moved[int(0.9 * (len(moved) - 1))]
    spread = float(decile * np.sqrt(np.sum((np.minimum(moved, 2 * decile) / decile) ** 2) / len(values)))
    return centre / factor, min(spread / factor, sys.float_info.max)


def common_spread(spreads: np.ndarray) -> float:
    largest = spreads.max()
    return float(largest * np.sqrt(np.mean((spreads / largest) ** 2))) if largest else 1.0


def share_spreads(measures: dict[str, tuple[float, float]], is_whole_table: bool) -> tuple[dict[str, float], str]:
    """Find the number columns that evidently have one unit. Return the spread to use for each, and the evidence.

    `measures` holds each column's centre and spread. Names must suggest one unit, and the spreads must bear it out.
    """
    names = list(measures)
    axes = {axis: [name for name in names if axis_of(name) == axis] for axis in ("latitude", "longitude")}
    if all(len(found) == 1 for found in axes.values()):
        (latitude,), (longitude,) = axes.values()
        if abs(measures[latitude][0]) < 85 and abs(measures[longitude][0]) <= 360:
            shrink = float(np.cos(np.radians(measures[latitude][0])))
            spread = common_spread(np.array([measures[latitude][1], measures[longitude][1] * shrink]))
            return {latitude: spread, longitude: spread / shrink}, "latitude and longitude"
    words = {name: words_of(name) for name in names}
    groups = [([name for name in names if _COORDINATE.fullmatch(words[name])], 20, "the coordinates")]
    stems = {re.sub(r"\d+", "0", word) for word in words.values()}
    units = {unit[0] if (unit := _UNIT.search(word)) else None for word in words.values()}
    if is_whole_table and len(stems) == 1:
        groups.append((names, 5, "numbered columns of like spread"))
    if is_whole_table and len(units) == 1 and None not in units:
        groups.append((names, 5, "columns in one unit"))
    for group, widest_ratio, evidence in groups:
        spreads = np.array([measures[name][1] for name in group])
        # Among hundreds of pixels or embedding columns, some are always nearly still.
        if len(group) > 1 and spreads.max() / widest_ratio <= np.quantile(spreads, 0.5 * (len(group) >= _MANY_COLUMNS)):
            return dict.fromkeys(group, common_spread(spreads)), evidence
    return {}, ""
