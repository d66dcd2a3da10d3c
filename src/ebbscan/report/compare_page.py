"""The page of `ebbscan compare --report`."""

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ebbscan.report import charts
from ebbscan.report.page import write_page
from ebbscan.report.plane import lay_flat, thin

_MOST_DOTS, _MOST_TAGS = 8000, 8


def write_compare_report(
    path: str | os.PathLike[str],
    results: Sequence[Mapping[str, Any]],
    points: np.ndarray,
    names: Sequence[str],
    *,
    metric: str = "euclidean",
    truth: np.ndarray | None = None,
    title: str = "Methods compared",
    notes: Sequence[str] = (),
) -> None:
    """Write a table of the methods' scores, and their clusters side by side.

    Parameters
    ----------
    results : list of dict
        For each method its name as `method` and its `labels`, which are None if it gave none. Every other number or
        text, also those in a nested `scores`, becomes a column of the table.
    points : array
        What was clustered.
    names : list of str
        For each column of `points`, the table's column that it stands for.
    truth : array, optional
        Each point's known class.
    """
    panels = [
        (result["method"], np.asarray(result["labels"])) for result in results if result.get("labels") is not None
    ]
    if truth is not None:
        is_numbered = np.asarray(truth).dtype.kind in "iu"
        panels.insert(0, ("known classes", truth if is_numbered else np.unique(truth, return_inverse=True)[1]))
    guide = panels[0][1] if panels else np.zeros(len(points), np.int64)
    plane = lay_flat(points, guide, names, metric)
    dots, counts = thin(plane, guide < 0, _MOST_DOTS)
    figures = {}
    for place, (_, labels) in enumerate(panels):
        figures[f"panel{place}"] = panel = charts.scatter(plane, labels, dots, counts, {}, height=300)
        panel.axis.visible, panel.toolbar.autohide = False, True
        charts.tag_clusters(panel, plane, labels, _MOST_TAGS)
    lines = [_cells(result) for result in results]
    binned = f"The {len(points):,} rows are binned into {len(dots):,} dots." if len(dots) < len(points) else ""
    write_page(
        path,
        "compare.html",
        figures,
        title=title,
        notes=notes,
        rows=len(points),
        headings=list(dict.fromkeys(heading for line in lines for heading in line)),
        lines=lines,
        panels=[(name, len(np.unique(labels[labels >= 0])), np.mean(labels < 0)) for name, labels in panels],
        caption=f"Across: {plane.x_label}. Up: {plane.y_label}. {plane.caption} {binned}",
    )


def _cells(result: Mapping[str, Any]) -> dict[str, Any]:
    entries = {"method": result["method"], **result, **(result.get("scores") or {})}
    return {heading.replace("_", " "): value for heading, value in entries.items() if isinstance(value, Real | str)}
