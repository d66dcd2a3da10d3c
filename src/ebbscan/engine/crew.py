"""Runs a kernel on several threads, which claim items from a shared ticket.

The calling thread only waits, so Ctrl-C and progress get through. Threads live for one call, so a fork is safe.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self

import numpy as np

from .interrupts import uninterrupted
from .loops import NEXT, STOP
from .progress import report

BATCHES_PER_THREAD = 32
SMALL_JOB = 25_000  # cells: below this, starting threads costs more than they save


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew:
    """The threads of one job on `cells` numbers. `threads=None` is every core the process may use."""

    def __init__(self, cells: int, threads: int | None = None) -> None:
        self.size = 1 if cells < SMALL_JOB else threads or usable_cores()
        self._pool = None if cells < SMALL_JOB else ThreadPoolExecutor(self.size, "ebbscan")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Call `function` on each item. Meant for NumPy calls that release the GIL and are soon done."""
        return list((self._pool.map if self._pool and self.size > 1 else map)(function, items))

    def run(
        self, phase: str, kernel: Any, items: int, *args: object, workspace: Callable[[], object] | None = None
    ) -> None:
        """Call `kernel(ticket, *args)` on each thread, with a `workspace()` of its own as one more argument."""
        batch = 1 << (items // (2 * BATCHES_PER_THREAD * self.size)).bit_length()
        ticket = np.array([0, items, batch], np.int64)
        threads = max(1, min(self.size, items))
        calls = [(ticket, *args, workspace()) if workspace else (ticket, *args) for _ in range(threads)]
        if self._pool is None:
            return kernel(*calls[0])
        try:
            if not kernel.overloads:  # compile here, with nothing to do, where Ctrl-C can interrupt it
                ticket[STOP] = 0
                kernel(*calls[0])
                ticket[NEXT], ticket[STOP] = 0, items
            with uninterrupted():  # an interrupt while a thread starts breaks the pool's locks
                workers = [self._pool.submit(kernel, *call) for call in calls[:items]]
            while wait(workers, timeout=0.1).not_done:
                report(phase, max(0.0, min(1.0, (int(ticket[NEXT]) - batch * self.size) / items)))
            for worker in workers:
                worker.result()
        finally:
            ticket[STOP] = 0
        return None
