"""The `ebbscan` command. Commands import heavy modules only when they run, so that help is instant."""

from collections.abc import Sequence

from cyclopts import App

from ebbscan.cli.cluster import cluster
from ebbscan.cli.errors import exiting_cleanly

app = App(name="ebbscan", help="Exact, fast density clustering of tables.")
app.command(cluster)


def main(arguments: Sequence[str] | None = None) -> None:
    with exiting_cleanly():
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
        command(*bound.args, **bound.kwargs)
