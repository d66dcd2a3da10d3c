"""`ebbscan cluster`: from a file to labelled rows."""

import json
import sys
from typing import TYPE_CHECKING

from ebbscan.cli.options import InputFile, Output, Reading, Space
from ebbscan.cli.progress import showing_progress

if TYPE_CHECKING:
    import numpy as np

    from ebbscan.report.terminal import Summary
    from ebbscan.table import Table
    from ebbscan.table.points import Points

_SPACE, _OUTPUT, _READING = Space(), Output(), Reading()


def cluster(
    file: InputFile,
    /,
    *,
    eps: float | None = None,
    min_samples: int = 5,
    space: Space = _SPACE,
    out: Output = _OUTPUT,
    reading: Reading = _READING,
) -> None:
    """Cluster a table and print a summary.

    Parameters
    ----------
    file
        A CSV, TSV, aligned text, ARFF, JSON Lines, Parquet or xlsx file; - is standard input.
    eps
        Rows at most this far apart are neighbours, in the data's own units (metres with --geo). Required.
    min_samples
        How many neighbours, itself included, make a row the core of a cluster.
    """
    from ebbscan.engine.metrics import check_density
    from ebbscan.report.terminal import format_summary
    from ebbscan.table.writing import check_new_columns, write_table

    if eps is None:
        raise ValueError(
            "Add --eps, the distance within which rows are neighbours, in the data's own units (metres with --geo)."
        )
    check_density(eps, min_samples)
    metric = space.choose_metric()
    out.check(file)
    with showing_progress() as report:
        table = reading.read(file)
        if out.output is not None:
            check_new_columns(table, [out.label_column])
        report("Reading numbers", 0.0)
        points = space.locate(table)

        from ebbscan.engine import dbscan  # only now, so that bad input is refused without loading the compiler

        labels = dbscan.cluster(points.values, eps, min_samples, metric=metric, border="nearest").labels
        summary = _summarize(table, points, labels, eps, min_samples, metric, out.output)
    if out.output is not None:
        write_table(table, out.output, {out.label_column: points.spread(labels)})
    text = json.dumps(summary) if out.json else format_summary(summary)
    print(text, file=sys.stderr if out.output == "-" else sys.stdout)


def _summarize(
    table: "Table",
    points: "Points",
    labels: "np.ndarray",
    eps: float,
    min_samples: int,
    metric: str,
    output: str | None,
) -> "Summary":
    from ebbscan.table.profiles import profile_clusters

    profiles = profile_clusters(points.values, labels, points.used, is_geo=metric == "geo")
    advice, suggested_eps = _advise(points, len(profiles), eps, min_samples, metric)
    used = set(points.used)
    return {
        "rows": len(table),
        "clusters": len(profiles),
        "noise": len(table) - sum(profile["size"] for profile in profiles),
        "rows_with_gaps": len(table) - len(labels),
        "skipped_rows": table.skipped_rows,
        "eps": eps,
        "min_samples": min_samples,
        "metric": metric,
        "suggested_eps": suggested_eps,
        "columns": table.columns,
        "used": points.used,
        "carried": [name for name in table.columns if name not in used],
        "notes": table.notes + points.notes + advice,
        "output": output,
        "profiles": profiles,
    }


def _advise(
    points: "Points", clusters: int, eps: float, min_samples: int, metric: str
) -> tuple[list[str], float | None]:
    """When the result is only noise or one cluster, say so and find a radius that may do better."""
    if clusters > 1:
        return [], None
    if len(points.values) < min_samples:
        return [f"Every row is noise: a cluster needs {min_samples} usable rows, so lower --min-samples."], None

    from ebbscan.engine.radius import suggest_eps

    finding = f"At eps {eps:g} " + ("there is only one cluster" if clusters else "every row is noise")
    suggested = float(f"{suggest_eps(points.values, min_samples, metric):.3g}")
    if suggested > 0 and suggested != eps and (clusters or suggested > eps):
        return [f"{finding}; try --eps {suggested:g}."], suggested
    return [f"{finding}; try a {'smaller' if clusters else 'larger'} --eps."], None
