"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY_SECONDS = 0.7


@contextmanager
def showing_progress() -> Iterator[Callable[[str, float], None]]:
    """Yield a function to call with a phase and its finished fraction; the engine's phases report to it too."""
    from ebbscan.engine.progress import watching

    if not sys.stderr.isatty():
        yield lambda phase, fraction: None
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1.0)
    show_from = time.monotonic() + DELAY_SECONDS

    def report(phase: str, fraction: float) -> None:
        bar.update(task, description=phase, completed=fraction)
        if time.monotonic() >= show_from:
            bar.start()

    try:
        with watching(report):
            yield report
    finally:
        if bar.live.is_started:
            bar.stop()
