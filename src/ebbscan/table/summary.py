"""Each cluster in the table's own words and units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NotRequired, TypedDict

import numpy as np
import polars as pl

from ebbscan.table.columns import unpack
from ebbscan.table.encoder import TableEncoder, read_values
from ebbscan.table.frames import as_table, has_names
from ebbscan.table.traits import Groups, Trait, as_plain, on_globe, trait_of

_DISTINCTIONS = 3
_LEAST_CONTRAST = 0.5


class Representative(TypedDict):
    index: int  # the row's position in the table, counted from 0
    values: dict[str, Any]


class Distinction(TypedDict):
    column: str
    text: str  # such as "age about 52, against 38.1 elsewhere"


class Profile(TypedDict):
    cluster: int
    size: int
    centre: dict[str, Any]  # the mean, or a category's commonest value
    extent: dict[str, list[Any]]  # least and greatest, or a category's five commonest values
    representative: Representative  # the row nearest the centre
    distinctive: list[Distinction]  # what sets the cluster apart from all other rows, strongest first
    radius_metres: NotRequired[float]  # on the globe: from the centre to the farthest row


def summarize(
    X: Any, labels: Any, columns: TableEncoder | Sequence[str] | None = None, *, geo: bool = False
) -> list[Profile]:
    """Describe each cluster, largest first, as a dict that JSON can hold. Noise has no entry.

    Parameters
    ----------
    X : Table, frame or array
        The rows in their own units, not encoded.
    labels : array of int
        A cluster for each row; -1 is noise.
    columns : TableEncoder or list of str, optional
        The columns to describe: those an encoder uses, or those named. By default ids, free text and constant columns
        are left out. An array's columns are named x0, x1 and so on.
    geo : bool, default=False
        Whether the first two of those columns are latitude and longitude in degrees.

    Examples
    --------
    >>> table = pl.DataFrame({"age": [20, 22, 24, 60, 62], "plan": ["free", "free", "free", "paid", "paid"]})
    >>> young = summarize(table, [0, 0, 0, 1, 1])[0]
    >>> young["size"], young["centre"], young["representative"]["index"]
    (3, {'age': 22.0, 'plan': 'free'}, 1)
    >>> [finding["text"] for finding in young["distinctive"]]
    ['age about 22, against 61 elsewhere', "plan 'free' in 100%, against 0% elsewhere"]
    """
    table = as_table(X)
    ids, groups = _group(labels, len(table))
    if not len(ids):
        return []
    values = read_values(table, columns if columns or has_names(X) else table.columns)
    values = pl.DataFrame([part for cells in values for part in unpack(cells)])
    with np.errstate(all="ignore"):  # a cluster may have only gaps, or no row outside it
        traits, strangeness = {}, np.zeros(len(table))
        for cells in values:
            trait = trait_of(cells, groups)
            strangeness += trait.strangeness
            traits[cells.name] = replace(trait, strangeness=strangeness)  # keeps one such array, not one per column
        if geo:
            strangeness = _move_to_globe(values, groups, traits)
        clocks = {cells.name: trait_of(cells.dt.time(), groups) for cells in values if cells.dtype == pl.Datetime}
    distinctions = _distinctions([*traits.items(), *clocks.items()], groups.count)
    profiles = _assemble(ids, groups, values, traits, strangeness, distinctions)
    if geo:
        for profile, radius in zip(profiles, groups.greatest(strangeness).tolist(), strict=False):
            profile["radius_metres"] = radius
    return sorted(profiles, key=lambda profile: -profile["size"])


def _group(labels: Any, rows: int) -> tuple[np.ndarray, Groups]:
    labels = np.asarray(labels)
    if labels.shape != (rows,) or labels.dtype.kind not in "iuf" or (labels != np.floor(labels)).any():
        raise ValueError(
            f"Give one whole number as the label of each of the {rows:,} rows, not {labels.dtype} of shape "
            f"{labels.shape}."
        )
    known = pl.Series(labels).cast(pl.Int64)
    ids = known.unique().sort()
    ids = ids.filter(ids >= 0)
    of_row = known.replace_strict(ids, np.arange(len(ids)), default=len(ids), return_dtype=pl.Int64)
    return ids.to_numpy(), Groups(of_row.to_numpy(), len(ids))


def _move_to_globe(values: pl.DataFrame, groups: Groups, traits: dict[str, Trait]) -> np.ndarray:
    """Correct the first two traits for the Earth's shape, and return each row's metres from its centre."""
    if values.dtypes[:2] != [pl.Float64] * 2:
        raise ValueError("With geo=True the first two columns must be latitude and longitude; name them in `columns`.")
    north, east = values.columns[:2]
    longitudes = values[east].to_numpy()
    latitude, longitude, metres = on_globe(values[north].to_numpy(), longitudes, groups)
    traits[north].centre[:], traits[east].centre[:] = latitude.tolist(), longitude.tolist()
    is_across = groups.greatest(longitudes) - groups.least(longitudes) > 180
    if is_across[:-1].any():
        west_end, east_end = groups.least(longitudes % 360), groups.greatest(longitudes % 360)
        for cluster in np.flatnonzero(is_across & (east_end - west_end < 180)):
            traits[east].extent[cluster] = [float(west_end[cluster]), float(east_end[cluster] - 360)]
        traits[east].contrast[is_across] = 0
    return metres


def _assemble(
    ids: np.ndarray,
    groups: Groups,
    values: pl.DataFrame,
    traits: dict[str, Trait],
    strangeness: np.ndarray,
    distinctions: list[list[Distinction]],
) -> list[Profile]:
    strangeness = np.nan_to_num(strangeness, nan=np.inf)
    is_nearest = strangeness == groups.least(strangeness)[groups.of_row]
    nearest = groups.least(np.where(is_nearest, np.arange(len(is_nearest)), np.nan))[:-1].astype(np.int64)
    sizes, indices = np.bincount(groups.of_row).tolist(), nearest.tolist()
    centres = _by_cluster({name: trait.centre[: len(ids)] for name, trait in traits.items()})
    extents = _by_cluster({name: trait.extent[: len(ids)] for name, trait in traits.items()})
    rows = _by_cluster({cells.name: as_plain(cells) for cells in values[nearest]})
    return [
        {
            "cluster": cluster,
            "size": sizes[place],
            "centre": centres[place],
            "extent": extents[place],
            "representative": {"index": indices[place], "values": rows[place]},
            "distinctive": distinctions[place],
        }
        for place, cluster in enumerate(ids.tolist())
    ]


def _by_cluster(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _distinctions(traits: list[tuple[str, Trait]], count: int) -> list[list[Distinction]]:
    """A date has two traits: its place in time and its time of day."""
    contrasts = np.nan_to_num(np.column_stack([trait.contrast[:count] for _, trait in traits]))
    ranked = np.argsort(-contrasts, axis=1, kind="stable")[:, :_DISTINCTIONS]
    ranked[np.take_along_axis(contrasts, ranked, axis=1) < _LEAST_CONTRAST] = -1
    found = np.full(ranked.shape, None)
    for column in np.unique(ranked[ranked >= 0]):
        clusters, ranks = np.nonzero(ranked == column)
        name, trait = traits[column]
        found[clusters, ranks] = [{"column": name, "text": f"{name} {text}"} for text in trait.phrases(clusters)]
    return [[finding for finding in row if finding] for row in found.tolist()]
