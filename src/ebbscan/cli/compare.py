"""`ebbscan compare`: every method on one table, side by side."""

import time
from typing import TYPE_CHECKING, Any

from ebbscan.cli.errors import naming_cells
from ebbscan.cli.files import name_of
from ebbscan.cli.fitting import Job
from ebbscan.cli.methods import METHODS, method_name, parameters_of, parse_settings
from ebbscan.cli.options import (
    DEFAULT_READING,
    DEFAULT_SPACE,
    Count,
    Flag,
    InputFile,
    Output,
    Reading,
    Repeated,
    Space,
    check_given_density,
)
from ebbscan.cli.progress import showing_progress

if TYPE_CHECKING:
    from ebbscan.cli.features import Features

_WARM_UP_ROWS = 300
_COLUMNS = {
    "clusters": ("clusters", "{:,}"),
    "unclustered": ("unclustered", "{:,}"),
    "pairwise_f": ("F", "{:.3f}"),
    "error": ("error %", "{:.2f}"),
    "purity": ("purity", "{:.3f}"),
    "entropy": ("entropy", "{:.3f}"),
    "sse": ("SSE", "{:.5g}"),
    "ari": ("ARI", "{:.3f}"),
    "seconds": ("seconds", "{:.4f}"),
}


def compare(
    file: InputFile,
    /,
    *,
    truth: str | None = None,
    eps: float | None = None,
    min_samples: Count = None,
    method: Repeated = (),
    set: Repeated = (),
    report: str | None = None,
    json: Flag = False,
    date_format: str | None = None,
    space: Space = DEFAULT_SPACE,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Run every method on a table, and show their clusters, scores and times side by side.

    Parameters
    ----------
    file
        A table; - is standard input.
    truth
        A column of known classes. It stays out of the features, and each method is scored against it.
    eps
        The radius, for the methods that have one. By default each chooses its own.
    min_samples
        How many neighbours make a row a core row, for the methods that ask.
    method
        Compare only these, as in dbscan,vmdbscan.
    set
        Any other parameter, as name=value, for the methods that have it.
    report
        Write an offline HTML page with each method's clusters.
    json
        Print a list with one object for each method.
    date_format
        How dates are spelt, as in '%d/%m/%Y'; needed where day and month are ambiguous.
    """
    check_given_density(eps, min_samples)
    Output().check(file, report=report)
    names = [method_name(name) for value in method for name in value.split(",")]
    given = {"eps": eps, "min_samples": min_samples} | parse_settings(set)
    space = space.taking_metric(given)
    jobs = _plan(names or [name for name in METHODS if name != "incremental"], space.choose_metric(), given)

    from ebbscan.cli.features import find_features

    with showing_progress() as progress:
        table, has_radius = reading.read(file), any(job.has_radius for job in jobs)
        features = find_features(table, space, has_radius=has_radius, truth=truth, date_format=date_format)
        results: list[dict[str, Any]] = []
        for job in jobs:
            progress(job.method, len(results) / len(jobs))
            results.append(_run(job, features))
    if report is not None:
        _write_report(report, file, features, results)
    shown = [{name: value for name, value in result.items() if name != "labels"} for result in results]
    Output(json=json).tell(shown, lambda results: _format(features, results, report))


def _plan(names: list[str], metric: str, given: dict[str, Any]) -> list[Job]:
    """Give each method the settings that it has a parameter for."""
    known = {name: parameters_of(name) for name in names}
    known = {name: parameters for name, parameters in known.items() if metric == "euclidean" or "metric" in parameters}
    if not known:
        raise ValueError(f"These methods measure only Euclidean distance, not {metric}; drop --metric or --geo.")
    given = {name: value for name, value in given.items() if value is not None}
    for unused in given.keys() - {parameter for parameters in known.values() for parameter in parameters}:
        raise ValueError(f"None of these methods has a parameter {unused!r}; drop it or check its spelling.")
    return [
        Job(name, metric, settings={key: value for key, value in given.items() if key in parameters})
        for name, parameters in known.items()
    ]


def _run(job: Job, features: "Features") -> dict[str, Any]:
    import numpy as np

    from ebbscan.scores import clusters, sse

    points = features.points.values
    few = slice(None, None, len(points) // _WARM_UP_ROWS + 1)
    with naming_cells(features.rows[few], features.sources):
        job.estimator().fit_predict(points[few])  # so that loading code is not timed
    with naming_cells(features.rows, features.sources):
        model, start = job.estimator(), time.perf_counter()
        fitted = job.fit(points, model)
    seconds, labels = time.perf_counter() - start, fitted.labels
    scores = {"sse": sse(points, labels)} if features.truth is None else features.score(labels)
    noise = len(features.table) - int(np.count_nonzero(labels >= 0))
    counts = {"rows": len(features.table), "clusters": clusters(labels), "unclustered": noise, "noise": noise}
    return {"method": job.method, **scores, **counts, "eps": fitted.eps, "seconds": seconds, "labels": labels}


def _format(features: "Features", results: list[dict[str, Any]], report: str | None) -> str:
    from ebbscan.report.terminal import as_text, encoding_lines, grid_lines
    from ebbscan.table.names import count_of, list_names

    columns = {key: column for key, column in _COLUMNS.items() if key in results[0]}
    width = max(len(name) for name in ["method", *(result["method"] for result in results)])
    grid = [["method".ljust(width), *(heading for heading, _ in columns.values())]]
    for result in results:
        cells = ("-" if result[key] is None else form.format(result[key]) for key, (_, form) in columns.items())
        grid.append([result["method"].ljust(width), *cells])
    summary = features.describe()
    lines = [count_of(summary["rows"], "row")]
    lines += (
        encoding_lines(summary["encoding"]) if features.encoder else [f"Used unscaled: {list_names(summary['used'])}"]
    )
    lines += ["", *grid_lines(grid)]
    closing = summary["notes"] + (
        ["To score the methods, name the known classes with --truth COL."] if features.truth is None else []
    )
    closing += [] if report is None else [f"Wrote {report}"]
    return as_text(lines, closing)


def _write_report(path: str, file: str, features: "Features", results: list[dict[str, Any]]) -> None:
    from ebbscan.report.compare_page import write_compare_report

    headed = [
        {"method": result["method"], "labels": result["labels"]}
        | {heading: result[key] for key, (heading, _) in _COLUMNS.items() if key in result}
        for result in results
    ]
    write_compare_report(
        path,
        headed,
        features.points.values,
        features.sources,
        metric=features.metric,
        truth=None if features.truth is None else features.truth.fill_null("").to_numpy(),
        title=f"Methods compared on {name_of(file)}",
        notes=features.describe()["notes"],
    )
