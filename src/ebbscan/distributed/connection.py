"""Connecting to a scheduler, or starting one on this machine."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, KilledWorker, LocalCluster
from distributed.comm import CommClosedError

from ..engine.crew import usable_cores

LOCAL = "local"
CONNECT_SECONDS, WORKER_SECONDS = 4, 30


def local_cluster(workers: int | None = None, **options: Any) -> LocalCluster:
    """One-thread worker processes that only this machine can reach."""
    return LocalCluster(
        n_workers=workers or usable_cores(),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # Dask serves health checks here even without a dashboard
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
        **options,
    )


@contextmanager
def connected(scheduler: str) -> Iterator[Client]:
    """Yield a client with at least one worker. A failure of the cluster becomes a ValueError with a remedy."""
    with ExitStack() as stack:
        client = Client(stack.enter_context(local_cluster())) if scheduler == LOCAL else _connect(scheduler)
        stack.enter_context(client)
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ValueError(f"The scheduler has no workers; start some with: dask worker {scheduler}") from None
        try:
            yield client
        except KilledWorker as error:
            raise ValueError(
                "Workers died repeatedly on the same task, most likely for lack of memory; "
                "give them more, or save the table in smaller files or row groups."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise ValueError(f"The connection to the scheduler {scheduler!r} was lost; run this again.") from error


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {address!r}; give the address that `dask scheduler` printed, "
            "as in tcp://HOST:8786, or use --scheduler local."
        ) from error
