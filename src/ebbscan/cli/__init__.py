"""The `ebbscan` command. Commands import heavy modules only when they run, so that help is instant."""

import gc
import io
import sys
from collections.abc import Sequence

from cyclopts import App

from ebbscan.cli.cluster import cluster
from ebbscan.cli.compare import compare
from ebbscan.cli.delete import delete
from ebbscan.cli.errors import exiting_cleanly
from ebbscan.cli.labels import labels
from ebbscan.cli.outliers import outliers
from ebbscan.cli.predict import predict
from ebbscan.cli.stream import stream

app = App(name="ebbscan", help="Exact, fast density clustering of tables.")
app.command(cluster)
app.command(outliers)
app.command(compare)
app.command(stream)
app.command(labels)
app.command(delete)
app.command(predict)


def main(arguments: Sequence[str] | None = None) -> None:
    with exiting_cleanly():
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
        command(*bound.args, **bound.kwargs)


def run() -> None:
    """The entry point of a process of its own."""
    # Imports make a million objects that live to the end. Collecting among them would add a third to a short run.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a summary quotes the table, in whatever script
    try:
        main()
    finally:
        gc.freeze()
