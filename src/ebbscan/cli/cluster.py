"""`ebbscan cluster`: from a file to labelled rows."""

from ebbscan.cli.errors import naming_cells
from ebbscan.cli.fitting import Job
from ebbscan.cli.methods import method_name, parse_settings
from ebbscan.cli.options import (
    DEFAULT_OUTPUT,
    DEFAULT_READING,
    DEFAULT_SPACE,
    Count,
    Flag,
    InputFile,
    Output,
    Radius,
    Reading,
    Repeated,
    Space,
    check_given_density,
)
from ebbscan.cli.progress import showing_progress


def cluster(
    file: InputFile,
    /,
    *,
    eps: Radius = None,
    min_samples: Count = None,
    method: str | None = None,
    set: Repeated = (),
    truth: str | None = None,
    denoised: Flag = False,
    report: str | None = None,
    state: str | None = None,
    scheduler: str | None = None,
    date_format: str | None = None,
    space: Space = DEFAULT_SPACE,
    out: Output = DEFAULT_OUTPUT,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Cluster a table and print a summary. With no option, everything is chosen from the data.

    Parameters
    ----------
    file
        A CSV, TSV, aligned text, ARFF, JSON Lines, Parquet or xlsx file; - is standard input.
    eps
        Run DBSCAN: rows at most this far apart are neighbours, in the data's own units (metres with --geo).
    min_samples
        How many neighbours, itself included, make a row a core row; 5 by default. With no eps, the smallest cluster.
    method
        adaptive (the default), dbscan (the default with eps), amf-idbscan, idbscan, dmdbscan, vmdbscan, canopy,
        einckm, edds or oded.
    set
        Any other parameter of the method, as name=value.
    truth
        A column of known classes. It stays out of the features, and the clusters are scored against it.
    denoised
        With amf-idbscan: add columns to the output that hold the median filter's replacements.
    report
        Write an offline HTML page with a picture of the clusters, their profiles and the top outliers.
    state
        Save the model to this file, for predict, labels, delete and stream.
    scheduler
        Run on Dask: a scheduler's address, or local. FILE may then be a pattern, and the output is a folder.
    date_format
        How dates are spelt, as in '%d/%m/%Y'; needed where day and month are ambiguous.
    """
    check_given_density(eps, min_samples)
    settings = parse_settings(set)
    space = space.taking_metric(settings)
    name = method_name(method or ("adaptive" if eps is None and "eps" not in settings else "dbscan"))
    job = Job(name, space.choose_metric(), eps, min_samples, settings)
    if scheduler is not None:
        from ebbscan.cli.cluster_distributed import run

        others = {"--method": method and name != "dbscan", "--set": set, "--truth": truth, "--denoised": denoised}
        others |= {"--report": report, "--state": state, "--date-format": date_format}
        for option in filter(others.get, others):
            raise ValueError(f"--scheduler runs plain DBSCAN and keeps no rows here, so drop {option}.")
        radius = None if isinstance(eps, str) else eps
        return run(
            file, scheduler=scheduler, eps=radius, min_samples=min_samples or 5, space=space, out=out, reading=reading
        )
    if denoised and (name != "amf-idbscan" or out.output is None):
        raise ValueError("--denoised adds the median filter's columns to the output; add --method amf-idbscan and -o.")
    out.check(file, report=report, state=state)

    from ebbscan.cli import outcome
    from ebbscan.cli.features import find_features
    from ebbscan.report.terminal import format_summary
    from ebbscan.table.writing import check_new_columns, write_table

    if state is not None:
        from ebbscan.cli.streaming.fitted import check_new_state, save_fitted

        check_new_state(state)
    model = job.estimator() if job.needs_estimator or state is not None else None
    with showing_progress() as progress:
        table = reading.read(file)
        if out.output is not None:
            check_new_columns(table, [out.label_column])
        progress("Reading columns", 0.0)
        features = find_features(table, space, has_radius=job.has_radius, truth=truth, date_format=date_format)
        with naming_cells(features.rows, features.sources):
            fitted = job.fit(features.points.values, model)
        progress("Describing clusters", 0.0)
        summary = outcome.summarize_fit(features, job, fitted, out.output)
        added = {out.label_column: features.points.spread(fitted.labels)}
        if denoised:
            more = outcome.denoised_columns(features, model)
            if out.label_column in more:
                raise ValueError(f"--denoised adds a column {out.label_column!r}; choose another --label-column.")
            check_new_columns(table, more)
            added |= more
        if report is not None:
            progress("Drawing", 0.0)
            outcome.write_report(report, file, features, fitted, summary)
        if state is not None:
            save_fitted(state, model, features, file, reading)
    if out.output is not None:
        write_table(table, out.output, added)
    summary["notes"] += [f"Wrote {path}" for path in (report, state) if path is not None]
    out.tell(summary, format_summary)
    return None
