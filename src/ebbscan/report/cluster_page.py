"""The page of `ebbscan cluster --report`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ebbscan.engine.metrics import METRICS
from ebbscan.report import charts
from ebbscan.report.page import write_page
from ebbscan.report.phrases import describe_scores, describe_settings, group_notes
from ebbscan.report.plane import Plane, lay_flat, map_of, thin
from ebbscan.table.coordinates import axis_of
from ebbscan.table.encoder import TableEncoder

_MOST_DOTS, _MOST_TAGS, _MOST_PROFILES, _MOST_OUTLIERS, _MOST_COLUMNS = 80_000, 20, 60, 20, 30
_CURVE_SAMPLE, _DEFAULT_K = 3000, 5


def write_cluster_report(
    path: str | os.PathLike[str],
    summary: Mapping[str, Any],
    table: Any,
    points: np.ndarray,
    labels: np.ndarray,
    *,
    title: str = "Clusters",
    encoder: TableEncoder | None = None,
    rows: np.ndarray | None = None,
    k_distances: np.ndarray | None = None,
    outliers: Sequence[tuple[int, float, str]] = (),
) -> None:
    """Write the picture, profiles, k-distance curve and top outliers of one clustering.

    Parameters
    ----------
    summary : dict
        What `--json` prints. The metric, radius and column names are taken from it.
    table : Table, frame or array
        The rows as they were read.
    points, labels : array
        What was clustered, and each point's cluster.
    encoder : TableEncoder, optional
        What made the points, unless they are the used columns as they stand.
    rows : array of int, optional
        Each point's position in the table, if some rows were left out.
    k_distances : array, optional
        Distances to the `min_samples`-th nearest row. By default they are measured for a sample of the points.
    outliers : list of (int, float, str)
        A position in the table, a score and a reason for each, strangest first.
    """
    rows = np.arange(len(points)) if rows is None else rows
    plane = lay_flat(points, labels, encoder.sources_ if encoder else summary["used"], summary["metric"])
    if encoder:
        plane = _in_own_units(plane, encoder.read(table)[rows], encoder.sources_)
    strangest = _list_outliers(outliers[:_MOST_OUTLIERS], rows, labels)
    picture, caption = _draw(plane, labels, rows, strangest)
    figures = {"picture": picture}
    k = min(summary.get("min_samples") or _DEFAULT_K, len(points))
    if k_distances is None and summary["metric"] in METRICS:
        k_distances = _sample_distances(points, k, summary["metric"])
    if k_distances is not None:
        unit = " (metres)" if summary["metric"] == "geo" else " (scaled)" if encoder else ""
        figures["curve"] = charts.distance_curve(k_distances.clip(max=1e300), k, summary.get("eps"), unit)
    encoding = summary.get("encoding") or dict.fromkeys(summary["used"], "used unscaled")
    encoding = dict.fromkeys(summary["columns"], "set aside: carried along") | encoding
    write_page(
        path,
        "cluster.html",
        figures,
        title=title,
        summary=summary,
        settings=describe_settings(summary),
        scores=describe_scores(summary.get("scores") or {}),
        caption=caption,
        k=k,
        profiles=summary["profiles"][:_MOST_PROFILES],
        most_columns=_MOST_COLUMNS,
        outliers=strangest,
        encoding=group_notes(encoding),
    )


def _in_own_units(plane: Plane, values: pl.DataFrame, sources: list[str]) -> Plane:
    """One or two number columns need no projection, so their axes can show the table's numbers."""
    if values.columns != sources or len(sources) > 2 or any(dtype != pl.Float64 for dtype in values.dtypes):
        return plane
    own = {cells.name: cells.fill_null(cells.median()).to_numpy() for cells in values}
    if len(sources) == 1:
        return replace(plane, x=own[sources[0]])
    north, east = sorted(sources, key=lambda name: str(axis_of(name)))
    if (axis_of(north), axis_of(east)) == ("latitude", "longitude") and np.abs(own[north]).max() <= 90:
        return map_of(own[north], own[east], north, east)
    x, y = own.values()
    is_one_scale = np.isclose(np.ptp(x) * np.ptp(plane.y), np.ptp(y) * np.ptp(plane.x), rtol=1e-6, atol=0)
    return replace(plane, x=x, y=y, aspect=plane.aspect if is_one_scale else None)


def _list_outliers(
    outliers: Sequence[tuple[int, float, str]], rows: np.ndarray, labels: np.ndarray
) -> list[dict[str, Any]]:
    places = np.searchsorted(rows, [row for row, _, _ in outliers])
    return [
        {"row": int(row) + 1, "point": place, "cluster": int(labels[place]), "score": float(score), "reason": reason}
        for (row, score, reason), place in zip(outliers, places, strict=True)
    ]


def _draw(plane: Plane, labels: np.ndarray, rows: np.ndarray, outliers: list[dict[str, Any]]) -> tuple[Any, str]:
    dots, counts = thin(plane, labels < 0, _MOST_DOTS)
    hover, sentences = {"row": (rows[dots] + 1).astype(np.uint32)}, [plane.caption]
    if len(dots) < len(labels):
        hover["rows here"] = counts
        sentences.append(f"The {len(labels):,} rows are binned into {len(dots):,} dots, darker where they hold more.")
    picture = charts.scatter(plane, labels, dots, counts, hover, height=620)
    charts.tag_clusters(picture, plane, labels, _MOST_TAGS)
    if places := [outlier["point"] for outlier in outliers]:
        texts = [f"row {outlier['row']:,}: {outlier['reason']}" for outlier in outliers]
        charts.ring_outliers(picture, plane.x[places], plane.y[places], texts)
    (left, right), (bottom, top) = plane.frame()
    if far := np.count_nonzero((plane.x < left) | (plane.x > right) | (plane.y < bottom) | (plane.y > top)):
        sentences.append(f"Zoom out to see the farthest {'row' if far == 1 else f'{far:,} rows'}.")
    return picture, " ".join(sentences)


def _sample_distances(points: np.ndarray, k: int, metric: str) -> np.ndarray:
    from ebbscan.engine.neighbours import nearest

    # Wide rows are compared with all others, so fewer of them are asked about.
    count = min(len(points), _CURVE_SAMPLE, max(300, int(3e10 / points.size)))
    chosen = np.random.default_rng(0).choice(len(points), count, replace=False)
    return nearest(points, k, metric, queries=points[chosen], last=1).distances[:, 0]
