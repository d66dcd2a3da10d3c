"""Rows laid flat for a picture, and thinned to as many dots as a page can hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

_SAMPLE_CELLS = 4_000_000
_BLUR, _FEW_CLUSTERS = 8, 8
_PULL = 0.8  # of each row toward its cluster's centre, while choosing directions


@dataclass(frozen=True)
class Plane:
    x: np.ndarray
    y: np.ndarray
    x_label: str
    y_label: str
    caption: str = ""
    aspect: float | None = None  # the length of a unit of x over that of y; None if they have different units
    is_projected: bool = False

    def frame(self) -> tuple[list[float], list[float]]:
        """The ranges to show at first. A few far rows are left outside, or they would squeeze the rest to a dot."""
        return _main_range(self.x), _main_range(self.y)


def lay_flat(points: np.ndarray, labels: np.ndarray, names: Sequence[str], metric: str) -> Plane:
    """`names` has, for each column of `points`, the table's column that it stands for."""
    if metric in ("geo", "haversine"):
        return map_of(*(np.degrees(points) if metric == "haversine" else points).T, *names)
    if points.shape[1] == 1:
        return Plane(points[:, 0], np.arange(1.0, len(points) + 1), names[0], "order in the table")
    if points.shape[1] == 2:
        (left, right), (bottom, top) = map(_main_range, points.T)
        aspect = 1.0 if 0.05 < (right - left) / (top - bottom) < 20 else None
        return Plane(points[:, 0], points[:, 1], names[0], names[1], aspect=aspect)
    if metric == "cosine":
        points = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(points.dtype).tiny)
    return _project(points, labels, names)


def map_of(latitude: np.ndarray, longitude: np.ndarray, north: str, east: str) -> Plane:
    signed = (longitude + 180) % 360 - 180
    is_across = np.diff(_main_range(signed % 360)) < 0.7 * np.diff(_main_range(signed))
    middle = np.clip(np.mean(_main_range(latitude)), -85, 85)
    caption = f"A map with true proportions at latitude {middle:.0f}°."
    return Plane(signed % 360 if is_across else signed, latitude, east, north, caption, np.cos(np.radians(middle)))


def thin(plane: Plane, is_noise: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Bin the rows on the finest grid that leaves at most `most` dots. Return each dot's first row and its count."""
    if len(plane.x) <= most:
        return np.arange(len(plane.x)), np.ones(len(plane.x), np.uint32)
    (left, right), (bottom, top) = plane.frame()
    cells = 4096
    dots = pl.DataFrame(
        {
            "x": ((plane.x - left) * (cells / (right - left))).clip(-1e9, 1e9).astype(np.int32),
            "y": ((plane.y - bottom) * (cells / (top - bottom))).clip(-1e9, 1e9).astype(np.int32),
            "is_noise": is_noise,
        }
    )
    dots = dots.with_row_index("row").with_columns(count=pl.lit(1, pl.UInt32))
    while len(dots) > most:
        factor = 2 if len(dots) < 8 * most else 4
        dots = dots.group_by(pl.col("x", "y") // factor, "is_noise").agg(pl.col("row").min(), pl.col("count").sum())
    dots = dots.sort("row")
    return dots["row"].to_numpy().astype(np.int64), dots["count"].to_numpy()


def _main_range(values: np.ndarray) -> list[float]:
    low, high = np.quantile(values[:: len(values) // 50_000 + 1], [0.005, 0.995], method="nearest")
    reach = (high - low) * 0.3 or np.inf
    near = values[(values >= low - reach) & (values <= high + reach)]
    low, high = float(near.min()), float(near.max())
    margin = 0 if low < high else abs(low) / 100 or 1.0
    return [low - margin, high + margin]


def _project(points: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> Plane:
    """Principal components of rows drawn toward their clusters' centres, which favours views that part clusters."""
    rng = np.random.default_rng(0)
    chosen = rng.choice(len(points), min(len(points), 20_000, _SAMPLE_CELLS // points.shape[1]), replace=False)
    sample = points[chosen].astype(np.float64)
    ids, groups, sizes = np.unique(labels[chosen], return_inverse=True, return_counts=True)
    tail = 0.05 if len(ids) > _FEW_CLUSTERS else 0.01  # among many clusters, a small one does not earn an axis
    sample = sample.clip(*np.quantile(sample, [tail, 1 - tail], axis=0, method="nearest"))
    centres = np.add.reduceat(sample[np.argsort(groups)], np.cumsum(sizes) - sizes) / sizes[:, None]
    middle = sample.mean(axis=0)
    centres[ids < 0] = middle
    blurs = _blur_by_column(sample - centres[groups], sample - middle)
    sample += _PULL * (centres[groups] - sample) - middle
    sample /= blurs
    sample *= sizes[groups, None] ** -0.15  # so that one large cluster does not choose the view alone
    sample /= np.abs(sample).max() or 1
    lengths = np.linalg.norm(sample, axis=1, keepdims=True)
    sample /= np.maximum(1, lengths / (np.quantile(lengths, 0.75) or 1))  # nor one small and far cluster
    basis = rng.normal(size=(points.shape[1], min(8, points.shape[1])))
    for _ in range(8):  # subspace iteration, which is linear in the columns
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    reduced = sample @ basis
    directions = basis @ np.linalg.eigh(reduced.T @ reduced)[1][:, :-3:-1]
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])  # an axis rises with its main column
    axes = directions / blurs[:, None]
    x, y = (points @ axes.astype(points.dtype) - middle @ axes).T
    caption = "The rows are projected onto two directions that part the clusters; some that overlap here are apart."
    return Plane(x, y, _name_of(directions[:, 0], names), _name_of(directions[:, 1], names), caption, None, True)


def _blur_by_column(within: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """From 1 to 3: more for a column whose spread lies within clusters, since it smears them over each other."""
    unit = np.abs(overall).max(axis=0).clip(min=np.finfo(float).tiny)
    inside, total = (np.square(offsets / unit).sum(axis=0) for offsets in (within, overall))
    return np.sqrt(1 + _BLUR * inside / total.clip(min=1))


def _name_of(direction: np.ndarray, names: Sequence[str]) -> str:
    weights = pl.DataFrame({"name": list(names), "weight": direction**2}).group_by("name").sum()
    leading = weights.sort("weight", "name", descending=True).head(3).filter(pl.col("weight") > 0.1)
    if leading["weight"].sum() < 0.5:
        return "a mix of many columns"
    return "mostly " + ", ".join(leading["name"])
