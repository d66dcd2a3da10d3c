"""Where each kind of value lands among the encoded columns.

With robust scaling, two random values of any column are about 1.4 apart. With range scaling, they are at most 1 apart.
"""

import hashlib
import itertools
from dataclasses import dataclass

import numpy as np
import polars as pl

from ebbscan.table.categories import spelling_key

DAY = 86_400e6  # in microseconds, as dates and times are measured here
WEEK = 7 * DAY
_FARTHEST = 1e100  # so that squared distances stay finite


def as_floats(values: pl.Series) -> np.ndarray:
    """Numbers, vectors, dates or times as an array of shape (rows, length), with NaN for gaps."""
    if values.dtype == pl.Array:
        floats = values.to_numpy()
        return np.where(np.isfinite(floats), floats, np.nan)
    floats = values.to_physical().cast(pl.Float64).to_numpy()[:, None]
    return floats / 1000 if values.dtype == pl.Time else floats


@dataclass(frozen=True)
class Line:
    """Numbers or dates, less `origin` and over `unit`. A gap counts as `fill`."""

    origin: np.ndarray
    unit: float
    fill: np.ndarray

    @property
    def width(self) -> int:
        return len(self.origin)

    def place(self, values: pl.Series) -> np.ndarray:
        floats = as_floats(values)
        places = np.where(np.isnan(floats), self.fill, floats)
        half = 0.5 if self.unit > _FARTHEST else 1.0  # a difference may overflow where its quotient would not
        with np.errstate(over="ignore"):
            places *= half
            places -= half * self.origin
            places /= half * self.unit
        return places.clip(-_FARTHEST, _FARTHEST, out=places)


@dataclass(frozen=True)
class Circle:
    """The time within a day or week, on a circle so that its end meets its start. A gap is at the centre."""

    period: float
    radius: float
    centre: float
    width = 2

    def place(self, values: pl.Series) -> np.ndarray:
        angles = as_floats(values) % self.period * (2 * np.pi / self.period)
        return self.centre + self.radius * np.nan_to_num(np.hstack([np.cos(angles), np.sin(angles)]))


@dataclass(frozen=True)
class Levels:
    """A place for each listed category, None being a gap. The last of `places` is for any other value.

    With a `reach`, other values instead go that far from the origin, each in a direction that its text decides.
    """

    levels: list[str | None]
    places: np.ndarray
    reach: float = 0.0

    @property
    def width(self) -> int:
        return self.places.shape[1]

    def place(self, values: pl.Series) -> np.ndarray:
        levels, distinct = spelling_key(pl.Series(self.levels, dtype=pl.String)), values.unique()
        found = spelling_key(distinct).replace_strict(levels, range(len(levels)), default=len(levels))
        positions = values.replace_strict(distinct, found, return_dtype=pl.Int32)
        places, is_new = self.places[positions.to_numpy()], positions == len(levels)
        if self.reach and is_new.any():
            new = spelling_key(values.filter(is_new)).fill_null("")
            digests = b"".join(hashlib.shake_128(text.encode()).digest(self.width) for text in new.unique().sort())
            directions = np.frombuffer(digests, np.uint8).reshape(-1, self.width) - 127.5
            directions *= self.reach / np.linalg.norm(directions, axis=1, keepdims=True)
            places[is_new.to_numpy()] = directions[new.rank("dense").to_numpy() - 1]
        return places


Placement = Line | Circle | Levels


def one_column_each(levels: list[str | None], height: float) -> Levels:
    return Levels(levels, height * np.eye(len(levels) + 1, len(levels)))


def two_sided(levels: list[str | None]) -> Levels:
    """Two values need one column. A third, met later, is no nearer to either than they are to each other."""
    return Levels(levels, np.sqrt(2) * np.array([[0.0], [1.0], [-1.0]]))


def spread_on_sphere(levels: list[str | None], width: int, radius: float) -> Levels:
    """Fit many categories into few columns: each, commonest first, takes the spot farthest from those taken."""
    spots = np.array([spot for spot in itertools.product((1.0, 0.0, -1.0), repeat=width) if any(spot)])
    spots = spots[np.argsort(np.abs(spots).sum(axis=1), kind="stable")]
    spots /= np.linalg.norm(spots, axis=1, keepdims=True)
    levels = levels[: len(spots)]
    places = np.zeros((len(levels) + 1, width))
    closeness = np.zeros(len(spots))  # starting at a right angle keeps the commonest from facing each other
    for position in range(len(levels)):
        places[position] = spots[closeness.argmin()]
        closeness = np.maximum(closeness, (spots @ places[position]).round(9))
    return Levels(levels, radius * places)
