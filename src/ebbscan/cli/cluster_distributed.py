"""`ebbscan cluster --scheduler`: from many files to many labelled files, on a Dask cluster."""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ebbscan.cli.options import Output, Reading, Space
from ebbscan.cli.progress import showing_progress
from ebbscan.distributed import require_dask

if TYPE_CHECKING:
    from ebbscan.distributed.file_job import FileJob
    from ebbscan.report.terminal import Summary


def run(
    pattern: str, *, scheduler: str, eps: float | None, min_samples: int, space: Space, out: Output, reading: Reading
) -> None:
    """Cluster the files that `pattern` names as one table, write them to the folder `out.output`, and summarise."""
    try:
        require_dask()
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from None
    if eps is None:
        raise ValueError("--scheduler needs --eps; to find one, cluster a region of the table without --scheduler.")
    _check_options(pattern, space, out)
    metric = space.choose_metric()

    from ebbscan.distributed.connection import connected
    from ebbscan.distributed.file_job import FileJob
    from ebbscan.distributed.files import Reader, find_files
    from ebbscan.engine import space as engine
    from ebbscan.report.terminal import format_summary
    from ebbscan.table.writing import replacing

    files = find_files(pattern)
    with showing_progress() as report, ExitStack() as stack:
        # The draft gets its name last of all, when the workers have stopped and nothing else can fail.
        draft = None if out.output is None else stack.enter_context(replacing(Path(out.output)))
        report("Connecting", 0.0)
        job = FileJob(stack.enter_context(connected(scheduler)), files, Reader(reading.read, space.locate))
        if draft:
            _check_label_column(job.columns.names, out.label_column)
            draft.mkdir()
        job.cluster(engine.Space(metric, eps), min_samples)
        summary = _write_and_summarize(job, draft, out, eps, min_samples, metric)
    out.tell(summary, partial(format_summary, destination="FOLDER"))


def _check_options(pattern: str, space: Space, out: Output) -> None:
    if space.scale not in (None, "none"):
        raise ValueError("--scale cannot go with --scheduler; scale the columns beforehand.")
    if "-" in (pattern, out.output):
        raise ValueError("Workers cannot use standard input or output; with --scheduler, name files and a folder.")
    if out.output is None:
        return
    target = Path(out.output).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir()) or target == Path.cwd()):
        raise ValueError(f"{out.output!r} is in use and is never overwritten; name a new folder for the output.")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise ValueError(f"The folder {str(target.parent)!r} is missing or read-only; choose another for the output.")


def _check_label_column(names: list[str], label_column: str) -> None:
    import polars as pl

    from ebbscan.table import Table
    from ebbscan.table.writing import check_new_columns

    check_new_columns(Table(pl.DataFrame(schema=names)), [label_column])


def _write_and_summarize(
    job: "FileJob", draft: Path | None, out: Output, eps: float, min_samples: int, metric: str
) -> "Summary":
    from ebbscan.table.names import count_of

    tally, clustered = job.write_and_total(draft, out.label_column)
    profiles, clusters, (names, used, notes) = job.profile(tally), job.labelled.clusters, job.columns
    if tally.rows_with_gaps:
        notes = [*notes, f"{count_of(tally.rows_with_gaps, 'row')} with a gap got -1 without being clustered."]
    if len(profiles) < clusters:
        notes = [*notes, f"Only the {len(profiles):,} largest clusters are profiled."]
    if clusters < 2:
        advice = "there is only one cluster; try a smaller" if clusters else "every row is noise; try a larger"
        notes = [*notes, f"At eps {eps:g} {advice} --eps."]
    return {
        "rows": tally.rows,
        "clusters": clusters,
        "noise": tally.rows - clustered,
        "rows_with_gaps": tally.rows_with_gaps,
        "skipped_rows": tally.skipped_rows,
        "method": "dbscan",
        "eps": eps,
        "min_samples": min_samples,
        "metric": metric,
        "suggested_eps": None,
        "columns": names,
        "used": used,
        "carried": [name for name in names if name not in used],
        "notes": notes,
        "output": out.output,
        "profiles": profiles,
    }
