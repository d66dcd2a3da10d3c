"""One column seen cluster by cluster. Every array here has an entry for each cluster, so no loop runs over them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ebbscan.engine.metrics import EARTH_RADIUS
from ebbscan.table.placement import DAY, as_floats
from ebbscan.table.scaling import headroom
from ebbscan.table.wording import percent, show

_VALUES_LISTED = 5


@dataclass(frozen=True)
class Groups:
    """Rows by cluster. Clusters count from 0, and noise is one more group after them."""

    of_row: np.ndarray
    count: int

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row, values, self.count + 1)

    def least(self, values: np.ndarray) -> np.ndarray:
        least = np.full(self.count + 1, np.nan)
        np.fmin.at(least, self.of_row, values)
        return least

    def greatest(self, values: np.ndarray) -> np.ndarray:
        return -self.least(-values)

    def means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean within each group and the mean outside it, leaving gaps out."""
        is_filled = ~np.isnan(values)
        sums, sizes = self.total(np.where(is_filled, values, 0)), self.total(is_filled)
        # Taking a group's sum from the total would let one huge group swallow the rest.
        others = np.r_[0, sums[:-1].cumsum()] + np.r_[sums[:0:-1].cumsum()[::-1], 0]
        return sums / sizes, others / (sizes.sum() - sizes)


@dataclass(frozen=True)
class Trait:
    centre: list[Any]
    extent: list[list[Any]]
    contrast: np.ndarray  # how far a cluster is from the other rows, roughly in standard deviations
    strangeness: np.ndarray  # for each row: its squared distance from its cluster's centre, on that scale
    phrases: Callable[[np.ndarray], pl.Series]  # for some clusters, the contrast in words


def trait_of(values: pl.Series, groups: Groups) -> Trait:
    if values.dtype == pl.String:
        return _of_words(values, groups)
    return _of_times(values, groups) if values.dtype == pl.Time else _of_amounts(values, groups)


def as_plain(values: pl.Series) -> list[Any]:
    """Values that JSON can hold."""
    if values.dtype.is_temporal():
        values = values.dt.to_string("%T" if values.dtype == pl.Time else "%FT%T")
    return values.to_list()


def _like(floats: np.ndarray, values: pl.Series) -> pl.Series:
    """The reverse of `as_floats`."""
    series = pl.Series(floats, nan_to_null=True)
    if values.dtype == pl.Time:
        return ((series / 1e6).round().cast(pl.Int64) % 86_400 * 10**9).cast(pl.Time)
    return series.cast(pl.Int64).cast(values.dtype) if values.dtype == pl.Datetime else series


def _pairs(low: pl.Series, high: pl.Series) -> list[list[Any]]:
    return list(map(list, zip(as_plain(low), as_plain(high), strict=True)))


def _of_amounts(values: pl.Series, groups: Groups) -> Trait:
    floats = as_floats(values)[:, 0]
    lows, highs = groups.least(floats), groups.greatest(floats)
    factor = headroom(np.r_[lows, highs])
    floats = floats * factor
    inside, outside = groups.means(floats)
    inside = inside.clip(lows * factor, highs * factor)  # rounding must not move the mean of equal values
    largest = factor * np.fmax.reduce(np.abs(np.r_[lows, highs])) or 1.0
    spread = largest * np.nanstd(floats / largest) or 1.0  # the squares of the values themselves may overflow
    centre, low, high, other = (_like(each, values) for each in (inside / factor, lows, highs, outside / factor))

    def phrases(chosen: np.ndarray) -> pl.Series:
        is_single = pl.Series(lows[chosen] == highs[chosen])
        own = show(low[chosen], values).zip_with(is_single, "about " + show(centre[chosen], values, is_average=True))
        return own + ", against " + show(other[chosen], values, is_average=True) + " elsewhere"

    strangeness = np.nan_to_num(((floats - inside[groups.of_row]) / spread) ** 2, nan=4.0)
    return Trait(as_plain(centre), _pairs(low, high), np.abs(inside - outside) / spread, strangeness, phrases)


def _of_times(values: pl.Series, groups: Groups) -> Trait:
    times = as_floats(values)[:, 0]
    (x, other_x), (y, other_y) = (groups.means(wave(times * (2 * np.pi / DAY))) for wave in (np.cos, np.sin))
    middle = np.arctan2(y, x) * (DAY / (2 * np.pi))
    offsets = (times - middle[groups.of_row] + DAY / 2) % DAY - DAY / 2
    centre, low, high = (_like(middle + end, values) for end in (0, groups.least(offsets), groups.greatest(offsets)))

    def phrases(chosen: np.ndarray) -> pl.Series:
        return "around " + show(centre[chosen], values)

    # Only times that gather somewhere set a cluster apart, however lopsided the other rows are.
    contrast = np.hypot(x - other_x, y - other_y) * np.hypot(x, y) * np.sqrt(2)
    strangeness = np.nan_to_num((offsets * (2 * np.pi / DAY)) ** 2, nan=4.0)
    return Trait(as_plain(centre), _pairs(low, high), contrast, strangeness, phrases)


def _of_words(values: pl.Series, groups: Groups) -> Trait:
    rows, size = pl.col("len"), pl.col("len").sum().over("group")
    tally = (
        pl.DataFrame({"group": groups.of_row, "value": values})
        .group_by("group", "value")
        .len()
        .with_columns(inside=rows / size, outside=(rows.sum().over("value") - rows) / (len(values) - size))
        .with_columns(lead=pl.col("inside") - pl.col("outside"))
        .sort(["group", "len", "value"], descending=[False, True, False], nulls_last=True)
    )
    common = tally.group_by("group", maintain_order=True).agg(pl.col("value").head(_VALUES_LISTED))["value"]
    telling = tally.sort(["group", "lead"], descending=[False, True], maintain_order=True)
    telling = telling.filter(pl.col("group").is_first_distinct())
    centre = common.list.first()

    def phrases(chosen: np.ndarray) -> pl.Series:
        facts = telling[chosen].with_columns(value=show(telling["value"][chosen], values).fill_null("missing"))
        text = pl.format("{} in {}, against {} elsewhere", "value", *map(percent, map(pl.col, ["inside", "outside"])))
        return facts.select(text).to_series()

    strangeness = 2.0 * values.ne_missing(centre.gather(groups.of_row)).to_numpy()
    return Trait(centre.to_list(), common.to_list(), 2 * telling["lead"].to_numpy(), strangeness, phrases)


def on_globe(latitude: np.ndarray, longitude: np.ndarray, groups: Groups) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cluster's latitude and longitude, and each row's distance from there in metres.

    Unit vectors are averaged, since the mean of longitudes 179 and -179 is on the wrong side of the Earth.
    """
    latitude, longitude = np.radians(latitude), np.radians(longitude)
    ring = np.cos(latitude)
    axes = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    x, y, z = sums = np.array([groups.total(axis) for axis in axes])
    directions = sums / np.maximum(np.linalg.norm(sums, axis=0), np.finfo(float).tiny)
    chords = np.sqrt(sum((axis - mean[groups.of_row]) ** 2 for axis, mean in zip(axes, directions, strict=True)))
    metres = 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x)), metres
