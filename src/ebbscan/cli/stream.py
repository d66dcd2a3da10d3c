"""`ebbscan stream`: add rows to a lasting model."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from ebbscan.cli.options import Flag, InputFile, Output, Reading, Repeated, Space

if TYPE_CHECKING:
    from ebbscan.cli.streaming.settings import Settings
    from ebbscan.cli.streaming.state import State

OutputFile = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group=Group("Model (the state remembers these)", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Model:
    """What is learnt, and for how long.

    Parameters
    ----------
    eps
        Rows at most this far apart are neighbours (metres with --geo). By default it is chosen from the rows.
    min_samples
        How many neighbours, itself included, make a row the core of a cluster; 5 by default.
    window
        Keep only this many of the latest rows.
    max_age
        Keep only rows younger than this: a duration such as 90s, 15min, 2h or 7d, or a number in the unit of --time.
    time
        The column of dates or numbers that says when each row happened.
    id
        The column that names each row. A row with a live id takes that row's place. By default rows count from 0.
    method
        incremental (exact DBSCAN, the default), oded, einckm, edds, amf-idbscan, idbscan or canopy.
    lifetime
        How long oded remembers: a duration with --time, or a number of batches.
    set
        Any other parameter of the method, as name=value.
    """

    eps: float | None = None
    min_samples: int | None = None
    window: int | None = None
    max_age: str | None = None
    time: str | None = None
    id: str | None = None
    method: str | None = None
    lifetime: str | None = None
    set: Repeated = ()

    def settings(self, space: Space) -> "Settings":
        from ebbscan.cli.methods import parse_settings
        from ebbscan.cli.streaming.settings import Settings, parse_age

        given: dict[str, Any] = {"eps": self.eps, "min_samples": self.min_samples, "window": self.window}
        for name, text in ("max_age", self.max_age), ("lifetime", self.lifetime):
            given[name] = None if text is None else parse_age(f"--{name.replace('_', '-')}", text)
        parameters = parse_settings(self.set)
        for name, value in given.items():
            if value is not None and parameters.setdefault(name, value) != value:
                raise ValueError(f"--{name.replace('_', '-')} and --set both give {name}; drop one.")
        return Settings(self.method, parameters, space, self.time, self.id)


_MODEL, _SPACE, _OUTPUT, _READING = Model(), Space(), Output(), Reading()


def stream(
    file: InputFile,
    /,
    *,
    state: str,
    follow: Flag = False,
    events: OutputFile = None,
    outliers: Flag = False,
    final_outliers: str | None = None,
    report: str | None = None,
    batch: int | None = None,
    date_format: str | None = None,
    allow_gaps: Flag = False,
    model: Model = _MODEL,
    space: Space = _SPACE,
    out: Output = _OUTPUT,
    reading: Reading = _READING,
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
    from ebbscan.cli.streaming.history import History
    from ebbscan.cli.streaming.learners import RoundLearner, learner_for
    from ebbscan.cli.streaming.runner import Run
    from ebbscan.cli.streaming.sinks import EventSink, RowSink, check_writable
    from ebbscan.cli.streaming.source import Source
    from ebbscan.cli.streaming.state import check_distinct_files, sole_writer
    from ebbscan.cli.streaming.summary import format_run, summarize_run
    from ebbscan.report.phrases import describe_settings
    from ebbscan.table.chunks import is_pipe

    settings, output = model.settings(space), out.output
    if batch is not None and batch < 1:
        raise ValueError(f"--batch must be at least 1, not {batch}.")
    if (is_pipe(file) or follow) and output is None and not out.json and events != "-":
        output = "-"
    if outliers and output is None:
        raise ValueError("--outliers adds columns to the output; name one with -o.")
    out.check(file, report=report)
    check_writable("--events", events)
    Output(output=final_outliers).check(file)
    outputs = {
        "-o": output,
        "--events": events,
        "--final-outliers": final_outliers,
        "--json": "-" if out.json else None,
    }
    check_distinct_files({"FILE": file, "--state": state, "--report": report, **outputs})
    with sole_writer(state), _stopping_gently() as should_stop:
        saved = _open_or_start(state, settings)
        saved.batch = batch or saved.batch
        learner = learner_for(saved.model, has_times=bool(saved.recipe.time if saved.recipe else model.time))
        if final_outliers is not None and not isinstance(learner, RoundLearner):
            raise ValueError("--final-outliers needs --method oded, einckm or edds; with others, try --outliers.")
        if saved.recipe is None:
            settings.check_clock(learner.age)
        run = Run(
            saved,
            learner,
            settings,
            Source(file, saved, reading, follow=follow, can_redo=not learner.keeps_every_row),
            rows_out=None if output is None else RowSink(output, saved),
            events_out=None if events is None else EventSink(events, saved),
            outliers_out=None if final_outliers is None else RowSink(final_outliers, saved),
            history=None if report is None else History(saved, learner),
            label_column=out.label_column,
            date_format=date_format,
            allow_gaps=allow_gaps,
            scores_outliers=outliers,
            should_stop=should_stop,
        )
        run.feed()
    if saved.recipe is None and not should_stop():
        raise ValueError("The input has no data rows; give a table with at least one row below its header.")
    summary = summarize_run(run)
    if report is not None and run.history:
        run.history.write(
            report, "Standard input" if file == "-" else Path(file).name, describe_settings(summary), summary["notes"]
        )
    print(
        json.dumps(summary) if out.json else format_run(summary),
        file=sys.stderr if "-" in (output, events, final_outliers) else None,
    )
    if should_stop():
        raise KeyboardInterrupt


def _open_or_start(path: str, settings: "Settings") -> "State":
    from ebbscan.cli.streaming.state import State

    if not Path(path).exists():
        return State(Path(path), settings.new_model())
    state = State.open(path)
    settings.check_model(state.model)
    if state.recipe is not None:
        settings.check_recipe(state.recipe)
    return state


@contextmanager
def _stopping_gently() -> Iterator[Callable[[], bool]]:
    """The first Ctrl-C or SIGTERM asks to stop after a last checkpoint; a second stops at once, as a crash would."""
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
