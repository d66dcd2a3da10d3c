"""Run a job in a fresh process, under a cap on time and memory."""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil

# These pin OpenBLAS to one kernel, which may be slower than the one it would pick for this CPU.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
POLL_SECONDS = 0.05


class Limits(NamedTuple):
    seconds: float
    gigabytes: float


class Outcome(NamedTuple):
    """The last value that a job yielded, if any, and why the job ended early, if it did."""

    value: Any = None
    failure: str = ""


def add_limit_options(parser: argparse.ArgumentParser, seconds: float) -> None:
    half_of_free_memory = psutil.virtual_memory().available / 2e9
    parser.add_argument("--time-cap", type=float, default=seconds, help="seconds per long call (default: %(default)g)")
    parser.add_argument(
        "--memory-cap", type=float, default=half_of_free_memory, help="GB per process (default: half of what is free)"
    )


def limits_of(options: argparse.Namespace) -> Limits:
    return Limits(options.time_cap, options.memory_cap)


def fair_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}


def run_isolated(job: Callable[..., Iterator[Any]], *arguments: Any, limits: Limits) -> Outcome:
    """Run the generator `job(*arguments)`. Every yield restarts the clock; yielding None does nothing else."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_relay, args=(sender, job, arguments))
    with patch.dict(os.environ, fair_environment(), clear=True):
        child.start()
    sender.close()
    try:
        return _watch(child, receiver, limits)
    finally:
        child.kill()
        child.join()
        receiver.close()


def _relay(sender: Connection, job: Callable[..., Iterator[Any]], arguments: tuple) -> None:
    try:
        for value in job(*arguments):
            sender.send(("value", value))
        sender.send(("end", ""))
    except Exception as error:
        sender.send(("end", f"{type(error).__name__}: {error}"))


def _watch(child: multiprocessing.Process, receiver: Connection, limits: Limits) -> Outcome:
    process, value = psutil.Process(child.pid), None
    deadline = time.monotonic() + limits.seconds
    while True:
        if receiver.poll(POLL_SECONDS):
            try:
                kind, content = receiver.recv()
            except (EOFError, OSError):
                child.join()
                return Outcome(value, f"crashed with exit code {child.exitcode}")
            if kind == "end":
                return Outcome(value, content)
            value = value if content is None else content
            deadline = time.monotonic() + limits.seconds
        if time.monotonic() > deadline:
            return Outcome(value, f"over {limits.seconds:g} s")
        # Resident memory, since a limit on address space would punish thread stacks that are never touched.
        with suppress(psutil.NoSuchProcess):
            if process.memory_info().rss > limits.gigabytes * 1e9:
                return Outcome(value, f"over {limits.gigabytes:.3g} GB")
