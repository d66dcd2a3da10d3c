"""`ebbscan stream`: add rows to a lasting model."""

from dataclasses import replace

from ebbscan.cli.errors import stopping_gently
from ebbscan.cli.files import check_distinct_files, check_writable, name_of
from ebbscan.cli.options import (
    DEFAULT_OUTPUT,
    DEFAULT_READING,
    DEFAULT_SPACE,
    Count,
    Flag,
    InputFile,
    Output,
    OutputFile,
    Reading,
    Space,
    check_given_density,
)
from ebbscan.cli.streaming.options import Model

_MODEL = Model()


def stream(
    file: InputFile,
    /,
    *,
    state: str,
    follow: Flag = False,
    events: OutputFile = None,
    outliers: Flag = False,
    final_outliers: OutputFile = None,
    report: str | None = None,
    batch: Count = None,
    date_format: str | None = None,
    allow_gaps: Flag = False,
    model: Model = _MODEL,
    space: Space = DEFAULT_SPACE,
    out: Output = DEFAULT_OUTPUT,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Add rows to a lasting model, and label each as it arrives. A rerun carries on where the last one stopped.

    Parameters
    ----------
    file
        A table, or - for standard input. Rows from a pipe or --follow go to standard output unless -o says otherwise.
    state
        The file that holds the model. It is made if it is missing.
    follow
        Keep waiting for rows to be appended to the file, until Ctrl-C.
    events
        Write the births, splits, merges and deaths of clusters to this JSON Lines file; - is standard output.
    outliers
        Add each row's outlier_score and its reason to the output.
    final_outliers
        With oded, einckm or edds: write the ids of the rows that never joined a cluster to this file.
    report
        Write a web page of the clusters' sizes and events during this run.
    batch
        Learn at most this many rows at a time. A batch is never more than a tenth of the window or the age.
    date_format
        How --time spells dates, as in '%d/%m/%Y %H:%M'; needed where day and month are ambiguous.
    allow_gaps
        Accept a time that leaps so far ahead that it looks like a typo.
    """
    from ebbscan.table.chunks import is_pipe

    check_given_density(model.eps, model.min_samples)
    if batch is not None and batch < 1:
        raise ValueError(f"--batch must be at least 1, not {batch}.")
    if (is_pipe(file) or follow) and out.output is None and not out.json and "-" not in (events, final_outliers):
        out = replace(out, output="-")
    if outliers and out.output is None:
        raise ValueError("--outliers adds columns to the output; name one with -o.")
    out.check(file, report=report)
    Output(output=final_outliers).check(file)
    check_writable("--events", events)
    others = {"--events": events, "--final-outliers": final_outliers, "--json": "-" if out.json else None}
    check_distinct_files({"FILE": file, "--state": state, "--report": report, "-o": out.output, **others})

    from ebbscan.cli.streaming.history import History
    from ebbscan.cli.streaming.intake import Intake
    from ebbscan.cli.streaming.learners import RoundLearner, learner_for
    from ebbscan.cli.streaming.outputs import Outputs
    from ebbscan.cli.streaming.row_sink import RowSink
    from ebbscan.cli.streaming.runner import Run
    from ebbscan.cli.streaming.sinks import EventSink
    from ebbscan.cli.streaming.source import Source
    from ebbscan.cli.streaming.state import sole_writer
    from ebbscan.cli.streaming.summary import summarize_run
    from ebbscan.report.stream_text import format_run

    settings = model.settings(space)
    with sole_writer(state), stopping_gently() as should_stop:
        saved = settings.open_state(state)
        saved.batch = batch or saved.batch
        learner = learner_for(saved.model, has_times=bool(saved.recipe.time if saved.recipe else model.time))
        if final_outliers is not None and not isinstance(learner, RoundLearner):
            raise ValueError("--final-outliers needs --method oded, einckm or edds; with others, try --outliers.")
        if saved.recipe is None:
            settings.check_clock(learner.age)
        outputs = Outputs(
            saved,
            learner,
            rows=None if out.output is None else RowSink(out.output, saved),
            events=None if events is None else EventSink(events, saved),
            final_outliers=None if final_outliers is None else RowSink(final_outliers, saved),
            history=None if report is None else History(saved, learner),
            label_column=out.label_column,
            scores_outliers=outliers,
        )
        source = Source(file, saved, reading, follow=follow, can_redo=not learner.keeps_every_row)
        intake = Intake(source, saved, learner, settings, outputs.begin, date_format, scores_outliers=outliers)
        run = Run(intake, outputs, should_stop, allow_gaps=allow_gaps)
        run.feed()
    if saved.recipe is None and not should_stop():
        raise ValueError("The input has no data rows; give a table with at least one row below its header.")
    summary = summarize_run(run)
    if report is not None and outputs.history:
        outputs.history.write(report, f"Stream from {name_of(file)}", summary)
    out.tell(summary, format_run, data=[events, final_outliers])
    if should_stop():
        raise KeyboardInterrupt
