"""What is saved of live clusters: the rows and their ids, never the index."""

from typing import Any

import numpy as np

from ..engine.metrics import check_density
from ..engine.space import Space
from ..engine.weights import exact_weights
from .ids import as_ids, check_distinct
from .ledger import NO_ROWS, Batch, Ledger
from .live_clusters import Counters, LiveClusters


def export_clusters(clusters: LiveClusters) -> dict[str, Any]:
    positions = clusters.ledger.positions()
    batch = clusters.ledger.batch_at(positions)
    return {
        **batch._asdict(),
        "ids": batch.ids.tolist() if batch.ids.dtype == object else batch.ids,
        "core_clusters": clusters.core_clusters(),
        "reported": clusters.ledger.reported[positions],
        "eps": clusters.space.eps,
        "next_cluster": clusters.next_cluster,
        **clusters.counters._asdict(),
    }


def restore_clusters(empty: LiveClusters, state: dict[str, Any]) -> LiveClusters:
    """Fill `empty` from an export. Kernels trust their input, so a state that does not add up is refused."""
    rows, ids = np.asarray(state["rows"], np.float64), as_ids(state["ids"])
    times = np.asarray(state["times"], np.float64)
    weights = exact_weights(state["weights"], len(rows), empty.min_samples)
    core_clusters, reported = (np.asarray(state[name], np.int64) for name in ("core_clusters", "reported"))
    counters = Counters(
        int(state["arrivals"]), int(state["next_id"]), float(state["newest"]), int(state["next_choice"])
    )
    check_density(state["eps"], empty.min_samples)
    check_distinct(ids)
    if (
        rows.ndim != 2
        or any(column.shape != (len(rows),) for column in (ids, times, core_clusters, reported))
        or not len(rows) <= counters.arrivals <= counters.next_id < 2**63
        or not core_clusters.max(initial=-1) < state["next_cluster"] < 2**32
        or not np.isfinite(times).all()
        or (weights < 0).any()
    ):
        raise ValueError("the saved rows, ids, times and clusters do not fit together")
    empty.space = Space(empty.space.metric, state["eps"])
    empty.ledger = Ledger(0, rows.shape[1]).renewed(NO_ROWS, Batch(rows, ids, weights, times))
    empty.ledger.reported[: len(rows)] = reported
    empty.restore(core_clusters, int(state["next_cluster"]), counters)
    return empty
