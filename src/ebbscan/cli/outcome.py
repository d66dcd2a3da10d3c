"""What `cluster` makes of a fit: its summary, advice, added columns and page."""

from typing import Any, cast

import numpy as np

from ebbscan.cli.features import Features
from ebbscan.cli.files import name_of
from ebbscan.cli.fitting import Fitted, Job
from ebbscan.report.terminal import Summary
from ebbscan.table.encoder import read_values
from ebbscan.table.summary import summarize

_OUTLIERS_SHOWN = 10
_MANY_CLUSTERS = 50
_ADVICE_CELLS, _ADVICE_ROWS, _PROBE_ROWS = 60_000, 5000, 300


def summarize_fit(features: Features, job: Job, fitted: Fitted, output: str | None) -> Summary:
    labels = features.points.spread(fitted.labels)
    profiles = summarize(features.table, labels, features.columns, geo=features.metric == "geo")
    advice, suggested_eps = _advise(features, job, fitted, len(profiles))
    summary: dict[str, Any] = features.describe() | {
        "clusters": len(profiles),
        "noise": int((labels < 0).sum()),
        "method": job.method,
        "metric": job.settings.get("metric", features.metric),
        "eps": fitted.eps,
        "min_samples": fitted.min_samples,
        "suggested_eps": suggested_eps,
        **({} if features.truth is None else {"scores": features.score(fitted.labels)}),
        "output": output,
        "profiles": profiles,
    }
    summary["notes"] += advice
    return cast(Summary, summary)


def _advise(features: Features, job: Job, fitted: Fitted, clusters: int) -> tuple[list[str], float | None]:
    """When a given radius yields only noise or one cluster, say so and find one that may do better."""
    points, eps, min_samples = features.points.values, fitted.eps, fitted.min_samples or 5
    if eps is None or not job.has_radius:
        if eps is not None and features.encoder:
            return [f"eps is in encoded units; to use it again, add --scale {features.encoder.scale}."], None
        if job.method == "adaptive" and clusters > _MANY_CLUSTERS and job.min_samples is None:
            size = float(f"{len(points) / _MANY_CLUSTERS:.1g}")
            return [f"For fewer and larger clusters, set the smallest size, as in --min-samples {size:.0f}."], None
        return ([] if clusters else ["No group of rows is dense enough to be a cluster."]), None
    if clusters > 1:
        return [], None
    if len(points) < min_samples:
        return [f"Every row is noise: a cluster needs {min_samples} usable rows, so lower --min-samples."], None

    finding = f"At eps {eps:g} " + ("there is only one cluster" if clusters else "every row is noise")
    suggested = float(f"{_rough_eps(points, min_samples, features.metric):.3g}")
    if suggested > 0 and suggested != eps and (clusters or suggested > eps):
        return [f"{finding}; try --eps {suggested:g}."], suggested
    return [f"{finding}; try a {'smaller' if clusters else 'larger'} --eps."], None


def _rough_eps(points: np.ndarray, min_samples: int, metric: str) -> float:
    """The automatic radius, from a sample of a large table: advice must not take longer than the fit it is about."""
    from ebbscan.engine.neighbours import nearest
    from ebbscan.engine.radius import suggest_eps

    size = max(_ADVICE_ROWS, _ADVICE_CELLS // points.shape[1])
    if len(points) <= size:
        return suggest_eps(points, min_samples, metric)
    sample = points[np.random.default_rng(0).choice(len(points), size, replace=False)]
    fewer = max(min(min_samples, 5), round(min_samples * size / len(points)))
    full, sampled = (
        nearest(rows, k, metric, queries=sample[:_PROBE_ROWS], last=1).distances.mean()
        for rows, k in [(points, min_samples), (sample, fewer)]
    )
    # All the rows lie closer together than the sample. Shrinking by as much would leave more chance gaps to split at.
    return suggest_eps(sample, fewer, metric) * (float(np.sqrt(full / sampled)) if full and sampled else 1.0)


def denoised_columns(features: Features, model: Any) -> dict[str, np.ndarray]:
    """Whether the filter replaced each row, and each number column with the replacements in, in its own units."""
    rows, points = features.rows, features.points.values
    is_filtered = np.zeros(len(features.table), bool)
    is_filtered[rows[model.filtered_]] = True
    added = {"filtered": is_filtered}
    for column in read_values(features.table, features.columns):
        if column.dtype.is_float():
            values, at = column.to_numpy(writable=True), features.sources.index(column.name)
            known = ~np.isnan(values[rows])
            # Scaling keeps the order, so the column itself maps a median back without rounding it.
            scaled, own = np.sort(points[known, at]), np.sort(values[rows][known])
            values[is_filtered] = np.interp(model.replacements_[:, at], scaled, own)
            added[f"{column.name}_denoised"] = values
    return added


def write_report(path: str, file: str, features: Features, fitted: Fitted, summary: Summary) -> None:
    from ebbscan.cli.ranking import Ranking
    from ebbscan.report.cluster_page import write_cluster_report

    top = [
        (entry["index"], entry["outlier_score"], entry["reason"]) for entry in Ranking(features).top(_OUTLIERS_SHOWN)
    ]
    write_cluster_report(
        path,
        summary,
        features.table,
        features.points.values,
        fitted.labels,
        title=f"Clusters in {name_of(file)}",
        encoder=features.encoder,
        rows=features.rows,
        outliers=top,
    )
