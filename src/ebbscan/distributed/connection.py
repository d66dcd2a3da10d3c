"""Connecting to a scheduler, or starting one on this machine."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import PackageNotFoundError, version

import dask
import psutil
from distributed import Client, KilledWorker, LocalCluster
from distributed.comm import CommClosedError
from distributed.system import memory_limit

from ..engine.crew import usable_cores

LOCAL = "local"
CONNECT_SECONDS, WORKER_SECONDS = 4, 30
LEAST_WORKER_BYTES, WORKERS_SHARE_OF_MEMORY = 10**9, 0.75  # the client and the file cache get the rest
LOCAL_SETTINGS = {
    # Dask lets 1 GiB of shuffled rows queue on a worker, whatever its memory limit.
    "distributed.p2p.comm.buffer": "64 MiB",
    # It gives up for good on a worker that is not back 15 seconds after dying, as on a busy machine.
    "distributed.deploy.lost-worker-timeout": "1 day",
}


@contextmanager
def local_cluster(workers: int | None = None, worker_bytes: int | None = None) -> Iterator[LocalCluster]:
    """One-thread worker processes that only this machine can reach, by default as many as cores and memory allow."""
    budget = int(WORKERS_SHARE_OF_MEMORY * min(memory_limit(), psutil.virtual_memory().available))
    workers = workers or max(1, min(usable_cores(), budget // LEAST_WORKER_BYTES))
    with (
        dask.config.set(LOCAL_SETTINGS),
        LocalCluster(
            n_workers=workers,
            memory_limit=worker_bytes or max(budget // workers, LEAST_WORKER_BYTES),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # Dask serves health checks here even without a dashboard
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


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
        _check_versions(client)
        try:
            yield client
        except KilledWorker as error:
            raise ValueError(
                "Workers died repeatedly on the same task, most likely for lack of memory; "
                "give them more, or save the table in smaller files or row groups."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise ValueError(f"The connection to the scheduler {scheduler!r} was lost; run this again.") from error


def _check_versions(client: Client) -> None:
    wanted = version("ebbscan")
    try:
        found = {client.run_on_scheduler(version, "ebbscan"), *client.run(version, "ebbscan").values()}
    except PackageNotFoundError:
        found = {"none"}
    if others := sorted(found - {wanted}):
        raise ValueError(
            f"This is ebbscan {wanted}, but part of the cluster has {' or '.join(others)}; "
            "install the same version for the scheduler and every worker, and restart them."
        )


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {address!r}; give the address that `dask scheduler` printed, "
            "as in tcp://HOST:8786, or use --scheduler local."
        ) from error
