"""Waiting for tasks, with progress, and without waiting for ever on a worker that has run out of memory."""

import time
from queue import Empty, SimpleQueue

from distributed import Client, Future

from ..engine.progress import report

POLL_SECONDS, PAUSE_SECONDS = 1.0, 60


def finish(phase: str, futures: list[Future]) -> None:
    """Wait for the futures, reporting progress, and raise the first error without waiting for the rest."""
    report(phase, 0.0)
    ended: SimpleQueue[Future] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    for done in range(1, len(futures) + 1):
        future = _next_ended(ended, futures[0].client)
        if future.status in ("error", "cancelled"):
            future.result()
        report(phase, done / len(futures))


def _next_ended(ended: SimpleQueue[Future], client: Client) -> Future:
    """Dask pauses a worker at 80% of its memory, and for good if what fills it cannot be spilled."""
    paused_since: dict[str, float] = {}
    while True:
        try:
            return ended.get(timeout=POLL_SECONDS)
        except Empty:
            workers, now = client.scheduler_info(n_workers=-1)["workers"], time.monotonic()
        paused_since = {name: paused_since.get(name, now) for name in workers if workers[name]["status"] == "paused"}
        for name, since in paused_since.items():
            if now - since >= PAUSE_SECONDS:
                raise ValueError(
                    f"The worker {name} has been paused for {PAUSE_SECONDS} seconds because its "
                    f"{workers[name]['memory_limit'] / 1e9:.2g} GB of memory are full, and nothing has finished since. "
                    "Give workers at least 1 GB per thread, or use smaller chunks, files or row groups."
                )
