"""Runs the steps on a cluster. The client sees a sample of the rows and the number of clusters, nothing more."""

import math
from operator import getitem
from typing import Any, NamedTuple

from dask.task_spec import TaskRef
from distributed import Client, Future

from ..engine.space import Space
from . import steps
from .exchange import MOST_DIRECT_PARCELS, exchange_by_shuffle, exchange_directly
from .graph import Graph
from .plan import Plan, Resources, bytes_per_row, make_plan
from .waiting import finish, present_workers

SAMPLE_CELLS = 32_768


class Labelled(NamedTuple):
    labels: list[Future]  # for each chunk, held by the workers
    sizes: list[int]
    cluster_sizes: Future
    clusters: int
    parts: int


def label_chunks(
    client: Client, graph: Graph, chunks: list[TaskRef], space: Space, min_samples: int, part_rows: int | None = None
) -> Labelled:
    """Cluster the rows of `chunks`, tasks of `graph` that give 2-D arrays. The workers keep the labels."""
    cells = SAMPLE_CELLS // len(chunks)
    surveys = [graph.add(steps.survey, rows, chunk, space, cells) for chunk, rows in enumerate(chunks)]
    # The chunks are kept, so that whatever makes them runs once.
    with graph.computing(client, [*chunks, *surveys]) as surveyed:
        finish("Sampling", surveyed[len(chunks) :])
        resources = _resources_of(client)
        plan = make_plan(client.gather(surveyed[len(chunks) :]), space, int(min_samples), resources, part_rows)
        sizes = (plan.starts[1:] - plan.starts[:-1]).tolist()
        graph, kept = Graph(), [TaskRef(chunk.key) for chunk in chunks]
        with graph.computing(client, _add_steps(graph, kept, sizes, plan, resources)) as results:
            surveyed.clear()  # each chunk can now be dropped as soon as it is routed
            clustered = len(results) - len(chunks) - 2
            if receipts := results[: clustered - plan.parts]:
                finish("Routing rows", receipts)
            finish("Clustering parts", results[len(receipts) : clustered])
            finish("Labelling", results[clustered:])
            *labels, cluster_sizes, clusters = results[clustered:]
            return Labelled(labels, sizes, cluster_sizes, clusters.result(), plan.parts)


def _resources_of(client: Client) -> Resources:
    workers = present_workers(client).values()
    return Resources(
        sum(worker["nthreads"] for worker in workers),
        min((worker["memory_limit"] or math.inf) / worker["nthreads"] for worker in workers),
    )


def _choose_exchange(chunks: int, plan: Plan, resources: Resources) -> Any:
    fits = plan.starts[-1] * bytes_per_row(plan.piles.shape[1]) <= 2 * resources.threads * resources.bytes_per_thread
    is_fan = min(chunks, plan.parts) == 1  # then there is nothing to shuffle
    return exchange_directly if is_fan or (fits and chunks * plan.parts <= MOST_DIRECT_PARCELS) else exchange_by_shuffle


def _add_steps(
    graph: Graph, chunks: list[TaskRef], sizes: list[int], plan: Plan, resources: Resources
) -> list[TaskRef]:
    """Receipts for the rows, each part's count of fragments, each chunk's labels, the clusters' sizes and count."""
    exchange, add, shared = _choose_exchange(len(chunks), plan, resources), graph.add, graph.share(plan)
    leaders = [add(steps.thin_piles, rows, shared) if len(plan.piles) else None for rows in chunks]
    sent = [add(steps.send_rows, rows, chunk, leaders[chunk], shared) for chunk, rows in enumerate(chunks)]
    inboxes, receipts = exchange(graph, sent, plan.parts)
    parts = [add(steps.cluster_part, inbox, part, shared) for part, inbox in enumerate(inboxes)]
    fragments = [add(getitem, part, 1) for part in parts]
    counts = [add(steps.count_fragments, each) for each in fragments]
    bases = add(steps.first_fragments, counts)
    replies = exchange(graph, [add(getitem, part, 0) for part in parts], len(chunks)).inboxes
    collected = [add(steps.collect, *inputs, bases) for inputs in zip(replies, sizes, leaders, strict=True)]
    findings = [add(getitem, chunk, 1) for chunk in collected]
    clusters = add(steps.number_clusters, fragments, findings)
    labels = [add(steps.label_rows, chunk, clusters) for chunk in collected]
    cluster_sizes = add(steps.size_clusters, fragments, findings, clusters)
    return [*receipts, *counts, *labels, cluster_sizes, add(len, cluster_sizes)]
