"""How every command ends when it cannot finish."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from cyclopts import CycloptsError, UnusedCliTokensError

if TYPE_CHECKING:
    import numpy as np

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


@contextmanager
def exiting_cleanly() -> Iterator[None]:
    """Turn what a user can cause into one sentence and an exit status."""
    try:
        yield
        sys.stdout.flush()
    except KeyboardInterrupt:
        _stop("Interrupted.", INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(CLOSED_PIPE)
    except UnusedCliTokensError as error:
        left_over = " ".join(error.unused_tokens or ())
        _stop(f"{left_over!r} is left over; check the spelling of the options, and give at most one FILE.")
    except (CycloptsError, ValueError) as error:
        _stop(str(error))
    except FileNotFoundError as error:
        _stop(f"There is no file {error.filename!r}; check the name and the folder.")
    except OSError as error:
        subject = repr(error.filename) if error.filename else "a file"
        _stop(f"Cannot use {subject}: {error.strerror or error}.")
    except MemoryError:
        _stop("The table does not fit in memory; use fewer rows or columns.")


@contextmanager
def stopping_gently() -> Iterator[Callable[[], bool]]:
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


@contextmanager
def naming_cells(rows: "np.ndarray", columns: Sequence[str]) -> Iterator[None]:
    """An estimator counts its own rows and columns from 0. Say instead which they are in the table."""
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError or not (found := re.match(r"Row (\d+)( has .*)", str(error))):
            raise
        rest = re.sub(r"in column (\d+)", lambda column: f"in column {columns[int(column[1])]!r}", found[2])
        raise ValueError(f"Row {rows[int(found[1])] + 1:,}{rest}".replace('metric="geo"', "--geo")) from error


def _stop(message: str, status: int = BAD_INPUT) -> NoReturn:
    print("ebbscan:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)
