"""Checks that two columns are latitude and longitude, in that order."""

import re

import numpy as np

from ebbscan.table.names import fold
from ebbscan.table.points import Points

_LATITUDE = re.compile(r"\blat\b|latitud")
_LONGITUDE = re.compile(r"\b(?:lon|lng|long)\b|longitud")


def check_coordinates(points: Points, in_degrees: bool) -> None:
    if len(points.used) != 2:
        raise ValueError(
            f"Distances on the globe need two columns, not {len(points.used)}; name them, latitude first, "
            f"with {'--geo' if in_degrees else '--columns'} LAT,LON."
        )
    first, second = points.used
    swap = f"{'--geo' if in_degrees else '--columns'} {second},{first}"
    if axis_of(first) == "longitude" or axis_of(second) == "latitude":
        raise ValueError(f"Latitude comes first, but the columns are {first!r} and then {second!r}; use {swap}.")
    if not in_degrees:
        return
    for column, (axis, limit) in enumerate([("latitude", 90), ("longitude", 360)]):
        for point in np.flatnonzero(np.abs(points.values[:, column]) > limit)[:1]:
            may_be_swapped = column == 0 and np.abs(points.values[:, 1]).max() <= 90
            remedy = f"if the columns are swapped, use {swap}" if may_be_swapped else "give coordinates in degrees"
            raise ValueError(
                f"Row {points.row_number(point):,} has {points.values[point, column]:g} in column "
                f"{points.used[column]!r}, but a {axis} lies between -{limit} and {limit}; {remedy}."
            )


def axis_of(name: str) -> str | None:
    """Whether a name says "latitude" or "longitude"."""
    words = fold(re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name))
    is_latitude, is_longitude = bool(_LATITUDE.search(words)), bool(_LONGITUDE.search(words))
    if is_latitude == is_longitude:
        return None
    return "latitude" if is_latitude else "longitude"
