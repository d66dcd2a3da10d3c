"""Each cluster's size, centre and extent, in the table's own units."""

from typing import NotRequired, TypedDict

import numpy as np

from ebbscan.engine.metrics import EARTH_RADIUS


class Profile(TypedDict):
    cluster: int
    size: int
    centre: dict[str, float]
    extent: dict[str, list[float]]  # least and greatest value
    radius_metres: NotRequired[float]  # on the globe: from the centre to the farthest row


def profile_clusters(values: np.ndarray, labels: np.ndarray, names: list[str], is_geo: bool = False) -> list[Profile]:
    """Describe clusters numbered from 0, largest first. With `is_geo`, values are latitude and longitude."""
    clustered = labels >= 0
    members = labels[clustered]
    if not len(members):
        return []
    columns = [column[clustered] for column in values.T]
    sizes = np.bincount(members)
    lows = np.column_stack([-_greatest(-column, members) for column in columns])
    highs = np.column_stack([_greatest(column, members) for column in columns])
    if is_geo:
        centres, radii = _centres_on_globe(columns[0], columns[1], members)
    else:
        centres = np.column_stack([np.bincount(members, column / sizes[members]) for column in columns])
    extents = np.stack([lows, highs], axis=-1)
    profiles = []
    for cluster in np.argsort(-sizes, kind="stable").tolist():
        profile = Profile(
            cluster=cluster,
            size=int(sizes[cluster]),
            centre=dict(zip(names, centres[cluster].tolist(), strict=True)),
            extent=dict(zip(names, extents[cluster].tolist(), strict=True)),
        )
        if is_geo:
            profile["radius_metres"] = float(radii[cluster])
        profiles.append(profile)
    return profiles


def _greatest(column: np.ndarray, members: np.ndarray) -> np.ndarray:
    greatest = np.full(members.max() + 1, -np.inf)
    np.maximum.at(greatest, members, column)
    return greatest


def _centres_on_globe(
    latitude: np.ndarray, longitude: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Average unit vectors, since the mean of longitudes 179 and -179 is on the wrong side of the Earth."""
    latitude, longitude = np.radians(latitude), np.radians(longitude)
    ring = np.cos(latitude)
    axes = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    x, y, z = sums = np.array([np.bincount(members, axis) for axis in axes])
    directions = sums / np.maximum(np.linalg.norm(sums, axis=0), np.finfo(float).tiny)
    squared_chords = np.add.reduce([(axis - mean[members]) ** 2 for axis, mean in zip(axes, directions, strict=True)])
    radii = 2 * EARTH_RADIUS * np.arcsin(np.minimum(np.sqrt(_greatest(squared_chords, members)) / 2, 1))
    return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])), radii
