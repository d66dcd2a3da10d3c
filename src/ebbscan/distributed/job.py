"""Runs the steps on a cluster. The client sees a sample of the rows and the number of clusters, nothing more."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from dask import delayed
from dask.delayed import Delayed
from distributed import Client, Future, as_completed

from ..engine.progress import report
from ..engine.space import Space
from . import steps
from .exchange import MOST_DIRECT_PARCELS, exchange_by_shuffle, exchange_directly
from .plan import Plan, Resources, bytes_per_row, make_plan

SAMPLE_CELLS = 32_768


class Labelled(NamedTuple):
    labels: list[Future]  # for each chunk, held by the workers
    sizes: list[int]
    clusters: int
    parts: int


def label_chunks(
    client: Client, chunks: Sequence[Delayed], space: Space, min_samples: int, part_rows: int | None = None
) -> Labelled:
    """Cluster the rows of `chunks`, each a 2-D array, and wait until the workers hold all the labels."""
    cells = SAMPLE_CELLS // len(chunks)
    surveys = [delayed(steps.survey)(rows, chunk, space, cells) for chunk, rows in enumerate(chunks)]
    # The chunks are kept, so that whatever makes them runs once.
    with computing(client, [*chunks, *surveys]) as surveyed:
        finish("Sampling", surveyed[len(chunks) :])
        resources = _resources_of(client)
        plan = make_plan(client.gather(surveyed[len(chunks) :]), space, int(min_samples), resources, part_rows)
        sizes = (plan.starts[1:] - plan.starts[:-1]).tolist()
        counts, labels, clusters = _build_graph(surveyed[: len(chunks)], sizes, plan, resources)
        with computing(client, [*counts, *labels, clusters]) as results:
            surveyed.clear()  # each chunk can now be dropped as soon as it is routed
            finish("Clustering parts", results[: plan.parts])
            finish("Labelling", results[plan.parts :])
            return Labelled(results[plan.parts : -1], sizes, results[-1].result(), plan.parts)


@contextmanager
def computing(client: Client, tasks: list[Delayed]) -> Iterator[list[Future]]:
    """Start the tasks, and let go of them if the block fails, however long its traceback is kept."""
    futures = client.compute(tasks)
    try:
        yield futures
    except BaseException:
        for future in futures:
            future.release()
        raise


def finish(phase: str, futures: list[Future]) -> None:
    """Wait for the futures, reporting progress, and raise the first error without waiting for the rest."""
    report(phase, 0.0)
    for done, future in enumerate(as_completed(futures), start=1):
        if future.status in ("error", "cancelled"):
            future.result()
        report(phase, done / len(futures))


def _resources_of(client: Client) -> Resources:
    client.wait_for_workers(1)
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return Resources(
        sum(worker["nthreads"] for worker in workers),
        min((worker["memory_limit"] or math.inf) / worker["nthreads"] for worker in workers),
    )


def _choose_exchange(chunks: int, plan: Plan, resources: Resources) -> Any:
    fits = plan.starts[-1] * bytes_per_row(plan.piles.shape[1]) <= 2 * resources.threads * resources.bytes_per_thread
    is_fan = min(chunks, plan.parts) == 1  # then there is nothing to shuffle
    return exchange_directly if is_fan or (fits and chunks * plan.parts <= MOST_DIRECT_PARCELS) else exchange_by_shuffle


def _build_graph(
    chunks: list[Future], sizes: list[int], plan: Plan, resources: Resources
) -> tuple[list[Delayed], list[Delayed], Delayed]:
    """Each part's count of fragments, each chunk's labels, and the number of clusters."""
    exchange, shared = _choose_exchange(len(chunks), plan, resources), delayed(plan, traverse=False)
    leaders = [delayed(steps.thin_piles)(rows, shared) if len(plan.piles) else None for rows in chunks]
    sent = [delayed(steps.send_rows)(rows, chunk, leaders[chunk], shared) for chunk, rows in enumerate(chunks)]
    parts = [delayed(steps.cluster_part)(inbox, part, shared) for part, inbox in enumerate(exchange(sent, plan.parts))]
    first_rows = [part[1] for part in parts]
    counts = [delayed(len)(rows) for rows in first_rows]
    bases = delayed(steps.first_fragments)(counts)
    replies = exchange([part[0] for part in parts], len(chunks))
    collected = [delayed(steps.collect)(*inputs, bases) for inputs in zip(replies, sizes, leaders, strict=True)]
    clusters = delayed(steps.number_clusters)(first_rows, [chunk[1] for chunk in collected])
    labels = [delayed(steps.label_rows)(chunk, clusters) for chunk in collected]
    return counts, labels, delayed(steps.count_clusters)(clusters)
