"""Waiting for tasks, with progress, but not for ever on workers that are gone or have run out of memory."""

import time
from concurrent.futures import CancelledError
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future

from ..engine.progress import report

POLL_SECONDS, PAUSE_SECONDS, ABSENCE_SECONDS = 1.0, 60, 300


def finish(phase: str, futures: list[Future]) -> None:
    """Wait for the futures, reporting progress, and raise the first error without waiting for the rest."""
    report(phase, 0.0)
    ended: SimpleQueue[Future] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    client = futures[0].client
    for done in range(1, len(futures) + 1):
        future = _next_ended(ended, client)
        if future.status in ("error", "cancelled"):
            future.result()
        report(phase, done / len(futures))
    # A result that died with its worker is made again, and no callback tells when.
    paused_since: dict[str, float] = {}
    while not all(future.done() for future in futures):
        time.sleep(POLL_SECONDS)
        paused_since = _check_pauses(present_workers(client), paused_since)


def present_workers(client: Client) -> dict[str, Any]:
    """What the scheduler knows of each worker, once there is one. Dask itself would wait for ever."""
    deadline = time.monotonic() + ABSENCE_SECONDS
    while not (workers := client.scheduler_info(n_workers=-1)["workers"]):
        if client.status != "running":
            raise CancelledError("The connection to the scheduler was lost.")
        if time.monotonic() >= deadline:
            raise ValueError(
                f"The scheduler has had no workers for {ABSENCE_SECONDS} seconds. "
                "Start some, or see in their logs why they ended, and run this again."
            )
        time.sleep(POLL_SECONDS)
    return dict(workers)


def _next_ended(ended: SimpleQueue[Future], client: Client) -> Future:
    paused_since: dict[str, float] = {}
    while True:
        try:
            return ended.get(timeout=POLL_SECONDS)
        except Empty:
            pass
        paused_since = _check_pauses(present_workers(client), paused_since)


def _check_pauses(workers: dict[str, Any], paused_since: dict[str, float]) -> dict[str, float]:
    """Dask pauses a worker at 80% of its memory, and for good if what fills it cannot be spilled."""
    now = time.monotonic()
    paused_since = {name: paused_since.get(name, now) for name in workers if workers[name]["status"] == "paused"}
    for name, since in paused_since.items():
        if now - since >= PAUSE_SECONDS:
            raise ValueError(
                f"The worker {name} has been paused for {PAUSE_SECONDS} seconds because its "
                f"{workers[name]['memory_limit'] / 1e9:.2g} GB of memory are full, and nothing has finished since. "
                "Give workers at least 1 GB per thread, or use smaller chunks, files or row groups."
            )
    return paused_since
