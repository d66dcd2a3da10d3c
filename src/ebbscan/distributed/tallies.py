"""Clusters' sizes, centres and extents, from totals that can be added up piece by piece."""

from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import Floats, Ints
from ..engine.crew import Crew
from ..engine.space import Space
from ..table import Table
from ..table.summary import Profile

_GLOBE = Space("geo")


class Tally(NamedTuple):
    """One entry for each cluster seen. On the globe, `means` are of unit vectors."""

    rows: int
    rows_with_gaps: int
    skipped_rows: int
    clusters: Ints
    sizes: Ints
    means: Floats
    lows: Floats
    highs: Floats


def largest_clusters(sizes: Ints, count: int) -> Ints:
    return np.argsort(-sizes, kind="stable")[:count].copy()


def tally_rows(values: Floats, labels: Ints, wanted: Ints, table: Table, is_geo: bool) -> Tally:
    """Total up the `wanted` clusters alone: with millions of them, totals for all would outgrow a worker."""
    members = np.flatnonzero(np.isin(labels, wanted))
    inside = values.take(members, axis=0)
    places = lows = highs = inside
    if is_geo:  # a third column holds the ends of a span across the date line
        places, longitudes = _unit_vectors(inside), inside[:, 1]
        lows = np.c_[inside, np.where(longitudes >= 0, longitudes, np.inf)]
        highs = np.c_[inside, np.where(longitudes < 0, longitudes, -np.inf)]
    counts = len(table), len(table) - len(values), table.skipped_rows
    return _grouped(Tally(*counts, labels[members], np.ones_like(members), places, lows, highs))


def add_tallies(tallies: list[Tally]) -> Tally:
    rows, gaps, skipped, *entries = zip(*tallies, strict=True)
    return _grouped(Tally(sum(rows), sum(gaps), sum(skipped), *map(np.concatenate, entries)))


def largest_first(tally: Tally) -> Tally:
    order = np.argsort(-tally.sizes, kind="stable")
    entries: list[Any] = [field[order] for field in tally[3:]]
    return Tally(*tally[:3], *entries)


def radii_on_globe(values: Floats, labels: Ints, tally: Tally) -> Floats:
    """For each cluster of `tally`, the metres from its centre to the farthest of these rows."""
    members, order = np.flatnonzero(np.isin(labels, tally.clusters)), np.argsort(tally.clusters)
    entries = order[np.searchsorted(tally.clusters[order], labels[members])]
    directions = tally.means / np.maximum(np.linalg.norm(tally.means, axis=1, keepdims=True), np.finfo(float).tiny)
    squared_chords = np.zeros(len(order))
    np.maximum.at(squared_chords, entries, ((_unit_vectors(values[members]) - directions[entries]) ** 2).sum(axis=1))
    return _GLOBE.distance_of(squared_chords)


def profiles_of(tally: Tally, names: list[str], radii: Floats | None) -> list[Profile]:
    """`radii` is given on the globe only."""
    centres, extents = tally.means, np.stack([tally.lows, tally.highs], axis=-1)
    if radii is not None:
        plain, across = extents[:, 1], extents[:, 2]
        crosses = np.isfinite(across).all(axis=1) & (across[:, 1] + 360 - across[:, 0] < plain[:, 1] - plain[:, 0])
        extents = np.stack([extents[:, 0], np.where(crosses[:, None], across, plain)], axis=1)
        north, east, greenwich = tally.means.T
        centres = np.degrees(np.c_[np.arctan2(north, np.hypot(east, greenwich)), np.arctan2(east, greenwich)])
    profiles: list[Any] = []  # without a typical row or distinctive columns, which totals cannot give
    for at, (cluster, size) in enumerate(zip(tally.clusters.tolist(), tally.sizes.tolist(), strict=True)):
        centre, extent = (dict(zip(names, values[at].tolist(), strict=True)) for values in (centres, extents))
        profiles.append({"cluster": cluster, "size": size, "centre": centre, "extent": extent})
        if radii is not None:
            profiles[-1]["radius_metres"] = float(radii[at])
    return profiles


def _grouped(tally: Tally) -> Tally:
    """Merge the entries of each cluster."""
    order = np.argsort(tally.clusters)
    clusters, firsts, counts = np.unique(tally.clusters[order], return_index=True, return_counts=True)

    def reduced(operation: np.ufunc, values: Any) -> Any:
        return operation.reduceat(values.take(order, axis=0), firsts)

    sizes, shares = reduced(np.add, tally.sizes), np.empty(len(order))
    shares[order] = tally.sizes[order] / np.repeat(sizes, counts)
    means = reduced(np.add, tally.means * shares[:, None])
    lows, highs = reduced(np.minimum, tally.lows), reduced(np.maximum, tally.highs)
    return Tally(*tally[:3], clusters, sizes, means, lows, highs)


def _unit_vectors(degrees: Floats) -> Floats:
    with Crew(0) as crew:
        return _GLOBE.embed(degrees, crew)
